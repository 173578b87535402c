"""The max margin of any separable rows, and where weights and offsets make its supports settle.

Write w = gŵ + z/f′ + ρ⊥, with z in the span of the supports that have a positive multiplier. Row n
then has the weight cₙ·exp(−xₙ·z − f′ιₙ) in the gradient, and these weights must be a dual α of ŵ.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from benchmarks.calibration.solvers import (
    ZERO,
    Unclear,
    basis_of,
    is_zero,
    length,
    max_margin,
    newton,
    off,
    separable,
)


class Shift(NamedTuple):
    """What the laws need of z."""

    alpha: np.ndarray
    """For all the rows."""
    kappa: float
    """Σ pₙ·xₙ·z − min xₙ·z."""
    residual_across: float
    """The length of z's part across ŵ."""


@dataclass(frozen=True)
class Supports:
    x: np.ndarray
    w_hat: np.ndarray
    positive: np.ndarray
    """Which rows have a positive multiplier in some dual."""
    degenerate: np.ndarray
    """The other rows on the margin."""
    basis: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Supports":
        """A row on the margin has α = 0 in every dual just if a move across ŵ can raise its margin
        and lower no other's, by the theorem of the alternative."""
        w_hat = max_margin(x)
        on_margin = is_zero(x @ w_hat - 1)
        across = off(basis_of(w_hat[None]), x[on_margin])
        degenerate = np.zeros(len(x), bool)
        degenerate[on_margin] = separable(across * (np.abs(across) > ZERO))
        positive = on_margin & ~degenerate
        return cls(x, w_hat, positive, degenerate, basis_of(x[positive]))

    @property
    def gamma(self) -> float:
        return float(1 / np.linalg.norm(self.w_hat))

    def second_norm(self) -> float:
        """‖ŵ₂‖, for the degenerate rows projected off the others' span."""
        return float(np.linalg.norm(max_margin(off(self.basis, self.x[self.degenerate]))))

    def by_weights(self, log_weights: np.ndarray) -> Shift:
        """z minimises Σ cₙ·exp(−xₙ·z) + ŵ·z. Of tied duals this gives the least Σ α·log(α/c)."""
        x, goal = self._in_span()
        log_c = log_weights[self.positive]

        def alpha(z: np.ndarray) -> np.ndarray:
            return np.exp(log_c - x @ z)

        z = newton(
            lambda z: alpha(z).sum() + goal @ z,
            lambda z: (goal - alpha(z) @ x, x.T * alpha(z) @ x),
            np.linalg.lstsq(x, log_c, rcond=None)[0],
        )
        return self._shift(z, alpha(z))

    def by_leading_offsets(self, offsets: np.ndarray) -> Shift:
        """For f′ → ∞, with z in place of z/f′: it minimises ŵ·z over xₙ·z + ιₙ ≥ 0."""
        x, goal = self._in_span()
        found = linprog(goal, -x, offsets[self.positive], bounds=(None, None))
        if not found.success:
            raise Unclear(found.message)
        alpha = -found.ineqlin.marginals
        active = is_zero(x @ found.x + offsets[self.positive])
        if active.sum() > len(goal) or is_zero(alpha[active]).any():
            raise Unclear("the offsets leave the dual, or z, undetermined")
        return self._shift(found.x, alpha)

    def by_slight_offsets(self, offsets: np.ndarray, alpha: np.ndarray) -> Shift:
        """For f′ → 0 and κ = 0, with z in place of z/f′: to first order, Σ αₙ(xₙ·z + ιₙ)xₙ = 0."""
        x, _ = self._in_span()
        alpha = alpha[self.positive]
        z = np.linalg.solve(x.T * alpha @ x, -(alpha * offsets[self.positive]) @ x)
        return self._shift(z, alpha)

    def leftover(self, start: np.ndarray, weights: np.ndarray) -> float | None:
        """‖ρ⊥‖, or None if rows push w out of the span, which makes it depend on the path."""
        pushes, given = off(self.basis, self.x), length(off(self.basis, start))
        if not length(pushes):
            return given
        if not (given or length(weights @ pushes / weights.sum())):
            raise Unclear("a symmetry may cancel the pushes")
        return None

    def _in_span(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x[self.positive] @ self.basis.T, self.basis @ self.w_hat

    def _shift(self, z: np.ndarray, alpha: np.ndarray) -> Shift:
        x, goal = self._in_span()
        everywhere = np.zeros(len(self.x))
        everywhere[self.positive] = alpha
        kappa = length(alpha @ x @ z / alpha.sum() - (x @ z).min())
        return Shift(everywhere, kappa, length(off(basis_of(goal[None]), z)))
