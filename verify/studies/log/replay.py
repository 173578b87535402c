"""The recipe's iterates at the log's steps, in float64, with the simulator's own error.

Where it is affordable, the compiled loop takes every step and keeps the iterates. Otherwise the
simulator is stopped at each time that is wanted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.errors import DivergenceError, InputError, SolverFailure
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Floats
from asymptotics.problem.numeric.direct import DirectLoss
from asymptotics.problem.training import Horizon, Problem
from asymptotics.simulate.base import Simulation, UpdateRule
from asymptotics.simulate.direct import DirectRun, default_step
from asymptotics.simulate.recipes.recipe import Recipe
from asymptotics.simulate.recipes.rule import RecipeRule
from asymptotics.simulate.steps.steppers import SAFETY
from asymptotics.simulate.steps.table import LossTable
from verify.run.direct import for_geometry, runs_directly
from verify.run.spec import Plan, RunSpec
from verify.run.stops import Stops
from verify.schema.options import Progress
from verify.studies.log.losses import Losses, losses_at

REAL_STEPS = 1e8
"""Up to here a rule with momentum or batches takes every step, as the logged run did."""
WORK_OF_A_RUN, WORK_OF_A_STOP = 1e8, 1e7
"""Of the simulator, in the units of a rule's `step_cost`."""
WORK_OF_A_LOOP = 5e6
"""Of setting up the compiled loop."""
LONGEST_W = 1e100
SAME_TIME = 1e-13

Rows = tuple[Floats, Floats, Floats]
"""Times, the iterate at each, and its error."""


class ReplayTimeout(Exception):
    """A replay did not end before the timeout."""


@dataclass(frozen=True, eq=False)
class Replayer:
    """One recipe on one dataset."""

    spec: RunSpec
    formula: DirectLoss | None
    """The loss, unless only its tail was given."""
    direct: bool
    """Whether the loss has no tail, and is run from its formula."""
    deadline: Deadline
    progress: Progress
    table: Callable[[], LossTable | None]
    conventions: tuple[str, ...] = ()
    """Where it differs from the simulator's own way to run the recipe."""
    restarts: tuple[float, ...] = ()
    """The times at which the optimizer is made anew."""

    @classmethod
    def of(cls, plan: Plan, dataset: Dataset, deadline: Deadline, progress: Progress) -> "Replayer":
        formula = None if plan.tail.loss is None else DirectLoss(plan.tail.loss)
        outside = plan.derivation.kind == "outside"
        direct = bool(formula and outside and runs_directly(plan, formula, [dataset]))
        spec = (for_geometry(plan) if direct else plan).on(dataset)
        problem, rule = spec.problem, spec.plan.rule
        if formula and direct and rule.discrete and not problem.training.step:
            inverse = partial(default_step, formula, problem)
            problem = problem.trained_with(step=rule.step_for(inverse, problem))
        spec = replace(spec, problem=rule.with_step(problem))
        return cls(spec, formula, direct, deadline, progress, cache(partial(_table, problem)))

    @property
    def problem(self) -> Problem:
        return self.spec.problem

    @property
    def rule(self) -> UpdateRule:
        return self.spec.plan.rule

    @property
    def recipe(self) -> Recipe | None:
        return self.rule.recipe if isinstance(self.rule, RecipeRule) else None

    @property
    def is_memoryless(self) -> bool:
        """Whether the next w depends on this one alone."""
        form = self.rule.form
        steady = form is not None and not (form.decaying or form.momentum)
        steady = steady or self.recipe == Recipe()
        return steady and self.problem.training.schedule is None

    def with_problem(self, problem: Problem) -> "Replayer":
        return replace(self, spec=replace(self.spec, problem=problem))

    def with_rule(self, rule: UpdateRule) -> "Replayer":
        return replace(self, spec=replace(self.spec, plan=replace(self.spec.plan, rule=rule)))

    def trained_with(self, **changes: Any) -> "Replayer":
        return self.with_problem(self.problem.trained_with(**changes))

    def started_at(self, w: Floats) -> "Replayer":
        return self.trained_with(start=tuple(Fraction(repr(x)) for x in w.tolist()))

    def work(self, times: Floats) -> float:
        """About that of a run to these times."""
        rule = self._compiled(times)
        if rule is None:
            return WORK_OF_A_RUN + WORK_OF_A_STOP * len(times)
        return WORK_OF_A_LOOP + float(times[-1]) * rule.step_cost(self.problem)

    def run(self, times: Floats) -> "Replay":
        """A run that diverges is kept as far as it went."""
        times = np.union1d(
            times[times > 0], self.restarts and np.minimum(self.restarts, times.max())
        )
        found: list[Rows] = [(np.zeros(1), self.problem.start_predictor[None], np.zeros(1))]
        failure, begun = None, 0.0
        try:
            for part in np.split(times, np.searchsorted(times, self.restarts, "right")):
                if not len(part := part[part > begun]):
                    continue
                _, w, error = (each[-1] for each in found[-1])
                for t, iterates, errors in (self.started_at(w) if begun else self)._rows(
                    part - begun
                ):
                    found.append((t + begun, iterates, errors + error))
                    self.progress("replaying", (t[-1] + begun) / times[-1])
                begun = part[-1]
        except (DivergenceError, SolverFailure) as error:
            failure = str(error)
        t, iterates, errors = map(np.concatenate, zip(*found, strict=True))
        return Replay(self, t, iterates, errors, failure)

    def check_time(self) -> None:
        if self.deadline.passed:
            raise ReplayTimeout

    def _rows(self, times: Floats) -> Iterator[Rows]:
        rule = self._compiled(times)
        return self._at_stops(times) if rule is None else self._every_step(rule, times)

    def _compiled(self, times: Floats) -> RecipeRule | None:
        """The rule as the compiled loop takes it, if that is to be used."""
        problem, rule = self.problem, self.rule.scheduled()
        able = problem.model.is_linear and problem.objective.is_built_in and not self.direct
        if not (able and problem.training.allows_floats and isinstance(rule, RecipeRule)):
            return None
        if rule.takes:
            return rule if times[-1] <= REAL_STEPS or self.conventions else None
        by_stops = 10 * WORK_OF_A_RUN + WORK_OF_A_STOP * len(times)
        return rule if times[-1] * rule.step_cost(problem) <= by_stops else None

    def _every_step(self, rule: RecipeRule, times: Floats) -> Iterator[Rows]:
        from asymptotics.simulate.recipes.stepper import RecipeStepper

        stepper = RecipeStepper(rule, self.problem, self.table(), keeps_iterates=True)
        while (t := stepper.t) < times[-1]:
            self.check_time()
            failure = None
            try:
                stepper.advance(int(times[-1]), np.inf)
            except InputError as error:
                failure = SolverFailure(str(error))
            if failure or stepper.t > t:
                passed = times[(t < times) & (times <= t + stepper.iterates.shape[1])]
                w, shadow = stepper.iterates[:, (passed - t - 1).astype(int)]
                errors = np.where(np.isnan(shadow), 2 * np.abs(w), SAFETY * np.abs(shadow - w))
                errors = np.hypot.reduce(errors + np.abs(w) * 2.0**-50, axis=1)
                if (kept := np.logical_and.accumulate(np.abs(w).max(axis=1) < LONGEST_W)).any():
                    yield passed[kept], w[kept], errors[kept]
                if not (failure or kept.all()):
                    failure = SolverFailure(
                        f"{rule.name} diverges by t = {stepper.t:,}; lower --step"
                    )
            if failure:
                raise failure

    def _at_stops(self, times: Floats) -> Iterator[Rows]:
        stops = Stops(tuple(Horizon(Decimal(repr(t))) for t in times.tolist()))
        end, latest = stops.times[-1], 0.0
        for point in stops.advance(self._begin(end), arb.neg_inf(), end):
            self.check_time()
            if point is not None:
                t, w = float(point.log_t.exp()), floats(point.w)
                error = np.abs(w - floats(point.shadow)) + np.abs(w) * 2.0**-point.bits
                if (t := round(t) if self.rule.discrete else t) > latest:
                    latest = t
                    yield np.array([t], float), w[None], np.hypot.reduce(error, keepdims=True)

    def _begin(self, end: Horizon) -> Simulation:
        rule = self.rule
        if self.formula and self.direct:
            return DirectRun(rule, self.formula, self.problem, end)
        real = rule.having(follows_flow=False) if rule.takes and end.value <= REAL_STEPS else rule
        return real.begin(self.problem)


