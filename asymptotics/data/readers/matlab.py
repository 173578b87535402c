"""MATLAB's .mat files, up to version 7."""

import io
import math
import struct
from dataclasses import replace
from typing import Any

import numpy as np

from asymptotics.data.readers.arrays import features_and_labels, read_arrays, with_checked_indices
from asymptotics.data.readers.native import read_apart
from asymptotics.data.readers.table import TextTable, check_bytes, check_size, quoted, unreadable_as
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, dense

_ENTRY_BYTES, _HEADER_BYTES = 8, 128
_NOT_MATRICES = {"cell", "struct", "object", "function", "opaque", "unknown"}


def read_mat(data: bytes) -> TextTable:
    with unreadable_as(".mat", "it is damaged, or of version 7.3 and must be saved with -v7"):
        return replace(read_arrays(*read_apart(_matrices, data)), format="MATLAB")


def _matrices(data: bytes) -> tuple[Any, Array | None]:
    """X, and y if there is one."""
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import matfile_version

    if matfile_version(io.BytesIO(data))[0] == 1:
        _check_lengths(data)
    # The shapes come first, since a small file can unpack to any size.
    listing = whosmat(io.BytesIO(data), chars_as_strings=False)
    stored = {name: (shape, kind) for name, shape, kind in listing}
    x, y = features_and_labels(list(stored))
    names = [x] if y is None else [x, y]
    for name in names:
        shape, kind = stored[name]
        if kind in _NOT_MATRICES and (name, kind) != (y, "cell"):
            raise InputError(f"{quoted(name)} is a MATLAB {kind}; save it as a matrix")
        stays_sparse = (name, kind) == (x, "sparse")
        if name == x:
            check_size(shape[0], math.prod(shape[1:]), stored=0 if stays_sparse else None)
        check_bytes(math.prod(shape) * _ENTRY_BYTES * (not stays_sparse), " unpacked")
    arrays = loadmat(io.BytesIO(data), variable_names=names)
    labels = None if y is None else _labels(dense(with_checked_indices(arrays[y])))
    return with_checked_indices(arrays[x]), labels


def _check_lengths(data: bytes) -> None:
    """From version 5 on, each variable begins with its type and its length. SciPy takes a length
    that passes the end for the end, and X without its y would be read as a whole table."""
    tag, end = struct.Struct("<II" if data[126:128] == b"IM" else ">II"), _HEADER_BYTES
    while end != len(data):
        end += tag.size + tag.unpack_from(data, end)[1]


def _labels(y: Array) -> Array:
    """Each entry of a cell array is an array of its own."""
    if y.dtype != object:
        return y
    if any(cell.size > 1 or cell.dtype.hasobject for cell in y.flat):
        raise InputError("each cell of y must hold one word or one number")
    return np.array([str(cell.item()) if cell.size else "" for cell in y.flat]).reshape(y.shape)
