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

from asymptotics.catalogue.long_run import Flow, StepForm
from asymptotics.data.dataset import Dataset
from asymptotics.errors import DivergenceError, InputError, SolverFailure
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Floats
from asymptotics.problem.numeric.formula import FormulaLoss
from asymptotics.problem.numeric.table import LossTable
from asymptotics.problem.rules.default_step import with_defaults
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.training import Horizon, Problem
from asymptotics.simulate.driver import Simulation, divergence
from asymptotics.simulate.limits import step_cost
from asymptotics.simulate.shadow import SAFETY
from verify.run.plan import Plan
from verify.run.spec import RunSpec, run_spec
from verify.run.stops import Stops
from verify.schema.options import Progress
from verify.studies.log.losses import Losses, losses_at

REAL_STEPS = 1e8
"""Up to here a rule with momentum or batches takes every step, as the logged run did."""
WORK_OF_A_RUN, WORK_OF_A_STOP = 1e8, 1e7
"""Of the simulator, in the units of a rule's `step_cost`."""
STEPS_OF_A_STOP = 300
"""On large data, the real steps that cost as much as one stretch of collocation."""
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
    deadline: Deadline
    progress: Progress
    table: Callable[[], LossTable | None]
    conventions: tuple[str, ...] = ()
    """Where it differs from the simulator's own way to run the recipe."""
    restarts: tuple[float, ...] = ()
    """The times at which the optimizer is made anew."""

    @classmethod
    def of(cls, plan: Plan, dataset: Dataset, deadline: Deadline, progress: Progress) -> "Replayer":
        spec = run_spec(plan, dataset)
        spec = replace(spec, problem=with_defaults(spec.problem, spec.plan.rule))
        return cls(spec, deadline, progress, cache(partial(_table, spec.problem)))

    @property
    def formula(self) -> FormulaLoss | None:
        return self.spec.plan.formula_loss

    @property
    def problem(self) -> Problem:
        return self.spec.problem

    @property
    def rule(self) -> Rule:
        return self.spec.plan.rule

    @property
    def sums_gradients(self) -> bool:
        """Whether a step is a sum of multiples of the gradients, with or without momentum."""
        declared = self.rule.declared
        return self.rule.discrete and isinstance(declared, Flow) and self.rule.adaptive_eps is None

    @property
    def is_memoryless(self) -> bool:
        """Whether the next w depends on this one alone."""
        rule = self.rule
        steady = rule.update.is_autonomous if rule.update else rule.form is not None
        return steady and not rule.points_per_step and self.problem.training.schedule is None

    def with_problem(self, problem: Problem) -> "Replayer":
        return replace(self, spec=replace(self.spec, problem=problem))

    def with_rule(self, rule: Rule, **options: Any) -> "Replayer":
        rule = rule.on(self.problem, self.spec.overlap is not None)
        return replace(
            self, spec=replace(self.spec, plan=self.spec.plan.with_rule(rule, **options))
        )

    def trained_with(self, **changes: Any) -> "Replayer":
        return self.with_problem(self.problem.trained_with(**changes))

    def started_at(self, w: Floats) -> "Replayer":
        start, model = [Fraction(repr(x)) for x in w.tolist()], self.problem.model
        if not model.is_general:
            return self.trained_with(start=tuple(start))
        given = model.parameters(np.array(start, object))
        return self.trained_with(architecture=replace(model.architecture, start=given))

    def weights_of(self, theta: Floats) -> Floats:
        """What a log holds: the predictor of a linear network, and any other model's parameters."""
        model = self.problem.model
        return theta if model.is_general else model.predictor(theta)

    @property
    def first_weights(self) -> Floats:
        return self.weights_of(floats(self.problem.start))

    def work(self, times: Floats) -> float:
        """About that of a run to these times."""
        if not self._keeps_every_step(times):
            return WORK_OF_A_RUN + WORK_OF_A_STOP * len(times)
        return WORK_OF_A_LOOP + float(times[-1]) * step_cost(self.problem, self.rule)

    def run(self, times: Floats) -> "Replay":
        """A run that diverges is kept as far as it went."""
        times = np.union1d(
            times[times > 0], self.restarts and np.minimum(self.restarts, times.max())
        )
        found: list[Rows] = [(np.zeros(1), self.first_weights[None], np.zeros(1))]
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
        return self._every_step(times) if self._keeps_every_step(times) else self._at_stops(times)

    def _keeps_every_step(self, times: Floats) -> bool:
        problem, rule, model = self.problem, self.rule, self.problem.model
        is_compiled = problem.objective.is_built_in and problem.training.allows_floats
        if not (is_compiled and (model.is_linear or model.is_general) and rule.update):
            return False
        if self._takes_real_steps(times[-1]):
            return True
        cost = step_cost(problem, rule)
        by_stops = 10 * WORK_OF_A_RUN + max(WORK_OF_A_STOP, STEPS_OF_A_STOP * cost) * len(times)
        return times[-1] * cost <= by_stops

    def _takes_real_steps(self, end: float) -> bool:
        """As the logged run did, where skipping them would leave an error."""
        is_exact = self.rule.declared == Flow() or isinstance(self.rule.declared, StepForm)
        return bool(self.rule.update and not is_exact and (end <= REAL_STEPS or self.conventions))

    def _every_step(self, times: Floats) -> Iterator[Rows]:
        from asymptotics.simulate.steps.compiled import CompiledStepper

        stepper = CompiledStepper(self.problem, self.rule, self.table(), keeps_iterates=True)
        while (t := stepper.t) < times[-1]:
            self.check_time()
            failure = None
            try:
                stepper.advance(int(times[-1]), LONGEST_W)
            except InputError as error:
                failure = SolverFailure(str(error))
            if failure or stepper.t > t:
                passed = times[(t < times) & (times <= t + stepper.iterates.shape[1])]
                w, shadow = stepper.iterates[:, (passed - t - 1).astype(int)]
                errors = np.where(np.isnan(shadow), 2 * np.abs(w), SAFETY * np.abs(shadow - w))
                errors = np.hypot.reduce(errors + np.abs(w) * 2.0**-50, axis=1)
                if (kept := np.logical_and.accumulate(np.abs(w).max(axis=1) < LONGEST_W)).any():
                    yield passed[kept], w[kept], errors[kept]
                if not (failure or stepper.size() < LONGEST_W):
                    failure = SolverFailure(divergence(self.problem, self.rule, stepper.t))
            if failure:
                raise failure

    def _at_stops(self, times: Floats) -> Iterator[Rows]:
        stops = Stops(tuple(Horizon(Decimal(repr(t))) for t in times.tolist()))
        end, latest = stops.times[-1], 0.0
        run = Simulation(self.problem, self.rule, skip=not self._takes_real_steps(times[-1]))
        for point in stops.advance(run, arb.neg_inf(), end):
            self.check_time()
            if point is not None:
                t, w = float(point.log_t.exp()), self.weights_of(floats(point.theta))
                error = (
                    np.abs(w - self.weights_of(floats(point.shadow))) + np.abs(w) * 2.0**-point.bits
                )
                if (t := round(t) if self.rule.discrete else t) > latest:
                    latest = t
                    yield np.array([t], float), w[None], np.hypot.reduce(error, keepdims=True)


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
        is_summed = problem.objective.has_tail and not problem.objective.is_coupled
        return not (is_summed and problem.tail.exponential_form())

    @cached_property
    def losses(self) -> Losses:
        replayer, blocks = self.replayer, []
        batches = replayer.rule.batches(replayer.problem)
        begun = np.append(0, replayer.restarts)
        own_times = self.times - begun[np.searchsorted(replayer.restarts, self.times, "right")]
        for block in losses_at(replayer.problem, replayer.formula, batches, own_times, self.w):
            replayer.check_time()
            blocks.append(block)
        return Losses(*map(np.concatenate, zip(*blocks, strict=True)))
