"""Where a margin passes from one piece of the loss's formula to the next."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats

MOST_RETURNS = 30
"""Stretches in a row that end at a kink and begin on pieces met before. Where ℓ′ jumps, the flow
can be pushed onto the kink from both sides, and has no classical solution."""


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
    room = room[:, crossing_rows]
    for _ in range(4):
        values = interpolate(offsets, room, grid).min(axis=1)
        last_inside = max(int(np.argmax(values < 0)) - 1, 0)
        (left, right), (above, below) = (a[last_inside : last_inside + 2] for a in (grid, values))
        grid = np.linspace(left, right, 65)
    slope = max((above - below) / (right - left), tolerance)
    crossing = left + min(above / slope, right - left)
    overshoot = min(np.sqrt(0.5 * tolerance / slope), 0.5 * (interval - crossing))
    return float(min(crossing + overshoot, interval * (1 - 1e-9)))


def interpolate(nodes: Floats, values: Floats, points: Floats) -> Floats:
    """Lagrange's product form, which keeps its relative accuracy beside a node."""
    same = np.eye(len(nodes), dtype=bool)
    factors = (points[:, None, None] - nodes) / np.where(same, 1, nodes[:, None] - nodes)
    return np.where(same, 1, factors).prod(axis=2) @ values


@dataclass(frozen=True)
class Crossings:
    """The rows' pieces, in the last stretches that were all cut at a kink."""

    met: tuple[bytes, ...] = ()

    def after(self, pieces: Array) -> "Crossings":
        return Crossings((*self.met[-2 * MOST_RETURNS :], pieces.tobytes()))

    @property
    def fell_short(self) -> bool:
        """Whether the last two crossed nothing. Then the longer tries that foretold a crossing
        were too inaccurate."""
        return len(self.met) > 2 and len(set(self.met[-3:])) == 1

    @property
    def is_sliding(self) -> bool:
        changes = [later for earlier, later in pairwise(self.met) if later != earlier]
        return len(changes) - len(set(changes)) >= MOST_RETURNS
