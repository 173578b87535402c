"""Integrals of exp(±f) that pile up at one end, to nine digits, at any size of u.

With x = log u the integrand is exp(H(x)), H(x) = ±f(eˣ) + power·x. Where H is nearly straight at
that end, a Gauss-Laguerre rule of a few nodes is enough; elsewhere (at small u, or if f oscillates)
Gauss-Legendre panels take over. Two rules are always compared, and their difference is the error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Floats, ball, balls
from asymptotics.problem.numeric.tail import NumericTail

ACCURACY = 1e-9
NEGLIGIBLE = 28
"""The fall in H past which the integrand no longer counts."""
MOST_PANELS = 64
FURTHEST = 1000
"""The most widths of its first fall over which an integrand is followed."""


@dataclass(frozen=True)
class Reading:
    """A function's value and slope at a point, and the error of the value."""

    value: arb
    slope: arb
    error: float = 0.0


@dataclass(frozen=True)
class Exponent:
    """H. With sign +1 it is integrated back from a point, and with sign −1 onwards from it."""

    tail: NumericTail
    sign: int
    power: Fraction

    def at(self, x: arb) -> Reading:
        u, power = x.exp().mid(), ball(self.power)
        f, slope = self.tail.evaluate(np.array([u]))
        return Reading(self.sign * f[0] + power * x, self.sign * u * slope[0] + power)

    def log_integral(self, x: arb, reach: arb) -> Reading:
        """log ∫ exp(H) over `reach` from x, which may be infinite; nan if it does not converge."""
        top, widest = self.at(x), reach.min(x.max(1))
        unit = (1 / (self.sign * top.slope).max(1 / widest)).mid()
        room = float(reach / unit) if reach.is_finite() else math.inf

        def fall(away: Floats) -> Floats:
            return self._fall(x, top, -self.sign * unit, away)

        area, error = _laguerre(fall) if NEGLIGIBLE * unit < widest else (math.nan, math.nan)
        if not error < 100 * ACCURACY:
            area, error = _panels(fall, _extent(fall, room))
        integral = unit * area
        return Reading(top.value + integral.log(), self.sign / integral, error)

    def _fall(self, x: arb, top: Reading, unit: arb, away: Floats) -> Floats:
        """H(x + away·unit) − H(x), in float64 where that holds it to `ACCURACY`."""
        if x < 300 and abs(top.value) + abs(top.slope) * (x + 1) < 1e6:
            points = float(x) + away * float(unit)
            f, _ = self.tail.evaluate(np.exp(points))
            if np.isfinite(f).all():
                return self.sign * f + float(self.power) * points - float(top.value)
        places = x + balls(away) * unit
        f, _ = self.tail.evaluate(np.array([place.exp().mid() for place in places]))
        return (self.sign * f + ball(self.power) * places - top.value).astype(float)


def last_break(tail: NumericTail) -> arb:
    """The log of the larger of 1 and the last point at which f changes formula."""
    return max([arb(1), *(ball(u).upper() for u in tail.breaks)]).log().upper()


@cache
def _laguerre_rules() -> tuple[Floats, Floats]:
    """The nodes of a 3-point and a 4-point rule, and a row of weights for each rule."""
    (few, light), (many, heavy) = map(np.polynomial.laguerre.laggauss, (3, 4))
    return np.r_[few, many], np.array([np.r_[light, 0 * heavy], np.r_[0 * light, heavy]])


@cache
def _legendre_rules(count: int) -> tuple[Floats, Floats]:
    """The same on [0, 1], for `count` panels of 10 points and of 14."""
    rules = [np.polynomial.legendre.leggauss(order) for order in (10, 14)]
    few, many = ((np.arange(count)[:, None] + (nodes + 1) / 2).ravel() for nodes, _ in rules)
    light, heavy = (np.tile(weights / 2, count) for _, weights in rules)
    weights = np.array([np.r_[light, 0 * heavy], np.r_[0 * light, heavy]])
    return np.r_[few, many] / count, weights / count


def _laguerre(fall: Callable[[Floats], Floats]) -> tuple[float, float]:
    """∫ exp(fall) over the half line, and its relative error."""
    nodes, weights = _laguerre_rules()
    rough, fine = weights @ np.exp(fall(nodes) + nodes)
    return float(fine), float(abs(rough / fine - 1))


def _extent(fall: Callable[[Floats], Floats], room: float) -> float:
    """How far the integrand counts. It is probed step by step, since f may explode further out."""
    extent = 4.0
    while extent < room and not fall(np.array([extent]))[0] < -NEGLIGIBLE:
        extent *= 2
        if extent > FURTHEST:
            return math.nan
    return min(extent, room)


def _panels(fall: Callable[[Floats], Floats], extent: float) -> tuple[float, float]:
    """∫ exp(fall) from 0 to `extent`, and its relative error."""
    count, area, error = 4, math.nan, math.inf
    while error > 10 * ACCURACY and count <= MOST_PANELS and not math.isnan(extent):
        nodes, weights = _legendre_rules(count)
        rough, area = extent * weights @ np.exp(fall(extent * nodes))
        count, error = 2 * count, abs(rough / area - 1)
    return float(area), float(error)
