"""The precision that a stretch needs, and the size of its error."""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls, Float64, floats, length
from asymptotics.numerics.precision import BITS_PER_DIGIT, Array, log2_size
from asymptotics.simulate.collocation.frame import TimeSpan
from asymptotics.simulate.collocation.state import (
    FLOAT_RANGE,
    LARGEST_RANGE,
    LocalAnalysis,
    State,
    System,
)
from asymptotics.simulate.iterate import ActiveRows

STIFF = 33
"""log2 of the stiffness past which float64 cannot solve Newton's linear system."""
COMMON_SHIFT = 1e-5
"""The error allowed in all log-weights alike. It moves the loss, but not the direction of w."""


@dataclass(frozen=True)
class Requirements:
    number: Arithmetic
    tolerance: float
    """The relative error allowed in one stretch."""
    relaxation: float
    """How far a run of few digits relaxes the tolerance while the horizon is distant. Most early
    error is forgotten, above all in the balance between rows; the shadow shows what is not."""
    resolution: float
    """The error allowed in P, so that the finest detail of θ is within the tolerance."""
    weight_resolution: float
    """The same for a log-weight."""
    noise: float
    """The rounding error in a log-weight."""
    stiff: bool
    solver_noise: float
    """The least factor by which one Newton iteration can shrink an error."""


def stages_for(digits: int, growth_rate: arb) -> int:
    """The nodes of the lower order. More of them pay while the norm races ahead of log t."""
    return max(3, round((1 if growth_rate > 3 else 0.62) * digits) + 1)


def float64_serves(digits: int, range_bits: float) -> bool:
    return digits * BITS_PER_DIGIT + max(range_bits, 5) + 4 <= FLOAT64.bits


def requirements_of(
    span: TimeSpan, state: State, local: LocalAnalysis, digits: int, left: float = 0
) -> Requirements:
    """`left` is the σ that remains between the span's end and the horizon."""
    interval = span.interval
    reach = log2_size(span.norm + span.growth.reach(interval))
    # The stiffness grows like log t under a fixed step, and like the norm under normalized ones.
    rise = reach - log2_size(span.norm) + 1 if span.normalized else 1.5 * float(interval)
    detail = stiffness = local.stiffness + rise
    if local.range > local.stiffness:
        detail = max(stiffness, min(local.range + reach - log2_size(span.norm), LARGEST_RANGE))
    clock = max(log2_size(abs((span.end + span.clock.unit).log()) + abs(span.clock.unit.log())), 0)
    if span.normalized:  # the f that is subtracted out is as large as the stiffness, not as log t
        clock = max(clock, stiffness)
    number = state.number
    in_range = abs(reach) * span.depth < FLOAT_RANGE
    if not (
        isinstance(number, Float64) and in_range and float64_serves(digits, max(detail, clock))
    ):
        bits = (digits + 10) * BITS_PER_DIGIT + detail + clock
        number = Balls(max(64 * math.ceil(bits / 64), number.bits))
    tolerance = 10.0 ** -(digits + 2)
    stiff = stiffness > STIFF
    return Requirements(
        number,
        tolerance,
        max(1, min(10.0 ** min(2 * left, 9), 1e-4 / tolerance)) if digits <= 8 else 1,
        max(0.1 * tolerance * 2.0**-detail, 1e-307),
        0.1 * tolerance * 2.0 ** (stiffness - detail),
        2.0 ** (max(stiffness, clock, 3) - number.bits),
        stiff,
        1e-13 if stiff else 2.0 ** (stiffness - 46),
    )


@dataclass(frozen=True)
class Ending:
    """The end of a stretch, as its higher order found it."""

    theta: Array
    velocity: Array
    log_weights: Array


def local_error(
    system: System,
    rows: ActiveRows,
    required: Requirements,
    start: Array,
    end: Ending,
    rough: Array,
) -> float:
    """How far the lower order's end, `rough`, is from `end`; 1 is as far as is allowed.

    Three things must each be right: every entry of θ; the part of θ across its motion, which
    carries the angle; and the differences between the heavy rows' f(u), which carry the margin gap.
    """
    number, model = required.number, system.model
    error = number.exact(rough - end.theta)
    small = 1e-3 * system.unit
    stride = number.exact(np.abs(end.theta - start)).max()
    rounding = stride * max(2.0 ** (8 - number.bits), required.resolution)
    sizes = np.maximum(number.exact(np.abs(start)), number.exact(np.abs(end.theta))) + small
    tolerance = required.tolerance * min(required.relaxation, 100)
    entries = floats(error / (tolerance * sizes + rounding))
    width = number.scalar(_across(end.theta, end.velocity)) + small
    sideways = number.scalar(_across(error, end.velocity)) / (tolerance * width + 4 * rounding)

    margins = rows.margins(model.predictor(np.array([end.theta, rough])))
    _, slope = system.objective.exponents(margins[0], rows.indices)
    log_weights = floats(end.log_weights)
    shares = np.exp(log_weights - log_weights.max())
    moved = slope * (margins[1] - margins[0])
    common = moved[shares.argmax()]
    shifts = np.where(shares > 0, floats(moved - common), 0)
    balance = (
        np.minimum(100 * shares, 1)
        * shifts
        / (required.tolerance * required.relaxation + 8 * required.noise)
    )
    overall = 0 if system.normalized else common / (COMMON_SHIFT + 8 * required.noise)
    return float(np.abs(np.concatenate([entries, balance, floats([sideways, overall])])).max())


def _across(vector: Array, direction: Array) -> arb:
    """The length of the part of `vector` that is orthogonal to `direction`."""
    square = direction @ direction
    return length(vector - direction * (vector @ direction / square) if square > 0 else vector)
