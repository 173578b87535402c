"""The linear system that couples a stretch's nodes: Σⱼ 𝒟ᵢⱼ·yⱼ + Aᵢ·yᵢ = rᵢ at each node i."""

import numpy as np

from asymptotics.numerics.arithmetic import Arithmetic, floats
from asymptotics.numerics.precision import Array, Floats

WELL_CONDITIONED = 1e4
MOST_PASSES = 12


def whole_matrix(derivative: Floats, blocks: Floats, moving: int | None = None) -> Floats:
    """`moving` is the number of a node's unknowns, from the first, on which 𝒟 acts."""
    stages, size, _ = blocks.shape
    matrix = np.zeros((stages, size, stages, size))
    np.einsum("imin->imn", matrix)[...] = blocks
    np.einsum("imjm->ijm", matrix)[..., :moving] += derivative[..., None]
    return matrix.reshape(stages * size, stages * size)


def whitening(rows: Array, roots: Floats, number: Arithmetic) -> tuple[Array, Floats]:
    """T, and X·T in float64, such that Tᵀ(I + Xᵀ·diag(roots²)·X)T is well conditioned.

    Each pass of a float64 QR factorisation takes up to 14 digits off the condition number.
    """
    size = rows.shape[1]
    basis, turned = number.array(np.eye(size)), floats(rows)
    for _ in range(MOST_PASSES):
        stacked = np.vstack([roots[:, None] * turned, floats(basis)])
        floor = 1e-14 * np.abs(stacked).max() * np.eye(size)
        factor = np.linalg.qr(np.vstack([stacked, floor]), mode="r")
        if np.linalg.cond(factor) < WELL_CONDITIONED:
            return basis, turned
        basis = number.exact(number.matmul(basis, number.array(np.linalg.inv(factor))))
        turned = floats(number.matmul(rows, basis))
    raise np.linalg.LinAlgError("the weights are too far apart")
