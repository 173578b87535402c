"""A tail as numbers on the whole line: the true loss, or the tail joined to a constant gradient."""

from bisect import bisect_right
from fractions import Fraction

import numpy as np
import sympy as sp
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.parser import U, bounded
from asymptotics.formula.pieces import split
from asymptotics.numerics.precision import Array, Floats, ball
from asymptotics.problem.numeric.curvature import largest_curvature
from asymptotics.problem.numeric.junction import falls_throughout, find_junction
from asymptotics.problem.numeric.loss import log_loss
from asymptotics.problem.numeric.piece import FlatPiece, LevelPiece, NumericPiece, Piece
from asymptotics.problem.tail import Tail, minus_log


class NumericTail:
    """f and f′ everywhere. Piece k of f lies between `breaks[k - 1]` and `breaks[k]`."""

    def __init__(self, tail: Tail) -> None:
        tail.require_values()
        if tail.f is None:
            raise InputError(f"{tail.understood} has no tail: it is not falling for large u")
        self.tail = tail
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


def _loss_piece(pull: sp.Expr) -> Piece:
    if pull == 0:
        return FlatPiece()
    f = minus_log(pull)
    return NumericPiece(f, f.diff(U))
