"""An experiment on images: which were read, the size beside the paper's, and each run's end."""

from verify.report.axes import short
from verify.report.blocks import Block, Code, Heading, Inline, Paragraph, Table, joined
from verify.report.sections.glossary import Glossary
from verify.report.sections.symbols import SYMBOLS, Symbol
from verify.schema.images import ImageRecord, ImageRun, ImageSize

GLOSSARY = Glossary(
    {
        "$t$": SYMBOLS["$t$"],
        "$w$": Symbol("w", "the vector of all the network's weights"),
        "$L$": Symbol("L", "the training loss: the mean cross-entropy of the training images"),
        "$η$": SYMBOLS["$η$"],
        "GD": Symbol("GD", "gradient descent, on all the training images at every step"),
    }
)
_WIDTHS = {"two-layer": "Hidden units", "wide-resnet": "Widening factor"}
_SIZES = {
    "parameters": "Parameters",
    "train_images": "Training images",
    "validation_images": "Of those, for validation",
    "test_images": "Test images",
    "iterations": "Iterations",
    "search_iterations": "Iterations in the search",
}


def what_was_run(images: ImageRecord) -> list[Block]:
    source = images.source
    read: Inline = [
        f"Read {source.train_images:,} training and {source.test_images:,} test images from the "
        "folder ",
        Code(source.folder),
        f". The program cannot tell whether they are {images.dataset} or other images in its "
        f"format, such as Fashion-MNIST: this is a result on {images.dataset} only if they are.",
    ]
    labels = {"width": _WIDTHS[images.network], **_SIZES}
    sizes: tuple[ImageSize, ...] = images.size, images.paper_size
    rows: list[list[Inline]] = [
        [label, *(f"{getattr(size, key):,}" for size in sizes)] for key, label in labels.items()
    ]
    return [Paragraph(read), Table(["Size", "This run", "At the paper's size"], rows)]


def details(images: ImageRecord) -> list[Block]:
    ends: list[list[Inline]] = [
        [str(run.seed), run.method, run.step, *_ends(run)] for run in images.runs
    ]
    header = ["Seed", "Method", "First η", "Training loss", "Test error"]
    files = joined([Code(name) for name in images.source.files], ", ")
    seeds: list[Block] = [Heading("Each seed"), Table(header, ends)] if ends else []
    return [
        *seeds,
        Heading("The grid search"),
        _search(images),
        Heading("The images"),
        Paragraph(["The files are ", files, "."]),
        Paragraph(["SHA-256 of their pixels and labels: ", Code(images.source.digest), "."]),
        Paragraph(f"Trained on {' and on '.join(images.devices)}."),
    ]


def _search(images: ImageRecord) -> Table:
    chosen = {(run.method, run.step) for run in images.runs}
    rows: list[list[Inline]] = [
        [
            run.method,
            run.step + (" (chosen)" if (run.method, run.step) in chosen else ""),
            *_ends(run),
        ]
        for run in images.search
    ]
    return Table(["Method", "First η", "Training loss", "Validation error"], rows)


def _ends(run: ImageRun) -> tuple[str, str]:
    if run.error is None:
        return f"diverged at t = {run.diverged_at}", short(None)
    return short(run.training_loss, 3), f"{100 * float(run.error):.3g}%"
