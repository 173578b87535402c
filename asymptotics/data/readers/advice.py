"""Notes and errors on columns that may have the wrong part. They never change what is read."""

import re
from collections.abc import Sequence

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.integers import Column
from asymptotics.data.readers.cells import is_infinite, is_missing, is_number
from asymptotics.data.readers.columns import Roles
from asymptotics.data.readers.labels import MAX_CLASSES, Class, classes_in
from asymptotics.data.readers.table import NEEDS_ENCODING, TextTable, quoted
from asymptotics.errors import InputError

FEWEST_IDENTIFIED_ROWS, FEW_ROWS, LONG_NUMBER = 4, 7, 1000
"""A few whole numbers are often distinct by chance. So those of few rows must also count the rows,
or all be long."""

_LABEL_NAME = re.compile(r"(?i)(.*[ _.])?(label|class|target|outcome|species|diagnosis)(e?s)?")


def refuse_text_columns(table: TextTable, roles: Roles) -> None:
    """Name all the features that hold no number at once, so that one more try is enough."""
    text = [j for j in roles.features if _is_text(table.columns[j])]
    if not text:
        return
    i, cell = next((i, c) for i, c in enumerate(table.columns[text[0]]) if not is_missing(c))
    start = f"{table.place(i, text[0])}: {quoted(cell)} is not a number"
    if len(text) == len(roles.features):
        advice = f"no feature holds numbers, and {NEEDS_ENCODING}"
    else:
        shown = ",".join(str(j + 1) for j in text[:20]) + (",..." if len(text) > 20 else "")
        subject = "this column" if len(text) == 1 else f"the text in {_columns(table, text)}"
        advice = f"leave out {subject} with --drop {shown}, or choose columns with --features"
    if roles.label_by_position:
        advice += "; if it is the label, use --label"
    raise InputError(f"{start}; {advice}")


def _is_text(cells: Sequence[str]) -> bool:
    if any(is_number(cell) or is_infinite(cell) for cell in cells):
        return False
    return not all(map(is_missing, cells))


def identifier_notes(table: TextTable, features: Sequence[int], values: Dataset) -> list[str]:
    """On the features whose `values` are distinct whole numbers, as identifiers are."""
    found = [
        j
        for j, column, unit in zip(features, values.integers.columns(), values.units, strict=True)
        if unit.denominator == 1 and _are_distinct_counts(column, len(values.integers))
    ]
    if not found or len(table.row_numbers) < FEWEST_IDENTIFIED_ROWS:
        return []
    if len(found) == 1:
        return [
            f"{table.column(found[0])} was kept as a feature, though it holds distinct whole "
            f"numbers; if it identifies the rows, leave it out with --drop {found[0] + 1}"
        ]
    return [
        f"{_columns(table, found)} were kept as features, though each holds distinct whole "
        "numbers; if one identifies the rows, leave it out with --drop"
    ]


def _are_distinct_counts(column: Column, count: int) -> bool:
    if len(column.values) < count - 1:
        return False
    whole = column.whole(count)
    if count <= FEW_ROWS and not ((np.diff(whole) == 1).all() or whole.min() >= LONG_NUMBER):
        return False
    return bool(whole.min() >= 0 and whole.max() >= count - 1 and len(np.unique(whole)) == count)


def other_label_notes(table: TextTable, roles: Roles, named: Sequence[Class]) -> list[str]:
    """For a label that was taken by its position: the feature that could as well be the label."""
    if roles.label is None or _LABEL_NAME.fullmatch(table.name(roles.label)):
        return []
    found = [
        j
        for j in roles.features
        if _LABEL_NAME.fullmatch(table.name(j)) and 1 < len(set(table.columns[j])) <= MAX_CLASSES
    ]
    if not found and named:
        found = [j for j in roles.features if classes_in(table.columns[j]) == set(named)]
    if not found and table.name(roles.label).lower() != "y" and len(table.row_numbers) > 2:
        first = roles.features[0]
        found = [
            j
            for j in roles.features
            if (j == first or table.name(j).lower() == "y") and len(set(table.columns[j])) == 2
        ]
    return [
        f"{table.column(roles.label)} was taken as the label; "
        f"use --label {j + 1} if the label is {table.column(j)}"
        for j in found[:1]
    ]


def header_notes(table: TextTable, label: int) -> list[str]:
    """Columns may be named by numbers, as wavelengths are. Such a header reads as a point."""
    first, *others = table.columns[label]
    if table.names or is_number(first) or first in others or len(set(others)) == len(others):
        return []
    return [
        f"row {table.row_numbers[0]} was read as data, and is the only one of class "
        f"{quoted(first)}; if it is a header, leave that class out with --classes"
    ]


def _columns(table: TextTable, columns: Sequence[int], most: int = 5) -> str:
    rest = f" and {len(columns) - most:,} more" if len(columns) > most else ""
    return ", ".join(map(table.column, columns[:most])) + rest
