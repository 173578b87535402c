"""A guess at the supports, in float64. No answer rests on it.

The problem is solved on a working set of rows, to which the rows of least margin are then added.
An interior-point method does that in about twenty factorisations, however many supports there are.
Where it finds no independent supports, because rows tie or cannot be separated, non-negative least
squares picks some.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from asymptotics.data.dataset import Dataset
from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array, Floats, dense
from asymptotics.numerics.spectrum import cholesky, least_eigenvalue
from asymptotics.predict.references.geometry.interior import interior_point

_BATCH = 500, 2500
"""The least and the most rows that a round may add. Between those, as many as it has supports."""
_MOST_ROUNDS, _MOST_EXCHANGES = 100, 8
_SHORT = 1e-7
"""A margin this far below 1 is not left to exact arithmetic."""
_RIDGE = 1e-10


class Guess(NamedTuple):
    weights: dict[int, float]
    """By row, the largest first."""
    is_clear: bool = False
    """Whether floats show these rows to be independent, and the optimum to rest on them."""


class _Solution(NamedTuple):
    alpha: Floats
    w: Floats | None
    """None if the rows seem not to be separable."""


def guess_supports(dataset: Dataset, most: int) -> Guess:
    """It stops early once a working set has far more than `most` supports."""
    x, batch = dataset.matrix, _BATCH[0]
    distinct = _distinct_rows(x)
    working = distinct[:: 1 if len(distinct) <= 2 * batch else len(distinct) // batch]
    for _ in range(_MOST_ROUNDS):
        alpha, w = _solved(x.take(working))
        order = np.argsort(-alpha)[: np.count_nonzero(alpha)]
        weights = dict(zip(working[order].tolist(), alpha[order].tolist(), strict=True))
        if w is None or len(weights) > 1.25 * most:
            return Guess(weights)
        margins = x.margins(w[None])[0]
        if np.isin(distinct[margins[distinct] < 1 - _SHORT], working).all():
            break
        nearest = [
            rows[np.argsort(margins[rows])] for rows in (working, np.setdiff1d(distinct, working))
        ]
        batch = int(np.clip(len(order), *_BATCH))
        kept = nearest[0][: len(order) + batch // 2]
        working = np.unique(np.concatenate([working[order], kept, nearest[1][:batch]]))
    return _exchanged(x, distinct, np.array(list(weights), int)) or Guess(weights)


def _distinct_rows(x: RowMatrix) -> Array:
    """The first of each set of rows that have the same margin on a random vector."""
    sizes = x.column_sizes()
    probe = np.random.default_rng(0).normal(size=len(sizes)) / np.where(sizes > 0, sizes, 1)
    return np.sort(np.unique(x.margins(probe[None])[0].round(11), return_index=True)[1])


def _solved(x: RowMatrix) -> _Solution:
    narrow, columns = x.narrowed()
    alpha, w = _by_interior_point(narrow) or _least_squares(narrow)
    if w is None:
        return _Solution(alpha, None)
    whole = np.zeros(len(x.used))
    whole[columns] = w
    return _Solution(alpha, whole)


def _by_interior_point(x: RowMatrix) -> _Solution | None:
    if (found := interior_point(x)) is not None and _are_independent(x, found[0] > 0):
        return _Solution(*found)
    if len(x.lengths) <= len(x.used) or not len(x.used):
        return None
    # Columns of very different scales, or nearly parallel ones, are first made orthonormal.
    points = dense(x.values)
    ridge = _RIDGE * np.diag(RowMatrix.column_sizes(x))
    basis = solve_triangular(np.linalg.qr(np.vstack([points, ridge]), "r"), np.eye(len(ridge)))
    x, change = replace(x, values=points @ basis), np.kron(np.eye(len(x.used) // len(basis)), basis)
    scale = np.linalg.norm(change @ x.combine(np.ones((1, len(x.lengths))))[0]) or 1
    found = interior_point(x, (change / scale).T @ (change / scale))
    if found is None or not _are_independent(x, found[0] > 0):
        return None
    return _Solution(found[0] * scale**2, change @ found[1])


def _are_independent(x: RowMatrix, chosen: Array) -> bool:
    rows = _equilibrated(x.take(np.flatnonzero(chosen)))
    return 0 < chosen.sum() <= len(x.used) and least_eigenvalue(rows.kernel(), len(x.used)) > 0


def _equilibrated(x: RowMatrix) -> RowMatrix:
    """Each column scaled to about 1, which keeps what is independent and what is separable."""
    sizes = RowMatrix.column_sizes(x)
    return x.with_columns_times(1 / np.where(sizes > 0, sizes, 1))


def _least_squares(x: RowMatrix) -> _Solution:
    u, rest = _nearest(_equilibrated(x))
    if rest < 1e-20:
        return _Solution(u, None)
    u, rest = _nearest(x.with_columns_times(1 / (scale := x.column_sizes().max(initial=0) or 1)))
    alpha = u / (max(rest, 1e-300) * scale**2)
    return _Solution(alpha, x.combine(alpha[None])[0]) if rest > 1e-15 else _Solution(u, None)


def _nearest(x: RowMatrix) -> tuple[Floats, float]:
    """The u ≥ 0 that minimises ‖Xᵀu‖² + (1 − Σu)², and that minimum, which is 1 − Σu."""
    from scipy.optimize import nnls

    count = len(x.lengths)
    if len(x.used) > 2 * count:
        values, vectors = np.linalg.eigh(x.kernel())
        rows = vectors * np.sqrt(np.maximum(values, 0))
    else:
        rows = x.written_out()
    system = np.vstack([rows.T, np.ones(count)])
    try:
        u, distance = nnls(system, np.append(np.zeros(rows.shape[1]), 1))
    except RuntimeError:  # out of iterations
        return np.zeros(count), 0.0
    return u, distance**2


def _exchanged(x: RowMatrix, distinct: Array, active: Array) -> Guess | None:
    """Drop the rows of negative weight and add those of short margin, until there are none."""
    for _ in range(_MOST_EXCHANGES):
        check_time()
        rows = x.take(active)
        kernel = rows.kernel()
        if not len(active) or least_eigenvalue(kernel, len(x.used)) < 1e-11 * np.trace(kernel):
            return None
        solve = cholesky(kernel)
        alpha = solve(np.ones(len(active)))
        alpha += solve(1 - rows.margins(rows.combine(alpha[None]))[0])
        margins = x.margins(rows.combine(alpha[None]))[0]
        short = np.setdiff1d(distinct[margins[distinct] < 1 - 1e-11], active)
        if alpha.min() > 0 and not len(short):
            return Guess(dict(zip(active.tolist(), alpha.tolist(), strict=True)), True)
        active = np.union1d(active[alpha > 0], short)
    return None
