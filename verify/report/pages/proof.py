"""`verify proof`."""

from asymptotics.prove.certificate import StatedProblem
from verify.report.blocks import Block, Formula, Heading, Inline, Paragraph, Proposition, Strong
from verify.report.sections import proofs
from verify.report.sections.glossary import Glossary, glossary
from verify.schema.results import ProofResult

MOST_SHOWN = 8


def summary(document: ProofResult) -> list[Block]:
    return _checked(document, 3)


def report(document: ProofResult) -> list[Block]:
    return _checked(document, 1)


def latex(document: ProofResult) -> list[Block]:
    blocks: list[Block] = []
    for each in document.proofs:
        given = _problem(each.problem)
        if each.holds:
            stated: list[Block] = [Paragraph([given, " Then:"]), proofs.laws(each.laws)]
            blocks += [Proposition(proofs.PROVED, stated)]
        else:
            blocks += [Paragraph([given, f" Nothing is proved. The proof fails: {each.reason}."])]
    return blocks


def _checked(document: ProofResult, level: int) -> list[Block]:
    word = "holds" if all(each.holds for each in document.proofs) else "does not hold"
    blocks: list[Block] = [Heading(["The certificate ", Strong(word)], level)]
    for each in document.proofs:
        outcome = Strong("proved" if each.holds else "not proved")
        blocks += [
            Heading([each.name, ": ", outcome], level + 1),
            Paragraph(_problem(each.problem)),
        ]
        blocks += [proofs.laws(each.laws) if each.holds else Paragraph(f"It fails: {each.reason}.")]
    return blocks


def terms(document: ProofResult) -> Glossary:
    if all(each.problem.step for each in document.proofs):
        return glossary()
    return glossary().with_meaning("$t$", "the time of gradient flow, or else the number of steps")


def _problem(problem: StatedProblem) -> Inline:
    rule = f"gradient descent with the step {problem.step}" if problem.step else "gradient flow"
    loss: Inline = f"the {problem.tail} loss"
    if not isinstance(problem.tail, str):
        terms = (
            "*".join(
                [f"({t.c})", *(f"{x}**({p})" for x, p in (("u", t.a), ("log(u)", t.b)) if p != "0")]
            )
            for t in problem.tail
        )
        loss = ["the tail ", Formula(f"f(u) = {' + '.join(terms)}")]
    junction = f", constant below u = {problem.junction}" if problem.junction else ""
    rows = ", ".join(map(_vector, problem.rows[:MOST_SHOWN]))
    more = f" and {len(problem.rows) - MOST_SHOWN:,} more" if len(problem.rows) > MOST_SHOWN else ""
    return [
        f"Run {rule} from {_vector(problem.start)}, for ",
        loss,
        f"{junction}, on the rows {rows}{more}, each times its label.",
    ]


def _vector(entries: list[str]) -> str:
    return f"({', '.join(entries)})"
