"""Where a tail takes over from a constant gradient.

A tail that is real, smooth and increasing on the whole line has no junction. Otherwise the junction
is the first of 1, 2, 4, ... from which it is real, smooth and, if it ever is, non-decreasing.
A loss has none either, unless it is undefined or rises somewhere, as 1/u and exp(−u²) do.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import sympy as sp
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.parser import U
from asymptotics.formula.program import compile_program
from asymptotics.formula.zeros import signs
from asymptotics.numerics.precision import ball, precision

_LAST_POWER = 60


def find_junction(f: sp.Expr, last_break: Fraction | None) -> Fraction | None:
    """The junction of a tail whose formula is `f` past its last breakpoint."""
    rough = _rough_points(f)
    falling = [x for x, sign in signs(f.diff(U), U) if sign < 0]
    if not rough and not falling and last_break is None:
        return None
    if falling and falling[-1] > 2 ** (_LAST_POWER - 20):
        falling = []  # it never settles into rising
    faults = rough + falling
    guards = compile_program([guard for guard, _ in _guards(f)], U)
    for power in range(_LAST_POWER):
        start = Fraction(2**power)
        clear = start >= (last_break or 0) and all(x < ball(start) for x in faults)
        with precision(128):  # a guard that is zero only up to rounding shows here
            if clear and not any(
                value.is_finite() and value.contains(0) for value in guards.at(start)
            ):
                return start
    raise InputError(f"f(u) = {f} is not real and smooth for large u")


def falls_throughout(loss: sp.Expr, low: Fraction | None, high: Fraction | None) -> bool:
    """Whether a loss is real, smooth and non-increasing between two breaks; None is infinity."""
    faults = _rough_points(loss) + [x for x, sign in signs(loss.diff(U), U) if sign > 0]
    return not any(
        (low is None or x > ball(low)) and (high is None or x < ball(high)) for x in faults
    )


def _rough_points(f: sp.Expr) -> list[arb]:
    return [x for guard, signed in _guards(f) for x in _violations(guard, signed)]


def _guards(f: sp.Expr) -> Iterator[tuple[sp.Expr, bool]]:
    """Expressions that must not vanish for f to be smooth, and whether they must be positive."""
    for node in f.atoms(sp.Pow, sp.Function):
        x = node.args[0]
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            yield x, not node.exp.is_Integer
        elif isinstance(node, sp.log | sp.loggamma | sp.gamma):
            yield x, True
        elif isinstance(node, sp.tan):
            yield sp.cos(x), False
        elif isinstance(node, sp.acosh):
            yield x - 1, True
        elif isinstance(node, sp.atanh):
            yield 1 - x**2, True


def _violations(guard: sp.Expr, must_be_positive: bool) -> list[arb]:
    """Grid points at which the guard fails, or just after which it does."""
    points = signs(guard, U)
    if must_be_positive:
        return [x for x, sign in points if sign <= 0]
    crossed = [x for (x, before), (_, after) in pairwise(points) if before * after < 0]
    return crossed + [x for x, sign in points if sign == 0]
