"""The integrals of exp(±f): the loss ℓ(u) = ∫ exp(−f) from u to ∞, and the time ∫ exp(f).

Where f has one formula they are taken in x = log u, so that any size of u is within reach. The loss
on the whole line is taken in v = asinh u, which does the same on both sides of zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb, ctx

from asymptotics.numerics.arithmetic import FLOAT64, Balls
from asymptotics.numerics.integral import LAGUERRE_REACH, MOST_PANELS, log_integral
from asymptotics.numerics.precision import Array, Floats, ball, balls, log2_size, precision
from asymptotics.numerics.roots import Estimate

Evaluate = Callable[..., tuple[Array, Array]]
"""From margins to f and f′."""

ACCURACY = 1e-9
"""Of an integral in log u."""
LOSS_ACCURACY = 2e-14
_MOST_BITS = 20_000
_MODERATE = (-512, -128, -32, -8, -4, -2, 0, 2, 4)
"""Values of v at which panels end, since a loss does what is peculiar to it at moderate margins."""
_FAR = 32
"""The v past which a loss is taken to have its final behaviour."""


@dataclass(frozen=True)
class Exponent:
    """H(x) = ±f(eˣ) + power·x. With sign +1 it is integrated back from x, and with −1 onwards."""

    evaluate: Evaluate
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


def rough_log_loss(evaluate: Evaluate, breaks: Sequence[Fraction], u: arb) -> arb:
    """log ℓ(u). On the tail's last piece nine digits can be had at a tenth of the usual cost."""
    x = u.log().mid()
    if x > last_break(breaks):
        found = Exponent(evaluate, -1, Fraction(1)).log_integral(x, arb.pos_inf())
        if found.value.is_finite() and found.error < 100 * ACCURACY:
            return found.value + arb(0, found.error)
    return log_loss(evaluate, breaks, u)


def log_loss(evaluate: Evaluate, breaks: Sequence[Fraction], u: arb) -> arb:
    """log ℓ(u). It carries the bits needed for 12 decimal places, however large it is."""
    with precision(64):
        (f,), (slope,) = evaluate(balls([u.mid()]))
    if not (f.is_finite() and slope.is_finite()):
        return arb.nan()
    steepness = abs(slope) * (abs(u.mid()) + 1) + 1
    size = log2_size(abs(f) + steepness)
    if size > _MOST_BITS:  # no decimal place can be held, and Laplace's term is all that shows
        return -f - abs(slope).log()
    with precision(max(ctx.prec, size + 64 + MOST_PANELS)):
        start, unit = u.mid().asinh().mid(), (1 / steepness).mid()

        def log_density(y: Array) -> Array:
            v = (start + y * unit).tolist()
            f, _ = evaluate(np.fromiter((each.sinh().mid() for each in v), object, len(v)))
            return np.fromiter((each.cosh().log() for each in v), object, len(v)) - f

        level = log_density(balls([0]))[0]
        places = [*(ball(x).asinh() for x in breaks), *map(arb, _MODERATE)]
        marks = [((v - start) / unit).mid() for v in places if v > start]
        found = log_integral(
            lambda y: log_density(y) - level,
            Balls(64),
            LOSS_ACCURACY,
            marks=marks,
            far=(_FAR - start) / unit,
        )
        if not found.value.is_finite():
            return found.value
        value = level + unit.log() + found.value
        drift = u.rad() * (level - start.cosh().log() - value).exp()  # |d log ℓ/du| = exp(−f)/ℓ
        return value + arb(0, (drift + found.error + 10 * LOSS_ACCURACY).abs_upper())
