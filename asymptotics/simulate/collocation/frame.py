"""One stretch of time, made discrete: the matrices that stand for θ and its rate of change.

With θ = θ₀ + φ·P, dividing the equation at node i by φ's own rate of change leaves

    (𝒟P)ᵢ = Σₙ exp(levelᵢ − f(uᵢₙ))·Bᵢₙ,

in which P, 𝒟 and B, the gradient of margin n at θᵢ/sizeᵢ, are all of order one, however large t and
θ are. Since φ vanishes at the start, a direction in which no gradient points stays exactly put.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np
from flint import arb, arb_poly

from asymptotics.catalogue.long_run import Averages
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats, ball, balls
from asymptotics.simulate.collocation.filters import Filters
from asymptotics.simulate.collocation.radau import Radau


@dataclass(frozen=True)
class Clock:
    """Times count steps for GD. Intervals of σ are formed without subtracting two readings."""

    unit: arb
    """t₀, the time in which the start changes appreciably."""

    def reading(self, time: arb) -> arb:
        return self.level(time).log()

    def between(self, time: arb, later: arb) -> arb:
        """The σ from `time` to `later`."""
        return self.across(time, later - time)

    def across(self, time: arb, duration: arb) -> arb:
        """The σ that passes in `duration`, which may be negative or far smaller than `time`."""
        return ((duration / (time + self.unit)).log1p() / self.level(time)).log1p().mid()

    def after(self, time: arb, interval: arb) -> arb:
        """The time at which σ has advanced by `interval`."""
        return (time + (time + self.unit) * (self.level(time) * interval.expm1()).expm1()).mid()

    def log_pace(self, time: arb, intervals: list[arb]) -> list[arb]:
        """log(dt/dσ) at each of these intervals after `time`."""
        level = self.level(time)
        here = (time + self.unit).log() + level.log()
        return [here + level * interval.expm1() + interval for interval in intervals]

    def level(self, time: arb) -> arb:
        """exp(σ), which in the long run is both log t and its derivative in σ."""
        return 1 + (time / self.unit).log1p()


Schedule: TypeAlias = Callable[[arb], arb]
"""The step size η, as a function of the number of steps taken."""


def _ramp(rate: arb, x: arb) -> arb:
    """∫₀ˣ exp(rate·y) dy."""
    return x if rate.is_zero() else (rate * x).expm1() / rate


@dataclass(frozen=True)
class NormGrowth:
    """φ, for a norm whose logarithm grows at `rate`·exp(`bend`·σ).

    That is exact for powers of log t (bend 0) and of t (bend 1). The numbers are read off the last
    stretch, and only choose the basis: wrong ones cost shorter stretches, not accuracy.
    """

    speed: arb
    rate: arb
    bend: arb

    def reach(self, x: arb) -> arb:
        return self.speed * _ramp(self.rate, _ramp(self.bend, x))

    def slope(self, x: arb, shift: arb | None = None) -> arb:
        """φ′(x), or (φ(x + shift) − φ(x))/shift."""
        local = (self.bend * x).exp()
        if shift is not None:
            local = _ramp(self.rate, local * _ramp(self.bend, shift)) / shift
        return self.speed * (self.rate * _ramp(self.bend, x)).exp() * local

    def interval_to_grow(self, log_factor: float) -> float:
        """The σ in which the norm grows by exp(log_factor); infinite if it never does."""
        if self.rate.is_zero() or not self.bend * log_factor / self.rate > -1:
            return np.inf
        return float((self.bend * log_factor / self.rate).log1p() / self.bend)


def is_indivisible(steps: arb, shortest: float) -> bool:
    """Whether a half of so many steps, rounded to whole ones, may be fewer than `shortest`."""
    return bool(steps < 2 * shortest + 4)


@dataclass(frozen=True)
class TimeSpan:
    """A stretch from time `start` to `end`."""

    clock: Clock
    start: arb
    end: arb
    step: Schedule | None
    """None for the flow."""
    growth: NormGrowth
    norm: arb
    degree: Fraction
    averages: Averages | None = None
    shortest: float = 0
    """A stretch of fewer steps is crossed as by the flow."""

    @property
    def is_short(self) -> bool:
        return bool(self.end - self.start < self.shortest)

    @property
    def most_error(self) -> float:
        """In tolerances. Where a shorter stretch would leave out the lag, that would cost more."""
        if self.averages is None or self.is_short:
            return 1
        return 1000 if is_indivisible(self.end - self.start, self.shortest) else 1

    @property
    def interval(self) -> arb:
        return self.clock.between(self.start, self.end)

    def feels_steps(self, bits: int) -> bool:
        """Whether GD differs from its flow here, at this precision."""
        early = self.start + self.clock.unit < arb(2) ** (bits + 16)
        return self.step is not None and early and not self.is_short


class Frame:
    """`offsets` are the nodes' σ, from the start. θ at the end is θ₀ + `ending`·P."""

    def __init__(self, span: TimeSpan, rule: Radau) -> None:
        number, growth, clock = rule.number, span.growth, span.clock
        discrete = span.feels_steps(number.bits)
        # A sum over steps 0 ... H − 1 is an integral from −1/2 to H − 1/2, so the nodes go there.
        half = arb(-0.5)
        early = clock.across(span.start, half) if discrete else arb(0)
        late = clock.across(span.end, half) if discrete else arb(0)
        interval = span.interval
        width = interval + late - early
        offsets = [(early + width * node).mid() for node in rule.nodes]
        reach = [growth.reach(x) for x in offsets]
        times = [] if span.step is None else [clock.after(span.start, x) for x in offsets]
        ending = number.array(np.eye(len(offsets))[-1])
        if discrete:
            shifts = [clock.across(time, arb(1)) for time in times]
            slopes = [growth.slope(x, shift) for x, shift in zip(offsets, shifts, strict=True)]
            ahead = [
                r + slope * shift for r, slope, shift in zip(reach, slopes, shifts, strict=True)
            ]
            paces = [-shift.log() for shift in shifts]
            change = rule.quotients(number.array([shift / width for shift in shifts]))
            rest = number.array([-late / width])
            ending = ending + rest * rule.quotients(rest)[0]
        else:
            slopes, ahead = [growth.slope(x) for x in offsets], reach
            paces, change = clock.log_pace(span.start, offsets), rule.derivative
        scales = number.array([a / (slope * width) for a, slope in zip(ahead, slopes, strict=True)])
        self.derivative = scales[:, None] * change
        self.derivative[np.diag_indices(len(offsets))] += 1
        sizes = [span.norm + abs(r) for r in reach]
        if span.step is not None:
            paces = [pace + span.step(time).log() for pace, time in zip(paces, times, strict=True)]
        levels = [
            pace - (slope / size ** ball(span.degree - 1)).log()
            for pace, slope, size in zip(paces, slopes, sizes, strict=True)
        ]
        self.reach, self.size, self.level = map(number.array, (reach, sizes, levels))
        self.offsets, self.end_slope = floats(offsets), slopes[-1]
        self._span, self._nodes = span, offsets
        self.ending = ending * number.scalar(growth.reach(interval))
        self.filters, self.unfiltered = None, self.derivative
        if span.averages is not None:
            back = self._step_back(rule, width, times, levels) if discrete else (None, self.level)
            self.filters = Filters(span.averages, number, self.level, *back)
            self.derivative = number.matmul(self.filters.inverse, self.derivative)

    def _step_back(
        self, rule: Radau, width: arb, times: list[arb], levels: list[arb]
    ) -> tuple[Array, Array]:
        """The matrix that gives a polynomial's values a step before the nodes, and the factors by
        which exp(level) has since grown."""
        span, number = self._span, rule.number
        assert span.step is not None
        shifts = [span.clock.across(time, arb(-1)) for time in times]
        ratios = [
            level.exp() * -shift * span.growth.slope(x + shift, -shift) / span.step(time - 1)
            for level, shift, x, time in zip(levels, shifts, self._nodes, times, strict=True)
        ]
        deltas = number.array([shift / width for shift in shifts])
        back = np.eye(len(times)) + deltas[:, None] * rule.quotients(deltas)
        return back, number.exact(number.array(ratios))

    def path(self, start: Array, values: Array, times: list[arb]) -> Array:
        """θ at these times, a row for each, where P takes `values` at the nodes."""
        span = self._span
        entries = [arb_poly.interpolate(self._nodes, list(entry)) for entry in balls(values).T]
        offsets = (span.clock.between(span.start, time) for time in times)
        moves = [[span.growth.reach(x) * entry(x) for entry in entries] for x in offsets]
        return balls(start) + np.array(moves)

    @cached_property
    def rough_derivative(self) -> Floats:
        return floats(self.derivative)
