"""From the start to a late time: how far the true iterate can be from a proposed path z.

The loss is convex, so the flow, and a short enough step, moves no two points apart (Lemma 1). The
error is then at most the sum of z's jumps and of its defects: the amounts by which it fails to
obey the update. Lemma 2 bounds the defect on an interval, which is mapped to −1 ≤ x ≤ 1.

A *model* is a polynomial in x with ball coefficients that encloses a function at each such x. Its
remainder is held in the radius of its constant term. Sums and products of models are models. For a
smooth F and a polynomial p, F(p(x)) is its Taylor polynomial of degree N − 1 at 0, plus its N-th
coefficient at some point of [−1, 1] times xᴺ; series arithmetic on balls encloses both, for every
member p. A row whose margin may be below the junction has f between its values at the ends of that
margin's range, since f never falls. A row of tiny weight gets the interval from 0 to its largest
weight. Last, xᵏ = 2⁻ᵏ Σ_j C(k, j)·T_{|k−2j|}(x), and a sum of Chebyshev polynomials is at most the
sum of its coefficients' sizes.

Lemma 1's Λ is the largest eigenvalue of Σ cₙxₙxₙᵀ, where cₙ bounds ℓ″ on the margins within reach.
It is bounded by the trace, or by ‖A¹⁶‖_F^(1/16). A real step is taken in balls and rounded, and the
rounding is its defect. On a piece the lemma's factor must be 1, with the error as it will be at the
end of the interval.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import comb, factorial

from flint import arb, arb_mat, arb_poly, arb_series, ctx

from asymptotics.prove.certificate import MOST_STEPS, PathPiece, ProposedPath, RealSteps, require
from asymptotics.prove.system import TrainingSystem, column, plus_minus, size

SPARE_TERMS = 8
"""By which a model is longer than its piece."""
MOST_DIFFERENCES = 16
MOST_HALVINGS, MOST_INTERVALS = 60, 20_000


@dataclass(frozen=True)
class Arrival:
    """At `time`, the true iterate is within `error` of the exact vector `w`."""

    time: arb
    w: arb_mat
    error: arb


def follow(system: TrainingSystem, path: ProposedPath, pause: Callable[[], None]) -> Arrival:
    """`pause` is called often, and may raise to give up."""
    steps = sum(each.count for each in path.segments if isinstance(each, RealSteps))
    require(steps * system.n <= MOST_STEPS, "the path has too many real steps")
    require(system.discrete or not steps, "a flow takes no steps")
    require(arb(path.unit) > 0, "the unit of time is not positive")
    at, intervals = (
        _rounded(arb(0), arb_mat(system.exact_start), arb(0)),
        iter(range(MOST_INTERVALS)),
    )
    for segment in path.segments:
        if isinstance(segment, PathPiece):
            at = _across(system, path, segment, at, intervals, pause)
            continue
        for _ in range(segment.count):
            pause()
            at = _step(system, at)
    return at


def _rounded(time: arb, w: arb_mat, error: arb) -> Arrival:
    error += size(entry.rad() for entry in w.entries())
    require(error.is_finite(), "the error of the path has no bound")
    return Arrival(time, w.mid(), error.upper())


def _step(system: TrainingSystem, at: Arrival) -> Arrival:
    margins = (system.rows * at.w).entries()
    weights = column([system.step * (-system.tail.f(u)).exp() for u in margins])
    error = at.error * system.expansion(margins, at.error)
    return _rounded(at.time + 1, at.w + system.columns * weights, error)


def _across(
    system: TrainingSystem,
    path: ProposedPath,
    piece: PathPiece,
    at: Arrival,
    intervals: Iterator[int],
    pause: Callable[[], None],
) -> Arrival:
    require(len(piece.w) == system.d, "a piece has the wrong number of entries")
    unit, end = arb(path.unit), arb(piece.end)
    z = [arb_poly(list(map(arb, entry))) for entry in piece.w]
    time = last = end.exp() - unit
    if system.discrete:  # the last gradient of the piece is taken one step before its end
        time, last = time.ceil(), time.ceil() - 1
    require(time > at.time, "a piece ends before it begins")

    def z_at(when: arb) -> arb_mat:
        return column([entry((when + unit).log() - end) for entry in z])

    error = at.error + size((z_at(at.time) - at.w).entries())
    defect = Defect(system, z, end, max(map(len, piece.w)) + SPARE_TERMS, arb(path.resolution))
    pending = [((at.time + unit).log().lower(), (last + unit).log().upper(), 0)]
    while pending:
        pause()
        require(next(intervals, None) is not None, "the path needs too many intervals")
        low, high, halvings = pending.pop()
        added, width, margins = defect.over(low, high)
        stable = not system.discrete or system.expansion(margins, error + added) == 1
        sharp = width < arb(path.resolution) or 4 * width < added
        if stable and (sharp or halvings == MOST_HALVINGS):
            error += added
            require(error.is_finite(), "the error of the path has no bound")
            continue
        require(halvings < MOST_HALVINGS, "a step is too long for the curvature on the path")
        middle = ((low + high) / 2).mid()
        pending += [(middle, high, halvings + 1), (low, middle, halvings + 1)]
    return _rounded(time, z_at(time), error)


class Defect:
    """Of the polynomials z in s − `origin`. Models have `order` coefficients."""

    def __init__(
        self, system: TrainingSystem, z: list[arb_poly], origin: arb, order: int, resolution: arb
    ) -> None:
        self._system, self._origin, self._order = system, origin, order
        self._negligible = resolution / (8 * sum(system.lengths))
        self._derivatives = [z]  # Tʲ·dʲz/dTʲ, where T = exp(s)
        for j in range(MOST_DIFFERENCES + 1 if system.discrete else 1):
            self._derivatives.append([q.derivative() - j * q for q in self._derivatives[-1]])
        self._chebyshev = arb_mat(order, order)  # xᵏ as a sum of Chebyshev polynomials
        for k in range(order):
            for j in range(k + 1):
                self._chebyshev[k, abs(k - 2 * j)] += arb(comb(k, j)) / 2**k

    def over(self, low: arb, high: arb) -> tuple[arb, arb, list[arb]]:
        """The defect summed over low ≤ s ≤ high; the part of it that is only the width of its
        enclosure; and the range of each margin."""
        system, s = self._system, _line(low, high)
        duration = high - low + ((-low).exp() if system.discrete else 0)
        z = self._matrix([entry(s - self._origin) for entry in self._derivatives[0]])
        margins = [arb_poly(row) for row in (system.rows * z).tolist()]
        ranges = list(map(_range, margins))
        level, negligible = s + system.step.log(), self._negligible / duration
        weights = [
            self._weight(level, *each, negligible) for each in zip(margins, ranges, strict=True)
        ]
        defect = self._matrix(self._velocity(low, high)) - system.columns * self._matrix(weights)
        rows = (defect * self._chebyshev).tolist()
        added = duration * size(sum(x.abs_upper() for x in row) for row in rows)
        return added, duration * size(sum(x.rad() for x in row) for row in rows), ranges

    def _weight(self, level: arb_poly, margin: arb_poly, span: arb, negligible: arb) -> arb_poly:
        """A model of exp(level − f(margin))."""
        tail = self._system.tail
        f_range = tail.f(span.lower()).union(tail.f(span.upper()))
        if (_range(level) - f_range).upper().exp() < negligible:
            return arb_poly([(_range(level) - f_range).upper().exp().union(0)])
        f = arb_poly([f_range])
        if tail.junction is None or span > tail.junction:
            f = self._composed(partial(tail.smooth, positive=span.mid() > 0), margin)
        if (most := _range(level - f).upper().exp()) < negligible:
            return arb_poly([most.union(0)])
        return self._composed(arb_series.exp, level - f)

    def _velocity(self, low: arb, high: arb) -> list[arb_poly]:
        """Models of dz/ds, or of T·(z(T + 1) − z(T)) by Taylor's formula with `count` terms."""
        s = _line(low, high)
        if not self._system.discrete:
            return [entry(s - self._origin) for entry in self._derivatives[1]]
        count = next(
            (j for j in range(1, MOST_DIFFERENCES) if j * low > self._order * 3), MOST_DIFFERENCES
        )
        inverse = self._composed(arb_series.exp, -s) if count > 1 else arb_poly()
        ahead, models = _line(low, high + (-low).exp()), []
        for _, *entry in zip(*self._derivatives[: count + 2], strict=True):
            rest = _range(entry.pop()(ahead - self._origin)) * (-count * low).exp()
            model = arb_poly()
            for j in range(count, 0, -1):
                term = entry[j - 1](s - self._origin) * (arb(1) / factorial(j))
                model = self._shortened(model * inverse + term)
            models.append(model + plus_minus(rest / factorial(count + 1)))
        return models

    def _composed(self, function: Callable[[arb_series], arb_series], model: arb_poly) -> arb_poly:
        """Taylor's polynomial at x = 0, and Lagrange's remainder."""
        anywhere, order = model(arb_poly([arb(0, 1), 1])), self._order
        with _series_length(order + 1):
            centre = function(arb_series(model.coeffs(), order))
            rest = function(arb_series(anywhere.coeffs(), order + 1))
        require(centre.prec >= order and rest.prec > order, "a series lost terms")
        return arb_poly(centre.coeffs()[:order]) + plus_minus(rest[order])

    def _shortened(self, model: arb_poly) -> arb_poly:
        rest = sum(map(abs, model.coeffs()[self._order :]), arb(0))
        return model.truncate(self._order) + plus_minus(rest)

    def _matrix(self, models: list[arb_poly]) -> arb_mat:
        rows = [self._shortened(model).coeffs() for model in models]
        return arb_mat([row + [0] * (self._order - len(row)) for row in rows])


def _line(low: arb, high: arb) -> arb_poly:
    return arb_poly([(low + high) / 2, (high - low) / 2])


def _range(model: arb_poly) -> arb:
    first, *rest = model.coeffs() or [arb(0)]
    return first + plus_minus(sum(map(abs, rest), arb(0)))


@contextmanager
def _series_length(terms: int) -> Iterator[None]:
    """FLINT cuts every series at a length that is set for the whole process."""
    before, ctx.cap = ctx.cap, terms
    try:
        yield
    finally:
        ctx.cap = before
