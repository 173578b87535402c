"""Where a margin passes from one piece of the loss's formula to the next."""

import numpy as np

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats


def pieces_of(margins: Array, breaks: Array) -> Array:
    return (floats(margins[:, None] - breaks) >= 0).sum(axis=1)


def first_crossing(
    offsets: Floats, margins: Array, breaks: Array, interval: float, tolerance: float
) -> float | None:
    """The σ at which to end instead, if a row leaves its piece by enough to matter.

    `margins` has a row for each of `offsets`, of which the first is zero.
    """
    distances = floats(margins[:, :, None] - breaks).reshape(len(offsets), -1)
    room = distances * np.where(distances[0] >= 0, 1, -1)
    lowest = room.min(axis=0)
    room = room[:, lowest < np.minimum(0.05 * np.ptp(room, axis=0), 1)]
    grid = np.linspace(0, interval, 65)
    values = interpolate(offsets, room, grid)
    crossing_rows = np.maximum(-values, 0).sum(axis=0) * grid[1] > tolerance
    if not crossing_rows.any():
        return None
    nodes, room = offsets / interval, room[:, crossing_rows]
    times = first_zeros(nodes, room)
    if (crossing := times.min()) > 1:
        return None
    before, after = interpolate(nodes, room[:, times.argmin()], crossing + np.array([-1e-6, 1e-6]))
    slope, crossing = max((before - after) / (2e-6 * interval), tolerance), crossing * interval
    overshoot = min(np.sqrt(0.5 * tolerance / slope), 0.5 * (interval - crossing))
    return float(min(crossing + overshoot, interval * (1 - 1e-9)))


def interpolate(nodes: Floats, values: Floats, points: Floats) -> Floats:
    """Lagrange's product form, which keeps its relative accuracy beside a node."""
    same = np.eye(len(nodes), dtype=bool)
    factors = (points[:, None, None] - nodes) / np.where(same, 1, nodes[:, None] - nodes)
    return np.where(same, 1, factors).prod(axis=2) @ values


def first_zeros(nodes: Floats, values: Floats) -> Floats:
    """For each column, where in [0, 1] its polynomial first falls below 0. Before the first node
    that is past 0, only its value at that node counts."""
    grid = np.concatenate([[0], np.linspace(nodes[nodes > 0][0], 1, 40)])
    below = interpolate(nodes, values, grid) < 0
    below[0] &= below[1]
    found = np.where(below[0], 0, np.inf)
    for k in np.flatnonzero(below.any(axis=0) & ~below[0]):
        left, right = grid[(first := below[:, k].argmax()) - 1 : first + 1]
        for _ in range(3):
            points = np.linspace(left, right, 33)
            each = interpolate(nodes, values[:, k], points)
            last = int(np.flatnonzero(each[:-1] >= 0).max(initial=0))
            (left, right), (above, under) = points[last : last + 2], each[last : last + 2]
        found[k] = left + (right - left) * np.clip(above / (above - under), 0, 1)
    return found
