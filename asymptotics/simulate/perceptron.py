"""Small linear and ReLU networks on the mean logistic loss, a step at a time in float64.

This is for experiments that no theorem covers. It has no error estimate, so it yields no verdict.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.training import Problem
from asymptotics.simulate.base import Memory, UpdateRule
from asymptotics.simulate.iterate import Gradient, Iterate

_TAIL = 36
"""The margin past which log(1 + exp(−u)) is exp(−u) in float64."""


@dataclass(frozen=True)
class Perceptron:
    """The layers of a problem's model, with no biases, and with a ReLU after each hidden one."""

    problem: Problem
    relu: bool

    def gradient(self, theta: Floats) -> Gradient:
        dataset, layers = self.problem.dataset, self.problem.model.layers(theta)
        labels: Array = np.ones(dataset.n) if dataset.labels is None else dataset.labels
        inputs = [dataset.floats.T * labels]
        for layer in layers[:-1]:
            inputs.append(np.maximum(layer @ inputs[-1], 0 if self.relu else -np.inf))
        margins = labels * (layers[-1] @ inputs[-1])

        def backpropagate(weights: Floats) -> Floats:
            parts, signal = [], weights * labels
            for layer, value in zip(reversed(layers), reversed(inputs), strict=True):
                parts.append((signal @ value.T).ravel())
                signal = layer.T @ signal * (value > 0) if self.relu else layer.T @ signal
            return np.concatenate(parts[::-1])[None]

        def loss_factors() -> Floats:
            near = np.minimum(margins, _TAIL)
            return np.logaddexp(0, -near) * (1 + np.exp(near))

        return Gradient(
            np.logaddexp(0, margins) + math.log(dataset.n), backpropagate, loss_factors, FLOAT64
        )

    def train(self, rule: UpdateRule, theta: Floats, steps: int) -> Iterator[Iterate]:
        """The iterates at t = 0 to `steps`."""
        step = float(self.problem.training.step or 1)
        memory: Memory = {}
        for t in range(steps + 1):
            gradient = self.gradient(theta)
            yield (at := Iterate(theta[None], gradient, t, step, math.log(step), self.problem))
            theta = rule.step(at, memory)[0]
