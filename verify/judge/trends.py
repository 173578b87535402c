"""What a ratio does in the long run, as far as a finite stretch of it can show.

Let y be the log of the ratio, x the log of the law's variable, and D = x·dy/dx the drift.

* A wrong exponent makes dy/dx tend to a constant, and a missing logarithm makes D do so. The ratio
is said to *vanish* or *grow* only when one such local exponent has itself become steady. * Any
correction that dies at least as fast as 1/x has at most |D| left to go. The ratio is said to
*settle* only when D is small and fading, and then 3|D| is the error of its limit.

A correction that dies slowly, such as 1/x, log(x)/x or exp(−x/10), meets neither test until the
run is long enough to tell, and the answer until then is "unknown".

No finite stretch can rule out a term that is still too small to see; `evaluator` allows for that.
"""

import math
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from asymptotics.numerics.precision import Floats
from verify.judge import thresholds as th


@dataclass(frozen=True)
class Curve:
    """y against x, with the error of each y.

    x is the log of the variable in which laws are powers: log log t for fixed steps, and log t for
    normalized ones. It is positive and ascending.
    """

    x: Floats
    y: Floats
    noise: Floats
    log_norm: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | NDArray[np.bool_] | list[int]) -> "Curve":
        return Curve(self.x[chosen], self.y[chosen], self.noise[chosen], self.log_norm[chosen])

    def window(self, count: int, parts: float = th.PARTS) -> "Curve | None":
        """`count` points that end with the last, about x/`parts` apart; None if there are fewer."""
        chosen = knots(self.x, count, parts)
        return self[chosen] if len(chosen) == count else None

    def slopes(self, clock: Floats) -> "Curve":
        """dy/d(clock) between neighbours, placed at their geometric middles."""
        steps = np.diff(clock)
        noise = self.noise + th.ROUNDING * (1 + np.abs(self.y))
        return Curve(
            np.sqrt(self.x[1:] * self.x[:-1]),
            np.diff(self.y) / steps,
            (noise[1:] + noise[:-1]) / np.abs(steps),
            self.log_norm[1:],
        )

    def drift(self) -> "Curve":
        """x·dy/dx. If this dies like 1/x or faster, it bounds the distance that y has yet to go."""
        return self.slopes(np.log(self.x))

    @property
    def most(self) -> Floats:
        """The largest that each |y| can be."""
        return np.abs(self.y) + self.noise

    @property
    def least(self) -> Floats:
        """The smallest that each |y| can be."""
        return np.maximum(np.abs(self.y) - self.noise, 0)


def knots(x: Floats, count: int, parts: float = th.PARTS) -> list[int]:
    """The indices of up to `count` points, spaced back from the last."""
    chosen = [len(x) - 1] if len(x) else []
    while 0 < len(chosen) < count:
        step = max(th.LEAST_STEP, 0.8 * x[-1] / parts)
        before = int(np.searchsorted(x, x[chosen[-1]] - step, side="right")) - 1
        if before < 0:
            break
        chosen.append(before)
    return chosen[::-1]


class Trend(Enum):
    SETTLES = "settles"
    SWINGS = "swings within a band"
    VANISHES = "tends to zero"
    GROWS = "grows without bound"
    FALLS = "falls with no sign of turning"
    RISES = "rises with no sign of turning"
    UNKNOWN = "has no clear limit yet"


@dataclass(frozen=True)
class Behaviour:
    trend: Trend
    limit: float = math.nan
    """Of y, if it settles; the middle of the band, if it swings."""
    error: float = math.nan
    """Of the limit; half the band's width."""
    power: float = math.nan
    """The exponent in `clock` of a ratio that vanishes or grows; infinite if none is steady."""
    clock: int = 0
    """0 for the law's variable, 1 for its logarithm, 2 for the norm."""


def behaviour_of(curve: Curve) -> Behaviour:
    with np.errstate(all="ignore"):
        found = _settled(curve) or _rippling(curve) or _swinging(curve)
        found = found or _unbounded(curve) or _one_sided(curve)
    return found or Behaviour(Trend.UNKNOWN)


def behaviour_of_peaks(curve: Curve) -> Behaviour:
    """A ratio that jumps from one level to another has no steady exponent, but its largest values
    over successive spans of time can be seen to fall."""
    edges = knots(curve.x, th.PEAKS + 1)
    if len(edges) <= th.PEAKS:
        return Behaviour(Trend.UNKNOWN)
    peaks = np.array([(curve.y + curve.noise)[a + 1 : b + 1].max() for a, b in pairwise(edges)])
    starts, half = curve.x[edges[:-1]], th.PEAKS // 2
    if (np.diff(peaks) / np.diff(starts) < -th.SWINGING_TREND).all():
        return Behaviour(Trend.VANISHES, power=_fit(starts, peaks)[0])
    return Behaviour(Trend.FALLS if peaks[half:].max() < peaks[:half].max() else Trend.UNKNOWN)


