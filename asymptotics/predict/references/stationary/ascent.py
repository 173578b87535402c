"""Where the normalized margin rises to, from a run that is not yet near its limit.

Each step solves a quadratic model of: minimise ‖θ‖²/2 with every margin at least 1. The model's
curvature is 1 − A along the supports' margins, made positive and damped, so that the steps follow
the flow at first and become Newton's in the end. It is solved as a problem of least distance
(Lawson and Hanson, Solving Least Squares Problems, chapter 23). The margins are curved, so
those of the new supports are then made equal again. What is found is only a guess: the run must
still be seen to go there.
"""

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from asymptotics.predict.references.stationary.equations import Candidate, Tangent

WORK, FEWEST_STEPS, MOST_STEPS = 1e11, 12, 300
"""The steps are the first number over the cube of the count of parameters, within the other two."""
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 0.3, 1e-7, 1e3
SETTLED = 1e-6
FEWEST_ROWS = 30
"""Of those whose margins are least, that join the supports in the model."""
RESTORING_STEPS = 2


def ascended(guess: Candidate) -> Candidate:
    problem, damping = guess.problem, FIRST_DAMPING
    for _ in range(int(np.clip(WORK / problem.model.size**3, FEWEST_STEPS, MOST_STEPS))):
        model = _Quadratic(guess)
        while not (better := model.improved(damping)) and damping < MOST_DAMPING:
            damping *= 5
        if not better:
            break
        stride, guess = np.linalg.norm(better.theta - guess.theta), better
        if stride < SETTLED and damping < 1e-3:
            break
        damping = max(damping / 4, LEAST_DAMPING)
    return guess


class _Quadratic:
    def __init__(self, guess: Candidate) -> None:
        self._guess, self._tangent, problem = guess, Tangent(guess), guess.problem
        self._basis = np.vstack([self._tangent.normals, self._tangent.modes])
        self._near = guess.supports
        self._add(np.argsort(problem.margins_at(guess.theta))[: FEWEST_ROWS + len(guess.supports)])

    def improved(self, damping: float) -> Candidate | None:
        """None unless the normalized margin is as large, to within rounding."""
        guess, tangent, problem = self._guess, self._tangent, self._guess.problem
        curvatures = np.concatenate([np.ones(tangent.rank), np.abs(1 - tangent.eigenvalues)])
        scales = (curvatures + damping) ** -0.5
        centre, matrix = scales * (self._basis @ guess.theta), self._turned * scales
        if (alpha := _least_distance(matrix, 1 - self._margins + matrix @ centre)) is None:
            return None
        theta = guess.theta + (scales * (alpha @ matrix - centre)) @ self._basis
        held = problem.rough_rows.take(self._near[alpha > 0])
        for _ in range(RESTORING_STEPS):
            gradients = held.gradients(theta[None])[0]
            misses = guess.unit - held.margins(theta[None])[0]
            theta = theta + np.linalg.lstsq(gradients, misses, 1e-10)[0]
        weights = np.zeros(problem.dataset.n)
        weights[self._near] = alpha
        found = Candidate.at(problem, theta := problem.ties.projected(theta), weights)
        if found.unit > guess.unit * (1 - 1e-13):
            return found
        self._add(np.argsort(problem.margins_at(theta))[:FEWEST_ROWS])
        return None

    def _add(self, rows: Array) -> None:
        guess, self._near = self._guess, np.union1d(self._near, rows)
        near, theta = guess.problem.rough_rows.take(self._near), guess.theta[None]
        self._margins = near.margins(theta)[0] / guess.unit
        self._turned = near.gradients(theta)[0] / guess.unit @ self._basis.T


def _least_distance(matrix: Floats, wanted: Floats) -> Floats | None:
    """The multipliers α of the shortest y with matrix·y ≥ wanted, which is α·matrix."""
    from scipy.optimize import nnls

    system = np.vstack([matrix.T, wanted])
    if not np.isfinite(lengths := np.linalg.norm(system, axis=0)).all():
        return None
    try:
        found, residual = nnls(system / lengths, np.eye(len(system))[-1], maxiter=10 * len(wanted))
    except RuntimeError:
        return None
    return found / lengths / residual**2 if residual > 1e-8 and found.any() else None
