"""The start of a model's parameters: JSON or .npz, from names to arrays; or a dict."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from asymptotics.data.readers.npy import NPZ_ADVICE, stored_array
from asymptotics.data.readers.table import unreadable_as
from asymptotics.errors import InputError
from asymptotics.formula.values import parse_number, quoted
from asymptotics.numerics.precision import Array

MOST_BYTES, MOST_ENTRIES, LARGEST = 2**25, 10**6, 10**100
FORM = 'it must give an array for each name, as {"w": [0.5, -1]}'


def read_start(source: Any) -> dict[str, Array]:
    """Arrays of Fractions. A float stands for the decimal that it prints as in float64."""
    try:
        found = _in_file(source) if isinstance(source, str | os.PathLike) else source
        if not (isinstance(found, Mapping) and found):
            raise InputError(FORM)
        return {str(name): _exact(str(name), values) for name, values in found.items()}
    except InputError as error:
        raise InputError(f"--start: {error}") from None


def _in_file(path: str | os.PathLike[str]) -> Any:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {quoted(os.fspath(path))}: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"the limit on the file's size is {MOST_BYTES // 2**20} MB")
    if data.startswith(b"PK"):
        with unreadable_as(".npz", NPZ_ADVICE), zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            return {x.removesuffix(".npy"): stored_array(archive.open(x), x) for x in names}
    try:
        return json.loads(data, parse_float=str, parse_int=str, object_pairs_hook=_once_each)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is neither JSON nor .npz: {error}") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise InputError("the file has a name twice")
    return found


def _exact(name: str, values: Any) -> Array:
    values = values.tolist() if hasattr(values, "tolist") else values  # NumPy's, or PyTorch's
    try:
        array = np.array(values, object)
    except ValueError:
        raise InputError(f"the rows of {quoted(name)} differ in length") from None
    if not 0 < array.size <= MOST_ENTRIES:
        raise InputError(f"{quoted(name)} must have from 1 to {MOST_ENTRIES:,} entries")
    return np.array([_entry(name, x) for x in array.ravel()], object).reshape(array.shape)


def _entry(name: str, value: Any) -> Fraction:
    if isinstance(value, list):
        raise InputError(f"the rows of {quoted(name)} differ in length")
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        raise InputError(f"{quoted(name)} holds something that is not a number; {FORM}")
    try:
        number = parse_number(str(value))
    except InputError as error:
        raise InputError(f"in {quoted(name)}, {error}") from None
    if abs(number) > LARGEST:
        raise InputError(f"in {quoted(name)}, the limit on an entry's size is 1e100")
    return number
