"""A dataset: points, held exactly, and the rows that they give.

Entry j of point n is `integers[n, j] * units[j]`. A column's integers have no common factor and its
unit is positive, so equal numbers are stored alike however they were written. With two classes a
point is stored times its label, and is a row. With more, its rows are formed from it on demand.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from flint import arb_mat, ctx, fmpq, fmpq_mat

from asymptotics.data.columns import ExactColumn, of_ratios, reduced, standard
from asymptotics.data.integers import Column, Integers, compact
from asymptotics.data.rank import independent, rank
from asymptotics.data.rows import PairMatrix, Pairs, RowMatrix, ScaledColumns
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array, Floats, balls, dense, to_array, to_matrix

Indices: TypeAlias = Sequence[int] | Array

MOST_WRITTEN_OUT = 64_000_000
"""Entries, where sparse points or the rows of many classes have to be written out."""
FEW_ENTRIES = 5000
"""Up to here, rows of balls are quicker written out."""
DIGEST_OF_TEXT = 5_000_000
"""Entries up to which the digest is of the columns as text. Stored results depend on this."""


@dataclass(frozen=True)
class Reading:
    """What was read, and what was done to it."""

    source: str | None = None
    format: str | None = None
    features: tuple[str, ...] = ()
    label: str | None = None
    classes: tuple[str, ...] | None = None
    dropped_columns: tuple[str, ...] = ()
    bias: bool = False
    standardize: bool = False
    notes: tuple[str, ...] = ()
    weights: str | None = None
    """The name of the column of weights."""
    sample_weight: bool = False
    """Whether each point has a weight of its own."""
    class_weight: tuple[Fraction, ...] | None = None
    class_scale: tuple[Fraction, ...] | None = None
    class_offset: tuple[Fraction, ...] | None = None
    mean: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows x_n. The loss is Σ c·ℓ(x_n·w + ι), with the weight c and offset ι of each point.

    row_numbers:   for each point, from 1, as an editor or a spreadsheet shows the file
    labels:        ±1 for two classes; None for more, and for folded data
    divisor:       what the loss is divided by: for the mean, the points' total weight
    nonseparable:  whether rows that cannot be separated are accepted
    standardizing: for each column, the mean that was taken off and the factor after that
    """

    name: str
    integers: Integers = field(repr=False)
    units: tuple[Fraction, ...] = field(repr=False)
    row_numbers: Sequence[int] = field(repr=False)
    labels: Array | None = field(default=None, repr=False)
    start: tuple[Fraction, ...] | None = None
    reading: Reading = field(default=Reading(), repr=False)
    pairs: Pairs | None = field(default=None, repr=False)
    weights: tuple[Fraction, ...] | None = field(default=None, repr=False)
    offsets: tuple[Fraction, ...] | None = field(default=None, repr=False)
    divisor: Fraction = Fraction(1)
    nonseparable: bool = False
    standardizing: tuple[tuple[Fraction, Fraction], ...] = field(default=(), repr=False)

    @classmethod
    def from_columns(cls, columns: Iterable[ExactColumn], count: int, name: str) -> "Dataset":
        """From columns of `count` entries, taken one at a time to save memory."""
        integers, units = [], []
        for column, unit in columns:
            check_time()
            integers.append(column)
            units.append(unit)
        return cls(name, Integers.of_columns(integers, count), tuple(units), range(1, count + 1))

    @classmethod
    def from_rows(
        cls, rows: Iterable[Iterable[Any]], name: str = "data", start: Iterable[Any] | None = None
    ) -> "Dataset":
        """From folded rows of ints, Fractions, decimal strings or floats (read as they print)."""
        ratios = [[_fraction(cell).as_integer_ratio() for cell in row] for row in rows]
        if len({len(row) for row in ratios}) != 1 or not ratios[0]:
            raise InputError(f"{name}: needs one or more rows, all of the same length")
        dataset = cls.from_columns(map(of_ratios, zip(*ratios, strict=True)), len(ratios), name)
        return replace(dataset, start=None if start is None else tuple(map(_fraction, start)))

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.integers if self.pairs is None else self.pairs.points)

    @property
    def d(self) -> int:
        """The number of entries of w."""
        return len(self.column_units)

    @cached_property
    def column_units(self) -> tuple[Fraction, ...]:
        """Those of the rows."""
        return self.units * (1 if self.pairs is None else self.pairs.classes)

    @cached_property
    def owners(self) -> Array:
        """The point that each row belongs to."""
        return np.arange(self.n) if self.pairs is None else self.pairs.points

    @cached_property
    def total_weight(self) -> Fraction:
        return Fraction(sum(self.weights or [len(self.integers)]))

    @property
    def class_indices(self) -> Array:
        """Each point's class, as an index into their names; 0 for folded data."""
        if self.pairs is not None:
            return self.pairs.own[:: self.pairs.classes - 1]
        return np.zeros(self.n, int) if self.labels is None else (self.labels < 0).astype(int)

    @cached_property
    def matrix(self) -> RowMatrix:
        """The rows in float64, each entry correctly rounded."""
        above, below = np.array([unit.as_integer_ratio() for unit in self.units], object).T
        floats = self.integers.quotients(above, below)
        if isinstance(floats, np.ndarray):
            floats.flags.writeable = False
        if self.pairs is None:
            return RowMatrix(floats, FLOAT64)
        return PairMatrix(floats, FLOAT64, self.pairs)

    @cached_property
    def floats(self) -> Floats:
        """`matrix`, written out. Read-only."""
        self._require_entries(self.n, self.d)
        return self.matrix.written_out()

    @cached_property
    def points(self) -> Floats:
        """The points in float64, written out. With two classes they are the rows."""
        self._require_entries(*self.integers.shape)
        return dense(self.matrix.values)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the numbers that the loss is made of, whatever file they came from."""
        digest = hashlib.sha256()
        count, as_text = len(self.integers), math.prod(self.integers.shape) <= DIGEST_OF_TEXT
        for unit, column in zip(self.units, self.integers.columns(), strict=True):
            digest.update(str(unit).encode())
            digest.update(str(column.whole(count).tolist()).encode() if as_text else column.key())
        classes = None if self.pairs is None else self.pairs.own.tolist()
        for name, part in (("classes", classes), ("c", self.weights), ("offsets", self.offsets)):
            digest.update(f"{name}{list(map(str, part))}".encode() if part else b"")
        return digest.hexdigest()

    def part(self, indices: Indices) -> Integers:
        """These rows, in `column_units`."""
        chosen = np.asarray(indices, int)
        if self.pairs is None:
            return self.integers.take(chosen)
        if self.integers.values.ndim == 2:
            self._require_entries(len(chosen), self.d)
        used, pairs = self.pairs.take(chosen)
        return pairs.integers(self.integers.take(used))

    def integer_rows(self, indices: Indices) -> Array:
        """The same, written out."""
        self._require_entries(len(indices), self.d)
        return self.part(indices).written_out()

    def exact(self, indices: Indices | None = None) -> fmpq_mat:
        """These rows, by default all, as typed."""
        rows = self.integer_rows(range(self.n) if indices is None else indices)
        return _times_units(rows, self.column_units)

    def matrix_in(self, number: Arithmetic, indices: Array) -> RowMatrix:
        """These rows, rounded to a number type at the current precision."""
        if number == FLOAT64:
            return self.matrix if len(indices) == self.n else self.matrix.take(indices)
        used, pairs = (indices, None) if self.pairs is None else self.pairs.take(indices)
        if isinstance(number, Balls) and len(used) * len(self.units) > FEW_ENTRIES:
            points = _kept_points(self.integers, tuple(used.tolist()))
            values: Any = ScaledColumns(points, _kept_units(self, ctx.prec))
        else:
            points = self.integers.take(used)
            self._require_entries(*points.shape)
            exact = _times_units(points.written_out(), self.units)
            values = number.array(to_array(arb_mat(exact).mid()))
        return RowMatrix(values, number) if pairs is None else PairMatrix(values, number, pairs)

    def rows_of(self, points: Indices) -> Array:
        return np.flatnonzero(np.isin(self.owners, points))

    @cached_property
    def basis(self) -> Array:
        """Rows that are a basis of the span of all rows."""
        return self.rows_of(independent(self.integers))

    @cached_property
    def rank(self) -> int | None:
        """Of the rows, unless they are too many in too many columns."""
        found = rank(self.integers)
        return found and found * (self.n // len(self.integers))

    def by_row(self, values: tuple[Fraction, ...] | None) -> tuple[Fraction, ...] | None:
        """From a value for each point."""
        return None if values is None else tuple(values[point] for point in self.owners.tolist())

    def scaled(self, factor: Fraction) -> "Dataset":
        """Every row times a positive factor."""
        return replace(self, units=tuple(unit * factor for unit in self.units))

    def standardized(self) -> "Dataset":
        """Columns of mean 0 and variance 1 before folding; a constant column becomes zero."""
        self._require_entries(*self.integers.shape)
        signs, changes = self._signs(), []

        def columns() -> Iterator[ExactColumn]:
            for old, unit in zip(self._unfolded(), self.units, strict=True):
                new, new_unit, change = standard(old, unit)
                changes.append(change)
                yield Column(compact(new * signs)), new_unit

        found = self.with_columns(columns()).with_reading(standardize=True)
        return replace(found, standardizing=tuple(changes))

    def standardized_by(self, changes: Sequence[tuple[Fraction, Fraction]]) -> "Dataset":
        """With another dataset's `standardizing`."""
        self._require_entries(*self.integers.shape)
        signs = self._signs()

        def changed(x: Array, unit: Fraction, change: tuple[Fraction, Fraction]) -> ExactColumn:
            (above, below), factor = (change[0] / unit).as_integer_ratio(), change[1]
            centred = (x * below - above) * signs * bool(factor)
            return reduced(Column(centred), unit * factor / below)

        return self.with_columns(map(changed, self._unfolded(), self.units, changes))

    def with_bias(self) -> "Dataset":
        """With a column of ones appended before folding."""
        columns = [*self.integers.columns(), Column(self._signs())]
        found = self.with_columns(zip(columns, [*self.units, Fraction(1)], strict=True))
        return found.with_reading(bias=True)

    def with_scales(self, scales: Sequence[Fraction]) -> "Dataset":
        """Each point times its own positive factor."""
        factors, common = of_ratios([scale.as_integer_ratio() for scale in scales])
        columns = self.integers.with_rows_times(factors.values).columns()
        return self.with_columns(map(reduced, columns, [unit * common for unit in self.units]))

    def with_columns(self, columns: Iterable[ExactColumn]) -> "Dataset":
        new = Dataset.from_columns(columns, len(self.integers), self.name)
        return replace(self, integers=new.integers, units=new.units)

    def with_reading(self, **changes: Any) -> "Dataset":
        return replace(self, reading=replace(self.reading, **changes))

    def _unfolded(self) -> Iterator[Array]:
        """The columns without the labels' signs, as Python's integers."""
        signs = self._signs()
        return ((x.whole(len(signs)) * signs).astype(object) for x in self.integers.columns())

    def _require_entries(self, rows: int, columns: int) -> None:
        if rows * columns > MOST_WRITTEN_OUT:
            what = "its zeros" if self.pairs is None else "the rows of every pair of classes"
            raise InputError(
                f"{self.name}: this needs {what} written out, "
                f"{rows:,} × {columns:,} numbers, and the limit is {MOST_WRITTEN_OUT:,}"
            )

    def _signs(self) -> Array:
        if self.pairs is not None:
            return np.ones(len(self.integers), int)
        if self.labels is None:
            raise InputError(
                f"{self.name}: --bias and --standardize need the labels, "
                "and these rows have theirs folded in"
            )
        return self.labels


def from_integers(integers: Array, units: Sequence[Fraction], name: str = "data") -> Dataset:
    """From columns whose integers may have a common factor."""
    return Dataset.from_columns(map(reduced, map(Column, integers.T), units), len(integers), name)


@lru_cache(maxsize=3)
def _kept_points(integers: Integers, points: tuple[int, ...]) -> Integers:
    """They keep their FLINT matrix, which serves at any precision."""
    return integers.take(np.array(points, int))


@lru_cache(maxsize=4)
def _kept_units(dataset: Dataset, _bits: int) -> Array:
    return balls(dataset.units)


def _times_units(integers: Array, units: Sequence[Fraction]) -> fmpq_mat:
    exact = np.array([fmpq(*unit.as_integer_ratio()) for unit in units], object)
    return to_matrix(integers * exact, fmpq_mat)


def _fraction(cell: Any) -> Fraction:
    try:
        return cell if isinstance(cell, Fraction) else Fraction(str(cell))
    except ValueError:
        raise InputError(f"{cell!r} is not a finite number") from None
