"""f and f′ on one smooth piece of a tail, for arrays of any number type.

The weights exp(−f) need f to an absolute accuracy, so errors in f are measured against |f| + 1.
f′ is measured against its own size plus 1/(1 + max(u, 0)), the least slope that moves a weight.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from asymptotics.formula.evaluate import EXTRA_BITS, SLACK, Formulas
from asymptotics.formula.floats import run_floats
from asymptotics.formula.in_mpmath import values_at
from asymptotics.formula.parser import U
from asymptotics.formula.program import Program
from asymptotics.numerics.local_mpmath import context_of
from asymptotics.numerics.precision import Array, Floats, balls, precision

_ROUNDINGS = 48  # the running bound is pessimistic: true errors are a few units
_SLOPE_ROUNDINGS = 2**16
_MOST_CANCELLED = EXTRA_BITS[-1]
"""Terms as far apart as exp(u) and 1 can be told apart at no greater u."""


class NumericPiece:
    def __init__(self, f: sp.Expr) -> None:
        self._formulas = Formulas([f, f.diff(U)], U)

    def evaluate(self, u: Array) -> tuple[Array, Array]:
        """f and f′ on a flat array; nan where they are not real."""
        if u.dtype != object:
            with np.errstate(all="ignore"):
                return self._floats(u.astype(np.float64, copy=False))
        if context_of(u):
            f, slope = map(list, zip(*(values_at(self._formulas, x) for x in u), strict=True))
        else:
            f, slope = self._balls(u.tolist())
        return np.fromiter(f, object, len(f)), np.fromiter(slope, object, len(f))

    def values(self, u: Floats) -> Floats:
        """f alone, on a flat array. f′ may cancel where f does not, and then needs balls."""
        with np.errstate(all="ignore"):
            return self._floats(u, with_slope=False)[0]

    def _balls(self, points: list[arb]) -> tuple[list[arb], list[arb]]:
        f, slope = (list(column) for column in self._formulas.plain.run(points))
        bits = ctx.prec
        wanted = bits - SLACK
        wide = [
            k
            for k, (value, rate) in enumerate(zip(f, slope, strict=True))
            if (value.rel_one_accuracy_bits() < wanted or rate.rel_accuracy_bits() < wanted)
            and not _accurate(points[k], (value, rate), bits)
        ]
        if not wide:
            return f, slope
        for side in (1, -1):
            redo = [k for k in wide if side * points[k] > 1]
            if redo and (program := self._formulas.sided(side)):
                sizes = [points[k] if side > 0 else points[k].neg(exact=True) for k in redo]
                for k, value, rate in zip(redo, *program.run(sizes), strict=True):
                    f[k], slope[k] = value, rate
        for k in wide:
            if not _accurate(points[k], (f[k], slope[k]), bits):
                f[k], slope[k] = self._refined(points[k], f[k], slope[k], wanted)
        return f, slope

    def _refined(self, x: arb, f: arb, slope: arb, wanted: int) -> tuple[arb, arb]:
        may_cancel = 1 < abs(x) < _MOST_CANCELLED
        (f, slope), met = self._formulas.refine(x, (f, slope), _accurate, may_cancel)
        if met or not x.is_exact():
            return f, slope
        return (  # callers read midpoints, so a wide ball would mislead
            f if f.rel_one_accuracy_bits() >= wanted else arb.nan(),
            slope if _slope_accurate(x, slope, wanted) else arb.nan(),
        )

    def _floats(self, u: Floats, with_slope: bool = True) -> tuple[Floats, Floats]:
        f, slope, trusted = _attempt(self._formulas.plain, u, u, with_slope)
        if trusted.all():
            return f, slope
        for side in (1, -1):
            redo = np.flatnonzero(~trusted & (side * u > 1))
            if redo.size and (program := self._formulas.sided(side)):
                f[redo], slope[redo], trusted[redo] = _attempt(
                    program, side * u[redo], u[redo], with_slope
                )
        with precision(64):
            overflowed = np.flatnonzero(~trusted & (f == np.inf) & (slope == np.inf) & (u > 1))
            if overflowed.size:  # f rises there, so the least of them speaks for all
                least = self._balls([arb(u[overflowed].min())])
                trusted[overflowed] = all(float(column[0]) == np.inf for column in least)
            redo = np.flatnonzero(~trusted)
            exact = self._balls([arb(x) for x in u[redo].tolist()])
        f[redo], slope[redo] = ([float(value) for value in column] for column in exact)
        return f, slope


class LevelPiece:
    """Below a junction: f keeps the value that the piece `above` has there.

    With no such piece the loss itself is constant, and so has the weight exp(−∞).
    """

    def __init__(self, above: NumericPiece | None = None, junction: Fraction | None = None):
        self._above, self._junction = above, junction
        self._levels: dict[tuple[type, int], Any] = {}

    def evaluate(self, u: Array) -> tuple[Array, Array]:
        number, bits = (arb, ctx.prec) if u.dtype == object else (float, 64)
        number = context.mpf if (context := context_of(u)) else number
        if self._above and (number, bits) not in self._levels:
            with precision(bits):
                junction = (context.array if context else np.array)(balls([self._junction]))
                self._levels[number, bits] = self._above.evaluate(junction)[0][0]
        level = self._levels[number, bits] if self._above else math.inf
        return np.full(u.shape, number(level)), np.full(u.shape, number(0))

    def values(self, u: Floats) -> Floats:
        return self.evaluate(u)[0]


Piece = NumericPiece | LevelPiece


def _attempt(
    program: Program, points: Floats, u: Floats, with_slope: bool
) -> tuple[Floats, Floats, Array]:
    (f, f_error), (slope, slope_error) = run_floats(program, points)
    # Strict comparisons, so that an infinite value with its infinite error is not trusted.
    trusted = f_error < _ROUNDINGS * (np.abs(f) + 1)
    if with_slope:
        trusted &= slope_error < _SLOPE_ROUNDINGS * (np.abs(slope) + 1 / (1 + np.maximum(u, 0)))
    return f, slope, trusted


def _accurate(x: arb, values: Sequence[arb], bits: int) -> bool:
    wanted = min(bits, x.rel_one_accuracy_bits()) - SLACK
    return values[0].rel_one_accuracy_bits() >= wanted and _slope_accurate(x, values[1], wanted)


def _slope_accurate(x: arb, slope: arb, wanted: int) -> bool:
    return (slope * x if x > 1 else slope).rel_one_accuracy_bits() >= wanted
