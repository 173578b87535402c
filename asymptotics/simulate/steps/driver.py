"""Rules whose steps are really taken, and the run that takes them to the horizon."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from decimal import Decimal
from typing import Self

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, floats
from asymptotics.numerics.precision import BITS_PER_DIGIT, precision
from asymptotics.problem.training import Checkpoint, Horizon, Problem
from asymptotics.problem.traits import MOST_STEPS
from asymptotics.simulate.base import Simulation, UpdateRule
from asymptotics.simulate.collocation.driver import Collocation
from asymptotics.simulate.collocation.frame import Schedule
from asymptotics.simulate.collocation.state import System
from asymptotics.simulate.steps.steppers import ArrayStepper, Stepper

BRIDGED_FROM, BRIDGED_PAST = 10**6, 4 * 10**6
"""A horizon past the second is reached, if the rule allows, by collocation from the first."""
FURTHEST_BRIDGED = 250
"""In log t."""
LONGEST_W = 1e14
"""Where a run with no horizon of the user's stops: under steep tails ‖w‖ grows very fast."""
PER_DECADE = 8
FLOAT_DIGITS = 12
"""What the float64 steps can be counted on to give."""
GUARD_BITS = 96
BUDGET = 3e6
"""For the repeat in balls; a unit is about one row of an exponential loss for one step."""
UNKNOWN = 1e300
"""For a monitored sum that is no longer kept."""


class StepwiseRule(UpdateRule):
    """A subclass needs only a name and `step`."""

    horizon = Horizon(Decimal(10**5), max_norm=LONGEST_W)
    most_steps = 10**7
    """To which an inconclusive run is extended."""
    uses_loss = True
    """False if the step depends on ∇L alone, and not on the value of L."""
    any_arithmetic = True
    """False if `step` works on floats only."""

    def begin(self, problem: Problem) -> Simulation:
        return Stepwise(self, problem)

    def steps_precisely(self, problem: Problem) -> bool:
        """Only an exponential ℓ is known to more than 12 digits."""
        known = not self.uses_loss or problem.tail.exponential_form() is not None
        return known and self.any_arithmetic and problem.training.norm.any_arithmetic

    def last_log_t(self, problem: Problem) -> float:
        if self.is_plain_descent(problem):
            return super().last_log_t(problem)
        return FURTHEST_BRIDGED if self.schedule(problem) else math.floor(math.log(MOST_STEPS))

    def stepper(self, problem: Problem) -> Stepper:
        """What takes the steps in float64."""
        return ArrayStepper(self, problem, FLOAT64)

    def schedule(self, problem: Problem) -> Schedule | None:
        """η(t), if a step is η(t) times a softmax average of the rows, which can be bridged."""
        return None

    def is_plain_descent(self, problem: Problem) -> bool:
        """Whether a step is −η∇L, which can be bridged as far as that of `gd`."""
        return False


