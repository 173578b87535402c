"""IDX, the format of MNIST: two zero bytes, a type, the shape, then the big-endian values.

Each image becomes a row. Two classes may be within the limit on cells where all are not, so that
limit is checked once the rows have been chosen.
"""

import math

import numpy as np

from asymptotics.data.readers.storage import ArrayColumn
from asymptotics.data.readers.table import TextTable, check_size
from asymptotics.errors import InputError

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx(data: bytes) -> bool:
    return len(data) >= 4 and data[:2] == b"\0\0" and data[2] in _TYPES and data[3] > 0


def read_idx(data: bytes) -> TextTable:
    dtype, start = np.dtype(_TYPES[data[2]]), 4 + 4 * data[3]
    shape = [int.from_bytes(data[k : k + 4]) for k in range(4, start, 4)]
    n, d = shape[0], math.prod(shape[1:])
    if not n * d or len(data) != start + n * d * dtype.itemsize:
        raise InputError("not a readable IDX file: its length does not match its header")
    check_size(1, d)
    check_size(n, 1)
    matrix = np.frombuffer(data, dtype, offset=start).reshape(n, d)
    columns = list(map(ArrayColumn, matrix.T))
    return TextTable("IDX", columns, range(1, n + 1), features_only=True)
