"""Small linear and ReLU networks on the mean logistic loss, a step at a time in float64.

This is for experiments that no theorem covers. It has no error estimate, so it yields no verdict.
Normalized steps take the loss below the range of floats, so it is kept as a logarithm, and the
gradient as a direction and the logarithm of its scale.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from asymptotics.numerics.precision import Array, Floats

_TAIL = 36
"""The margin past which log(1 + exp(−u)) is exp(−u) in float64."""


@dataclass(frozen=True)
class Perceptron:
    """`depth` matrices with no biases, and one output."""

    depth: int
    width: int
    relu: bool = False

    def start(self, inputs: int, seed: int) -> list[Floats]:
        """Gaussian layers, the first layer first."""
        generator = np.random.default_rng(seed)
        sizes = [inputs, *[self.width] * (self.depth - 1), 1]
        return [generator.normal(0, (2 * n) ** -0.5, (m, n)) for n, m in pairwise(sizes)]

    def activations(self, layers: Sequence[Floats], points: Floats) -> list[Floats]:
        """The input of each layer, then the output; a column for each point."""
        values = [points.T]
        for layer in layers[:-1]:
            value = layer @ values[-1]
            values.append(np.maximum(value, 0) if self.relu else value)
        return [*values, layers[-1] @ values[-1]]

    def gradients(
        self, layers: Sequence[Floats], inputs: Sequence[Floats], weights: Floats
    ) -> list[Floats]:
        """Of Σ weightsₙ·outputₙ, with respect to each layer."""
        found, back = [], weights[None, :]
        for layer, value in zip(reversed(layers), reversed(inputs), strict=True):
            found.append(back @ value.T)
            back = layer.T @ back * (value > 0) if self.relu else layer.T @ back
        return found[::-1]


@dataclass(frozen=True)
class State:
    """The network after t steps."""

    t: int
    layers: Sequence[Floats]
    margins: Floats

    @property
    def product(self) -> Floats:
        """The layers multiplied out: a linear network's predictor."""
        return reduce(np.matmul, reversed(self.layers))[0]

    @property
    def log_loss(self) -> float:
        near = np.minimum(self.margins, _TAIL)
        logs = np.log(np.logaddexp(0, -near)) - (self.margins - near)
        return float(np.logaddexp.reduce(logs)) - math.log(len(logs))


def train(
    network: Perceptron,
    layers: Sequence[Floats],
    points: Floats,
    labels: Array,
    step: float,
    steps: int,
    normalized: bool,
) -> Iterator[State]:
    """The states at t = 0 to `steps`. A normalized step has length `step`, over all layers."""
    for t in range(steps + 1):
        *inputs, output = network.activations(layers, points)
        margins = labels * output[0]
        yield State(t, layers, margins)
        log_pulls = -np.logaddexp(0, margins)
        shift = log_pulls.max()
        descent = network.gradients(layers, inputs, labels * np.exp(log_pulls - shift))
        length = math.hypot(*map(np.linalg.norm, descent))
        scale = step / length if normalized and length else step * math.exp(shift) / len(labels)
        layers = [layer + scale * part for layer, part in zip(layers, descent, strict=True)]
