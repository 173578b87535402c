"""An update rule that is a `Recipe`, and the traits that follow from that."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, Balls
from asymptotics.numerics.precision import Array, ball, decimal
from asymptotics.problem.schedule import INVERSE_ROOT
from asymptotics.problem.training import Horizon, Problem
from asymptotics.problem.traits import LATEST_LOG_T
from asymptotics.simulate.base import Memory, Simulation, cut, inverse_smoothness
from asymptotics.simulate.collocation.driver import FlowRule
from asymptotics.simulate.iterate import Iterate
from asymptotics.simulate.recipes.recipe import Recipe, Shape, classes_of
from asymptotics.simulate.recipes.skipping import Skipping
from asymptotics.simulate.steps.driver import FLOAT_DIGITS, LONGEST_W, StepwiseRule
from asymptotics.simulate.steps.steppers import ArrayStepper, Stepper

DEFAULT_WORK, MOST_WORK = 1e10, 1e11
"""Of a run that takes every step: about 3 s by default, and 30 s if it is extended."""


class RecipeRule(StepwiseRule):
    recipe = Recipe()
    follows_flow = skips_ahead = True
    horizon, uses_loss, most_digits = FlowRule.horizon, False, FLOAT_DIGITS

    def configured(self, settings: Mapping[str, Any]) -> "RecipeRule":
        changes = dict(settings)
        if "betas" in changes:
            changes["momentum"], changes["second"] = changes.pop("betas")
        recipe = replace(self.recipe, **changes)
        if "order" in changes and recipe.batch is None:
            raise InputError(f"--order needs --batch: without it {self.name} uses all the points")
        is_random = bool(recipe.batch) and recipe.order != "cyclic"
        return self.having(
            recipe=recipe, is_random=is_random, with_replacement=recipe.order == "random"
        )

    def described(self) -> dict[str, str]:
        recipe = self.recipe
        values = {
            "momentum": decimal(recipe.momentum, 30),
            "betas": ",".join(decimal(x, 30) for x in (recipe.momentum, recipe.second or 0)),
            "eps": decimal(recipe.eps, 30),
            **({"batch": str(recipe.batch), "order": recipe.order} if recipe.batch else {}),
        }
        return {name: values[name] for name in self.takes if name in values}

    def on(self, problem: Problem, overlapping: bool) -> "RecipeRule":
        recipe, points = self.recipe, len(problem.dataset.integers)
        if recipe.batch is not None and recipe.batch > points:
            name = problem.dataset.name
            raise InputError(f"--batch is {recipe.batch:,}, but {name} has {points:,} points")
        beta, whole = recipe.momentum, recipe.batch == points and recipe.order != "random"
        batch = None if whole else recipe.batch
        bound = 2 * (1 + beta) / (1 + 2 * beta * recipe.nesterov)
        nesterov = recipe.nesterov and beta > 0
        rule = self.having(points_per_step=batch, stable_below=float(bound), nesterov=nesterov)
        if not rule._leaves_flow(problem, overlapping):
            return rule
        shaped = recipe.shape in (Shape.SIGN, Shape.POLAR)
        free = batch is None and (shaped or (recipe.second is not None and not recipe.eps))
        cost = self.step_cost(problem)
        default, most = (int(cut(arb(work / cost), 1)) for work in (DEFAULT_WORK, MOST_WORK))
        return rule.having(
            follows_flow=False,
            skips_ahead=False,
            scale_free=free,
            horizon=Horizon(Decimal(min(max(default, 1000), 10**6)), max_norm=LONGEST_W),
            most_steps=min(max(most, 1000), 10**8),
        )

    def _leaves_flow(self, problem: Problem, overlapping: bool) -> bool:
        recipe, schedule = self.recipe, problem.training.schedule
        adaptive, sampled = recipe.second is not None, self.points_per_step is not None
        set_length = recipe.shape or (adaptive and not recipe.eps)
        fading = schedule and not (schedule.law and schedule.law.power > 0)
        return bool(set_length or fading or (overlapping and (sampled or adaptive)))

    def pace(self, problem: Problem) -> Fraction:
        recipe = self.recipe
        share = Fraction(recipe.batch or 1, len(problem.dataset.integers) if recipe.batch else 1)
        gain = recipe.gain / (1 - recipe.momentum) / (1 if recipe.second is None else recipe.eps)
        return super().pace(problem) * gain * share * recipe.batch_factor(problem)

    def step_length(self, problem: Problem) -> arb:
        return ball(problem.training.step) * ball(self.recipe.step_factor(problem))

    def default_step(self, problem: Problem) -> Fraction:
        return self.step_for(partial(inverse_smoothness, problem), problem) or Fraction(1)

    def step_for(self, inverse: Callable[[], Fraction], problem: Problem) -> Fraction | None:
        plain = self.recipe.is_linear
        return cut(inverse() / self.recipe.batch_factor(problem), 6) if plain else None

    def last_log_t(self, problem: Problem) -> float:
        return LATEST_LOG_T if self.follows_flow else super().last_log_t(problem)

    def step(self, at: Iterate, memory: Memory) -> Array:
        return self.recipe.step(at, memory)

    def step_cost(self, problem: Problem) -> float:
        """In units of about a multiplication."""
        d, classes = problem.dataset.d, classes_of(problem)
        points = self.recipe.batch or len(problem.dataset.integers)
        polar = 40 * classes * d if self.recipe.shape >= Shape.POLAR else 0
        return points * (d + 100 * max(classes - 1, 1)) + 10 * d + polar + 600

    def stepper(self, problem: Problem) -> Stepper:
        if not problem.objective.is_built_in:  # balls, since the gradient may underflow
            return ArrayStepper(self, problem, Balls(128) if self.any_arithmetic else FLOAT64)
        from asymptotics.simulate.recipes.stepper import RecipeStepper

        return RecipeStepper(self, problem)

    def begin(self, problem: Problem) -> Simulation:
        if not self.follows_flow:
            return super().begin(problem)
        return Skipping(self, problem, self.recipe, self.step_cost(problem))


class SetLengthRule(RecipeRule):
    """Its steps have the length η in its norm. They reach a max margin only if η falls."""

    follows_flow = skips_ahead = False

    def default_step(self, problem: Problem) -> Fraction:
        """That which moves no margin by more than 1."""
        return cut(arb(1 / problem.training.norm.longest_row(problem.dataset.matrix)), 3)

    def with_step(self, problem: Problem) -> Problem:
        if problem.training.step is None and problem.training.schedule is None:
            problem = problem.trained_with(schedule=INVERSE_ROOT)
        return super().with_step(problem)
