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

from asymptotics.problem.precision import Array
from asymptotics.simulate.stepwise.jit import compiled
from asymptotics.simulate.stepwise.table import EPSILON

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
LEDGER = np.dtype([(name, float) for name in (*REPORTED, *PRIVATE)])


def new_ledger(n: int, d: int) -> Array:
    """An array of one record."""
    ledger = np.array([(*REPORTED.values(), *[0.0] * len(PRIVATE))], LEDGER)
    ledger["rounding"] = (n + 2 * d + 64) * EPSILON
    ledger["margin_rounding"] = (d + 8) * EPSILON / 2
    return ledger


def read_ledger(ledger: Array) -> dict[str, float]:
    """The monitors for a checkpoint. Starts a new window for `margin_floor`."""
    monitors = {name: float(ledger[name][0]) for name in REPORTED}
    ledger["margin_floor"] = math.inf
    return monitors


@compiled()
def watch(
    book: Any, t: int, slope: float, shift: float, log_total: float, least: float, norm: float
) -> None:
    """Enter iterate t, where log L = log_total − shift, reached by a step of `book.length`."""
    book.margin = margin = least / norm if norm > 0 else 0.0
    book.least_slope = min(book.least_slope, slope)
    book.greatest_slope = max(book.greatest_slope, slope)
    if margin < book.margin_floor:
        book.margin_floor, book.floor_step = margin, t
    length = book.length
    if t == 0:
        book.start_norm, book.start_log_loss = norm, log_total - shift
    elif length > 0:
        change = (log_total - book.log_total) - (shift - book.shift)
        excess = change + length * (book.slope - length / 2)
        book.descent_excess = max(book.descent_excess, excess / ((1 + length) * (1 + length)))
        book.distance += length
        book.half_squares += length * length / 2
        reach = book.start_norm + book.distance
        size = 1 + abs(book.start_log_loss) + book.half_squares + reach
        allowance = (book.rounding + t * EPSILON) * size
        top = book.start_log_loss + book.half_squares + max(margin, 0.0) * reach + allowance
        book.margin_ceiling = min(book.margin_ceiling, top / book.distance)
    book.shift, book.log_total, book.slope, book.length = shift, log_total, slope, 0.0
