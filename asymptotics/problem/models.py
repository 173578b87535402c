"""Linear networks: the predictor w = (W_L ⋯ W₁)ᵀ as a function of the weights θ.

Each method takes a batch, one θ a row, of any number type.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from asymptotics.numerics.precision import Array, Floats


@dataclass(frozen=True)
class Network:
    inputs: int
    depth: int = 1
    width: int = 1

    @property
    def shapes(self) -> list[tuple[int, int]]:
        widths = [self.inputs, *[self.width] * (self.depth - 1), 1]
        return [(after, before) for before, after in pairwise(widths)]

    @property
    def size(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes)

    def layers(self, theta: Array) -> list[Array]:
        ends = np.cumsum([0, *(rows * columns for rows, columns in self.shapes)])
        return [
            theta[..., first:last].reshape(*theta.shape[:-1], *shape)
            for (first, last), shape in zip(pairwise(ends), self.shapes, strict=True)
        ]

    def predictor(self, theta: Array) -> Array:
        return theta if self.depth == 1 else self._tops(self.layers(theta))[0][..., 0, :]

    def pull_back(self, theta: Array, direction: Array) -> Array:
        """The gradient in θ of direction·w."""
        if self.depth == 1:
            return direction
        layers = self.layers(theta)
        signal, parts = direction[..., None], []
        for layer, top in zip(layers[:-1], self._tops(layers[1:]), strict=True):
            outer = (signal * top).swapaxes(-1, -2)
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

    @staticmethod
    def _tops(layers: list[Array]) -> list[Array]:
        """The products W_L ⋯ W_k, for each k from the first layer given."""
        products = [layers[-1]]
        for layer in reversed(layers[:-1]):
            products.append(products[-1] @ layer)
        return products[::-1]
