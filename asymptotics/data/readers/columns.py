"""The part that each column plays: a feature, the label with its two classes, or a row number."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.readers.cells import is_missing, number
from asymptotics.data.readers.table import TextTable, listed, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

Class: TypeAlias = Decimal | str

# In fewer rows than this, a column that counts 1, 2, 3, ... may well be a feature.
PLAIN_COUNT = 8

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")
_IDENTIFIER = re.compile(
    r"(?i)#|id|idx|index|level_0|n[or]\.?|obs|row[ _.]?(id|names?|no|num|number)?s?|.+[ _.]id"
)
_INTEGER = re.compile(r"\d{1,18}")


def label_column(table: TextTable, label: str | int | None) -> int:
    """By name, else by number from 1; by default the last column that is not empty."""
    width = len(table.columns)
    if table.label is not None:
        if label is not None and label != table.name(table.label):
            raise InputError("its labels are given apart from its features, so omit --label")
        return table.label
    if label is None:
        return max((j for j in range(width) if any(table.columns[j])), default=width - 1)
    text, names = str(label).strip(), table.names or ()
    found = [j for j, name in enumerate(names) if name == text] or [
        j for j, name in enumerate(names) if name.casefold() == text.casefold()
    ]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {quoted(text)}; give --label a number")
    if found:
        return found[0]
    if re.fullmatch(r"-?\d{1,9}", text) and 0 < abs(int(text)) <= width:
        return int(text) - 1 if int(text) > 0 else width + int(text)
    choices = f"one of {listed(names)}, or " if names else ""
    raise InputError(f"no column {quoted(text)}; --label takes {choices}a number from 1 to {width}")


def feature_columns(table: TextTable, label: int | None) -> tuple[list[int], list[int], list[str]]:
    """The features, the columns dropped, and a note on each column that may number the rows."""
    others = [j for j in range(len(table.columns)) if j != label]
    features, dropped, notes = [], [], []
    for j in others:
        reason = _reason_to_drop(table, j) if len(others) > 1 and table.label is None else None
        if reason:
            dropped.append(j)
            notes.append(f"{table.column(j)} was dropped: {reason}")
            continue
        features.append(j)
        if len(table.row_numbers) > 2 and _counts_rows(table.columns[j]):
            notes.append(f"{table.column(j)} was kept as a feature, though it counts the rows")
    if not features:
        raise InputError("no column of features; a row needs at least one number beside its label")
    return features, dropped, notes


def _reason_to_drop(table: TextTable, j: int) -> str | None:
    cells = table.columns[j]
    if not any(cells):
        return "it is empty"
    if table.names and not any(re.fullmatch(r"[+-]?\d*[.,]\d+(e.*)?", cell) for cell in cells):
        name = table.names[j]
        if _UNNAMED.fullmatch(name) and (name or not any(table.names[:j])):
            return "it is an index, without a name"
        if _IDENTIFIER.fullmatch(name) and len(set(cells)) == len(cells):
            return "it identifies the rows"
    if len(cells) >= PLAIN_COUNT and _counts_rows(cells):
        return "it counts the rows (to keep it, write it as 1.0, 2.0, ...)"
    return None


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether these are the whole numbers from 0 or from 1, in order, or shuffled if many."""
    if not all(map(_INTEGER.fullmatch, cells)):
        return False
    values = list(map(int, cells))
    if len(values) >= 2 * PLAIN_COUNT:
        values.sort()
    return values[0] <= 1 and values == list(range(values[0], values[0] + len(values)))


def read_labels(
    table: TextTable, j: int, wanted: str | Sequence[Any] | None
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


def class_index(names: Sequence[str], wanted: Any) -> int | None:
    """Which of these classes is meant, matched as `--classes` matches it."""
    key = _class(str(wanted).strip())
    return next((k for k, name in enumerate(names) if _class(name) == key), None)


def _class(cell: str) -> Class:
    """Numbers are compared by value, so that 1, +1 and 1.0 are one class."""
    values = [value for mark in ".," if (value := number(cell, mark)) is not None]
    return values[0] if values else unicodedata.normalize("NFC", cell)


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
    table: TextTable, j: int, keys: list[Class], names: dict[Class, str]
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


def _other_columns(table: TextTable, j: int) -> str:
    binary = [k for k, cells in enumerate(table.columns) if k != j and len(set(cells)) == 2]
    if len(binary) == 1:
        return f"use --label {binary[0] + 1} if the label is {table.column(binary[0])}"
    return "use --label or --folded if that column is not the label"
