"""The linear system of one Newton iteration. At each node, with q = exp(z),

    𝒟·δP − H·δP − Bᵀ(q·δz) = residual,        δz + k·B·δP = mismatch,

where B holds the margins' gradients, H is the model's own curvature and k is f′ times the stride.
Eliminating δz leaves a system in the weights, eliminating δP one in the rows. Float64 serves for
either, since Newton's method refines its own rounding away, until k nears 1e16: then the identity
is lost beside k·BᵀqB, and the system in the rows, few by then, is solved at full precision.

On large data the system in the weights is solved by `krylov`, to a few digits only.

Rows that cannot be separated keep their weight, so their q grows like t and hides the identity too.
They may be many, so the system in the weights is kept, in a basis that makes it well conditioned.

Under softmax, k·B·δP is k·(B·δP − Σ sⱼ·Bⱼ·δP), where the sum is over the rows of the same point.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, floats
from asymptotics.numerics.precision import Array, Floats
from asymptotics.numerics.spectrum import least_eigenvalue
from asymptotics.problem.margins import ModelRows
from asymptotics.simulate.collocation.accuracy import Requirements
from asymptotics.simulate.collocation.frame import Frame
from asymptotics.simulate.collocation.krylov import MILD, Linear, Sketch, in_rows, least_residual
from asymptotics.simulate.collocation.nodes import whitening, whole_matrix

Solver: TypeAlias = Callable[[Array, Array], tuple[Array, Floats]]
"""From the residual and the mismatch to δP and δz."""

MOST_DIRECT = {True: 400, False: 1000}
"""Unknowns past which iterating is quicker than one factorisation, by whether Newton's method runs
in float64. In any other type its residuals are costly, so it wants more digits from each solve."""
KRYLOV_TOLERANCE = {True: 1e-3, False: 1e-9}
STIFF_TOLERANCE = 1e-13
MOST_PRECISE = 200
"""Unknowns past which a stiff system too is solved in float64, if its rows allow."""
SLIGHT = 1e-7
"""Rows whose q·k·‖B‖² is below this are left out of the matrix, which only slows the iteration."""


@dataclass(frozen=True)
class Response:
    """The first equation, solved for δP. Its inverse may be rough, but B is applied exactly."""

    coupling: Array | Linear
    """Takes δz to its share of B·δP. A large system has its solver here, in place of that."""
    drift: Callable[[Floats], Array]
    """Takes the residual to its share of δP."""
    margins: Callable[[Array], Array]
    """Applies B."""
    lift: Callable[[Array], Array]
    """Takes δz to its share of δP."""


@dataclass(frozen=True)
class Linearisation:
    """What the system is made of, and what is the same for any model."""

    rows: ModelRows
    frame: Frame
    shapes: Array
    """θᵢ/sizeᵢ. It does not matter for a linear model."""
    weights: Floats
    stiffness: Array
    shares: Floats | None
    """The s of a softmax."""
    owners: Array
    """The point of each row."""

    def felt(self, changes: Array) -> Array:
        """From changes of the margins, indexed by node and row first, to those of the exponents."""
        if self.shares is None:
            return changes
        firsts, groups = self._points
        shares = self.shares.reshape(*self.shares.shape, *[1] * (changes.ndim - 2))
        return changes - np.add.reduceat(shares * changes, firsts, axis=1).take(groups, axis=1)

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        """The first row of each point, and the point of each row."""
        return np.unique(self.owners, return_index=True, return_inverse=True)[1:]

    def in_rows(self, response: Response, number: Arithmetic) -> Solver:
        held = bounded if number is FLOAT64 else number.array
        stiffness = held(self.stiffness)
        if callable(response.coupling):
            solve = response.coupling
        else:
            coupling = self.felt(response.coupling.reshape(*self.weights.shape, -1))
            matrix = stiffness.reshape(-1, 1) * coupling.reshape(self.weights.size, -1)
            matrix[np.diag_indices(len(matrix))] += 1
            solve = number.factorised(matrix)

        def solver(residual: Array, mismatch: Array) -> tuple[Array, Floats]:
            drift = number.array(response.drift(floats(residual)))
            right = held(mismatch) - stiffness * self.felt(response.margins(drift))
            shift = solve(right.ravel()).reshape(right.shape)
            return drift + response.lift(shift), bounded(shift)

        return solver


@dataclass(frozen=True)
class Linearised(Linearisation):
    """That of a linear model."""

    def iterative_error(self, required: Requirements) -> float:
        """The share of the residual that `iterated` leaves; 0 if `factorised` is to be used."""
        in_floats, used = self.rows.number is FLOAT64, self.rows.rough.used.sum()
        large = min(self.weights.size, len(self.weights) * used) > MOST_DIRECT[in_floats]
        plain = not (required.cancelling or required.stiff)
        return KRYLOV_TOLERANCE[in_floats] if large and plain else 0

    def sketch(self) -> Sketch:
        return Sketch(self.rows.rough, self._curvature)

    def preconditioner(self, sketch: Sketch) -> Linear:
        return sketch.preconditioner(self.frame.rough_derivative, self._curvature)

    def iterated(self, roughly_solved: Linear, tolerance: float) -> Solver:
        rows, derivative, curvature = self.rows.rough, self.frame.rough_derivative, self._curvature
        trace = (np.abs(curvature) @ rows.lengths**2).max()
        if self.rows.number is FLOAT64 and trace < MILD:
            rows = rows.in_float32

        def times(y: Floats) -> Floats:
            return derivative @ y + rows.combine(curvature * self.felt(rows.margins(y)))

        solved = partial(least_residual, times, roughly_solved, tolerance=tolerance)
        return self._by_weights(solved, rows)

    @cached_property
    def _curvature(self) -> Floats:
        return self.weights * bounded(self.stiffness)

    def factorised(self, required: Requirements) -> Solver:
        if required.cancelling:
            return self._whitened()
        if required.stiff:
            return self._in_rows(FLOAT64 if self._stiff_in_floats() else self.rows.number)
        if len(self.owners) < self.rows.rough.used.sum():
            return self._in_rows(FLOAT64)
        return self._in_weights()

    def _stiff_in_floats(self) -> bool:
        """The system tends to k·B·Bᵀ·q, which is then as well conditioned as B·Bᵀ."""
        if self.weights.size <= MOST_PRECISE:
            return False
        loads = np.abs(self.weights * (stiffness := floats(self.stiffness))).max(axis=0)
        heavy = self.rows.rough.take(np.flatnonzero(loads * self.rows.rough.lengths**2 > 1))
        if not (np.abs(stiffness).max() < 1e140 and 0 < len(heavy.lengths) <= heavy.used.sum()):
            return False
        kernel = heavy.kernel()
        return bool(least_eigenvalue(kernel, len(heavy.used)) > 1e-9 * np.trace(kernel))

    def _in_weights(self) -> Solver:
        rows, curvature = self.rows.rough, self._curvature
        kept = self._kept(curvature)
        held, columns = rows.take(kept).narrowed()
        moved, blocks = columns[held.used], []
        for node, each in enumerate(curvature[:, kept]):
            block = held.gram(each)
            if self.shares is not None:
                block -= held.coupling(each, self.shares[node, kept])
            blocks.append(block[np.ix_(held.used, held.used)])
        solve = FLOAT64.factorised(whole_matrix(self.frame.rough_derivative, np.array(blocks)))
        inverse = np.linalg.inv(self.frame.rough_derivative)

        def solved(right: Floats) -> Floats:
            change = inverse @ right
            change[:, moved] = solve(right[:, moved].ravel()).reshape(len(right), len(moved))
            return change

        return self._by_weights(solved, rows)

    def _by_weights(self, solved: Linear, rows: RowMatrix) -> Solver:
        stiffness = bounded(self.stiffness)

        def solver(residual: Array, mismatch: Array) -> tuple[Array, Floats]:
            mismatch = bounded(mismatch)
            change = solved(floats(residual) + rows.combine(self.weights * mismatch))
            return change, mismatch - stiffness * self.felt(rows.margins(change))

        return solver

    def _whitened(self) -> Solver:
        number, stiffness = self.rows.number, bounded(self.stiffness)
        curvature = self.weights * stiffness
        roots = np.sqrt(np.abs(curvature[len(curvature) // 2]))
        basis, turned = whitening(self.rows.values, roots, number)
        rows, rough = RowMatrix(turned, FLOAT64), floats(basis)
        felt = self.felt(np.broadcast_to(turned, (len(curvature), *turned.shape)))
        matrix = whole_matrix(
            0 * self.frame.rough_derivative, (turned.T * curvature[:, None]) @ felt
        )
        solve = FLOAT64.factorised(matrix + np.kron(self.frame.rough_derivative, rough.T @ rough))

        def solver(residual: Array, mismatch: Array) -> tuple[Array, Floats]:
            mismatch = bounded(mismatch)
            right = floats(number.matmul(residual, basis)) + rows.combine(self.weights * mismatch)
            y = solve(right.ravel()).reshape(right.shape)
            change = number.exact(number.matmul(number.array(y), basis.T))
            return change, mismatch - stiffness * self.felt(rows.margins(y))

        return solver

    def _kept(self, curvature: Floats) -> Array:
        return np.flatnonzero(np.abs(curvature).max(axis=0) * self.rows.rough.lengths**2 > SLIGHT)

    def _in_rows(self, number: Arithmetic) -> Solver:
        rows = self.rows.rough if number is FLOAT64 else self.rows.matrix
        inverse = np.linalg.inv(self.frame.rough_derivative)
        spread = number.array(inverse[:, :, None] * self.weights)
        coupling: Array | Linear
        if number is FLOAT64 and self.weights.size > MOST_DIRECT[False] and self.shares is None:
            parts = self.frame.rough_derivative, self.weights, bounded(self.stiffness)
            coupling = in_rows(rows.kernel(), *parts, STIFF_TOLERANCE)
        else:
            coupling = spread[:, None] * rows.kernel()[None, :, None]
        response = Response(
            coupling,
            lambda residual: inverse @ residual,
            rows.margins,
            lambda shift: rows.combine((spread * shift).sum(axis=1)),
        )
        return self.in_rows(response, number)


def holding_totals(
    solver: Solver, weights: Floats, shape: tuple[int, ...], number: Arithmetic
) -> Solver:
    """The solver for normalized steps, where δP cannot change a node's total weight.

    The mismatch then has a free constant at each node, found from the responses to unit constants.
    """
    rest, units = np.zeros(shape), np.eye(len(weights))[:, :, None] * np.ones(weights.shape[1])
    responses = np.array([(weights * solver(rest, unit)[1]).sum(axis=1) for unit in units]).T

    def held(residual: Array, mismatch: Array) -> tuple[Array, Floats]:
        excess = (weights * (solver(residual, mismatch)[1] - bounded(mismatch))).sum(axis=1)
        constants = number.array(np.linalg.solve(responses, -excess))
        return solver(residual, mismatch + constants[:, None])

    return held


def bounded(values: Array) -> Floats:
    """As floats that a vanished weight can multiply."""
    return np.minimum(np.maximum(floats(values), -1e150), 1e150)
