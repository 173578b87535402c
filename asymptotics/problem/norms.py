"""The norms in which a margin can be measured and a steepest direction taken."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.precision import Array, Floats, ball_length

NULL_SINGULAR_VALUE = 1e-12
"""Relative to the largest. Under softmax one singular value of the gradient is always zero."""


class Norm(ABC):
    name: str
    dual_order: float
    any_arithmetic = True
    """False if `steepest` works on floats only."""

    @abstractmethod
    def of(self, w: Array) -> arb:
        """‖w‖, for a vector of balls."""

    @abstractmethod
    def steepest(self, v: Array) -> tuple[Array, Array]:
        """For each row v, of any number type: ‖v‖_*, and a unit vector on which v attains it."""

    def longest_row(self, rows: RowMatrix) -> float:
        """In the dual norm."""
        return float(rows.norms(self.dual_order).max())

    def on(self, dataset: Dataset) -> "Norm":
        """For the w of this dataset."""
        return self

    def __reduce__(self) -> str | tuple[type, tuple[int]]:
        """Each vector norm has one instance, so `is` compares them, in any process."""
        return self.name.upper()


class EuclideanNorm(Norm):
    name, dual_order = "l2", 2

    def of(self, w: Array) -> arb:
        return ball_length(w)

    def steepest(self, v: Array) -> tuple[Array, Array]:
        size = np.sqrt(np.add.reduce(v * v, axis=1, keepdims=True))
        return size, v / np.where(size == 0, 1, size)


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


@dataclass(frozen=True)
class SpectralNorm(Norm):
    """The largest singular value of w, as a matrix with a row for each class. Found in float64.

    Its dual is the sum of the singular values. A row of the data is a matrix of rank one, so there
    that sum is the Euclidean length.
    """

    classes: int = 1
    name, dual_order, any_arithmetic = "spectral", 2, False

    def on(self, dataset: Dataset) -> Norm:
        """With two classes w is one row, and this is its Euclidean norm."""
        return L2 if dataset.pairs is None else SpectralNorm(dataset.pairs.classes)

    def of(self, w: Array) -> arb:
        if (scale := ball_length(w).mid()).is_zero():
            return scale
        largest = np.linalg.norm((w / scale).astype(float).reshape(self.classes, -1), 2)
        return scale * arb(float(largest), (len(w) + 8) * 2.0**-52)

    def steepest(self, v: Array) -> tuple[Array, Array]:
        """The polar factor UVᵀ, where v = UΣVᵀ."""
        direction = self.mapped(v, lambda s: s > NULL_SINGULAR_VALUE * s[:, :1])
        return (v * direction).sum(axis=1, keepdims=True), direction

    def mapped(self, v: Floats, function: Callable[[Floats], Array]) -> Floats:
        """Each row of v, with this function of its descending singular values in their place."""
        left, values, right = np.linalg.svd(v.reshape(len(v), self.classes, -1), False)
        return ((left * function(values)[:, None]) @ right).reshape(v.shape)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return SpectralNorm, (self.classes,)


def _signs(v: Array) -> Array:
    return (v > 0).astype(int) - (v < 0)


L2, L1, LINF, SPECTRAL = NORMS = EuclideanNorm(), SumNorm(), MaxNorm(), SpectralNorm()
