"""The rows that cannot be separated: their span V, and the minimiser v̄ of their loss on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr

from benchmarks.calibration import tails
from benchmarks.calibration.points import Rows
from benchmarks.calibration.solvers import Unclear, basis_of, newton

WORST_CONDITION = 1e6
"""Of the Hessian at v̄. A loss that is linear below its junction may have no single minimiser."""


class Curve(NamedTuple):
    """ℓ, −ℓ′ and ℓ″ on the whole line."""

    value: Callable
    pull: Callable
    curvature: Callable


def _mills(u: np.ndarray) -> np.ndarray:
    return np.exp(-(u**2) / 2 - log_ndtr(u)) / np.sqrt(2 * np.pi)


def _root(u: np.ndarray) -> np.ndarray:
    """√u, held constant below the junction at 1."""
    return np.sqrt(np.maximum(u, 1))


CURVES = {
    tails.EXPONENTIAL: Curve(*[lambda u: np.exp(-u)] * 3),
    tails.LOGISTIC: Curve(
        lambda u: np.logaddexp(0, -u), lambda u: expit(-u), lambda u: expit(u) * expit(-u)
    ),
    tails.PROBIT: Curve(lambda u: -log_ndtr(u), _mills, lambda u: _mills(u) * (u + _mills(u))),
    tails.SQUARE_ROOT: Curve(
        lambda u: np.exp(-_root(u)) * (2 * _root(u) + 2 + np.maximum(1 - u, 0)),
        lambda u: np.exp(-_root(u)),
        lambda u: (u > 1) * np.exp(-_root(u)) / (2 * _root(u)),
    ),
    tails.MATSUSHITA: Curve(
        lambda u: np.hypot(u, 2) - u,
        lambda u: 1 - u / np.hypot(u, 2),
        lambda u: 4 / np.hypot(u, 2) ** 3,
    ),
}


@dataclass(frozen=True)
class Overlap:
    basis: np.ndarray
    minimiser: np.ndarray
    least_loss: float
    hessian: np.ndarray
    """In the basis."""
    log_normalisers: np.ndarray
    """For each point under softmax, log Z = log(1 + Σ exp(−uⱼ)) over its rows in V. Else 0."""
    mean_rows: np.ndarray
    """For each point under softmax, Σ sⱼxⱼ over those rows, with sⱼ = exp(−uⱼ)/Z. Else 0."""

    def displacement(self, rows: Rows, pulls: np.ndarray) -> np.ndarray:
        """P_V·w − v̄ in the basis, when separable rows have these small weights in the gradient.

        Under softmax a row takes its weight from all of its point's classes in proportion, so it
        pulls along xₙ − Σ sⱼxⱼ.
        """
        force = pulls @ (rows.x - self.mean_rows[rows.owners])
        return np.linalg.solve(self.hessian, self.basis @ force)


def solve_overlap(tail: tails.Tail, rows: Rows, points: int, softmax: bool) -> Overlap:
    """`rows` are those in V, and `points` counts all the points."""
    basis = basis_of(rows.x)
    x = rows.x @ basis.T
    member = np.eye(points)[:, rows.owners]
    weights = member @ rows.weights / np.maximum(member.sum(axis=1), 1)

    def normalisers(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms = np.exp(-x @ v - rows.offsets) * softmax
        z = 1 + member @ terms
        return np.log(z), terms / z[rows.owners]

    def value(v: np.ndarray) -> float:
        if softmax:
            return weights @ normalisers(v)[0]
        return rows.weights @ CURVES[tail].value(x @ v + rows.offsets)

    def derivatives(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if softmax:
            shares = normalisers(v)[1]
            means = member * shares @ x
            return -weights @ means, x.T * (rows.weights * shares) @ x - means.T * weights @ means
        u, curve = x @ v + rows.offsets, CURVES[tail]
        return -(rows.weights * curve.pull(u)) @ x, x.T * (rows.weights * curve.curvature(u)) @ x

    v = newton(value, derivatives, np.zeros(len(basis)))
    hessian = derivatives(v)[1]
    if not np.linalg.cond(hessian) < WORST_CONDITION:
        raise Unclear("the minimiser may not be unique")
    if tail is tails.SQUARE_ROOT and np.abs(x @ v + rows.offsets - 1).min() < 1e-6:
        raise Unclear("a margin lies on the junction, where the loss has no Hessian")
    log_z, shares = normalisers(v)
    return Overlap(basis, v @ basis, float(value(v)), hessian, log_z, member * shares @ rows.x)
