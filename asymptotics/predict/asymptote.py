"""The leading term of a formula in s = log t, as s → ∞. It settles how two rates compare."""

from functools import lru_cache
from typing import NamedTuple

import sympy

from asymptotics.errors import InputError
from asymptotics.formula.parser import bounded
from asymptotics.predict.symbolic.result import S
from asymptotics.series import constants
from asymptotics.series.errors import Undecidable
from asymptotics.series.expansion import Expander
from asymptotics.series.series import Effort

TERMS = 6
"""Kept in each series, so that a few may cancel."""


class Asymptote(NamedTuple):
    coefficient: sympy.Expr | None
    """None if it oscillates, with one sign."""
    scale: sympy.Expr
    growth: int
    """1, 0 or −1 as the scale tends to infinity, is 1 or tends to zero."""


@lru_cache(maxsize=4096)
def asymptote(formula: sympy.Expr) -> Asymptote | None:
    """None if it cannot be found."""
    try:
        return bounded(_asymptote, formula)
    except InputError:
        return None


def _asymptote(formula: sympy.Expr) -> Asymptote | None:
    expand = Expander(S, Effort(TERMS), {})
    try:
        series = expand(expand.eventual(formula))
        if not series.sign():
            return None
        value, scale = series.lead
        number = None if constants.oscillates(value) else constants.to_sympy(value).evalf(15)
        return Asymptote(number, scale.to_sympy(S), scale.growth())
    except Undecidable:
        return None
