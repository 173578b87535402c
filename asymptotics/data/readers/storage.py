"""Columns that read as text, and take less room than a list of strings."""

from abc import abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np

from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array

SEPARATOR = "\0"
_BLOCK_CELLS = 500_000
_HEAD = 32
"""The first cells, which are enough for most questions about a column."""


class StoredColumn(Sequence[str]):
    @abstractmethod
    def cells(self, most: int | None = None) -> list[str]: ...

    @abstractmethod
    def take(self, indices: Array) -> Sequence[str]:
        """The cells of these ascending rows."""

    def __getitem__(self, index: Any) -> Any:
        return self._kept[index]

    def __iter__(self) -> Iterator[str]:
        yield from self.cells(_HEAD)
        yield from self.cells()[_HEAD:]

    @cached_property
    def _kept(self) -> list[str]:
        return self.cells()


@dataclass(frozen=True, eq=False)
class JoinedColumn(StoredColumn):
    text: str
    length: int

    def __len__(self) -> int:
        return self.length

    def cells(self, most: int | None = None) -> list[str]:
        return self.text.split(SEPARATOR, most or -1)[:most]

    def take(self, indices: Array) -> Sequence[str]:
        return packed(list(map(self.cells().__getitem__, indices.tolist())))


@dataclass(frozen=True, eq=False)
class ArrayColumn(StoredColumn):
    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def cells(self, most: int | None = None) -> list[str]:
        return as_cells(self.values[:most])

    def take(self, indices: Array) -> Sequence[str]:
        return ArrayColumn(self.values[indices])


@dataclass(frozen=True, eq=False)
class SparseColumn(StoredColumn):
    """The cells that are `given` in some ascending `rows`. The others are `omitted`."""

    given: Sequence[str]
    rows: Array
    length: int
    omitted: str = "0"

    def __len__(self) -> int:
        return self.length

    def cells(self, most: int | None = None) -> list[str]:
        cells = [self.omitted] * min(self.length, most or self.length)
        for row, cell in zip(self.rows[self.rows < len(cells)].tolist(), self.given, strict=False):
            cells[row] = cell
        return cells

    def take(self, indices: Array) -> Sequence[str]:
        places = np.searchsorted(indices, self.rows)
        kept = np.flatnonzero(indices[np.minimum(places, len(indices) - 1)] == self.rows)
        return SparseColumn(taken(self.given, kept), places[kept], len(indices), self.omitted)


def as_cells(column: Array) -> list[str]:
    # Python's numbers print faster, but a float32 has a shorter decimal of its own.
    if column.dtype == np.float64 or column.dtype.kind in "iu":
        return list(map(repr, column.tolist()))
    values = np.char.decode(column, "utf-8-sig", "replace") if column.dtype.kind == "S" else column
    return ["" if value is None else str(value).strip() for value in values]


def taken(cells: Sequence[str], indices: Array) -> Sequence[str]:
    check_time()
    if isinstance(cells, StoredColumn) and len(indices):
        return cells.take(indices)
    return [cells[i] for i in indices.tolist()]


def packed(cells: list[str]) -> Sequence[str]:
    text = SEPARATOR.join(cells)
    return JoinedColumn(text, len(cells)) if text.count(SEPARATOR) == len(cells) - 1 else cells


def joined(cells: Sequence[str]) -> str:
    return cells.text if isinstance(cells, JoinedColumn) else SEPARATOR.join(cells)


def distinct(cells: Sequence[str]) -> set[str]:
    if isinstance(cells, SparseColumn):
        return {*cells.given, *([cells.omitted] if len(cells.rows) < len(cells) else [])}
    check_time()
    return set(cells)


def has_comma(cells: Sequence[str]) -> bool:
    if isinstance(cells, SparseColumn):
        return has_comma(cells.given)
    numeric = isinstance(cells, ArrayColumn) and cells.values.dtype.kind in "biuf"
    return not numeric and "," in joined(cells)


def columns_of(rows: Iterable[list[str]], width: int) -> list[Sequence[str]]:
    """From the rows of a text file, which hold no `SEPARATOR`, a block at a time."""
    rows, count = iter(rows), 0
    parts: list[list[str]] = [[] for _ in range(width)]
    while block := list(islice(rows, _BLOCK_CELLS // width + _HEAD)):
        check_time()
        count += len(block)
        for part, cells in zip(parts, zip(*block, strict=True), strict=True):
            part.append(SEPARATOR.join(cells))
    parts.reverse()
    return [JoinedColumn(SEPARATOR.join(parts.pop()), count) for _ in range(width * bool(count))]


class SparseRows:
    """Collects rows that name their columns."""

    def __init__(self) -> None:
        self.stored = 0
        self._columns, self._lengths = array("q"), array("q")
        self._cells: list[str] = []

    def add(self, row: Mapping[int, str]) -> None:
        check_time()
        self._columns.extend(row)
        self._cells.extend(row.values())
        self._lengths.append(len(row))
        self.stored += len(row)

    def columns(self, first: int, omitted: Sequence[str]) -> list[Sequence[str]]:
        """Those from the `first` on, with the value that each has where it is left out."""
        count, order = len(self._lengths), np.argsort(self._columns, kind="stable")
        rows = np.repeat(np.arange(count), self._lengths)[order]
        cells = np.array(self._cells, object)[order]
        ends = np.searchsorted(np.array(self._columns)[order], first + np.arange(len(omitted) + 1))
        return [
            SparseColumn(cells[start:end].tolist(), rows[start:end], count, value)
            for (start, end), value in zip(pairwise(ends.tolist()), omitted, strict=True)
        ]
