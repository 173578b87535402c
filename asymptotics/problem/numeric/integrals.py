"""The integrals of exp(±f): the loss ℓ(u) = ∫ exp(−f) from u to ∞, and the time ∫ exp(f).

Where f has one formula they are taken in x = log u, so that any size of u is within reach.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.integral import LAGUERRE_REACH, log_integral
from asymptotics.numerics.precision import Array, Floats, ball, balls
from asymptotics.numerics.roots import Estimate

ACCURACY = 1e-9
"""Of an integral in log u."""


@dataclass(frozen=True)
class Exponent:
    """H(x) = ±f(eˣ) + power·x. With sign +1 it is integrated back from x, and with −1 onwards."""

    evaluate: Callable[..., tuple[Array, Array]]
    """From margins to f and f′."""
    sign: int
    power: Fraction

    def at(self, x: arb) -> tuple[arb, arb]:
        """H and H′."""
        u, power = x.exp().mid(), ball(self.power)
        f, slope = self.evaluate(np.array([u]))
        return self.sign * f[0] + power * x, self.sign * u * slope[0] + power

    def log_integral(self, x: arb, reach: arb) -> Estimate:
        """log ∫ exp(H) over `reach` from x, which may be infinite, and its derivative in x."""
        (top, slope), widest = self.at(x), reach.min(x.max(1))
        unit = (1 / (self.sign * slope).max(1 / widest)).mid()
        in_floats = x < 300 and abs(top) + abs(slope) * (x + 1) < 1e6

        def h(y: Floats) -> Floats:
            if in_floats:
                points = float(x) - self.sign * y * float(unit)
                f, _ = self.evaluate(np.exp(points))
                if np.isfinite(f).all():
                    return self.sign * f + float(self.power) * points - float(top)
            places = x - self.sign * balls(y) * unit
            f, _ = self.evaluate(np.array([place.exp().mid() for place in places]))
            return (self.sign * f + ball(self.power) * places - top).astype(float)

        end = (reach / unit).mid() if reach.is_finite() else None
        found = log_integral(h, FLOAT64, ACCURACY, end=end, straight=LAGUERRE_REACH * unit < widest)
        log_area = unit.log() + found.value
        return Estimate(top + log_area, self.sign * (-log_area).exp(), found.error)


def last_break(breaks: Sequence[Fraction]) -> arb:
    """The log of the larger of 1 and the last point at which f changes formula."""
    return max([arb(1), *(ball(u).upper() for u in breaks)]).log().upper()
