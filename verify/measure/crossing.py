"""The time between two checkpoints at which a quantity changes sign."""

import math
from copy import copy
from dataclasses import replace
from decimal import Decimal

from flint import arb

from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import decimal
from asymptotics.numerics.roots import Bracket, Estimate, find_root
from asymptotics.predict.sample import Quantity, Sample
from asymptotics.problem.training import Horizon
from asymptotics.simulate.driver import Simulation
from asymptotics.simulate.steps.monitors import MEASURED_FLOOR
from verify.measure.observables import observe_training
from verify.measure.trajectory import Trajectory

DIGITS = 9
"""The most digits of log t that are sought."""
NEAR_ZERO = 1e-3
"""A smaller log t is found to the decimal places of this one."""


def counts_single_steps(run: Trajectory, log_t: arb, digits: int) -> bool:
    return run.setting.rule.discrete and log_t < (digits - 1) * math.log(10)


def has_lag(sample: Sample) -> bool:
    """Whether averages were skipped up to here. Over a short stretch their lag is left out, so a
    search must not go on by short stretches."""
    return "skipped" in sample.monitors


def snapshot_before(run: Trajectory, index: int) -> Simulation:
    return run.snapshots[max(index - has_lag(run.samples[index]), 0)]


def advanced(
    run: Trajectory, snapshot: Simulation, log_t: arb, whole: bool
) -> tuple[Simulation, Sample]:
    """A copy of the simulation at a later time; with `whole`, at the nearest step if it has any."""
    horizon = Horizon(Decimal(decimal(log_t, 2 * DIGITS)), logarithmic=True)
    if whole and run.setting.rule.discrete:
        horizon = Horizon(Decimal(round(float(log_t.exp()))))
    trial, last, floors = copy(snapshot), None, []
    for last in trial.advance(horizon):
        check_time()
        if last and MEASURED_FLOOR in last.monitors:
            floors.append(last.monitors[MEASURED_FLOOR])
    assert last is not None
    if floors:
        last = replace(last, monitors={**last.monitors, MEASURED_FLOOR: min(floors)})
    return trial, observe_training(last, run.setting)


def crossing(
    run: Trajectory,
    snapshot: Simulation,
    before: Sample,
    after: Sample,
    room: Quantity,
    digits: int,
) -> arb:
    """The first time at which the room is positive, found on copies of the simulation."""
    in_steps = counts_single_steps(run, after.log_t, digits)

    def next_time(ends: Bracket, log_t: arb) -> arb | None:
        if not in_steps:
            width = 0.1 ** (digits + 1) * abs(ends.high).max(NEAR_ZERO)
            return log_t if ends.high - ends.low >= width else None
        first, last, step = (round(float(each.exp())) for each in (*ends, log_t))
        return arb(min(max(step, first + 1), last - 1)).log().mid() if last - first > 1 else None

    def shortfall(log_t: arb) -> Estimate:
        nonlocal snapshot
        trial, sample = advanced(run, snapshot, log_t, in_steps)
        left = room(sample)
        snapshot = trial if left < 0 and not has_lag(sample) else snapshot
        return Estimate(left)

    residuals = room(before), room(after)
    ends = Bracket(before.log_t, after.log_t)
    return find_root(shortfall, ends, residuals=residuals, adjust=next_time).high
