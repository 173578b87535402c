"""Large symmetric matrices of floats: their factors and their extreme eigenvalues."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from asymptotics.numerics.precision import Floats

NULL_SINGULAR_VALUE = 1e-12
"""Relative to the largest. Under softmax one singular value of the gradient is always zero."""
_INVERSE_STEPS = 12
_SHARE = 0.25
"""Of the estimate that inverse iteration gives."""


def cholesky(matrix: Floats) -> Callable[[Floats], Floats]:
    """A solver for a symmetric matrix, which it overwrites. It must be positive definite."""
    from scipy.linalg import cho_factor, cho_solve

    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return partial(cho_solve, factor, check_finite=False)


def least_eigenvalue(kernel: Floats, terms: int) -> float:
    """A proved lower bound on that of X·Xᵀ, or 0, given its value in floats and X's width.

    The entries of X may be correctly rounded. If Cholesky's method runs to its end on a matrix A
    of order n, a change of norm (n + 1)·u·trace(A) or less makes A semidefinite, u being the unit
    roundoff (Higham, Accuracy and Stability of Numerical Algorithms, theorems 10.3 and 10.5).
    Forming the kernel adds an error of the same kind. `noise` is twice their sum.
    """
    size = len(kernel)
    noise = (size + terms + 10) * np.finfo(float).eps * np.trace(kernel)
    if not 1e-200 < noise < 1e200:
        return 0.0
    v = np.random.default_rng(0).normal(size=size)
    with suppress(np.linalg.LinAlgError):
        solve = cholesky(kernel.copy())
        for _ in range(_INVERSE_STEPS):
            v = solve(v / np.linalg.norm(v))
        if (shift := _SHARE / np.linalg.norm(v)) > 2 * noise:
            cholesky(kernel - shift * np.eye(size))
            return float(shift - noise)
    return 0.0


def largest_eigenvalue(times: Callable[[Floats], Floats], size: int) -> float:
    """By Lanczos's method, from the matrix's product with a vector."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    if size < 4:
        return float(np.linalg.eigvalsh([times(axis) for axis in np.eye(size)])[-1])
    start = np.random.default_rng(0).normal(size=size)
    if not times(start).any():
        return 0.0
    operator = LinearOperator((size, size), times, dtype=float)
    (value,) = eigsh(operator, 1, which="LA", v0=start, tol=1e-10, return_eigenvectors=False)
    return float(value)
