"""The linear system of one Newton iteration, for a model that is not linear. At each node,

    𝒟·δP − H·δP − Bᵀ(q·δz) = residual,        δz + k·B·δP = mismatch,

as in `linearised`, but B, the margins' gradients, now differs from node to node. A light row's δz
is eliminated. A heavy row's stays an unknown, and its equation is divided by about k. So nothing is
lost as k grows: float64 serves at log t = 1e100, if the heavy rows' gradients are independent.

A small system is factorised whole. A large one is solved node by node with the heavy rows alone, as
in `krylov`, and a Krylov method supplies the rest from products with B and H.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from asymptotics.numerics.arithmetic import FLOAT64, conditioned, floats
from asymptotics.numerics.precision import Array, Floats
from asymptotics.simulate.collocation.accuracy import Requirements
from asymptotics.simulate.collocation.krylov import (
    HEAVY,
    MOST_ITERATIONS,
    least_residual,
    lower_factor,
)
from asymptotics.simulate.collocation.linearised import (
    SLIGHT,
    Linearisation,
    Response,
    Solver,
    bounded,
)
from asymptotics.simulate.collocation.nodes import whole_matrix

MOST_WHOLE = 600
"""Unknowns past which iterating is quicker than one factorisation."""
TOLERANCE = {True: 1e-5, False: 1e-11}
"""Of the Krylov method, by whether Newton's method runs in float64."""
MOST_CONDITION = 1e11
"""Of the heavy rows' equations. Past it they are taken to depend on one another."""

Pair: TypeAlias = tuple[Floats, Floats]
PairSolver: TypeAlias = Callable[[Floats, Floats], Pair]
"""From the right sides of the first equation and of the heavy rows' scaled ones, to δP and δz."""


