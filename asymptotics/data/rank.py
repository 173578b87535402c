"""The exact rank of integer rows. On a large matrix a bound in floats settles the usual case."""

import numpy as np

from asymptotics.data.integers import Integers
from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.exact import independent_rows
from asymptotics.numerics.spectrum import least_eigenvalue

MOST_RANK = 8000
"""The rank is not looked for if both the rows and the columns in use are more than this."""
_FEW = 40
"""Up to so many rows or columns, exact elimination is quick."""
_RARE, _MOST_RARE = 20, 300


def independent(rows: Integers) -> list[int]:
    """The indices of a basis of these rows, the earlier preferred."""
    if _are_independent(rows):
        return list(range(len(rows)))
    return independent_rows(rows.with_same_relations())


def rank(rows: Integers) -> int | None:
    columns = _without_zeros(_without_zeros(rows).transposed())
    vectors = min(columns.transposed(), columns, key=len)
    if len(vectors) > MOST_RANK:
        return None
    if len(vectors) <= _FEW:
        return len(independent_rows(columns.transposed().written_out()))
    vectors = _without_rare_dependents(vectors)
    return len(vectors) if _are_independent(vectors) else vectors.kernel().rank()


def _without_zeros(rows: Integers) -> Integers:
    """Without its columns of zeros."""
    return rows if rows.sizes.all() else rows.take_columns(np.flatnonzero(rows.sizes))


def _without_rare_dependents(rows: Integers) -> Integers:
    """Rows that are nearly all zero, as are the pixels at the edge of images, often depend on one
    another. A basis of those is cheap to find."""
    counts = np.array([np.count_nonzero(each.values) for each in rows.transposed().columns()])
    rare = np.flatnonzero(counts <= _RARE)[:_MOST_RARE]
    kept = rare[independent_rows(_without_zeros(rows.take(rare)).written_out())]
    if len(kept) == len(rare):
        return rows
    return rows.take(np.union1d(kept, np.setdiff1d(np.arange(len(rows)), rare)))


def _are_independent(rows: Integers) -> bool:
    """True proves it. Scaling a column does not change it, so each is scaled to about 1."""
    if not _FEW < len(rows) <= min(int(np.count_nonzero(rows.sizes)), MOST_RANK):
        return False
    scales = np.array([1 << size.bit_length() for size in rows.sizes], object)
    kernel = RowMatrix(rows.quotients(np.ones_like(scales), scales), FLOAT64).kernel()
    lengths = np.sqrt(np.diag(kernel))
    return (
        lengths.min() > 1e-100
        and least_eigenvalue(kernel / np.outer(lengths, lengths), len(scales)) > 0
    )
