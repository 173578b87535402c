"""The training loss of all rows: L(w) = Σ cₙ·ℓ(xₙ·w).

`Objective` is the plain sum, with every cₙ = 1. Another is a file that defines `OBJECTIVE`, a
subclass, and is used on the datasets that it `suits`.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset, Indices
from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.registry import registered


@dataclass(frozen=True, eq=False)
class Objective:
    tail: NumericTail
    dataset: Dataset

    @classmethod
    def suits(cls, dataset: Dataset) -> bool:
        return True

    @property
    def is_plain_sum(self) -> bool:
        """The paper's theorems and the compiled steps are for this alone."""
        return type(self) is Objective

    @cached_property
    def row_weights(self) -> tuple[Fraction, ...] | None:
        """The positive cₙ; None if all are 1."""
        return None

    def exponents(
        self, margins: Array, rows: Indices | slice = slice(None), pieces: Array | None = None
    ) -> tuple[Array, Array]:
        """−log(−∂L/∂uₙ) and its derivative in uₙ, where the last axis holds these rows' margins.

        For the plain sum they are f and f′. Rows that are coupled, as in a softmax, add to them.
        """
        f, slope = self.tail.evaluate(margins, pieces)
        return self.weighted(f, rows), slope

    def weighted(self, f: Array, rows: Indices | slice = slice(None)) -> Array:
        """f(uₙ) − log cₙ."""
        if self.row_weights is None:
            return f
        weights = np.array(self.row_weights)[rows]
        return f - np.log(balls(weights) if f.dtype == object else weights.astype(float))

    def loss(self, margins: Array) -> arb:
        """From every row's margin: to 12 digits, or to full precision if ℓ is exponential."""
        if (form := self.tail.exponential_form()) is None:
            return np.exp(-self.weighted(-np.array(list(map(self.tail.log_loss, margins))))).sum()
        rate, offset = form
        return np.exp(-self.weighted(rate * margins + offset)).sum() / rate

    def smoothness(self, start: Floats) -> arb:
        """β: σ_max(X)² times the largest |ℓ″| that descent from this w can meet."""
        rows, heaviest = self.dataset.floats, float(max(self.row_weights or [1]))
        with precision(64):
            return (
                self.tail.curvature(rows @ start) * float(np.linalg.norm(rows, 2)) ** 2 * heaviest
            )


def objective_of(tail: NumericTail, dataset: Dataset) -> Objective:
    kinds = [*registered(__name__, "OBJECTIVE"), Objective]
    return next(kind for kind in kinds if kind.suits(dataset))(tail, dataset)
