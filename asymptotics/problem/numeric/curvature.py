"""The largest |ℓ″| = |f′| exp(−f), by sampling each piece and closing in on the best sample."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Floats, balls, precision
from asymptotics.numerics.roots import Bracket, Estimate, find_root
from asymptotics.problem.numeric.integrals import Evaluate, log_loss

_FAR = 1e9
_GRID = np.sinh(np.linspace(-1, 1, 401) ** 3 * math.asinh(_FAR))
_GROUPS = 16


def largest_curvature(evaluate: Evaluate, breaks: Sequence[Fraction], margins: Floats) -> arb:
    with precision(64):
        largest = _largest(evaluate, breaks, -_FAR)
        if not largest < 1.001 * _largest(evaluate, breaks, -math.sqrt(_FAR)):
            largest = _largest(evaluate, breaks, _least_margin(evaluate, breaks, margins))
        return largest


def _largest(evaluate: Evaluate, breaks: Sequence[Fraction], least: float) -> arb:
    """The largest over u ≥ least; infinite if it overflows even a ball."""
    best = arb(0)
    edges = [-math.inf, *map(float, breaks), math.inf]
    for piece, (low, high) in enumerate(pairwise(edges)):
        low = max(low, least)
        if low >= high:
            continue
        inner = _GRID[(low < _GRID) & (high > _GRID)]
        points = np.array([low, *inner, min(high, 2 * abs(low) + _FAR)])
        for _ in range(8):
            f, slope = evaluate(balls(points), piece)
            logs = [(abs(s).log() - v).mid() for v, s in zip(f, slope, strict=True)]
            found = [k for k, value in enumerate(logs) if value.is_finite()]
            if not found:
                break
            k = max(found, key=logs.__getitem__)
            top = logs[k].exp()
            if not top.is_finite():
                return arb.pos_inf()
            best = max(best, top.mid())
            points = np.linspace(points[max(k - 1, 0)], points[min(k + 1, len(points) - 1)], 17)
    return best


def _least_margin(evaluate: Evaluate, breaks: Sequence[Fraction], margins: Floats) -> float:
    """Where one row alone has the loss that all rows have at the start."""
    values, counts = np.unique(margins, return_counts=True)
    # Many distinct margins are grouped, each group at its least, which errs on the safe side.
    firsts = np.unique(np.geomspace(1, len(values), _GROUPS).astype(int) - 1)
    if len(values) <= _GROUPS:
        firsts = np.arange(len(values))
    logs = [log_loss(evaluate, breaks, arb(values[k])) for k in firsts]
    u = float(values[0])
    if not all(log.is_finite() for log in logs):
        return u
    sizes = np.add.reduceat(counts, firsts).tolist()
    shares = sum(size * (log - logs[0]).exp() for size, log in zip(sizes, logs, strict=True))
    target = logs[0] + arb(shares).log()

    def excess(drop: arb) -> Estimate:
        here = log_loss(evaluate, breaks, u - drop)
        (f,), _ = evaluate(balls([(u - drop).mid()]))
        return Estimate(here - target, (-f - here).exp(), float(here.rad() + target.rad()))

    drop = find_root(excess, Bracket(arb(-1), arb.pos_inf()), guess=arb(0), accuracy=1e-9).ball
    return float(u - drop) if drop.is_finite() else -_FAR
