"""Exact linear algebra on rows, with floats used only where a bound proves them right."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat, fmpz, fmpz_mat, nmod_mat

from asymptotics.data.dataset import Dataset, Indices
from asymptotics.numerics.precision import Array, Floats, to_matrix

_PRIME = 2**61 - 1
_BLOCK_CELLS = 50_000
_UNDERFLOW = 1e-300
# A float margin is kept if its error bound is below this share of its distance from 1.
_TRUSTED = 1e-9


def rational(x: Fraction | float | arb) -> fmpq:
    """A Fraction, a float or a ball's midpoint, exactly."""
    if isinstance(x, arb):
        mantissa, exponent = x.mid().man_exp()
        return mantissa * fmpq(2) ** exponent
    return fmpq(*x.as_integer_ratio())


def fraction(x: fmpq) -> Fraction:
    return Fraction(int(x.p), int(x.q))


def column(values: Iterable[Any]) -> fmpq_mat:
    entries = list(values)
    return fmpq_mat(len(entries), 1, entries)


def to_float(above: int, below: int) -> float:
    """The nearest float, or an infinity. What is not zero never rounds to zero."""
    sign = (above > 0) - (above < 0)
    try:
        return above / below or sign * math.ulp(0.0)
    except OverflowError:
        return sign * math.inf


def independent_rows(array: Array) -> list[int]:
    """The indices of a basis of these integer rows.

    Rows independent modulo a prime are independent. They are a basis if they are as many as the
    rank, which needs checking only when it is not full.
    """
    array = array[:, array.any(axis=0)]
    if not array.size:
        return []
    width = array.shape[1]
    # The first rows of a tall matrix usually have full rank already.
    if len(array) > 4 * width and len(rows := independent_rows(array[: 2 * width])) == width:
        return rows
    matrix = to_matrix(array, fmpz_mat)
    transposed = matrix.transpose()
    rows = _pivots(*nmod_mat(transposed, _PRIME).rref())
    if len(rows) == min(array.shape):
        return rows
    gram = transposed * matrix if len(array) > array.shape[1] else matrix * transposed
    if len(rows) == gram.rank():
        return rows
    echelon, _, rank = transposed.rref()
    return _pivots(echelon, rank)


def _pivots(echelon: Any, rank: int) -> list[int]:
    pivots, j = [], 0
    for i in range(rank):
        while echelon[i, j] == 0:
            j += 1
        pivots.append(j)
    return pivots


class IntegerRows:
    """A dataset as an integer matrix over one denominator."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.denominator = math.lcm(*(unit.denominator for unit in dataset.units))
        self.multipliers = np.array([int(u * self.denominator) for u in dataset.units], object)

    @cached_property
    def bits(self) -> int:
        """The size of the largest integer: how finely the data can nearly tie, to first order."""
        return int(np.abs(self.dataset.integers).max(axis=0) @ self.multipliers).bit_length()

    def matrix(self, indices: Indices) -> fmpz_mat:
        """These rows times the denominator."""
        rows = self.dataset.integers[np.asarray(indices, int)]
        return to_matrix(rows * self.multipliers, fmpz_mat)

    def basis(self, indices: Indices) -> list[int]:
        """Those of these rows that make a basis of their span, the earlier preferred."""
        rows = self.dataset.integers[np.asarray(indices, int)]
        return [int(indices[i]) for i in independent_rows(rows)]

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
        x = self.dataset.floats
        rough = np.array([to_float(int(entry.p), int(entry.q)) for entry in w.entries()])
        with np.errstate(all="ignore"):
            size = np.abs(x) @ (np.abs(rough) + _UNDERFLOW) + _UNDERFLOW * np.abs(rough).sum() + 1
            return x @ rough - 1, (self.dataset.d + 4) * np.finfo(float).eps * size
