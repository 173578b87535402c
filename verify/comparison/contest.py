"""Run the entries, rank them, and write the body of the result."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import sympy

from asymptotics.predict.claims.base import Claim, Origin
from asymptotics.problem.errors import DivergenceError, InputError
from asymptotics.problem.numeric_tail import NumericTail
from asymptotics.problem.precision import decimal
from verify.checking import judged, tail_echo
from verify.comparison.entries import Entry
from verify.comparison.ranking import Pace, Relation, relate
from verify.comparison.yardsticks import CONSTANT, Yardstick
from verify.digits import correct_digits
from verify.experiment import Experiment, Outcome
from verify.report.blocks import Json
from verify.verdicts import Verdict, worst

OBSERVABLES = ("margin_gap", "angle")
EXTRA_SECONDS = 15
Relations = Mapping[tuple[int, int], Relation]


@dataclass(frozen=True)
class Runner:
    """An entry that has been run."""

    entry: Entry
    outcome: Outcome
    paces: Mapping[str, Pace]
    seconds: float


@dataclass(frozen=True)
class Absence:
    """Why an entry has no place in the ranking."""

    verdict: Verdict
    reason: str


def hold_contest(entries: Sequence[Entry]) -> Json:
    results = [_attempt(entry) for entry in entries]
    runners = {k: result for k, result in enumerate(results) if isinstance(result, Runner)}
    absent = {k: result for k, result in enumerate(results) if isinstance(result, Absence)}
    if not runners and (failed := [k for k in absent if absent[k].verdict is Verdict.NOT_RUN]):
        raise InputError(f"{entries[failed[0]].label}: {absent[failed[0]].reason}")
    tolerance = entries[0].plan.tolerance
    for k, claims in _wishes(runners, _relations(runners, tolerance)).items():
        runners[k] = _extended(runners[k], claims)
    relations = _relations(runners, tolerance)
    rows = [
        _echo(entry) | (_absent(absent[k]) if k in absent else _placed(k, runners, relations))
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
            {"label": runner.entry.label, **judged(runner.outcome, runner.entry.plan)}
            for runner in runners.values()
        ],
    }


def _attempt(entry: Entry, claims: Sequence[Claim] = ()) -> Runner | Absence:
    """The claims only make the run go on until they are decided; they are not reported."""
    derivation, began = entry.derivation, time.monotonic()
    if derivation.kind == "outside":
        return Absence(Verdict.OUTSIDE_THEORY, derivation.reason or "")
    try:
        tail = NumericTail(derivation.tail)
        outcome = Experiment(tail, derivation, entry.dataset, entry.plan).check(claims)
    except DivergenceError as error:
        return Absence(Verdict.NOT_RUN, str(error))
    except InputError as error:
        raise InputError(f"{entry.label}: {error}") from None
    if not outcome.track.samples:
        return Absence(Verdict.INCONCLUSIVE, "out of time before the first checkpoint")
    findings = [finding for finding in outcome.findings if finding.origin is not Origin.USER]
    paces = {name: Pace(outcome.track, name) for name in OBSERVABLES}
    return Runner(entry, replace(outcome, findings=findings), paces, time.monotonic() - began)


def _extended(runner: Runner, claims: Sequence[Claim]) -> Runner:
    """Some pairs are open at any horizon, so the search for a later one is kept short."""
    entry = runner.entry
    seconds = min(entry.plan.timeout, 2 * runner.seconds + EXTRA_SECONDS)
    longer = _attempt(replace(entry, plan=replace(entry.plan, timeout=seconds)), claims)
    return longer if isinstance(longer, Runner) and not longer.outcome.timed_out else runner


def _relations(runners: Mapping[int, Runner], tolerance: float) -> dict[str, Relations]:
    return {
        name: {
            (j, k): relate(runners[j].paces[name], runners[k].paces[name], tolerance)
            for j, k in combinations(runners, 2)
        }
        for name in OBSERVABLES
    }


def _wishes(
    runners: Mapping[int, Runner], relations: Mapping[str, Relations]
) -> dict[int, list[Claim]]:
    """For each run that can cheaply go further, the bounds that would settle an open pair."""
    wishes: dict[int, dict[tuple[str, Yardstick], list[Claim]]] = {}
    for name in OBSERVABLES:
        open_ = [pair for pair, relation in relations[name].items() if not relation.decided]
        for j, k in [*open_, *(pair[::-1] for pair in open_)]:
            runner, plan = runners[j], runners[j].entry.plan
            if not plan.optimizer.bridged or plan.horizon or runner.outcome.timed_out:
                continue
            pace, theirs = runner.paces[name], runners[k].paces[name].yardstick
            for yardstick in filter(None, [theirs, *([] if pace.yardstick else pace.candidates)]):
                if pace.standing(yardstick).wants_time:
                    wishes.setdefault(j, {})[name, yardstick] = pace.bounds(yardstick)
    return {j: list(chain(*bounds.values())) for j, bounds in wishes.items()}


def _echo(entry: Entry) -> Json:
    tail = {**tail_echo(entry.derivation), "class": entry.derivation.kind}
    return {"label": entry.label, "tail": tail, "optimizer": entry.plan.optimizer.name}


def _absent(absence: Absence) -> Json:
    blank = dict.fromkeys(("run", *OBSERVABLES))
    return {"verdict": absence.verdict.value, "reason": absence.reason, **blank}


def _placed(k: int, runners: Mapping[int, Runner], relations: Mapping[str, Relations]) -> Json:
    runner = runners[k]
    places = {n: _place(k, relations[n]) | _law(runner.paces[n]) for n in OBSERVABLES}
    run = list(runners).index(k)
    return {"verdict": runner.outcome.verdict.value, "reason": None, "run": run, **places}


def _place(k: int, relations: Relations) -> Json:
    """`rank` counts the entries that are known to be faster, and `worst_rank` those that may be."""
    mine = {pair: relation for pair, relation in relations.items() if k in pair}
    rivals = {sum(pair) - k: relation for pair, relation in mine.items()}
    rank = 1 + sum(_faster(*each) not in (None, k) for each in mine.items())
    return {
        "rank": rank,
        "worst_rank": rank + sum(not relation.decided for relation in mine.values()),
        "tied_with": [j for j, relation in rivals.items() if relation.outcome == "tie"],
    }


def _law(pace: Pace) -> Json:
    """What is known of the rate: `kind` says how the quantity stands to `law`."""
    if pace.always_zero or (yardstick := pace.yardstick or pace.bound) is None:
        blank = dict.fromkeys(("order", "law", "latex", "constant", "constant_error"))
        return {"kind": "zero" if pace.always_zero else "unknown", **blank}
    kind, law = "Theta" if pace.yardstick else "O", yardstick.order
    if (constant := pace.constant) is not None:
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