def _settled(curve: Curve) -> Behaviour | None:
    once = [_extrapolated(curve.window(6, parts)) for parts in (th.PARTS, th.NARROW_PARTS)]
    found = [_plateau(window) for window in (curve.window(4), *once)]
    return min(filter(None, found), key=lambda behaviour: behaviour.error, default=None)


def _plateau(window: Curve | None) -> Behaviour | None:
    if window is None:
        return None
    drift = window.drift()
    late = drift.most[-2:].max()
    fading = drift.least[1:] <= drift.most[:-1] * (drift.x[:-1] / drift.x[1:]) ** th.FADING
    rising = (drift.least[1:] > drift.most[:-1]).all()
    steady = fading.all() or (late < th.STILL and not rising)
    straight = th.STRAIGHT * min(window.x[-1] / th.PARTS, 1) ** 2  # a short run turns more slowly
    if steady and late <= th.CALM and drift.drift().least[-1] <= straight:
        return Behaviour(Trend.SETTLES, window.y[-1], th.SAFETY * late + window.noise[-1])
    return None


def _extrapolated(window: Curve | None) -> Curve | None:
    """Aitken's process: the limit that each three points give if y = limit + c·exp(−kx)."""
    if window is None:
        return None
    rises, steps = np.diff(window.y), np.diff(window.x)
    decay = _decay(rises[:-1] / rises[1:], steps[:-1], steps[1:])
    if not (decay > th.LEAST_DECAY).all():
        return None
    gain = 1 / np.expm1(decay * steps[1:])
    if abs(rises[-1] * gain[-1]) > th.LONGEST_REACH:
        return None
    noise = np.max([window.noise[2:], window.noise[1:-1], window.noise[:-2]], axis=0)
    limits = window.y[2:] + rises[1:] * gain
    return Curve(window.x[2:], limits, noise * (1 + 2 * gain) ** 2, window.log_norm[2:])


def _decay(ratio: Floats, first: Floats, second: Floats) -> Floats:
    """The k in (0, 8) at which exp(−kx) falls `ratio` times as far in one step as in the next."""
    rates = np.geomspace(th.LEAST_DECAY / 2, 8, 400)[:, None]
    tables = np.log(np.expm1(rates * first) / -np.expm1(-rates * second)).T
    pairs = zip(np.log(ratio), tables, strict=True)
    return np.array([np.interp(wanted, table, rates[:, 0]) for wanted, table in pairs])


def _unbounded(curve: Curve) -> Behaviour | None:
    narrow, wide = curve.window(5), curve.window(5, th.WIDE_PARTS)
    if narrow is None:
        return None
    for number, clock in enumerate(_clocks(narrow)):
        power = narrow.slopes(clock)
        size = narrow.drift().least[-1]
        strong = bool(size >= th.STRONG_DRIFT)
        steady = _steady(power, th.STEADY[strong])
        steady = steady or (size > th.CONVERGING_DRIFT and _converging(power))
        if not steady and wide is not None and size > th.WIDE_DRIFT:
            steady = _steady(wide.slopes(_clocks(wide)[number]), th.STEADY_WHEN_WIDE[strong])
        if size > 10 * th.STILL and (steady or (number == 0 and _steep(power))):
            trend = Trend.GROWS if power.y[-1] > 0 else Trend.VANISHES
            return Behaviour(trend, power=power.y[-1] if steady else math.inf, clock=number)
    return None


def _clocks(window: Curve) -> list[Floats]:
    rising = (np.diff(window.log_norm) > 0).all()
    return [window.x, np.log(window.x), window.log_norm if rising else window.x]


def _steady(power: Curve, margin: float) -> bool:
    """Whether an exponent is `margin` times its own drift, and not speeding up towards zero."""
    drift = power.drift()
    shrinking = drift.y[-1] * power.y[-1] < 0
    turning = shrinking and drift.least[-1] > drift.most[-2]
    return bool(power.least[-1] > margin * drift.most.max() and not turning)


