"""The claims, a file each.

Every module here with a function `claims(setting, samples) -> Iterable[Claim]` is found by itself.
It yields nothing for an optimizer that it says nothing about. The samples are there for constants
that theory leaves open, which are read early in the run and tested late.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from asymptotics.predict.claims.base import Claim, Origin
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

LAWS = ("max-margin", "limit-direction", "growth", "margin-law", "angle-law", "loss-law")


def claims_for(setting: Setting, samples: Sequence[Sample]) -> list[Claim]:
    """All claims about a run: the sharp laws, then the theorems in their order."""
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    found = [
        claim
        for module in modules
        if hasattr(module, "claims")
        for claim in module.claims(setting, samples)
    ]
    return sorted(found, key=_place)


def _place(claim: Claim) -> tuple[bool, int]:
    if claim.origin is not Origin.PAPER:
        return False, LAWS.index(claim.id) if claim.id in LAWS else len(LAWS)
    number = re.fullmatch(r"theorem-(\d+)", claim.id)
    return True, int(number[1]) if number else sys.maxsize
