"""Where training stands, and what can be seen from there."""

from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import Arithmetic, floats, length
from asymptotics.numerics.precision import Array, Floats, log2_size
from asymptotics.simulate.collocation.clock import Clock
from asymptotics.simulate.collocation.frame import NormGrowth, Schedule
from asymptotics.simulate.collocation.system import ActiveRows, System

ZERO = arb(0)
SPARE = 20
"""ActiveRows this far below the cutoff are kept too, in case they rise."""
LARGEST_RANGE = 900
"""log2 of the most by which θ may outgrow a part of it that is still resolved."""


@dataclass(frozen=True)
class State:
    number: Arithmetic
    time: arb
    theta: Array
    shadow: Array
    velocity: Array | None = None
    """dθ/dσ, if a stretch ended here. Stiffness makes it more exact than the gradient at θ."""
    before: tuple[arb, Array] | None = None
    """That stretch's interval, and θ at its start."""
    rate: arb = ZERO
    bend: arb = ZERO

    def held_in(self, number: Arithmetic) -> "State":
        return replace(
            self,
            number=number,
            theta=number.array(self.theta),
            shadow=number.array(self.shadow),
            velocity=None if self.velocity is None else number.array(self.velocity),
        )


@dataclass(frozen=True)
class LocalAnalysis:
    """The rows that matter at a state, and how delicate the dynamics are there."""

    rows: ActiveRows
    margins: Array
    f: Array
    slope: Array
    log_weights: Floats
    norm: arb
    velocity: Array
    growth: NormGrowth
    stiffness: float
    """log2 of the factor by which a relative error in θ changes the log-weights."""
    range: float
    """log2 of ‖θ‖ over the finest detail of θ that has to be kept."""
    cutoff: float
    """The log-weight that no row left out may reach."""


def analyse(system: System, clock: Clock, step: Schedule | None, state: State) -> LocalAnalysis:
    number, theta, model = state.number, state.theta, system.model
    log_pace = clock.log_pace(state.time, [arb(0)])[0]
    log_pace += 0 if step is None else step(state.time).log()
    velocity = _velocity(system, state, log_pace) if state.velocity is None else state.velocity
    norm = length(theta)
    speed = length(velocity).max(1e-6 * norm.max(system.unit)).mid()
    level = log_pace - speed.log() + (norm.log() * (model.depth - 1) if model.depth > 1 else 0)
    grown = min(max(log2_size(norm / system.unit), 0), LARGEST_RANGE)
    cutoff = model.depth * np.log(system.unit) - np.log(2) * (number.bits + grown)
    bounds = system.screen(theta, level, number)
    rows = system.rows(number, np.flatnonzero(bounds >= min(cutoff - SPARE, bounds.max())))
    w = model.predictor(theta)
    margins = rows.margins(w[None])[0]
    f, slope = system.tail.evaluate(margins)
    log_weights = floats(number.scalar(level - system.log_divisor(theta, number)) - f)
    heavy = np.flatnonzero(~(log_weights < log_weights.max() - 14))
    stiffness = _stiffness(rows.rough[heavy], slope[heavy], w, number) + np.log2(model.depth)
    frozen = grown > stiffness and system.leaves_frozen(rows.rough[heavy])
    detail = grown if frozen else stiffness
    growth = NormGrowth(speed, state.rate, state.bend)
    return LocalAnalysis(
        rows, margins, f, slope, log_weights, norm, velocity, growth, stiffness, detail, cutoff
    )


def _velocity(system: System, state: State, log_pace: arb) -> Array:
    pull = system.pull(state.theta[None], system.rows(state.number), log_pace)
    return state.number.exact(pull[0])


def _stiffness(rows: Floats, slopes: Array, w: Array, number: Arithmetic) -> float:
    norm = length(w)
    if norm.is_zero():
        return 0.0
    spread = float((np.abs(rows) @ np.abs(floats(w / number.scalar(norm)))).max())
    steepest = arb(number.exact(np.abs(slopes)).max())
    return max(log2_size(steepest * norm * spread), 0.0)
