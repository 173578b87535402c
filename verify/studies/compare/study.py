"""Run the entries, rank them, and write the body of the result."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import sympy

from asymptotics.errors import DivergenceError, InputError
from asymptotics.numerics.precision import decimal
from asymptotics.predict.claims.base import Claim, Origin
from asymptotics.problem.numeric.tail import NumericTail
from verify.measure.digits import correct_digits
from verify.report.blocks import Json
from verify.run.execute import Experiment, Outcome
from verify.schema.verdicts import Verdict, worst
from verify.studies.check import judged, tail_echo
from verify.studies.compare.entries import Entry
from verify.studies.compare.ranking import MeasuredRate, Relation, relate
from verify.studies.compare.rates import CONSTANT, ReferenceRate

OBSERVABLES = ("margin_gap", "angle")
EXTRA_SECONDS = 15
Relations = Mapping[tuple[int, int], Relation]


@dataclass(frozen=True)
class Ranked:
    """An entry that has been run."""

    entry: Entry
    outcome: Outcome
    rates: Mapping[str, MeasuredRate]
    seconds: float


@dataclass(frozen=True)
class Unranked:
    """Why an entry has no place in the ranking."""

    verdict: Verdict
    reason: str


def run_comparison(entries: Sequence[Entry]) -> Json:
    results = [_attempt(entry) for entry in entries]
    runs = {k: result for k, result in enumerate(results) if isinstance(result, Ranked)}
    absent = {k: result for k, result in enumerate(results) if isinstance(result, Unranked)}
    if not runs and (failed := [k for k in absent if absent[k].verdict is Verdict.NOT_RUN]):
        raise InputError(f"{entries[failed[0]].label}: {absent[failed[0]].reason}")
    tolerance = entries[0].plan.tolerance
    for k, claims in _bounds_wanted(runs, _relations(runs, tolerance)).items():
        runs[k] = _extended(runs[k], claims)
    relations = _relations(runs, tolerance)
    rows = [
        _echo(entry) | (_absent(absent[k]) if k in absent else _placed(k, runs, relations))
        for k, entry in enumerate(entries)
    ]
    pairs = [_pair(name, *each) for name in OBSERVABLES for each in relations[name].items()]
    verdicts = [Verdict(row["verdict"]) for row in rows] + [
        Verdict.CONFIRMED if relation.decided else Verdict.INCONCLUSIVE
        for name in OBSERVABLES
        for relation in relations[name].values()
    ]
    return {
        "verdict": worst(verdicts).value,
        "data": entries[0].dataset.to_json(),
        "tolerance": decimal(tolerance, 6),
        "entries": rows,
        "pairs": pairs,
        "runs": [
            {"label": ranked.entry.label, **judged(ranked.outcome, ranked.entry.plan)}
            for ranked in runs.values()
        ],
    }


def _attempt(entry: Entry, claims: Sequence[Claim] = ()) -> Ranked | Unranked:
    """The claims only make the run go on until they are decided; they are not reported."""
    derivation, began = entry.derivation, time.monotonic()
    if derivation.kind == "outside":
        return Unranked(Verdict.OUTSIDE_THEORY, derivation.reason or "")
    try:
        tail = NumericTail(derivation.tail)
        outcome = Experiment(tail, derivation, entry.dataset, entry.plan).check(claims)
    except DivergenceError as error:
        return Unranked(Verdict.NOT_RUN, str(error))
    except InputError as error:
        raise InputError(f"{entry.label}: {error}") from None
    if not outcome.track.samples:
        return Unranked(Verdict.INCONCLUSIVE, "out of time before the first checkpoint")
    findings = [finding for finding in outcome.findings if finding.origin is not Origin.USER]
    rates = {name: MeasuredRate(outcome.track, name) for name in OBSERVABLES}
    return Ranked(entry, replace(outcome, findings=findings), rates, time.monotonic() - began)


def _extended(ranked: Ranked, claims: Sequence[Claim]) -> Ranked:
    """Some pairs are open at any horizon, so the search for a later one is kept short."""
    entry = ranked.entry
    seconds = min(entry.plan.timeout, 2 * ranked.seconds + EXTRA_SECONDS)
    longer = _attempt(replace(entry, plan=replace(entry.plan, timeout=seconds)), claims)
    return longer if isinstance(longer, Ranked) and not longer.outcome.timed_out else ranked


def _relations(runs: Mapping[int, Ranked], tolerance: float) -> dict[str, Relations]:
    return {
        name: {
            (j, k): relate(runs[j].rates[name], runs[k].rates[name], tolerance)
            for j, k in combinations(runs, 2)
        }
        for name in OBSERVABLES
    }


def _bounds_wanted(
    runs: Mapping[int, Ranked], relations: Mapping[str, Relations]
) -> dict[int, list[Claim]]:
    """For each run that can cheaply go further, the bounds that would settle an open pair."""
    wanted: dict[int, dict[tuple[str, ReferenceRate], list[Claim]]] = {}
    for name in OBSERVABLES:
        open_ = [pair for pair, relation in relations[name].items() if not relation.decided]
        for j, k in [*open_, *(pair[::-1] for pair in open_)]:
            ranked, plan = runs[j], runs[j].entry.plan
            if not plan.optimizer.bridged or plan.horizon or ranked.outcome.timed_out:
                continue
            measured, theirs = ranked.rates[name], runs[k].rates[name].yardstick
            for yardstick in filter(
                None, [theirs, *([] if measured.yardstick else measured.candidates)]
            ):
                if measured.position(yardstick).wants_time:
                    wanted.setdefault(j, {})[name, yardstick] = measured.bounds(yardstick)
    return {j: list(chain(*bounds.values())) for j, bounds in wanted.items()}


def _echo(entry: Entry) -> Json:
    tail = {**tail_echo(entry.derivation), "class": entry.derivation.kind}
    return {"label": entry.label, "tail": tail, "optimizer": entry.plan.optimizer.name}


def _absent(unranked: Unranked) -> Json:
    blank = dict.fromkeys(("run", *OBSERVABLES))
    return {"verdict": unranked.verdict.value, "reason": unranked.reason, **blank}


def _placed(k: int, runs: Mapping[int, Ranked], relations: Mapping[str, Relations]) -> Json:
    ranked = runs[k]
    places = {n: _place(k, relations[n]) | _law(ranked.rates[n]) for n in OBSERVABLES}
    run = list(runs).index(k)
    return {"verdict": ranked.outcome.verdict.value, "reason": None, "run": run, **places}


def _place(k: int, relations: Relations) -> Json:
    """`rank` counts the entries that are known to be faster, and `worst_rank` those that may be."""
    mine = {pair: relation for pair, relation in relations.items() if k in pair}
    others = {sum(pair) - k: relation for pair, relation in mine.items()}
    rank = 1 + sum(_faster(*each) not in (None, k) for each in mine.items())
    return {
        "rank": rank,
        "worst_rank": rank + sum(not relation.decided for relation in mine.values()),
        "tied_with": [j for j, relation in others.items() if relation.outcome == "tie"],
    }


def _law(measured: MeasuredRate) -> Json:
    """What is known of the rate: `kind` says how the quantity stands to `law`."""
    if measured.always_zero or (yardstick := measured.yardstick or measured.bound) is None:
        blank = dict.fromkeys(("order", "law", "latex", "constant", "constant_error"))
        return {"kind": "zero" if measured.always_zero else "unknown", **blank}
    kind, law = "Theta" if measured.yardstick else "O", yardstick.order
    if (constant := measured.constant) is not None:
        kind = "limit" if yardstick is CONSTANT else "equivalence"
        law *= sympy.Float(decimal(constant, min(correct_digits(constant) + 1, 5)), 15)
    return {
        "kind": kind,
        "order": str(yardstick.order),
        "law": sympy.sstr(law, full_prec=False),
        "latex": sympy.latex(law),
        "constant": None if constant is None else decimal(constant, 10),
        "constant_error": None if constant is None else decimal(constant.rad(), 2),
    }


def _faster(pair: tuple[int, int], relation: Relation) -> int | None:
    return None if relation.first_is_faster is None else pair[not relation.first_is_faster]


def _pair(observable: str, pair: tuple[int, int], relation: Relation) -> Json:
    return {
        "observable": observable,
        "entries": list(pair),
        "outcome": relation.outcome,
        "faster": _faster(pair, relation),
        "factor": None if relation.factor is None else decimal(relation.factor, 8),
        "reason": relation.reason,
    }
