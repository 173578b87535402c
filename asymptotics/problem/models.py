"""Models: from the parameters θ to the linear predictor w, and gradients back again.

Each method takes a batch, one θ a row, of any number type.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats

DEFAULT_WIDTH = 3
MOST_WEIGHTS = 600
"""In a deep network, whose linear systems are dense in the weights."""


@dataclass(frozen=True)
class Model(ABC):
    """w is homogeneous in θ, of degree `depth`."""

    inputs: int
    depth: int = 1
    width: int | None = None

    is_linear = False
    """Whether w is θ itself."""

    @property
    def shapes(self) -> list[tuple[int, int]]:
        widths = [self.inputs, *[self.width or 1] * (self.depth - 1), 1]
        return [(after, before) for before, after in pairwise(widths)]

    @property
    def size(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes)

    def layers(self, theta: Array) -> list[Array]:
        """The matrices, first layer first."""
        ends = np.cumsum([0, *(rows * columns for rows, columns in self.shapes)])
        return [
            theta[..., first:last].reshape(*theta.shape[:-1], *shape)
            for (first, last), shape in zip(pairwise(ends), self.shapes, strict=True)
        ]

    @abstractmethod
    def predictor(self, theta: Array) -> Array: ...

    @abstractmethod
    def pull_back(self, theta: Array, direction: Array) -> Array:
        """The gradient in θ of direction·w."""

    def margin_gradients(self, theta: Array, rows: Array) -> Array:
        """∂(xₙ·w)/∂θ, indexed by θ, row and weight."""
        return self.pull_back(theta[:, None], np.broadcast_to(rows, (len(theta), *rows.shape)))

    def curvature(self, theta: Floats, direction: Floats) -> Floats:
        """The Hessian in θ of direction·w, by the complex step: exact to rounding."""
        tiny = 1e-30
        nudged = theta[:, None] + 1j * tiny * np.eye(self.size)
        each = np.broadcast_to(direction[:, None], (*nudged.shape[:2], self.inputs))
        return self.pull_back(nudged, each).imag / tiny

    def gain(self, theta: Floats) -> float:
        """A bound on ‖∂w/∂θ‖², for layers half as large again as these."""
        largest = max(float(np.linalg.norm(layer, 2)) for layer in self.layers(theta))
        return self.depth * (1.5 * largest) ** (2 * self.depth - 2)

    def random_start(self, seed: int, scale: float) -> Floats:
        """Independent Gaussian layers, so unbalanced ones, of variance scale²/inputs."""
        generator = np.random.default_rng(seed)
        layers = [generator.normal(0, scale / shape[1] ** 0.5, shape) for shape in self.shapes]
        return np.concatenate([layer.ravel() for layer in layers])


class Linear(Model):
    is_linear = True

    def predictor(self, theta: Array) -> Array:
        return theta

    def pull_back(self, theta: Array, direction: Array) -> Array:
        return direction


class DeepLinear(Model):
    """w = (W_L ⋯ W₁)ᵀ."""

    def predictor(self, theta: Array) -> Array:
        return _products(self.layers(theta))[0][..., 0, :]

    def pull_back(self, theta: Array, direction: Array) -> Array:
        layers = self.layers(theta)
        signal, parts = direction[..., None], []
        for layer, above in zip(layers[:-1], _products(layers[1:]), strict=True):
            outer = (signal * above).swapaxes(-1, -2)
            parts.append(outer.reshape(*outer.shape[:-2], -1))
            signal = layer @ signal
        return np.concatenate([*parts, signal[..., 0]], axis=-1)


def _products(layers: list[Array]) -> list[Array]:
    """W_L ⋯ W_k, for each k from the first layer given."""
    products = [layers[-1]]
    for layer in reversed(layers[:-1]):
        products.append(products[-1] @ layer)
    return products[::-1]


def model_of(inputs: int, depth: int, width: int | None) -> Model:
    if depth == 1:
        return Linear(inputs)
    model = DeepLinear(inputs, depth, width or DEFAULT_WIDTH)
    if model.size > MOST_WEIGHTS:
        raise InputError(
            f"this network has {model.size} weights and the limit is {MOST_WEIGHTS}; "
            "lower --width or --depth"
        )
    return model
