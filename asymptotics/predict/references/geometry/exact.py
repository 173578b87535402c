"""Exact linear algebra on rows, with floats used only where a bound proves them right."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq, fmpz, fmpz_mat

from asymptotics.data.dataset import Dataset, Indices
from asymptotics.data.rank import independent
from asymptotics.data.rows import PairMatrix, RowMatrix, ScaledColumns
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.exact import column, to_float
from asymptotics.numerics.precision import Array, Floats, precision, to_array

_BLOCK_CELLS = 200_000
_EXACT = Balls(0)
"""It leaves products to `ScaledColumns`, so it rounds nothing."""
_UNDERFLOW = 1e-300
# A float margin is kept if its error bound is below this share of its distance from 1.
_TRUSTED = 1e-9


class Vector(NamedTuple):
    """Rationals over one positive denominator. Long ones are slow to bring to lowest terms."""

    above: Array
    below: fmpz

    @classmethod
    def of(cls, entries: Iterable[fmpq]) -> "Vector":
        above, below = column(entries).numer_denom()
        return cls(to_array(above).ravel(), below)

    def entries(self) -> list[fmpq]:
        return [fmpq(x, self.below) for x in self.above]

    def balls(self) -> Array:
        """At the current precision."""
        below = arb(self.below)
        return np.array([arb(x) / below for x in self.above], object)


class IntegerRows:
    """A dataset as an integer matrix over one denominator."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.denominator = math.lcm(*{unit.denominator for unit in dataset.units})
        self.multipliers = np.array(
            [u.numerator * (self.denominator // u.denominator) for u in dataset.column_units],
            object,
        )

    @cached_property
    def bits(self) -> int:
        """The size of the largest integer: how finely the data can nearly tie, to first order."""
        sizes = self.dataset.integers.sizes
        return int(sizes @ self.multipliers[: len(sizes)]).bit_length()

    def kernel(self, indices: Indices) -> fmpz_mat:
        """X·Xᵀ for these rows, times the square of the denominator."""
        return self.dataset.part(indices).with_columns_times(self.multipliers).kernel()

    def basis(self, indices: Indices) -> list[int]:
        """Those of these rows that make a basis of their span, the earlier preferred."""
        return [int(indices[i]) for i in independent(self.dataset.part(indices))]

    def originals(self, indices: Indices) -> list[int]:
        """For each of these rows, the first of them that it equals."""
        first: dict[bytes, int] = {}
        rows = self.dataset.part(indices).transposed().columns()
        return [first.setdefault(row.key(), int(n)) for n, row in zip(indices, rows, strict=True)]

    def combination(self, weights: Mapping[int, fmpq], factor: fmpq | int = 1) -> Vector:
        """The factor times Σ weights[n]·x_n."""
        (above, below), scale = Vector.of(weights.values()), fmpq(factor) / self.denominator
        if (common := scale.p.gcd(below)) > 1:
            scale, below = scale / common, below // common
        sums = self._matrix(list(weights)).combine(above[None])[0]
        return Vector(sums * scale.p, below * scale.q)

    def margins(self, w: Vector, indices: Indices) -> tuple[list[fmpz], fmpz]:
        """x_n·w for these rows, as numerators over one positive denominator."""
        dataset = self.dataset
        step = max(_BLOCK_CELLS * len(dataset.integers) // max(dataset.integers.values.size, 1), 1)
        margins: list[fmpz] = []
        for i in range(0, len(indices), step):
            check_time()
            margins.extend(self._matrix(indices[i : i + step]).margins(w.above[None])[0])
        return margins, w.below * self.denominator

    def excess(self, w: Vector) -> Floats:
        """x_n·w - 1 for every row, to nine digits or more, and with the exact sign."""
        excess, error = self._rough_excess(w)
        unsure = np.flatnonzero(~(error < _TRUSTED * np.abs(excess)))
        margins, one = self.margins(w, unsure)
        below = int(one)
        excess[unsure] = [to_float(int(margin - one), below) for margin in margins]
        return excess

    def violator(self, w: Vector, slack: float) -> int | None:
        """A row with x_n·w < 1 - slack, if there is one: the worst, up to rounding."""
        excess, error = self._rough_excess(w)
        worst = int(np.argmin(excess))
        if not excess[worst] < -slack - error[worst]:
            excess = self.excess(w)
            worst = int(np.argmin(excess))
        return worst if excess[worst] < -slack else None

    def _matrix(self, indices: Indices) -> RowMatrix:
        """These rows times the denominator. The rows of many classes are not written out."""
        dataset, chosen = self.dataset, np.asarray(indices, int)
        used, pairs = (chosen, None) if dataset.pairs is None else dataset.pairs.take(chosen)
        units = self.multipliers[: len(dataset.units)]
        points = ScaledColumns(dataset.integers.take(used), units, kind=fmpz_mat)
        return RowMatrix(points, _EXACT) if pairs is None else PairMatrix(points, _EXACT, pairs)

    def _rough_excess(self, w: Vector) -> tuple[Floats, Floats]:
        """The error bound is twice that of a dot product of rounded terms, summed in any order."""
        x = self.dataset.matrix
        with precision(128), np.errstate(all="ignore"):
            rough = w.balls().astype(float)
            size = x.sizes(np.abs(rough) + _UNDERFLOW) + _UNDERFLOW * np.abs(rough).sum() + 1
            return x.margins(rough[None])[0] - 1, (self.dataset.d + 4) * np.finfo(float).eps * size
