"""Run one problem through the public API, and compare each answer with the truth."""

import math
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import mpmath
import msgspec
import psutil
import sympy

import verify
from benchmarks.calibration.claims import Claim
from benchmarks.calibration.laws import Law
from benchmarks.calibration.problem import Problem

DECIDED = ("confirmed", "refuted")
LAW_TOLERANCE, LIMIT_TOLERANCE = 0.01, 1e-6
TARGET_TOLERANCE = 0.02
"""In log t. The library gives as few as two digits, whose rounding is allowed for separately."""


class Judgement(msgspec.Struct):
    """A claim's verdict. A target's time or a leading law counts as a claim that is confirmed."""

    name: str
    text: str
    true: bool
    required: bool
    verdict: str
    reason: str
    ratio: str | None = None

    @property
    def decided(self) -> bool:
        return self.verdict in DECIDED

    @property
    def wrong(self) -> bool:
        return self.verdict == ("refuted" if self.true else "confirmed")


class Trial(msgspec.Struct):
    """What became of one problem. `--out` has one of these on each line."""

    kind: str
    seed: int | None
    short: bool
    command: str
    seconds: float = 0
    """Of processor time."""
    judgements: list[Judgement] = []
    refusal: str = ""
    """The message of an `InputError`."""
    crash: str = ""

    @property
    def wrong(self) -> list[Judgement]:
        return [each for each in self.judgements if each.wrong]

    @property
    def failed(self) -> bool:
        return bool(self.wrong or self.crash)

    @property
    def undecided(self) -> list[Judgement]:
        """Among the true law, the built-in claims and the target."""
        return [each for each in self.judgements if each.required and not each.decided]

    @property
    def decided(self) -> bool:
        return not (self.undecided or self.refusal or self.crash)


def ask(problem: Problem) -> verify.Result:
    function = getattr(verify, problem.function)
    return function(problem.tail.formula, **problem.data(), **problem.arguments())


def run_trial(problem: Problem, kind: str, seed: int | None = None) -> Trial:
    trial = Trial(kind, seed, problem.is_short, problem.command())
    run, started = {}, processor_time()
    try:
        run = next(iter(ask(problem)["runs"]), {})
    except verify.InputError as error:
        trial.refusal = str(error)
    except Exception:
        trial.crash = traceback.format_exc()
    trial.judgements = list(judgements(problem, run))
    trial.seconds = round(processor_time() - started, 2)
    return trial


def judgements(problem: Problem, run: dict[str, Any]) -> Iterator[Judgement]:
    """`run` is one of the result's `runs`, or empty if there is none."""
    findings = {finding["id"]: finding for finding in run.get("claims", ())}
    for number, claim in enumerate(problem.claims, start=1):
        yield _judgement(claim, findings.pop(f"claim-{number}", None))
    for name, finding in findings.items():
        if finding["verdict"] in (*DECIDED, "inconclusive"):
            true = problem.built_in.get(name, True)
            yield _judgement(Claim(name, finding["statement"], true, required=True), finding)
    if not run.get("claims"):
        yield _judgement(Claim("the run", "", True, required=True), None)
    if run.get("leading_law") and problem.gap_law:
        law = run["leading_law"]
        yield _leading_law(law.get("limit_gap") or law["margin_gap"], problem.gap_law)
    confirms = any(
        x["id"] in ("max-margin", "limit-direction") and x["verdict"] == "confirmed"
        for x in run.get("claims", ())
    )
    if confirms and problem.limit:
        yield _limit(run["limit"], problem.limit)
    if problem.target_log_t is not None:
        yield _target(run.get("target"), problem.target_log_t)


def _judgement(claim: Claim, finding: dict[str, Any] | None) -> Judgement:
    found = finding or {"verdict": "inconclusive", "reason": "it was not judged"}
    answer = found["verdict"], found["reason"], found.get("ratio")
    return Judgement(claim.name, claim.text, claim.true, claim.required, *answer)


def _leading_law(text: str, law: Law) -> Judgement:
    """The two are compared at two times, both so late that only leading terms count."""
    t = sympy.Symbol("t")
    ratio = sympy.lambdify(t, sympy.sympify(f"({text})/({law.text()})"), "mpmath")
    with mpmath.workdps(30):
        late = ("1e200", "1e250") if law.scale else ("1e4", "1e5")
        first, second = (ratio(mpmath.exp(mpmath.mpf(log_t))) for log_t in late)
        errors = [first / second - 1, second - 1 if law.constant else 0]
    true = all(abs(error) < LAW_TOLERANCE for error in errors)
    truth = law.text() if law.constant else f"of the order {law.text()}"
    return Judgement("leading law", text, true, False, "confirmed", f"the truth is {truth}")


def _limit(found: dict[str, Any], truth: Mapping[str, float | str]) -> Judgement:
    def agrees(given: str | None, value: float | str) -> bool:
        if isinstance(value, str) or given is None:
            return given == value
        return abs(float(given) - value) < LIMIT_TOLERANCE

    true = all(agrees(found[name], value) for name, value in truth.items())
    text = str({name: found[name] for name in truth})
    return Judgement("limit", text, true, False, "confirmed", f"the truth is {dict(truth)}")


def _target(answer: dict[str, Any] | None, log_t: float) -> Judgement:
    if not answer or answer["method"] in ("unknown", "so-far"):
        reason = answer["reason"] if answer else "it was not judged"
        return Judgement("target", "", True, True, "inconclusive", reason)
    if answer["method"] == "never":
        text, true = "never", log_t == math.inf
    else:
        given, text = float(answer["log_t"]), f"log t = {answer['log_t']}"
        # A `log_t` of "1.2e8" stands for any number that rounds to it, and "1e8" for "1.0e8".
        digits = max(len(answer["log_t"].split("e")[0].replace(".", "").lstrip("-0")), 2)
        true = abs(given - log_t) <= (TARGET_TOLERANCE + 5 * 0.1**digits) * abs(given)
    truth = "never" if log_t == math.inf else f"log t = {log_t:.6g}"
    reason = f"the truth is {truth}; the library says: {answer['reason']}"
    return Judgement("target", text, true, True, "confirmed", reason)


def processor_time() -> float:
    """Of this process and of the library's worker, which does the symbolic work."""
    process = psutil.Process()
    total = sum(process.cpu_times()[:4])
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:4])
    return total
