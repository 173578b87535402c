"""`verify data`."""

from verify.report.blocks import Block, Heading, Json, Paragraph
from verify.report.sections import dataset
from verify.report.sections.origin import provenance


def summary(document: Json, level: int = 3) -> list[Block]:
    data = document["data"]
    return [
        Heading(f"{dataset.title(data)} is separable", level),
        Paragraph(dataset.what_was_read(data)),
        *([Paragraph(dataset.features(data))] if data["features"] else []),
        dataset.geometry(data),
    ]


def report(document: Json) -> list[Block]:
    return [*summary(document, 1), *provenance(document)]
