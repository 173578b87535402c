"""`tail`, `loss` and `simulate`: one run on each dataset. All the input is checked first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.deadline import NEVER, Deadline, TimeIsUp, stopped_at
from verify.run.arguments import Subject
from verify.run.datasets import read_datasets
from verify.run.execute import execute
from verify.run.plan import Plan, Scope, read_plan
from verify.run.records import judged_record, run_record
from verify.run.spec import SOLVING, RunSpec, run_spec
from verify.run.theory_records import tail_echo, theory_fields
from verify.schema.options import CheckOptions, Progress, SimulationOptions, silent
from verify.schema.results import CheckResult, SimulateResult, provenance
from verify.schema.runs import JudgedRun
from verify.schema.verdicts import Verdict, worst


def check(subject: Subject, options: CheckOptions) -> CheckResult:
    plan, progress = read_plan(subject, options), options.get("progress") or silent
    whole, runs = plan.whole_deadline(), list[JudgedRun]()

    def result(verdict: Verdict, reason: str | None = None) -> CheckResult:
        fields = theory_fields(plan.derivation) | provenance()
        return CheckResult(verdict=verdict, runs=runs, unfinished=reason, **fields)

    try:
        datasets = _read(options, whole)
        plan = plan.on(datasets[0])
        progress("deriving", 0)
        outside = plan.derivation.kind == "outside"
        # Outside the theory a tail that can still be run is, for the user's claims and for a fit.
        progress(SOLVING, 0)
        specs = _specs(plan, datasets if plan.can_run else (), whole)
    except TimeIsUp as stop:
        return result(Verdict.INCONCLUSIVE, str(stop))
    for done, spec in enumerate(specs):
        try:
            runs.append(judged_record(execute(spec, progress, _share(whole, len(specs) - done))))
        except InputError:  # it diverges, or has no usable step
            if not outside:
                raise
            break
    return result(worst(run.verdict for run in runs if plan.options.get("claims") or not outside))


def simulate(subject: Subject, options: SimulationOptions) -> SimulateResult:
    plan = read_plan(subject, options, Scope.NOTHING)
    whole = plan.whole_deadline()
    try:
        return _simulated(plan, _read(options, whole), whole, options.get("progress") or silent)
    except TimeIsUp as stop:
        echo = tail_echo(plan.derivation, classified=False)
        return SimulateResult(echo, [], Verdict.INCONCLUSIVE, None, str(stop), **provenance())


def _simulated(
    plan: Plan, datasets: list[Dataset], whole: Deadline, progress: Progress
) -> SimulateResult:
    plan = plan.on(datasets[0])
    derivation = plan.derivation
    echo = tail_echo(derivation, classified=False)
    reason = derivation.reason if derivation.kind == "outside" else None
    if reason and plan.formula_loss and not plan.formula_loss.is_real_far_out:
        return SimulateResult(echo, [], Verdict.OUTSIDE_THEORY, reason, **provenance())
    progress(SOLVING, 0)
    specs = _specs(plan, datasets, whole)
    runs = [
        run_record(execute(spec, progress, _share(whole, len(specs) - done)))
        for done, spec in enumerate(specs)
    ]
    stopped = any(run.timed_out or run.solver_failure for run in runs)
    verdict = Verdict.INCONCLUSIVE if stopped else None
    return SimulateResult(echo, runs, verdict, reason, **provenance())


def _share(whole: Deadline, runs_left: int) -> Deadline | None:
    """An equal part of the time that is left."""
    return None if whole is NEVER else Deadline(whole.left / runs_left)


def _read(options: Mapping[str, Any], deadline: Deadline) -> list[Dataset]:
    (options.get("progress") or silent)("reading the data", 0)
    with stopped_at(deadline, "reading the data"):
        return read_datasets(options)


def _specs(plan: Plan, datasets: Sequence[Dataset], deadline: Deadline) -> list[RunSpec]:
    """For each dataset, one with each scale of the start and each seed."""
    seeds = range(plan.training.seed, plan.training.seed + plan.seeds)
    with stopped_at(deadline, SOLVING):
        specs = [run_spec(each, data) for data in datasets for each in plan.at_each_scale()]
    return [replace(s, problem=s.problem.trained_with(seed=seed)) for s in specs for seed in seeds]
