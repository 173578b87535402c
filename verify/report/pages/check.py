"""`verify tail` and `verify loss`."""

from collections.abc import Sequence

from verify.report import figures
from verify.report.blocks import Block, Folded, Heading, Inline, Paragraph, Strong
from verify.report.pages import derive
from verify.report.sections import (
    answer,
    claims,
    dataset,
    limits,
    models,
    optimizers,
    proofs,
    propositions,
    runs,
    settings,
    theory,
)
from verify.report.sections.glossary import glossary
from verify.report.sections.origin import provenance
from verify.schema.results import CheckResult
from verify.schema.runs import JudgedRun

RATIO = "The ratio is the measured limit of the left side over the right, with its error."


def summary(document: CheckResult) -> list[Block]:
    blocks: list[Block] = [_title(document, 3), *_answer(document), *theory.series(document)]
    for run in document.runs:
        blocks += [_run_title(run, document, 4), *answer.of_run(run), *answer.the_rest(run)]
        blocks += [*proofs.of_run(run, brief=True), *runs.checkpoints(run), *runs.provisos(run)]
        blocks += runs.fits(run, brief=True)
        blocks += (
            [Paragraph(f"The optimizer is {runs.method(run)}.")] if run.training.settings else []
        )
        blocks += models.description(run.training.model) if run.training.is_general else []
        if run.data.format != "built-in":
            blocks += [Paragraph(["The data has ", dataset.what_was_read(run.data)])]
        blocks += settings.effects(run.data)
    blocks += limits.shares(document.runs, 4) or optimizers.spread(document.runs, 4)
    return [*blocks, *glossary(document.runs).in_brief(blocks)]


def report(document: CheckResult) -> list[Block]:
    pictures = [figures.of_run(run, f"run-{k}") for k, run in enumerate(document.runs, start=1)]
    terms, blocks = glossary(document.runs), [_title(document, 1), *_answer(document)]
    for run in document.runs:
        blocks += [_run_title(run, document, 3), *answer.of_run(run)]
    blocks += figures.of_scales(document.runs) or [x.pop(0) for x in pictures[:1] if x]
    blocks += [*terms.opening(blocks), Paragraph(claims.EVIDENCE)]
    blocks += limits.shares(document.runs, 2) or optimizers.spread(document.runs, 2)
    for run, shown in zip(document.runs, pictures, strict=True):
        blocks += [Heading(["The run on ", _name(run, document)]), *_details(run, shown)]
    general = theory.details(document)
    if document.runs:
        title = "The assumptions, the laws for any dataset, and their derivation"
        general = [Heading("The theory"), Folded(title, theory.details(document, 3))]
    blocks += [*general, Paragraph(theory.RESTATED)]
    return [*blocks, *terms.section(blocks), *provenance(document, document.runs)]


def latex(document: CheckResult) -> list[Block]:
    if not document.runs:
        return derive.latex(document)
    loss = theory.loss_named(document)
    blocks = [block for run in document.runs for block in propositions.of_run(run, loss)]
    return [*glossary(document.runs).paragraph(blocks), *blocks]


def latex_table(document: CheckResult) -> list[Block]:
    if not document.runs:
        return derive.latex(document)
    blocks: list[Block] = []
    for run in document.runs:
        blocks += [_run_title(run, document, 2), Paragraph(propositions.ending(run))]
        blocks += [claims.narrow_table(run)]
    blocks += [Paragraph(f"{RATIO} {claims.EVIDENCE} {theory.RESTATED}")]
    return [*blocks, *glossary(document.runs).paragraph(blocks)]


def attachments(document: CheckResult) -> dict[str, bytes]:
    return proofs.attachments(document.runs)


def run_in_full(run: JudgedRun, pictures: Sequence[Block] = ()) -> list[Block]:
    return [*answer.of_run(run), *_details(run, pictures)]


def _answer(document: CheckResult) -> list[Block]:
    return [*runs.unfinished(document.unfinished), *theory.answer(document)]


def _details(run: JudgedRun, pictures: Sequence[Block]) -> list[Block]:
    return [
        Paragraph(["The data has ", dataset.what_was_read(run.data)]),
        *settings.effects(run.data),
        *runs.how(run),
        *runs.provisos(run),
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


def _name(run: JudgedRun, document: CheckResult) -> Inline:
    return [dataset.title(run.data), optimizers.seed(run, document.runs)]


def _run_title(run: JudgedRun, document: CheckResult, level: int) -> Heading:
    return Heading(["On ", _name(run, document), ": ", Strong(run.verdict)], level)


def _title(document: CheckResult, level: int) -> Block:
    found = (c for run in document.runs for c in run.claims if c.verdict == "refuted")
    refuted = "; ".join(dict.fromkeys(map(claims.name, found)))
    verdict: Inline = [Strong(document.verdict), f", {refuted}" if refuted else ""]
    return Heading([theory.subject(document), ": ", verdict], level)
