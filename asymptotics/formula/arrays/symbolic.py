"""Entrywise formulas, to and from SymPy. So a function and its derivative are each defined once."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import sympy as sp

from asymptotics.errors import InputError
from asymptotics.formula import functions
from asymptotics.formula.arrays.graph import (
    ENTRYWISE,
    SMOOTH,
    Node,
    constant,
    entrywise,
    is_zero,
    ordered,
)
from asymptotics.formula.program import Program

X = sp.Symbol("x", real=True)

_IN_NODES: Mapping[str, Callable[..., Node]] = {
    ">": lambda a, b: b < a,
    ">=": lambda a, b: entrywise("<=", b, a),
    "!=": lambda a, b: is_zero(entrywise("==", a, b)),
    "And": lambda a, b: a * b,
    "Or": lambda a, b: entrywise("Max", a, b),
    "Not": is_zero,
    "E": lambda: entrywise("exp", 1),
    "pi": lambda: entrywise("atan", 1) * 4,
    "nan": lambda: entrywise("log", -1),
}


def _piecewise(condition: Any, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    return functions.piecewise((then, condition), (otherwise, sp.true))


_IN_SYMPY: Mapping[str, Callable[..., Any]] = {
    "add": lambda a, b: functions.build(sp.Add, a, b),
    "subtract": lambda a, b: functions.build(sp.Add, a, functions.negate(b)),
    "multiply": lambda a, b: functions.build(sp.Mul, a, b),
    "divide": functions.divide,
    "negate": functions.negate,
    "root": lambda a: functions.call("sqrt", [a]),
    "sign": lambda a: _piecewise(a < 0, -sp.S.One, sp.S.One),
    "<": sp.Lt,
    "<=": sp.Le,
    "ITE": _piecewise,
}


def operation(name: str, *args: Node) -> Node:
    """Any operation of a scalar `Program`, entry by entry."""
    if name in _IN_NODES:
        return _IN_NODES[name](*args)
    if name not in ENTRYWISE:
        raise InputError(f"{name} cannot be taken of an array")
    return entrywise(name, *args)


def from_sympy(expr: sp.Expr, values: Mapping[sp.Symbol, Node]) -> Node:
    program = Program([expr], *values)
    slots = dict(enumerate(values.values())) | {k: constant(x) for k, x in program.numbers}
    for slot, name, reads in (*program.setup, *program.steps):
        slots[slot] = operation(name, *(slots[k] for k in reads))
    return slots[program.outputs[0]]


def to_sympy(output: Node, symbols: Mapping[Node, sp.Expr]) -> sp.Expr:
    """Of single numbers. It is built under the limits of a typed formula."""
    made: dict[Node, Any] = dict(symbols)
    for each in (each for each in ordered([output]) if each not in symbols):
        args = [made[arg] for arg in each.args]
        for k in range(each.op == "ITE", len(args)):
            args[k] = _as_number(args[k])
        if each.op == "ITE" and isinstance(args[0], sp.Expr):
            args[0] = args[0] > 0
        if each.number is not None:
            made[each] = sp.Rational(each.number)
        elif each.op in _IN_SYMPY:
            made[each] = _IN_SYMPY[each.op](*args)
        elif not each.shape and (name := functions.function_name(each.op)):
            made[each] = functions.call(name, args)
        else:
            raise InputError(f"it uses {each.op}, which a formula in one number cannot")
    return _as_number(made[output])


def _as_number(value: Any) -> sp.Expr:
    return value if isinstance(value, sp.Expr) else _piecewise(value, sp.S.One, sp.S.Zero)


@cache
def slope_of(name: str) -> sp.Expr:
    """The derivative in `X` of a smooth function."""
    assert name in SMOOTH
    return functions.call(name, [X]).diff(X)
