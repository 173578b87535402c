"""The function g of the laws, as a number at any time.

At depth L, g solves dg/dt = exp(−f(g))·g^(2−2/L) from g(0) = u₀, the larger of 1 and the last point
at which f changes formula. Another start would move g by O(1/t). With x = log u,

    log t = log ∫ exp(H(x)) dx  from log u₀ to log g,    H(x) = f(eˣ) + (2/L − 1)·x.

The integrand piles up at its right end. Where H is nearly straight there, a Gauss-Laguerre rule of
a few nodes is enough; elsewhere (early on, or if f oscillates) Gauss-Legendre panels take over. Two
rules are always compared, and their difference ends up in the radius of g.

Roots are found by Newton's method inside a bracket, judged by the residual in log t. So a flat
residual is never taken for a root, and the branch is always the one on which g grows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from flint import arb

from asymptotics.problem.numeric_tail import NumericTail
from asymptotics.problem.precision import Array, Floats, ball, balls, log2_size, precision

ACCURACY = 1e-9
"""The error aimed at in log t, which is the error in g in units of 1/f′(g)."""
NEGLIGIBLE = 30
"""The fall in H past which the integrand no longer counts."""
MOST_STEPS = 200
MOST_PANELS = 64


@dataclass(frozen=True)
class Level:
    """g and f′(g) at one time. Both are nan if f cannot be followed that far."""

    g: arb
    slope: arb


@dataclass(frozen=True)
class _Reading:
    """An increasing function's value, slope and error at a point."""

    value: arb
    slope: arb
    error: float = 0.0


class Growth:
    """g for one tail and depth. Remembers its answers, and starts each search from the last."""

    def __init__(self, tail: NumericTail, depth: int = 1):
        self._tail, self._depth = tail, depth
        with precision(64):
            self._floor = max([arb(1), *(ball(u).upper() for u in tail.breaks)]).log().upper()
        self._guess = self._floor
        self._levels: dict[tuple[int, int], Level] = {}

    def at(self, log_time: arb) -> Level:
        s = log_time.mid()
        key = s.man_exp()
        if key not in self._levels:
            with precision(_bits_for(s)), np.errstate(all="ignore"):
                self._levels[key] = self._level(s)
        return self._levels[key]

    def inverse_f(self, value: arb) -> arb:
        """The u above u₀ at which f(u) = value; nan if f is past it at u₀ already."""

        def f_at(x: arb) -> _Reading:
            u = x.exp().mid()
            f, slope = self._tail.evaluate(np.array([u]))
            return _Reading(f[0], u * slope[0])

        with precision(_bits_for(value)):
            if not f_at(self._floor).value < value:
                return arb.nan()
            return _solve(f_at, value.mid(), self._floor, self.at(value).g.log(), ACCURACY).exp()

    def _level(self, s: arb) -> Level:
        first = self._exponent(self._floor)
        lapse = (s - first.value).min(0).exp()
        if lapse < ACCURACY:
            x = self._floor + arb(0, lapse.upper())
        else:
            guess = self._floor + lapse / abs(first.slope).max(1)
            if first.value < s:
                guess = _solve(self._laplace, s, self._floor, self._guess, 1e-3)
            x = _solve(self._log_time, s, self._floor, guess, ACCURACY)
        if not x.is_finite():
            return Level(arb.nan(), arb.nan())
        self._guess, g = x.mid(), x.exp()
        return Level(g, self._tail.evaluate(np.array([g.mid()]))[1][0])

    def _exponent(self, x: arb) -> _Reading:
        """H and H′."""
        u, power = x.exp().mid(), arb(2) / self._depth - 1
        f, slope = self._tail.evaluate(np.array([u]))
        return _Reading(f[0] + power * x, u * slope[0] + power)

    def _laplace(self, x: arb) -> _Reading:
        """log t as it would be if H were straight."""
        top = self._exponent(x)
        return _Reading(top.value - top.slope.max(1).log(), top.slope)

    def _log_time(self, x: arb) -> _Reading:
        top = self._exponent(x)
        unit = (1 / top.slope.max(1 / (x - self._floor))).mid()
        room = float((x - self._floor) / unit)

        def fall(back: Floats) -> Floats:
            return self._fall(x, top, unit, back)

        area, error = _laguerre(fall) if room > NEGLIGIBLE else (math.nan, math.nan)
        if not error < 10 * ACCURACY:
            area, error = _panels(fall, room)
        integral = unit * area
        return _Reading(top.value + integral.log(), 1 / integral, error)

    def _fall(self, x: arb, top: _Reading, unit: arb, back: Floats) -> Floats:
        """H(x − back·unit) − H(x), in float64 where that holds it to `ACCURACY`."""
        if x < 300 and abs(top.value) + abs(top.slope) * x < 1e6:
            points = float(x) - back * float(unit)
            f, _ = self._tail.evaluate(np.exp(points))
            if np.isfinite(f).all():
                return f + (2 / self._depth - 1) * points - float(top.value)
        places: Array = x - balls(back) * unit
        f, _ = self._tail.evaluate(np.array([place.exp().mid() for place in places]))
        return (f + (arb(2) / self._depth - 1) * places - top.value).astype(float)


