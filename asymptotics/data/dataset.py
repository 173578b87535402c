"""A dataset: rows with their labels folded in, held exactly.

Entry (n, j) is `integers[n, j] * units[j]`. A column's integers have no common factor and its unit
is positive, so equal numbers are stored alike however they were written.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Context
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats, to_matrix

Ratio: TypeAlias = tuple[int, int]
Indices: TypeAlias = Sequence[int] | Array

DEVIATION_DIGITS = 20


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

    def __post_init__(self) -> None:
        # `dataset_record` passes vars(self) on. Delete this once DatasetRecord has `weights`.
        if self.weights is None:
            del vars(self)["weights"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows x_n. `row_numbers` counts from 1, as an editor or a spreadsheet shows the file."""

    name: str
    integers: Array = field(repr=False)
    units: tuple[Fraction, ...] = field(repr=False)
    row_numbers: Sequence[int] = field(repr=False)
    labels: Array | None = field(default=None, repr=False)
    start: tuple[Fraction, ...] | None = None
    reading: Reading = field(default=Reading(), repr=False)

    @classmethod
    def from_columns(cls, columns: Iterable[Sequence[Ratio]], name: str) -> "Dataset":
        """From columns of (numerator, denominator), taken one at a time to save memory."""
        integers, units = zip(*map(_over_one_unit, columns), strict=True)
        return cls(name, np.column_stack(integers), units, range(1, len(integers[0]) + 1))

    @classmethod
    def from_rows(
        cls, rows: Iterable[Iterable[Any]], name: str = "data", start: Iterable[Any] | None = None
    ) -> "Dataset":
        """From folded rows of ints, Fractions, decimal strings or floats (read as they print)."""
        ratios = [[_fraction(cell).as_integer_ratio() for cell in row] for row in rows]
        if len({len(row) for row in ratios}) != 1 or not ratios[0]:
            raise InputError(f"{name}: needs one or more rows, all of the same length")
        dataset = cls.from_columns(zip(*ratios, strict=True), name)
        return replace(dataset, start=None if start is None else tuple(map(_fraction, start)))

    @property
    def n(self) -> int:
        return self.integers.shape[0]

    @property
    def d(self) -> int:
        return self.integers.shape[1]

    @cached_property
    def floats(self) -> Floats:
        """The rows, each entry correctly rounded. Read-only."""
        floats = np.empty((self.n, self.d))
        for j, unit in enumerate(self.units):
            floats[:, j] = self.integers[:, j] * unit.numerator / unit.denominator
        floats.flags.writeable = False
        return floats

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the folded numbers, whatever file they came from."""
        digest = hashlib.sha256()
        for unit, column in zip(self.units, self.integers.T, strict=True):
            digest.update(f"{unit}{column.tolist()}".encode())
        return digest.hexdigest()

    def exact(self, indices: Indices | None = None) -> fmpq_mat:
        """These rows, by default all, as typed."""
        rows = self.integers if indices is None else self.integers[np.asarray(indices, int)]
        units = np.array([fmpq(*unit.as_integer_ratio()) for unit in self.units], object)
        return to_matrix(rows * units, fmpq_mat)

    def scaled(self, factor: Fraction) -> "Dataset":
        """Every row times a positive factor."""
        return replace(self, units=tuple(unit * factor for unit in self.units))

    def standardized(self) -> "Dataset":
        """Columns of mean 0 and variance 1 before folding; a constant column becomes zero."""
        signs = self._signs()
        columns, units = zip(*(_standard(x * signs) for x in self.integers.T), strict=True)
        integers = np.column_stack([column * signs for column in columns])
        reading = replace(self.reading, standardize=True)
        return replace(self, integers=integers, units=units, reading=reading)

    def with_bias(self) -> "Dataset":
        """With a column of ones appended before folding."""
        return replace(
            self,
            integers=np.column_stack([self.integers, self._signs()]),
            units=(*self.units, Fraction(1)),
            reading=replace(self.reading, bias=True),
        )

    def _signs(self) -> Array:
        if self.labels is None:
            raise InputError(
                f"{self.name}: --bias and --standardize need the labels, "
                "and these rows have theirs folded in"
            )
        return self.labels.astype(object)


def _fraction(cell: Any) -> Fraction:
    try:
        return cell if isinstance(cell, Fraction) else Fraction(str(cell))
    except ValueError:
        raise InputError(f"{cell!r} is not a finite number") from None


def _over_one_unit(column: Sequence[Ratio]) -> tuple[Array, Fraction]:
    common = math.lcm(*{below for _, below in column})
    integers = np.array([above * (common // below) for above, below in column], object)
    factor = math.gcd(*integers)
    return (integers // factor, Fraction(factor, common)) if factor else (integers, Fraction(1))


def _standard(column: Array) -> tuple[Array, Fraction]:
    """The mean is exact. So is the deviation if it is rational; otherwise it is rounded."""
    centred = column * len(column) - column.sum()
    if not centred.any():
        return centred, Fraction(1)
    centred //= math.gcd(*centred)
    n, squares = len(centred), centred @ centred
    root = math.isqrt(n * squares)
    if root * root == n * squares:
        return centred, Fraction(n, root)
    context = Context(prec=DEVIATION_DIGITS)
    return centred, Fraction(context.sqrt(context.divide(n, squares)))
