"""Exact linear algebra on rows, with floats used only where a bound proves them right."""

import math
from functools import cached_property

import numpy as np
from flint import fmpq_mat, fmpz, fmpz_mat

from asymptotics.data.dataset import Dataset, Indices
from asymptotics.numerics.exact import independent_rows, to_float
from asymptotics.numerics.precision import Floats, to_matrix

_BLOCK_CELLS = 50_000
_UNDERFLOW = 1e-300
# A float margin is kept if its error bound is below this share of its distance from 1.
_TRUSTED = 1e-9


class IntegerRows:
    """A dataset as an integer matrix over one denominator."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.denominator = math.lcm(*(unit.denominator for unit in dataset.units))
        self.multipliers = np.array(
            [int(u * self.denominator) for u in dataset.column_units], object
        )

    @cached_property
    def bits(self) -> int:
        """The size of the largest integer: how finely the data can nearly tie, to first order."""
        sizes = np.abs(self.dataset.integers).max(axis=0)
        return int(sizes @ self.multipliers[: len(sizes)]).bit_length()

    def matrix(self, indices: Indices) -> fmpz_mat:
        """These rows times the denominator."""
        return to_matrix(self.dataset.integer_rows(indices) * self.multipliers, fmpz_mat)

    def basis(self, indices: Indices) -> list[int]:
        """Those of these rows that make a basis of their span, the earlier preferred."""
        return [int(indices[i]) for i in independent_rows(self.dataset.integer_rows(indices))]

    def margins(self, w: fmpq_mat, indices: Indices) -> tuple[list[fmpz], fmpz]:
        """x_n·w for these rows, as numerators over one positive denominator."""
        numerators, below = w.numer_denom()
        step = max(_BLOCK_CELLS // self.dataset.d, 1)
        blocks = (self.matrix(indices[i : i + step]) for i in range(0, len(indices), step))
        margins = [margin for block in blocks for margin in (block * numerators).entries()]
        return margins, below * self.denominator

    def excess(self, w: fmpq_mat) -> Floats:
        """x_n·w - 1 for every row, to nine digits or more, and with the exact sign."""
        excess, error = self._rough_excess(w)
        unsure = np.flatnonzero(~(error < _TRUSTED * np.abs(excess)))
        margins, one = self.margins(w, unsure)
        excess[unsure] = [to_float(int(margin - one), int(one)) for margin in margins]
        return excess

    def violator(self, w: fmpq_mat, slack: float) -> int | None:
        """A row with x_n·w < 1 - slack, if there is one: the worst, up to rounding."""
        excess, error = self._rough_excess(w)
        worst = int(np.argmin(excess))
        if not excess[worst] < -slack - error[worst]:
            excess = self.excess(w)
            worst = int(np.argmin(excess))
        return worst if excess[worst] < -slack else None

    def _rough_excess(self, w: fmpq_mat) -> tuple[Floats, Floats]:
        """The error bound is twice that of a dot product of rounded terms, summed in any order."""
        x = self.dataset.matrix
        rough = np.array([to_float(int(entry.p), int(entry.q)) for entry in w.entries()])
        with np.errstate(all="ignore"):
            size = x.sizes(np.abs(rough) + _UNDERFLOW) + _UNDERFLOW * np.abs(rough).sum() + 1
            return x.margins(rough[None])[0] - 1, (self.dataset.d + 4) * np.finfo(float).eps * size
