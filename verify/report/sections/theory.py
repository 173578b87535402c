"""What the symbolic layer says of a tail."""

import re

from verify.report import blocks as b
from verify.report.blocks import Block, Bullets, Code, Heading, Inline, Math, Paragraph, Table
from verify.schema.results import SimulateResult
from verify.schema.theory import ConclusionRecord, TailRecord, Theory

RESTATED = (
    "Theorems are those of Nacson et al., Convergence of Gradient Descent on Separable Data "
    "(AISTATS 2019), as restated from its prose and not compared with the typeset paper. "
    "Theorem 4 is a reconstruction. In general the sharp laws are formal asymptotics."
)
TAIL_ALONE = (
    "These are for gradient descent and its flow, in flow time. Whether one applies to a run also "
    "depends on its data, its step and its start."
)
_RATES = {"g": "g", "log_g": "log g", "margin_scale": "1/(g f′(g))"}
_APPLIES = {True: "met", False: "not met", None: "undecided"}


def subject(document: Theory | SimulateResult) -> Code:
    """The formula as it was understood."""
    return Code(document.tail.understood)


def answer(document: Theory, predicted: bool = True) -> list[Block]:
    """Whether the max margin is reached, how fast, and on what conditions.

    The general law is not `predicted` above runs, since each has its own.
    """
    tail, rates = document.tail, document.rates
    blocks: list[Block] = [Paragraph(_outcome(tail))]
    if tail.loss and tail.f_leading:
        leading = Code(_shown(tail.f_leading, tail))
        blocks.append(Paragraph(["The loss has the tail f(u) ~ ", leading, "."]))
    shown = [name for name in _RATES if getattr(rates, name) and not (name == "log_g" and rates.g)]
    if shown:
        terms: list[Inline] = [
            [f", {_RATES[name]} ~ ", Code(_shown(getattr(rates, name), tail))] for name in shown
        ]
        blocks.append(Paragraph(["For gradient flow, with s = log t", terms, "."]))
    if len(rates.g_terms) > 1:
        error = f" + O({rates.g_error})" if rates.g_error not in (None, "0") else ""
        blocks.append(Paragraph(["g = ", Code(_shown(f"{rates.g_expansion}{error}", tail))]))
    laws = [each for each in document.theorems if each.id == "margin-law" and each.applies]
    blocks += [Paragraph(["Predicted: ", statement(law), "."]) for law in laws if predicted]
    provisos = [*(f"Condition: {text}" for text in tail.conditions), *rates.notes]
    provisos += [
        f"{new} is the parameter {old}, renamed since the laws have a symbol like it"
        for old, new in tail.renamed.items()
    ]
    return [*blocks, Bullets(provisos)] if provisos else blocks


def statement(conclusion: ConclusionRecord) -> Inline:
    return Math(conclusion.latex, conclusion.text) if conclusion.latex else conclusion.text


def steps(document: Theory) -> list[Block]:
    pairs = ((Paragraph(step.text), b.Equation(step.latex)) for step in document.derivation)
    return [block for pair in pairs for block in pair]


def details(document: Theory, level: int = 2) -> list[Block]:
    facts = [[fact.statement, fact.status, fact.detail] for fact in document.assumptions]
    blocks: list[Block] = [Heading("Assumptions", level)]
    blocks += [Table(["Clause", "Status", "Because"], facts)]
    if rows := [[t.title, _APPLIES[t.applies], statement(t)] for t in document.theorems]:
        table = Table(["Result", "Conditions on the tail", "Statement"], rows)
        blocks += [Heading("Theorems and laws", level), Paragraph(TAIL_ALONE), table]
    if document.derivation:
        blocks += [Heading("Derivation", level), *steps(document)]
    return blocks


def _shown(formula: str, tail: TailRecord) -> str:
    """With the parameters' names as the sentences have them."""
    name = r"Symbol\('(\w+)'\)|\w+(?![\w(])"
    return re.sub(name, lambda found: tail.renamed.get(found[1] or found[0], found[0]), formula)


def _outcome(tail: TailRecord) -> str:
    match tail.kind:
        case "super-polynomial":
            return "The tail is super-polynomial: gradient descent reaches the max margin."
        case "polynomial":
            return (
                f"The tail is polynomial, u f′(u) → {_shown(str(tail.q), tail)}: on most data "
                "gradient descent does not reach the max margin."
            )
        case "outside":
            return f"Outside the theory: {tail.reason}."
    return f"The class of the tail is undecided: {tail.reason}."
