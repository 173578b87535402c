"""The direction that a polynomial tail, with u f′ → q > 1, tends to.

It is the unit v with v ∝ Σ (x_n·v)^(-q) x_n and positive margins. That is the direction of the
minimiser of Σ (x_n·w)^(1-q)/(q-1) + (r/2)‖w‖², for any r > 0: a strictly convex problem, for which
ŵ is a feasible start. The gap of v is zero only where the data proves it.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx, fmpq_mat
from sympy import Expr

from asymptotics.data.dataset import Dataset
from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.exact import rational
from asymptotics.numerics.precision import Array, ball, balls, midpoints, precision
from asymptotics.predict.references import Reference
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.geometry.exact import IntegerRows
from asymptotics.predict.references.geometry.newton import Convex, times, transposed_times
from asymptotics.predict.references.geometry.symmetry import is_invariant

RowWeights: TypeAlias = Sequence[Fraction] | None
"""The factors that the terms of the loss take, and so those of these sums."""

_LEAST_BITS = 112
_MOST_BITS = 5000
"""The precision is doubled up to this, until the gap has digits."""


class PolynomialLimit(Reference):
    """`loss_factor` is A = Σ (xₙ·v)^(1−q). The loss is about A·ℓ(‖w‖)."""

    def __init__(self, geometry: Geometry, q: Expr, row_weights: RowWeights) -> None:
        dataset, ray = geometry.dataset, fmpq_mat([list(map(rational, geometry.w_exact))])
        on_ray, bits = is_invariant(ray, dataset, row_weights), 160
        while True:
            with precision(bits):
                v, power = geometry.w_hat() * geometry.gamma(), value_of(q)
                if not on_ray:
                    v = limit_direction(geometry, power, row_weights)
                    v += arb(0, arb(2) ** (32 - bits))
                margins = times(arb_mat(dataset.exact()), v)
                gap = arb(0) if on_ray else geometry.gamma() - min(margins, key=arb.mid)
                if gap.rel_accuracy_bits() > 60 or (bits := 2 * bits) > _MOST_BITS:
                    self._v, self._gap = v, gap
                    self.loss_factor = (margins ** (1 - power) * balls(row_weights or [1])).sum()
                    return

    def direction(self) -> Array:
        return self._v

    def gap(self) -> arb:
        return self._gap


def limit_direction(geometry: Geometry, q: arb | Fraction, row_weights: RowWeights = None) -> Array:
    """The unit v, to 30 digits or the current precision, for q > 1."""
    bits, dataset = max(ctx.prec, _LEAST_BITS), geometry.dataset
    with precision(bits + 128 + 2 * IntegerRows(dataset).bits):
        start, c = geometry.w_hat(), balls(row_weights or [1])
        x, rough = arb_mat(dataset.exact()), dataset.floats
        if dataset.d > dataset.n:
            # The minimiser lies in the rows' span, so work in an orthonormal frame of it.
            frame = _orthonormal_frame(dataset, x)
            x = x * frame.transpose()
            y = _minimiser(x, np.array(x.tolist(), float), times(frame, start), ball(q), c, bits)
            w = times(frame.transpose(), y)
        else:
            w = _minimiser(x, rough, start, ball(q), c, bits)
        return midpoints(w / arb(w @ w).sqrt())


def _orthonormal_frame(dataset: Dataset, x: arb_mat) -> arb_mat:
    """Gram-Schmidt, twice over, on a basis of the rows."""
    rows = np.array(x.tolist(), object)[dataset.basis]
    frame = arb_mat(len(rows), dataset.d)
    for i, row in enumerate(rows):
        for _ in range(2):
            row = midpoints(row - transposed_times(frame, times(frame, row)))
        for j, entry in enumerate(midpoints(row / (row @ row).sqrt())):
            frame[i, j] = entry
    return frame


def _minimiser(x: arb_mat, rough: Array, w_hat: Array, q: arb, c: Array, bits: int) -> Array:
    def power(u: Array, exponent: arb) -> Array:
        """Through the logarithm, so that a negative margin gives nan even if q is whole."""
        factor: Any = exponent.mid() if u.dtype == object else float(exponent)
        return np.exp(np.log(u) * factor) * c.astype(u.dtype)

    # This ridge makes ŵ the minimiser along its own ray.
    ridge = float(power(times(x, w_hat), 1 - q).sum() / (w_hat @ w_hat))
    problem = Convex(
        x,
        rough,
        slope=lambda u: -power(u, -q),
        curvature=lambda u: power(u, -q - 1) * float(q),
        linear=balls([0] * len(w_hat)),
        ridge=ridge,
    )
    return problem.minimiser(midpoints(w_hat), arb(2) ** -bits)
