"""ℓ at many margins, in float64: one quadrature to infinity, and panels between the margins."""

from functools import lru_cache

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.problem.numeric.integrals import ACCURACY
from asymptotics.problem.numeric.tail import NumericTail

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_PANEL = 1 / 64
"""In asinh u."""
_SMALL, _MILD = 8, 100
_FARTHEST = 1e30
"""A larger margin is given the loss of this one."""


@lru_cache(maxsize=8)
def _loss_at(tail: NumericTail, margin: float) -> float:
    return float(tail.log_loss(arb(margin)).mid().exp().mid())


def rough_log_losses(tail: NumericTail, margins: Array) -> Array:
    """log ℓ at balls, to nine digits. Small margins share one quadrature, if f is mild there."""
    logs, rough = np.full(len(margins), None), floats(margins)
    small = np.flatnonzero(np.abs(rough) < _SMALL)
    ends = np.append(rough[small], _SMALL + 1)
    if len(small) and np.abs(np.hstack(tail.evaluate(ends))).max() < _MILD:
        losses = rough_losses(tail, ends)[:-1]
        logs[small] = np.log(balls(losses)) + arb(0, ACCURACY / 100)
    return np.array(
        [
            tail.rough_log_loss(u) if x is None or not x.is_finite() else x
            for u, x in zip(margins, logs, strict=True)
        ]
    )


def rough_losses(tail: NumericTail, margins: Floats) -> Floats:
    """Each to about 13 digits of the largest."""
    margins = np.minimum(margins, _FARTHEST)
    low, high = margins.min(), margins.max()
    grid = np.sinh(np.arange(np.arcsinh(low), np.arcsinh(high), _PANEL))
    marks = np.array([*grid, *map(float, tail.breaks)])
    edges = np.union1d(margins, marks[(low < marks) & (marks < high)])
    halves = np.diff(edges) / 2
    with np.errstate(all="ignore"), precision(64):
        f = tail.values((edges[:-1] + halves)[:, None] + halves[:, None] * _NODES)
        panels = halves * (np.nan_to_num(np.exp(-f), nan=0, posinf=np.inf) @ _WEIGHTS)
        last = _loss_at(tail, high)
    losses = np.cumsum(np.append(panels, np.nan_to_num(last, posinf=np.inf))[::-1])[::-1]
    return losses[np.searchsorted(edges, margins)]
