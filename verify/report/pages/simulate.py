"""`verify simulate`."""

from verify.report import figures
from verify.report.blocks import Block, Heading, Inline, Paragraph
from verify.report.sections import optimizers, propositions, runs, settings, theory
from verify.report.sections.glossary import glossary
from verify.schema.results import SimulateResult


def summary(document: SimulateResult) -> list[Block]:
    blocks = _opening(document, 3)
    for run in document.runs:
        blocks += [Heading(f"{run.data.name}: {runs.method(run)}", 4)]
        blocks += [*runs.own_formulas(run), *settings.effects(run.data, run.training)]
        blocks += [Paragraph(runs.ending(run))] if run.timed_out or run.solver_failure else []
        blocks += [*runs.final_table(run), *runs.checkpoints(run), *runs.provisos(run)]
        blocks += [*runs.fits(run, brief=True), Paragraph(" ".join(run.simulator))]
    return [*blocks, *optimizers.spread(document.runs, 4)]


def report(document: SimulateResult) -> list[Block]:
    pictures = [figures.of_run(run, f"run-{k}") for k, run in enumerate(document.runs, start=1)]
    blocks = _opening(document, 1)
    for run in document.runs:
        blocks += [Paragraph(["On ", runs.name(run, document.runs), f": {runs.ending(run)}"])]
    blocks = [*glossary(document.runs).defined(blocks), *(x.pop(0) for x in pictures[:1] if x)]
    blocks += optimizers.spread(document.runs, 2)
    for run, shown in zip(document.runs, pictures, strict=True):
        blocks += [Heading(["The run on ", runs.name(run, document.runs)]), *runs.how(run)]
        blocks += [*runs.final_table(run), *runs.checkpoints(run), *shown, *runs.fits(run)]
    return blocks


def latex(document: SimulateResult) -> list[Block]:
    """Nothing was judged, so there is no proposition."""
    loss: Inline = ["the loss given by ", theory.subject(document)]
    blocks = _opening(document, 2)[1:]
    for run in document.runs:
        given = propositions.hypotheses(run, loss)
        blocks += [Paragraph([given, " ", propositions.ending(run), " No claim was tested."])]
    return blocks


def latex_table(document: SimulateResult) -> list[Block]:
    blocks = _opening(document, 2)
    for run in document.runs:
        blocks += [Paragraph(["On ", runs.name(run, document.runs), f", by {runs.method(run)}:"])]
        blocks += [*runs.final_table(run), *runs.checkpoints(run)]
    return blocks


def _opening(document: SimulateResult, level: int) -> list[Block]:
    title = Heading(["Simulation of ", theory.subject(document)], level)
    if not document.reason:
        return [title, *runs.unfinished(document.unfinished)]
    if not document.runs:
        return [title, Paragraph(f"Outside the theory: {document.reason}.")]
    defect = document.reason.partition("; to study")[0]
    return [title, Paragraph(f"Outside the theory: {defect}. No law is predicted for these runs.")]
