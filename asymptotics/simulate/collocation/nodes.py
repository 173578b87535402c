"""The linear system that couples a stretch's nodes: Σⱼ 𝒟ᵢⱼ·yⱼ + Aᵢ·yᵢ = rᵢ at each node i."""

from collections.abc import Callable

import numpy as np

from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, floats
from asymptotics.numerics.precision import Array, Floats

MOST_DIRECT = 1000
"""Unknowns, past which iterating is quicker than one factorisation of the whole."""
WELL_CONDITIONED = 1e4
MOST_PASSES = 12


def whole_matrix(derivative: Floats, blocks: Floats) -> Floats:
    stages, size, _ = blocks.shape
    matrix = np.zeros((stages, size, stages, size))
    np.einsum("imin->imn", matrix)[...] = blocks
    np.einsum("imjm->ijm", matrix)[...] += derivative[..., None]
    return matrix.reshape(stages * size, stages * size)


def node_solver(derivative: Floats, blocks: Floats) -> Callable[[Floats], Floats]:
    """From r to y, with a row for each node."""
    if blocks.shape[0] * blocks.shape[1] > MOST_DIRECT:
        return _iterative(derivative, blocks)
    solve = FLOAT64.factorised(whole_matrix(derivative, blocks))
    return lambda right: solve(right.ravel()).reshape(right.shape)


def _iterative(derivative: Floats, blocks: Floats) -> Callable[[Floats], Floats]:
    """GMRES, preconditioned by the system with L in place of 𝒟 = L·U, where U has a unit diagonal.

    That system is solved node by node, and is exact where A is large. The choice of L is that of
    van der Houwen and de Swart (SIAM J. Sci. Comput. 18, 1997).
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    stages, size, _ = blocks.shape
    lower = derivative.copy()
    for i in range(stages - 1):
        lower[:, i + 1 :] -= np.outer(lower[:, i], lower[i, i + 1 :] / lower[i, i])
    solvers = [FLOAT64.factorised(a + lower[i, i] * np.eye(size)) for i, a in enumerate(blocks)]

    def substituted(right: Floats) -> Floats:
        y = np.zeros((stages, size))
        for i, solve in enumerate(solvers):
            y[i] = solve(right[i] - lower[i, :i] @ y[:i])
        return y.ravel()

    def rest(y: Floats) -> Floats:
        return substituted((derivative - lower) @ y.reshape(stages, size))

    operator = LinearOperator((stages * size,) * 2, lambda y: y + rest(y), dtype=float)

    def solver(right: Floats) -> Floats:
        first = substituted(right)
        y, _ = gmres(operator, first, rtol=1e-10, restart=60, maxiter=1)
        # One more substitution leaves next to no error where A is large.
        return (first - rest(y)).reshape(right.shape)

    return solver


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
