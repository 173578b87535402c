"""A user's own update rule: a function from a `StepState` to the next w, in plain NumPy."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats
from asymptotics.problem.norms import NORMS
from asymptotics.problem.training import Problem
from asymptotics.simulate.base import Memory
from asymptotics.simulate.iterate import Iterate
from asymptotics.simulate.steps.driver import StepwiseRule
from asymptotics.simulate.steps.steppers import Stepper

PROBES = 3
LARGEST_ENTRY, LARGEST_LOG = 1e150, math.log(sys.float_info.max)


@dataclass
class StepState:
    """What a user's rule is given. Its arrays are read-only."""

    w: Floats
    t: int
    """Steps taken so far."""
    X: Floats
    """The rows, with their labels folded in."""
    step: float
    """As asked, or 1; times the schedule's factor."""
    log_loss: float
    normalized_gradient: Floats
    """∇L/L, which does not underflow when L does."""
    memory: dict[str, Any]
    """The rule's own, kept from step to step."""
    random: np.random.Generator

    @property
    def loss(self) -> float:
        return math.inf if self.log_loss > LARGEST_LOG else math.exp(self.log_loss)

    @property
    def gradient(self) -> Floats:
        return self.loss * self.normalized_gradient


class CustomRule(StepwiseRule):
    """The data is not rescaled."""

    name, norms, any_arithmetic, is_random = "custom", NORMS, False, True
    can_be_copied = False

    def __init__(self, function: Callable[[StepState], ArrayLike]) -> None:
        self.function = function

    def stepper(self, problem: Problem) -> Stepper:
        if not problem.objective.is_built_in:
            return super().stepper(problem)
        from asymptotics.simulate.steps.own_stepper import OwnStepper

        return OwnStepper(self, problem)

    def step(self, at: Iterate, memory: Memory) -> Floats:
        descents, log_losses = at.gradient.normalized()
        thetas, gradients, rows = at.theta.copy(), -descents, at.problem.dataset.floats
        gradients.flags.writeable = thetas.flags.writeable = False
        if not memory:
            memory["own"] = [fresh_memory(at.problem) for _ in thetas]
        following = np.empty_like(thetas)
        for k, own in enumerate(memory["own"]):
            log_loss = log_losses.item(k)
            state = StepState(thetas[k], int(at.t), rows, at.step, log_loss, gradients[k], **own)
            if at.t == k == 0:
                self.probe(state, at.problem)
            following[k] = self.next(state)
        require_finite(following, int(at.t))
        return following

    def next(self, state: StepState) -> Floats:
        answer = np.asarray(self.function(state))
        if answer.shape != state.w.shape or answer.dtype.kind not in "fiu":
            raise InputError(
                f"the update rule must return the next w, real numbers of shape {state.w.shape}; "
                f"at step {state.t:,} it returned {answer.dtype} of shape {answer.shape}"
            )
        return answer

    def probe(self, state: StepState, problem: Problem) -> None:
        """A rule with hidden state would mix the trajectory with its shadow."""
        first, *others = (
            self.next(replace(state, **fresh_memory(problem))).copy() for _ in range(PROBES)
        )
        require_finite(first, 0)
        if not all(np.array_equal(first, other) for other in others):
            raise InputError(
                "the update rule gave different answers for the same state; "
                "keep what it remembers in state.memory, and draw from state.random"
            )


def require_finite(answers: Floats, t: int) -> None:
    if not np.abs(answers).max() < LARGEST_ENTRY:
        raise InputError(
            f"the update rule returned nan or an entry past 1e150 at step {t:,}; "
            "if it divides by the loss or the gradient, use state.normalized_gradient"
        )


def fresh_memory(problem: Problem) -> Memory:
    return {"memory": {}, "random": np.random.default_rng(problem.training.seed)}
