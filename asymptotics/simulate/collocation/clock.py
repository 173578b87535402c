"""The time variable σ = log(1 + log(1 + t/t₀)): linear in t at first, and log log t late."""

from dataclasses import dataclass

from flint import arb


@dataclass(frozen=True)
class Clock:
    """Times count steps for GD. Intervals of σ are formed without subtracting two readings."""

    unit: arb
    """t₀, the time in which the start changes appreciably."""

    def reading(self, time: arb) -> arb:
        return self._level(time).log()

    def between(self, time: arb, later: arb) -> arb:
        """The σ from `time` to `later`."""
        return self.across(time, later - time)

    def across(self, time: arb, duration: arb) -> arb:
        """The σ that passes in `duration`, which may be negative or far smaller than `time`."""
        return ((duration / (time + self.unit)).log1p() / self._level(time)).log1p().mid()

    def after(self, time: arb, interval: arb) -> arb:
        """The time at which σ has advanced by `interval`."""
        return (time + (time + self.unit) * (self._level(time) * interval.expm1()).expm1()).mid()

    def log_pace(self, time: arb, intervals: list[arb]) -> list[arb]:
        """log(dt/dσ) at each of these intervals after `time`."""
        level = self._level(time)
        here = (time + self.unit).log() + level.log()
        return [here + level * interval.expm1() + interval for interval in intervals]

    def _level(self, time: arb) -> arb:
        return 1 + (time / self.unit).log1p()
