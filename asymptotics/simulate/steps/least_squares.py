"""Newton's step in float64, where that can be seen to have its digits.

The step is the shortest δ that minimises Σ c·(x·δ − 1/f′)², where c is a row's curvature.
Householder's method with pivoting, on rows sorted by size, is accurate row by row however far apart
the c are (Cox and Higham, "Stability of Householder QR factorization for weighted least squares
problems", 1998). That is not enough where heavy rows depend on one another. So the step is found
again from data that is rounded otherwise, and the two must agree.

Under softmax, with Z a point's normaliser and m the sum of its rows times their shares, a row
enters as x − m/(1 + 1/√Z), and is to rise by √Z.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from asymptotics.data.rank import independent
from asymptotics.numerics.precision import Floats
from asymptotics.numerics.threads import shared
from asymptotics.problem.training import Problem
from asymptotics.simulate.shadow import jitter

GUARD_DIGITS = 3
MOST_IN_BALLS, ROUGH = 150, 1e-3
"""With more unknowns a step in balls takes seconds. Then one in floats serves while it has this
relative error, which the shadow shows."""
LEAST_PIVOT = 1e-120
"""Over the largest. Beside it, a row that underflows has no weight."""


class _Rounded(NamedTuple):
    rows: Floats
    """In columns that are a basis of all."""
    lift: Floats
    """From a step in those to the shortest one that moves the margins alike."""


class LeastSquares:
    def __init__(self, problem: Problem) -> None:
        self._objective, dataset = problem.objective, problem.dataset
        columns, used = independent(dataset.part(dataset.basis).transposed()), dataset.matrix.used
        self._tolerance = 10.0 ** -(problem.training.digits + GUARD_DIGITS)
        if len(columns) > MOST_IN_BALLS:
            self._tolerance = ROUGH

        def rounded(rows: Floats) -> _Rounded:
            lift = np.zeros((dataset.d, len(columns)))
            if len(columns) == used.sum():
                lift[columns] = np.eye(len(columns))
            else:
                lift[used] = np.linalg.pinv(_fitted(rows[:, columns], rows[:, used]), 0)
            return _Rounded(rows[:, columns], lift)

        self._plain, self._other = rounded(dataset.floats), rounded(jitter(dataset.floats))

    def moves(self, margins: Floats) -> Floats | None:
        """Of the trajectory and of its shadow, which have these margins. None unless every row's
        curvature is positive."""
        objective = self._objective
        f, slope = objective.exponents(margins)
        if not (np.isfinite(f).all() and (slope > 0).all()):
            return None
        roots = np.exp((f.min(axis=1, keepdims=True) - f) / 2) * np.sqrt(slope)
        roots[roots < LEAST_PIVOT**1.5] = 0
        shares = objective.shares(margins)

        def solved(task: tuple[int, _Rounded]) -> Floats:
            k, data = task
            rises = 1 / slope[k]
            if shares is not None:
                root_z = np.exp(objective.log_normalisers(margins[k]) / 2)
                points = data.rows.reshape(len(root_z), -1, data.rows.shape[1])
                means = shares[k].reshape(len(root_z), 1, -1) @ points
                centred = points - means / (1 + 1 / root_z[:, None, None])
                data = data._replace(rows=centred.reshape(data.rows.shape))
                rises = root_z[objective.dataset.owners]
            return data.lift @ _fitted(data.rows * roots[k, :, None], rises * roots[k])

        with suppress(np.linalg.LinAlgError, ValueError):
            move, again, other = shared(
                solved, [(0, self._plain), (0, self._other), (1, self._other)]
            )
            if np.linalg.norm(move - again) < self._tolerance * np.linalg.norm(move):
                return np.array([move, other])
        return None


def _fitted(rows: Floats, wanted: Floats) -> Floats:
    from scipy.linalg import lstsq

    order = np.argsort(-(sizes := np.abs(rows).max(axis=1)))[: np.count_nonzero(sizes)]
    found, _, rank, _ = lstsq(rows[order], wanted[order], LEAST_PIVOT, lapack_driver="gelsy")
    if rank < rows.shape[1]:
        raise np.linalg.LinAlgError("the weights are too far apart")
    return found
