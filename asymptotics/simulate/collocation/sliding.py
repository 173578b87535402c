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

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.pieces import HELD, PieceRows
from asymptotics.problem.training import Switches
from asymptotics.simulate.collocation.accuracy import Requirements
from asymptotics.simulate.collocation.choices import Choices
from asymptotics.simulate.collocation.frame import TimeSpan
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
        self._is_new = np.isnan(known)
        while self._is_new.any():
            z = self.number.exact(PieceRows.of(self.model, self.rows, slopes).switches(theta))[0]
            if (slopes == (slopes := np.where(self._is_new, z > 0, known))).all():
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
            choices = self._read(*found)
            is_held = self.slopes == HELD
            due = choices.times <= np.where(is_held, self.late / 10, self.soon)
            if not due.any():
                return self._cut(choices) or found
            if count >= CHOSEN_TOGETHER:
                due &= np.cumsum(due).reshape(due.shape) == 1
            self.local.has_branched |= bool((due & choices.repelled & (self.first == HELD)).any())
            holds = ~is_held & changed & (choices.rises[0] < 0)
            self._choose(np.where(due, np.where(holds, HELD, choices.wanted), self.slopes))
            if (key := (count >= CHOSEN_TOGETHER, self.slopes.tobytes())) in met and key[0]:
                break
            met, changed = met | {key}, changed | due
        self.local.tried = None
        return Attempt()

    def _cut(self, choices: Choices) -> Attempt | None:
        """Just short of a kink, or just past the time to leave one."""
        interval, is_held = float(self.span.interval), self.slopes == HELD
        crossing, leaving = (choices.times[x].min(initial=np.inf) for x in (~is_held, is_held))
        end = _short_of(crossing, interval) if crossing < interval - self.soon / 2 else np.inf
        end = min(end, leaving + self.late / 2 if leaving < interval - self.late else np.inf)
        if not end < interval:
            return None
        return Attempt(kink=end) if end > self.soon / 2 else Attempt()  # the two orders disagree

    def _checked(self, equations: Equations, solution: Unknowns) -> Attempt | None:
        self._last = self._read(equations, solution)
        return self._cut(self._last)

    @property
    def _is_turning(self) -> bool:
        return bool((self.slopes != self.first)[:, self._last.followed].any())

    def _read(self, equations: Equations, solution: Unknowns) -> Choices:
        frame, required, log_weights = equations.frame, self.required, floats(solution.log_weights)
        thetas = equations.weights_at_nodes(self.state.theta, solution.velocity)
        z = self.smooth.switches(np.vstack([self.state.theta, thetas]) / self.size)
        sizes, forces = np.abs(floats(z[0])).max(axis=1, keepdims=True), floats(solution.forces)
        solved_to = sizes.max() * required.resolution * frame.offsets[-1]
        pulls = np.hstack([np.exp(log_weights), forces])
        return Choices(
            self.slopes,
            frame.offsets,
            start=floats(z[0]),
            changes=floats(z[1:] - z[0]),
            noise=sizes * 2.0 ** (12 - self.number.bits) + solved_to,
            rises=self.smooth.in_floats.forces(floats(thetas / frame.size[:, None]), pulls),
            forces=forces,
            shares=self._shares(frame.level[-1], thetas[-1], log_weights),
            tolerance=required.tolerance + required.noise,
            soon=self.soon,
        )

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

    def _is_balanced(self) -> bool:
        """A switch that is zero for every θ nearby does not count."""
        if not (balanced := self._last.balanced(self._is_new)).any():
            return False
        theta = floats(self.state.theta / self.size)
        nearby = theta + np.random.default_rng(0).normal(0, 1e-3, (1, len(theta)))
        return bool(self.smooth.in_floats.switches(nearby)[0][balanced].any())

    def _arrive(self, end: Array, velocity: Array, shadow: Array) -> State:
        choices, shape = self._last, (self.model.kinks, len(self.system.dataset.integers))
        branched = self.state.sides and self.state.sides.branched
        if branched is None and (self.local.has_branched or self._is_balanced()):
            branched = self.span.start.max(self.span.clock.unit).log().mid()
        slopes, rates = np.full(shape, np.nan), np.zeros(shape)
        slopes[:, self.points] = np.where(
            choices.followed | (self.slopes == HELD), self.slopes, np.nan
        )
        rates[:, self.points] = choices.rates
        state = super()._arrive(end, velocity, shadow)
        return replace(state, sides=Switches(slopes, rates, choices.ahead, branched))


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
