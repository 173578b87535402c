"""A rule's own `step`, taken in any number type, on a trajectory and its shadow."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Protocol

import numpy as np
from flint import arb

from asymptotics.errors import DivergenceError
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Array, Floats, ball, balls, precision
from asymptotics.problem.training import Checkpoint, Problem
from asymptotics.simulate.base import Memory, UpdateRule
from asymptotics.simulate.iterate import AllRows, Evaluator, Weigh
from asymptotics.simulate.steps.table import LossTable

SLICE_SECONDS = 0.2
SAFETY = 4
"""The shadow's distance is one sample of the error, so it is enlarged by this factor."""
SPARE_BITS = 24
"""In balls, the shadow's errors are larger than a rounding by this many bits."""


class Stepper(Protocol):
    """A trajectory and its shadow."""

    @property
    def t(self) -> int: ...

    def advance(self, goal: int, max_norm: float) -> bool:
        """Work towards step `goal` for a fraction of a second; False once ‖w‖ ≥ `max_norm`."""

    def checkpoint(self, log_t: arb) -> Checkpoint: ...

    def notes(self) -> list[str]: ...


class ArrayStepper:
    """Row 0 of `thetas` is the trajectory. Row 1, the shadow, has rounding errors of its own."""

    def __init__(self, rule: UpdateRule, problem: Problem, number: Arithmetic) -> None:
        self._rule, self.number, self.t = rule, number, 0
        self._memory: Memory = {}
        self._noise = np.random.default_rng(0)
        # In balls there are bits to spare, so the errors are larger, and are added less often.
        self._bits, self._every = (52, 1) if number is FLOAT64 else (number.bits - SPARE_BITS, 16)
        with precision(max(number.bits, 64)):
            self._evaluator = evaluator_of(problem, number)
            self.thetas = number.exact(number.array(balls([problem.start] * 2)))

    def advance(self, goal: int, max_norm: float) -> bool:
        pause, number = Deadline(SLICE_SECONDS), self.number
        ulp = number.scalar(arb(2) ** -self._bits)
        with precision(max(number.bits, 64)), np.errstate(all="ignore"):
            while self.t < goal and not pause.passed:
                self.thetas = thetas = number.exact(self.following())
                if number is FLOAT64 and not np.isfinite(thetas[0]).all():
                    raise DivergenceError(
                        f"{self._rule.name} diverges by t = {self.t + 1:,}; lower --step"
                    )
                if self.t % self._every == 0:
                    # The bias stands for errors that repeat, such as the data's own rounding.
                    noise = self._noise.uniform(-3, 5, thetas.shape[1])
                    thetas[1] = number.exact(thetas[1] * (1 + noise * ulp))
                self.t += 1
                if max_norm < math.inf and not math.hypot(*thetas[0]) < max_norm:
                    return False
        return True

    def following(self) -> Array:
        return self._rule.step(self._evaluator.at(self.thetas, self.t), self._memory)

    def __copy__(self) -> "ArrayStepper":
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self), _memory=dict(self._memory), _noise=deepcopy(self._noise))
        return duplicate

    def checkpoint(self, log_t: arb) -> Checkpoint:
        w, shadow = self.thetas
        with precision(self.number.bits):
            w, shadow = self.number.exported(np.array([w, w + SAFETY * (shadow - w)]))
        return Checkpoint(log_t, w, shadow, self._bits - 2)

    def notes(self) -> list[str]:
        return ["The error estimate is from running the rule again with other rounding."]


def evaluator_of(problem: Problem, number: Arithmetic) -> Evaluator:
    """On all the rows. In float64 the loss comes from a table, unless it is exponential."""
    rows = AllRows(problem.dataset, number, np.arange(problem.dataset.n))
    tabled = number is FLOAT64 and problem.tail.exponential_form() is None
    weigh = _from_table(problem) if tabled and not problem.objective.is_coupled else None
    return Evaluator(problem, rows, ball(problem.training.step).mid(), weigh)


def _from_table(problem: Problem) -> Weigh:
    from asymptotics.simulate.steps.weights import weigh_from_table, workspace

    table = LossTable(problem.tail, problem.objective.shifted(problem.start_margins))
    work, n = workspace(problem.dataset.n, 1), problem.dataset.n

    def weigh(margins: Floats) -> tuple[Floats, Callable[[], Floats]]:
        f, log_factors = np.empty((2, *margins.shape))
        for k, each in enumerate(problem.objective.shifted(margins)):
            while not weigh_from_table(table.shadow if k else table.panels, each, work)[0]:
                table.grow(each)
            f[k], log_factors[k] = work.excess[:n], work.base[:n]
        return problem.objective.weighted(f), lambda: np.exp(log_factors)

    return weigh
