"""NumPy's .npy and .npz files, and SciPy's sparse .npz. Pickled arrays are never loaded."""

import io
import math
import zipfile
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from asymptotics.data.readers.arrays import features_and_labels, read_arrays, with_checked_indices
from asymptotics.data.readers.table import TextTable, check_bytes, check_size, unreadable_as
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

NPZ_ADVICE = "it is damaged, or was not written by numpy.savez"


def read_npy(data: bytes) -> TextTable:
    """A vector is one column, as in a file of labels."""
    with unreadable_as(".npy", "write it with numpy.save"):
        array = stored_array(io.BytesIO(data), "the array")
        is_vector = array.ndim == 1 and not array.dtype.names
        return replace(read_arrays(array[:, None] if is_vector else array, None), format="npy")


def read_npz(data: bytes) -> TextTable:
    with (
        unreadable_as(".npz", NPZ_ADVICE),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        if {"format", "shape", "data"} <= set(names):
            for name in names:
                stored_array(archive.open(f"{name}.npy"), name)
            return replace(read_arrays(_sparse_matrix(data), None), format="npz")
        x, y = features_and_labels(names)
        features = stored_array(archive.open(f"{x}.npy"), x)
        labels = None if y is None else stored_array(archive.open(f"{y}.npy"), y)
        return replace(read_arrays(features, labels), format="npz")


def stored_array(file: IO[bytes], name: str) -> Array:
    """The file is read to its end, which is where an archive compares its checksum."""
    with file:
        _check_header(file, name)
        file.seek(0)
        array = np.asarray(npy.read_array(file, allow_pickle=False))
        if file.read(1):
            raise InputError(
                f"more bytes follow {name}: the file is damaged, or holds several arrays, "
                "which numpy.savez would name"
            )
        return array


def _check_header(file: IO[bytes], name: str) -> None:
    """Before an array is read, since a small archive can unpack to any size."""
    first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled objects, which are never loaded; "
            "save it after .astype(float) or .astype(str)"
        )
    check_size(math.prod(shape[:1]), math.prod(shape[1:]))
    check_bytes(math.prod(shape) * dtype.itemsize, " unpacked")


def _sparse_matrix(data: bytes) -> Any:
    from scipy.sparse import load_npz

    return with_checked_indices(load_npz(io.BytesIO(data)))
