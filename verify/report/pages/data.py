"""`verify data`."""

from verify.report.axes import short, vector
from verify.report.blocks import Block, Code, Heading, Inline, Paragraph, Proposition
from verify.report.sections import dataset, settings
from verify.report.typeset import formula
from verify.schema.results import DataResult


def summary(document: DataResult) -> list[Block]:
    return _described(document, 3)


def report(document: DataResult) -> list[Block]:
    return _described(document, 1)


def latex(document: DataResult) -> list[Block]:
    data = document.data
    given = ["The dataset ", dataset.title(data), " has ", dataset.what_was_read(data, notes=False)]
    partly = ", but some margins can be made positive while none is negative"
    said = f" It is not linearly separable{partly if data.supports else ''}."
    found: list[Inline] = [" It is linearly separable." if data.separable else said]
    if data.supports:
        w_hat, gamma = formula(f"ŵ ≈ {vector(data.w_hat)}"), formula(f"γ ≈ {short(data.gamma)}")
        rows = dataset.rows_named(data.support_rows)
        found += [" The max margin is ", gamma, ", at ", w_hat, f", and its supports are {rows}."]
    return [Proposition("proved in exact arithmetic", [Paragraph([given, found])])]


def latex_table(document: DataResult) -> list[Block]:
    return _described(document, 2)


def _described(document: DataResult, level: int) -> list[Block]:
    data, loss = document.data, document.loss
    return [
        Heading([dataset.title(data), f" is {'' if data.separable else 'not '}separable"], level),
        Paragraph(dataset.what_was_read(data)),
        *([Paragraph(dataset.features(data))] if data.features else []),
        *settings.effects(data),
        *([Paragraph(["What depends on the loss is for ", Code(loss), "."])] if loss else []),
        *dataset.geometry(data),
    ]
