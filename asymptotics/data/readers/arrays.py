"""Arrays and data frames. A float stands for its shortest decimal, as it prints."""

from typing import Any

import numpy as np

from asymptotics.data.readers.table import Table, check_size
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array


def read_frame(frame: Any) -> Table:
    """A pandas data frame. Its index is not a column."""
    n, d = frame.shape
    _check_shape(n, d)
    columns = [_cells(column.to_numpy()) for _, column in frame.items()]
    return Table("data frame", columns, range(1, n + 1), [str(name) for name in frame.columns])


def read_arrays(x: Any, y: Any) -> Table:
    """Features and labels; without `y`, a table like any other."""
    table = read_frame(x) if hasattr(x, "columns") else _matrix(x)
    if y is None:
        return table
    n, d = len(table.row_numbers), len(table.columns)
    labels = _array(y, "y")
    if labels.shape not in ((n,), (n, 1), (1, n)):
        raise InputError(f"X has {n} rows, so y needs {n} labels, but its shape is {labels.shape}")
    columns = [*table.columns, _cells(labels.ravel())]
    return Table("arrays", columns, table.row_numbers, [*(table.names or [""] * d), "y"], label=d)


def _matrix(x: Any) -> Table:
    if hasattr(x, "toarray"):
        _check_shape(*x.shape)
        x = x.toarray()
    matrix = _array(x, "X")
    if matrix.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {matrix.shape}")
    _check_shape(*matrix.shape)
    return Table("arrays", [_cells(column) for column in matrix.T], range(1, len(matrix) + 1))


def _array(values: Any, name: str) -> Array:
    if np.ma.is_masked(values):
        return values.astype(object).filled("")
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None


def _check_shape(n: int, d: int) -> None:
    if not n or not d:
        raise InputError(f"empty, with {n} rows and {d} columns")
    check_size(n, d)


def _cells(column: Array) -> list[str]:
    # Python's floats print faster, but a float32 has a shorter decimal of its own.
    values = column.tolist() if column.dtype == np.float64 else column
    if column.dtype.kind == "S":
        values = np.char.decode(column, "utf-8-sig", "replace")
    return ["" if value is None else str(value).strip() for value in values]
