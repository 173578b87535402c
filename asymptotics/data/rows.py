"""Rows as a matrix of floats or of balls: stored, or formed on demand from points and classes.

With K classes, w is a K × p matrix written class by class. A point x of class y has one row for
each other class k, (e_y − e_k) ⊗ x, whose margin is the score of y less the score of k.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from flint import arb_mat

from asymptotics.data.integers import Integers, SparseIntegers
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Float32Products
from asymptotics.numerics.precision import Array, Floats, dense, midpoints
from asymptotics.numerics.spectrum import largest_eigenvalue
from asymptotics.numerics.threads import parts, shared

_MOST_DIRECT = 200
"""The order of a matrix, past which one eigenvalue is quicker found by iteration."""
_LARGE, _TALL = 200_000, 2_000_000
"""Numbers of entries."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each row: its point, that point's class, and the class that the point is set against."""

    classes: int
    points: Array
    own: Array
    rival: Array

    @classmethod
    def of(cls, labels: Array, classes: int) -> "Pairs":
        """Point by point, with the rivals in ascending order."""
        points, rival = np.nonzero(labels[:, None] != np.arange(classes))
        return cls(classes, points, labels[points], rival)

    def take(self, indices: Array) -> tuple[Array, "Pairs"]:
        """The points that these rows are made of, and the rows in terms of those points alone."""
        used, points = np.unique(self.points[indices], return_inverse=True)
        return used, Pairs(self.classes, points, self.own[indices], self.rival[indices])

    def written_out(self, values: Array) -> Array:
        """The rows, from the points' values, in any number type."""
        x, each = values[self.points], np.arange(len(self.points))
        zero = type(values.flat[0])(0) if values.size else 0
        rows = np.full((len(x), self.classes, values.shape[1]), zero, values.dtype)
        rows[each, self.own], rows[each, self.rival] = x, -x
        return rows.reshape(len(x), self.classes * values.shape[1])

    def integers(self, points: Integers) -> Integers:
        """The same for integers. Sparse points give sparse rows."""
        if not isinstance(points, SparseIntegers):
            return Integers(self.written_out(points.values))
        x, width = points.take(self.points), points.shape[1]
        assert isinstance(x, SparseIntegers)
        columns = [x.in_column + width * x.by_row(each) for each in (self.own, self.rival)]
        places = np.tile(x.in_row, 2), np.concatenate(columns)
        shape = len(x), self.classes * width
        return SparseIntegers(np.concatenate([x.values, -x.values]), *places, shape)


@dataclass(frozen=True, eq=False)
class ScaledColumns:
    """Integers, and a ball for each column's unit: a large matrix of balls that is not written out.

    It has the part of a SciPy sparse array's interface that a `RowMatrix` uses.
    """

    integers: Integers
    units: Array
    flipped: bool = False
    kind: Any = arb_mat
    """The FLINT matrix for products. With `fmpz_mat` the units are integers."""

    __array_ufunc__ = None  # so that NumPy leaves `array @ self` to `__rmatmul__`

    @property
    def shape(self) -> tuple[int, ...]:
        return self.integers.shape[:: -1 if self.flipped else 1]

    @property
    def T(self) -> "ScaledColumns":
        return replace(self, flipped=not self.flipped)

    def __getitem__(self, rows: Array) -> "ScaledColumns":
        return replace(self, integers=self.integers.take(rows))

    def __rmatmul__(self, left: Array) -> Array:
        if self.flipped:
            return self.integers.times(left * self.units, self.kind)
        return self.integers.combined(left, self.kind) * self.units

    def toarray(self) -> Array:
        whole = midpoints(self.integers.written_out() * self.units)
        return whole.T if self.flipped else whole


