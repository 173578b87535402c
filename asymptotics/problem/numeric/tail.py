"""A tail as numbers on the whole line: the true loss, or the tail joined to a constant gradient.

A tail that is real, smooth and increasing on the whole line has no junction. Otherwise the junction
is the first of 1, 2, 4, ... from which it is real, smooth and, if it ever is, non-decreasing.
Kinks are kept if f would be past 2,000 at the junction after them, where no step could be chosen.
A loss has none either, unless it is undefined or rises somewhere, as 1/u and exp(−u²) do.
"""

import math
from bisect import bisect_right
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb, ctx

from asymptotics.errors import InputError, SolverFailure
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U, bounded
from asymptotics.formula.pieces import split
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.integral import MOST_PANELS, log_integral
from asymptotics.numerics.precision import Array, Floats, ball, balls, decimal, log2_size, precision
from asymptotics.numerics.roots import Bracket, Estimate, find_root
from asymptotics.problem.numeric.integrals import ACCURACY, Exponent, last_break
from asymptotics.problem.numeric.junction import LAST_POWER, falls_throughout, find_junction
from asymptotics.problem.numeric.kink import KINK_BITS, Kink
from asymptotics.problem.numeric.piece import LevelPiece, NumericPiece, Piece
from asymptotics.problem.tail import Tail, minus_log

_HIGHEST_JUNCTION = 2000
LOSS_ACCURACY = 2e-14
_MOST_BITS = 20_000
_MODERATE = (-512, -128, -32, -8, -4, -2, 0, 2, 4)
"""Values of v at which panels end, since a loss does what is peculiar to it at moderate margins."""
_FAR = 32
"""The v past which a loss is taken to have its final behaviour."""
_WIDEST = 1e9
_GRID = np.sinh(np.linspace(-1, 1, 401) ** 3 * math.asinh(_WIDEST))
_GROUPS = 16


