"""The training loss of all rows: L(w) = Σ cₙ·ℓ(xₙ·w + ιₙ), over the dataset's divisor.

Another objective is a file that defines `OBJECTIVE`, a subclass. It is used on the datasets that it
`suits`, with the losses that it `fits`.

With `row_weights`, a new objective gets the simulator, the geometry and the sharp laws.
"""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np
from flint import arb, ctx

from asymptotics.data.dataset import Dataset, Indices
from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.precision import Array, Floats, balls, midpoints, precision
from asymptotics.problem.numeric.formula import FormulaLoss
from asymptotics.problem.numeric.losses import rough_losses
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.registry import registered

Rows: TypeAlias = Indices | slice
"""In ascending order."""
ALL = slice(None)
Loss: TypeAlias = NumericTail | FormulaLoss
"""One that is somewhere flat or rising has no tail, and is taken straight from its formula."""


@dataclass(frozen=True, eq=False)
class Objective:
    """In an array of margins, the last axis runs over the rows that are named with it."""

    point_loss: Loss
    dataset: Dataset
    _kept: dict[tuple[bool, int], Array] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def suits(cls, dataset: Dataset) -> bool:
        return True

    @classmethod
    def fits(cls, loss: Loss) -> bool:
        return True

    @property
    def has_tail(self) -> bool:
        return isinstance(self.point_loss, NumericTail)

    @property
    def tail(self) -> NumericTail:
        assert isinstance(self.point_loss, NumericTail)
        return self.point_loss

    @property
    def is_uniform(self) -> bool:
        """Whether every row has the same loss ℓ(xₙ·w), as in the paper."""
        return type(self) is Objective and self.row_weights is None and self.row_offsets is None

    @property
    def is_plain_sum(self) -> bool:
        """The proofs, and the paper's theorems on normalized steps, are for this alone."""
        return self.is_uniform and self.dataset.divisor == 1

    @cached_property
    def is_plain_exponential(self) -> bool:
        """Whether L is Σ exp(−uₙ), so that a row's exponent is its margin."""
        return self.is_plain_sum and self.has_tail and self.tail.is_unit_exponential

    @property
    def is_built_in(self) -> bool:
        """Whether the compiled steps know its formula."""
        return self.has_tail and type(self).__module__.startswith(__name__)

    @property
    def is_coupled(self) -> bool:
        """Whether a row's weight in the gradient depends on the margins of others."""
        return False

    @cached_property
    def row_weights(self) -> tuple[Fraction, ...] | None:
        """The positive cₙ; None if all are 1."""
        return self.dataset.by_row(self.dataset.weights)

    @cached_property
    def row_offsets(self) -> tuple[Fraction, ...] | None:
        return self.dataset.by_row(self.dataset.offsets)

    def weights(self, margins: Array, pieces: Array | None = None) -> Array:
        """−∂L/∂uₙ. `pieces` holds each row to one piece of the loss's formula."""
        if isinstance(loss := self.point_loss, FormulaLoss):
            return -loss.slopes(self.shifted(margins), pieces) * self._factors(margins)
        if self.is_plain_exponential:
            return np.exp(-margins)
        return np.exp(-self.exponents(margins, ALL, pieces)[0])

    def losses(self, margins: Array, weights: Array) -> Array:
        """Each row's part of L, to 12 digits unless ℓ is exponential or has no tail."""
        if isinstance(loss := self.point_loss, FormulaLoss):
            return loss.values(self.shifted(margins)) * self._factors(margins)
        if (own := self.log_factors(margins)) is not None:
            return weights * np.exp(own)
        if loss.is_exponential:
            return weights
        u = self.shifted(margins)
        if loss.exponential_form():
            return weights / loss.evaluate(u)[1]
        if u.dtype != object:
            return rough_losses(loss, u.ravel()).reshape(u.shape) * self._factors(margins)
        return np.exp(np.frompyfunc(loss.log_loss, 1, 1)(u)) * self._factors(margins)

    def _factors(self, like: Array) -> Array:
        """cₙ over the divisor."""
        return np.exp(self._numbers(True, like))

    def exponents(
        self, margins: Array, rows: Rows = ALL, pieces: Array | None = None
    ) -> tuple[Array, Array]:
        """−log(−∂L/∂uₙ) and its derivative in uₙ, `shares` aside. For the plain sum, f and f′."""
        f, slope = self.tail.evaluate(self.shifted(margins, rows), pieces)
        return self.weighted(f, rows), slope

    def shares(self, margins: Array, rows: Rows = ALL) -> Array | None:
        """s, if raising uⱼ also lowers the exponents of all its point's rows at the rate sⱼ."""
        return None

    def log_normalisers(self, margins: Array, rows: Rows = ALL) -> Array:
        """For every point, what these rows add to the exponents of its other rows."""
        return np.zeros(len(self.dataset.integers), margins.dtype)

    def log_factors(self, margins: Array, rows: Rows = ALL) -> Array | None:
        """The log of each row's part of L over its weight in the gradient, if it is not ℓ/(−ℓ′)."""
        return None

    def shifted(self, margins: Array, rows: Rows = ALL) -> Array:
        """uₙ + ιₙ."""
        if self.row_offsets is None:
            return margins
        shifted = margins + self._numbers(False, margins)[rows]
        return midpoints(shifted) if margins.dtype == object else shifted

    def weighted(self, f: Array, rows: Rows = ALL) -> Array:
        """f less the log of cₙ over the divisor."""
        if self.row_weights is None and self.dataset.divisor == 1:
            return f
        return f - self._numbers(True, f)[rows]

    def hessian(self, matrix: RowMatrix, margins: Array, rows: Rows, extra: float = 0) -> Array:
        """Of the loss of these rows, with `extra` added to every f′."""
        f, slope = self.exponents(margins, rows)
        weights, shares = np.exp(-f), self.shares(margins, rows)
        hessian = matrix.gram(weights * (slope + extra))
        return hessian if shares is None else hessian - matrix.coupling(weights, shares)

    def loss(self, margins: Array) -> arb:
        """From every row's margin: to 12 digits, or to full precision if ℓ is exponential."""
        u = self.shifted(margins)
        if (form := self.tail.exponential_form()) is None:
            return np.exp(-self.weighted(-np.array(list(map(self.tail.log_loss, u))))).sum()
        rate, offset = form
        return np.exp(-self.weighted(rate * u + offset)).sum() / rate

    def rough_loss(self, margins: Floats, rows: Rows = ALL) -> float:
        """Of these rows, to 12 digits, where some of them have moderate margins."""
        factors = np.exp(-self.weighted(np.zeros(len(margins)), rows))
        return float(factors @ rough_losses(self.tail, self.shifted(margins, rows)))

    def smoothness(self, margins: Floats) -> arb:
        """β: σ_max(X)² times the largest |ℓ″| that descent from these margins can meet."""
        square, weights = self.dataset.matrix.squared_norm, self.row_weights or [Fraction(1)]
        margins, spread = self.shifted(margins), max(weights) / min(weights)
        with precision(64):
            curvature = self.point_loss.curvature(margins, float(spread))
            return curvature * square * float(max(weights) / self.dataset.divisor)

    def _numbers(self, weights: bool, like: Array) -> Array:
        """The log-weights or the offsets of all rows, in the number type of `like`."""
        key = weights, ctx.prec if like.dtype == object else 0
        if key not in self._kept:
            values = self.row_weights if weights else self.row_offsets
            values = values or (Fraction(1),) * self.dataset.n
            with precision(key[1] or 64):
                distinct = list(dict.fromkeys(values))
                numbers = balls([x / self.dataset.divisor if weights else x for x in distinct])
                number_of = dict(
                    zip(distinct, np.log(numbers) if weights else numbers, strict=True)
                )
                found = midpoints(np.array([number_of[x] for x in values], object))
            self._kept[key] = found.astype(like.dtype)
        return self._kept[key]


def objective_of(loss: Loss, dataset: Dataset) -> Objective:
    kinds = [*registered(__name__, "OBJECTIVE"), Objective]
    return next(kind for kind in kinds if kind.suits(dataset) and kind.fits(loss))(loss, dataset)
