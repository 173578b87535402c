"""The function g of the laws, as a number at any time.

At depth L, g solves dg/dt = exp(−f(g))·g^(2−2/L) from g(0) = u₀, the larger of 1 and the last point
below which f is constant. Another start would move g by O(1/t). With x = log u,

    log t = log ∫ exp(H(x)) dx  from log u₀ to log g,    H(x) = f(eˣ) + (2/L − 1)·x.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.precision import log2_size, precision
from asymptotics.numerics.roots import Bracket, Estimate, find_root
from asymptotics.problem.numeric.integrals import ACCURACY, Exponent, last_break
from asymptotics.problem.numeric.tail import NumericTail


@dataclass(frozen=True)
class GrowthValue:
    """g and f′(g) at one time. Both are nan if f cannot be followed that far."""

    g: arb
    slope: arb


class Growth:
    """g for one tail and depth. Remembers its answers, and starts each search from the last."""

    def __init__(self, tail: NumericTail, depth: Fraction | int = 1):
        self._tail, self._exponent = tail, Exponent(tail.evaluate, 1, 2 / Fraction(depth) - 1)
        with precision(64):
            self._floor = last_break(tail.level_breaks)
        self._guess = self._floor
        self._values: dict[tuple[int, int], GrowthValue] = {}

    def at(self, log_time: arb) -> GrowthValue:
        s = log_time.mid()
        key = s.man_exp()
        if key not in self._values:
            with precision(_bits_for(s)), np.errstate(all="ignore"):
                self._values[key] = self._value(s)
        return self._values[key]

    def inverse_f(self, value: arb) -> arb:
        """The u above u₀ at which f(u) = value; nan if f is past it at u₀ already."""

        def f_at(x: arb) -> Estimate:
            u = x.exp().mid()
            f, slope = self._tail.evaluate(np.array([u]))
            return Estimate(f[0], u * slope[0])

        with precision(_bits_for(value)):
            if not f_at(self._floor).value < value:
                return arb.nan()
            return self._solve(f_at, value.mid(), self.at(value).g.log(), ACCURACY).exp()

    def _value(self, s: arb) -> GrowthValue:
        first, slope = self._exponent.at(self._floor)
        lapse = (s - first).min(0).exp()
        if lapse < ACCURACY:
            x = self._floor + arb(0, lapse.upper())
        else:
            guess = self._floor + lapse / abs(slope).max(1)
            if first < s:
                guess = self._solve(self._laplace, s, self._guess, 1e-3)
            x = self._solve(self._log_time, s, guess, ACCURACY)
        return self._found(x)

    def _found(self, x: arb) -> GrowthValue:
        if not x.is_finite():
            return GrowthValue(arb.nan(), arb.nan())
        self._guess, g = x.mid(), x.exp()
        return GrowthValue(g, self._tail.evaluate(np.array([g.mid()]))[1][0])

    def _laplace(self, x: arb) -> Estimate:
        """log t as it would be if H were straight."""
        top, slope = self._exponent.at(x)
        return Estimate(top - slope.max(1).log(), slope)

    def _log_time(self, x: arb) -> Estimate:
        return self._exponent.log_integral(x, x - self._floor)

    def _solve(
        self, function: Callable[[arb], Estimate], target: arb, guess: arb, accuracy: float
    ) -> arb:
        """The root above the floor, which is on the branch where g grows."""
        guess = guess if guess > self._floor else self._floor + 0.5
        above = Bracket(self._floor, arb.pos_inf())
        return find_root(function, above, target, guess=guess.mid(), accuracy=accuracy).ball


class PathGrowth(Growth):
    """On the penalty path g = t·exp(−f(g)), which is H(log g) = log t at depth 1."""

    def _value(self, s: arb) -> GrowthValue:
        if not self._exponent.at(self._floor)[0] < s:
            return GrowthValue(arb.nan(), arb.nan())
        x = self._solve(lambda x: Estimate(*self._exponent.at(x)), s, self._guess, ACCURACY)
        return self._found(x)


def _bits_for(s: arb) -> float:
    return 96 + 2 * max(log2_size(s), 0)
