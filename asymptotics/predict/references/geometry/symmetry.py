"""Zeros that the data proves, whatever the loss.

On a subspace V, rows with the same projection onto V have the same margin, and so the same weight
in the gradient. If each such group of rows sums to a vector of V, the gradient at any w of V lies
in V, and a run that starts in V never leaves it.
"""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.exact import rational


def spans(basis: fmpq_mat, vectors: Sequence[Sequence[fmpq]]) -> bool:
    """Whether these independent rows span all the vectors."""
    return fmpq_mat([*basis.tolist(), *map(list, vectors)]).rank() == basis.nrows()


def is_invariant(basis: fmpq_mat, dataset: Dataset, weights: Sequence[Fraction] | None) -> bool:
    """Whether the gradient is shown to keep to the span of these independent rows."""
    rows, sums = dataset.exact(), defaultdict[tuple[fmpq, ...], np.ndarray](lambda: np.array(0))
    factors = map(rational, weights or [Fraction(1)] * dataset.n)
    projections = map(tuple, (rows * basis.transpose()).tolist())
    for key, row, factor in zip(projections, rows.tolist(), factors, strict=True):
        sums[key] = sums[key] + np.array(row) * factor
    return spans(basis, [total.tolist() for total in sums.values()])
