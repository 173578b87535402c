"""Real steps until the averages have settled and the steps are stable; then collocation."""

import math
from collections.abc import Iterator
from dataclasses import replace

from flint import arb

from asymptotics.errors import SolverFailure
from asymptotics.numerics.precision import decimal, precision
from asymptotics.problem.training import Checkpoint, Horizon, Problem
from asymptotics.problem.traits import MOST_STEPS
from asymptotics.simulate.collocation.averaged import AveragedSteps, Sampling, StepsNeeded
from asymptotics.simulate.collocation.driver import Collocation
from asymptotics.simulate.collocation.filters import Averages
from asymptotics.simulate.recipes.recipe import Recipe
from asymptotics.simulate.steps.driver import (
    FLOAT_DIGITS,
    Stepwise,
    StepwiseRule,
    last_step,
)

LAGS, LEAST_STEPS = 300, 2000
"""The real steps are at least this many times the averages' memory, and at least this many."""
GROWTH = 4 / 3
"""Between two tests of stability. Both must pass, so that by the second no oscillation is left."""
NEAR = 4
"""A horizon within this factor of the real steps is reached by real steps."""
ROOT_OVER_EPS = 0.02
"""Adam's √v/ε, below which Newton's method may leave its derivative out."""
EPOCHS, SAMPLED_WORK, AFFORDABLE_WORK = 100, 1e9, 3e10
"""With batches a skip costs digits. The real steps are at least so many epochs and so much work,
and they go all the way to a horizon that takes no more than the last figure, about ten seconds."""


class Skipping(Stepwise):
    """A `Simulation`. `cost` is the work of a step."""

    def __init__(self, rule: StepwiseRule, problem: Problem, recipe: Recipe, cost: float) -> None:
        super().__init__(rule, problem)
        self.limit, self._was_stable, self._shown = Collocation.limit, False, arb.neg_inf()
        self._averages = Averages(recipe.momentum, recipe.nesterov, recipe.second, recipe.eps)
        smooth_from = problem.training.schedule.smooth_from if problem.training.schedule else 0
        # More digits mean stretches of more nodes, which must span more steps and less of t.
        longer = max(problem.training.digits / FLOAT_DIGITS, 1) ** 3
        least = max(longer * max(LAGS * recipe.lag, LEAST_STEPS), 2 * smooth_from)
        self._sampling, self._affordable = None, 0.0
        if batch := rule.points_per_step:
            epoch = len(problem.dataset.integers) / batch
            self._sampling = Sampling(epoch, recipe.order == "random")
            least = max(least, EPOCHS * epoch, SAMPLED_WORK / cost)
            self._affordable = AFFORDABLE_WORK / cost
        self._next_test = _rounded(least / GROWTH)
        self._real: Checkpoint | None = None

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        """Steps that turn out to be unstable are taken after all, from the last real one."""
        while True:
            try:
                for checkpoint in self._move(horizon):
                    is_new = checkpoint is not None and checkpoint.log_t.mid() > self._shown
                    self._shown = checkpoint.log_t.mid() if checkpoint and is_new else self._shown
                    yield checkpoint if is_new else None
                yield from [] if is_new else [checkpoint]  # the horizon is where it stood already
                return
            except StepsNeeded as needed:
                self._bridge, self._was_stable = None, False
                self._next_test = _rounded(float((2 * needed.time).min(2 * MOST_STEPS)))

    def notes(self) -> list[str]:
        root = self._real.monitors.get("root_over_eps", 0) if self._real else 0
        waiting = (
            f"Steps are skipped once √v/ε is below {ROOT_OVER_EPS}, and it is {root:.2g}. "
            "A larger --step or --eps gets there sooner."
        )
        return super().notes() + [waiting] * (root >= ROOT_OVER_EPS)

    def _move(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        with precision(64):
            log_t = horizon.log_t()
        while self._bridge is None:
            goal = max(self._next_test, _rounded(GROWTH * self._stepper.t))
            near = max(NEAR * self._next_test, self._affordable, goal + 1)
            if log_t < math.log(min(near, MOST_STEPS)):
                yield from self._take_steps(last_step(horizon), horizon.max_norm or math.inf)
                return
            if self._next_test > MOST_STEPS:
                raise SolverFailure(
                    f"{self._rule.name} cannot be skipped ahead within its limit of {MOST_STEPS:,} "
                    "real steps; ask for an earlier horizon"
                )
            for checkpoint in self._take_steps(goal, math.inf):
                self._real = checkpoint or self._real
                yield checkpoint
            self._test()
        assert self._real is not None
        for checkpoint in self._bridge.advance(horizon):
            yield checkpoint and replace(checkpoint, monitors={**self._real.monitors, "skipped": 1})

    def _test(self) -> None:
        assert self._real is not None
        t, bridge = self._stepper.t, None
        if self._real.monitors.get("root_over_eps", 0) < ROOT_OVER_EPS:
            parts = self._averages, self._sampling
            bridge = AveragedSteps(self._rule, self._problem, t, self._real, *parts)
        stable = bridge is not None and bridge.is_stable()
        self._bridge = bridge if stable and self._was_stable else None
        self._was_stable, self._next_test = stable, _rounded(GROWTH * t)


def _rounded(steps: float) -> int:
    return round(float(decimal(steps, 2)))
