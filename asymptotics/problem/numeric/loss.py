"""The loss from its tail: ℓ(u) = ∫ exp(−f) from u to ∞.

With u = sinh v, power laws decay exponentially and any margin is within reach. The integral is
taken over panels that start at the width on which f changes by about 1 and then double, each by
adaptive Gauss–Legendre quadrature. The radius of the result is an estimate, not a proof.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import arb, ctx

from asymptotics.numerics.precision import Array, ball, balls, log2_size, precision

Evaluate = Callable[..., tuple[Array, Array]]

_TOLERANCE = 2e-14
_FINE, _COARSE = 16, 11
_RULES = [np.polynomial.legendre.leggauss(order) for order in (_FINE, _COARSE)]
_NODES = balls(np.concatenate([nodes for nodes, _ in _RULES])).tolist()
_WEIGHTS = balls(np.concatenate([weights for _, weights in _RULES])).tolist()
_MOST_PANELS = 90
_MOST_SPLITS = 300
_MOST_BITS = 20_000


def log_loss(evaluate: Evaluate, breaks: Sequence[Fraction], u: arb) -> arb:
    """log ℓ(u). It carries the bits needed for 12 decimal places, however large it is."""
    x = u.mid()
    with precision(64):
        (f,), (slope,) = evaluate(balls([x]))
    if not (f.is_finite() and slope.is_finite()):
        return arb.nan()
    steepness = abs(slope) * (abs(x) + 1) + 1
    size = log2_size(abs(f) + steepness)
    if size > _MOST_BITS:  # no decimal place can be held, and Laplace's term is all that shows
        return -f - abs(slope).log()
    with precision(max(ctx.prec, size + 64 + _MOST_PANELS)):
        integral = _Integral(evaluate, x)
        total = integral.total(breaks, (1 / steepness).mid())
        if total == arb.pos_inf():
            return total
        drift = u.rad() / total  # |d log ℓ/du| = exp(−f)/ℓ
        return total.log() - integral.level + arb(0, drift.abs_upper())


class _Integral:
    """∫ exp(level − f) from x to ∞, where level = f(x)."""

    def __init__(self, evaluate: Evaluate, x: arb) -> None:
        self._evaluate = evaluate
        self._start = x.asinh().mid()
        self._splits = 0
        self.level = self._f([self._start])[0]

    def total(self, breaks: Sequence[Fraction], width: arb) -> arb:
        marks = [ball(x).asinh().mid() for x in breaks]
        if self._start < 4:  # a loss does what is peculiar to it at moderate margins
            marks += [arb(v) for v in (-512, -128, -32, -8, -4, -2, 0, 2, 4)]
        marks = sorted(v for v in marks if v > self._start)
        total = part = before = arb(0)
        for low, high in self._panels(marks, width):
            before, part = part, self._panel(low, high, total)
            total += part
            if low > 32 and part.mid() > before.mid() * 2**1000 > 0:
                return arb.pos_inf()
            if not total.is_finite():
                return arb.pos_inf() if self._overflows(high) else arb.nan()
            if part < total * _TOLERANCE and not (marks and high < marks[-1]):
                return total * arb(1, 10 * _TOLERANCE)
        ratio = (part / before).mid()  # what is left is close to a geometric series
        if not ratio < 0.999:
            return arb.pos_inf()
        return total + part * ratio / (1 - ratio) * arb(1, 1e-3)

    def _f(self, points: list[arb]) -> list[arb]:
        margins = np.fromiter((v.sinh().mid() for v in points), object, len(points))
        return self._evaluate(margins)[0].tolist()

    def _overflows(self, v: arb) -> bool:
        return self._f([v])[0] < self.level - 2**60

    def _panels(self, marks: list[arb], width: arb) -> Iterator[tuple[arb, arb]]:
        while self._f([self._start + width])[0] - self.level > 4:  # f′ may vanish at the start
            width /= 4
        low, pending = self._start, list(marks)
        for _ in range(_MOST_PANELS + len(marks)):
            width *= 2
            high = (low + width).mid()
            if pending and high >= pending[0]:
                high = pending.pop(0)
                width = width.min(abs(high) + 1).mid()
            yield low, high
            low = high
        for mark in pending:
            yield low, mark
            low = mark

    def _panel(self, low: arb, high: arb, known: arb) -> arb:
        middle, half = ((low + high) / 2).mid(), (high - low) / 2
        points = [middle + half * node for node in _NODES]
        terms = [
            weight * v.cosh() * (self.level - f).exp()
            for weight, v, f in zip(_WEIGHTS, points, self._f(points), strict=True)
        ]
        fine, coarse = half * sum(terms[:_FINE]), half * sum(terms[_FINE:])
        error = abs(fine - coarse)
        if not error > (known + fine) * _TOLERANCE or self._splits >= _MOST_SPLITS:
            return fine + arb(0, error.abs_upper()) if error.is_finite() else error
        self._splits += 1
        left = self._panel(low, middle, known)
        return left + self._panel(middle, high, known + left)
