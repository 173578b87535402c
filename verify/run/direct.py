"""A plain simulation of a loss that has no tail.

The gap and the angle depend on the data alone, so they are measured as for the exponential loss.
What would depend on that loss, such as v̄ and L*, is left out.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from flint import arb
from msgspec import structs

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import precision
from asymptotics.predict.setting import Setting
from asymptotics.problem.numeric.direct import DirectLoss
from asymptotics.problem.tail import read_tail
from asymptotics.simulate.direct import HORIZON, DirectRun, default_step, within_reach
from verify.measure.digits import bounds_of_unresolved, written
from verify.measure.observables import observe
from verify.measure.trajectory import Trajectory
from verify.run.execute import Outcome
from verify.run.records import run_record
from verify.run.spec import Plan, RunSpec
from verify.schema.options import Progress
from verify.schema.runs import RunRecord


def runs_directly(plan: Plan, loss: DirectLoss, datasets: Sequence[Dataset]) -> bool:
    """Whether a loss outside the theory is run from its formula, rather than through its tail.

    On data that is not separable a row may cross a kink for ever, and then no step can be skipped.
    """
    if plan.derivation.facts["decreasing"].holds:
        return False
    overlapping = any(dataset.nonseparable for dataset in datasets)
    steps = plan.rule.discrete and within_reach(plan.horizon or HORIZON)
    return not loss.is_strictly_decreasing or (overlapping and steps)


def for_geometry(plan: Plan) -> Plan:
    """The plan whose specifications `run_directly` takes."""
    return replace(plan, tail=read_tail("u"))


def run_directly(
    spec: RunSpec, loss: DirectLoss, progress: Progress, deadline: Deadline | None
) -> RunRecord:
    plan, problem, rule = spec.plan, spec.problem, spec.plan.rule
    if rule.needs_tail:
        raise InputError(f"{rule.name} needs a loss that falls for ever, and this one does not")
    if spec.validation or not problem.training.allows_floats:
        option = "--validation" if spec.validation else "--arithmetic mpmath"
        raise InputError(f"{option} needs a loss that falls for ever, and this one does not")
    if rule.discrete and not problem.training.step:
        problem = problem.trained_with(
            step=rule.step_for(partial(default_step, loss, problem), problem)
        )
    problem = rule.with_step(problem)
    horizon = plan.horizon or plan.stops.covered_by(HORIZON)
    deadline = deadline or Deadline(plan.timeout)
    simulation = DirectRun(rule, loss, problem, horizon)
    setting = Setting(problem, rule, plan.derivation, spec.geometry, spec.overlap)
    run, value, timed_out = Trajectory(simulation, setting), arb.nan(), False
    with precision(64):
        last_log_t = float(horizon.log_t())
    for checkpoint in run.until_failure(plan.stops.advance(simulation, arb.neg_inf(), horizon)):
        if checkpoint is None:
            if timed_out := deadline.passed:
                break
            continue
        log_t = float(checkpoint.log_t)
        if any(x != 0 for x in checkpoint.w):
            sample, value = observe(checkpoint, setting), simulation.loss()
            with precision(sample.bits):
                sample = replace(sample, excess_loss=None, minimiser_distance=arb.nan())
                run.samples.append(replace(sample, log_loss=value.log()))
        elif math.isclose(log_t, last_log_t):
            raise InputError("w is zero at the horizon, so it has no direction; change --until")
        progress(setting.dataset.name, math.exp(min(log_t - last_log_t, 0)))
    record = run_record(Outcome(spec, run, [], timed_out))
    shown = written(value, problem.training.digits) if value.is_finite() else None
    if final := record.final:
        below = final.below | bounds_of_unresolved({"loss": value})
        final = structs.replace(final, loss=shown, below=below)
    data = structs.replace(record.data, minimiser=None, least_loss=None)
    return structs.replace(record, data=data, final=final)
