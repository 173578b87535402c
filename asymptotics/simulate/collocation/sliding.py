"""The flow along the kinks of a model or of a loss.

Over a stretch each switch keeps its side, or is held at its kink by a force that is solved for. So
the equations stay smooth. A held switch's slope is read from that force, and must stay in [0, 1].

Where a switch reaches its kink θ's velocity jumps, so the stretches close in on that time. There
the switch crosses; if the flow then pushes it back, it is held; and it leaves when its slope
reaches an end. These choices are tried on the next stretch until they agree with its solution.

Gradient descent chatters about a held kink by the length of a step. Once that is within the error
it is followed as the flow.

A kink of the model has a *switch*, such as a neuron's input; so has one of the loss, a margin less
the kink's place. Over a stretch each switch keeps its side, or is held at zero by a force that is
one more unknown. The stretches close in on the time at which one reaches its kink. There it
crosses; if the flow pushes it back it is held; and it leaves when the slope that its force implies
reaches 0 or 1. Where SciPy integrates the flow, as under the hinge loss or with later biases, its
steps are cut in the same way.

`gd` takes real steps, with PyTorch's slope at a kink, and chatters about those that are held. It is
followed as the flow once the data is separated and a step is below 1e-6 of ‖θ‖, or below 1e-3 after
half a minute's steps. That length is added to the error, so about 5 digits are left, and fewer in
an entry that a kink holds near 0. A run that has not separated its data after about a million steps
ends there, unless real steps can reach its horizon. At a kink of the loss the steps are followed as
the flow once they are below 1e-5 of ‖θ‖; with momentum or batches, at once.
"""

from dataclasses import replace

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats, nonzero
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.pieces import HELD
from asymptotics.problem.sides import KinkSides
from asymptotics.problem.training import Switches
from asymptotics.simulate.collocation.accuracy import Requirements
from asymptotics.simulate.collocation.choices import Choices, Tries
from asymptotics.simulate.collocation.frame import TimeSpan
from asymptotics.simulate.collocation.newton import Equations, Unknowns
from asymptotics.simulate.collocation.state import LocalAnalysis, State
from asymptotics.simulate.collocation.stretch import Attempt, Stretch

NEAR = 1e-2
"""The σ within which the next kink is closed in on."""
LONGEST_LAG = 0.1
"""Of the shadow's crossing behind the run's, in σ."""


class SlidingStretch(Stretch):
    sides: KinkSides

    def __init__(
        self, span: TimeSpan, local: LocalAnalysis, required: Requirements, tries: Tries
    ) -> None:
        super().__init__(span, local, required)
        problem, self._tries = self.system.problem, tries
        self.size = self.number.scalar(nonzero(local.norm))
        self.points, self.owners = np.unique(
            self.system.dataset.owners[self.rows.indices], return_inverse=True
        )
        # A kink that is missed by δ costs δ in θ, and δ times the stiffness in the log-weights.
        self.soon = min(required.tolerance, 1e-2 * 2.0**-local.stiffness)
        self.late = required.tolerance**0.5
        known = (
            self.state.sides.slopes if self.state.sides else np.full(problem.switch_shape, np.nan)
        )
        self._is_new = np.isnan(known := known[:, self.points])
        self.first = KinkSides.at(problem, self.rows, self.state.theta, known, self.size)
        self._choose(tries.begin(self.first.slopes))

    def _choose(self, slopes: Floats) -> None:
        self.slopes = slopes
        self.sides = self.first if slopes is self.first.slopes else self.first.with_slopes(slopes)
        self.pieces = None if self.pieces is None else self.sides.pieces(self.pieces)

    def _first_solution(self, stages: int) -> tuple[Equations, Unknowns] | Attempt:
        while not isinstance(found := super()._first_solution(stages), Attempt):
            choices = self._read(*found)
            due = choices.times <= np.where(choices.is_held, self.late / 10, self.soon)
            if not due.any():
                return self._cut(choices) or found
            if not self._tries.correct(choices, due):
                return Attempt()
            self._choose(self._tries.slopes)
        return found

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
        return bool((self.slopes != self.first.slopes)[:, self._last.followed].any())

    def _read(self, equations: Equations, solution: Unknowns) -> Choices:
        frame, required, log_weights = equations.frame, self.required, floats(solution.log_weights)
        thetas = equations.weights_at_nodes(self.state.theta, solution.velocity)
        z = self.sides.switches(np.vstack([self.state.theta, thetas]), self.size)
        sizes = self.sides.sizes(floats(z[0]), self.size)
        solved_to = sizes.max() * required.resolution * frame.offsets[-1]
        pulls = np.hstack([np.exp(log_weights), floats(solution.forces)])
        return Choices(
            self.slopes,
            frame.offsets,
            start=floats(z[0]),
            changes=floats(z[1:] - z[0]),
            noise=sizes * 2.0 ** (12 - self.number.bits) + solved_to,
            rises=self.sides.rises(floats(thetas / frame.size[:, None]), pulls),
            forces=self.sides.forces(pulls, frame.level),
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
        state, number, first = self.state, self.number, self.first.slopes
        arrived = (self.slopes != first) & (first != HELD) & self._last.followed
        if state.sides is None or not arrived.any():
            return state.shadow
        z = self.first.switches(state.shadow[None], self.size)
        lags = np.nan_to_num(
            -floats(z[0])[arrived] / state.sides.rates[:, self.points][arrived], posinf=0, neginf=0
        )
        lag = float(np.clip(lags[np.abs(lags).argmax()], -LONGEST_LAG, LONGEST_LAG))
        after = solution.velocity[0] * (equations.frame.reach[0] / equations.frame.offsets[0])
        return number.exact(state.shadow + (number.array(self.local.velocity) - after) * lag)

    def _arrive(self, end: Array, velocity: Array, shadow: Array) -> State:
        choices, shape = self._last, self.system.problem.switch_shape
        branched = self.state.sides and self.state.sides.branched
        is_balanced = choices.is_balanced(
            self.sides, floats(self.state.theta / self.size), self._is_new
        )
        if branched is None and (self._tries.has_branched or is_balanced):
            branched = self.span.start.max(self.span.clock.unit).log().mid()
        slopes, rates = np.full(shape, np.nan), np.zeros(shape)
        slopes[:, self.points] = np.where(
            choices.followed | (self.slopes == HELD), self.slopes, np.nan
        )
        rates[:, self.points] = choices.rates
        state = super()._arrive(end, velocity, shadow)
        return replace(state, sides=Switches(slopes, rates, choices.ahead, branched))


def closing_in(span: TimeSpan, sides: Switches | None) -> TimeSpan:
    """The stretch ends just short of a kink that is near."""
    if sides and sides.ahead < min(NEAR, float(span.interval)):
        interval = sides.ahead * (1 - min(sides.ahead, 1e-3) - 1e-9)
        span = replace(span, end=span.clock.after(span.start, arb(interval)))
    return replace(span, shortest=np.inf)


def _short_of(time: float, interval: float) -> float:
    """By more than the error of a time that was found in a stretch of this length."""
    return time * (1 - min(1e-3 * interval, 1e-4) - 1e-11)
