"""A loss or a tail as a Python function of the margin, turned into the formula one would type."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from asymptotics.errors import InputError
from asymptotics.formula.arrays.graph import Node, ordered, variable, within_limits
from asymptotics.formula.arrays.symbolic import to_sympy
from asymptotics.formula.arrays.tracing import Traced, Untraceable, is_rounded, node_of, tracing
from asymptotics.formula.parser import U, bounded, formula_text, parse_formula
from asymptotics.formula.program import Program
from asymptotics.numerics.precision import precision

MARGINS = (-2.3, -0.4, 0.3, 0.9, 1.7, 4.1, 9.2)
PARAMETER_VALUES = (0.6, 1.3)
"""The function and its formula are compared at these."""
LARGEST_DENOMINATOR = 1000
_UNITS = (sp.S.One, sp.pi, sp.E, sp.log(2), sp.log(10), *map(sp.sqrt, (2, 3, sp.pi, 2 * sp.pi)))


def formula_of(function: Callable[..., Any]) -> str:
    """Its further arguments that have no default are the formula's parameters."""
    names = _parameters(function)
    inputs = {variable("the margin"): U} | {variable(x): sp.Symbol(x, real=True) for x in names}
    try:
        with tracing(), np.errstate(all="ignore"):
            output = node_of(_called(function, names, [Traced(each) for each in inputs]))
            if output.shape or U.name in names:
                raise Untraceable("it must give one number, and have no parameter named u")
            within_limits([output])
            text = formula_text(bounded(to_sympy, output, inputs | _unrounded(output)))
            _compare(function, names, parse_formula(text))
    except Untraceable as reason:
        raise InputError(f"cannot turn the function into a formula: {reason}") from None
    return text


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        _, *others = inspect.signature(function).parameters.values()
    except ValueError:  # it is built in, or has no argument
        return []
    named = (x for x in others if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY))
    return [x.name for x in named if x.default is x.empty]


def _called(function: Callable[..., Any], names: list[str], values: list[Any]) -> Any:
    return function(values[0], **dict(zip(names, values[1:], strict=True)))


def _unrounded(output: Node) -> dict[Node, sp.Expr]:
    """What floats such as 1/3 and np.sqrt(2) stand for, if that is a simple multiple of a unit."""
    found: dict[Node, sp.Expr] = {}
    for each in (x for x in ordered([output]) if x.number and is_rounded(x.number)):
        for unit in (*_UNITS, *(1 / x for x in _UNITS)):
            ratio = each.number / Fraction(float(unit))  # type: ignore[operator]
            simple = ratio.limit_denominator(LARGEST_DENOMINATOR)
            if abs(simple) <= LARGEST_DENOMINATOR and abs(simple / ratio - 1) < 2**-50:
                found.setdefault(each, sp.Rational(simple) * unit)
    return found


def _compare(function: Callable[..., Any], names: list[str], formula: sp.Expr) -> None:
    program = Program([formula], U, *(sp.Symbol(name, real=True) for name in names))
    for margin in MARGINS:
        for first in PARAMETER_VALUES:
            point = [margin, *(first + k / 7 for k in range(len(names)))]
            with suppress(ArithmeticError), precision(128):
                truth = float(_called(function, names, list(map(np.float64, point))))
                found = float(program.at(*point)[0])
                if np.isfinite(truth) and not abs(found - truth) <= 1e-8 * (abs(truth) + 1e-6):
                    raise Untraceable(f"its trace has another value than it has at u = {margin}")
