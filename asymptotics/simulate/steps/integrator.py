"""Gradient flow in float64, by SciPy, for the problems that collocation does not take. Its shadow
is the same flow at a looser tolerance."""

import math
from copy import copy

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.arrays.rounding import Perturbation
from asymptotics.numerics.arithmetic import EPSILON, FLOAT64, floats
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Array
from asymptotics.problem.gradient import Evaluator
from asymptotics.problem.training import Problem, Switches
from asymptotics.simulate.shadow import MODEL_ERROR, MODEL_FLOOR, RoundingErrors, floored
from asymptotics.simulate.steps.flow import FloatFlow
from asymptotics.simulate.steps.stepper import SLICE_SECONDS, Stepper

TOLERANCES = (1e-13, 1e-11)
"""Of the flow and of its shadow."""
TOLERANCE_BITS = 45
"""A quarter of the first: the error that both may have, unseen."""
MOST_WEIGHTS = 2000
"""SciPy's methods factorise a dense matrix in the weights."""


class Integrator(Stepper):
    def __init__(self, problem: Problem) -> None:
        model = problem.model
        if model.has_kinks and model.switched is None:
            _refuse("the flow is not defined at this model's jumps")
        if model.size > MOST_WEIGHTS and not model.is_linear:
            _refuse(f"the limit for the flow of a model is {MOST_WEIGHTS:,} weights")
        start, self._rounding = floats(problem.start), RoundingErrors(repeated=3)
        sizes = np.abs(start).clip(MODEL_FLOOR, problem.unit)
        units = np.where(model.is_linear | (start == 0), problem.unit, sizes)
        self._floors = 0 if model.is_linear else TOLERANCES[1] * units
        """An entry is not followed below these, which is near its absolute tolerance."""
        errors = None, Perturbation(np.array([1 + MODEL_ERROR * EPSILON]))
        self._flows = [
            FloatFlow(problem, Evaluator(problem, FLOAT64, each).rows, x, 1e-3 * x * units)
            for each, x in zip(errors, TOLERANCES, strict=True)
        ]
        self._thetas = np.array([start, start])

    def __copy__(self) -> "Integrator":
        return self._with(_flows=list(map(copy, self._flows)), _rounding=copy(self._rounding))

    def advance(self, goal: float, max_norm: float) -> None:
        pause, (run, shadow) = Deadline(SLICE_SECONDS), self._flows
        with np.errstate(all="ignore"):
            for flow in self._flows:
                while flow.t < goal:
                    flow.step(goal)
                    if not math.hypot(*flow.theta) < max_norm:
                        self.t, self._thetas = flow.t, np.array([flow.theta, -flow.theta])
                        return
                    if pause.passed:
                        return
        run.restart(run.theta)
        moved = floored(shadow.theta, self._floors)
        shadow.restart(self._rounding.applied(moved, FLOAT64, TOLERANCE_BITS))
        self.t, self._thetas = goal, np.array([run.theta, shadow.theta])

    def size(self) -> float:
        return math.hypot(*self._thetas[0])

    def state(self) -> tuple[Array, Array, int]:
        return self._thetas[0], self._thetas[1], 50

    def sides(self) -> Switches | None:
        run = self._flows[0]
        branched = None if run.branched is None else arb(max(run.branched, 1)).log().mid()
        slopes = run.sides.slopes
        return Switches(slopes, 0 * slopes, math.inf, branched).of_model(run.sides.problem)

    def notes(self) -> list[str]:
        return ["The flow was integrated in float64 by SciPy, at two tolerances."]


def _refuse(cause: str) -> None:
    raise InputError(f"{cause}; use gd with a small --step")
