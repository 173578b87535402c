"""A page for each `kind` of result, in the module of that name.

Each has `summary(document)`, a screenful for a terminal, and `report(document)`, the whole story.
It may have `latex(document)`, the part that belongs in a paper, and `attachments(document)`,
further files by name.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def kinds() -> list[str]:
    return [module.name for module in iter_modules(__path__)]


def page_for(kind: str) -> ModuleType:
    return import_module(f"{__name__}.{kind}")
