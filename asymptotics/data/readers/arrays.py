"""Arrays, data frames and .npz files. A float stands for its shortest decimal, as it prints."""

import math
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from asymptotics.data.readers.table import MAX_BYTES, TextTable, check_size, listed, too_large
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array


def read_frame(frame: Any) -> TextTable:
    """A pandas data frame. Its index is not a column."""
    n, d = frame.shape
    _check_shape(n, d)
    columns = [as_cells(column.to_numpy()) for _, column in frame.items()]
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
    return TextTable("arrays", columns, table.row_numbers, names, label=d)


def _matrix(x: Any) -> TextTable:
    if hasattr(x, "toarray"):
        _check_shape(*x.shape)
        x = x.toarray()
    matrix = as_array(x, "X")
    if matrix.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {matrix.shape}")
    _check_shape(*matrix.shape)
    return TextTable("arrays", [as_cells(column) for column in matrix.T], range(1, len(matrix) + 1))


def as_array(values: Any, name: str) -> Array:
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


def as_cells(column: Array) -> list[str]:
    # Python's floats print faster, but a float32 has a shorter decimal of its own.
    values = column.tolist() if column.dtype == np.float64 else column
    if column.dtype.kind == "S":
        values = np.char.decode(column, "utf-8-sig", "replace")
    return ["" if value is None else str(value).strip() for value in values]


def read_npz(path: Path) -> TextTable:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            x = next((name for name in ("X", "x", "arr_0") if name in names), None)
            y = next((name for name in ("y", "Y", "arr_1") if name in names), None)
            if x is None or (y is None and len(names) > 1):
                raise InputError(f"needs arrays named X and y, but has {listed(names) or 'none'}")
            features, labels = _stored_array(archive, x), _stored_array(archive, y) if y else None
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, RuntimeError):
        raise InputError("not a readable .npz file; write it with numpy.savez") from None
    return replace(read_arrays(features, labels), format="npz")


def _stored_array(archive: zipfile.ZipFile, name: str) -> Array:
    """The header is checked first, since a small archive can unpack to any size."""
    with archive.open(f"{name}.npy") as file:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                f"{name} holds pickled objects, which are never loaded; "
                f"save {name}.astype(float) or {name}.astype(str)"
            )
        check_size(math.prod(shape[:1]), math.prod(shape[1:]))
        if (size := math.prod(shape) * dtype.itemsize) > MAX_BYTES:
            raise too_large(f"{size / 1e6:,.0f} MB unpacked")
        file.seek(0)
        return np.asarray(npy.read_array(file, allow_pickle=False))
