"""Where collocation begins: at the start, or where steps taken one by one left off."""

from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, Balls, floats, length
from asymptotics.numerics.precision import BITS_PER_DIGIT, Array, ball, balls, decimal, precision
from asymptotics.problem.training import Checkpoint, Problem, Training
from asymptotics.simulate.collocation.accuracy import float64_serves
from asymptotics.simulate.collocation.frame import Clock, Schedule
from asymptotics.simulate.collocation.state import FLOAT_RANGE, State, System

FURTHEST_START = 1e18


@dataclass(frozen=True)
class InitialState:
    system: System
    step: Schedule | None
    state: State
    clock: Clock
    least_f: arb
    """Over the rows, at this state. Divergence is a fall of f far below it."""


def first_bits(training: Training) -> int:
    return int((training.digits + 20) * BITS_PER_DIGIT)


def from_the_start(problem: Problem) -> InitialState:
    """For a fixed step, or for the flow if there is none."""
    system, training = System(problem), problem.training
    with precision(first_bits(training)), np.errstate(all="ignore"):
        step = None if training.step is None else ball(training.step).mid()
        state = _state(system, training, 0, problem.start, problem.start)
        least, unit = _time_scale(system, state)
        clock = Clock((unit if step is None else (unit / step).max(1)).mid())
    return InitialState(system, None if step is None else lambda _: step, state, clock, least)


def after_normalized_steps(
    problem: Problem, schedule: Schedule, steps: int, last: Checkpoint
) -> InitialState:
    """To go on with w ← w + schedule(t)·Σ softmax(−f(Xw))ₙ·xₙ."""
    system = System(problem, normalized=True)
    with precision(first_bits(problem.training)), np.errstate(all="ignore"):
        state = _state(system, problem.training, steps, last.w, last.shadow)
        least, _ = _time_scale(system, state)
    return InitialState(system, schedule, state, Clock(arb(1)), least)


def _state(system: System, training: Training, time: int, theta: Array, shadow: Array) -> State:
    size = max(float(np.abs(floats(theta)).max()), system.unit)
    in_range = abs(np.log2(size)) * training.depth < FLOAT_RANGE
    number = Balls(first_bits(training))
    state = State(number, arb(time), number.exact(balls(theta)), number.exact(balls(shadow)))
    return state.held_in(FLOAT64) if in_range and float64_serves(training.digits, 0) else state


def _time_scale(system: System, state: State) -> tuple[arb, arb]:
    """The least f, and the flow time in which the state changes appreciably."""
    rows, model = system.rows(state.number), system.model
    f, slope = system.exponents(state.theta, rows)
    least = state.number.exact(f).min()
    if not arb(least).is_finite():
        raise InputError("the loss has no gradient to follow at the start; give another --w0")
    if abs(least) > FURTHEST_START:
        raise InputError(
            f"the start is too far out: f is {decimal(least, 3)} there, and the limit is 1e18; "
            "give a smaller --w0"
        )
    pace = arb((np.exp(least - f) * (1 + np.abs(slope)) * rows.lengths**2).sum())
    pace *= length(state.theta).max(system.unit) ** (2 * model.depth - 2)
    return arb(least), arb(least).exp() / pace
