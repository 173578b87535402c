"""`verify tail` and `verify loss`."""

from collections.abc import Sequence

from verify.report import figures
from verify.report.blocks import Block, Folded, Heading, Inline, Paragraph, Strong
from verify.report.pages import derive
from verify.report.sections import (
    answer,
    claims,
    dataset,
    derivation,
    limits,
    models,
    optimizers,
    proofs,
    propositions,
    runs,
    settings,
    theory,
)
from verify.report.sections.glossary import Glossary, glossary
from verify.schema.results import CheckResult
from verify.schema.runs import JudgedRun

RATIO = "The ratio is the measured limit of the left side over the right, with its error."


def summary(document: CheckResult) -> list[Block]:
    blocks = [*_opening(document, 3), *theory.series(document)]
    shown = derivation.THEOREMS if derivation.of_tail(document) else ()
    for run in document.runs:
        said = [*_answer(run, document), *proofs.of_run(run, brief=True), *runs.checkpoints(run)]
        if _is_spelt_out(run, document):
            said += answer.the_rest(run, shown)
        said += [*runs.provisos(run), *runs.fits(run, brief=True)]
        has_layers = run.training.depth > 1 and not run.training.is_general
        if run.training.settings or (has_layers and _is_spelt_out(run, document)):
            said.append(Paragraph(f"The optimizer is {runs.method(run)}."))
        said += models.description(run.training.model) if run.training.is_general else []
        if run.data.format != "built-in":
            said.append(dataset.described(run.data))
        if said := [*said, *settings.effects(run.data, run.training)]:
            blocks += [_run_title(run, document, 4), *said]
    spread = limits.shares(document.runs, 4) or optimizers.spread(document.runs, 4)
    return [*blocks, *_rates(document, 4), *spread]


def report(document: CheckResult) -> list[Block]:
    pictures = [figures.of_run(run, f"run-{k}") for k, run in enumerate(document.runs, start=1)]
    blocks = _opening(document, 1)
    for run in document.runs:
        if said := _answer(run, document):
            blocks += [_run_title(run, document, 3), *said]
    blocks = terms(document).defined([*blocks, *_rates(document, 3)])
    blocks += figures.of_scales(document.runs) or [x.pop(0) for x in pictures[:1] if x]
    blocks += [Paragraph(f"{claims.EVIDENCE} The section Notation lists every symbol.")]
    blocks += limits.shares(document.runs, 2) or optimizers.spread(document.runs, 2)
    for run, shown in zip(document.runs, pictures, strict=True):
        blocks += [Heading(["The run on ", runs.name(run, document.runs)]), *_details(run, shown)]
    general = theory.details(document)
    if document.runs:
        title = "The assumptions, the laws for any dataset, and their derivation"
        general = [Heading("The theory"), Folded(title, theory.details(document, 3))]
    return [*blocks, *general, Paragraph(theory.RESTATED)]


def latex(document: CheckResult) -> list[Block]:
    if not document.runs:
        return derive.latex(document)
    loss = theory.loss_named(document)
    return [block for run in document.runs for block in propositions.of_run(run, loss)]


def latex_table(document: CheckResult) -> list[Block]:
    if not document.runs:
        return derive.latex(document)
    blocks: list[Block] = []
    for run in document.runs:
        given = propositions.hypotheses(run, theory.loss_named(document))
        blocks += [_run_title(run, document, 2), Paragraph([given, " ", propositions.ending(run)])]
        blocks += [claims.narrow_table(run)]
    return [*blocks, Paragraph(f"{RATIO} {claims.EVIDENCE} {theory.RESTATED}")]


def terms(document: CheckResult) -> Glossary:
    if not document.runs:
        return derive.terms(document)
    known = derivation.DEFINED if derivation.of_tail(document) else ()
    return Glossary(glossary(document.runs).symbols, known)


def attachments(document: CheckResult) -> dict[str, bytes]:
    return proofs.attachments(document.runs)


def run_in_full(run: JudgedRun, pictures: Sequence[Block] = ()) -> list[Block]:
    return [*answer.of_run(run), *_details(run, pictures)]


def _opening(document: CheckResult, level: int) -> list[Block]:
    of_descent = all(map(derivation.is_descent, document.runs))
    blocks = [_title(document, level), *runs.unfinished(document.unfinished)]
    return [*blocks, *theory.answer(document, of_descent), *derivation.of_tail(document)]


def _is_spelt_out(run: JudgedRun, document: CheckResult) -> bool:
    """Of several runs, the table of rates says all about a plain one."""
    return len(document.runs) == 1 or not answer.is_plain(run)


def _answer(run: JudgedRun, document: CheckResult) -> list[Block]:
    return answer.of_run(run) if _is_spelt_out(run, document) else []


def _rates(document: CheckResult, level: int) -> list[Block]:
    table = derivation.rates(
        document.runs, [runs.name(run, document.runs) for run in document.runs]
    )
    return [Heading("Predicted against measured", level), *table] if table else []


def _details(run: JudgedRun, pictures: Sequence[Block]) -> list[Block]:
    return [
        *runs.how(run),
        *runs.checkpoints(run),
        *proofs.of_run(run),
        *pictures,
        *claims.table(run),
        *limits.details(run),
        *runs.fits(run),
        *runs.final_table(run),
        *_geometry(run),
    ]


def _geometry(run: JudgedRun) -> list[Block]:
    blocks = dataset.geometry(run.data)
    if blocks and run.training.is_general:
        return [Folded("For comparison, the Euclidean max margin of a linear model", blocks)]
    return blocks


def _run_title(run: JudgedRun, document: CheckResult, level: int) -> Heading:
    return Heading(["On ", runs.name(run, document.runs), ": ", Strong(run.verdict)], level)


def _title(document: CheckResult, level: int) -> Block:
    found = (c for run in document.runs for c in run.claims if c.verdict == "refuted")
    refuted = "; ".join(dict.fromkeys(map(claims.name, found)))
    verdict: Inline = [Strong(document.verdict), f", {refuted}" if refuted else ""]
    return Heading([theory.subject(document), ": ", verdict], level)
