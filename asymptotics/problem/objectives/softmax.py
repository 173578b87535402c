"""Softmax cross-entropy. A point's loss is log Z, where Z = 1 + Σ exp(−uₙ) over its rows.

Row n has the weight exp(−uₙ)/Z in the gradient, which is the probability given to its rival class.
A row that is not named counts as having no weight.
"""

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.precision import Array, Floats, midpoints
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import ALL, Loss, Objective, Rows

_SLIGHT = 1e-200


class Softmax(Objective):
    @classmethod
    def suits(cls, dataset: Dataset) -> bool:
        return dataset.pairs is not None

    @classmethod
    def fits(cls, loss: Loss) -> bool:
        """The loss has to be asked for by name: its formula is summed over pairs, as any other."""
        return isinstance(loss, NumericTail) and loss.tail.name == "logistic"

    @property
    def is_coupled(self) -> bool:
        return True

    def exponents(
        self, margins: Array, rows: Rows = ALL, pieces: Array | None = None
    ) -> tuple[Array, Array]:
        u = self.shifted(margins, rows)
        log_z, _, groups = self._log_z(u, rows)
        one = arb(1) if u.dtype == object else 1.0
        return self.weighted(u + log_z[..., groups], rows), np.full(u.shape, one)

    def shares(self, margins: Array, rows: Rows = ALL) -> Array:
        u = self.shifted(margins, rows)
        log_z, _, groups = self._log_z(u, rows)
        return np.exp(-u - log_z[..., groups])

    def log_normalisers(self, margins: Array, rows: Rows = ALL) -> Array:
        normalisers = super().log_normalisers(margins, rows)
        log_z, firsts, _ = self._log_z(self.shifted(margins, rows), rows)
        normalisers[self.dataset.owners[rows][firsts]] = log_z
        return normalisers

    def log_factors(self, margins: Array, rows: Rows = ALL) -> Array:
        """A point's weights add up to 1 − 1/Z."""
        log_z, _, groups = self._log_z(self.shifted(margins, rows), rows)
        log_z = log_z + (arb(2) ** -4000 if log_z.dtype == object else _SLIGHT)
        return np.log(log_z / -np.expm1(-log_z))[..., groups]

    def loss(self, margins: Array) -> arb:
        log_z, firsts, _ = self._log_z(self.shifted(margins), ALL)
        return (np.exp(-self.weighted(margins * 0))[firsts] * log_z).sum()

    def rough_loss(self, margins: Floats, rows: Rows = ALL) -> float:
        log_z, firsts, _ = self._log_z(self.shifted(margins, rows), rows)
        return float(np.exp(-self.weighted(np.zeros(len(margins)), rows))[firsts] @ log_z)

    def smoothness(self, margins: Floats) -> arb:
        """In the scores, the Hessian of log Z is at most 1/2 (Böhning, 1992)."""
        dataset = self.dataset
        square = RowMatrix(dataset.matrix.values, FLOAT64).squared_norm
        return arb(square * float(max(self.row_weights or [1]) / dataset.divisor) / 2)

    def _log_z(self, u: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """log Z and the first row of each point that has one here, and each row's point."""
        _, firsts, groups = np.unique(
            self.dataset.owners[rows], return_index=True, return_inverse=True
        )
        if u.dtype == object:
            sums = np.add.reduceat(midpoints(np.exp(-u)), firsts, axis=-1)
            return np.log1p(sums), firsts, groups
        top = np.maximum(np.maximum.reduceat(-u, firsts, axis=-1), 0)
        sums = np.add.reduceat(np.exp(-u - top[..., groups]), firsts, axis=-1)
        return top + np.log1p(sums + np.expm1(-top)), firsts, groups


OBJECTIVE = Softmax
