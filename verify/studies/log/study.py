"""Read a log, replay its recipe, decide, and look ahead."""

from dataclasses import replace
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.deadline import Deadline
from asymptotics.problem.models import Model
from asymptotics.problem.rules.batches import UNIFORM
from verify.run.arguments import Subject
from verify.run.data_records import dataset_record
from verify.run.datasets import read_datasets
from verify.run.plan import Plan, read_plan
from verify.run.theory_records import tail_echo
from verify.schema.options import LogOptions, refuse_unknown, silent
from verify.schema.results import LogResult, provenance
from verify.schema.verdicts import Verdict
from verify.studies.log.columns import TrainingLog
from verify.studies.log.conventions import KERAS_MOMENTUM, KERAS_NESTEROV
from verify.studies.log.decision import LogDecision, decide
from verify.studies.log.matching import LogMatch
from verify.studies.log.numbering import StepCounter
from verify.studies.log.outlook import judged_run, outlook_of
from verify.studies.log.reader import read_log
from verify.studies.log.records import log_record, replay_record
from verify.studies.log.replay import Replayer, ReplayTimeout

DIGITS = 11
"""Of a replay: about the most for which the simulator keeps to float64, and so is quick."""


def check_log(source: Any, subject: Subject, options: LogOptions) -> LogResult:
    refuse_unknown(options, LogOptions)
    recipe = {name: value for name, value in options.items() if name != "column"}
    rule, dataset = read_plan(subject, {**recipe, "schedule": None}).rule, _dataset(options)
    has_batches = "batch" in rule.settings
    logs = read_log(source, StepCounter(rule.discrete, has_batches), options.get("column"))
    asked, ending = _plan(subject, recipe, logs[0])
    if len(asked.at_each_scale()) > 1:
        raise InputError("a logged run has one --init-scale")
    _check_columns(logs[0], dataset, (asked := asked.on(dataset)).model)
    plan = replace(asked, digits=asked.digits or DIGITS, horizon=None)
    deadline, progress = Deadline(plan.timeout), options.get("progress") or silent

    def swapped() -> Replayer:
        other = _dataset({**options, "mean": not dataset.reading.mean})
        return Replayer.of(plan, other, deadline, progress)

    with np.errstate(all="ignore"):
        try:
            found = decide(logs, Replayer.of(plan, dataset, deadline, progress), swapped)
        except ReplayTimeout:
            reason = "time ran out during the replay; a longer --timeout may decide it"
            found = LogDecision(Verdict.INCONCLUSIVE, reason, None)
        fitting = found.explanation.match if found.explanation else found.match
        ahead = _ahead(asked, fitting, ending) if fitting else {}
    changed = fitting is not found.match
    return LogResult(
        verdict=found.verdict,
        reason=found.reason,
        tail=tail_echo(asked.derivation),
        data=dataset_record(dataset),
        log=log_record(fitting.log if fitting else logs[0]),
        replay=replay_record(found.match) if found.match else None,
        causes=found.explanation.causes if found.explanation else [],
        fitting_replay=replay_record(fitting) if fitting and changed else None,
        **{"runs": [], **ahead},
        **provenance(),
    )


def _plan(subject: Subject, recipe: dict[str, Any], log: TrainingLog) -> tuple[Plan, str | None]:
    """With why the run cannot be continued, if its schedule holds only as far as the log goes."""
    try:
        return read_plan(subject, recipe), None
    except InputError as error:
        last = max(1, *(int(column.steps[-1]) for column in log.columns))
        within = {**recipe, "until": last, "log_until": None, "at": None}
        return read_plan(subject, within), str(error)


def _dataset(options: Any) -> Dataset:
    if options.get("data") is None or len(datasets := read_datasets(options)) > 1:
        raise InputError("give one --data: that on which the logged run was trained")
    return datasets[0]


def _check_columns(log: TrainingLog, dataset: Dataset, model: Model | None) -> None:
    if model is None or not model.is_general:
        return _check_width(log, dataset)
    if gaps := [each.name for each in log.columns if each.quantity == "margin gap"]:
        raise InputError(
            f"{log.name}: a model's gap is from a limit that a log does not know; log the margin "
            f"itself, and leave out {gaps[0]!r}"
        )
    if log.weights is not None and (count := log.weights.values.shape[1]) != model.size:
        raise InputError(
            f"{log.name} has {count} weights, but the model has {model.size}: the entries of "
            f"{', '.join(model.shapes)}, in that order and row by row"
        )
    return None


def _check_width(log: TrainingLog, dataset: Dataset) -> None:
    if log.weights is None or (count := log.weights.values.shape[1]) == dataset.d:
        return
    outputs, advice = dataset.d // len(dataset.units), ""
    if count == dataset.d + outputs and not dataset.reading.bias:
        advice = "; if the model has a bias, add --bias"
    elif count == dataset.d - outputs and dataset.reading.bias:
        advice = "; log the bias too, or drop --bias"
    elif count == 2 * dataset.d and outputs == 1:
        advice = (
            "; with an output for each of two classes, log the difference of the two rows, "
            "which takes gradient steps twice as long"
        )
    raise InputError(
        f"{log.name} has {count} weights, but w has {dataset.d} on {dataset.name}{advice}"
    )


def _ahead(asked: Plan, match: LogMatch, ending: str | None) -> dict[str, Any]:
    """The result's fields that come from the judged run. Its failure leaves the verdict alone."""
    if ending:
        return {"no_outlook": f"the run cannot be continued: {ending}"}
    if asked.derivation.kind == "outside":
        return {"no_outlook": "this loss is outside the theory, so no law is predicted"}
    replayer = match.replay.replayer
    has_other_schedule = replayer.rule.formula() in (KERAS_MOMENTUM, KERAS_NESTEROV)
    if replayer.restarts or replayer.rule.batching != UNIFORM or has_other_schedule:
        return {
            "no_outlook": f"no law is given for a run with {' and '.join(replayer.conventions)}"
        }
    last = max([1.0, *(float(each.times[-1]) for each in match.columns)])
    try:
        run = judged_run(replayer, asked, last)
    except InputError as error:
        return {"no_outlook": f"the run could not be continued: {error}"}
    return {"runs": [run], "outlook": outlook_of(run, last, match.rounding.arithmetic == "float32")}
