"""The loss of the rows in a subspace V, as a function on V, and what it leaves of the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, arb_mat, ctx

from asymptotics.data.rows import RowMatrix
from asymptotics.data.subspace import Subspace
from asymptotics.numerics.arithmetic import Balls, floats, length
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.exact import fraction, rational
from asymptotics.numerics.precision import Array, Floats, balls, midpoints, to_array, to_matrix
from asymptotics.problem.objectives import Objective

FLOAT_CONDITION = 1e9
MOST_STEPS = 1000
HALVINGS = 200


def _exactly(x: arb) -> Fraction:
    return fraction(rational(x))


@dataclass(frozen=True, eq=False)
class Inverse:
    """From a vector g to H⁻¹·P_V·g, to six digits or more. H is the Hessian on V."""

    basis: arb_mat
    core: arb_mat
    rough_basis: Floats

    def __call__(self, g: Array) -> Array:
        return to_array((to_matrix(g[None]) * self._transposed * self.core * self.basis).mid())[0]

    @cached_property
    def norm(self) -> float:
        """One over the least eigenvalue of H."""
        whole = self.rough_basis.T @ floats(to_array(self.core)) @ self.rough_basis
        return float(np.linalg.norm(whole, 2)) if np.isfinite(whole).all() else np.inf

    @cached_property
    def _transposed(self) -> arb_mat:
        return self.basis.transpose()


class Restriction:
    """Vectors are of balls, and all is computed at the current precision."""

    def __init__(self, objective: Objective, span: Subspace) -> None:
        self.objective, self.span, self.rows = objective, span, span.inside
        self.rough = objective.dataset.matrix.take(self.rows)
        self._matrices: dict[int, RowMatrix] = {}

    def margins(self, v: Array) -> Array:
        return midpoints(self._matrix.margins(v[None])[0])

    def weights(self, margins: Array) -> Array:
        """Those of the rows in the gradient."""
        return np.exp(-self.objective.exponents(margins, self.rows)[0])

    def descent(self, margins: Array) -> Array:
        """Minus the gradient."""
        return midpoints(self._matrix.combine(self.weights(margins)[None])[0])

    def inverse(self, margins: Array, extra: float = 0) -> Inverse | None:
        """None if H is singular. `extra` is added to every f′."""
        basis = self._rough_basis
        with np.errstate(all="ignore"):
            whole = self.objective.hessian(self.rough, floats(margins), self.rows, extra)
            hessian = basis @ whole @ basis.T
            scales = np.diag(hessian) ** -0.5
            scaled = hessian * np.outer(scales, scales)
        exact = arb_mat(self.span.basis)
        if np.isfinite(scaled).all() and np.linalg.cond(scaled) < FLOAT_CONDITION:
            inverse = to_matrix(np.linalg.inv(scaled) * np.outer(scales, scales))
        else:
            whole = self.objective.hessian(self._matrix, margins, self.rows, extra)
            inverse = (exact * to_matrix(whole) * exact.transpose()).inv(nonstop=True)
            if not all(entry.is_finite() for entry in inverse.entries()):
                return None
        return Inverse(exact, inverse, basis)

    def minimiser(self, tolerance: arb) -> Array | None:
        """Of a convex loss, until no margin moves by the tolerance; None if it is not unique.

        It is Newton's method, with a curvature added that vanishes with the gradient.
        """
        v = balls([0] * self.objective.dataset.d)
        for _ in range(MOST_STEPS if self.span.rank else 0):
            check_time()
            u = self.margins(v)
            descent = self.descent(u)
            extra = float(length(descent) / (self.weights(u) @ self.rough.lengths))
            if (inverse := self.inverse(u, extra)) is None:
                return None
            step = inverse(descent)
            change = self.margins(step)
            if np.abs(change).max() < tolerance:
                return midpoints(v + step) if self.inverse(u) else None
            if not (share := self._share(u, change)):
                return None
            v = midpoints(v + step * share)
        return None if self.span.rank else v

    def reduced(self, v: Array, tidy: Callable[[arb], Fraction] = _exactly) -> Objective:
        """The other rows, projected off V, where the part of w in V is held at v.

        Each takes xₙ·v as an offset. Under softmax it takes its point's normaliser too, which is
        right to first order in the weights of these rows.
        """
        objective, outside = self.objective, self.span.outside
        rows = objective.dataset.matrix_in(Balls(ctx.prec), outside)
        normalisers = objective.log_normalisers(self.margins(v), self.rows)
        offsets = objective.shifted(rows.margins(v[None])[0], outside)
        offsets = offsets + normalisers[objective.dataset.owners[outside]]
        exact = tuple(map(tidy, offsets))
        return Objective(objective.point_loss, replace(self.span.projected, offsets=exact))

    def _share(self, u: Array, change: Array) -> float:
        """The first of 1, 1/2, ... that overshoots the minimum along the step by little."""
        allowed = -(self.weights(u) @ change) / 10
        shares = (0.5**halvings for halvings in range(HALVINGS))
        return next((s for s in shares if self.weights(u + s * change) @ change > allowed), 0.0)

    @property
    def _matrix(self) -> RowMatrix:
        if ctx.prec not in self._matrices:
            self._matrices = {
                ctx.prec: self.objective.dataset.matrix_in(Balls(ctx.prec), self.rows)
            }
        return self._matrices[ctx.prec]

    @cached_property
    def _rough_basis(self) -> Array:
        return floats(to_array(arb_mat(self.span.basis)))
