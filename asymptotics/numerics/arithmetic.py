"""The number types that the one algorithm runs on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from asymptotics.numerics.local_mpmath import context_of, local_context
from asymptotics.numerics.precision import Array, Floats, balls, midpoints, to_array, to_matrix
from asymptotics.numerics.threads import LARGE, WORTH_KEEPING, parts, shared

EPSILON = 2.0**-52
"""One rounding in float64."""
_LANES = 4
"""BLAS is quicker on a multiple of so many rows than on fewer."""


def floats(values: Any) -> Floats:
    return np.asarray(values, dtype=np.float64)


def length(vector: Array) -> arb:
    """The Euclidean norm of an array of any type."""
    return arb(vector @ vector).mid().sqrt().mid()


def nonzero(size: arb) -> arb:
    """A length to divide by: 1 in the place of 0."""
    return arb(1) if size.is_zero() else size


@dataclass(frozen=True)
class Float64:
    bits: int = 52

    def array(self, values: Any) -> Array:
        return floats(values)

    def scalar(self, value: arb) -> Any:
        return float(value)

    def exact(self, values: Array) -> Array:
        return values

    def exported(self, values: Array) -> Array:
        """As the rest of the library takes them: floats or exact balls."""
        return values

    def matmul(self, left: Array, right: Array) -> Array:
        if not isinstance(right, np.ndarray) or right.size < LARGE or left.ndim != 2:
            return left @ right
        if (count := len(left)) == 2:  # BLAS would repack all of `right` for two rows
            return np.vstack([Float64.matmul(self, row[None], right) for row in left])
        if count > 1:
            left = np.vstack([left, left[: -count % _LANES]])
        if len(right) > right.shape[1]:
            return np.sum(shared(lambda k: left[:, k] @ right[k], parts(right, count)), axis=0)[
                :count
            ]
        return np.hstack(shared(lambda k: left @ right[:, k], parts(right.T, count)))[:count]

    def multiplier(self, right: Array) -> Callable[[Array], Array]:
        """Multiplication on the right by this matrix, for repeated use. It drops the radii."""
        return partial(self.matmul, right=right)

    def factorised(self, matrix: Array) -> Callable[[Array], Array]:
        """A solver for this matrix, which it may overwrite."""
        if len(matrix) < WORTH_KEEPING:
            return partial(np.linalg.solve, matrix)
        from scipy.linalg import get_lapack_funcs

        getrf, getrs = get_lapack_funcs(("getrf", "getrs"), [matrix])
        factors, pivots, _ = getrf(matrix.T, overwrite_a=True)  # the transpose needs no copy
        return lambda right: getrs(factors, pivots, right, trans=1)[0]


def conditioned(matrix: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """A solver for this matrix, and an estimate of its condition number with its columns scaled."""
    from scipy.linalg.lapack import dgecon, dgetrf, dgetrs

    if not len(matrix):
        return np.asarray, 1
    sizes = np.abs(matrix).sum(axis=0)
    factors, pivots, _ = dgetrf(matrix / sizes, overwrite_a=True)
    inverse = dgecon(factors, 1)[0] if np.isfinite(factors).all() else 0
    return lambda right: dgetrs(factors, pivots, right)[0] / sizes, 1 / max(inverse, 1e-300)


@dataclass(frozen=True)
class Float32Products(Float64):
    """For a matrix that is stored in float32, after dividing it by `scale`."""

    scale: float = 1

    def matmul(self, left: Array, right: Array) -> Array:
        size = np.abs(left).max() or 1
        short = (left / size).astype(np.float32)
        short[np.abs(short) < 1e-20] = 0  # subnormal products are slow
        return super().matmul(short, right).astype(float) * (size * self.scale)


@dataclass(frozen=True)
class Balls:
    """`arb` used as floating point, inside `precision(bits)`: `exact` drops the radii."""

    bits: int

    def array(self, values: Any) -> Array:
        array = np.asarray(values)
        return array if array.dtype == object else balls(array)

    def scalar(self, value: arb) -> Any:
        return value

    def exact(self, values: Array) -> Array:
        return midpoints(values)

    exported = exact

    def matmul(self, left: Array, right: Array) -> Array:
        if not isinstance(right, np.ndarray):
            return left @ right
        (rows, inner), columns = left.shape, right.shape[1]
        if rows * inner * columns < 1.5 * (left.size + right.size + rows * columns):
            return left @ right  # too small to repay the conversions
        return to_array(to_matrix(left) * to_matrix(right))

    def multiplier(self, right: Array) -> Callable[[Array], Array]:
        if not isinstance(right, np.ndarray):
            return lambda left: midpoints(left @ right)
        kept = to_matrix(right)
        return lambda left: to_array((to_matrix(left) * kept).mid())

    def factorised(self, matrix: Array) -> Callable[[Array], Array]:
        return partial(_solve, to_matrix(matrix))


def _solve(matrix: arb_mat, right: Array) -> Array:
    try:
        return to_array(matrix.solve(to_matrix(right[:, None]), algorithm="approx")).ravel()
    except ZeroDivisionError as error:
        raise np.linalg.LinAlgError(str(error)) from error


@dataclass(frozen=True)
class Mpmath:
    """mpmath's floating point."""

    bits: int

    def array(self, values: Any) -> Array:
        return local_context(self.bits).array(values)

    def scalar(self, value: arb) -> Any:
        return local_context(self.bits).of(value)

    exact = array

    def exported(self, values: Array) -> Array:
        return balls(values)

    def matmul(self, left: Array, right: Array) -> Array:
        return local_context(self.bits).product(left, right)

    def multiplier(self, right: Array) -> Callable[[Array], Array]:
        return partial(self.matmul, right=right)

    def factorised(self, matrix: Array) -> Callable[[Array], Array]:
        return local_context(self.bits).solver(matrix)


Arithmetic = Float64 | Balls | Mpmath
PRECISE: dict[str, Callable[[int], Arithmetic]] = {"flint": Balls, "mpmath": Mpmath}
"""The types of any precision, by the names that users give them."""
FLOAT64 = Float64()


def arithmetic_of(values: Array) -> Arithmetic:
    """Balls are taken to have the current precision."""
    if values.dtype != object:
        return FLOAT64
    return Mpmath(context.prec) if (context := context_of(values)) else Balls(ctx.prec)
