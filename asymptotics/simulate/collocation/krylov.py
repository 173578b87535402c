"""The system that couples the nodes, on large data: Σⱼ 𝒟ᵢⱼ·yⱼ + Xᵀ·Cᵢ·X·yᵢ = rᵢ at each node i.

It is solved by a Krylov method, which needs only products with X. The preconditioner is the same
system with a few rows Z in place of X: the heavy rows, whose C·‖x‖² is not small, and a Nyström
approximation of the rest. By Woodbury's identity that is a system in Z's rows. It is solved node by
node, with the lower triangular L of 𝒟 = L·U standing in for 𝒟, which is exact where C is large
(van der Houwen and de Swart, SIAM J. Sci. Comput. 18, 1997). Two or three iterations then do.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.precision import Floats

Linear: TypeAlias = Callable[[Floats], Floats]
"""On arrays with a row for each node."""

HEAVY = 0.5
"""The C·‖x‖² from which a row is heavy. The eigenvalues of 𝒟 are about 1, 2, 3, and so on."""
NYSTROM_RANK = 16
SWEEPS = 3
MOST_ITERATIONS = 60


def least_residual(
    times: Linear,
    roughly_solved: Linear,
    right: Floats,
    tolerance: float,
    most: int = MOST_ITERATIONS,
) -> Floats:
    """The generalized conjugate residual method, until the residual has shrunk by this factor."""
    found, rest = np.zeros_like(right), right.copy()
    steps: list[tuple[Floats, Floats]] = []
    goal = tolerance * np.linalg.norm(right)
    while not np.linalg.norm(rest) <= goal:
        image = times(step := roughly_solved(rest))
        for earlier, its_image in steps:
            share = np.vdot(its_image, image)
            step, image = step - share * earlier, image - share * its_image
        if not 0 < (size := np.linalg.norm(image)) < np.inf or len(steps) == most:
            raise np.linalg.LinAlgError("the Krylov iteration does not converge")
        steps.append((step := step / size, image := image / size))
        share = np.vdot(image, rest)
        found, rest = found + share * step, rest - share * image
    return found


def preconditioner(rows: RowMatrix, derivative: Floats, curvatures: Floats) -> Linear:
    """`curvatures` has the diagonal of C for each node."""
    inverse, is_heavy = (
        np.linalg.inv(derivative),
        np.abs(curvatures).max(0) * rows.lengths**2 > HEAVY,
    )
    heavy, c = rows.take(np.flatnonzero(is_heavy)), curvatures[:, is_heavy]
    light, scales = _nystrom(rows, np.maximum(curvatures, 0) * ~is_heavy)
    if is_heavy.sum() > rows.used.sum():
        return _in_weights(heavy, derivative, c, light, scales)
    if not is_heavy.any():
        heavy, c, light, scales = RowMatrix(light, FLOAT64), scales, light[:0], scales[:, :0]
    if not c.size:
        return lambda right: inverse @ right
    cross, count = heavy.margins(light), c.shape[1]
    kernel = np.block([[heavy.kernel(), cross.T], [cross, light @ light.T]])
    c = np.hstack([c, scales])
    solve = _swept(derivative, [kernel * each for each in c])

    def roughly_solved(right: Floats) -> Floats:
        forces = c * solve(np.hstack([heavy.margins(right), right @ light.T]))
        return inverse @ (right - heavy.combine(forces[:, :count]) - forces[:, count:] @ light)

    return roughly_solved


def _in_weights(
    heavy: RowMatrix, derivative: Floats, c: Floats, light: Floats, scales: Floats
) -> Linear:
    """For heavy rows that outnumber the columns."""
    narrow, moved = heavy.narrowed()
    inverse, rest = np.linalg.inv(derivative), light[:, moved]
    blocks = [narrow.gram(a) + (rest.T * b) @ rest for a, b in zip(c, scales, strict=True)]
    solve = _swept(derivative, blocks)

    def roughly_solved(right: Floats) -> Floats:
        y = inverse @ right
        y[:, moved] = solve(right[:, moved])
        return y

    return roughly_solved


def _nystrom(rows: RowMatrix, curvatures: Floats) -> tuple[Floats, Floats]:
    """Rows Z and, for each node, a diagonal S, such that ZᵀSZ has XᵀCX's largest eigenvalues."""
    traces = curvatures @ rows.lengths**2
    if not traces.max() > HEAVY:
        return np.zeros((0, len(rows.used))), curvatures[:, :0]
    roots = np.sqrt(curvatures.mean(axis=0))
    probes = np.random.default_rng(0).normal(size=(NYSTROM_RANK, len(roots)))
    quick = rows.in_float32
    basis = np.linalg.qr((quick.margins(quick.combine(probes * roots)) * roots).T)[0].T
    return quick.combine(basis * roots), np.outer(traces / traces.mean(), np.ones(len(basis)))


def lower_factor(derivative: Floats) -> Floats:
    """L, where 𝒟 = L·U and U is upper triangular with ones on its diagonal."""
    lower = derivative.copy()
    for i in range(len(lower) - 1):
        lower[:, i + 1 :] -= np.outer(lower[:, i], lower[i, i + 1 :] / lower[i, i])
    return lower


def _swept(derivative: Floats, blocks: list[Floats]) -> Linear:
    """A rough solver of Σⱼ 𝒟ᵢⱼ·yⱼ + blocks[i]·yᵢ = rᵢ. It overwrites the blocks."""
    lower = lower_factor(derivative)
    for i, block in enumerate(blocks):
        block[np.diag_indices(len(block))] += lower[i, i]
    solvers, rest = list(map(FLOAT64.factorised, blocks)), derivative - lower

    def solve(right: Floats) -> Floats:
        y = np.zeros_like(right)
        for _ in range(SWEEPS):
            known = right - rest @ y
            for i, solver in enumerate(solvers):
                y[i] = solver(known[i] - lower[i, :i] @ y[:i])
        return y

    return solve