def _table(problem: Problem) -> LossTable | None:
    objective = problem.objective
    margins = objective.shifted(problem.start_margins)
    return None if objective.is_coupled else LossTable(problem.tail, margins)


@dataclass(frozen=True, eq=False)
class Replay:
    """`w` has a row for each of `times`, which ascend from 0."""

    replayer: Replayer
    times: Floats
    w: Floats
    error: Floats
    failure: str | None

    @property
    def dataset(self) -> Dataset:
        return self.replayer.problem.dataset

    def pick(self, values: Floats, times: Floats) -> Floats:
        """The rows of `values` at these times; nan at a time that the run does not have."""
        at = np.minimum(np.searchsorted(self.times, times * (1 - SAME_TIME)), len(self.times) - 1)
        picked = values[at].astype(float)
        picked[np.abs(self.times[at] - times) > SAME_TIME * np.abs(times)] = np.nan
        return picked

    @cached_property
    def total_weight(self) -> float:
        return float(sum(self.dataset.weights or [len(self.dataset.integers)]))

    @cached_property
    def cancels(self) -> bool:
        """Whether computing the loss may lose digits, as for log(1 + exp(−u)) but not exp(−u)."""
        problem = self.replayer.problem
        plain = problem.tail.exponential_form() is not None and not problem.objective.is_coupled
        return self.replayer.direct or not plain

    @cached_property
    def losses(self) -> Losses:
        replayer, blocks = self.replayer, []
        batches = replayer.recipe.batches(replayer.problem) if replayer.recipe else None
        begun = np.append(0, replayer.restarts)
        own_times = self.times - begun[np.searchsorted(replayer.restarts, self.times, "right")]
        objective = replayer.problem.objective
        for block in losses_at(objective, replayer.formula, batches, own_times, self.w):
            replayer.check_time()
            blocks.append(block)
        return Losses(*map(np.concatenate, zip(*blocks, strict=True)))
