"""The ratio of a clause's two sides along a run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Floats, precision
from verify.judge.timeline import Timeline
from verify.judge.trends import Curve

LARGEST = 1e200
"""The size to which the log of a ratio is cut, so that its differences stay in float64."""


@dataclass(frozen=True)
class Ratios:
    """One ratio for each sample of a timeline, as logarithms of its size."""

    timeline: Timeline
    values: Sequence[arb]
    y: Floats
    noise: Floats
    """The relative error; infinite where the ratio may be zero or is not defined."""
    upper: Floats
    """The log of the most that the size can be."""

    @classmethod
    def of(cls, timeline: Timeline, values: Sequence[arb]) -> "Ratios":
        with precision(64):
            y, noise, upper = np.array([_logs(value) for value in values]).reshape(-1, 3).T
        return cls(timeline, values, y, noise, upper)

    def resolved(self, resolution: float) -> list[int]:
        """The samples at which the ratio is known to this relative error."""
        return np.flatnonzero(self.noise < resolution).tolist()

    def curve(self, chosen: list[int]) -> Curve:
        return Curve(self.timeline.x, self.y, self.noise, self.timeline.log_norm)[chosen]

    def onset(self, chosen: list[int], tolerance: float) -> arb | None:
        """The log t from which the ratio stays within the tolerance of 1, if it ends so."""
        with np.errstate(all="ignore"):
            miss = np.abs(np.expm1(self.y[chosen])) + self.noise[chosen]
        if not chosen or miss[-1] > tolerance:
            return None
        outside = np.flatnonzero(miss > tolerance)
        if not len(outside):
            return self.timeline.samples[chosen[0]].log_t
        last = outside[-1]
        share = math.log(tolerance / miss[last + 1]) / math.log(miss[last] / miss[last + 1])
        early, late = self.timeline.log_t[chosen][last : last + 2]
        return arb(late * (early / late) ** share)


def _logs(value: arb) -> tuple[float, float, float]:
    if not value.is_finite():
        return math.nan, math.inf, math.inf
    upper = -math.inf if value.is_zero() else _log(value.abs_upper())
    if value.contains(0) or abs(upper) == LARGEST:
        return math.nan, math.inf, upper
    size = abs(value.mid())
    return _log(size), max(float(value.rad() / size), 1e-16), upper


def _log(size: arb) -> float:
    return min(max(float(size.log()), -LARGEST), LARGEST)
