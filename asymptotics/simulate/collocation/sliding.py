"""The flow of a model with kinks.

Over a stretch each switch keeps its side, or is held at its kink by a force that is solved for. So
the equations stay smooth. A held switch's slope is read from that force, and must stay in [0, 1].

Where a switch reaches its kink θ's velocity jumps, so the stretches close in on that time. There
the switch crosses; if the flow then pushes it back, it is held; and it leaves when its slope
reaches an end. These choices are tried on the next stretch until they agree with its solution.

Gradient descent chatters about a held kink by the length of a step. Once that is within the error
it is followed as the flow.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.pieces import HELD, PieceRows
from asymptotics.problem.training import Sides
from asymptotics.simulate.collocation.accuracy import Requirements
from asymptotics.simulate.collocation.frame import TimeSpan
from asymptotics.simulate.collocation.kinks import interpolate
from asymptotics.simulate.collocation.newton import Equations, Unknowns
from asymptotics.simulate.collocation.solver import Collocation
from asymptotics.simulate.collocation.state import LocalAnalysis, State
from asymptotics.simulate.collocation.stretch import Attempt, Stretch

MOST_CHOICES, CHOSEN_TOGETHER = 40, 4
"""Tries at one time; and those in which all the wrong choices are changed at once."""
NEAR = 1e-2
"""The σ within which the next kink is closed in on."""
LONGEST_LAG = 0.1
"""Of the shadow's crossing behind the run's, in σ."""


class Reading(NamedTuple):
    """Of a solution, indexed by switch and point."""

    times: Floats
    """The σ at which each choice stops being right, if it does and that matters."""
    wanted: Floats
    """The slope to change to."""
    attracts: Array
    repels: Array
    """Whether it is held, and is to leave because it no longer attracts. Either side would do."""
    rates: Floats
    """Of z at the end, with θ in units of its length at the start."""
    ahead: Floats
    """The σ after the end at which a kink is reached, by that rate."""
    followed: Array
    """Whether its point has enough weight for its side to matter."""


class SlidingStretch(Stretch):
    smooth: PieceRows

    def __init__(self, span: TimeSpan, local: LocalAnalysis, required: Requirements) -> None:
        super().__init__(span, local, required)
        self.model, self.size = self.system.problem.piecewise, self.number.scalar(local.norm)
        self.points, self.owners = np.unique(
            self.system.dataset.owners[self.rows.indices], return_inverse=True
        )
        # A kink that is missed by δ costs δ in θ, and δ times the stiffness in the log-weights.
        self.soon = min(required.tolerance, 1e-2 * 2.0**-local.stiffness)
        self.late = required.tolerance**0.5
        self.first = self._slopes_at_start()
        self._choose(self.first if local.tried is None else local.tried)

    def _slopes_at_start(self) -> Floats:
        """A switch's side depends on those before it, so they are found layer by layer."""
        sides, shape = self.state.sides, (self.model.kinks, len(self.points))
        known = np.full(shape, np.nan) if sides is None else sides.slopes[:, self.points]
        slopes, theta = np.nan_to_num(known), self.state.theta[None] / self.size
        while np.isnan(known).any():
            z = self.number.exact(PieceRows.of(self.model, self.rows, slopes).switches(theta))[0]
            if (slopes == (slopes := np.where(np.isnan(known), z > 0, known))).all():
                break
        return slopes

    def _choose(self, slopes: Floats) -> None:
        self.slopes = self.local.tried = slopes
        self.smooth = PieceRows.of(self.model, self.rows, slopes)

    def _first_solution(self, stages: int) -> tuple[Equations, Unknowns] | Attempt:
        met, changed = set[tuple[bool, bytes]](), self.slopes != self.first
        for count in range(MOST_CHOICES):
            if isinstance(found := super()._first_solution(stages), Attempt):
                return found
            reading = self._read(*found)
            is_held = self.slopes == HELD
            due = reading.times <= np.where(is_held, self.late / 10, self.soon)
            if not due.any():
                return self._cut(reading) or found
            if count >= CHOSEN_TOGETHER:
                due &= np.cumsum(due).reshape(due.shape) == 1
            self.local.has_branched |= bool((due & reading.repels & (self.first == HELD)).any())
            holds = ~is_held & changed & reading.attracts
            self._choose(np.where(due, np.where(holds, HELD, reading.wanted), self.slopes))
            if (key := (count >= CHOSEN_TOGETHER, self.slopes.tobytes())) in met and key[0]:
                break
            met, changed = met | {key}, changed | due
        self.local.tried = None
        return Attempt()

    def _cut(self, reading: Reading) -> Attempt | None:
        """Just short of a kink, or just past the time to leave one."""
        interval, is_held = float(self.span.interval), self.slopes == HELD
        crossing, leaving = (reading.times[x].min(initial=np.inf) for x in (~is_held, is_held))
        end = _short_of(crossing, interval) if crossing < interval - self.soon / 2 else np.inf
        end = min(end, leaving + self.late / 2 if leaving < interval - self.late else np.inf)
        return Attempt(kink=end) if end < interval else None

    def _checked(self, equations: Equations, solution: Unknowns) -> Attempt | None:
        self._last = self._read(equations, solution)
        return self._cut(self._last)

    @property
    def _is_turning(self) -> bool:
        return bool((self.slopes != self.first)[:, self._last.followed].any())

    def _read(self, equations: Equations, solution: Unknowns) -> Reading:
        frame, interval = equations.frame, float(self.span.interval)
        thetas = equations.weights_at_nodes(self.state.theta, solution.velocity)
        z = self.smooth.switches(np.vstack([self.state.theta, thetas]) / self.size)
        nodes, is_held = np.append(0, frame.offsets) / interval, self.slopes == HELD
        start, moves = floats(z[0]), floats(z[1:] - z[0])
        pulls = np.hstack([np.exp(floats(solution.log_weights)), floats(solution.forces)])
        forces = self.smooth.in_floats.forces(floats(thetas / frame.size[:, None]), pulls)
        shares = self._shares(frame.level[-1], thetas[-1], floats(solution.log_weights))
        side = 2 * self.slopes - 1
        noise = np.abs(start).max(axis=1, keepdims=True) * 2.0 ** (12 - self.number.bits)
        noise += np.abs(start).max() * self.required.resolution * interval
        changes = np.concatenate([0 * moves[:1], moves])
        room = side * changes + np.maximum(side * start, 0)
        times = np.full(is_held.shape, np.inf)
        near = ~is_held & (room.min(axis=0) < 0.05 * np.ptp(room, axis=0))
        near &= np.ptp(room, axis=0) > noise
        times[near] = interval * _first_zeros(nodes, room[:, near])
        followed = shares > self.required.tolerance / 10
        times[~(shares * (interval - np.minimum(times, interval)) > self.soon / 10)] = np.inf
        times[:, ~followed] = np.inf
        wanted, repels = 1 - self.slopes, np.zeros(is_held.shape, bool)
        if is_held.any():
            own = HELD + floats(solution.forces) / forces[:, is_held]
            own = np.nan_to_num(own, nan=HELD, posinf=1e9, neginf=-1e9)
            slack = self.required.tolerance + self.required.noise
            low, high, sign = (
                _first_zeros(nodes[1:], x)
                for x in (own + slack, 1 + slack - own, -forces[:, is_held])
            )
            times[is_held] = interval * np.min([low, high, sign], axis=0)
            wanted[is_held] = (high < low) & (high < sign)
            repels[is_held] = (sign < np.minimum(low, high)) & np.broadcast_to(
                followed, is_held.shape
            )[is_held]
        basis = interpolate(nodes, np.eye(len(nodes)), np.array([1 - 1e-5, 1 + 1e-5]))
        rates = np.tensordot((basis[1] - basis[0]) / (2e-5 * interval), changes, 1)
        closing = followed & ~is_held & (side * rates < 0) & (room[-1] > 2 * noise)
        ahead = np.where(closing, room[-1] / np.abs(rates), np.inf)
        return Reading(times, wanted, forces[0] < 0, repels, rates, ahead, followed)

    def _shares(self, level: arb, end: Array, log_weights: Floats) -> Floats:
        """The most weight that each point has in the stretch, over the heaviest row's. At the end
        that is also taken from its true margin."""
        true = floats(level - self.system.exponents(end, self.rows)[0])
        most = np.vstack([log_weights, np.minimum(true, log_weights[-1].max())]).max(axis=0)
        most = np.maximum(
            most - log_weights.max(), self.local.log_weights - self.local.log_weights.max()
        )
        return floats(np.bincount(self.owners, np.exp(most)))

    def _shadow_start(self, equations: Equations, solution: Unknowns) -> Array:
        """The shadow reaches a kink at another time, and until then has the old velocity."""
        state, number = self.state, self.number
        arrived = (self.slopes != self.first) & (self.first != HELD) & self._last.followed
        if state.sides is None or not arrived.any():
            return state.shadow
        z = PieceRows.of(self.model, self.rows, self.first).switches(state.shadow[None] / self.size)
        lags = np.nan_to_num(
            -floats(z[0])[arrived] / state.sides.rates[:, self.points][arrived], posinf=0, neginf=0
        )
        lag = float(np.clip(lags[np.abs(lags).argmax()], -LONGEST_LAG, LONGEST_LAG))
        after = solution.velocity[0] * (equations.frame.reach[0] / equations.frame.offsets[0])
        return number.exact(state.shadow + (number.array(self.local.velocity) - after) * lag)

    def _arrive(self, end: Array, velocity: Array, shadow: Array) -> State:
        reading, shape = self._last, (self.model.kinks, len(self.system.dataset.integers))
        branched = self.state.sides and self.state.sides.branched
        if branched is None and self.local.has_branched:
            branched = self.span.start.log().mid()
        slopes, rates = np.full(shape, np.nan), np.zeros(shape)
        slopes[:, self.points] = np.where(
            reading.followed | (self.slopes == HELD), self.slopes, np.nan
        )
        rates[:, self.points] = reading.rates
        ahead = float(reading.ahead[reading.ahead > self.soon].min(initial=np.inf))
        state = super()._arrive(end, velocity, shadow)
        return replace(state, sides=Sides(slopes, rates, ahead, branched))


class Sliding(Collocation):
    stretch = SlidingStretch

    def _whole(self, time: arb) -> arb:
        return time

    def _worth_bridging(self, span: TimeSpan, local: LocalAnalysis) -> bool:
        return True

    def _span(self, local: LocalAnalysis, end: arb, max_norm: float | None) -> TimeSpan:
        span, sides = super()._span(local, end, max_norm), self._state.sides
        if sides and sides.ahead < min(NEAR, float(span.interval)):
            interval = sides.ahead * (1 - min(sides.ahead, 1e-3) - 1e-9)
            span = replace(span, end=self._clock.after(span.start, arb(interval)))
        return replace(span, shortest=math.inf)


def _short_of(time: float, interval: float) -> float:
    """By more than the error of a time that was found in a stretch of this length."""
    return time * (1 - min(1e-3 * interval, 1e-4) - 1e-11)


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
