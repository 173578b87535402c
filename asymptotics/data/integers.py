"""A matrix of integers of any size, stored whole or by its nonzero entries.

The entries are int64 where all of them fit, and otherwise Python's integers. Only `written_out`
gives them in a form that is safe for any arithmetic.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat

from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.exact import integer_array
from asymptotics.numerics.precision import Array, Floats, dense, to_array, to_matrix

EXACT_FLOAT = 2**53
"""Integers below this are float64 numbers."""
_FITS = 2**62
_BLOCK_CELLS = 1_000_000
_FEW = 200
_FEWEST_SPARSE_CELLS, _MOST_DENSITY = 100_000, 0.25


class Column(NamedTuple):
    """The entries in these ascending rows, the others being zero; with None, in every row."""

    values: Array
    rows: Array | None = None

    def whole(self, count: int) -> Array:
        if self.rows is None:
            return self.values
        whole = np.zeros(count, self.values.dtype)
        whole[self.rows] = self.values
        return whole

    def key(self) -> bytes:
        """The places and values of its nonzero entries, however it is stored."""
        kept = np.flatnonzero(self.values)
        rows, values = kept if self.rows is None else self.rows[kept], compact(self.values[kept])
        large = values.dtype == object
        entries = str(values.tolist()).encode() if large else values.astype("<i8").tobytes()
        return b":%d:" % len(rows) + rows.astype("<i8").tobytes() + entries


def largest(values: Array) -> int:
    """The greatest size of these integers."""
    return max(int(values.max(initial=0)), -int(values.min(initial=0)))


def compact(values: Array) -> Array:
    return values.astype(np.int64 if largest(values) < _FITS else object, copy=False)


def product(left: Array, right: Array) -> Array:
    """Entry by entry, without overflow."""
    if object not in (left.dtype, right.dtype) and largest(left) * largest(right) < _FITS:
        return left * right
    return compact(left.astype(object, copy=False) * right.astype(object, copy=False))


def common_factor(values: Array) -> int:
    if values.dtype == object:
        return math.gcd(*values)
    return 1 if np.gcd.reduce(values[:_FEW]) == 1 else int(np.gcd.reduce(values))


@dataclass(frozen=True, eq=False)
class Integers:
    values: Array = field(repr=False)

    @staticmethod
    def of_columns(columns: Iterable[Column], count: int) -> "Integers":
        """It is sparse if some of the columns are, and it is large and mostly zero."""
        given = list(columns)
        cells, stored = count * len(given), sum(len(column.values) for column in given)
        if cells < _FEWEST_SPARSE_CELLS or stored > _MOST_DENSITY * cells:
            return Integers(np.array([column.whole(count) for column in given]).T)
        rows = [np.arange(count) if column.rows is None else column.rows for column in given]
        places = np.concatenate(rows), np.repeat(np.arange(len(given)), list(map(len, rows)))
        values = np.concatenate([column.values for column in given])
        return SparseIntegers(values, *places, (count, len(given)))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Without what is cached."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def transposed(self) -> "Integers":
        return Integers(self.values.T)

    def take(self, rows: Array) -> "Integers":
        return Integers(self.values[rows])

    def take_columns(self, columns: Array) -> "Integers":
        return self.transposed().take(columns).transposed()

    def columns(self) -> Iterator[Column]:
        return map(Column, self.values.T)

    def written_out(self) -> Array:
        """As an array of Python's integers."""
        return self.values.astype(object)

    def by_row(self, factors: Array) -> Array:
        """From a value for each row, to one for each of `values`."""
        return factors[:, None]

    def by_column(self, factors: Array) -> Array:
        return factors

    def holding(self, values: Floats) -> Any:
        """A NumPy or SciPy array with these in the places of `values`."""
        return values

    def with_rows_times(self, factors: Array) -> "Integers":
        return replace(self, values=product(self.values, self.by_row(compact(factors))))

    def with_columns_times(self, factors: Array) -> "Integers":
        factors = compact(np.where(self.sizes > 0, factors, 1))
        return replace(self, values=product(self.values, self.by_column(factors)))

    @cached_property
    def sizes(self) -> Array:
        """The largest size of an entry of each column."""
        highest, lowest = self.values.max(axis=0, initial=0), self.values.min(axis=0, initial=0)
        return np.maximum(highest, -lowest).astype(object)

    def quotients(self, above: Array, below: Array) -> Any:
        """Each column times a ratio of integers, correctly rounded to float64."""
        if max(largest(self.sizes * above), largest(above), largest(below)) < EXACT_FLOAT:
            floats = self.values.astype(float, "C")
            floats *= above.astype(float)
            floats /= below.astype(float)
            return floats
        floats = np.empty(self.shape)
        for j, column in enumerate(self.values.T):
            check_time()
            exact = max(self.sizes[j] * above[j], below[j]) < EXACT_FLOAT
            floats[:, j] = column.astype(float if exact else object) * above[j] / below[j]
        return floats

    def times(self, vectors: Array, kind: Any) -> Array:
        """X·v for each row v of `vectors`, whose entries are those of this kind of FLINT matrix."""
        return to_array(self._kept(kind) * to_matrix(vectors.T, kind)).T

    def combined(self, weights: Array, kind: Any) -> Array:
        """Σ weights[n]·xₙ, likewise."""
        return to_array(to_matrix(weights, kind) * self._kept(kind))

    def kernel(self) -> fmpz_mat:
        """X·Xᵀ."""
        count, used = len(self), np.flatnonzero(self.sizes)
        if (self.sizes**2).sum() < EXACT_FLOAT:
            rough = self.holding(self.values.astype(float))
            return to_matrix(dense(rough @ rough.T).astype(np.int64), fmpz_mat)
        kernel = fmpz_mat(count, count)
        for columns in np.array_split(used, 1 + count * len(used) // _BLOCK_CELLS):
            check_time()
            block = to_matrix(self.take_columns(columns).written_out(), fmpz_mat)
            kernel += block * block.transpose()
        return kernel

    def with_same_relations(self) -> Array:
        """An array, as narrow as is cheap, whose rows have the same linear relations as these."""
        used = np.flatnonzero(self.sizes)
        if len(used) > 2 * len(self):
            return integer_array(self.kernel())
        return self.take_columns(used).written_out()

    def _kept(self, kind: Any) -> Any:
        if kind not in self._matrices:
            self._matrices[kind] = kind(to_matrix(self.values, fmpz_mat))
        return self._matrices[kind]

    @cached_property
    def _matrices(self) -> dict[Any, Any]:
        return {}


@dataclass(frozen=True, eq=False)
class SparseIntegers(Integers):
    """`values[k]` stands in row `in_row[k]` and column `in_column[k]`."""

    in_row: Array = field(repr=False)
    in_column: Array = field(repr=False)
    extent: tuple[int, int]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extent

    def transposed(self) -> Integers:
        return SparseIntegers(self.values, self.in_column, self.in_row, self.extent[::-1])

    def take(self, rows: Array) -> Integers:
        found = self._places[rows].tocoo()
        return SparseIntegers(self.values[found.data - 1], found.row, found.col, found.shape)

    def columns(self) -> Iterator[Column]:
        places = self._places.tocsc()
        values, rows = self.values[places.data - 1], places.indices
        for start, end in zip(places.indptr[:-1], places.indptr[1:], strict=True):
            yield Column(values[start:end], rows[start:end])

    def written_out(self) -> Array:
        whole = np.zeros(self.extent, object)
        whole[self.in_row, self.in_column] = self.values
        return whole

    def by_row(self, factors: Array) -> Array:
        return factors[self.in_row]

    def by_column(self, factors: Array) -> Array:
        return factors[self.in_column]

    def holding(self, values: Array) -> Any:
        from scipy.sparse import csr_array

        return csr_array((values, (self.in_row, self.in_column)), self.extent)

    @cached_property
    def sizes(self) -> Array:
        sizes = np.zeros(self.extent[1], self.values.dtype)
        np.maximum.at(sizes, self.in_column, np.abs(self.values))
        return sizes.astype(object)

    def quotients(self, above: Array, below: Array) -> Any:
        exact = self.values.astype(object) * self.by_column(above)
        return self.holding((exact / self.by_column(below)).astype(float))

    def times(self, vectors: Array, kind: Any) -> Array:
        sums = np.full((len(self), len(vectors)), kind(1, 1)[0, 0], object)
        np.add.at(sums, self.in_row, vectors.T[self.in_column] * self._objects[:, None])
        return sums.T

    def combined(self, weights: Array, kind: Any) -> Array:
        return self._transposed.times(weights, kind)

    @cached_property
    def _transposed(self) -> Integers:
        return self.transposed()

    @cached_property
    def _objects(self) -> Array:
        return self.values.astype(object)

    @cached_property
    def _places(self) -> Any:
        """Each entry's index into `values`, plus one."""
        return self.holding(np.arange(1, len(self.values) + 1))
