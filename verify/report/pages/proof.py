"""`verify proof`."""

from asymptotics.prove.certificate import StatedProblem
from verify.report.blocks import Block, Code, Heading, Inline, Paragraph, Strong
from verify.report.sections import proofs
from verify.report.sections.origin import provenance
from verify.schema.results import ProofResult

MOST_SHOWN = 8


def summary(document: ProofResult, level: int = 3) -> list[Block]:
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


def report(document: ProofResult) -> list[Block]:
    return [*summary(document, 1), *provenance(document)]


def _problem(problem: StatedProblem) -> Inline:
    rule = f"Gradient descent with the step {problem.step}" if problem.step else "Gradient flow"
    loss: Inline = f"the {problem.tail} loss"
    if not isinstance(problem.tail, str):
        terms = (
            "*".join(
                [f"({t.c})", *(f"{x}**({p})" for x, p in (("u", t.a), ("log(u)", t.b)) if p != "0")]
            )
            for t in problem.tail
        )
        loss = [Code(f"f(u) = {' + '.join(terms)}")]
    junction = f", constant below u = {problem.junction}" if problem.junction else ""
    rows = ", ".join(map(_vector, problem.rows[:MOST_SHOWN]))
    more = f" and {len(problem.rows) - MOST_SHOWN:,} more" * (len(problem.rows) > MOST_SHOWN)
    return [
        f"{rule} from {_vector(problem.start)}, for ",
        loss,
        f"{junction}, on the rows {rows}{more}.",
    ]


def _vector(entries: list[str]) -> str:
    return f"({', '.join(entries)})"