def _bits_for(s: arb) -> float:
    return 96 + 2 * max(log2_size(s), 0)


@cache
def _laguerre_rules() -> tuple[Floats, Floats]:
    """The nodes of a 3-point and a 5-point rule, and a row of weights for each rule."""
    (few, light), (many, heavy) = map(np.polynomial.laguerre.laggauss, (3, 5))
    return np.r_[few, many], np.array([np.r_[light, 0 * heavy], np.r_[0 * light, heavy]])


@cache
def _legendre_rule() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(12)
    return (nodes + 1) / 2, weights / 2


def _laguerre(fall: Callable[[Floats], Floats]) -> tuple[float, float]:
    """∫ exp(fall) over the half line, and its relative error."""
    nodes, weights = _laguerre_rules()
    rough, fine = weights @ np.exp(fall(nodes) + nodes)
    return float(fine), float(abs(rough / fine - 1))


def _panels(fall: Callable[[Floats], Floats], room: float) -> tuple[float, float]:
    """∫ exp(fall) from 0 to `room`, and its relative error."""
    if room > NEGLIGIBLE:
        ends = np.minimum(NEGLIGIBLE * 1.5 ** np.arange(1, 9), room)
        room = float(ends[fall(ends) < -NEGLIGIBLE].min(initial=ends[-1]))
    nodes, weights = _legendre_rule()

    def area(count: int) -> float:
        back = (np.arange(count)[:, None] + nodes) * room / count
        return (np.exp(fall(back.ravel())).reshape(count, -1) @ weights).sum() * room / count

    count = 4
    rough, fine = area(count), area(2 * count)
    while abs(rough / fine - 1) > 100 * ACCURACY and 2 * count < MOST_PANELS:
        count *= 2
        rough, fine = fine, area(2 * count)
    return float(fine), float(abs(rough / fine - 1))


def _solve(
    function: Callable[[arb], _Reading], target: arb, low: arb, guess: arb, accuracy: float
) -> arb:
    """The x above `low` at which `function` reaches `target`, as a ball; nan on failure.

    Newton's method works on the asinh of the function, which straightens out powers of eˣ.
    """
    high, x = arb.pos_inf(), (guess if guess > low else low + 0.5).mid()
    for _ in range(MOST_STEPS):
        here = function(x)
        value = here.value.mid()
        if not value.is_finite():
            break
        if abs(value - target) < accuracy + here.error and here.slope > 0:
            error = (accuracy + 2 * here.error + here.value.rad()) / here.slope
            return (x + (target - value) / here.slope).mid() + arb(0, error.upper())
        low, high = (x, high) if value < target else (low, x)
        step = (target.asinh() - value.asinh()) * (1 + value * value).sqrt() / here.slope
        leap = 1 + x * x / 8
        x = (x + (step.min(leap) if here.slope > 0 else leap)).mid()
        if not low < x < high:
            x = ((low + high) / 2).mid()
    return arb.nan()
