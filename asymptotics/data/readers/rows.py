"""Each row's weight, from a column or from a sequence, and the rows that are left out: those of
weight zero, and those with a missing value."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from asymptotics.data.readers.arrays import as_array
from asymptotics.data.readers.cells import fault, is_missing, ratio, read_column
from asymptotics.data.readers.labels import Class, class_of
from asymptotics.data.readers.storage import as_cells, distinct
from asymptotics.data.readers.table import TextTable, counted, quoted
from asymptotics.errors import InputError


def column_weights(table: TextTable, j: int, mark: str) -> list[Fraction]:
    column, unit = read_column(table, j, mark)
    weights = [unit * value for value in column.whole(len(table.row_numbers)).tolist()]
    for i, weight in enumerate(weights):
        if weight < 0:
            raise InputError(f"{table.place(i, j)}: negative weight, {quoted(table.columns[j][i])}")
    return weights


def sample_weights(given: Any, table: TextTable) -> dict[int, Fraction]:
    """By row number. As in scikit-learn, `given` is a number for each row, or one for all."""
    n, values = len(table.row_numbers), as_array(given, "sample_weight")
    if values.shape not in ((), (n,)):
        raise InputError(
            f"there are {n} rows, so sample_weight needs {n} numbers, "
            f"but its shape is {values.shape}"
        )
    values = np.broadcast_to(values, n)
    weights = {}
    for i, (value, cell) in enumerate(zip(values, as_cells(values), strict=True)):
        pair = value.as_integer_ratio() if isinstance(value, Fraction) else ratio(cell, ".")
        if pair is None:
            raise InputError(f"sample_weight[{i}]: {fault(cell)}")
        if pair[0] < 0:
            raise InputError(f"sample_weight[{i}]: negative weight, {quoted(cell)}")
        weights[table.row_numbers[i]] = Fraction(*pair)
    return weights


def drop_zero_weights(
    table: TextTable, weights: list[Fraction]
) -> tuple[TextTable, tuple[Fraction, ...]]:
    if not any(weights):
        raise InputError("every weight is zero")
    zero = {i for i, weight in enumerate(weights) if not weight}
    return _without(table, zero, "a weight of zero"), tuple(filter(None, weights))


def drop_missing_rows(
    table: TextTable, numeric: Sequence[int], label: int | None, named: Sequence[Class]
) -> TextTable:
    """Only these columns count. A label that `--classes` names is not missing."""
    missing: dict[int, list[int]] = {}
    for j in numeric if label is None else [*numeric, label]:
        absent = set(filter(is_missing, distinct(table.columns[j])))
        if j == label:
            absent = {cell for cell in absent if class_of(cell) not in named}
        if absent:
            missing[j] = [i for i, cell in enumerate(table.columns[j]) if cell in absent]
    dropped = set().union(*missing.values())
    if missing and len(dropped) == len(table.row_numbers):
        worst = max(missing, key=lambda j: len(missing[j]))
        raise InputError(
            f"every row has a missing value; {table.column(worst)} has {len(missing[worst]):,}, "
            "and --drop leaves a column out"
        )
    return _without(table, dropped, "a missing value")


def _without(table: TextTable, dropped: set[int], cause: str, most: int = 10) -> TextTable:
    """With a note that names the first of these rows."""
    if not dropped:
        return table
    numbers = [table.row_numbers[i] for i in sorted(dropped)]
    shown = ", ".join(map(str, numbers[:most])) + (", ..." if len(numbers) > most else "")
    rows = f"{counted(len(numbers), 'row')} ({'row' if len(numbers) == 1 else 'rows'} {shown})"
    kept = [i for i in range(len(table.row_numbers)) if i not in dropped]
    return table.rows(kept).noted(f"left out for {cause}: {rows}")