class Stepwise:
    """A `Simulation`. For as long as that is affordable, the steps are repeated in balls;
    in mpmath, if that was asked for, they always are."""

    def __init__(self, rule: StepwiseRule, problem: Problem) -> None:
        self._rule, self._problem, self._stepper = rule, problem, rule.stepper(problem)
        self._schedule = rule.schedule(problem)
        self._bridge: Collocation | None = None
        training = problem.training
        wanted = training.digits > FLOAT_DIGITS or not training.allows_floats
        wanted = wanted and rule.steps_precisely(problem)
        number = training.number(round(training.digits * BITS_PER_DIGIT) + GUARD_BITS)
        self._repeat = ArrayStepper(rule, problem, number) if wanted else None
        every_step = Horizon(Decimal(rule.most_steps), max_norm=LONGEST_W)
        self.limit = Horizon(Decimal("1e100")) if self._schedule else every_step
        self._plain = rule.is_plain_descent(problem)
        self.limit = Collocation.limit if self._plain else self.limit

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        own = {name: copy(vars(self)[name]) for name in ("_stepper", "_repeat", "_bridge")}
        vars(duplicate).update(vars(self), **own)
        return duplicate

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        with precision(64):
            log_t = horizon.log_t()
        if not (self._schedule or self._plain) or log_t < math.log(BRIDGED_PAST):
            yield from self._take_steps(last_step(horizon), horizon.max_norm or math.inf)
            return
        if self._schedule and log_t > FURTHEST_BRIDGED:
            raise InputError(f"the limit for this optimizer is log t = {FURTHEST_BRIDGED}")
        if self._stepper.t < BRIDGED_FROM:
            yield from self._take_steps(BRIDGED_FROM, math.inf)
        last = self._checkpoint()
        if self._bridge is None:
            system = System(self._problem, self._schedule)
            self._bridge = Collocation(self._rule, system, self._stepper.t, last.w, last.shadow)
        for checkpoint in self._bridge.advance(horizon):
            yield checkpoint and self._monitored(checkpoint, last)

    def notes(self) -> list[str]:
        notes = [f"Steps really taken: {self._stepper.t:,}.", *self._stepper.notes()]
        if self._repeat is not None:
            library = "" if self._problem.training.allows_floats else " in mpmath"
            bits = self._repeat.number.bits
            notes.append(f"The iterates shown are from a repeat{library} with {bits} bits.")
        return notes + (self._bridge.notes() if self._bridge else [])

    def _take_steps(self, end: int, max_norm: float) -> Iterator[Checkpoint | None]:
        if self._problem.training.allows_floats and end * _cost_in_balls(self._problem) > BUDGET:
            self._repeat = None
        for goal in stops(self._stepper.t, end):
            going = True
            while going and self._stepper.t < goal:
                going = self._stepper.advance(goal, max_norm)
                yield None
            while self._repeat is not None and self._repeat.t < self._stepper.t:
                self._repeat.advance(self._stepper.t, math.inf)
                yield None
            yield self._checkpoint()
            if not going:
                return

    def _checkpoint(self) -> Checkpoint:
        with precision(self._problem.training.digits * BITS_PER_DIGIT + 128):
            checkpoint = self._stepper.checkpoint(arb(self._stepper.t).log())
        if self._repeat is None:
            return checkpoint
        return replace(self._repeat.checkpoint(checkpoint.log_t), monitors=checkpoint.monitors)

    def _monitored(self, bridged: Checkpoint, last: Checkpoint) -> Checkpoint:
        """The extremes stay those of the real steps; the margin is the present one."""
        direction = floats(bridged.w / np.abs(bridged.w).max())
        least = self._problem.dataset.matrix.margins(direction[None]).min()
        margin = float(least / np.linalg.norm(direction))
        now = {"margin": margin, "half_squares": UNKNOWN, "steps_checked": self._stepper.t}
        return replace(bridged, monitors={**last.monitors, **now})


def _cost_in_balls(problem: Problem) -> float:
    """Of one step. A row of any other loss costs ten times as much as an exponential's."""
    n, d = problem.dataset.n, problem.dataset.d
    return n * (1 if problem.tail.exponential_form() else 10) + n * d / 20 + d + 20


def last_step(horizon: Horizon) -> int:
    with precision(128 + 4 * len(horizon.value.as_tuple().digits)):
        if horizon.log_t() > arb(MOST_STEPS).log():
            raise InputError(
                f"this optimizer takes every step, and the limit is {MOST_STEPS:,} steps; "
                "ask for an earlier horizon"
            )
        if horizon.logarithmic:
            return int(horizon.log_t().exp().mid().floor().unique_fmpz())
    return int(horizon.value)


def stops(start: int, end: int) -> list[int]:
    """Evenly spaced in log t, with none crowding the last."""
    count = math.ceil(PER_DECADE * math.log10(end))
    grid = {round(10 ** (k / PER_DECADE)) for k in range(count)}
    return [*sorted(t for t in grid if start < t <= 0.85 * end), end]
