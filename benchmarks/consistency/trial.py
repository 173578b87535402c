"""Run each variant of a case through the public API, and look for findings that disagree."""

import tempfile
import traceback
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

import verify
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.trial import DECIDED, ask, judgements, processor_time
from benchmarks.consistency.cases import Case
from benchmarks.consistency.findings import NEVER_NEGATIVE, Meanings, findings_of, onsets_of
from benchmarks.consistency.logic import Finding, contradictions
from benchmarks.consistency.onsets import late_failures
from benchmarks.consistency.statements import read

Run = dict[str, Any]
KNOWN = "known to be"


class Failure(msgspec.Struct):
    sort: str
    """"contradiction"; "wrong", for one with a known truth; or "crash"."""
    lines: list[str]
    commands: list[str]


class Trial(msgspec.Struct):
    """What became of one case. `--out` has one of these on each line."""

    kind: str
    seed: int
    row: dict[str, str] | None = None
    """Of the covering design, if it was run and not refused."""
    seconds: float = 0
    """Of processor time."""
    claims: int = 0
    decided: int = 0
    """Like `claims`, this counts the user's claims, in each variant."""
    failures: list[Failure] = []
    refusals: list[str] = []


def run_trial(case: Case, kind: str, seed: int) -> Trial:
    trial, started = Trial(kind, seed), processor_time()
    results: dict[int, list[Run]] = {}
    for variant, problem in enumerate(case.variants):
        try:
            result = ask(problem)
            results[variant] = result["runs"]
            _draw(result, case.draws)
        except verify.InputError as error:
            trial.refusals.append(f"{error}\n    {_command(case, variant)}")
        except Exception:
            lines = traceback.format_exc(limit=-4).splitlines()
            trial.failures.append(Failure("crash", lines, [_command(case, variant)]))
    for index in range(max(map(len, results.values()), default=0)):  # one run for each of `seeds`
        runs = {variant: each[index] for variant, each in results.items() if index < len(each)}
        trial.failures += [_failure(case, each) for each in _conflicts(case, runs)]
        own = [x for run in runs.values() for x in run["claims"] if x["id"].startswith("claim-")]
        trial.claims += len(own)
        trial.decided += sum(each["verdict"] in DECIDED for each in own)
    trial.row = dict(case.row) if case.row and 0 in results else None
    trial.seconds = round(processor_time() - started, 2)
    return trial


def _draw(result: verify.Result, what: str) -> None:
    if what:
        result.latex(table=True)
        result.latex()
    if what == "report":
        with tempfile.TemporaryDirectory() as folder:
            result.save(folder)


def _command(case: Case, variant: int) -> str:
    problem = case.variants[variant]
    if not case.draws:
        return problem.command()
    return problem.python_command("r.latex(table=True)", "r.latex()", "r.save('report')")


def _conflicts(case: Case, runs: dict[int, Run]) -> Iterator[list[Finding]]:
    texts = enumerate((claim.text for claim in case.variants[0].claims), start=1)
    meanings: Meanings = {
        f"claim-{k}": (text, case.meanings.get(text) or read(text) or text) for k, text in texts
    }
    found = [each for k, run in runs.items() for each in findings_of(run, meanings, k)]
    beforehand = [*_truths(case.known), *NEVER_NEGATIVE]
    yield from contradictions(beforehand + found, case.tolerance, case.is_steady)
    onsets = [each for k, run in runs.items() for each in onsets_of(run, meanings, k)]
    yield from late_failures(onsets, {k: run["trajectory"] for k, run in runs.items()})
    for variant, run in runs.items() if case.known else ():
        yield from _wrong_built_in(case.known, run, variant)


def _truths(known: Problem | None) -> Iterator[Finding]:
    for claim in known.claims if known else ():
        words = f"{KNOWN} {str(claim.true).lower()}: {claim.text}"
        yield Finding(read(claim.text) or claim.text, bool(claim.true), words)


def _wrong_built_in(known: Problem, run: Run, variant: int) -> Iterator[list[Finding]]:
    """Among the built-in claims, the leading law and the target, as the calibration judges them."""
    built_in = [each for each in run["claims"] if not each["id"].startswith("claim-")]
    for each in judgements(replace(known, claims=[]), {**run, "claims": built_in}):
        if each.wrong:
            truth = Finding(each.text, each.true, f"{KNOWN} {str(each.true).lower()}: {each.name}")
            words = f"{each.verdict}: {each.text}: {each.reason}"
            yield [truth, Finding(each.text, not each.true, words, variant)]


def _failure(case: Case, conflict: list[Finding]) -> Failure:
    variants = sorted({each.variant for each in conflict if each.variant is not None})
    lines = [
        each.words if each.variant is None else f"[{variants.index(each.variant) + 1}] {each.words}"
        for each in conflict
    ]
    is_wrong = any(each.words.startswith(KNOWN) for each in conflict)
    commands = [_command(case, variant) for variant in variants]
    return Failure("wrong" if is_wrong else "contradiction", lines, commands)
