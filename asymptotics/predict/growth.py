"""The function g of the laws, as a number at any time.

At depth L, g solves dg/dt = exp(−f(g))·g^(2−2/L) from g(0) = u₀, the larger of 1 and the last point
at which f changes formula. Another start would move g by O(1/t). With x = log u,

    log t = log ∫ exp(H(x)) dx  from log u₀ to log g,    H(x) = f(eˣ) + (2/L − 1)·x.

Roots are found by Newton's method inside a bracket, judged by the residual in log t. So a flat
residual is never taken for a root, and the branch is always the one on which g grows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.precision import log2_size, precision
from asymptotics.predict.quadrature import ACCURACY, Exponent, Reading, last_break
from asymptotics.problem.numeric.tail import NumericTail

MOST_STEPS = 200


@dataclass(frozen=True)
class Level:
    """g and f′(g) at one time. Both are nan if f cannot be followed that far."""

    g: arb
    slope: arb


class Growth:
    """g for one tail and depth. Remembers its answers, and starts each search from the last."""

    def __init__(self, tail: NumericTail, depth: int = 1):
        self._tail, self._exponent = tail, Exponent(tail, 1, Fraction(2, depth) - 1)
        with precision(64):
            self._floor = last_break(tail)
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

        def f_at(x: arb) -> Reading:
            u = x.exp().mid()
            f, slope = self._tail.evaluate(np.array([u]))
            return Reading(f[0], u * slope[0])

        with precision(_bits_for(value)):
            if not f_at(self._floor).value < value:
                return arb.nan()
            return _solve(f_at, value.mid(), self._floor, self.at(value).g.log(), ACCURACY).exp()

    def _level(self, s: arb) -> Level:
        first = self._exponent.at(self._floor)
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

    def _laplace(self, x: arb) -> Reading:
        """log t as it would be if H were straight."""
        top = self._exponent.at(x)
        return Reading(top.value - top.slope.max(1).log(), top.slope)

    def _log_time(self, x: arb) -> Reading:
        return self._exponent.log_integral(x, x - self._floor)


def _bits_for(s: arb) -> float:
    return 96 + 2 * max(log2_size(s), 0)


def _solve(
    function: Callable[[arb], Reading], target: arb, low: arb, guess: arb, accuracy: float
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
