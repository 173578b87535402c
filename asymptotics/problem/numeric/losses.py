"""ℓ at many margins, in float64: one quadrature to infinity, and panels between the margins."""

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Floats, precision
from asymptotics.problem.numeric.tail import NumericTail

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_PANEL = 1 / 64
"""In asinh u."""
_FARTHEST = 1e30
"""A larger margin is given the loss of this one."""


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
        last = float(tail.log_loss(arb(high)).mid().exp().mid())
    losses = np.cumsum(np.append(panels, np.nan_to_num(last, posinf=np.inf))[::-1])[::-1]
    return losses[np.searchsorted(edges, margins)]