class NumericTail:
    """f and f′ everywhere. Piece k of f lies between `breaks[k - 1]` and `breaks[k]`."""

    _diverges = False

    def __init__(self, tail: Tail) -> None:
        tail.require_values()
        if tail.f is None:
            raise InputError(f"{tail.understood} has no tail: it is not falling for large u")
        self.tail, self._f = tail, tail.f
        self.junction, self.breaks, self._pieces = bounded(_lay_out, tail)

    def __reduce__(self) -> tuple[type["NumericTail"], tuple[Tail]]:
        """Its tables hold balls, which cannot be pickled, and are made again when needed."""
        return NumericTail, (self.tail,)

    def evaluate(self, u: Array, piece: Array | int | None = None) -> tuple[Array, Array]:
        """f(u) and f′(u), in u's shape and number type.

        `piece` chooses each entry's formula, which is then continued past the ends of its piece.
        """
        u = np.asarray(u)
        flat = u.ravel()
        if not self.breaks or not flat.size:
            f, slope = self._pieces[-1].evaluate(flat)
        else:
            chosen = self.locate(flat) if piece is None else np.broadcast_to(piece, u.shape)
            f, slope = self._by_piece(flat, chosen.ravel())
        return f.reshape(u.shape), slope.reshape(u.shape)

    def values(self, u: Floats) -> Floats:
        """f(u) alone, in float64."""
        f, chosen = np.empty(u.shape), self.locate(u)
        for k in np.unique(chosen):
            f[chosen == k] = self._pieces[k].values(u[chosen == k])
        return f

    def log_loss(self, u: arb, beyond: tuple[arb, arb] | None = None) -> arb:
        """log ℓ(u) with ℓ(∞) = 0, to 12 decimal places however large it is; +inf if it diverges.

        The integral is taken in v = asinh u, which reaches any size of u on both sides of zero.
        `beyond` is a larger margin with its log ℓ, so that the integral may end there.
        """
        u = ball(u)
        with precision(64):
            (f,), (slope,) = self.evaluate(balls([u.mid()]))
        if not (f.is_finite() and slope.is_finite()):
            return arb.nan()
        steepness = abs(slope) * (abs(u.mid()) + 1) + 1
        size = log2_size(abs(f) + steepness)
        if size > _MOST_BITS:  # no decimal place can be held, and only Laplace's term shows
            return -f - abs(slope).log()
        with precision(max(ctx.prec, size + 64 + MOST_PANELS)):
            start, unit = u.mid().asinh().mid(), (1 / steepness).mid()

            def log_density(y: Array) -> Array:
                v = (start + y * unit).tolist()
                f, _ = self.evaluate(np.fromiter((each.sinh().mid() for each in v), object, len(v)))
                return np.fromiter((each.cosh().log() for each in v), object, len(v)) - f

            level = log_density(balls([0]))[0]
            places = [*(ball(x).asinh() for x in self.breaks), *map(arb, _MODERATE)]
            marks = [((v - start) / unit).mid() for v in places if v > start]
            far = (_FAR - start) / unit
            end = beyond and ((beyond[0].asinh() - start) / unit).mid()
            marks = [mark for mark in marks if end is None or mark < end]
            found = log_integral(
                lambda y: log_density(y) - level,
                Balls(64),
                LOSS_ACCURACY,
                end=end,
                marks=marks,
                far=far,
            )
            if not found.value.is_finite():
                return found.value
            value = level + unit.log() + found.value
            if beyond:
                top = value.max(beyond[1]).mid()
                part = value + arb(0, found.error + 10 * LOSS_ACCURACY)
                return top + ((part - top).exp() + (beyond[1] - top).exp()).log()
            # |d log ℓ/du| = exp(−f)/ℓ
            drift = u.rad() * (level - start.cosh().log() - value).exp()
            return value + arb(0, (drift + found.error + 10 * LOSS_ACCURACY).abs_upper())

    def log_losses(self, u: Array) -> list[arb]:
        """At exact ascending margins. Each integral goes on from the one above it."""
        found = [self.log_loss(u[-1])]
        for high, low in pairwise(u[::-1]):
            found.append(self.log_loss(low, (high, found[-1]) if found[-1].is_finite() else None))
        return found[::-1]

    def rough_log_loss(self, u: arb) -> arb:
        """log ℓ(u). On the tail's last piece nine digits can be had at a tenth of the cost."""
        if self._diverges:
            return arb.pos_inf()
        x = u.log().mid()
        if x > last_break(self.breaks):
            found = Exponent(self.evaluate, -1, Fraction(1)).log_integral(x, arb.pos_inf())
            if found.value.is_finite() and found.error < 100 * ACCURACY:
                return found.value + arb(0, found.error)
        value = self.log_loss(u)
        self._diverges = bool(value == arb.pos_inf())  # then it does from every u
        return value

    @cached_property
    def level_breaks(self) -> tuple[Fraction, ...]:
        """Those with no formula just below them: the junction, or where a flat loss ends."""
        below = zip(self.breaks, self._pieces, strict=False)
        return tuple(point for point, piece in below if isinstance(piece, LevelPiece))

    @cached_property
    def kinks(self) -> list[Kink]:
        with precision(2 * KINK_BITS):
            found = [
                Kink.between(x, k, *np.exp(-self.evaluate(balls([x, x]), np.array([k, k + 1]))[0]))
                for k, x in enumerate(self.breaks)
            ]
        return [each for each in found if each]

    def exponential_form(self) -> tuple[arb, arb] | None:
        """(a, c), at the current precision, if f(u) = a·u + c on the whole line with a > 0."""
        if not self._is_straight:
            return None
        offset, rate = self.evaluate(balls([0]))
        return (rate[0], offset[0]) if rate[0] > 0 else None

    @cached_property
    def is_exponential(self) -> bool:
        """Whether ℓ is a constant times exp(−u)."""
        with precision(128):
            form = self.exponential_form()
        return form is not None and bool(form[0] == 1)

    @cached_property
    def is_unit_exponential(self) -> bool:
        """Whether ℓ is exp(−u)."""
        return not self.breaks and self._f == U

    @cached_property
    def final_slope(self) -> arb | None:
        """The positive constant at which f′ has settled far out, if it has."""
        with precision(1200):
            _, (near, far) = self.evaluate(balls([10**150, 10**300]))
            return far.mid() if far > 0 and abs(near / far - 1) < 1e-12 else None

    @cached_property
    def ends_exponential(self) -> bool:
        """Whether f′ is at that constant, to all digits, by the margin 1,000."""
        with precision(128):
            slope = self.evaluate(balls([1000]))[1][0]
            return self.final_slope is not None and bool(abs(slope / self.final_slope - 1) < 1e-20)

    def require_values(self, u: Array) -> None:
        """f or f′ is nan at these margins. That may only mean that f has passed 1e30 before,
        so that their rows have no weight, and not that its formula cancelled."""
        for x in balls(u):
            if x.is_finite() and not (x < self._weightless[0] or x > self._weightless[1]):
                raise SolverFailure(
                    f"the loss cannot be evaluated at the margin {decimal(x, 4)}, as its formula "
                    "cancels or overflows there; write it another way, or stop earlier"
                )

    @cached_property
    def _weightless(self) -> list[arb]:
        """On each side of zero, the first margin of a grid at which f is past 1e30."""
        powers = [k / 8 for k in range(80)] + [10 * 2 ** (k / 4) for k in range(44)]

        def first(side: int) -> arb:
            grid = ((side * arb(2) ** power).mid() for power in powers)
            past = (u for u in grid if self.evaluate(balls([u]))[0][0] > 1e30)
            return next(past, side * arb.pos_inf())

        with precision(128):
            return [first(-1), first(1)]

    @cached_property
    def is_convex(self) -> bool:
        """Whether f never falls, on a grid of margins and across each break."""
        ends = [float(x) + side * 1e-9 for x in self.breaks for side in (-1, 1)]
        with precision(128):
            f, slope = self.evaluate(balls(np.union1d(_GRID, ends)))
            return not (any(s < 0 for s in slope) or any(b < a - 1e-30 for a, b in pairwise(f)))

    @cached_property
    def oscillates(self) -> bool:
        """Whether f has a sine or cosine whose argument grows faster than log u."""
        phases = [each.args[0] for each in self._f.atoms(sp.sin, sp.cos)]
        with precision(64):
            return any(abs(compile_expr(phase, U)(arb(10) ** 12)) > 1e3 for phase in phases)

    @cached_property
    def _is_straight(self) -> bool:
        return not self.breaks and not self._f.diff(U).has(U)

    def curvature(self, margins: Floats, spread: float = 1) -> arb:
        """The largest |ℓ″|; if there is none, the largest where ℓ is below spread·Σ ℓ(margins)."""
        with precision(64):
            largest = self._largest_curvature(-_WIDEST)
            if not largest < 1.001 * self._largest_curvature(-math.sqrt(_WIDEST)):
                largest = self._largest_curvature(self._least_margin(margins, spread))
            return largest

    def _largest_curvature(self, least: float) -> arb:
        """The largest |ℓ″| = |f′| exp(−f) over u ≥ least; infinite if it overflows even a ball.

        It is found by sampling each piece and closing in on the best sample.
        """
        best = arb(0)
        edges = [-math.inf, *map(float, self.breaks), math.inf]
        for piece, (low, high) in enumerate(pairwise(edges)):
            low = max(low, least)
            if low >= high:
                continue
            inner = _GRID[(low < _GRID) & (high > _GRID)]
            points = np.array([low, *inner, min(high, 2 * abs(low) + _WIDEST)])
            for _ in range(8):
                f, slope = self.evaluate(balls(points), piece)
                logs = [(abs(s).log() - v).mid() for v, s in zip(f, slope, strict=True)]
                found = [k for k, value in enumerate(logs) if value.is_finite()]
                if not found:
                    break
                k = max(found, key=logs.__getitem__)
                top = logs[k].exp()
                if not top.is_finite():
                    return arb.pos_inf()
                best = max(best, top.mid())
                points = np.linspace(points[max(k - 1, 0)], points[min(k + 1, len(points) - 1)], 17)
        return best

    def _least_margin(self, margins: Floats, spread: float) -> float:
        """Where one row alone has the loss that all rows have at the start."""
        values, counts = np.unique(margins, return_counts=True)
        # Many distinct margins are grouped, each group at its least, which errs on the safe side.
        firsts = np.unique(np.geomspace(1, len(values), _GROUPS).astype(int) - 1)
        if len(values) <= _GROUPS:
            firsts = np.arange(len(values))
        logs = [self.log_loss(arb(values[k])) for k in firsts]
        u = float(values[0])
        if not all(log.is_finite() for log in logs):
            return u
        sizes = np.add.reduceat(counts, firsts).tolist()
        shares = sum(size * (log - logs[0]).exp() for size, log in zip(sizes, logs, strict=True))
        target = logs[0] + (arb(shares) * spread).log()

        def excess(drop: arb) -> Estimate:
            here = self.log_loss(u - drop)
            (f,), _ = self.evaluate(balls([(u - drop).mid()]))
            return Estimate(here - target, (-f - here).exp(), float(here.rad() + target.rad()))

        drop = find_root(excess, Bracket(arb(-1), arb.pos_inf()), guess=arb(0), accuracy=1e-9).ball
        return float(u - drop) if drop.is_finite() else -_WIDEST

    def locate(self, u: Array) -> Array:
        if u.dtype != object:
            return np.searchsorted([float(x) for x in self.breaks], u, side="right")
        breaks = [ball(x).mid() for x in self.breaks]
        return np.array([bisect_right(breaks, x.mid()) for x in u.tolist()])

    def _by_piece(self, u: Array, chosen: Array) -> tuple[Array, Array]:
        first, last = chosen.min(), chosen.max()
        if first == last:
            return self._pieces[first].evaluate(u)
        f, slope = np.empty((2, u.size), object if u.dtype == object else np.float64)
        for k in range(first, last + 1):
            inside = chosen == k
            f[inside], slope[inside] = self._pieces[k].evaluate(u[inside])
        return f, slope


