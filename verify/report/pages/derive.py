"""`verify derive`."""

from collections.abc import Sequence

from msgspec.structs import replace

from verify.report.blocks import (
    Block,
    Bullets,
    Equation,
    Heading,
    Inline,
    Math,
    Paragraph,
    Proposition,
    Table,
    joined,
)
from verify.report.sections import optimizers, theory
from verify.report.sections.glossary import Glossary, glossary
from verify.report.typeset import prose
from verify.schema.results import CheckResult, DeriveResult
from verify.schema.theory import CaseRecord, ConclusionRecord, Theory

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
_IN_THE_REPORT = ("theorem-2", "theorem-10", "growth")
"""The summary's first sentences say as much."""
_FORMAL_LAWS = (
    "limit-direction",
    "growth",
    "margin-law",
    "angle-law",
    "iterate-terms",
    "gap-terms",
    "angle-terms",
)
_GIVEN = (
    "Let the data be linearly separable, with $κ > 0$, and let the loss be $β$-smooth. Run "
    "gradient descent with a fixed step $η < 2/β$, and suppose that the training loss tends to 0 "
    "and that the iterates and the gradients converge in direction. Then for almost every such "
    "dataset and start, as $t → ∞$:"
)
_FORMAL = (
    "Formal asymptotics predicts the following for gradient flow on generic separable data, as "
    "$t → ∞$. It is neither proved nor confirmed here, since no run was made."
)
_OF_A_NORM = ("$γ$", "$κ$", "the margin gap")
_PUBLISHED = "proved in the paper, as restated"


def summary(document: DeriveResult) -> list[Block]:
    blocks: list[Block] = [Heading(theory.subject(document), 3), *_of_the_rule(document)]
    if document.long_run:
        return [*blocks, *theory.provisos(document), *theory.rates(document)]
    blocks += [*theory.answer(document), *theory.rates(document)]
    if document.cases:
        blocks += [Heading("Cases", 4), Bullets(list(map(_in_brief, document.cases)))]
    else:
        unmet = (fact.id for fact in document.assumptions if not fact.holds)
        shown = {*_HEADLINE_FACTS, *filter(_CLAUSES.__contains__, unmet)}
        facts = [fact for fact in document.assumptions if fact.id in shown]
        if rows := theory.conclusions(document, but=_IN_THE_REPORT):
            blocks += [Heading("Rates", 4), Table(["", ""], rows)]
        rows = [[fact.status, theory.assumption(fact)] for fact in facts]
        blocks += [Heading("Assumptions on the loss", 4), Table(["", ""], rows)]
    return blocks


def report(document: DeriveResult) -> list[Block]:
    blocks: list[Block] = [Heading(theory.subject(document), 1), *_of_the_rule(document)]
    blocks += theory.answer(document)
    for case in document.cases:
        blocks += [_case_title(case), *theory.answer(case), *theory.details(case, 3)]
    blocks += [] if document.cases else theory.details(document)
    return [*blocks, Paragraph(theory.RESTATED)]


def latex(document: DeriveResult | CheckResult) -> list[Block]:
    """The published theorems as a proposition, and apart from it the formal laws. Those say
    nothing of a rule that does not become gradient flow."""
    depth = document.tail.depth
    network = f", and a linear network of {depth} layers" if depth else ""
    take: Inline = ["Take ", theory.loss_named(document), f"{network}. "]
    blocks: list[Block] = []
    if isinstance(document, DeriveResult) and document.long_run:
        blocks += _of_the_rule(document)
        if document.long_run.kind != "flow":
            return [Paragraph(take), *blocks, *theory.provisos(document)]
    if proved := _by_case(document, ("theorem-2", "theorem-3")):
        blocks += [Proposition(_PUBLISHED, [Paragraph([take, prose(_GIVEN)]), Bullets(proved)])]
        blocks += [Paragraph(theory.RESTATED)]
    if formal := _by_case(document, _FORMAL_LAWS):
        blocks += [Paragraph(["" if proved else take, prose(_FORMAL)]), Bullets(formal)]
    blocks += (
        [Paragraph(take), *theory.answer(document)] if not blocks else theory.provisos(document)
    )
    blocks += [
        Equation(step.latex) for step in document.derivation if step.latex.startswith("g = ")
    ]
    for case in document.cases:
        if case.tail.kind in ("outside", "undecided"):
            blocks += [Paragraph(["For ", Math(case.latex, case.when), f", {case.tail.reason}."])]
    return blocks


def latex_table(document: DeriveResult) -> list[Block]:
    cases = ([_case_title(case), *_steps(case)] for case in document.cases)
    blocks = [block for case in cases for block in case] or _steps(document)
    if rule := _of_the_rule(document):
        blocks = [*rule, Paragraph("The derivation below is for gradient flow."), *blocks]
    return blocks


def _of_the_rule(document: DeriveResult) -> list[Block]:
    if (found := document.long_run) is None:
        return []
    has_law = found.law and document.tail.kind == "super-polynomial"
    return [Paragraph(optimizers.becomes(found) + (f" It {found.law}." if has_law else ""))]


def _in_brief(case: CaseRecord) -> Inline:
    laws = [t for t in case.theorems if t.id in _FORMAL_LAWS and t.id != "growth" and t.applies]
    found = [theory.growth(case), [["; ", theory.with_remark(law)] for law in laws]]
    said: Inline = case.tail.reason or [f"the tail is {case.tail.kind}, and ", found]
    return ["For ", Math(case.latex, case.when), ", ", said, "."]


def _by_case(document: DeriveResult | CheckResult, ids: Sequence[str]) -> list[Inline]:
    """Each statement once, with the cases in which it holds."""
    cases: Sequence[Theory] = document.cases or [document]
    found: dict[ConclusionRecord, list[Theory]] = {}
    for id_ in ids:
        for case in cases:
            for each in (t for t in case.theorems if t.id == id_ and t.applies):
                found.setdefault(replace(each, rate=None), []).append(case)
    items: list[Inline] = []
    for each, where in found.items():
        ranges = [Math(c.latex, c.when) for c in where if isinstance(c, CaseRecord)]
        lead: Inline = ["for ", joined(ranges, last=" or "), ": "] if ranges else ""
        items.append([lead, theory.with_remark(each)])
    return items


def terms(document: Theory) -> Glossary:
    known = (
        ("$s$", "$g$") if isinstance(document, DeriveResult) and theory.solution(document) else ()
    )
    found = Glossary(glossary(depth=document.tail.depth).symbols, known)
    if (rule := getattr(document, "long_run", None)) and rule.kind != "flow":
        for name in _OF_A_NORM:  # their formulas are Euclidean, and this rule may have another norm
            found = found.with_meaning(name, found.symbols[name].words)
    return found.with_meaning("$t$", "the time of gradient flow, or the sum of the steps' sizes")


def _steps(document: Theory) -> list[Block]:
    return theory.steps(document) or theory.answer(document)


def _case_title(case: CaseRecord) -> Heading:
    return Heading(["Case ", Math(case.latex, case.when)])