@dataclass(frozen=True, eq=False)
class RowMatrix:
    """X. Vectors come in batches, one to a row. Sizes and norms are for floats only.

    `values` is a NumPy array, a SciPy sparse array of floats, or `ScaledColumns`.
    """

    values: Any
    number: Arithmetic

    def margins(self, w: Array) -> Array:
        """X·w."""
        return self.number.matmul(w, self.values.T)

    def combine(self, weights: Array) -> Array:
        """Σ weights[n]·xₙ."""
        return self.number.matmul(weights, self.values)

    def multipliers(self) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
        """`margins` and `combine` for many products with few vectors. They drop the radii."""
        return self.number.multiplier(self.values.T), self.number.multiplier(self.values)

    def take(self, indices: Array) -> "RowMatrix":
        return replace(self, values=self.values[indices])

    def written_out(self) -> Array:
        return dense(self.values)

    def sparse(self) -> Any:
        """As a SciPy array."""
        from scipy.sparse import csr_array

        return csr_array(self.values)

    def largest_eigenvalue(self, weights: Floats, shares: Floats | None = None) -> float:
        """Of `gram(weights)`, less `coupling(weights, shares)` if there are shares."""
        if min(len(weights), len(self.used)) > _MOST_DIRECT:

            def times(w: Floats) -> Floats:
                margins = self.margins(w.reshape(1, -1))[0]
                margins -= 0 if shares is None else self.point_totals(shares * margins)
                return self.combine((weights * margins)[None])[0]

            return largest_eigenvalue(times, len(self.used))
        if len(weights) < len(self.used):
            roots = np.sqrt(weights)
            return float(np.linalg.eigvalsh(self.kernel() * np.outer(roots, roots))[-1])
        coupling = 0 if shares is None else self.coupling(weights, shares)
        return float(np.linalg.eigvalsh(self.gram(weights) - coupling)[-1])

    def point_totals(self, values: Floats) -> Floats:
        """For each row, the sum over the rows of its point."""
        return values

    def with_columns_times(self, factors: Floats | float) -> "RowMatrix":
        """Those of `values`."""
        scaled = self.values * factors
        return replace(self, values=scaled if isinstance(scaled, np.ndarray) else scaled.tocsr())

    def narrowed(self) -> tuple["RowMatrix", Array]:
        """Without the columns of `values` that are zero, and the entries of w that are left."""
        kept = np.ones(self.values.shape[0]) @ self._magnitudes > 0
        narrow = self if kept.all() else replace(self, values=self.values[:, np.flatnonzero(kept)])
        return narrow, np.flatnonzero(np.resize(kept, len(self.used)))

    def kernel(self) -> Array:
        """X·Xᵀ."""
        values = self.values.toarray() if isinstance(self.values, ScaledColumns) else self.values
        if self.number == FLOAT64 and isinstance(values, np.ndarray):
            return _square(values.T)
        return dense(self.number.matmul(values, values.T))

    def sizes(self, w: Floats) -> Floats:
        """Σ|xᵢwᵢ| for each row, which bounds the rounding error of its margin."""
        return self._magnitudes @ np.abs(w)

    def norms(self, order: float) -> Floats:
        if order == np.inf:
            return dense(self._magnitudes.max(axis=1)).ravel()
        if order == 2 and isinstance(self.values, np.ndarray):
            return np.sqrt(np.einsum("nj,nj->n", self.values, self.values))
        return (self._magnitudes**order).sum(axis=1) ** (1 / order)

    def column_sizes(self) -> Floats:
        """The largest size of an entry of each column."""
        return dense(self._magnitudes.max(axis=0)).ravel()

    def gram(self, weights: Array) -> Array:
        """Σ weights[n]·xₙxₙᵀ."""
        return _gram(self.values, weights, self.number)

    def coupling(self, left: Array, right: Array) -> Array:
        """Σ over points of (Σ left[n]·xₙ)(Σ right[n]·xₙ)ᵀ, the inner sums over a point's rows."""
        return self.gram(left * right)

    @property
    def is_tall(self) -> bool:
        values = self.values
        return (
            isinstance(values, np.ndarray) and values.size > _TALL and len(values) > values.shape[1]
        )

    @cached_property
    def in_float32(self) -> "RowMatrix":
        """For `margins` and `combine` alone, which take half the time if the matrix is large."""
        if not isinstance(self.values, np.ndarray) or self.values.size < _LARGE:
            return self
        scale = self.lengths.max()
        values = np.divide(self.values, scale, out=np.empty(self.values.shape, np.float32))
        return replace(self, values=values, number=Float32Products(scale=scale))

    @cached_property
    def squared_norm(self) -> float:
        """The largest eigenvalue of XᵀX."""
        return self.largest_eigenvalue(np.ones(len(self.lengths)))

    @cached_property
    def lengths(self) -> Floats:
        return self.norms(2)

    @cached_property
    def used(self) -> Array:
        """Which columns are not zero throughout."""
        return np.ones(self.values.shape[0]) @ self._magnitudes > 0

    @cached_property
    def _magnitudes(self) -> Floats:
        return abs(self.values)


