"""Arrays and data frames. A float stands for its shortest decimal, as it prints."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from asymptotics.data.readers.storage import ArrayColumn, SparseColumn, as_cells
from asymptotics.data.readers.table import TextTable, check_size, listed
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array


def read_frame(frame: Any) -> TextTable:
    """A pandas data frame. Its index is not a column."""
    n, d = frame.shape
    check_shape(n, d)
    columns = [
        ArrayColumn(column.to_numpy(getattr(column.dtype, "subtype", None)))
        for _, column in frame.items()
    ]
    return TextTable("data frame", columns, range(1, n + 1), [str(name) for name in frame.columns])


def read_arrays(x: Any, y: Any) -> TextTable:
    """Features and labels; without `y`, a table like any other."""
    table = read_frame(x) if hasattr(x, "columns") else _matrix(x)
    if y is None:
        return table
    n, d = len(table.row_numbers), len(table.columns)
    labels = as_array(y, "y")
    if labels.shape not in ((n,), (n, 1), (1, n)):
        raise InputError(f"X has {n} rows, so y needs {n} labels, but its shape is {labels.shape}")
    columns, names = [*table.columns, as_cells(labels.ravel())], [*(table.names or [""] * d), "y"]
    return TextTable("arrays", columns, table.row_numbers, names, label=d, features_only=True)


def read_named_arrays(source: Any) -> TextTable:
    """`data` and `target`, as scikit-learn gives them, with any `feature_names`."""
    table, names = read_arrays(source.data, source.target), getattr(source, "feature_names", None)
    if names is None or len(names) != table.label:
        return table
    return replace(table, names=[*map(str, names), "y"])


def _matrix(x: Any) -> TextTable:
    if hasattr(x, "toarray"):
        return _sparse(x)
    matrix = as_array(x, "X")
    if matrix.ndim == 1 and (names := matrix.dtype.names):
        check_shape(len(matrix), len(names))
        columns = [ArrayColumn(matrix[name]) for name in names]
        return TextTable("arrays", columns, range(1, len(matrix) + 1), names)
    if matrix.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {matrix.shape}")
    check_shape(*matrix.shape)
    return TextTable("arrays", list(map(ArrayColumn, matrix.T)), range(1, len(matrix) + 1))


def _sparse(x: Any) -> TextTable:
    """One of SciPy's."""
    if len(x.shape) != 2:
        raise InputError(f"X must have rows and columns, but its shape is {x.shape}")
    check_shape(x.shape[0], x.shape[1], x.nnz)
    x = x.tocsc(copy=True)
    x.sum_duplicates()
    columns = [
        SparseColumn(ArrayColumn(x.data[start:end]), x.indices[start:end], x.shape[0])
        for start, end in pairwise(x.indptr.tolist())
    ]
    return TextTable("arrays", columns, range(1, x.shape[0] + 1))


def with_checked_indices(matrix: Any) -> Any:
    """SciPy trusts the indices in a file, and a damaged one would crash the process."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def as_array(values: Any, name: str) -> Array:
    if np.ma.is_masked(values):
        return values.astype(object).filled("")
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None


def check_shape(n: int, d: int, stored: int | None = None) -> None:
    if not n or not d:
        raise InputError(f"empty, with {n} rows and {d} columns")
    check_size(n, d, stored=stored)


def features_and_labels(names: Sequence[str]) -> tuple[str, str | None]:
    """Which of a file's arrays are X and y. A single array is a table like any other."""
    if len(names) == 1:
        return names[0], None
    x = next((name for name in ("X", "x", "arr_0") if name in names), None)
    y = next((name for name in ("y", "Y", "arr_1") if name in names), None)
    if x is None or y is None:
        raise InputError(f"needs arrays named X and y, but has {listed(names) or 'none'}")
    return x, y
