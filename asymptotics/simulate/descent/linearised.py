"""The linear system of one Newton iteration. At each node, with q = exp(z),

    𝒟·δP − H·δP − Bᵀ(q·δz) = residual,        δz + k·B·δP = mismatch,

where B holds the margins' gradients, H is the network's own curvature and k is f′ times the stride.
Eliminating δz leaves a system in the weights, eliminating δP one in the rows. Float64 serves for
either, since Newton's method refines its own rounding away, until k nears 1e16: then the identity
is lost beside k·BᵀqB, and the system in the rows, few by then, is solved at full precision.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from asymptotics.problem.precision import Array, Floats
from asymptotics.simulate.descent.arithmetic import FLOAT64, Arithmetic, floats
from asymptotics.simulate.descent.network import Network
from asymptotics.simulate.descent.objective import Rows


@dataclass(frozen=True)
class Linearised:
    network: Network
    rows: Rows
    derivative: Floats
    shapes: Array
    """θᵢ/sizeᵢ. Like `strides`, the stride in units of size, it matters for deep networks only."""
    strides: Floats
    weights: Floats
    stiffness: Array

    def solve(self, residual: Array, mismatch: Array, stiff: bool) -> tuple[Array, Floats]:
        """δP and δz."""
        if stiff:
            return self._in_rows(residual, mismatch, self.rows.number)
        if self.network.depth == 1 and 2 * len(self.rows.rough) < self.network.size:
            return self._in_rows(floats(residual), _bounded(mismatch), FLOAT64)
        return self._in_weights(floats(residual), _bounded(mismatch))

    def _in_weights(self, residual: Floats, mismatch: Floats) -> tuple[Array, Floats]:
        gradients = self.network.margin_gradients(floats(self.shapes), self.rows.rough)
        transposed, stiffness = gradients.swapaxes(1, 2), _bounded(self.stiffness)
        blocks = (transposed * (self.weights * stiffness)[:, None]) @ gradients
        right = residual + (transposed @ (self.weights * mismatch)[..., None])[..., 0]
        change = np.linalg.solve(self._matrix(blocks), right.ravel()).reshape(residual.shape)
        return change, mismatch - stiffness * (gradients @ change[..., None])[..., 0]

    def _in_rows(
        self, residual: Array, mismatch: Array, number: Arithmetic
    ) -> tuple[Array, Floats]:
        response = self._plain_response if self.network.depth == 1 else self._deep_response
        coupling, free, lift = response(floats(residual), number)
        stiffness = _bounded(self.stiffness) if number is FLOAT64 else self.stiffness
        matrix = stiffness.reshape(-1, 1) * coupling
        matrix[np.diag_indices(len(matrix))] += 1
        shift = number.solve(matrix, (mismatch - stiffness * free).ravel()).reshape(mismatch.shape)
        return lift(shift), _bounded(shift)

    # A response solves the first equation for δP. It gives B·δP as `coupling`·δz + `free`, and δP
    # as `lift`(δz). Its inverse may be rough, but B must be applied to it exactly.

    def _plain_response(
        self, residual: Floats, number: Arithmetic
    ) -> tuple[Array, Array, Callable[[Array], Array]]:
        rows = self.rows.rough if number is FLOAT64 else self.rows.values
        inverse = np.linalg.inv(self.derivative)
        spread = number.array(inverse[:, :, None] * self.weights)
        drift = number.array(inverse @ residual)
        coupling = spread[:, None] * number.matmul(rows, rows.T)[None, :, None]
        return (
            coupling.reshape(self.weights.size, -1),
            number.matmul(drift, rows.T),
            lambda shift: drift + number.matmul((spread * shift).sum(axis=1), rows),
        )

    def _deep_response(
        self, residual: Floats, number: Arithmetic
    ) -> tuple[Array, Array, Callable[[Array], Array]]:
        gradients = self.network.margin_gradients(self.shapes, self.rows.values)
        stages, count, size = gradients.shape
        pushes = np.einsum("ij,in,inm->imjn", np.eye(stages), self.weights, floats(gradients))
        right = np.column_stack([pushes.reshape(stages * size, -1), residual.ravel()])
        spread = number.array(np.linalg.solve(self._matrix(np.zeros((stages, size, size))), right))
        parts = spread.reshape(stages, size, -1)
        seen = np.vstack([number.matmul(*pair) for pair in zip(gradients, parts, strict=True)])
        return (
            seen[:, :-1],
            seen[:, -1].reshape(stages, count),
            lambda shift: (spread[:, :-1] @ shift.ravel() + spread[:, -1]).reshape(stages, size),
        )

    def _matrix(self, blocks: Floats) -> Floats:
        """𝒟 ⊗ I − H, plus a block for each node."""
        stages, size, _ = blocks.shape
        if self.network.depth > 1:
            curvature = self.network.curvature(floats(self.shapes), self.weights @ self.rows.rough)
            blocks = blocks - self.strides[:, None, None] * curvature
        matrix = np.zeros((stages, size, stages, size))
        nodes, entries = np.arange(stages), np.arange(size)
        matrix[nodes, :, nodes, :] = blocks
        matrix[:, entries, :, entries] += self.derivative
        return matrix.reshape(stages * size, -1)


def _bounded(values: Array) -> Floats:
    """As floats that a vanished weight can multiply."""
    return np.minimum(np.maximum(floats(values), -1e150), 1e150)
