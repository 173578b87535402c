"""Where a tail or a loss is real, smooth and monotone, and so where its junction is."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

import sympy as sp
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.parser import U
from asymptotics.formula.program import Program
from asymptotics.formula.zeros import GRID, signs
from asymptotics.numerics.precision import ball, precision

LAST_POWER = 60


def find_junction(f: sp.Expr, breaks: list[Fraction]) -> Fraction | None:
    """The junction of a tail whose formula is `f` past its last breakpoint."""
    rough = list(_rough_points(f))
    falling = [x for x, sign in signs(f.diff(U), U) if sign < 0]
    if not rough and not falling and not breaks:
        return None
    if falling and falling[-1] > 2 ** (LAST_POWER - 20):
        falling = []  # it never settles into rising
    faults = rough + falling
    guards = Program([guard for guard, _ in _guards(f)], U)
    for power in range(LAST_POWER):
        start = Fraction(2**power)
        clear = start >= max(breaks, default=0) and all(x < ball(start) for x in faults)
        with precision(128):  # a guard that is zero only up to rounding shows here
            if clear and not any(x.is_finite() and x.contains(0) for x in guards.at(start)):
                return start
    if breaks and breaks[-1] > 2 ** (LAST_POWER - 1):
        raise InputError(
            f"f is not smooth and rising before its last kink, which is past 2^{LAST_POWER - 1}"
        )
    raise InputError(f"f(u) = {f} is not real and smooth for large u")


def falls_throughout(loss: sp.Expr, low: Fraction | None, high: Fraction | None) -> bool:
    """Whether a loss is real, smooth and non-increasing between two breaks; None is infinity."""
    faults = [*_rough_points(loss), *(x for x, sign in signs(loss.diff(U), U) if sign > 0)]
    return not any(
        (low is None or x > ball(low)) and (high is None or x < ball(high)) for x in faults
    )


def defined_from(breaks: Sequence[Fraction], pieces: Sequence[sp.Expr]) -> arb | None:
    """The grid point after the last place where a loss is not real or has a pole, if it has one."""
    ends = [-arb.pos_inf(), *map(ball, breaks), arb.pos_inf()]
    faults = [
        x
        for piece, (low, high) in zip(pieces, pairwise(ends), strict=True)
        for x in _rough_points(piece)
        if low < x < high
    ]
    last = max(faults, default=arb.pos_inf())
    return next((x for x in GRID if x > last), None)


def _rough_points(f: sp.Expr) -> Iterator[arb]:
    """Grid points at which a guard fails, or just after which it does."""
    for guard, must_be_positive in _guards(f):
        points = signs(guard, U)
        yield from (x for x, sign in points if sign == 0 or (must_be_positive and sign < 0))
        if not must_be_positive:
            yield from (x for (x, before), (_, after) in pairwise(points) if before * after < 0)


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
