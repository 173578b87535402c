"""What every reader gives, and the limits on its size."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.readers.storage import taken
from asymptotics.errors import InputError

File: TypeAlias = str | os.PathLike[str]

MAX_CELLS = 60_000_000
MAX_COLUMNS = 100_000
MAX_BYTES = 1_600_000_000

NEEDS_ENCODING = "categorical columns need encoding as numbers first, as by pandas.get_dummies"


@dataclass(frozen=True)
class TextTable:
    """Columns of stripped text.

    `label` is set where the source itself says which column it is, and `features_only` where no
    other column can be an index.
    """

    format: str
    columns: Sequence[Sequence[str]]
    row_numbers: Sequence[int]
    names: Sequence[str] | None = None
    label: int | None = None
    features_only: bool = False
    notes: tuple[str, ...] = ()
    rows_left_out: bool = False

    def named(self, text: str) -> list[int]:
        """The columns of exactly this name, else of this name in another case."""
        found = self.columns_named.get(text.strip().casefold(), [])
        return [j for j in found if self.names and self.names[j] == text] or found

    @cached_property
    def columns_named(self) -> dict[str, list[int]]:
        """By their names in lower case."""
        found: dict[str, list[int]] = {}
        for j, name in enumerate(self.names or ()):
            found.setdefault(name.casefold(), []).append(j)
        return found

    def name(self, j: int) -> str:
        return self.names[j] if self.names and self.names[j] else f"column {j + 1}"

    def column(self, j: int) -> str:
        """The column as a message names it."""
        if self.names and self.names[j]:
            number = "" if j == self.label else f" {j + 1}"
            return f"column{number} ({quoted(self.names[j])})"
        return f"column {j + 1}"

    def place(self, i: int, j: int) -> str:
        return f"row {self.row_numbers[i]}, {self.column(j)}"

    def noted(self, *notes: str) -> "TextTable":
        return replace(self, notes=(*self.notes, *notes))

    def rows(self, kept: Sequence[int]) -> "TextTable":
        if len(kept) == len(self.row_numbers):
            return self
        indices = np.asarray(kept, int)
        return replace(
            self,
            columns=[taken(column, indices) for column in self.columns],
            row_numbers=[self.row_numbers[i] for i in kept],
            rows_left_out=True,
        )


def lines(text: str) -> Iterator[str]:
    """The lines with their ends, lazily: a reader may stop early."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def quoted(text: str) -> str:
    """A user's text, fit for a one-line message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(texts: Sequence[str], most: int = 10) -> str:
    return ", ".join(map(quoted, texts[:most])) + (", ..." if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def items(given: Any, option: str) -> list[Any]:
    """The entries of an option that is given as "A,B", as a sequence or as one value."""
    if not isinstance(given, str):
        return list(given) if isinstance(given, Iterable) else [given]
    try:
        return next(csv.reader([re.sub(r"[\r\n]", " ", given)], skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{option}: {error}") from None


def too_large(size: str, advice: str = "") -> InputError:
    return InputError(
        f"too large at {size}; the limits are {MAX_CELLS:,} cells (rows times columns, or the "
        f"values given in sparse data), {MAX_COLUMNS:,} columns "
        f"and {MAX_BYTES // 10**6:,} MB{advice}"
    )


@contextmanager
def unreadable_as(kind: str, advice: str) -> Iterator[None]:
    """Around a library's reader, which can raise almost anything on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception:
        raise InputError(f"not a readable {kind} file; {advice}") from None


def check_bytes(size: int, state: str = "") -> None:
    if size > MAX_BYTES:
        raise too_large(f"{size // 10**6 + 1:,} MB{state}")


def check_size(rows: int, columns: int, advice: str = "", stored: int | None = None) -> None:
    """`stored` counts the values of sparse data."""
    if (
        rows * columns if stored is None else max(stored, rows)
    ) > MAX_CELLS or columns > MAX_COLUMNS:
        raise too_large(f"{rows:,} rows of {columns:,} columns", advice)
