"""Models: from the parameters θ to the linear predictor w, and gradients back again.

Each method takes a batch, one θ a row, of any number type.
"""

from itertools import pairwise

import numpy as np

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats

DEFAULT_WIDTH = 3
MOST_WEIGHTS = 600
"""In a deep network, whose linear systems are dense in the weights."""


class Model:
    """w = (W_L ⋯ W₁)ᵀ, which is homogeneous in θ of degree `depth`. At depth 1, w is θ itself."""

    def __init__(self, inputs: int, depth: int, width: int | None) -> None:
        self.inputs, self.depth, self.is_linear = inputs, depth, depth == 1
        self.width = None if self.is_linear else width or DEFAULT_WIDTH
        widths = [inputs, *[self.width or 1] * (depth - 1), 1]
        self.shapes = [(after, before) for before, after in pairwise(widths)]
        self.size = sum(rows * columns for rows, columns in self.shapes)
        if not self.is_linear and self.size > MOST_WEIGHTS:
            raise InputError(
                f"this network has {self.size} weights and the limit is {MOST_WEIGHTS}; "
                "lower --width or --depth"
            )

    def layers(self, theta: Array) -> list[Array]:
        """The matrices, first layer first."""
        ends = np.cumsum([0, *(rows * columns for rows, columns in self.shapes)])
        return [
            theta[..., first:last].reshape(*theta.shape[:-1], *shape)
            for (first, last), shape in zip(pairwise(ends), self.shapes, strict=True)
        ]

    def predictor(self, theta: Array) -> Array:
        return theta if self.is_linear else _products(self.layers(theta))[0][..., 0, :]

    def pull_back(self, theta: Array, direction: Array) -> Array:
        """The gradient in θ of direction·w."""
        if self.is_linear:
            return direction
        layers = self.layers(theta)
        signal, parts = direction[..., None], []
        for layer, above in zip(layers[:-1], _products(layers[1:]), strict=True):
            outer = (signal * above).swapaxes(-1, -2)
            parts.append(outer.reshape(*outer.shape[:-2], -1))
            signal = layer @ signal
        return np.concatenate([*parts, signal[..., 0]], axis=-1)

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


def _products(layers: list[Array]) -> list[Array]:
    """W_L ⋯ W_k, for each k from the first layer given."""
    products = [layers[-1]]
    for layer in reversed(layers[:-1]):
        products.append(products[-1] @ layer)
    return products[::-1]
