"""η, where the user gives none."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.catalogue.rules import DefaultStep
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Floats, balls, precision, rounded_down
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.schedule import INVERSE_ROOT
from asymptotics.problem.training import Problem

GROWTH = 1.5
"""By which the parameters of a model may grow while its loss is still large."""
POWER_STEPS = 20
_NO_STEP = "this loss has no usable smoothness constant at this start; give --step or --w0"


def with_defaults(problem: Problem, rule: Rule) -> Problem:
    """With its step. The penalty path starts at zero, even on data with a start of its own."""
    training, choice = problem.training, rule.entry.step
    if rule.penalised:
        return problem.trained_with(start=(Fraction(0),) * problem.dataset.d)
    if training.step or choice is None:
        return problem
    if choice is DefaultStep.UNIT_MARGIN:
        step = rounded_down(arb(1 / training.norm.longest_row(problem.dataset.matrix)), 3)
        return problem.trained_with(step=step, schedule=training.schedule or INVERSE_ROOT)
    if choice is DefaultStep.IN_NORM and problem.objective.has_tail and problem.model.is_linear:
        choice = _in_any_norm(problem)
    if not isinstance(choice, Fraction):
        choice = rounded_down(inverse_smoothness(problem) / rule.batch_factor(problem), 6)
    return problem.trained_with(step=choice)


def inverse_smoothness(problem: Problem) -> Fraction:
    """1/β. A model's loss is not β-smooth unless it is linear, so there β takes its gain."""
    with precision(64):
        beta = problem.objective.smoothness(problem.start_margins)
        if not problem.model.is_linear:
            beta *= max(_gain(problem, floats(x)) for x in (problem.start, problem.default_start))
        if not problem.model.is_product:
            beta += _own_curvature(problem)
        if not (beta.is_finite() and beta > 0 and abs(beta.log()) < 2000):
            raise InputError(_NO_STEP)
        return rounded_down(1 / beta, 6)


def _gain(problem: Problem, theta: Floats) -> float:
    """By how much the model raises the largest eigenvalue of XᵀX, at a somewhat larger θ. For a
    linear network there is a bound, which is also taken for any model of the same degree."""
    model = problem.model
    degree = max(float(model.degree or 1), 1)
    parts = (np.atleast_2d(part) for part in model.parameters(theta).values())
    largest = max(float(np.linalg.norm(x.reshape(-1, x.shape[-1]), 2)) for x in parts)
    bound = degree * (GROWTH * max(largest, problem.unit)) ** (2 * degree - 2)
    if model.is_product:
        return bound
    square = problem.dataset.matrix.squared_norm
    return max(bound, _largest_stretch(problem, GROWTH * theta) / square)


def _own_curvature(problem: Problem) -> float:
    """The part of the Hessian of L that the margins' own curvature makes, near the start."""
    rows, theta = problem.rough_rows, floats(problem.start)[None]
    with np.errstate(all="ignore"):
        weights = problem.objective.weights(problem.start_margins[None])
        return 2 * _largest_size(lambda v: rows.varied(theta, weights, v)[1], theta.shape)


def _largest_size(times: Callable[[Floats], Floats], shape: tuple[int, ...]) -> float:
    """Of the eigenvalues of a symmetric map, by power iteration."""
    v, value = np.random.default_rng(0).normal(size=shape), 0.0
    for _ in range(POWER_STEPS):
        v = times(v / np.linalg.norm(v))
        if not 0 < (value := float(np.linalg.norm(v))) < np.inf:
            return 0.0
    return value


def _largest_stretch(problem: Problem, theta: Floats) -> float:
    """The largest eigenvalue of JᵀJ, where J holds the margins' gradients."""
    rows, thetas, none = problem.rough_rows, theta[None], np.zeros((1, problem.dataset.n))
    with np.errstate(all="ignore"):
        return _largest_size(
            lambda v: rows.descent(thetas, rows.varied(thetas, none, v)[0]), thetas.shape
        )


def _in_any_norm(problem: Problem) -> Fraction:
    """Just under 1/β. On rows of dual norm at most 1, β ≤ Σℓ″, which is L(w₀) for exp(−u)."""
    margins, objective = problem.start_margins, problem.objective
    with precision(64):
        if problem.tail.is_exponential:
            beta = objective.loss(balls(margins))
        else:
            total = sum(objective.row_weights or [len(margins)]) / problem.dataset.divisor
            beta = float(total) * problem.tail.curvature(objective.shifted(margins))
        if not abs(beta.log()) < 600:
            raise InputError(_NO_STEP)
        return rounded_down(0.99 / beta, 3)
