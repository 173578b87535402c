"""The usual ways to examine a run. Every verdict here is the comparator's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from asymptotics.predict.claims.base import Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.setting import Setting
from verify.comparator import Bench, Finding
from verify.digits import written
from verify.experiment import Outcome
from verify.paper.evidence import Check, Curve, Evidence, Panel, Status, curve
from verify.paper.item import Examination
from verify.paper.run import Run
from verify.verdicts import Verdict

Conjecture = tuple[str, Status, Verdict]
"""A statement, where it comes from, and the verdict that the item needs."""

_STATUS: dict[Origin | None, Status] = {Origin.PAPER: "proved"}
_FIGURES = ("ratio", "limit", "limit_error", "onset_log_t")


def claim(
    run: Run, claim_id: str, expected: Verdict = Verdict.CONFIRMED, *, drawn: bool = True
) -> Examination:
    """One of the claims that `verify tail` judges on this run."""

    def examine(outcome: Outcome) -> Evidence:
        absent = Finding(claim_id, Verdict.NOT_APPLICABLE, f"the run has no claim {claim_id}")
        finding = next((f for f in outcome.findings if f.id == claim_id), absent)
        evidence = evidence_of(finding, run.label, _STATUS.get(finding.origin, "predicted"))
        checks = [replace(check, expected=expected) for check in evidence.checks]
        return Evidence(checks, evidence.curves if drawn else ())

    return Examination(run, examine)


def conjectures(run: Run, *texts: Conjecture) -> Iterator[Examination]:
    """Statements given to the run with `--claim`."""
    run = replace(run, claims=tuple(text for text, _, _ in texts))
    for number, (_, status, expected) in enumerate(texts, start=1):
        yield _conjecture(claim(run, f"claim-{number}", expected), status)


def _conjecture(plain: Examination, status: Status) -> Examination:
    def examine(outcome: Outcome) -> Evidence:
        evidence = plain.examine(outcome)
        (check,) = evidence.checks
        label = f"{check.label}: {check.statement.removeprefix(check.observable).lstrip(' =')}"
        curves = [replace(drawn, label=label) for drawn in evidence.curves]
        return Evidence([replace(check, status=status)], curves)

    return Examination(plain.run, examine)


def law(
    run: Run,
    status: Status,
    clause: Callable[[Setting], Clause],
    hypotheses: Callable[[Setting], Sequence[Hypothesis]] = lambda _: (),
    *,
    drawn: bool = True,
) -> Examination:
    """A statement about a quantity that `--claim` has no name for."""

    def examine(outcome: Outcome) -> Evidence:
        setting, samples = outcome.track.setting, outcome.track.samples
        stated = Claim("", Origin.PAPER, "", hypotheses(setting), [clause(setting)])
        evidence = evidence_of(Bench(setting, samples).finding(stated), run.label, status)
        return evidence if drawn else Evidence(evidence.checks)

    return Examination(run, examine)


def evidence_of(finding: Finding, label: str, status: Status) -> Evidence:
    """A check and a curve for each clause, unless a hypothesis overrules the clauses."""
    overruled = not all(hypothesis.holds for hypothesis in finding.hypotheses)
    clauses = finding.parts if finding.parts and not overruled else [finding]
    checks = [_check(clause, label, status) for clause in clauses]
    return Evidence(checks, [_curve(clause, label) for clause in clauses if clause.points])


def _check(finding: Finding, label: str, status: Status) -> Check:
    stored = finding.to_json()
    return Check(
        label,
        status,
        finding.statement,
        finding.verdict,
        finding.reason + _last_sides(finding),
        latex=finding.latex,
        observable=finding.observable,
        figures={name: stored[name] for name in _FIGURES if stored[name] is not None},
    )


def _last_sides(finding: Finding) -> str:
    """An inequality has no ratio to report, so its two sides show how much room there is."""
    last = finding.points[-1] if finding.kind is Kind.EVERY_STEP and finding.points else None
    if last is None or last.measured is None or last.predicted is None:
        return ""
    left, right = (written(side, 3) for side in (last.measured, last.predicted))
    return f"; at the end, {left} against {right}"


def _curve(finding: Finding, label: str) -> Curve:
    """The ratio of the two sides; for a limit, the quantity itself."""
    if finding.kind is Kind.LIMIT:
        points = [(point.log_t, point.measured) for point in finding.points]
        return curve(Panel(finding.observable), label, points)
    panel = Panel(f"{finding.observable}: measured/predicted")
    return curve(panel, label, [(point.log_t, point.ratio) for point in finding.points])
