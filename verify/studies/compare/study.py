"""Run the entries, rank them, and make the result."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product
from typing import Any, get_args

import sympy

from asymptotics.catalogue.rules import with_default_power
from asymptotics.data.dataset import Dataset
from asymptotics.errors import DivergenceError, InputError
from asymptotics.numerics.deadline import NEVER, Deadline, TimeIsUp, stopped_at
from asymptotics.numerics.precision import decimal
from asymptotics.predict.claim import Claim, Origin
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.predict.references.geometry.witness import overlapping
from asymptotics.problem.rules.rule import rule_of
from asymptotics.problem.tail import Tail
from verify.measure.digits import correct_digits
from verify.run.arguments import Subject
from verify.run.data_records import dataset_record
from verify.run.datasets import read_datasets
from verify.run.execute import Outcome, execute
from verify.run.plan import Plan, read_plan
from verify.run.records import judged_record
from verify.run.spec import SOLVING, RunSpec, check_start, run_spec
from verify.run.theory_records import tail_echo
from verify.run.training import init_scales, named_in, of_model, options_of
from verify.schema.options import CompareOptions, Progress, refuse_unknown, silent
from verify.schema.results import CompareResult, provenance
from verify.schema.studies import UNDECIDED, EntryRecord, PairRecord, Ranked, RankRecord
from verify.schema.theory import TailEcho
from verify.schema.verdicts import Verdict, worst
from verify.studies.compare.ranking import CONSTANT, MeasuredRate, ReferenceRate, relate, shown

MOST_ENTRIES = 20
OBSERVABLES: tuple[Ranked, ...] = get_args(Ranked)
EXTRA_SECONDS = 15


@dataclass(frozen=True)
class Entry:
    label: str
    plan: Plan

    def unranked(self, verdict: Verdict, reason: str) -> EntryRecord:
        """Its record, with why it has no place in the ranking."""
        return EntryRecord(*self.description, verdict, reason, None, None, None)

    @property
    def description(self) -> tuple[str, TailEcho, str]:
        return self.label, tail_echo(self.plan.derivation), self.plan.rule.name


def listed(value: Any) -> list[Any]:
    """One value, or several."""
    return list(value) if isinstance(value, list | tuple) else [value]


def read_entries(
    subjects: Sequence[Subject], options: CompareOptions
) -> tuple[list[Entry], Dataset]:
    refuse_unknown(options, CompareOptions)
    optimizers = list(dict.fromkeys(listed(options.get("optimizer") or "gd")))
    models = list(dict.fromkeys(listed(options.get("model") or "linear")))
    if not subjects:
        raise InputError('give the tails or losses to compare, as in: compare "u" "u**2" logistic')
    if (count := len(subjects) * len(optimizers) * len(models)) > MOST_ENTRIES:
        raise InputError(f"that makes {count} combinations, and the limit is {MOST_ENTRIES}")
    if len(init_scales({"init_scale": options.get("init_scale") or 1})) > 1:
        raise InputError("a comparison takes one --init-scale")
    values = options.get("values") or {}
    owned = [subject.own(values) for subject in subjects]
    of_rules = [named_in(optimizer, values) for optimizer in optimizers]
    of_models = [of_model(model, values) for model in models]
    taken = {name for own in (*owned, *of_rules, *of_models) for name in own}
    if unused := [name for name in values if name not in taken]:
        raise InputError(f"none of the formulas has a parameter {unused[0]!r}")
    entries: dict[tuple[Tail, Any, Any], Entry] = {}
    lists = (subjects, owned), (optimizers, of_rules), (models, of_models)
    for (subject, own), (optimizer, of_rule), (model, fixed) in product(
        *(zip(*x, strict=True) for x in lists)
    ):
        chosen = {"values": own | of_rule | fixed, "optimizer": optimizer}
        chosen |= {} if options.get("norm") else {"optimizer": with_default_power(optimizer)}
        chosen |= dict.fromkeys(_for_others(optimizer, optimizers, options))
        chosen |= (
            _for_model(model, options)
            if len(models) > 1
            else {"model": options.get("model") and model}
        )
        plan = read_plan(subject, {**options, "norm": options.get("norm") or "l2", **chosen})
        method = optimizer if isinstance(optimizer, str) else _label(optimizer, optimizers)
        name = model if isinstance(model, str) else f"model {models.index(model) + 1}"
        parts = [_name(plan.tail)] if len(subjects) > 1 or len(models) == 1 else []
        parts += [x for x, among in ((name, models), (method, optimizers)) if len(among) > 1]
        entries.setdefault((plan.tail, optimizer, model), Entry(", ".join(parts), plan))
    data = options.get("data")
    dataset, *others = read_datasets({**options, "data": "generic" if data is None else data})
    if others:
        raise InputError("a comparison is on one dataset; give --data once")
    if len(entries) < 2:
        raise InputError("a comparison needs two different tails, losses, models or optimizers")
    for entry in entries.values():
        check_start(entry.plan, dataset)
    return [replace(x, plan=x.plan.on(dataset)) for x in entries.values()], dataset


def _label(optimizer: Any, optimizers: list[Any]) -> str:
    """A function's own name, with its place in the list if others have that too."""

    def name(each: Any) -> str:
        return each if isinstance(each, str) else getattr(each, "__name__", rule_of(each).name)

    is_shared = list(map(name, optimizers)).count(own := name(optimizer)) > 1
    return f"{own} {optimizers.index(optimizer) + 1}" if is_shared else own


