"""A user's own update rule: a function from a `StepState` to the next w, in plain NumPy."""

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

PROBES = 3


@dataclass(frozen=True)
class StepState:
    """What a user's rule is given. Its arrays are read-only."""

    w: Floats
    t: int
    """Steps taken so far."""
    X: Floats
    """The rows, with their labels folded in."""
    step: float
    """As asked, or 1."""
    log_loss: float
    normalized_gradient: Floats
    """∇L/L, which does not underflow when L does."""
    memory: dict[str, Any]
    """The rule's own, kept from step to step."""
    random: np.random.Generator

    @property
    def loss(self) -> float:
        return float(np.exp(self.log_loss))

    @property
    def gradient(self) -> Floats:
        return self.loss * self.normalized_gradient


class CustomRule(StepwiseRule):
    """The data is not rescaled."""

    name, norms, any_arithmetic = "custom", NORMS, False

    def __init__(self, function: Callable[[StepState], ArrayLike]) -> None:
        self._function = function

    def step(self, at: Iterate, memory: Memory) -> Floats:
        descents, log_losses = at.gradient.normalized()
        thetas, gradients, rows = at.theta.copy(), -descents, at.problem.dataset.floats
        gradients.flags.writeable = thetas.flags.writeable = False
        if not memory:
            memory["own"] = [_fresh_memory(at.problem) for _ in thetas]
        following = np.empty_like(thetas)
        for k, own in enumerate(memory["own"]):
            log_loss = log_losses.item(k)
            state = StepState(thetas[k], int(at.t), rows, at.step, log_loss, gradients[k], **own)
            if at.t == k == 0:
                self._probe(state, at.problem)
            following[k] = self._next(state)
        return following

    def _next(self, state: StepState) -> Floats:
        answer = np.asarray(self._function(state))
        if answer.shape != state.w.shape or answer.dtype.kind not in "fiu":
            raise InputError(
                f"the update rule must return the next w, real numbers of shape {state.w.shape}; "
                f"at step {state.t:,} it returned {answer.dtype} of shape {answer.shape}"
            )
        if not np.abs(answer).max() < 1e150:
            raise InputError(
                f"the update rule returned nan or an entry past 1e150 at step {state.t:,}; "
                "if it divides by the loss or the gradient, use state.normalized_gradient"
            )
        return answer.astype(float)

    def _probe(self, state: StepState, problem: Problem) -> None:
        """A rule with hidden state would mix the trajectory with its shadow."""
        first, *others = (
            self._next(replace(state, **_fresh_memory(problem))) for _ in range(PROBES)
        )
        if not all(np.array_equal(first, other) for other in others):
            raise InputError(
                "the update rule gave different answers for the same state; "
                "keep what it remembers in state.memory, and draw from state.random"
            )


def _fresh_memory(problem: Problem) -> Memory:
    return {"memory": {}, "random": np.random.default_rng(problem.training.seed)}
