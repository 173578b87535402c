"""The system that couples the nodes, on large data: Σⱼ 𝒟ᵢⱼ·yⱼ + Xᵀ·Cᵢ·X·yᵢ = rᵢ at each node i.

It is solved by a Krylov method, which needs only products with X. The preconditioner is the same
system with a few rows Z in place of X: the heavy rows, whose C·‖x‖² is not small, and a Nyström
approximation of the rest. By Woodbury's identity that is a system in Z's rows. It is solved node by
node, with the lower triangular L of 𝒟 = L·U standing in for 𝒟, which is exact where C is large
(van der Houwen and de Swart, SIAM J. Sci. Comput. 18, 1997). Two or three iterations then do.

One factorisation would cost (nodes × columns)³. The generalized conjugate residual method gives
three digits, which Newton's method refines.

The cost is then that of reading the data for each product. So these products are in float32 while
the system is mild enough, and data with very many rows gets more nodes and fewer stretches.
Residuals, and so the digits, never depend on float32.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.precision import Floats
from asymptotics.numerics.threads import shared

Linear: TypeAlias = Callable[[Floats], Floats]
"""On arrays with a row for each node."""

HEAVY = 0.5
"""The C·‖x‖² from which a row is heavy. The eigenvalues of 𝒟 are about 1, 2, 3, and so on."""
NYSTROM_RANK = 16
MILD = 2e4
"""The trace of XᵀCX up to which float32 is accurate enough for the iteration."""
SWEEPS = 2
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


class Sketch:
    """The rows Z, chosen for these curvatures: the diagonal of C, for each node. They serve for
    any that are near."""

    def __init__(self, rows: RowMatrix, curvatures: Floats) -> None:
        self._rows, self._is_heavy = rows, np.abs(curvatures).max(0) * rows.lengths**2 > HEAVY
        self._heavy = rows.take(np.flatnonzero(self._is_heavy))
        light = np.maximum(curvatures, 0) * ~self._is_heavy
        self._light, self._trace = _nystrom(rows, light), (light @ rows.lengths**2).mean()

    def preconditioner(self, derivative: Floats, curvatures: Floats) -> Linear:
        heavy, light, c = self._heavy, self._light, curvatures[:, self._is_heavy]
        traces = (np.maximum(curvatures, 0) * ~self._is_heavy) @ self._rows.lengths**2
        scales = np.outer(traces / (self._trace or 1), np.ones(len(light)))
        if (count := c.shape[1]) > self._rows.used.sum():
            return _in_weights(heavy, derivative, c, light, scales)
        inverse, c = np.linalg.inv(derivative), np.hstack([c, scales])
        if not c.size:
            return lambda right: inverse @ right
        kind = np.float32 if (np.abs(c) @ self._kernel.diagonal()).max() < MILD else float
        solve = _swept(derivative, partial(np.multiply, self._kernel, dtype=kind), c)

        def roughly_solved(right: Floats) -> Floats:
            forces = c * solve(np.hstack([heavy.margins(right), right @ light.T]))
            return inverse @ (right - heavy.combine(forces[:, :count]) - forces[:, count:] @ light)

        return roughly_solved

    @cached_property
    def _kernel(self) -> Floats:
        cross = self._heavy.margins(self._light)
        return np.block([[self._heavy.kernel(), cross.T], [cross, self._light @ self._light.T]])


def in_rows(
    kernel: Floats, derivative: Floats, weights: Floats, stiffness: Floats, tolerance: float
) -> Linear:
    """A solver of δz + k·X·Xᵀ·y = r, where 𝒟·y = q·δz, that loses nothing as k grows."""
    inverse, c = np.linalg.inv(derivative), weights * stiffness
    solve, is_heavy = (
        _swept(derivative, lambda each: each[:, None] * kernel, c),
        c * kernel.diagonal() > HEAVY,
    )

    def roughly_solved(right: Floats) -> Floats:
        y = solve(weights * right)
        return np.where(is_heavy, derivative @ y / weights, right - stiffness * (y @ kernel))

    def times(shift: Floats) -> Floats:
        return roughly_solved(shift + stiffness * (inverse @ (weights * shift) @ kernel))

    def solved(right: Floats) -> Floats:
        first = roughly_solved(right.reshape(weights.shape))
        return least_residual(times, np.asarray, first, tolerance)

    return solved


def _in_weights(
    heavy: RowMatrix, derivative: Floats, c: Floats, light: Floats, scales: Floats
) -> Linear:
    """For heavy rows that outnumber the columns."""
    narrow, moved = heavy.narrowed()
    inverse, rest = np.linalg.inv(derivative), light[:, moved]
    blocks = [narrow.gram(a) + (rest.T * b) @ rest for a, b in zip(c, scales, strict=True)]
    solve = _swept(derivative, np.asarray, blocks)

    def roughly_solved(right: Floats) -> Floats:
        y = inverse @ right
        y[:, moved] = solve(right[:, moved])
        return y

    return roughly_solved


def _nystrom(rows: RowMatrix, curvatures: Floats) -> Floats:
    """Rows Z such that ZᵀZ has the largest eigenvalues of XᵀCX, for the nodes' mean C."""
    if not (curvatures @ rows.lengths**2).max() > HEAVY:
        return np.zeros((0, len(rows.used)))
    roots = np.sqrt(curvatures.mean(axis=0))
    probes = np.random.default_rng(0).normal(size=(NYSTROM_RANK, len(roots)))
    quick = rows.in_float32
    basis = np.linalg.qr((quick.margins(quick.combine(probes * roots)) * roots).T)[0].T
    return quick.combine(basis * roots)


def lower_factor(derivative: Floats) -> Floats:
    """L, where 𝒟 = L·U and U is upper triangular with ones on its diagonal."""
    lower = derivative.copy()
    for i in range(len(lower) - 1):
        lower[:, i + 1 :] -= np.outer(lower[:, i], lower[i, i + 1 :] / lower[i, i])
    return lower


def _swept(derivative: Floats, block_of: Callable[[Any], Floats], nodes: Any) -> Linear:
    """A rough solver of Σⱼ 𝒟ᵢⱼ·yⱼ + Aᵢ·yᵢ = rᵢ, where Aᵢ is the block of node i. It overwrites
    the blocks."""
    lower = lower_factor(derivative)

    def factorised(i: int) -> Linear:
        block = block_of(nodes[i])
        block[np.diag_indices(len(block))] += lower[i, i]
        solve = FLOAT64.factorised(block)
        return lambda right: (
            solve((right / (size := np.abs(right).max() or 1)).astype(block.dtype)) * size
        )

    solvers, rest = shared(factorised, range(len(lower))), derivative - lower

    def solve(right: Floats) -> Floats:
        y = np.zeros_like(right)
        for _ in range(SWEEPS):
            known = right - rest @ y
            for i, solver in enumerate(solvers):
                y[i] = solver(known[i] - lower[i, :i] @ y[:i])
        return y

    return solve
