"""A formula with Piecewise, Abs, Max or Min, cut into smooth pieces."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, pairwise

import sympy as sp
from sympy.core.relational import Relational

from asymptotics.errors import InputError
from asymptotics.formula.program import Program
from asymptotics.formula.zeros import crossings, turns_past_grid
from asymptotics.numerics.precision import precision

MAX_BREAKS = 16
BRANCHING = (sp.Piecewise, sp.Abs, sp.Max, sp.Min)
_TOO_MANY = f"the formula changes branch at more than {MAX_BREAKS} points"


def split(expr: sp.Expr, variable: sp.Symbol) -> tuple[list[Fraction], list[sp.Expr]]:
    """The ascending breakpoints, and the formula before, between and after them."""
    ends, switches = list[Fraction](), _switches(expr)
    while new := {x for switch in switches for x in _roots(switch, variable, ends)} - {*ends}:
        if len(ends := sorted({*ends, *new})) > MAX_BREAKS:
            raise InputError(_TOO_MANY)
        switches = {switch for switch in switches if switch.has(*BRANCHING)}
    last = _between(ends)[-1]
    if any(turns_past_grid(_branch_at(x, variable, last), variable) for x in _switches(expr)):
        raise InputError("the formula changes branch past 1e1233, which is the limit")
    pieces = [_branch_at(expr, variable, point) for point in _between(ends)]
    kept = [k for k in range(len(ends)) if pieces[k] != pieces[k + 1]]
    return [ends[k] for k in kept], [pieces[0], *(pieces[k + 1] for k in kept)]


def _between(ends: list[Fraction]) -> list[Fraction]:
    """A point before, between and after them."""
    edges = [ends[0] - abs(ends[0]) - 1, *ends, ends[-1] + abs(ends[-1]) + 1] if ends else []
    return [(3 * a + 4 * b) / 7 for a, b in pairwise(edges)] or [Fraction(9, 7)]


def _roots(switch: sp.Expr, variable: sp.Symbol, ends: list[Fraction]) -> Iterator[Fraction]:
    """A switch that has branches itself is searched one branch at a time, so that a narrow dip
    about a corner is not missed."""
    ends = ends if switch.has(*BRANCHING) else []
    edges: list[Fraction | float] = [-math.inf, *ends, math.inf]
    for point, (low, high) in zip(_between(ends), pairwise(edges), strict=True):
        if (roots := crossings(_branch_at(switch, variable, point), variable, MAX_BREAKS)) is None:
            raise InputError(_TOO_MANY)
        yield from (x for x in roots if low < x < high)


def last_piece(expr: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """The formula for all large values. Branches stay if a parameter could decide among them."""
    if all(switch.free_symbols <= {variable} for switch in _switches(expr)):
        return split(expr, variable)[1][-1]
    expr = expr.rewrite(sp.Piecewise)
    slopes = {test: (test.lhs - test.rhs).diff(variable) for test in expr.atoms(Relational)}
    return expr.xreplace(
        {test: test.func(slope, 0) for test, slope in slopes.items() if slope.is_number and slope}
    )


def _switches(expr: sp.Expr) -> set[sp.Expr]:
    """The expressions whose signs choose the branches."""
    found = {node.args[0] for node in expr.atoms(sp.Abs)}
    found |= {test.lhs - test.rhs for test in expr.atoms(Relational)}
    return found | {a - b for n in expr.atoms(sp.Max, sp.Min) for a, b in combinations(n.args, 2)}


def _branch_at(expr: sp.Expr, variable: sp.Symbol, point: Fraction) -> sp.Expr:
    def positive(test: sp.Basic) -> bool:
        with precision(320):
            return Program([test], variable).at(point)[0] > 0

    def choose(node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Piecewise):
            return next((value for value, test in node.args if positive(test)), sp.nan)
        if isinstance(node, sp.Abs):
            return node.args[0] if positive(node.args[0]) else -node.args[0]
        best = node.args[0]
        for other in node.args[1:]:
            if positive(other - best) == isinstance(node, sp.Max):
                best = other
        return best

    return expr.replace(lambda node: isinstance(node, BRANCHING), choose)
