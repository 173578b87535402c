"""Finding the objectives, theorems and catalogue items, which are a file each, and further rules.

A file is found in its package, or in a folder `asymptotics_plugins` anywhere on `sys.path`.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

PLUGINS = "asymptotics_plugins"


def modules(*packages: str) -> Iterator[ModuleType]:
    for parent in (*packages, PLUGINS) if find_spec(PLUGINS) else packages:
        for entry in iter_modules(import_module(parent).__path__):
            yield import_module(f"{parent}.{entry.name}")


def plugins(name: str) -> list[Any]:
    """What each plugin calls `name`."""
    return [getattr(module, name) for module in modules() if hasattr(module, name)]


def registered(package: str, name: str) -> list[Any]:
    """What each module of the package, and then each plugin, calls `name`."""
    return [getattr(module, name) for module in modules(package) if hasattr(module, name)]
