"""log ∫ exp(h(y)) dy from y = 0, for an integrand that piles up near that end.

The caller scales y so that h(0) = 0 and h changes by about 1 over a unit. Where h is nearly
straight, a Gauss–Laguerre rule of a few nodes is enough. Elsewhere the integral is taken over
panels that double in width, each by adaptive Gauss–Legendre quadrature. Two rules are always
compared, and their difference is the error: an estimate, not an enclosure.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import Arithmetic
from asymptotics.numerics.precision import Array, Floats, precision
from asymptotics.numerics.roots import Estimate

MOST_PANELS = 90
MOST_EVALUATIONS = 16_000
"""Past this many, panels are no longer split, and their errors stand."""
LAGUERRE_REACH = 28
"""The y past which exp(−y) is below every accuracy that the Laguerre rules can give."""


def log_integral(
    h: Callable[[Array], Array],
    number: Arithmetic,
    accuracy: float,
    *,
    end: arb | None = None,
    marks: Sequence[arb] = (),
    straight: bool = False,
    far: arb | None = None,
) -> Estimate:
    """The value is +inf if the integral diverges, and nan if h is not defined.

    `h` takes an array of `number`. Panels end at the `marks`, and all of these are passed.
    `straight` says that h is smooth up to `LAGUERRE_REACH`. Past `far`, a steep rise is divergence.
    """
    if straight:
        nodes, weights = _laguerre_rules()
        rough, fine = weights @ np.exp(h(nodes) + nodes)
        if (error := float(abs(rough / fine - 1))) < 100 * accuracy:
            return Estimate(arb(float(fine)).log(), error=error)
    panels = _Panels(h, number, accuracy)
    total = part = before = arb(0)
    for low, high in panels.edges(sorted(marks), end):
        before, part = part, panels.area(low, high, total)
        total += part
        if far is not None and low > far and part.mid() > before.mid() * 2**1000 > 0:
            return Estimate(arb.pos_inf())
        if not total.is_finite():
            return Estimate(arb.pos_inf() if panels.at(high) > 2**60 else arb.nan())
        if high is end or (part < total * accuracy and not (marks and high < max(marks))):
            return _logarithm(total, accuracy)
    ratio = (part / before).mid()  # what is left is close to a geometric series
    if not ratio < 0.999:
        return Estimate(arb.pos_inf())
    return _logarithm(total + part * ratio / (1 - ratio) * arb(1, 1e-3), accuracy)


def _logarithm(total: arb, accuracy: float) -> Estimate:
    return Estimate(total.mid().log(), error=max(float(total.rad() / total.mid()), accuracy / 100))


class _Panels:
    def __init__(self, h: Callable[[Array], Array], number: Arithmetic, accuracy: float) -> None:
        self._h, self._number, self._accuracy, self._evaluations = h, number, accuracy, 0
        self._fine = max(16, math.ceil(-math.log10(accuracy)))
        self._nodes, self._weights = _legendre_rules(self._fine, number)

    def at(self, y: arb) -> arb:
        return arb(self._h(self._number.array([y]))[0])

    def edges(self, marks: list[arb], end: arb | None) -> Iterator[tuple[arb, arb]]:
        low, width = arb(0), arb(1) if end is None else end.min(1)
        while self.at(width) < -4:  # h′ may vanish at the start
            width /= 4
        marks = marks if end is None else [*marks, end]
        for _ in range(MOST_PANELS + len(marks)):
            width *= 2
            high = (low + width).mid()
            if marks and not high < marks[0]:
                high = marks.pop(0)
                width = (high - low).max(width / 8)
            yield low, high
            low = high
        for mark in marks:
            yield low, mark
            low = mark

    def area(self, low: arb, high: arb, known: arb) -> arb:
        """`known` is the area so far, against which the error counts."""
        number, middle, half = self._number, ((low + high) / 2).mid(), ((high - low) / 2).mid()
        logs = self._h(number.scalar(middle) + number.scalar(half) * self._nodes)
        self._evaluations += len(logs)
        top = number.exact(logs).max()
        if top == -math.inf:
            return arb(0)
        terms, scale = self._weights * np.exp(logs - top), half * arb(top).exp()
        fine, coarse = scale * terms[: self._fine].sum(), scale * terms[self._fine :].sum()
        error = abs(fine - coarse)
        if not error > (known + fine) * self._accuracy or self._evaluations > MOST_EVALUATIONS:
            return fine + arb(0, error.abs_upper()) if error.is_finite() else error
        left = self.area(low, middle, known)
        return left + self.area(middle, high, known + left)


@cache
def _laguerre_rules() -> tuple[Floats, Floats]:
    """The nodes of a 3-point and a 4-point rule, and a row of weights for each rule."""
    (few, light), (many, heavy) = map(np.polynomial.laguerre.laggauss, (3, 4))
    return np.r_[few, many], np.array([np.r_[light, 0 * heavy], np.r_[0 * light, heavy]])


@cache
def _legendre_rules(fine: int, number: Arithmetic) -> tuple[Array, Array]:
    """The nodes and weights of a rule of `fine` points, then of one with two thirds as many."""
    with precision(number.bits + 16):
        orders = fine, round(2 * fine / 3)
        pairs = [arb.legendre_p_root(n, k, weight=True) for n in orders for k in range(n)]
        nodes, weights = number.exact(number.array(pairs)).T
    return nodes, weights
