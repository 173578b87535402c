"""Small convex problems in float64, for data whose limit is not known by construction.

The data has entries of a few digits, so a quantity is either zero or far above the rounding error.
One that lies between raises `Unclear`, and the generator draws again before the library is asked.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog, nnls

ZERO, NOT_ZERO = 1e-10, 1e-6
NEWTON_STEPS = 400


class Unclear(ArithmeticError):
    """The benchmark cannot be sure of the truth for this draw."""


def is_zero(values: np.ndarray | float) -> np.ndarray:
    sizes = np.abs(values)
    if np.any((sizes > ZERO) & (sizes < NOT_ZERO)):
        raise Unclear("a quantity is too small to tell from zero")
    return sizes <= ZERO


def length(vector: np.ndarray) -> float:
    """Exactly 0 if it is only rounding error."""
    size = float(np.linalg.norm(vector))
    return 0.0 if is_zero(size) else size


def basis_of(x: np.ndarray) -> np.ndarray:
    """Orthonormal rows with the span of those of x."""
    if not len(x):
        return x
    _, sizes, directions = np.linalg.svd(x, full_matrices=False)
    return directions[~is_zero(sizes)]


def off(basis: np.ndarray, x: np.ndarray) -> np.ndarray:
    return x - x @ basis.T @ basis


def separable(x: np.ndarray) -> np.ndarray:
    """Which rows can have a positive margin while none has a negative one.

    Maximise Σ sₙ over xₙ·w ≥ sₙ and 0 ≤ sₙ ≤ 1. Such w form a cone, so each sₙ ends at 0 or 1.
    """
    count, columns = x.shape
    found = linprog(
        np.r_[np.zeros(columns), -np.ones(count)],
        np.c_[-x, np.eye(count)],
        np.zeros(count),
        bounds=[(None, None)] * columns + [(0, 1)] * count,
    )
    if not found.success:
        raise Unclear(found.message)
    return found.x[columns:] > 0.5


def max_margin(x: np.ndarray) -> np.ndarray:
    """The shortest w with X·w ≥ 1, through non-negative least squares, and checked by KKT."""
    multipliers, _ = nnls(np.vstack([x.T, np.ones(len(x))]), np.eye(x.shape[1] + 1)[-1])
    active = x[multipliers > ZERO]
    w = np.linalg.lstsq(active, np.ones(len(active)), rcond=ZERO)[0]
    if (x @ w).min() < 1 - ZERO or nnls(active.T, w)[1] > ZERO * (w @ w):
        raise Unclear("the max margin fails its KKT conditions")
    return w


def newton(value: Callable, derivatives: Callable, start: np.ndarray) -> np.ndarray:
    """The minimiser of a convex function. Adding ‖∇‖·I to the Hessian gets past flat parts."""
    x = start
    for _ in range(NEWTON_STEPS):
        gradient, hessian = derivatives(x)
        damped = hessian + np.linalg.norm(gradient) * np.eye(len(x))
        step = np.linalg.lstsq(damped, gradient, rcond=None)[0]
        if np.linalg.norm(step) <= 1e-13 * (1 + np.linalg.norm(x)):
            return x - step
        while value(x - step) > value(x) + 1e-13 * abs(value(x)):
            step /= 2
        x = x - step
    raise Unclear("Newton's method did not converge")
