"""The usual ways to examine a run. Every verdict here is the comparator's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

from asymptotics.numerics.precision import decimal
from asymptotics.predict.claim import Claim, Clause, Kind, Origin
from asymptotics.predict.hypotheses import Condition, checked
from asymptotics.predict.setting import Setting
from asymptotics.predict.terms.of_run import RunFacts
from verify.judge import ClaimEvaluator, Finding, parse_claim
from verify.run.execute import Outcome, execute
from verify.run.plan import Scope
from verify.run.records import finding_record
from verify.schema.findings import FindingRecord
from verify.schema.studies import CheckStatus
from verify.schema.verdicts import Verdict
from verify.studies.paper.evidence import DrawnCurve, Evidence, Panel, check, curve
from verify.studies.paper.item import Examination
from verify.studies.paper.run import Run

Conjecture = tuple[str, CheckStatus, Verdict]
"""A statement, where it comes from, and the verdict that the item needs."""

_FIGURES = ("ratio", "limit", "limit_error", "onset_log_t")


def claim(
    run: Run,
    claim_id: str,
    expected: Verdict = Verdict.CONFIRMED,
    *,
    status: CheckStatus | None = None,
    drawn: bool = True,
) -> Examination:
    """One of the claims that `verify tail` judges on this run. Its origin gives the status."""

    def examine(run: Run, outcome: Outcome) -> Evidence:
        absent = Finding(Verdict.NOT_APPLICABLE, f"the run has no claim {claim_id}")
        finding = finding_record(next((f for f in outcome.findings if f.id == claim_id), absent))
        source: CheckStatus = "proved" if finding.origin == "paper" else "predicted"
        source = "reading" if finding.reconstructed else source
        return _evidence(finding, run.label, status or source, drawn, expected)

    return Examination(run, examine)


def conjectures(run: Run, *texts: Conjecture, drawn: bool = True) -> Iterator[Examination]:
    """Statements given to the run with `--claim`."""
    run = replace(run, claims=tuple(text for text, _, _ in texts))
    for number, (_, status, expected) in enumerate(texts, start=1):
        yield claim(run, f"claim-{number}", expected, status=status, drawn=drawn)


def proved(run: Run, *texts: str, drawn: bool = True) -> Iterator[Examination]:
    """The same, of statements that a source proves."""
    return conjectures(run, *((text, "proved", Verdict.CONFIRMED) for text in texts), drawn=drawn)


def law(
    run: Run,
    status: CheckStatus,
    clause: Callable[[Setting], Clause],
    conditions: Sequence[Condition] = (),
    *,
    drawn: bool = True,
) -> Examination:
    """A statement about a quantity that `--claim` has no name for."""

    def examine(run: Run, outcome: Outcome) -> Evidence:
        setting, samples = outcome.trajectory.setting, outcome.trajectory.samples
        hypotheses = checked(conditions, setting, ())
        stated = Claim("", Origin.PAPER, "", hypotheses, [clause(setting)])
        finding = ClaimEvaluator(setting, samples).finding(stated)
        if finding.is_pending:  # it takes a run of its own to look ahead
            plan = replace(outcome.spec.plan, claims=(stated,), scope=Scope.OWN_CLAIMS)
            (finding,) = execute(replace(outcome.spec, plan=plan)).findings
        return _evidence(finding_record(finding), run.label, status, drawn, Verdict.CONFIRMED)

    return Examination(run, examine)


def stated(run: Run, text: str, conditions: Sequence[Condition]) -> Examination:
    """A source's own statement, which `--claim` can express."""
    return law(run, "proved", partial(clause_of, text), conditions)


def clause_of(text: str, setting: Setting) -> Clause:
    return parse_claim(text, 1, model=setting.model).on(RunFacts(setting, ())).clauses[0]


def _evidence(
    finding: FindingRecord, label: str, status: CheckStatus, drawn: bool, expected: Verdict
) -> Evidence:
    """A check and a curve for each clause, unless a hypothesis overrules the clauses."""
    overruled = not all(hypothesis.holds for hypothesis in finding.hypotheses)
    clauses = finding.parts if finding.parts and not overruled else [finding]
    checks = [
        check(
            label,
            status,
            clause.statement,
            clause.verdict,
            clause.reason + _last_sides(clause),
            expected=expected,
            latex=clause.latex,
            observable=clause.observable,
            figures={name: value for name in _FIGURES if (value := getattr(clause, name))},
        )
        for clause in clauses
    ]
    curves = [_curve(clause, label) for clause in clauses if clause.points and drawn]
    return Evidence(checks, curves)


def _last_sides(finding: FindingRecord) -> str:
    """An explicit bound on the gap has no limit to report, so its two sides show the room."""
    bound = finding.kind == Kind.EVERY_STEP and finding.observable == "margin_gap"
    last = finding.points[-1] if bound and finding.points else None
    if last is None or last.measured is None or last.predicted is None:
        return ""
    left, right = (decimal(Decimal(side), 4) for side in (last.measured, last.predicted))
    return f"; at the end, {left} against {right}"


def _curve(finding: FindingRecord, label: str) -> DrawnCurve:
    """The ratio of the two sides; for a limit, the quantity itself."""
    if finding.origin == Origin.USER:  # one run may have several, about one quantity
        label += f": {finding.statement.removeprefix(finding.observable).lstrip(' =')}"
    if finding.kind == Kind.LIMIT:
        points = [(point.log_t, point.measured) for point in finding.points]
        return curve(Panel(finding.observable), label, points)
    panel = Panel(f"{finding.observable}: measured/predicted")
    return curve(panel, label, [(point.log_t, point.ratio) for point in finding.points])
