"""Running extremes that decide three inequalities at every step, without knowing γ. Compiled.

With the exponential loss, rows of dual norm at most 1, and steps of length η_k γ_k:

1. γ ≤ γ_k ≤ 1. Kept: `least_slope` and `greatest_slope`.
2. log L_{k+1} − log L_k + η_k γ_k²(1 − η_k/2) ≤ 0. Kept: `descent_excess`, the largest left side,
   divided by (1 + length)² so that one rounding allowance fits steps of every length.
3. gap ≤ B whenever B ≤ γ. With A = log L₀ + ½Ση_k²γ_k², S = Ση_kγ_k and μ the normalized margin,
   B = (γ‖w₀‖ + A)/(‖w₀‖ + S). Both B ≤ γ and γ − μ ≤ B are linear in γ, and together they say
   γ ≤ (A + max(μ, 0)(‖w₀‖ + S))/S. Kept: `margin_ceiling`, the least right side.

Rounding. A weight is off by at most about d + 8 roundings, and a sum of n weights or a norm by n or
d more; the logarithm of a sum adds its own size, below 42 + log n. The `rounding` monitor,
(n + 2d + 64)·2⁻⁵², covers these for the slopes and the excess. The sums in 3 add a rounding a step,
and the ceiling is raised by that much before its minimum is taken. No weight enters μ: its error,
`margin_rounding`, is that of one norm and of a margin that was anchored to twice the precision.
"""

import math
from typing import Any

import numpy as np

from asymptotics.numerics.precision import Array
from asymptotics.simulate.steps.jit import compiled
from asymptotics.simulate.steps.table import EPSILON

REPORTED = {
    "least_slope": math.inf,
    "greatest_slope": 0.0,
    "descent_excess": -math.inf,
    "margin_ceiling": math.inf,
    "margin": 0.0,  # μ now
    "margin_floor": math.inf,  # the least μ since the last checkpoint
    "floor_step": 0.0,  # where that was
    "half_squares": 0.0,  # ½Ση_k²γ_k²
    "rounding": 0.0,
    "margin_rounding": 0.0,
}
PRIVATE = ("distance", "start_norm", "start_log_loss", "shift", "log_total", "length", "slope")
RECORD = np.dtype([(name, float) for name in (*REPORTED, *PRIVATE)])


def new_monitors(n: int, d: int) -> Array:
    """An array of one record."""
    monitors = np.array([(*REPORTED.values(), *[0.0] * len(PRIVATE))], RECORD)
    monitors["rounding"] = (n + 2 * d + 64) * EPSILON
    monitors["margin_rounding"] = (d + 8) * EPSILON / 2
    return monitors


def read_monitors(monitors: Array) -> dict[str, float]:
    """The monitors for a checkpoint. Starts a new window for `margin_floor`."""
    values = {name: float(monitors[name][0]) for name in REPORTED}
    monitors["margin_floor"] = math.inf
    return values


@compiled()
def observe_step(
    record: Any, t: int, slope: float, shift: float, log_total: float, least: float, norm: float
) -> None:
    """Enter iterate t, where log L = log_total − shift, reached by a step of `record.length`."""
    record.margin = margin = least / norm if norm > 0 else 0.0
    record.least_slope = min(record.least_slope, slope)
    record.greatest_slope = max(record.greatest_slope, slope)
    if margin < record.margin_floor:
        record.margin_floor, record.floor_step = margin, t
    length = record.length
    if t == 0:
        record.start_norm, record.start_log_loss = norm, log_total - shift
    elif length > 0:
        change = (log_total - record.log_total) - (shift - record.shift)
        excess = change + length * (record.slope - length / 2)
        record.descent_excess = max(record.descent_excess, excess / ((1 + length) * (1 + length)))
        record.distance += length
        record.half_squares += length * length / 2
        reach = record.start_norm + record.distance
        size = 1 + abs(record.start_log_loss) + record.half_squares + reach
        allowance = (record.rounding + t * EPSILON) * size
        top = record.start_log_loss + record.half_squares + max(margin, 0.0) * reach + allowance
        record.margin_ceiling = min(record.margin_ceiling, top / record.distance)
    record.shift, record.log_total, record.slope, record.length = shift, log_total, slope, 0.0
