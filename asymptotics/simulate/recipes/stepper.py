"""Runs the kernel twice over: the trajectory, and a shadow whose data and coefficients are off by
a few roundings."""

import math
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
from flint import arb

from asymptotics.errors import DivergenceError
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Array, Floats, ball, balls, decimal, midpoints, precision
from asymptotics.problem.training import Checkpoint, Problem
from asymptotics.simulate.recipes import kernel
from asymptotics.simulate.recipes.batches import UNIFORM
from asymptotics.simulate.recipes.recipe import classes_of
from asymptotics.simulate.recipes.rule import RecipeRule
from asymptotics.simulate.steps.compiled import jitter
from asymptotics.simulate.steps.gradient import Terms, terms_of
from asymptotics.simulate.steps.steppers import SAFETY, SLICE_SECONDS
from asymptotics.simulate.steps.table import EPSILON, NO_PANELS, LossTable, Panels
from asymptotics.simulate.steps.weights import aligned, workspace

SLICE = 2e8
"""The work in one call, after which the caller may stop."""
WORTH_A_THREAD = 1e7
LARGEST_ENTRY = 1e150


class _Path:
    def __init__(
        self, c: kernel.Coefficients, points: kernel.AllPoints, problem: Problem, batch: int | None
    ) -> None:
        self.coefficients, self.points = c, points
        count, terms = batch or points.columns.shape[1], terms_of(problem.objective)
        rows = count * max(c.classes - 1, 1)
        self.columns = points.columns[:, :count].copy() if batch else points.columns
        scores = aligned(len(terms.scores), count)
        labels, offsets = points.labels[:count].copy(), points.offsets[:rows].copy()
        self.terms, self.work = Terms(offsets, labels, scores, terms.softmax), workspace(rows, 1)
        self.work.log_weights[:] = points.log_weights[:rows]
        self.state, self.monitors = aligned(kernel.STATE_ROWS, problem.dataset.d), aligned(1, 3)[0]
        self.monitors[kernel.MARGIN_FLOOR] = math.inf
        with precision(128):
            self.state[kernel.W] = problem.start
            self.state[kernel.LOST] = balls(problem.start) - balls(self.state[kernel.W])

    @property
    def is_finite(self) -> bool:
        return bool(np.abs(self.state[kernel.W]).max() < LARGEST_ENTRY)

    def value(self) -> Array:
        return balls(self.state[kernel.W]) + balls(self.state[kernel.LOST])

    def run(self, panels: Panels, steps: kernel.Steps, t: int) -> int:
        room = self.columns, self.terms, panels, self.work, self.state, self.monitors
        return kernel.take_steps(self.coefficients, self.points, steps, *room, t)