def _for_model(model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Among several, each takes the options that are for it. `linear` is one layer."""
    own = {"w0"} if model == "linear" else options_of(model)
    chosen: dict[str, Any] = dict.fromkeys(
        {"w0", "depth", "width", "shape", "start", "init_scale"} - own
    )
    if options.get("shape") and "shape" in own:
        chosen["shape"] = of_model(model, options["shape"])
    return {**chosen, "model": model}


def _for_others(optimizer: Any, optimizers: list[Any], options: Mapping[str, Any]) -> set[str]:
    """The options that this optimizer has no use for, and another has."""

    def used(choice: Any) -> set[str]:
        rule = rule_of(choice).with_settings(options)
        names = set(filter(rule.takes, rule.entry.defaults))
        if rule.discrete:
            names |= {"step", "schedule"}
        return names if rule.penalised else names | {"w0"}

    return set().union(*map(used, optimizers)) - used(optimizer)


def _require_margin(dataset: Dataset) -> None:
    if not dataset.nonseparable:
        solve_geometry(dataset)
    elif (found := overlapping(dataset)) and not len(found[0].outside):
        raise InputError(
            f"no row of {dataset.name} is separable, so there is no margin gap or angle to rank; "
            "verify loss checks how each loss reaches its minimiser"
        )


def _name(tail: Tail) -> str:
    return tail.name or (f"f = {tail.f}" if tail.loss is None else f"ℓ = {tail.loss}")


@dataclass(frozen=True)
class EntryRun:
    entry: Entry
    outcome: Outcome
    rates: Mapping[str, MeasuredRate]
    seconds: float
    """Of processor time."""


def run_comparison(subjects: Sequence[Subject], options: CompareOptions) -> CompareResult:
    entries, dataset = read_entries(subjects, options)
    progress, tolerance = options.get("progress") or silent, entries[0].plan.tolerance
    try:
        with stopped_at(entries[0].plan.whole_deadline(), SOLVING):
            if any(x.plan.model is None or x.plan.model.has_predictor for x in entries):
                _require_margin(dataset)
        results = [_first_run(entry, dataset, progress) for entry in entries]
    except TimeIsUp as stop:
        results = [entry.unranked(Verdict.INCONCLUSIVE, str(stop)) for entry in entries]
    runs = {k: result for k, result in enumerate(results) if isinstance(result, EntryRun)}
    records = {k: result for k, result in enumerate(results) if isinstance(result, EntryRecord)}
    if not runs and (failed := [r for r in records.values() if r.verdict is Verdict.NOT_RUN]):
        raise InputError(f"{failed[0].label}: {failed[0].reason}")
    for k, claims in _bounds_wanted(runs, _pairs(runs, tolerance)).items():
        runs[k] = _extended(runs[k], claims, progress)
    pairs = _pairs(runs, tolerance)
    for number, (k, run) in enumerate(runs.items()):
        gap, angle = (_rank(k, name, pairs, rate) for name, rate in run.rates.items())
        verdict = run.outcome.verdict
        records[k] = EntryRecord(*run.entry.description, verdict, None, number, gap, angle)
    found = [Verdict.INCONCLUSIVE if p.outcome in UNDECIDED else Verdict.CONFIRMED for p in pairs]
    return CompareResult(
        worst([*(record.verdict for record in records.values()), *found]),
        dataset_record(dataset),
        decimal(tolerance, 6),
        [records[k] for k in sorted(records)],
        pairs,
        [judged_record(run.outcome, run.entry.label) for run in runs.values()],
        **provenance(),
    )


def _first_run(entry: Entry, dataset: Dataset, progress: Progress) -> EntryRun | EntryRecord:
    progress(f"deriving {entry.label}", 0)
    if entry.plan.derivation.kind == "outside":
        return entry.unranked(Verdict.OUTSIDE_THEORY, entry.plan.derivation.reason or "")
    try:
        with stopped_at(deadline := entry.plan.whole_deadline(), SOLVING):
            spec = run_spec(entry.plan, dataset)
        return _run(entry, spec, progress, None if deadline is NEVER else deadline)
    except InputError as error:
        raise InputError(f"{entry.label}: {error}") from None


def _run(
    entry: Entry, spec: RunSpec, progress: Progress, deadline: Deadline | None = None
) -> EntryRun | EntryRecord:
    clock = Deadline(0, time.process_time)
    try:
        outcome = execute(spec, lambda _, share: progress(entry.label, share), deadline)
    except DivergenceError as error:
        return entry.unranked(Verdict.NOT_RUN, str(error))
    if outcome.stopped and not outcome.timed_out:
        return entry.unranked(Verdict.INCONCLUSIVE, outcome.stopped)
    if not outcome.trajectory.samples:
        return entry.unranked(Verdict.INCONCLUSIVE, "out of time before the first checkpoint")
    setting = outcome.trajectory.setting
    if setting.is_general and not setting.point and (setting.reads_limit or not setting.has_margin):
        return entry.unranked(Verdict.INCONCLUSIVE, "its limit is not known, so it has no gap")
    findings = [f for f in outcome.findings if not (f.claim and f.claim.origin is Origin.USER)]
    rates = {str(name): MeasuredRate(outcome.trajectory, name) for name in OBSERVABLES}
    return EntryRun(entry, replace(outcome, findings=findings), rates, clock.elapsed)


def _extended(run: EntryRun, claims: Sequence[Claim], progress: Progress) -> EntryRun:
    """The claims only make the run go on. Some stay open at any horizon, so it is kept short."""
    spec = run.outcome.spec
    deadline = Deadline(min(spec.plan.timeout, 2 * run.seconds + EXTRA_SECONDS), time.process_time)
    spec = replace(spec, plan=replace(spec.plan, claims=tuple(claims)))
    longer = _run(run.entry, spec, progress, deadline)
    return longer if isinstance(longer, EntryRun) and not longer.outcome.timed_out else run


def _pairs(runs: Mapping[int, EntryRun], tolerance: float) -> list[PairRecord]:
    pairs = []
    for name, (j, k) in product(OBSERVABLES, combinations(runs, 2)):
        found = relate(runs[j].rates[name], runs[k].rates[name], tolerance)
        faster = {True: j, False: k, None: None}[found.first_is_faster]
        factor = None if found.factor is None else decimal(found.factor, 8)
        pairs.append(PairRecord(name, [j, k], found.outcome, faster, factor, found.reason))
    return pairs


def _bounds_wanted(runs: Mapping[int, EntryRun], pairs: list[PairRecord]) -> dict[int, list[Claim]]:
    """For each run that can cheaply go further, the bounds that would settle an open pair."""
    wanted: dict[int, dict[tuple[str, ReferenceRate], list[Claim]]] = {}
    for name in OBSERVABLES:
        undecided = [p.entries for p in pairs if p.observable == name and p.outcome in UNDECIDED]
        for j, k in [*undecided, *(pair[::-1] for pair in undecided)]:
            plan, ours, theirs = runs[j].outcome.spec.plan, runs[j].rates[name], runs[k].rates[name]
            if not plan.rule.has_flow_time or plan.horizon or runs[j].outcome.timed_out:
                continue
            for reference in [theirs.reference, *([] if ours.reference else ours.candidates)]:
                if reference and ours.position(reference).wants_time:
                    wanted.setdefault(j, {})[name, reference] = ours.bounds(reference)
    return {j: list(chain(*bounds.values())) for j, bounds in wanted.items()}


def _rank(k: int, name: str, pairs: list[PairRecord], rate: MeasuredRate) -> RankRecord:
    own = [pair for pair in pairs if pair.observable == name and k in pair.entries]
    rank = 1 + sum(pair.faster not in (None, k) for pair in own)
    worst_rank = rank + sum(pair.outcome in UNDECIDED for pair in own)
    tied = [sum(pair.entries) - k for pair in own if pair.outcome == "tie"]
    if rate.always_zero or (reference := rate.reference or rate.bound) is None:
        kind: Any = "zero" if rate.always_zero else "unknown"
        return RankRecord(rank, worst_rank, tied, kind, None, None, None, None, None)
    kind, law = "Theta" if rate.reference else "O", shown(reference.order)
    if (constant := rate.constant) is not None:
        kind = "limit" if reference is CONSTANT else "equivalence"
        law *= sympy.Float(decimal(constant, min(correct_digits(constant) + 1, 5)), 15)
    return RankRecord(
        rank,
        worst_rank,
        tied,
        kind,
        order=str(shown(reference.order)),
        law=sympy.sstr(law, full_prec=False),
        latex=sympy.latex(law),
        constant=None if constant is None else decimal(constant, 10),
        constant_error=None if constant is None else decimal(constant.rad(), 2),
    )
