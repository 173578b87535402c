"""When the choices made at kinks stop being right, by a step's own solution.

Arrays are indexed by switch and point, after the nodes if they have those.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.pieces import HELD, PieceRows
from asymptotics.problem.sides import KinkSides
from asymptotics.simulate.collocation.kinks import first_zeros, interpolate

MOST_CHOICES, CHOSEN_TOGETHER = 40, 4
"""Tries at one time; and those in which all the wrong choices are changed at once."""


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
        times[near] = interval * first_zeros(self._nodes, room[:, near])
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
        """Those that are held, and are to leave as they have begun to repel. Either side would do.
        An F that has only died away, as when another kink hides this one, does not count."""
        found = self.is_held
        found[self.is_held] = self._leaving.argmin(axis=0) == 2
        return found & self.followed & self._repels(self.rises.max(axis=0))

    def _repels(self, rises: Floats) -> Array:
        return rises > self.tolerance * np.abs(rises).max()

    def is_balanced(self, sides: KinkSides, theta: Floats, is_new: Array) -> bool:
        """Whether one of the model's is on a kink that repels, with nothing to say which side it
        takes: it has no side from before, or does not move. One that is zero for every θ nearby
        does not count."""
        if not isinstance(rows := sides.smooth, PieceRows):
            return False
        is_still = (np.ptp(self._room, axis=0) <= self.noise) & (self.offsets[-1] > 1e-3)
        rises, is_on = self.rises[0, : rows.model.kinks], np.abs(self.start) <= self.noise
        repels = self.followed & self._repels(rises)
        if not (balanced := repels & (is_on & (is_new | is_still))[: len(rises)]).any():
            return False
        nearby = theta + np.random.default_rng(0).normal(0, 1e-3, (1, len(theta)))
        return bool(rows.in_floats.switches(nearby)[0][balanced].any())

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
        return self.offsets[-1] * np.array([first_zeros(self._nodes[1:], x) for x in rooms])


@dataclass
class Tries:
    """The slopes that are tried at one time, until they agree with the solution that they give."""

    first: Floats | None = None
    slopes: Floats = field(init=False)
    has_branched: bool = False
    """Whether the flow could also have gone another way."""

    def begin(self, first: Floats) -> Floats:
        """A shorter step from the same time goes on from the last try."""
        if self.first is None:
            self.first = self.slopes = first
        self._count, self._met, self._changed = 0, set[bytes](), self.slopes != self.first
        return self.slopes

    def correct(self, choices: Choices, due: Array) -> bool:
        """Change those that are wrong at once. One that is pushed back is held. False if that leads
        nowhere."""
        one_by_one, self._count = self._count >= CHOSEN_TOGETHER, self._count + 1
        if one_by_one:
            due = due & (np.cumsum(due).reshape(due.shape) == 1)
        self.has_branched |= bool((due & choices.repelled & (self.first == HELD)).any())
        holds = ~choices.is_held & self._changed & (choices.rises[0] < 0)
        self.slopes = np.where(due, np.where(holds, HELD, choices.wanted), self.slopes)
        self._changed = self._changed | due
        if self.slopes.tobytes() in self._met or self._count >= MOST_CHOICES:
            self.first = None
            return False
        self._met |= {self.slopes.tobytes()} if one_by_one else set()
        return True
