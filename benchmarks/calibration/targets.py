"""The true time at which the margin gap falls below a target for good, in flow time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import dawsn

from benchmarks.calibration import tails
from benchmarks.calibration.datasets import Geometry

LOG_INTEGRALS = {
    tails.EXPONENTIAL: lambda u: u,
    tails.SQUARE: lambda u: u * u + math.log(dawsn(u)),
    tails.SQUARE_ROOT: lambda u: math.sqrt(u) + math.log(2 * (math.sqrt(u) - 1)),
    tails.INVERSE: lambda u: 3 * math.log(u) - math.log(3),
    tails.INVERSE_SQUARE: lambda u: 4 * math.log(u) - math.log(4),
}
"""log F(u) for u > 1, where F′ = exp(f)."""


@dataclass(frozen=True)
class OrthogonalFlow:
    """On orthogonal rows each margin moves by itself: F(uₙ(t)) = F(uₙ(0)) + ‖xₙ‖²t."""

    tail: tails.Tail
    lengths: Sequence[float]
    margins: Sequence[float]
    """At the start. They exceed 1, and so the tails' junction."""
    leftover: float
    """The length of the start's part outside the rows' span."""

    def gap(self, log_t: float) -> float:
        lengths = np.array(self.lengths)
        u = np.array(
            [self._margin(x, u0, log_t) for x, u0 in zip(lengths, self.margins, strict=True)]
        )
        return 1 / math.hypot(*(1 / lengths)) - u.min() / math.hypot(*(u / lengths), self.leftover)

    def _margin(self, length: float, start: float, log_t: float) -> float:
        log_integral = LOG_INTEGRALS[self.tail]
        goal = np.logaddexp(log_integral(start), 2 * math.log(length) + log_t)
        low, high = start, 2 * start
        while log_integral(high) < goal:
            low, high = high, 2 * high
        return brentq(lambda u: log_integral(u) - goal, low, high, xtol=1e-15)

    def falls_for_good(self, log_t: float, last: float) -> bool:
        """Whether the gap falls steeply at this time, and never returns up to log t = `last`.

        The library looks only at checkpoints, so it need not find a short return above a target.
        """
        now = self.gap(log_t)
        before = all(self.gap(share * log_t) > 1.01 * now for share in (0.6, 0.75, 0.9))
        return before and all(self.gap(s) < now for s in np.geomspace(1.01 * log_t, last, 40))


def time_by_the_law(tail: tails.PowerTail, geometry: Geometry, target: float) -> float:
    """log t from both terms of the gap's law. The relative error is about log(s)/s at s = log t."""
    gamma, nu = geometry.gamma, float(tail.nu)

    def excess(log_s: float) -> float:
        s = math.exp(log_s)
        off_span = gamma**3 * geometry.leftover**2 * (tail.a / s) ** (2 / nu) / 2
        return gamma * geometry.kappa / (nu * s) + off_span - target

    return math.exp(brentq(excess, 0, 600))
