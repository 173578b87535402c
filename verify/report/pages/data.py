"""`verify data`."""

from verify.report.blocks import Block, Heading, Paragraph
from verify.report.sections import dataset
from verify.report.sections.origin import provenance
from verify.schema.results import DataResult


def summary(document: DataResult, level: int = 3) -> list[Block]:
    data = document.data
    return [
        Heading(f"{dataset.title(data)} is separable", level),
        Paragraph(dataset.what_was_read(data)),
        *([Paragraph(dataset.features(data))] if data.features else []),
        dataset.geometry(data),
    ]


def report(document: DataResult) -> list[Block]:
    return [*summary(document, 1), *provenance(document, data=document.data)]
