"""How fine the numbers of a claim and of its problem are.

Two constants that agree in all their known digits are taken to be equal. That is safe only if no
number given is so fine that it could part them further on, as 1 − 1e-100 does. The *detail* of a
number is the count of bits needed to tell it from a simpler one. A power of ten has none.
"""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache

import sympy as sp
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.exact import significant_parts
from asymptotics.numerics.precision import ball, log2_size, precision
from asymptotics.predict.setting import Setting

BITS = 4000
"""More than the range of a formula's constants."""
MOST_ENTRIES = 2000
"""Of the data, that are looked at."""


def detail_of(
    formula: sp.Basic,
    is_constant: Callable[[sp.Expr], bool] = lambda x: x.is_number,
    value: Callable[[sp.Expr], arb] = value_of,
) -> float:
    """Of its rationals, and of each constant that is very near to 1 or to one of its own parts."""
    found = [_significant_bits(Fraction(x.p, x.q)) for x in formula.atoms(sp.Rational)]
    with precision(BITS):
        for node in _constant_nodes(formula, is_constant):
            size, parts = abs(value(node)), (abs(value(part)) for part in node.args)
            gaps = (size / other - 1 for other in (arb(1), *parts))
            found += [-log2_size(gap) for gap in gaps if gap > 0 or gap < 0]
    return max(found, default=0)


@lru_cache(maxsize=4)
def detail_of_problem(setting: Setting) -> float:
    """Of the tail, and of the numbers on which the limit turns."""
    dataset = setting.dataset
    is_known = setting.has_margin and not (setting.overlap or setting.is_general)
    rows = setting.geometry.supports if is_known else range(dataset.n)
    rows = tuple(setting.point.supports.tolist()) if setting.is_general and setting.point else rows
    entries = dataset.exact(list(rows)[: max(MOST_ENTRIES // dataset.d, 2)]).entries()
    lists = entries, dataset.weights, dataset.offsets, setting.training.start
    details = (detail_of_numbers((each or ())[:MOST_ENTRIES]) for each in lists)
    return max(detail_of(sp.S(setting.tail.tail.f)), *details)


def _constant_nodes(formula: sp.Basic, is_constant: Callable[[sp.Expr], bool]) -> Iterator[sp.Expr]:
    """The constant terms of a sum count as one node."""
    for node in sp.preorder_traversal(formula):
        node = sp.Add(*filter(is_constant, node.args)) if node.is_Add else node
        combines = node.is_Add or node.is_Pow or node.is_Function
        if combines and not isinstance(node, sp.Piecewise) and is_constant(node):
            yield node


def detail_of_numbers(numbers: Iterable[object]) -> float:
    """Their sums need their whole range as well."""
    sizes = [abs(Fraction(str(x))) for x in numbers if x]
    if not sizes:
        return 0
    return max(map(_significant_bits, sizes)) + log2_size(ball(max(sizes) / min(sizes)))


def _significant_bits(number: Fraction) -> float:
    return sum(part.bit_length() - 1 for part in significant_parts(number))
