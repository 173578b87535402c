"""Where a descent begins: at its start, or where normalized steps taken one by one left off."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.problem.dataset import Dataset
from asymptotics.problem.errors import InputError
from asymptotics.problem.numeric_tail import NumericTail
from asymptotics.problem.precision import BITS_PER_DIGIT, Array, ball, balls, decimal, precision
from asymptotics.problem.training import Checkpoint, Training
from asymptotics.simulate.descent.accuracy import float64_serves
from asymptotics.simulate.descent.arithmetic import FLOAT64, Balls, floats, length
from asymptotics.simulate.descent.clock import Clock
from asymptotics.simulate.descent.defaults import default_step, network_of, random_start, with_start
from asymptotics.simulate.descent.frame import Schedule
from asymptotics.simulate.descent.network import Network
from asymptotics.simulate.descent.objective import FLOAT_RANGE, Objective
from asymptotics.simulate.descent.state import State

FURTHEST_START = 1e18


@dataclass(frozen=True)
class Outset:
    training: Training
    objective: Objective
    step: Schedule | None
    state: State
    clock: Clock
    least_f: arb
    """Over the rows, at the outset: the mark against which divergence is judged."""


def first_bits(training: Training) -> int:
    return int((training.digits + 20) * BITS_PER_DIGIT)


def from_the_start(
    tail: NumericTail, dataset: Dataset, training: Training, discrete: bool
) -> Outset:
    training = with_start(dataset, training)
    network = network_of(dataset, training)
    start = np.array(training.start) if training.start else random_start(dataset, training)
    if discrete and training.step is None:
        training = replace(training, step=default_step(tail, dataset, network, floats(start)))
    objective = Objective(tail, dataset, network, floats(start))
    with precision(first_bits(training)), np.errstate(all="ignore"):
        step = ball(training.step).mid() if discrete else None
        state = _state(objective, training, 0, start, start)
        least, unit = _time_scale(objective, state)
        clock = Clock((unit if step is None else (unit / step).max(1)).mid())
    return Outset(
        training, objective, None if step is None else lambda _: step, state, clock, least
    )


def after_normalized_steps(
    tail: NumericTail,
    dataset: Dataset,
    training: Training,
    schedule: Callable[[arb], arb],
    steps: int,
    last: Checkpoint,
) -> Outset:
    """To go on with w ← w + schedule(t)·Σ softmax(−f(Xw))ₙ·xₙ."""
    objective = Objective(
        tail, dataset, Network(dataset.d), floats(training.start), normalized=True
    )
    with precision(first_bits(training)), np.errstate(all="ignore"):
        state = _state(objective, training, steps, last.w, last.shadow)
        least, _ = _time_scale(objective, state)
    return Outset(training, objective, schedule, state, Clock(arb(1)), least)


def _state(
    objective: Objective, training: Training, time: int, theta: Array, shadow: Array
) -> State:
    size = max(float(np.abs(floats(theta)).max()), objective.unit)
    roomy = abs(np.log2(size)) * training.depth < FLOAT_RANGE
    number = Balls(first_bits(training))
    state = State(number, arb(time), number.exact(balls(theta)), number.exact(balls(shadow)))
    return state.held_in(FLOAT64) if roomy and float64_serves(training.digits, 0) else state


def _time_scale(objective: Objective, state: State) -> tuple[arb, arb]:
    """The least f, and the flow time in which the state changes appreciably."""
    rows, network = objective.rows(state.number), objective.network
    f, slope = objective.tail.evaluate(rows.margins(network.predictor(state.theta[None])))
    least = state.number.exact(f).min()
    if not arb(least).is_finite():
        raise InputError("the loss has no gradient to follow at the start; give another --w0")
    if abs(least) > FURTHEST_START:
        raise InputError(
            f"the start is too far out: f is {decimal(least, 3)} there, and the limit is 1e18; "
            "give a smaller --w0"
        )
    pace = arb((np.exp(least - f) * (1 + np.abs(slope)) * rows.lengths**2).sum())
    pace *= length(state.theta).max(objective.unit) ** (2 * network.depth - 2)
    return arb(least), arb(least).exp() / pace
