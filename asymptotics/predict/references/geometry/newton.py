"""Newton's method for Σ φ(x_n·y) + b·y + (c/2)‖y‖², strictly convex in y.

It runs in float64 for as long as that gains digits, then with high-precision gradients. Where the
Hessian is well conditioned its float64 factor still serves, as in iterative refinement, so that a
step costs a few products with X. The line search uses slopes only: values would cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from asymptotics.numerics.precision import Array, Floats, balls, midpoints, to_array, to_matrix

_FLOAT_STEPS = 200
_PRECISE_STEPS = 2000
_HALVINGS = 200
_FLOAT_CONDITION = 1e6


def times(matrix: arb_mat, vector: Array) -> Array:
    return to_array(matrix * to_matrix(vector[:, None])).ravel()


def transposed_times(matrix: arb_mat, vector: Array) -> Array:
    return to_array(to_matrix(vector[None]) * matrix).ravel()


def weighted_gram(x: arb_mat, weights: Array) -> arb_mat:
    """Σ weights_n x_n x_nᵀ."""
    return x.transpose() * to_matrix(to_array(x) * weights[:, None])


@dataclass(frozen=True)
class Convex:
    """`slope` and `curvature` are φ′ and φ″ on arrays of floats or of balls; nan off the domain."""

    x: arb_mat
    rough: Floats
    slope: Callable[[Array], Array]
    curvature: Callable[[Array], Array]
    linear: Array
    ridge: float = 0.0

    def minimiser(self, start: Array, tolerance: arb) -> Array:
        """At the current precision, until no term's slope moves by more than this share."""
        with np.errstate(all="ignore"):
            y = self._float_steps(start)
            for _ in range(_PRECISE_STEPS):
                u = midpoints(times(self.x, y))
                slope, curvature = self.slope(u), self.curvature(u)
                gradient = transposed_times(self.x, slope) + self.linear + self.ridge * y
                step = -self._solve(curvature, midpoints(gradient))
                du = midpoints(times(self.x, step))
                settled = all(abs(share).mid() < tolerance for share in du * curvature / slope)
                if settled and step @ step < tolerance**2 * (1 + y @ y):
                    return midpoints(y + step)
                y = midpoints(y + step * self._length(y, step, u, du, self.linear))
        raise ArithmeticError("Newton's method did not converge")

    def _float_steps(self, start: Array) -> Array:
        """The start is given back if floats cannot even resolve the terms."""
        x, y, linear = self.rough, start.astype(float), self.linear.astype(float)
        best = start
        for _ in range(_FLOAT_STEPS):
            u = x @ y
            factor = self._factor(self.curvature(u))
            if factor is None:
                break
            best = balls(y)
            step = -_solve_factored(factor, self.slope(u) @ x + linear + self.ridge * y)
            length = self._length(y, step, u, x @ step, linear)
            if not length or np.abs(x @ step).max() < 1e-9 * np.abs(u).max():
                break
            y = y + length * step
        return best if all(s.is_finite() for s in self.slope(times(self.x, best))) else start

    def _factor(self, curvature: Floats) -> tuple[Floats, Floats] | None:
        """R and s with Hessian (R·diag s)ᵀ(R·diag s), if floats can invert it."""
        ridge = np.sqrt(self.ridge) * np.eye(self.rough.shape[1])
        root = np.vstack([np.sqrt(curvature)[:, None] * self.rough, ridge])
        scales = np.linalg.norm(root, axis=0)
        root /= scales
        if not np.isfinite(root).all():
            return None
        r = np.asarray(np.linalg.qr(root, mode="r"))
        return (r, scales) if np.linalg.cond(r) < _FLOAT_CONDITION else None

    def _solve(self, curvature: Array, gradient: Array) -> Array:
        factor = self._factor(curvature.astype(float))
        if factor is not None:
            size = max(arb(2) ** (-4 * ctx.prec), *map(abs, gradient))
            return midpoints(balls(_solve_factored(factor, (gradient / size).astype(float))) * size)
        hessian = weighted_gram(self.x, curvature)
        for j in range(len(gradient)):
            hessian[j, j] += self.ridge
        step = hessian.solve(to_matrix(gradient[:, None]), algorithm="approx")
        return midpoints(to_array(step).ravel())

    def _length(self, y: Array, step: Array, u: Array, du: Array, linear: Array) -> float:
        """The first of 1, 1/2, ... that overshoots the minimum along the step by little."""

        def slope_at(length: float) -> Any:
            rest = (linear + self.ridge * (y + length * step)) @ step
            return self.slope(u + length * du) @ du + rest

        allowed = -slope_at(0) / 10
        lengths = (0.5**halvings for halvings in range(_HALVINGS))
        return next((length for length in lengths if slope_at(length) <= allowed), 0.0)


def _solve_factored(factor: tuple[Floats, Floats], gradient: Floats) -> Floats:
    r, scales = factor
    return np.asarray(np.linalg.solve(r, np.linalg.solve(r.T, gradient / scales)) / scales, float)
