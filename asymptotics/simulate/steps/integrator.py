"""Gradient flow in float64, by SciPy, for the problems that collocation does not take. Its shadow
is the same flow at a looser tolerance."""

import math
from functools import partial
from typing import Any

import numpy as np

from asymptotics.errors import InputError, SolverFailure
from asymptotics.formula.arrays.rounding import Perturbation
from asymptotics.numerics.arithmetic import EPSILON, FLOAT64, floats
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Array, Floats, decimal
from asymptotics.problem.gradient import Evaluator
from asymptotics.problem.numeric.formula import FormulaLoss
from asymptotics.problem.training import Problem
from asymptotics.simulate.shadow import MODEL_ERROR, MODEL_FLOOR, RoundingErrors, floored
from asymptotics.simulate.steps.stepper import SLICE_SECONDS, Stepper

TOLERANCES = (1e-13, 1e-11)
"""Of the flow and of its shadow."""
TOLERANCE_BITS = 45
"""A quarter of the first: the error that both may have, unseen."""
MOST_LSODA_STEPS = 600
"""Between two checkpoints. Begun at rest, LSODA misses the stiffness, and Radau takes over."""
MOST_WEIGHTS = 2000
"""Both methods factorise a dense matrix in the weights."""


class Integrator(Stepper):
    def __init__(self, problem: Problem) -> None:
        loss, model = problem.objective.point_loss, problem.model
        if isinstance(loss, FormulaLoss) and loss.kinks:
            _refuse(
                f"the flow is not defined at this loss's kink at u = {decimal(loss.kinks[0], 4)}"
            )
        if model.has_kinks:
            _refuse("the flow follows a model's kinks only if it is homogeneous and has no jumps")
        if model.size > MOST_WEIGHTS and not model.is_linear:
            _refuse(f"the limit for the flow of a model is {MOST_WEIGHTS:,} weights")
        errors = None, Perturbation(np.array([1 + MODEL_ERROR * EPSILON]))
        self._evaluators = [Evaluator(problem, FLOAT64, each) for each in errors]
        self._thetas, self._rounding = floats([problem.start] * 2), RoundingErrors(repeated=3)
        sizes = np.abs(self._thetas[0]).clip(MODEL_FLOOR, problem.unit)
        self._units = np.where(model.is_linear | (self._thetas[0] == 0), problem.unit, sizes)
        self._floors = 0 if model.is_linear else TOLERANCES[1] * self._units
        """An entry is not followed below these, which is near its absolute tolerance."""
        self._solvers: list[Any] = []
        self._steps, self._is_stiff = 0, False

    def advance(self, goal: float, max_norm: float) -> None:
        pause = Deadline(SLICE_SECONDS)
        with np.errstate(all="ignore"):
            self._solvers = self._solvers or [
                self._solver(k, self.t, theta, goal) for k, theta in enumerate(self._thetas)
            ]
            for k, solver in enumerate(self._solvers):
                while solver.status == "running":
                    solver = self._stepped(k, goal)
                    if not math.hypot(*solver.y) < max_norm:
                        self.t, self._thetas = solver.t, np.array([solver.y, -solver.y])
                        return
                    if pause.passed:
                        return
                self._steps = 0
        theta, shadow = self._solvers[0].y, floored(self._solvers[1].y, self._floors)
        self._thetas = np.array([theta, self._rounding.applied(shadow, FLOAT64, TOLERANCE_BITS)])
        self.t, self._solvers = goal, []

    def size(self) -> float:
        return math.hypot(*self._thetas[0])

    def state(self) -> tuple[Array, Array, int]:
        return self._thetas[0], self._thetas[1], 50

    def notes(self) -> list[str]:
        return ["The flow was integrated in float64 by SciPy, at two tolerances."]

    def _stepped(self, k: int, goal: float) -> Any:
        solver, self._steps = self._solvers[k], self._steps + 1
        if self._steps > MOST_LSODA_STEPS and type(solver).__name__ == "LSODA":
            self._is_stiff = True
            solver = self._solvers[k] = self._solver(k, solver.t, solver.y, goal)
        solver.step()
        if solver.status == "failed":
            raise SolverFailure(f"the flow could not be followed past t = {solver.t:.6g}")
        return solver

    def _solver(self, k: int, time: float, start: Floats, goal: float) -> Any:
        from scipy.integrate import LSODA, Radau

        method, tolerance = Radau if self._is_stiff else LSODA, TOLERANCES[k]
        least = 1e-3 * tolerance * self._units
        return method(partial(self._velocity, k), time, start, goal, rtol=tolerance, atol=least)

    def _velocity(self, k: int, time: float, theta: Floats) -> Floats:
        gradient = self._evaluators[k].at(theta[None]).gradient[0]
        if np.isnan(gradient).any() and np.isfinite(theta).all():
            raise InputError(f"the loss has no gradient near t = {time:.6g}; give another start")
        return -gradient


def _refuse(cause: str) -> None:
    raise InputError(f"{cause}; use gd with a small --step")
