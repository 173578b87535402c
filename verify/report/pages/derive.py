"""`verify derive`."""

from verify.report.blocks import Block, Bullets, Heading, Inline, Math, Paragraph, Table
from verify.report.sections import theory
from verify.report.sections.origin import provenance
from verify.schema.results import DeriveResult
from verify.schema.theory import CaseRecord, Theory

_HEADLINE_FACTS = ("definition-1", "assumption-1", "assumption-2", "rosset")
_CLAUSES = (
    "decreasing",
    "vanishes",
    "gradient-at-minus-infinity",
    "super-polynomial",
    "increasing",
    "non-oscillatory",
    "analytic",
)


def summary(document: DeriveResult) -> list[Block]:
    blocks: list[Block] = [Heading(theory.subject(document), 3), *theory.answer(document)]
    if document.cases:
        return [*blocks, Heading("Cases", 4), Bullets([case.text for case in document.cases])]
    facts = [fact for fact in document.assumptions if fact.id in _HEADLINE_FACTS + _CLAUSES]
    blocks += [Heading("Assumptions", 4), Table(["", ""], [[f.status, f.statement] for f in facts])]
    if document.theorems:
        ode = Math(r"\dot g = e^{-f(g)}", "g′ = exp(−f(g))")
        rows = [[each.title, theory.statement(each)] for each in document.theorems]
        lead: Inline = ["Rates, with ", ode] if document.tail.depth is None else "Rates"
        blocks += [Heading(lead, 4), Table(["", ""], rows)]
    return blocks


def report(document: DeriveResult) -> list[Block]:
    blocks: list[Block] = [Heading(theory.subject(document), 1), *theory.answer(document)]
    blocks += [Paragraph(theory.RESTATED)]
    for case in document.cases:
        blocks += [_case_title(case), *theory.answer(case), *theory.details(case, 3)]
    return [*blocks, *([] if document.cases else theory.details(document)), *provenance(document)]


def latex(document: DeriveResult) -> list[Block]:
    cases = ([_case_title(case), *_steps(case)] for case in document.cases)
    return [block for case in cases for block in case] or _steps(document)


def _steps(document: Theory) -> list[Block]:
    return theory.steps(document) or theory.answer(document)


def _case_title(case: CaseRecord) -> Heading:
    return Heading(["Case ", Math(case.latex, case.when)])
