"""`verify simulate`."""

from verify.report import figures
from verify.report.blocks import Block, Heading, Inline, Paragraph
from verify.report.sections import dataset, optimizers, propositions, runs, settings, theory
from verify.report.sections.glossary import glossary
from verify.report.sections.origin import provenance
from verify.schema.results import SimulateResult
from verify.schema.runs import RunRecord


def summary(document: SimulateResult) -> list[Block]:
    blocks = _opening(document, 3)
    for run in document.runs:
        blocks += [Heading(f"{run.data.name}: {runs.method(run)}", 4)]
        blocks += [*runs.own_formulas(run), *settings.effects(run.data)]
        blocks += [Paragraph(runs.ending(run))] if run.timed_out or run.solver_failure else []
        blocks += [*runs.final_table(run), *runs.checkpoints(run), *runs.provisos(run)]
        blocks += [*runs.fits(run, brief=True), Paragraph(" ".join(run.simulator))]
    blocks += optimizers.spread(document.runs, 4)
    return glossary(document.runs).defined(blocks)


def report(document: SimulateResult) -> list[Block]:
    pictures = [figures.of_run(run, f"run-{k}") for k, run in enumerate(document.runs, start=1)]
    terms, blocks = glossary(document.runs), _opening(document, 1)
    blocks += [Paragraph(["On ", _name(r, document), f": {runs.ending(r)}"]) for r in document.runs]
    blocks = [*terms.defined(blocks), *(shown.pop(0) for shown in pictures[:1] if shown)]
    blocks += optimizers.spread(document.runs, 2)
    for run, shown in zip(document.runs, pictures, strict=True):
        blocks += [Heading(["The run on ", _name(run, document)])]
        blocks += [Paragraph(["The data has ", dataset.what_was_read(run.data)])]
        blocks += [*settings.effects(run.data), *runs.how(run), *runs.provisos(run)]
        blocks += [*runs.final_table(run), *runs.checkpoints(run), *shown, *runs.fits(run)]
    return [*blocks, *terms.section(blocks), *provenance(document, document.runs)]


def latex(document: SimulateResult) -> list[Block]:
    """Nothing was judged, so there is no proposition."""
    loss: Inline = ["the loss given by ", theory.subject(document)]
    blocks = _opening(document, 2)[1:]
    for run in document.runs:
        given = propositions.hypotheses(run, loss)
        blocks += [Paragraph([given, " ", propositions.ending(run), " No claim was tested."])]
    return [*glossary(document.runs).paragraph(blocks), *blocks]


def latex_table(document: SimulateResult) -> list[Block]:
    blocks = _opening(document, 2)
    for run in document.runs:
        blocks += [Paragraph(["On ", _name(run, document), f", by {runs.method(run)}:"])]
        blocks += [*runs.final_table(run), *runs.checkpoints(run)]
    return [*blocks, *glossary(document.runs).paragraph(blocks)]


def _name(run: RunRecord, document: SimulateResult) -> Inline:
    return [dataset.title(run.data), optimizers.seed(run, document.runs)]


def _opening(document: SimulateResult, level: int) -> list[Block]:
    title = Heading(["Simulation of ", theory.subject(document)], level)
    if not document.reason:
        return [title, *runs.unfinished(document.unfinished)]
    if not document.runs:
        return [title, Paragraph(f"Outside the theory: {document.reason}.")]
    defect = document.reason.partition("; to study")[0]
    return [title, Paragraph(f"Outside the theory: {defect}. No law is predicted for these runs.")]
