"""Run the entries, rank them, and make the result."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any, get_args

import sympy

from asymptotics.data.dataset import Dataset
from asymptotics.errors import DivergenceError, InputError
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import decimal
from asymptotics.predict.claim import Claim, Origin
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.problem.tail import Tail
from verify.measure.digits import correct_digits
from verify.run.arguments import Subject
from verify.run.data_records import dataset_record
from verify.run.execute import Outcome, execute
from verify.run.records import judged_record
from verify.run.spec import Plan, RunSpec, read_datasets, read_plan, rule_of
from verify.run.theory_records import tail_echo
from verify.schema.options import CompareOptions, Progress, refuse_unknown, silent
from verify.schema.results import CompareResult, provenance
from verify.schema.studies import EntryRecord, PairRecord, Ranked, RankRecord
from verify.schema.verdicts import Verdict, worst
from verify.studies.compare.ranking import CONSTANT, MeasuredRate, ReferenceRate, Relation, relate

MOST_ENTRIES = 20


@dataclass(frozen=True)
class Entry:
    label: str
    plan: Plan


def listed(value: Any) -> list[Any]:
    """One value, or several."""
    return list(value) if isinstance(value, list | tuple) else [value]


def read_entries(
    subjects: Sequence[Subject], options: CompareOptions
) -> tuple[list[Entry], Dataset]:
    refuse_unknown(options, CompareOptions)
    optimizers = list(dict.fromkeys(listed(options.get("optimizer") or "gd")))
    if not subjects:
        raise InputError('give the tails or losses to compare, as in: compare "u" "u**2" logistic')
    if (count := len(subjects) * len(optimizers)) > MOST_ENTRIES:
        raise InputError(f"that makes {count} combinations, and the limit is {MOST_ENTRIES}")
    values = options.get("values") or {}
    owned = [subject.own(values) for subject in subjects]
    if unused := [name for name in values if not any(name in own for own in owned)]:
        raise InputError(f"none of the formulas has a parameter {unused[0]!r}")
    entries: dict[tuple[Tail, Any], Entry] = {}
    for subject, own in zip(subjects, owned, strict=True):
        for optimizer in optimizers:
            # Beside another optimizer, the step is not meant for the flow.
            stepless = len(optimizers) > 1 and not rule_of(optimizer).discrete
            chosen = {"values": own, "optimizer": optimizer} | ({"step": None} if stepless else {})
            plan = read_plan(subject, {**options, **chosen})
            label = _name(plan.tail) + (f", {plan.rule.name}" if len(optimizers) > 1 else "")
            entries.setdefault((plan.tail, optimizer), Entry(label, plan))
    data = options.get("data")
    dataset, *others = read_datasets({**options, "data": "generic" if data is None else data})
    if others:
        raise InputError("a comparison is on one dataset; give --data once")
    if len(entries) < 2:
        raise InputError("a comparison needs two different tails, losses or optimizers")
    plan.check_start(dataset)
    solve_geometry(dataset)
    return list(entries.values()), dataset


def _name(tail: Tail) -> str:
    return tail.name or (f"f = {tail.f}" if tail.loss is None else f"ℓ = {tail.loss}")


OBSERVABLES: tuple[Ranked, ...] = get_args(Ranked)
EXTRA_SECONDS = 15

Relations = Mapping[tuple[int, int], Relation]


@dataclass(frozen=True)
class EntryRun:
    entry: Entry
    outcome: Outcome
    rates: Mapping[str, MeasuredRate]
    seconds: float
    """Of processor time."""


@dataclass(frozen=True)
class Unranked:
    """Why an entry has no place in the ranking."""

    verdict: Verdict
    reason: str


def run_comparison(subjects: Sequence[Subject], options: CompareOptions) -> CompareResult:
    (entries, dataset), progress = (
        read_entries(subjects, options),
        options.get("progress") or silent,
    )
    results = [_first_run(entry, dataset, progress) for entry in entries]
    runs = {k: result for k, result in enumerate(results) if isinstance(result, EntryRun)}
    unranked = {k: result for k, result in enumerate(results) if isinstance(result, Unranked)}
    if not runs and (failed := [k for k in unranked if unranked[k].verdict is Verdict.NOT_RUN]):
        raise InputError(f"{entries[failed[0]].label}: {unranked[failed[0]].reason}")
    tolerance = entries[0].plan.tolerance
    for k, claims in _bounds_wanted(runs, _relations(runs, tolerance)).items():
        runs[k] = _extended(runs[k], claims, progress)
    relations = _relations(runs, tolerance)

    def record(k: int, entry: Entry) -> EntryRecord:
        head = entry.label, tail_echo(entry.plan.derivation), entry.plan.rule.name
        if k in unranked:
            return EntryRecord(*head, unranked[k].verdict, unranked[k].reason, None, None, None)
        gap, angle = (_rank(k, relations[name], runs[k].rates[name]) for name in OBSERVABLES)
        return EntryRecord(*head, runs[k].outcome.verdict, None, list(runs).index(k), gap, angle)

    records = [record(k, entry) for k, entry in enumerate(entries)]
    decided = (each.decided for name in OBSERVABLES for each in relations[name].values())
    verdicts = [Verdict.CONFIRMED if each else Verdict.INCONCLUSIVE for each in decided]
    return CompareResult(
        worst([*(each.verdict for each in records), *verdicts]),
        dataset_record(dataset),
        decimal(tolerance, 6),
        records,
        [_pair(name, *each) for name in OBSERVABLES for each in relations[name].items()],
        [judged_record(run.outcome, run.entry.label) for run in runs.values()],
        **provenance(),
    )


def _first_run(entry: Entry, dataset: Dataset, progress: Progress) -> EntryRun | Unranked:
    progress(f"deriving {entry.label}", 0)
    if entry.plan.derivation.kind == "outside":
        return Unranked(Verdict.OUTSIDE_THEORY, entry.plan.derivation.reason or "")
    try:
        return _run(entry, entry.plan.on(dataset), progress)
    except InputError as error:
        raise InputError(f"{entry.label}: {error}") from None


def _run(
    entry: Entry, spec: RunSpec, progress: Progress, deadline: Deadline | None = None
) -> EntryRun | Unranked:
    clock = Deadline(0, time.thread_time)
    try:
        outcome = execute(spec, lambda _, share: progress(entry.label, share), deadline)
    except DivergenceError as error:
        return Unranked(Verdict.NOT_RUN, str(error))
    if not outcome.trajectory.samples:
        return Unranked(Verdict.INCONCLUSIVE, "out of time before the first checkpoint")
    findings = [f for f in outcome.findings if not (f.claim and f.claim.origin is Origin.USER)]
    rates = {str(name): MeasuredRate(outcome.trajectory, name) for name in OBSERVABLES}
    return EntryRun(entry, replace(outcome, findings=findings), rates, clock.elapsed)


def _extended(run: EntryRun, claims: Sequence[Claim], progress: Progress) -> EntryRun:
    """The claims only make the run go on. Some stay open at any horizon, so it is kept short."""
    spec = run.outcome.spec
    deadline = Deadline(min(spec.plan.timeout, 2 * run.seconds + EXTRA_SECONDS), time.thread_time)
    spec = replace(spec, plan=replace(spec.plan, claims=tuple(claims)))
    longer = _run(run.entry, spec, progress, deadline)
    return longer if isinstance(longer, EntryRun) and not longer.outcome.timed_out else run


def _relations(runs: Mapping[int, EntryRun], tolerance: float) -> dict[str, Relations]:
    return {
        name: {
            (j, k): relate(runs[j].rates[name], runs[k].rates[name], tolerance)
            for j, k in combinations(runs, 2)
        }
        for name in OBSERVABLES
    }


def _bounds_wanted(
    runs: Mapping[int, EntryRun], relations: Mapping[str, Relations]
) -> dict[int, list[Claim]]:
    """For each run that can cheaply go further, the bounds that would settle an open pair."""
    wanted: dict[int, dict[tuple[str, ReferenceRate], list[Claim]]] = {}
    for name in OBSERVABLES:
        undecided = [pair for pair, relation in relations[name].items() if not relation.decided]
        for j, k in [*undecided, *(pair[::-1] for pair in undecided)]:
            plan, ours = runs[j].entry.plan, runs[j].rates[name]
            if not plan.rule.skips_ahead or plan.horizon or runs[j].outcome.timed_out:
                continue
            references = [
                runs[k].rates[name].reference,
                *([] if ours.reference else ours.candidates),
            ]
            for reference in filter(None, references):
                if ours.position(reference).wants_time:
                    wanted.setdefault(j, {})[name, reference] = ours.bounds(reference)
    return {j: list(chain(*bounds.values())) for j, bounds in wanted.items()}


def _rank(k: int, relations: Relations, rate: MeasuredRate) -> RankRecord:
    own = {pair: relation for pair, relation in relations.items() if k in pair}
    rank = 1 + sum(_faster(*each) not in (None, k) for each in own.items())
    worst_rank = rank + sum(not relation.decided for relation in own.values())
    tied = [sum(pair) - k for pair, relation in own.items() if relation.outcome == "tie"]
    if rate.always_zero or (reference := rate.reference or rate.bound) is None:
        kind: Any = "zero" if rate.always_zero else "unknown"
        return RankRecord(rank, worst_rank, tied, kind, None, None, None, None, None)
    kind, law = "Theta" if rate.reference else "O", reference.order
    if (constant := rate.constant) is not None:
        kind = "limit" if reference is CONSTANT else "equivalence"
        law *= sympy.Float(decimal(constant, min(correct_digits(constant) + 1, 5)), 15)
    return RankRecord(
        rank,
        worst_rank,
        tied,
        kind,
        order=str(reference.order),
        law=sympy.sstr(law, full_prec=False),
        latex=sympy.latex(law),
        constant=None if constant is None else decimal(constant, 10),
        constant_error=None if constant is None else decimal(constant.rad(), 2),
    )


def _faster(pair: tuple[int, int], relation: Relation) -> int | None:
    return None if relation.first_is_faster is None else pair[not relation.first_is_faster]


def _pair(observable: Ranked, pair: tuple[int, int], relation: Relation) -> PairRecord:
    factor = None if relation.factor is None else decimal(relation.factor, 8)
    faster = _faster(pair, relation)
    return PairRecord(observable, list(pair), relation.outcome, faster, factor, relation.reason)
