"""The norms in which a margin can be measured and a steepest direction taken."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.data.rows import RowMatrix
from asymptotics.formula.arrays import functions
from asymptotics.formula.arrays.graph import Node, constant, entrywise
from asymptotics.numerics.precision import Array, ball_length


class Norm(ABC):
    name: str
    dual_order: float

    @abstractmethod
    def of(self, w: Array) -> arb:
        """‖w‖, for a vector of balls."""

    @abstractmethod
    def formula(self, v: Node) -> Node:
        """‖v‖."""

    @abstractmethod
    def dual(self, v: Node) -> Node:
        """‖v‖_*."""

    @abstractmethod
    def steepest(self, v: Node) -> Node:
        """‖v‖_* times a unit vector u with u·v = ‖v‖_*."""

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

    def formula(self, v: Node) -> Node:
        return functions.norm(v)

    dual = formula

    def steepest(self, v: Node) -> Node:
        return v


class SumNorm(Norm):
    name, dual_order = "l1", math.inf

    def of(self, w: Array) -> arb:
        return sum(map(abs, w))

    def formula(self, v: Node) -> Node:
        return functions.total(entrywise("Abs", v))

    def dual(self, v: Node) -> Node:
        return LINF.formula(v)

    def steepest(self, v: Node) -> Node:
        """The first coordinate wins a tie."""
        ranks = constant(np.arange(v.size, 0.0, -1).reshape(v.shape))
        ranks *= entrywise("==", entrywise("Abs", v), self.dual(v))
        return v * entrywise("==", ranks, functions.largest(ranks))


class MaxNorm(Norm):
    name, dual_order = "linf", 1

    def of(self, w: Array) -> arb:
        return max(map(abs, w), key=arb.mid)

    def formula(self, v: Node) -> Node:
        return functions.largest(entrywise("Abs", v))

    def dual(self, v: Node) -> Node:
        return L1.formula(v)

    def steepest(self, v: Node) -> Node:
        return self.dual(v) * entrywise("sign", v)


@dataclass(frozen=True)
class SpectralNorm(Norm):
    """The largest singular value of w, as a matrix with a row for each class. Found in float64.

    Its dual is the sum of the singular values. A row of the data is a matrix of rank one, so there
    that sum is the Euclidean length.
    """

    classes: int = 1
    name, dual_order = "spectral", 2

    def on(self, dataset: Dataset) -> Norm:
        """With two classes w is one row, and this is its Euclidean norm."""
        return L2 if dataset.pairs is None else SpectralNorm(dataset.pairs.classes)

    def of(self, w: Array) -> arb:
        if (scale := ball_length(w).mid()).is_zero():
            return scale
        largest = np.linalg.norm((w / scale).astype(float).reshape(self.classes, -1), 2)
        return scale * arb(float(largest), (len(w) + 8) * 2.0**-52)

    def formula(self, v: Node) -> Node:
        return functions.spectral_norm(v)

    def dual(self, v: Node) -> Node:
        return functions.inner(v, functions.polar(v))

    def steepest(self, v: Node) -> Node:
        return self.dual(v) * functions.polar(v)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return SpectralNorm, (self.classes,)


L2, L1, LINF, SPECTRAL = NORMS = EuclideanNorm(), SumNorm(), MaxNorm(), SpectralNorm()
NAMED_NORMS = {norm.name: norm for norm in NORMS}