def _lay_out(tail: Tail) -> tuple[Fraction | None, tuple[Fraction, ...], list[Piece]]:
    breaks, formulas = split(tail.f if tail.loss is None else tail.loss, U)
    if tail.loss is not None and all(
        map(falls_throughout, formulas, [None, *breaks], [*breaks, None])
    ):
        return None, tuple(breaks), [_loss_piece(-loss.diff(U)) for loss in formulas]
    f = formulas[-1] if tail.loss is None else minus_log(-formulas[-1].diff(U))
    piece = NumericPiece(f)
    if breaks and tail.loss is None:
        after_kinks = 2 ** (max(math.ceil(breaks[-1]), 1) - 1).bit_length()
        with precision(64):
            too_high = piece.evaluate(balls([after_kinks]))[0][0] > _HIGHEST_JUNCTION
        if too_high and (kinked := _with_kinks(breaks, formulas)):
            return kinked
    if (junction := find_junction(f, breaks)) is None:
        return None, (), [piece]
    return junction, (junction,), [LevelPiece(piece, junction), piece]


def _with_kinks(
    breaks: list[Fraction], formulas: list[sp.Expr]
) -> tuple[Fraction, tuple[Fraction, ...], list[Piece]] | None:
    """The pieces are kept from the first of 1, 2, 4, ... past which each is smooth and rises."""
    spans = list(zip(formulas, [None, *breaks], [*breaks, None], strict=True))
    for junction in (Fraction(2**power) for power in range(LAST_POWER)):
        kept = spans[bisect_right(breaks, junction) :]
        starts = [junction, *(high for _, _, high in kept[:-1] if high is not None)]
        lows = [junction * Fraction(99, 100), *starts[1:]]
        if all(
            falls_throughout(-f, low, high) for (f, _, high), low in zip(kept, lows, strict=True)
        ):
            pieces = [NumericPiece(f) for f, _, _ in kept]
            return junction, tuple(starts), [LevelPiece(pieces[0], junction), *pieces]
    return None


def _loss_piece(descent: sp.Expr) -> Piece:
    return LevelPiece() if descent == 0 else NumericPiece(minus_log(descent))
