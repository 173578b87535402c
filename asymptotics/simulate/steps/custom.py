"""A user's own update rule, in plain NumPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from time import monotonic
from typing import Any, TypeAlias

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats, precision
from asymptotics.problem.exponential import exponential_form
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Checkpoint, Horizon, Training
from asymptotics.simulate.base import Optimizer
from asymptotics.simulate.collocation.defaults import with_start
from asymptotics.simulate.steps.driver import LONGEST_W, Stepwise
from asymptotics.simulate.steps.rule import NORMS
from asymptotics.simulate.steps.table import EPSILON, LossTable

SLICE_SECONDS = 0.2
PROBES = 3


@dataclass(frozen=True)
class StepState:
    """What an update rule is given. Its arrays are read-only."""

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


UpdateRule: TypeAlias = Callable[[StepState], ArrayLike]


@dataclass
class Path:
    w: Floats
    random: np.random.Generator
    memory: dict[str, Any] = field(default_factory=dict)
    rough: bool = False
    """Whether this is the shadow, whose iterates and gradients are off by a few roundings."""


class CustomWalker:
    def __init__(self, rule: UpdateRule, tail: NumericTail, dataset: Dataset, training: Training):
        from asymptotics.simulate.steps import weights

        self._rule, self._rows, self._training, self.t = rule, dataset.floats, training, 0
        self._weigh, self._work = weights.weigh_from_table, weights.workspace(dataset.n, 1)
        self._paths = self._start(), replace(self._start(), rough=True)
        self._noise = np.random.default_rng(0)
        with precision(64):
            form = exponential_form(tail)
        self._rate, self._offset = map(float, form or (1, 0))
        self._table = None if form else LossTable(tail, self._rows @ self._paths[0].w)
        self._probed = False

    def walk(self, goal: int, max_norm: float) -> bool:
        pause = monotonic() + SLICE_SECONDS
        while self.t < goal and monotonic() < pause:
            states = [state for path in self._paths if (state := self._state(path)) is not None]
            if len(states) < len(self._paths):
                continue
            if not self._probed:
                self._probe(states[0])
            for path, state in zip(self._paths, states, strict=True):
                path.w = self._next(state)
                if path.rough:
                    path.w *= self._jitter()
            self.t += 1
            if math.hypot(*self._paths[0].w) >= max_norm:
                return False
        return True

    def checkpoint(self, log_t: arb) -> Checkpoint:
        w, shadow = (path.w for path in self._paths)
        return Checkpoint(log_t, w.copy(), w + 4 * (shadow - w), 50)

    def notes(self) -> list[str]:
        return ["The error estimate is from running the rule again with other rounding."]

    def _start(self) -> Path:
        return Path(
            np.array(self._training.start, float), np.random.default_rng(self._training.seed)
        )

    def _jitter(self) -> Floats:
        # The bias stands for errors that repeat at every step, such as the data's own rounding.
        return np.add(1, EPSILON * self._noise.uniform(-3, 5, self._rows.shape[1]))

    def _state(self, path: Path) -> StepState | None:
        """None if the loss's table had to grow instead."""
        margins = self._rows @ path.w
        if self._table is None:
            least = margins.min()
            weights = np.exp(self._rate * (least - margins))
            total, shift = weights.sum() / self._rate, self._rate * least + self._offset
        else:
            panels = self._table.shadow if path.rough else self._table.panels
            total, shift = self._weigh(panels, margins, self._work)
            if total == 0:
                self._table.grow(margins)
                return None
            weights = self._work.weights[: len(margins)]
        gradient = weights @ self._rows / -total
        gradient.flags.writeable = path.w.flags.writeable = False
        step, log_loss = float(self._training.step or 1), math.log(total) - shift
        return StepState(
            path.w, self.t, self._rows, step, log_loss, gradient, path.memory, path.random
        )

    def _next(self, state: StepState) -> Floats:
        answer = np.asarray(self._rule(state))
        if answer.shape != state.w.shape or answer.dtype.kind not in "fiu":
            raise InputError(
                f"the update rule must return the next w, real numbers of shape {state.w.shape}; "
                f"at step {self.t:,} it returned {answer.dtype} of shape {answer.shape}"
            )
        if not np.abs(answer).max() < 1e150:
            raise InputError(
                f"the update rule returned nan or an entry past 1e150 at step {self.t:,}; "
                "if it divides by the loss or the gradient, use state.normalized_gradient"
            )
        return answer.astype(float)

    def _probe(self, state: StepState) -> None:
        """A rule with hidden state would mix the trajectory with its shadow."""
        fresh = [replace(state, memory={}, random=self._start().random) for _ in range(PROBES)]
        first, *others = map(self._next, fresh)
        if not all(np.array_equal(first, other) for other in others):
            raise InputError(
                "the update rule gave different answers for the same state; "
                "keep what it remembers in state.memory, and draw from state.random"
            )
        self._probed = True


def custom_optimizer(rule: UpdateRule) -> Optimizer:
    """An optimizer whose next w is `rule(state)`. The data is not rescaled."""
    return Optimizer(
        name="custom",
        summary=f"the update rule {getattr(rule, '__name__', type(rule).__name__)}",
        begin=partial(_begin, rule),
        horizon=Horizon(Decimal(10**5), max_norm=LONGEST_W),
        norms=NORMS,
    )


def _begin(rule: UpdateRule, tail: NumericTail, dataset: Dataset, training: Training) -> Stepwise:
    training = replace(with_start(dataset, training), step=training.step or Fraction(1))
    return Stepwise(
        training,
        CustomWalker(rule, tail, dataset, training),
        Horizon(Decimal(10**7), max_norm=LONGEST_W),
    )
