"""A loss and its slope straight from the formula, with no tail: ℓ′ may be zero or positive.

At a breakpoint the formula on its right holds, so the hinge has the slope 0 at u = 1.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb, ctx

from asymptotics.formula.evaluate import SLACK, Formulas, compile_expr
from asymptotics.formula.floats import run_floats
from asymptotics.formula.parser import U, bounded
from asymptotics.formula.pieces import split
from asymptotics.formula.zeros import signs
from asymptotics.numerics.precision import Array, Floats, ball, balls, precision
from asymptotics.problem.numeric.junction import falls_throughout
from asymptotics.problem.numeric.kink import KINK_BITS, Kink

TIE_BITS = 10
"""A margin within 2**this roundings of a breakpoint is on it. Decimal rows and steps often land
exactly there, and rounding would otherwise choose the side."""
FLOAT_TIE = 2.0 ** (TIE_BITS - 53)
BALL_TIE_BITS = 48
"""The same in balls, which have bits to spare, and whose shadow has larger errors."""
_ROUNDINGS = 256
"""A float whose error bound is more roundings of |value| + |u·value′| than this is redone."""
_GRID = np.sinh(np.linspace(-1, 1, 801) * np.arcsinh(64))
_FAR = 3**41


class FormulaLoss:
    """ℓ and ℓ′ on arrays of floats or of exact balls; nan where they are not real."""

    def __init__(self, loss: sp.Expr) -> None:
        self.breaks, self._pieces, self.is_strictly_decreasing = bounded(_lay_out, loss)
        self._float_breaks = np.array([float(x) for x in self.breaks])

    def values(self, u: Array) -> Array:
        return self._derivative(u, 0)

    def slopes(self, u: Array, pieces: Array | None = None) -> Array:
        """`pieces` chooses each entry's formula."""
        return self._derivative(u, 1, pieces)

    @property
    def is_real_far_out(self) -> bool:
        with precision(128):
            return bool(self._pieces[-1][0].plain.at(_FAR)[0].is_finite())

    @cached_property
    def kinks(self) -> list[Kink]:
        with precision(KINK_BITS):
            found = [
                Kink.between(x, k, *(-piece[1].plain.at(x)[0] for piece in self._pieces[k : k + 2]))
                for k, x in enumerate(self.breaks)
            ]
        return [each for each in found if each]

    def curvature(self, margins: Floats, spread: float) -> arb:
        """The largest |ℓ″| on a grid of the margins that descent from these can reach.

        Those are where one row's loss, above the least, is at most `spread` times that of all rows.
        A loss with a kink has none, and counts as having at least 1. So does a straight one.
        """
        points = np.union1d(_GRID, margins)
        with np.errstate(all="ignore"):
            losses, bends = self.values(points), np.abs(self._derivative(points, 2))
            above = losses - np.min(losses, where=np.isfinite(losses), initial=np.inf)
            reached = above <= spread * above[np.searchsorted(points, margins)].sum()
        largest = float(np.max(bends, where=reached & np.isfinite(bends), initial=0))
        return arb(max(largest, 1) if self.kinks else largest or 1)

    def _derivative(self, u: Array, order: int, pieces: Array | None = None) -> Array:
        flat = u.ravel()
        evaluate = _in_balls if u.dtype == object else _in_floats
        if not self.breaks:
            return evaluate(self._pieces[0][order], flat).reshape(u.shape)
        chosen = self.locate(flat) if pieces is None else np.broadcast_to(pieces, u.shape).ravel()
        found = np.empty_like(flat)
        for k, piece in enumerate(self._pieces):
            if (inside := chosen == k).any():
                found[inside] = evaluate(piece[order], flat[inside])
        return found.reshape(u.shape)

    def locate(self, u: Array) -> Array:
        if u.dtype != object:
            edges = self._float_breaks - FLOAT_TIE * (1 + np.abs(self._float_breaks))
            return np.searchsorted(edges, u, side="right")
        tie = arb(2) ** (BALL_TIE_BITS - ctx.prec)
        edges = [(x - tie * (1 + abs(x))).mid() for x in balls(self.breaks)]
        return np.array([sum(x >= edge for edge in edges) for x in u.tolist()])


def _in_floats(formula: Formulas, u: Floats) -> Floats:
    (value, error), (slope, _) = run_floats(formula.plain, u)
    trusted = error <= _ROUNDINGS * (np.abs(value) + np.abs(u * slope)) + 1e-290
    if not (trusted := trusted & np.isfinite(value)).all():
        with precision(64):
            value[~trusted] = _in_balls(formula, balls(u[~trusted])).astype(float)
    return value


def _in_balls(formula: Formulas, u: Array) -> Array:
    points, bits = u.tolist(), ctx.prec
    found = np.empty(len(points), object)
    for k, (x, *values) in enumerate(zip(points, *formula.plain.run(points), strict=True)):
        if not _is_accurate(x, values, bits):
            values = list(formula.refine(x, values, _is_accurate)[0])
        found[k] = values[0].mid() if values[0].is_finite() else arb.nan()
    return found


def _is_accurate(x: arb, values: Sequence[arb], bits: int) -> bool:
    """As accurate as the rounding of x allows; beside a zero, no relative accuracy can be had."""
    value, slope = values
    if value.rel_accuracy_bits() >= bits - SLACK:
        return value.is_finite()
    return bool(value.rad() * arb(2) ** (bits - SLACK) <= abs(x * slope))


def _lay_out(loss: sp.Expr) -> tuple[list[Fraction], list[list[Formulas]], bool]:
    """The breaks; ℓ, ℓ′ and ℓ″ on each piece, each with its derivative; whether ℓ′ < 0 on all."""
    breaks, formulas = split(loss, U)
    pieces = [[Formulas([x.diff(U, k), x.diff(U, k + 1)], U) for k in range(3)] for x in formulas]
    with precision(320):
        falling = all(map(_falls_strictly, formulas, [None, *breaks], [*breaks, None]))
    return breaks, pieces, falling


def _falls_strictly(loss: sp.Expr, low: Fraction | None, high: Fraction | None) -> bool:
    slope, ends = loss.diff(U), [ball(x) for x in (low, high) if x is not None]
    flat = (x for x, sign in signs(slope, U) if sign == 0)
    return (
        falls_throughout(loss, low, high)
        and all(compile_expr(slope, U)(x) < 0 for x in ends)
        and not any((low is None or x > ends[0]) and (high is None or x < ends[-1]) for x in flat)
    )