class RecipeStepper:
    iterates: Floats
    """If they are kept: w after each step of the latest slice, for the trajectory and for its
    shadow. They are nan from where a run stopped."""

    def __init__(
        self,
        rule: RecipeRule,
        problem: Problem,
        table: LossTable | None = None,
        keeps_iterates: bool = False,
    ) -> None:
        """Runs on one loss may share its `table`."""
        recipe, objective, dataset = rule.recipe, problem.objective, problem.dataset
        self._rule, self._problem, self.t, self._lost = rule, problem, 0, False
        with precision(64):
            c = kernel.Coefficients(
                float(ball(problem.training.step) * ball(recipe.step_factor(problem))),
                float(ball(recipe.batch_factor(problem) / dataset.divisor).log()),
                float(recipe.momentum),
                float(recipe.gain),
                recipe.nesterov,
                recipe.schedule_in_momentum,
                -1.0 if recipe.second is None else float(recipe.second),
                float(recipe.eps),
                recipe.eps_before_correction,
                int(recipe.shape),
                classes_of(problem),
                rule.scale_free,
            )
        terms, columns = terms_of(objective), dataset.points.T.copy(order="C")
        log_weights = np.log(floats(objective.row_weights or 1)) + np.zeros(dataset.n)
        points = kernel.AllPoints(columns, terms.offsets, log_weights, terms.labels)
        rough = c._replace(
            step=c.step * (1 + 8 * EPSILON),
            momentum=c.momentum * (1 - EPSILON),
            second=c.second * (1 - EPSILON),
            monitored=False,
        )
        jittered = points._replace(columns=jitter(columns), log_weights=jitter(log_weights))
        self._paths = [
            _Path(*each, problem, recipe.batch) for each in ((c, points), (rough, jittered))
        ]
        self._batches = recipe.batches(problem)
        margins = objective.shifted(problem.start_margins)
        self._table = None if objective.is_coupled else table or LossTable(problem.tail, margins)
        self._kept = dataset.d if keeps_iterates else 0
        self.iterates = np.zeros((2, 0, self._kept))
        self._taken = [0, 0]
        self._cost = rule.step_cost(problem)

    def __copy__(self) -> "RecipeStepper":
        duplicate = object.__new__(RecipeStepper)
        shared: dict[int, object] = {id(path.points): path.points for path in self._paths}
        shared |= {id(path.columns): path.columns for path in self._paths if not self._batches}
        vars(duplicate).update(vars(self), _paths=deepcopy(self._paths, shared), _taken=[0, 0])
        return duplicate

    def advance(self, goal: int, max_norm: float) -> bool:
        end = min(goal, self.t + max(1, int(SLICE / self._cost)))
        schedule, count = self._problem.training.schedule, end - self.t
        factors = schedule.values(np.arange(self.t, end, 1.0)) if schedule else np.ones(count)
        batches = self._batches.points(self.t, end) if self._batches else np.zeros((count, 0), int)
        log_factors = np.zeros((count, 0))
        if self._batches and self._rule.recipe.batching != UNIFORM:
            log_factors = np.log(self._batches.factors(self.t, end))
        taken, pause = self._taken, Deadline(SLICE_SECONDS)
        if not (self._kept and any(taken)):
            self.iterates = np.full((2, count, self._kept), np.nan)
        taken[1] = count if self._lost else taken[1]

        def run(k: int) -> None:
            table, first = self._table, taken[k]
            panels = NO_PANELS if table is None else table.shadow if k else table.panels
            left = (each[first:] for each in (factors, batches, log_factors, self.iterates[k]))
            taken[k] += self._paths[k].run(panels, kernel.Steps(*left), self.t + first)

        while min(taken) < count:
            if pause.passed:  # the table has far to grow; the next call goes on from here
                return True
            if (count - max(taken)) * self._cost > WORTH_A_THREAD:
                with ThreadPoolExecutor(2) as pool:
                    list(pool.map(run, range(2)))
            else:
                run(0)
                run(1)
            if not self._paths[0].is_finite:
                raise DivergenceError(
                    f"{self._rule.name} diverges with step "
                    f"{decimal(self._problem.training.step, 6)}, by t = {end:,}; lower --step"
                )
            if not self._paths[1].is_finite:
                self._lost, taken[1] = True, count
            for path, done in zip(self._paths, taken, strict=True):
                if self._table is not None and done < count:
                    self._table.grow(path.work.margins)
        self.t, self._taken = end, [0, 0]
        return math.hypot(*self._paths[0].state[kernel.W]) < max_norm

    def checkpoint(self, log_t: arb) -> Checkpoint:
        main, shadow = self._paths
        w, values, monitors = main.value(), main.monitors, {}
        other = -w if self._lost else w + SAFETY * (shadow.value() - w)
        if main.coefficients.monitored:
            longest = self._problem.training.norm.longest_row(self._problem.dataset.matrix)
            monitors["margin_floor"] = float(values[kernel.MARGIN_FLOOR])
            monitors["margin_rounding"] = (len(w) + 8) * EPSILON * longest
            values[kernel.MARGIN_FLOOR] = math.inf
        if main.coefficients.second >= 0 and (eps := main.coefficients.eps):
            monitors["root_over_eps"] = float(values[kernel.ROOT]) / eps
            monitors["last_above_eps"] = float(values[kernel.LAST_ABOVE_EPS])
        return Checkpoint(log_t, midpoints(w), midpoints(other), 50, monitors=monitors)

    def notes(self) -> list[str]:
        return ["Their error estimate is from a second float64 run with other rounding."]
