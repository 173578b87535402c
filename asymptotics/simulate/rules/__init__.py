"""The optimizers, a file each: `ngd-constant` is the `OPTIMIZER` of `ngd_constant.py`."""

from importlib import import_module
from pkgutil import iter_modules

from asymptotics.errors import InputError
from asymptotics.simulate.base import Optimizer


def optimizer_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in iter_modules(__path__))


def find_optimizer(name: str) -> Optimizer:
    if name not in optimizer_names():
        raise InputError(f"unknown optimizer {name!r}; choose from {', '.join(optimizer_names())}")
    return import_module(f"{__name__}.{name.replace('-', '_')}").OPTIMIZER
