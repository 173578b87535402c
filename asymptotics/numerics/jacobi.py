"""Functions of the singular values of a matrix with few rows. Compiled.

Plane rotations are applied to pairs of rows until all are orthogonal (Hestenes' one-sided Jacobi
method). The rows' lengths are then the singular values. For a handful of classes that is several
times quicker than a call to LAPACK.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import carray, types

from asymptotics.numerics.jit import c_function, compiled
from asymptotics.numerics.precision import Floats
from asymptotics.numerics.spectrum import NULL_SINGULAR_VALUE

MOST_SWEEPS = 30
ORTHOGONAL = 1e-15
"""The cosine below which two rows are left alone."""


@cache
def entry_point() -> Any:
    """A C function of a matrix, room for the answer, the matrix's shape, and whether its polar
    factor is wanted rather than its largest singular value."""
    pointer, whole = types.CPointer(types.float64), types.int64
    return c_function(_either, types.void(pointer, pointer, whole, whole, whole))


def _either(matrix: Any, out: Any, count: int, width: int, is_polar: int) -> None:
    v = carray(matrix, count * width)
    if is_polar:
        _fill_polar(v, count, carray(out, count * width))
    else:
        scale, values = _orthogonalise(v, np.empty((count, width)), width)
        out[0] = scale * _largest(values)


@compiled()
def _largest(values: Floats) -> float:
    largest = 0.0
    for value in values:
        largest = max(largest, value)
    return largest


@compiled(allocates=True)
def _fill_polar(v: Floats, count: int, out: Floats) -> None:
    width = len(v) // count
    rows = np.zeros((count, width + count))  # the rotations are kept beside the rows
    for k in range(count):
        rows[k, width + k] = 1.0
    values = _orthogonalise(v, rows, width)[1]
    least = NULL_SINGULAR_VALUE * _largest(values)
    for j in range(len(v)):
        out[j] = 0.0 * v[j]  # nan stays nan
    for i, value in enumerate(values):
        if value > least:
            for k in range(count):
                factor = rows[i, width + k] / value
                for j in range(width):
                    out[k * width + j] += factor * rows[i, j]


@compiled(allocates=True)
def _orthogonalise(v: Floats, rows: Floats, width: int) -> tuple[float, Floats]:
    """Fill the first columns with v over its largest entry, which is returned with the lengths."""
    scale, squares = 1e-300, np.zeros(len(rows))
    for entry in v:
        scale = max(scale, abs(entry))
    for k in range(len(rows)):
        for j in range(width):
            rows[k, j] = v[k * width + j] / scale
    for _ in range(MOST_SWEEPS):
        turned = False
        for k in range(len(rows)):
            for i in range(k):
                turned |= _rotate(rows, i, k, width)
        if not turned:
            break
    for k in range(len(rows)):
        for j in range(width):
            squares[k] += rows[k, j] * rows[k, j]
        squares[k] = math.sqrt(squares[k])
    return scale, squares


@compiled()
def _rotate(rows: Floats, i: int, k: int, width: int) -> bool:
    a = b = c = 0.0
    for j in range(width):
        a, b, c = a + rows[i, j] ** 2, b + rows[k, j] ** 2, c + rows[i, j] * rows[k, j]
    if not (c * c > ORTHOGONAL**2 * a * b and min(a, b) > ORTHOGONAL**2):
        return False
    ratio = (b - a) / (2 * c)
    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1 + ratio * ratio))
    cosine = 1 / math.sqrt(1 + tangent * tangent)
    for j in range(rows.shape[1]):
        x, y = rows[i, j], rows[k, j]
        rows[i, j], rows[k, j] = cosine * (x - tangent * y), cosine * (y + tangent * x)
    return True
