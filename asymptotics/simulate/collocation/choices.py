"""When the choices made at a model's kinks stop being right, by a stretch's own solution.

Arrays are indexed by switch and point, after the nodes if they have those. Times are in σ.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.pieces import HELD
from asymptotics.simulate.collocation.kinks import interpolate


@dataclass(frozen=True)
class Choices:
    slopes: Floats
    offsets: Floats
    """Of the nodes. The last is the stretch's end."""
    start: Floats
    changes: Floats
    """The switches at the start, and their changes at the nodes, with θ over its first length."""
    noise: Floats
    """Of those."""
    rises: Floats
    """F at the nodes: raising a slope adds F·∇z to θ's velocity. A kink attracts if it is
    negative."""
    forces: Floats
    """At the nodes, on each switch that is held."""
    shares: Floats
    """Each point's weight, over the heaviest row's."""
    tolerance: float
    soon: float
    """The time by which a kink may be missed."""

    @property
    def is_held(self) -> Array:
        return self.slopes == HELD

    @property
    def followed(self) -> Array:
        """Whether each point has enough weight for its sides to matter."""
        return self.shares > self.tolerance / 10

    @cached_property
    def times(self) -> Floats:
        """At which each stops being right, if it does and that matters."""
        interval, room = self.offsets[-1], self._room
        times, reach = np.full(self.slopes.shape, np.inf), np.ptp(room, axis=0)
        near = (
            ~self.is_held & self.followed & (reach > self.noise) & (room.min(axis=0) < reach / 20)
        )
        times[near] = interval * _first_zeros(self._nodes, room[:, near])
        times[~(self.shares * (interval - np.minimum(times, interval)) > self.soon / 10)] = np.inf
        times[self.is_held] = self._leaving.min(axis=0)
        return times

    @property
    def wanted(self) -> Floats:
        """The slopes to change to then."""
        slopes = 1 - self.slopes
        slopes[self.is_held] = self._leaving.argmin(axis=0) == 1
        return slopes

    @property
    def repelled(self) -> Array:
        """Those that are held, and are to leave as they no longer attract. Either side would do."""
        found = self.is_held
        found[self.is_held] = self._leaving.argmin(axis=0) == 2
        return found & self.followed

    def balanced(self, is_new: Array) -> Array:
        """Those that are on a kink that repels, with nothing to say which side they take: they
        have no side from before, or do not move."""
        is_still = (np.ptp(self._room, axis=0) <= self.noise) & (self.offsets[-1] > 1e-3)
        repels = self.followed & (self.rises[0] > self.tolerance * np.abs(self.rises[0]).max())
        return repels & (np.abs(self.start) <= self.noise) & (is_new | is_still)

    @cached_property
    def rates(self) -> Floats:
        """Of the switches, at the end."""
        before, after = interpolate(
            self._nodes, np.eye(len(self._nodes)), 1 + np.array([-1e-5, 1e-5])
        )
        return np.tensordot((after - before)[1:] / (2e-5 * self.offsets[-1]), self.changes, 1)

    @property
    def ahead(self) -> float:
        """The time after the end at which the next kink is reached, at those rates."""
        times = self._room[-1] / ((1 - 2 * self.slopes) * self.rates)
        is_next = self.followed & ~self.is_held & (self._room[-1] > 2 * self.noise)
        return float(times[is_next & (times > self.soon)].min(initial=np.inf))

    @property
    def _nodes(self) -> Floats:
        return np.append(0, self.offsets) / self.offsets[-1]

    @cached_property
    def _room(self) -> Floats:
        """On its own side, at the start too. One that changed sides early begins with none."""
        side, changes = 2 * self.slopes - 1, np.concatenate([0 * self.changes[:1], self.changes])
        return side * changes + np.maximum(side * self.start, 0)

    @cached_property
    def _leaving(self) -> Floats:
        """Three times for each that is held: its slope reaches 0, it reaches 1, and F reaches 0."""
        rises = self.rises[:, self.is_held]
        own = np.nan_to_num(HELD + self.forces / rises, nan=HELD, posinf=1e9, neginf=-1e9)
        rooms = own + self.tolerance, 1 + self.tolerance - own, -rises
        return self.offsets[-1] * np.array([_first_zeros(self._nodes[1:], x) for x in rooms])


def _first_zeros(nodes: Floats, values: Floats) -> Floats:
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