def _converging(power: Curve) -> bool:
    """Whether an exponent tends to a value far from zero, faster than like 1/x²."""
    drift = power.drift()
    shrinks = drift.y[1:] / drift.y[:-1]
    decay = -np.log(shrinks) / np.diff(drift.x)
    geometric = (decay * drift.x[-1] > 2).all() and decay[-1] < th.SPEEDING * decay[-2]
    return bool(geometric and power.least[-1] > th.CONVERGING * drift.most[-1])


def _steep(power: Curve) -> bool:
    outward = np.sign(power.y[-1]) * power.y
    slack = power.noise[1:] + power.noise[:-1]
    return bool((outward - power.noise > th.STEEP).all() and (np.diff(outward) >= -slack).all())


def _one_sided(curve: Curve) -> Behaviour | None:
    """A ratio that moves one way ever faster is bounded on the other side."""
    window = curve.window(6)
    if window is None:
        return None
    power = window.slopes(window.x)
    outward = np.sign(power.y[-1]) * power.y
    gaining = np.diff(outward) > power.noise[1:] + power.noise[:-1]
    if (outward > power.noise).all() and gaining.all():
        return Behaviour(Trend.RISES if power.y[-1] > 0 else Trend.FALLS)
    return None


def _rippling(curve: Curve) -> Behaviour | None:
    """Small oscillations hide a fading drift, but they cannot hide a large one."""
    window = curve.window(4)
    last = curve if window is None else curve[curve.x >= window.x[0]]
    if window is None or _turns(last, 0) < th.TURNS or np.ptp(last.y) > th.RIPPLE:
        return None
    return _damped(last)


def _turns(curve: Curve, least: float) -> int:
    """How often y turns back, by more than its errors and `least`."""
    rises = np.diff(curve.y)
    rises = rises[np.abs(rises) > th.TURN_SIZE * (curve.noise[1:] + curve.noise[:-1]) + least]
    return int((rises[1:] * rises[:-1] < 0).sum())


def _swinging(curve: Curve) -> Behaviour | None:
    """A ratio that keeps turning back is judged by straight lines fitted through its swings."""
    late = curve[curve.x > curve.x[-1] / 3] if len(curve) else curve
    if _turns(late, th.STILL) < max(th.TURNS, len(late) / (th.TURNS - 1)):
        return None
    power, power_error = _fit(late.x, late.y)  # a logarithm gives a slope of 1/x
    if abs(power) - th.SURE * power_error > max(th.SWINGING_TREND, 1.5 / late.x.mean()):
        return Behaviour(Trend.GROWS if power > 0 else Trend.VANISHES, power=power)
    first, second = late[: len(late) // 2], late[len(late) // 2 :]
    if np.ptp(second.y) < 0.5 * np.ptp(first.y):
        return _damped(second[len(second) // 2 :])
    drift, drift_error = _fit(np.log(late.x), late.y)
    flat = abs(power) + th.LIKELY * power_error < th.FLAT_POWER
    flat = flat and abs(drift) + th.LIKELY * drift_error < th.FLAT_DRIFT
    if flat or _same_band(first, second):
        return Behaviour(Trend.SWINGS, (late.y.min() + late.y.max()) / 2, np.ptp(late.y) / 2)
    # A transient may still widen the first half. Enough checkpoints show the extremes without it.
    third, fourth = second[: len(second) // 2], second[len(second) // 2 :]
    if len(third) >= 8 * th.TURNS and _same_band(third, fourth):
        return Behaviour(Trend.SWINGS, (second.y.min() + second.y.max()) / 2, np.ptp(second.y) / 2)
    return Behaviour(Trend.UNKNOWN)


def _damped(last: Curve) -> Behaviour:
    drift, error = _fit(np.log(last.x), last.y) if len(last) >= th.TURNS else (math.inf, 0)
    if (most := abs(drift) + error) > th.CALM:
        return Behaviour(Trend.UNKNOWN)
    return Behaviour(
        Trend.SETTLES, last.y.mean(), th.SAFETY * most + np.ptp(last.y) + last.noise.max()
    )


def _same_band(first: Curve, second: Curve) -> bool:
    """Whether the extremes moved under a third as far as a log or the least exponent would."""
    early, late = first.x.mean(), second.x.mean()
    allowed = min(th.LEAST_EXPONENT * (late - early), math.log(late / early)) / 3
    moved = max(abs(second.y.max() - first.y.max()), abs(second.y.min() - first.y.min()))
    return len(first) >= 2 * th.TURNS and moved < allowed


def _fit(x: Floats, y: Floats) -> tuple[float, float]:
    """The least-squares slope and its standard error."""
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    return slope, math.sqrt(((y - slope * x) ** 2).sum() / (len(x) - 2) / (x @ x))
