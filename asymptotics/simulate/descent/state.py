"""Where training stands, and what can be seen from there."""

from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.problem.precision import Array, Floats, log2_size
from asymptotics.simulate.descent.arithmetic import Arithmetic, floats, length
from asymptotics.simulate.descent.clock import Clock
from asymptotics.simulate.descent.frame import Growth, Schedule
from asymptotics.simulate.descent.objective import Objective, Rows

ZERO = arb(0)
SPARE = 20
"""Rows this far below the cutoff are kept too, in case they rise."""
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
class Outlook:
    """The rows that matter at a state, and how delicate the dynamics are there."""

    rows: Rows
    margins: Array
    f: Array
    slope: Array
    log_weights: Floats
    norm: arb
    velocity: Array
    growth: Growth
    stiffness: float
    """log2 of the factor by which a relative error in θ changes the log-weights."""
    range: float
    """log2 of ‖θ‖ over the finest detail of θ that has to be kept."""
    cutoff: float
    """The log-weight that no row left out may reach."""


def look(objective: Objective, clock: Clock, step: Schedule | None, state: State) -> Outlook:
    number, theta, network = state.number, state.theta, objective.network
    log_pace = clock.log_pace(state.time, [arb(0)])[0]
    log_pace += 0 if step is None else step(state.time).log()
    velocity = _velocity(objective, state, log_pace) if state.velocity is None else state.velocity
    norm = length(theta)
    speed = length(velocity).max(1e-6 * norm.max(objective.unit)).mid()
    level = log_pace - speed.log() + (norm.log() * (network.depth - 1) if network.depth > 1 else 0)
    grown = min(max(log2_size(norm / objective.unit), 0), LARGEST_RANGE)
    cutoff = network.depth * np.log(objective.unit) - np.log(2) * (number.bits + grown)
    bounds = objective.screen(theta, level, number)
    rows = objective.rows(number, np.flatnonzero(bounds >= min(cutoff - SPARE, bounds.max())))
    w = network.predictor(theta)
    margins = rows.margins(w[None])[0]
    f, slope = objective.tail.evaluate(margins)
    log_weights = floats(number.scalar(level - objective.log_divisor(theta, number)) - f)
    heavy = np.flatnonzero(~(log_weights < log_weights.max() - 14))
    stiffness = _stiffness(rows.rough[heavy], slope[heavy], w, number) + np.log2(network.depth)
    frozen = grown > stiffness and objective.leaves_frozen(rows.rough[heavy])
    detail = grown if frozen else stiffness
    growth = Growth(speed, state.rate, state.bend)
    return Outlook(
        rows, margins, f, slope, log_weights, norm, velocity, growth, stiffness, detail, cutoff
    )


def _velocity(objective: Objective, state: State, log_pace: arb) -> Array:
    pull = objective.pull(state.theta[None], objective.rows(state.number), log_pace)
    return state.number.exact(pull[0])


def _stiffness(rows: Floats, slopes: Array, w: Array, number: Arithmetic) -> float:
    norm = length(w)
    if norm.is_zero():
        return 0.0
    spread = float((np.abs(rows) @ np.abs(floats(w / number.scalar(norm)))).max())
    steepest = arb(number.exact(np.abs(slopes)).max())
    return max(log2_size(steepest * norm * spread), 0.0)