@dataclass(frozen=True, eq=False)
class PairMatrix(RowMatrix):
    """`values` holds the points."""

    pairs: Pairs

    def margins(self, w: Array) -> Array:
        own, rival = self._scores(w, self.values)
        return own - rival

    def combine(self, weights: Array) -> Array:
        classes, width = self.pairs.classes, self.values.shape[1]
        spread = self._by_point(weights).reshape(len(weights) * classes, self._count)
        return self.number.matmul(spread, self.values).reshape(len(weights), classes * width)

    def multipliers(self) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
        exact = self.number.exact
        return lambda w: exact(self.margins(w)), lambda weights: exact(self.combine(weights))

    def take(self, indices: Array) -> "PairMatrix":
        used, pairs = self.pairs.take(indices)
        return PairMatrix(self.values[used], self.number, pairs)

    def written_out(self) -> Array:
        return self.pairs.written_out(dense(self.values))

    def kernel(self) -> Array:
        points = self.pairs.points
        signs = self._signs.astype(float if self.number == FLOAT64 else int)
        return super().kernel()[points].take(points, axis=1) * (signs @ signs.T)

    def sparse(self) -> Any:
        from scipy.sparse import hstack

        points = super().sparse()[self.pairs.points]
        return hstack([points * signs[:, None] for signs in self._signs.T], "csr")

    def point_totals(self, values: Floats) -> Array:
        return np.bincount(self.pairs.points, values)[self.pairs.points]

    def column_sizes(self) -> Floats:
        """Upper bounds."""
        return np.tile(super().column_sizes(), self.pairs.classes)

    def sizes(self, w: Floats) -> Floats:
        own, rival = self._scores(np.abs(w)[None], self._magnitudes)
        return (own + rival)[0]

    def norms(self, order: float) -> Floats:
        return (2 ** (1 / order) * super().norms(order))[self.pairs.points]

    def gram(self, weights: Array) -> Array:
        pairs, width = self.pairs, self.values.shape[1]
        gram = np.zeros((pairs.classes, width, pairs.classes, width), weights.dtype)
        for rows in self._by_classes:
            y, k, x = pairs.own[rows[0]], pairs.rival[rows[0]], self.values[pairs.points[rows]]
            block = _gram(x, weights[rows], self.number)
            for a, b, sign in ((y, y, 1), (k, k, 1), (y, k, -1), (k, y, -1)):
                gram[a, :, b] += sign * block
        return gram.reshape(pairs.classes * width, pairs.classes * width)

    def coupling(self, left: Array, right: Array) -> Array:
        spread = self._by_point(np.array([left, right]))
        size = self.pairs.classes * self.values.shape[1]
        a, b = (spread[:, :, None] * dense(self.values).T).reshape(2, size, self._count)
        return self.number.matmul(a, b.T)

    @cached_property
    def used(self) -> Array:
        involved = self._by_point(np.ones((1, len(self.pairs.own))))[0] != 0
        return (involved @ self._magnitudes > 0).ravel()

    def _by_point(self, weights: Array) -> Array:
        """Σ weights[n]·(e_y − e_k) over each point's rows, indexed by batch, class and point."""
        pairs, count = self.pairs, self._count
        spread = np.zeros((len(weights), pairs.classes * count), weights.dtype)
        for row, values in zip(spread, -weights, strict=True):
            row[self._places[1]] = values
        by_class = spread.reshape(len(weights), pairs.classes, count)
        by_class[:, self._labels, np.arange(count)] = -by_class.sum(axis=1)
        return by_class

    def _scores(self, w: Array, values: Any) -> tuple[Array, Array]:
        pairs = self.pairs
        scores = self.number.matmul(w.reshape(len(w) * pairs.classes, values.shape[1]), values.T)
        scores, (own, rival) = scores.reshape(len(w), pairs.classes * self._count), self._places
        return scores.take(own, axis=1), scores.take(rival, axis=1)

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """Of each row's two scores, among all those of one vector."""
        pairs = self.pairs
        return pairs.own * self._count + pairs.points, pairs.rival * self._count + pairs.points

    @property
    def _signs(self) -> Array:
        """e_y − e_k for each row."""
        unit = np.eye(self.pairs.classes, dtype=int)
        return unit[self.pairs.own] - unit[self.pairs.rival]

    @property
    def _count(self) -> int:
        return self.values.shape[0]

    @cached_property
    def _labels(self) -> Array:
        labels = np.zeros(self._count, int)
        labels[self.pairs.points] = self.pairs.own
        return labels

    @cached_property
    def _by_classes(self) -> list[Array]:
        """The rows of each pair of classes."""
        key = self.pairs.own * self.pairs.classes + self.pairs.rival
        order = np.argsort(key, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []


def _square(values: Floats) -> Floats:
    """VᵀV, of which BLAS forms half."""
    return reduce(
        np.add, shared(lambda k: values[k].T @ values[k], parts(values, values.shape[1] // 2))
    )


def _gram(values: Any, weights: Array, number: Arithmetic) -> Array:
    if (
        number == FLOAT64
        and isinstance(values, np.ndarray)
        and values.size > 50_000
        and (weights >= 0).all()
    ):
        return _square(values * np.sqrt(weights)[:, None])
    values = values.toarray() if isinstance(values, ScaledColumns) else values
    return dense(number.matmul(values.T * weights, values))
