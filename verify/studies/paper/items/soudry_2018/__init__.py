"""Soudry et al. (2018): the iterate under an exponential tail, and what follows from it."""

from verify.studies.paper.item import Item
from verify.studies.paper.items.soudry_2018 import corollary_6, theorem_4, theorem_7, theorem_13


def items() -> list[Item]:
    return [result.item() for result in (theorem_4, corollary_6, theorem_7, theorem_13)]
