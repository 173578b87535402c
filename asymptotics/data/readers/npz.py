"""NumPy's .npz, with arrays X and y. Nothing is unpickled."""

import math
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from asymptotics.data.readers.arrays import read_arrays
from asymptotics.data.readers.table import MAX_BYTES, Table, check_size, listed, too_large
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array


def read_npz(path: Path) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            x = next((name for name in ("X", "x", "arr_0") if name in names), None)
            y = next((name for name in ("y", "Y", "arr_1") if name in names), None)
            if x is None or (y is None and len(names) > 1):
                raise InputError(f"needs arrays named X and y, but has {listed(names) or 'none'}")
            features, labels = _array(archive, x), _array(archive, y) if y else None
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, RuntimeError):
        raise InputError("not a readable .npz file; write it with numpy.savez") from None
    return replace(read_arrays(features, labels), format="npz")


def _array(archive: zipfile.ZipFile, name: str) -> Array:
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
