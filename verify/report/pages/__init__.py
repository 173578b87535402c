"""A page for each `kind` of result, in the module of that name.

Each has `summary(document)`, a screenful for a terminal; `report(document)`, everything; and
`latex(document)`, a proposition for a paper. It may have `latex_table(document)`, what `--table`
gives; `attachments(document)`, further files by name; and `terms(document)`, if its symbols have
other meanings than its runs and its data give them. The functions here add those meanings.
"""

from importlib import import_module
from types import ModuleType

from verify.report.blocks import Block, Page
from verify.report.sections.glossary import Glossary, glossary
from verify.report.sections.origin import provenance
from verify.schema.results import Document, kind_of


def summary(document: Document) -> list[Block]:
    return _terms(document).defined(_page(document).summary(document))


def report(document: Document) -> list[Block]:
    blocks = _page(document).report(document)
    own = [block for block in blocks if not isinstance(block, Page)]
    return [*blocks, *_terms(document).section(own), *provenance(document)]


def latex(document: Document, table: bool) -> list[Block]:
    page, terms = _page(document), _terms(document)
    if table and hasattr(page, "latex_table"):
        blocks = page.latex_table(document)
        return [*blocks, *terms.paragraph(blocks)]
    blocks = page.latex(document)
    return [*terms.paragraph(blocks), *blocks]


def attachments(document: Document) -> dict[str, bytes]:
    page = _page(document)
    return page.attachments(document) if hasattr(page, "attachments") else {}


def _page(document: Document) -> ModuleType:
    return import_module(f"{__name__}.{kind_of(document)}")


def _terms(document: Document) -> Glossary:
    if hasattr(page := _page(document), "terms"):
        return page.terms(document)
    return glossary(getattr(document, "runs", ()), getattr(document, "data", None))