@dataclass(frozen=True)
class Nonlinear(Linearisation):
    lengths: Floats
    """Of the rows' gradients, at the last node."""
    pulls: Floats
    """The weights, but for a held kink's, which is its force."""
    held: int
    """The last rows are so many held kinks."""

    def solver(self, required: Requirements) -> tuple[Solver, float]:
        """With the share of the residual that it leaves."""
        count = len(self.lengths)
        heavy = self._rows_above(SLIGHT) if required.stiff else np.arange(count - self.held, count)
        if self.shapes.size + len(self.shapes) * len(heavy) <= MOST_WHOLE:
            solve, condition, error = *self._whole(heavy), 0.0
        else:
            heavy, error = self._rows_above(HEAVY), TOLERANCE[self.rows.number is FLOAT64]
            solve, condition = self._iterated(heavy, error)
        if required.stiff and not condition < MOST_CONDITION:
            return self.in_rows(self._response(), self.rows.number), 0
        return self._of_all_rows(heavy, solve), error + 1e-16 * condition * required.stiff

    def _of_all_rows(self, heavy: Array, solve: PairSolver) -> Solver:
        rows, shapes, divisors = self.rows.in_floats, self._shapes, self._divisors[:, heavy]
        light = self._without(heavy, self.weights)

        def solver(residual: Array, mismatch: Array) -> tuple[Array, Floats]:
            scaled, mismatch = floats(mismatch[:, heavy] / divisors), bounded(mismatch)
            right = floats(residual) + rows.descent(shapes, light * mismatch)
            change, own = solve(right, scaled)
            moved = rows.varied(shapes, self.weights, change)[0]
            felt = self.felt(moved)
            shift = mismatch - self._k * felt
            shift[:, heavy] = own + (self._k * (moved - felt))[:, heavy]
            return change, shift

        return solver

    def _whole(self, heavy: Array) -> tuple[PairSolver, float]:
        stages, size = self.shapes.shape
        kept = np.union1d(self._rows_above(SLIGHT), heavy)
        gradients = np.zeros((stages, len(self.lengths), size))
        gradients[:, kept] = self.rows.take(kept).gradients(self._shapes) if len(kept) else 0
        pushes, held = self._pushes(heavy, gradients)[:, kept], gradients[:, heavy]
        forces = self.rows.forces_of(gradients)
        blocks = np.zeros((stages, size + len(heavy), size + len(heavy)))
        blocks[:, :size, :size] = forces[:, kept].swapaxes(1, 2) @ pushes - self._hessians
        blocks[:, :size, size:] = -forces[:, heavy].swapaxes(1, 2) * self.weights[:, None, heavy]
        blocks[:, size:, :size] = self._scaled_k[:, heavy, None] * held
        np.einsum("inn->in", blocks[:, size:, size:])[...] = floats(1 / self._divisors[:, heavy])
        solve = FLOAT64.factorised(whole_matrix(self.frame.rough_derivative, blocks, size))

        def solved(right: Floats, scaled: Floats) -> Pair:
            found = solve(np.hstack([right, scaled]).ravel()).reshape(stages, -1)
            return found[:, :size], found[:, size:]

        return solved, conditioned(
            self._in_heavy_rows(-1, heavy, held[-1] @ forces[-1, heavy].T, 1)
        )[1]

    def _iterated(self, heavy: Array, tolerance: float) -> tuple[PairSolver, float]:
        shapes, derivative = self._shapes, self.frame.rough_derivative
        varied, descent = self.rows.in_floats.linearised(shapes, self.pulls * self._turn[:, None])
        lower, held = lower_factor(derivative), self.rows.take(heavy) if len(heavy) else None
        nodes, conditions = zip(
            *(
                self._at_node(i, heavy, held.gradients(x[None])[0] if held else x[:0], lower[i, i])
                for i, x in enumerate(shapes)
            ),
            strict=True,
        )

        def swept(right: Floats, scaled: Floats) -> Pair:
            change, shift = np.zeros_like(right), np.zeros_like(scaled)
            for i, node in enumerate(nodes):
                change[i], shift[i] = node(right[i] - lower[i, :i] @ change[:i], scaled[i])
            return change, shift

        def rest(change: Floats) -> Floats:
            """The terms of the first equation that a sweep leaves out."""
            moved, bent = varied(change)
            pushed = descent(self._pushes(heavy, moved))
            return (derivative - lower) @ change + pushed - bent

        def solved(right: Floats, scaled: Floats) -> Pair:
            def times(change: Floats) -> Floats:
                return change + swept(rest(change), 0 * scaled)[0]

            first = swept(right, scaled)[0]
            change = least_residual(times, np.asarray, first, tolerance, 4 * MOST_ITERATIONS)
            return swept(right - rest(change), scaled)

        return solved, max(conditions)

    def _at_node(
        self, node: int, heavy: Array, gradients: Floats, pivot: float
    ) -> tuple[PairSolver, float]:
        """For one node's equations with the heavy rows alone, and `pivot` in place of 𝒟."""
        if not len(heavy):
            return lambda right, scaled: (right / pivot, scaled), 1
        forces = (
            gradients
            if self.rows.model.is_gradient_flow
            else self.rows.take(heavy).forces_of(gradients)
        )
        solve, condition = conditioned(
            self._in_heavy_rows(node, heavy, gradients @ forces.T, pivot)
        )
        k, weights = self._scaled_k[node, heavy], self.weights[node, heavy]

        def solved(right: Floats, scaled: Floats) -> Pair:
            shift = solve(scaled - k * (gradients @ right) / pivot)
            return (right + (weights * shift) @ forces) / pivot, shift

        return solved, condition

    def _in_heavy_rows(self, node: int, heavy: Array, kernel: Floats, pivot: float) -> Floats:
        k, weights = self._scaled_k[node, heavy], self.weights[node, heavy]
        matrix = kernel * np.outer(k, weights / pivot)
        return matrix + np.diag(floats(1 / self._divisors[node, heavy]))

    def _response(self) -> Response:
        """For heavy rows that depend on one another. Their gradients need the full precision."""
        number, gradients = self.rows.number, self.rows.gradients(self.shapes)
        stages, _, size = gradients.shape
        solve = FLOAT64.factorised(whole_matrix(self.frame.rough_derivative, -self._hessians))
        pushes = np.einsum(
            "ij,in,inm->imjn", np.eye(stages), self.weights, floats(self.rows.forces_of(gradients))
        )
        spread = number.array(solve(pushes.reshape(stages * size, -1))).reshape(stages, size, -1)
        return Response(
            np.vstack([number.matmul(*pair) for pair in zip(gradients, spread, strict=True)]),
            lambda residual: solve(residual.ravel()).reshape(residual.shape),
            lambda change: (gradients @ change[..., None])[..., 0],
            lambda shift: spread @ shift.ravel(),
        )

    def _pushes(self, heavy: Array, moved: Floats) -> Floats:
        """The weights that changes of the margins take from the rows, but for a heavy row's own."""
        felt = self.felt(moved).copy()
        felt[:, heavy] -= moved[:, heavy]
        curvatures = self.weights * self._k
        return curvatures.reshape(*curvatures.shape, *[1] * (moved.ndim - 2)) * felt

    def _rows_above(self, load: float) -> Array:
        return np.flatnonzero(np.abs(self.weights * self._k).max(axis=0) * self.lengths**2 > load)

    @staticmethod
    def _without(heavy: Array, values: Floats) -> Floats:
        return np.where(np.isin(np.arange(values.shape[1]), heavy), 0, values)

    @cached_property
    def _shapes(self) -> Floats:
        return floats(self.shapes)

    @cached_property
    def _k(self) -> Floats:
        return bounded(self.stiffness)

    @cached_property
    def _divisors(self) -> Array:
        """Of the rows' equations."""
        return 1 + np.abs(self.stiffness) * (self.weights.max(axis=0) * self.lengths**2)

    @cached_property
    def _scaled_k(self) -> Floats:
        return floats(self.stiffness / self._divisors)

    @cached_property
    def _turn(self) -> Floats:
        """The change of θᵢ/sizeᵢ that a unit change of P makes."""
        return floats(self.frame.reach / self.frame.size)

    @cached_property
    def _hessians(self) -> Floats:
        return self.rows.in_floats.hessians(self._shapes, self.pulls * self._turn[:, None])
