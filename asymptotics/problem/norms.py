"""The norms in which a margin can be measured and a steepest direction taken."""

import math
from abc import ABC, abstractmethod

import numpy as np
from flint import arb

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.precision import Array, ball_length


class Norm(ABC):
    name: str
    dual_order: float

    @abstractmethod
    def of(self, w: Array) -> arb:
        """‖w‖, for a vector of balls."""

    @abstractmethod
    def steepest(self, v: Array) -> tuple[Array, Array]:
        """For each row v, of any number type: ‖v‖_*, and a unit vector on which v attains it."""

    def longest_row(self, rows: RowMatrix) -> float:
        """In the dual norm."""
        return float(rows.norms(self.dual_order).max())

    def __reduce__(self) -> str:
        """Each norm has one instance, so `is` compares them, in any process."""
        return self.name.upper()


class EuclideanNorm(Norm):
    name, dual_order = "l2", 2

    def of(self, w: Array) -> arb:
        return ball_length(w)

    def steepest(self, v: Array) -> tuple[Array, Array]:
        size = np.sqrt(np.add.reduce(v * v, axis=1, keepdims=True))
        return size, v / size


class SumNorm(Norm):
    name, dual_order = "l1", math.inf

    def of(self, w: Array) -> arb:
        return sum(map(abs, w))

    def steepest(self, v: Array) -> tuple[Array, Array]:
        """The first coordinate wins a tie."""
        sizes = np.abs(v)
        largest = np.arange(v.shape[1]) == sizes.argmax(axis=1)[:, None]
        return sizes[largest][:, None], _signs(v) * largest


class MaxNorm(Norm):
    name, dual_order = "linf", 1

    def of(self, w: Array) -> arb:
        return max(map(abs, w), key=arb.mid)

    def steepest(self, v: Array) -> tuple[Array, Array]:
        return np.abs(v).sum(axis=1, keepdims=True), _signs(v)


def _signs(v: Array) -> Array:
    return (v > 0).astype(int) - (v < 0)


L2, L1, LINF = NORMS = EuclideanNorm(), SumNorm(), MaxNorm()
