"""`verify data`."""

from verify.report.blocks import Block, Code, Heading, Paragraph
from verify.report.sections import dataset, settings
from verify.report.sections.origin import provenance
from verify.schema.results import DataResult


def summary(document: DataResult, level: int = 3) -> list[Block]:
    data, loss = document.data, document.loss
    return [
        Heading(f"{dataset.title(data)} is {'not ' * (not data.separable)}separable", level),
        Paragraph(dataset.what_was_read(data)),
        *([Paragraph(dataset.features(data))] if data.features else []),
        *settings.effects(data),
        *([Paragraph(["What depends on the loss is for ", Code(loss), "."])] if loss else []),
        *dataset.geometry(data),
    ]


def report(document: DataResult) -> list[Block]:
    return [*summary(document, 1), *provenance(document, data=document.data)]
