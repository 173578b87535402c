"""Where a descent begins: at its start, or where normalized steps taken one by one left off."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, Balls, floats, length
from asymptotics.numerics.precision import BITS_PER_DIGIT, Array, ball, balls, decimal, precision
from asymptotics.problem.models import Network
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Checkpoint, Training
from asymptotics.simulate.collocation.accuracy import float64_serves
from asymptotics.simulate.collocation.clock import Clock
from asymptotics.simulate.collocation.defaults import (
    default_step,
    network_of,
    random_start,
    with_start,
)
from asymptotics.simulate.collocation.frame import Schedule
from asymptotics.simulate.collocation.state import State
from asymptotics.simulate.collocation.system import FLOAT_RANGE, System

FURTHEST_START = 1e18


@dataclass(frozen=True)
class InitialState:
    training: Training
    system: System
    step: Schedule | None
    state: State
    clock: Clock
    least_f: arb
    """Over the rows, at the initial: the mark against which divergence is judged."""


def first_bits(training: Training) -> int:
    return int((training.digits + 20) * BITS_PER_DIGIT)


def from_the_start(
    tail: NumericTail, dataset: Dataset, training: Training, discrete: bool
) -> InitialState:
    training = with_start(dataset, training)
    model = network_of(dataset, training)
    start = np.array(training.start) if training.start else random_start(dataset, training)
    if discrete and training.step is None:
        training = replace(training, step=default_step(tail, dataset, model, floats(start)))
    system = System(tail, dataset, model, floats(start))
    with precision(first_bits(training)), np.errstate(all="ignore"):
        step = ball(training.step).mid() if discrete else None
        state = _state(system, training, 0, start, start)
        least, unit = _time_scale(system, state)
        clock = Clock((unit if step is None else (unit / step).max(1)).mid())
    return InitialState(
        training, system, None if step is None else lambda _: step, state, clock, least
    )


def after_normalized_steps(
    tail: NumericTail,
    dataset: Dataset,
    training: Training,
    schedule: Callable[[arb], arb],
    steps: int,
    last: Checkpoint,
) -> InitialState:
    """To go on with w ← w + schedule(t)·Σ softmax(−f(Xw))ₙ·xₙ."""
    system = System(tail, dataset, Network(dataset.d), floats(training.start), normalized=True)
    with precision(first_bits(training)), np.errstate(all="ignore"):
        state = _state(system, training, steps, last.w, last.shadow)
        least, _ = _time_scale(system, state)
    return InitialState(training, system, schedule, state, Clock(arb(1)), least)


def _state(system: System, training: Training, time: int, theta: Array, shadow: Array) -> State:
    size = max(float(np.abs(floats(theta)).max()), system.unit)
    in_range = abs(np.log2(size)) * training.depth < FLOAT_RANGE
    number = Balls(first_bits(training))
    state = State(number, arb(time), number.exact(balls(theta)), number.exact(balls(shadow)))
    return state.held_in(FLOAT64) if in_range and float64_serves(training.digits, 0) else state


def _time_scale(system: System, state: State) -> tuple[arb, arb]:
    """The least f, and the flow time in which the state changes appreciably."""
    rows, model = system.rows(state.number), system.model
    f, slope = system.tail.evaluate(rows.margins(model.predictor(state.theta[None])))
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
