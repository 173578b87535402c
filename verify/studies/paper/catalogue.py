"""Finding the items, and choosing among them."""

import re
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from asymptotics.errors import InputError
from verify.studies.paper import items
from verify.studies.paper.item import Item


def catalogue() -> list[Item]:
    """Every item, in the paper's order; those that are not in the paper come last."""
    modules = [import_module(f"{items.__name__}.{m.name}") for m in iter_modules(items.__path__)]
    found = [item for module in modules for item in module.items()]
    return sorted(found, key=lambda item: (not item.section, item.section, item.rank))


def select(names: Sequence[str]) -> list[Item]:
    """The items with these ids, whatever their case and punctuation; all if there is no name."""
    every = catalogue()
    ids = {_key(name): item.id for item in every for name in (item.id, *item.aliases)}
    names = [part for name in names for part in name.strip(", ").split(",")]
    for name in names:
        if _key(name) not in ids:
            known = ", ".join(item.id for item in every)
            raise InputError(f"the paper has no item {name!r}; choose from {known}")
    chosen = {ids[_key(name)] for name in names}
    return [item for item in every if item.id in chosen or not names]


def _key(name: str) -> str:
    """Words and numbers: `Theorem 3` is theorem-3, but `theorem 1.1` is not theorem-11."""
    return "-".join(re.findall(r"[^\W\d_]+|\d+", name.lower()))
