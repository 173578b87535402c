"""The leading term of a formula in s = log t, as s → ∞. It settles how two rates compare."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from asymptotics.errors import InputError
from asymptotics.formula.parser import bounded
from asymptotics.numerics.precision import decimal, precision, to_mpf
from asymptotics.predict.symbolic.result import S
from asymptotics.series.constants import Symbolic, oscillates
from asymptotics.series.errors import Undecidable
from asymptotics.series.expansion import Expander
from asymptotics.series.series import Effort

TERMS = 6
"""Kept in each series, so that a few may cancel."""
DIGITS = 15


class Asymptote(NamedTuple):
    coefficient: sympy.Expr | None
    """None if it oscillates, with one sign."""
    scale: sympy.Expr
    growth: int
    """1, 0 or −1 as the scale tends to infinity, is 1 or tends to zero."""


def constant(value: arb) -> sympy.Expr:
    """A number as a symbol, named by its digits. Given a rational to a power p/q, SymPy would
    factor an integer of about q digits."""
    size = sympy.Symbol(decimal(abs(value), DIGITS), positive=True)
    return sympy.S.Zero if value.mid().is_zero() else size if value.mid() > 0 else -size


def as_float(value: arb, digits: int) -> sympy.Float:
    """Not by way of text, from which SymPy would write out a number such as exp(1e11) in full."""
    return sympy.Float(to_mpf(value), digits)


@lru_cache(maxsize=4096)
def asymptote(formula: sympy.Expr, divisor: sympy.Expr = sympy.S.One) -> Asymptote | None:
    """None if it cannot be found. Every symbol but s is a `constant`."""
    try:
        return bounded(_asymptote, formula, divisor)
    except InputError:
        return None


def _asymptote(formula: sympy.Expr, divisor: sympy.Expr) -> Asymptote | None:
    formula /= divisor
    values = {x: fmpq(*Fraction(x.name).as_integer_ratio()) for x in formula.free_symbols - {S}}
    expand = Expander(S, Effort(TERMS), values)
    try:
        series = expand(expand.eventual(formula))
        if not series.sign():
            return None
        value, scale = series.lead
        size = value.value if isinstance(value, Symbolic) else value
        with precision(128):
            number = None if oscillates(value) else as_float(arb(size), DIGITS)
        return Asymptote(number, scale.to_sympy(S), scale.growth())
    except Undecidable:
        return None
