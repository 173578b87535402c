"""A tail as numbers on the whole line: the true loss, or the tail joined to a constant gradient.

A tail that is real, smooth and increasing on the whole line has no junction. Otherwise the junction
is the first of 1, 2, 4, ... from which it is real, smooth and, if it ever is, non-decreasing.
A loss has none either, unless it is undefined or rises somewhere, as 1/u and exp(−u²) do.
"""

from bisect import bisect_right
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U, bounded
from asymptotics.formula.pieces import split
from asymptotics.formula.program import compile_program
from asymptotics.formula.zeros import signs
from asymptotics.numerics.precision import Array, Floats, ball, balls, precision
from asymptotics.problem.numeric.curvature import largest_curvature
from asymptotics.problem.numeric.integrals import log_loss, rough_log_loss
from asymptotics.problem.numeric.piece import FlatPiece, LevelPiece, NumericPiece, Piece
from asymptotics.problem.tail import Tail, minus_log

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


class NumericTail:
    """f and f′ everywhere. Piece k of f lies between `breaks[k - 1]` and `breaks[k]`."""

    def __init__(self, tail: Tail) -> None:
        tail.require_values()
        if tail.f is None:
            raise InputError(f"{tail.understood} has no tail: it is not falling for large u")
        self.tail, self._f = tail, tail.f
        self.junction, self.breaks, self._pieces = bounded(_lay_out, tail)

    def evaluate(self, u: Array, piece: Array | None = None) -> tuple[Array, Array]:
        """f(u) and f′(u), in u's shape and number type.

        `piece` chooses each entry's formula, which is then continued past the ends of its piece.
        """
        u = np.asarray(u)
        flat = u.ravel()
        if not self.breaks or not flat.size:
            f, slope = self._pieces[-1].evaluate(flat)
        else:
            chosen = (
                self._locate(flat) if piece is None else np.broadcast_to(piece, u.shape).ravel()
            )
            f, slope = self._by_piece(flat, chosen)
        return f.reshape(u.shape), slope.reshape(u.shape)

    def log_loss(self, u: arb) -> arb:
        """log ℓ(u) with ℓ(∞) = 0, to 12 decimal places; +inf if the integral diverges."""
        return log_loss(self.evaluate, self.breaks, ball(u))

    def rough_log_loss(self, u: arb) -> arb:
        """The same to nine places, which is quicker."""
        return rough_log_loss(self.evaluate, self.breaks, u)

    def exponential_form(self) -> tuple[arb, arb] | None:
        """(a, c), at the current precision, if f(u) = a·u + c on the whole line with a > 0."""
        if not self._is_straight:
            return None
        offset, rate = self.evaluate(balls([0]))
        return (rate[0], offset[0]) if rate[0] > 0 else None

    @cached_property
    def is_exponential(self) -> bool:
        """Whether ℓ is a constant times exp(−u)."""
        with precision(128):
            form = self.exponential_form()
        return form is not None and bool(form[0] == 1)

    @cached_property
    def oscillates(self) -> bool:
        """Whether f has a sine or cosine whose argument grows faster than log u."""
        phases = [each.args[0] for each in self._f.atoms(sp.sin, sp.cos)]
        with precision(64):
            return any(abs(compile_expr(phase, U)(arb(10) ** 12)) > 1e3 for phase in phases)

    @cached_property
    def _is_straight(self) -> bool:
        return not self.breaks and not self._f.diff(U).has(U)

    def curvature(self, margins: Floats) -> arb:
        """The largest |ℓ″|; if there is none, the largest where ℓ is below Σ ℓ(margins)."""
        return largest_curvature(self.evaluate, self.breaks, margins)

    def _locate(self, u: Array) -> Array:
        if u.dtype != object:
            return np.searchsorted([float(x) for x in self.breaks], u, side="right")
        breaks = [ball(x).mid() for x in self.breaks]
        return np.array([bisect_right(breaks, x.mid()) for x in u.tolist()])

    def _by_piece(self, u: Array, chosen: Array) -> tuple[Array, Array]:
        first, last = chosen.min(), chosen.max()
        if first == last:
            return self._pieces[first].evaluate(u)
        f, slope = np.empty((2, u.size), object if u.dtype == object else np.float64)
        for k in range(first, last + 1):
            inside = chosen == k
            f[inside], slope[inside] = self._pieces[k].evaluate(u[inside])
        return f, slope


def _lay_out(tail: Tail) -> tuple[Fraction | None, tuple[Fraction, ...], list[Piece]]:
    breaks, formulas = split(tail.f if tail.loss is None else tail.loss, U)
    if tail.loss is not None and all(
        map(falls_throughout, formulas, [None, *breaks], [*breaks, None])
    ):
        return None, tuple(breaks), [_loss_piece(-loss.diff(U)) for loss in formulas]
    f = formulas[-1] if tail.loss is None else minus_log(-formulas[-1].diff(U))
    junction = find_junction(f, breaks[-1] if breaks else None)
    piece = NumericPiece(f, f.diff(U))
    if junction is None:
        return None, (), [piece]
    return junction, (junction,), [LevelPiece(piece, junction), piece]


def _loss_piece(descent: sp.Expr) -> Piece:
    if descent == 0:
        return FlatPiece()
    f = minus_log(descent)
    return NumericPiece(f, f.diff(U))
