"""From a label column to signs."""

import csv
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.readers.cells import is_missing, number
from asymptotics.data.readers.table import Table, listed, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

Class: TypeAlias = Decimal | str


def read_labels(
    table: Table, j: int, wanted: str | Sequence[Any] | None
) -> tuple[Array, tuple[str, str]]:
    """Each row's sign (0 if its class is not wanted), and the names of the classes +1 and -1."""
    cells = table.columns[j]
    class_of = {cell: _class(cell) for cell in dict.fromkeys(cells)}
    chosen = None if wanted is None else _pair(wanted)
    names: dict[Class, str] = {}
    for cell, key in class_of.items():
        if is_missing(cell) and key not in (chosen or ()):
            raise InputError(f"{table.place(cells.index(cell), j)}: missing label")
        names.setdefault(key, _name(cell, key))
    keys = [class_of[cell] for cell in cells]
    positive, negative = chosen or _default_pair(table, j, keys, names)
    for key in (positive, negative):
        if key not in names:
            raise InputError(
                f"no class {quoted(str(key))} in {table.column(j)}, "
                f"which has {listed(list(names.values()))}"
            )
    signs = np.array([(key == positive) - (key == negative) for key in keys])
    return signs, (names[positive], names[negative])


def _class(cell: str) -> Class:
    """Numbers are compared by value, so that 1, +1 and 1.0 are one class."""
    values = (number(cell, mark) for mark in ".,")
    return next(
        (value for value in values if value is not None), unicodedata.normalize("NFC", cell)
    )


def _name(cell: str, key: Class) -> str:
    if isinstance(key, str) or cell.isalpha():
        return cell
    return str(int(key)) if key.adjusted() < 20 and key == int(key) else str(key)


def _pair(wanted: str | Sequence[Any]) -> tuple[Class, Class]:
    if isinstance(wanted, str):
        wanted = next(csv.reader([wanted.replace("\n", " ")], skipinitialspace=True))
    texts = [str(item).strip() for item in wanted]
    if len(texts) != 2 or _class(texts[0]) == _class(texts[1]):
        raise InputError(f"--classes needs two different classes, as A,B; got {listed(texts)}")
    return _class(texts[0]), _class(texts[1])


def _default_pair(
    table: Table, j: int, keys: list[Class], names: dict[Class, str]
) -> tuple[Class, Class]:
    if len(names) == 1:
        raise InputError(
            f"{table.column(j)} has only one class, {listed(list(names.values()))}; "
            f"{_other_columns(table, j)}"
        )
    if len(names) > 2:
        # The odd one out is the rarest: a typo in the first row is not one of the two classes.
        third = Counter(keys).most_common(3)[2][0]
        raise InputError(
            f"{table.place(keys.index(third), j)}: a third class, {quoted(names[third])}; "
            f"choose two of {listed(list(names.values()))} with --classes A,B"
            + ("" if table.label is not None else f", or {_other_columns(table, j)}")
        )
    first, second = names
    if isinstance(first, Decimal) and isinstance(second, Decimal) and second > first:
        return second, first
    return first, second


def _other_columns(table: Table, j: int) -> str:
    binary = [k for k, cells in enumerate(table.columns) if k != j and len(set(cells)) == 2]
    if len(binary) == 1:
        return f"use --label {binary[0] + 1} if the label is {table.column(binary[0])}"
    return "use --label or --folded if that column is not the label"
