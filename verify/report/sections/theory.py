"""What the symbolic layer says of a tail."""

import re
from collections.abc import Collection

from verify.report import blocks as b
from verify.report.blocks import Block, Bullets, Formula, Heading, Inline, Math, Paragraph, Table
from verify.report.sections import claims
from verify.schema.results import SimulateResult
from verify.schema.theory import ConclusionRecord, FactRecord, TailRecord, Theory

RESTATED = (
    "Theorems are those of Nacson et al., Convergence of Gradient Descent on Separable Data "
    "(AISTATS 2019), as restated from its prose and not compared with the typeset paper."
)
TAIL_ALONE = (
    "These are for gradient descent and its flow with no weight decay. Here t is in flow time, and "
    "the margin gap and γ are Euclidean. Whether one applies to a run also depends on its data, "
    "its step and its start."
)


def subject(document: Theory | SimulateResult) -> Formula:
    """The formula as it was understood."""
    return Formula(document.tail.understood)


def loss_named(document: Theory) -> Inline:
    """For a paper. A limit that was subtracted is part of what the loss is."""
    shifted = any("which is subtracted" in text for text in document.tail.conditions)
    return [_typeset_loss(document), ", less its limit at infinity" if shifted else ""]


def _typeset_loss(document: Theory) -> Inline:
    """As the derivation opens with it."""
    for step in document.derivation[:1]:
        if step.latex.startswith(r"\ell(u) ="):
            return ["the loss ", Math(step.latex, document.tail.understood)]
        if found := re.search(r"qquad (f\(u\) = .*)", step.latex):
            return ["the loss with the tail ", Math(found[1], document.tail.understood)]
    return ["the loss given by ", subject(document)]


def answer(document: Theory, of_descent: bool = True) -> list[Block]:
    """The class of the loss and its conditions; and whether gradient descent reaches the max
    margin, if that is what was run."""
    return [Paragraph(_outcome(document.tail, of_descent)), *provisos(document)]


def provisos(document: Theory) -> list[Block]:
    tail = document.tail
    lines = [*(f"Condition: {text}" for text in tail.conditions), *document.rates.notes]
    lines += [
        f"{new} is the parameter {old}, renamed since the laws have a symbol like it"
        for old, new in tail.renamed.items()
    ]
    return [Bullets(lines)] if lines else []


def rates(document: Theory) -> list[Block]:
    """How fast the weights grow and the gap closes, for any dataset."""
    tail, found = document.tail, document.rates
    sentences: list[Inline] = []
    if tail.loss and tail.f_leading:
        sentences += ["The loss has the tail f(u) ~ ", _formula(tail.f_leading, tail), ". "]
    if found.g or found.log_g:
        sentences += ["Under gradient flow, with s = log t, ", growth(document), ". "]
    if found.margin_scale:
        scale = _formula(found.margin_scale, tail)
        sentences += ["The scale of the margin gap is 1/(g f′(g)) ~ ", scale, "."]
    return [*([Paragraph(sentences)] if sentences else []), *series(document)]


def growth(document: Theory) -> Inline:
    law = solution(document)
    return ["the weights grow like g", [", where ", law] if law else ""]


def solution(document: Theory) -> Inline:
    """The leading term of g, or of its logarithm. It is empty if neither is known."""
    found = document.rates
    law = _formula(found.g or found.log_g or "", document.tail)
    return [f"{'g' if found.g else 'log g'} ~ ", law] if law.text else ""


def series(document: Theory) -> list[Block]:
    found = document.rates
    error = f" + O({found.g_error})" if found.g_error not in (None, "0") else ""
    terms = _formula(f"{found.g_expansion}{error}", document.tail)
    return [Paragraph(["The growth function is g = ", terms])] if len(found.g_terms) > 1 else []


def statement(conclusion: ConclusionRecord) -> Inline:
    return Math(conclusion.latex, conclusion.text) if conclusion.latex else conclusion.text


def with_remark(conclusion: ConclusionRecord) -> Inline:
    """The LaTeX of a conclusion leaves out the conditions that follow it in the text."""
    text, mark, remark = conclusion.text.partition("; ")
    return [Math(conclusion.latex, text), mark, remark] if conclusion.latex else conclusion.text


def described(conclusion: ConclusionRecord) -> str:
    words = claims.described(conclusion.id, "reconstructed" in conclusion.title)
    return conclusion.title if words == conclusion.id else claims.capitalized(words)


def conclusions(document: Theory, but: Collection[str] = ()) -> list[list[Inline]]:
    """Those whose conditions on the tail are not known to fail."""
    found = (t for t in document.theorems if t.applies is not False and t.id not in but)
    return [[described(t), with_remark(t)] for t in found]


def steps(document: Theory) -> list[Block]:
    pairs = ((Paragraph(_step(document, s.text)), b.Equation(s.latex)) for s in document.derivation)
    return [block for pair in pairs for block in pair]


def _step(document: Theory, text: str) -> str:
    """A step that gives a theorem by its title alone gets its description."""
    titled = (t for t in document.theorems if re.match(rf"{re.escape(t.title)}(,| \(formal)", text))
    return next((described(t) + text.removeprefix(t.title) for t in titled), text)


def details(document: Theory, level: int = 2) -> list[Block]:
    blocks: list[Block] = []
    if rows := conclusions(document):
        blocks += [Heading("Theorems and laws", level), *rates(document), Paragraph(TAIL_ALONE)]
        blocks += [Table(["Result", "Statement"], rows)]
    if unmet := [[described(t), ": ", t.text] for t in document.theorems if t.applies is False]:
        blocks += [b.Folded(f"Results that do not apply: {len(unmet)}", [Bullets(unmet)])]
    facts = [[assumption(fact), fact.status, fact.detail] for fact in document.assumptions]
    blocks += [Heading("Assumptions on the loss", level)]
    blocks += [Table(["Clause", "Status", "Because"], facts)]
    if document.derivation:
        blocks += [b.Folded("The derivation, step by step", steps(document))]
    return blocks


def assumption(fact: FactRecord) -> str:
    """What it says, and then its number in the paper."""
    return re.sub(r"^((?:Assumption|Definition) \d): (.*)", r"\2 (\1)", fact.statement)


def _formula(text: str, tail: TailRecord) -> Formula:
    return Formula(shown(text, tail))


def shown(formula: str, tail: TailRecord) -> str:
    """With the parameters' names as the sentences have them."""
    name = r"Symbol\('(\w+)'\)|\w+(?![\w(])"
    return re.sub(name, lambda found: tail.renamed.get(own := found[1] or found[0], own), formula)


def _outcome(tail: TailRecord, of_descent: bool) -> str:
    match tail.kind:
        case "super-polynomial" if tail.of_model or not of_descent:
            return "This loss falls faster than any power."
        case "polynomial" if tail.of_model:
            power = shown(str(tail.q), tail)
            return (
                f"This loss falls only like a power (u f′(u) → {power}), so no law covers a model."
            )
        case "polynomial" if not of_descent:
            return f"This loss falls only like a power (u f′(u) → {shown(str(tail.q), tail)})."
        case "super-polynomial":
            return (
                "This loss falls faster than any power, so in theory gradient descent reaches the "
                "max margin of separable data."
            )
        case "polynomial":
            return (
                f"This loss falls only like a power (u f′(u) → {shown(str(tail.q), tail)}), so on "
                "most data gradient descent does not reach the max margin."
            )
        case "outside":
            return f"Outside the theory: {tail.reason}."
    return f"Whether gradient descent reaches the max margin is undecided: {tail.reason}."
