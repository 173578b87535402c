"""The direction that a polynomial tail, with u f′ → q > 1, tends to.

It is the unit v with v ∝ Σ (x_n·v)^(-q) x_n and positive margins. That is the direction of the
minimiser of Σ (x_n·w)^(1-q)/(q-1) + (c/2)‖w‖², for any c > 0: a strictly convex problem, for which
ŵ is a feasible start.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, ball, balls, midpoints, precision
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.predict.references.geometry.exact import IntegerRows
from asymptotics.predict.references.geometry.newton import Convex, times, transposed_times

_LEAST_BITS = 112


def limit_direction(dataset: Dataset, q: arb | Fraction, w_hat: Array | None = None) -> Array:
    """The unit v, to 30 digits or the current precision. Pass `w_hat` if it is at hand."""
    if not ball(q) > 1:
        raise InputError("a limit direction needs u f′ to tend to more than 1")
    bits = max(ctx.prec, _LEAST_BITS)
    with precision(bits + 128 + 2 * IntegerRows(dataset).bits):
        start = solve_geometry(dataset).w_hat() if w_hat is None else w_hat
        x, rough = _balls(dataset), dataset.floats
        if dataset.d > dataset.n:
            # The minimiser lies in the rows' span, so work in an orthonormal frame of it.
            frame = _orthonormal_frame(dataset, x)
            x = x * frame.transpose()
            y = _minimiser(x, np.array(x.tolist(), float), times(frame, start), ball(q), bits)
            w = times(frame.transpose(), y)
        else:
            w = _minimiser(x, rough, start, ball(q), bits)
        return midpoints(w / arb(w @ w).sqrt())


def _balls(dataset: Dataset) -> arb_mat:
    units = balls(dataset.units)
    x = arb_mat(dataset.n, dataset.d)
    for i, row in enumerate(dataset.integers):
        for j, entry in enumerate(units * row):
            x[i, j] = entry
    return x


def _orthonormal_frame(dataset: Dataset, x: arb_mat) -> arb_mat:
    """Gram-Schmidt, twice over, on a basis of the rows."""
    rows = np.array(x.tolist(), object)[IntegerRows(dataset).basis(range(dataset.n))]
    frame = arb_mat(len(rows), dataset.d)
    for i, row in enumerate(rows):
        for _ in range(2):
            row = midpoints(row - transposed_times(frame, times(frame, row)))
        for j, entry in enumerate(midpoints(row / (row @ row).sqrt())):
            frame[i, j] = entry
    return frame


def _minimiser(x: arb_mat, rough: Array, w_hat: Array, q: arb, bits: int) -> Array:
    def power(u: Array, exponent: arb) -> Array:
        """Through the logarithm, so that a negative margin gives nan even if q is whole."""
        factor: Any = exponent.mid() if u.dtype == object else float(exponent)
        return np.exp(np.log(u) * factor)

    # This c makes ŵ the minimiser along its own ray.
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
