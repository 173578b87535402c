"""Whether any parameters do better than a KKT point.

For any p in the simplex, the least margin is at most Σ pₙqₙ(θ). So the largest value of that sum on
the unit sphere bounds every normalized margin, and it can be found in three cases:

- the margins are quadratic in θ: it is γ times the largest eigenvalue of A on the whole space;
- the model is a product of L layers: it is at most ‖Σ pₙxₙ‖·L^(−L/2), in the spectral norm;
- the degree is 1 and the sum is concave: it is γ, as the sum lies below its tangent at the point.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.margins import ModelRows

ROUNDING = 1e-11
"""The relative error of these bounds, which are found in float64."""

Size: TypeAlias = Callable[[Floats], float]


def _entries(order: float, transform: Callable[[Floats], Array] = np.asarray) -> Size:
    return lambda w: float(np.linalg.norm(transform(w).ravel(), order))


def _singular_values(w: Floats) -> Array:
    return np.linalg.svd(w, compute_uv=False)


_FOURIER = partial(np.fft.fft, norm="ortho")
NORMS: Mapping[str, tuple[Size, Size]] = {
    "l1": (_entries(1), _entries(np.inf)),
    "nuclear": (_entries(1, _singular_values), _entries(np.inf, _singular_values)),
    "fourier-l1": (_entries(1, _FOURIER), _entries(np.inf, _FOURIER)),
    "l2": (_entries(2), _entries(2)),
}
"""Each with its dual. They are of a predictor with a row for each score."""


def upper_bound(
    rows: ModelRows, v: Floats, p: Floats, gamma: float, curvature: Floats
) -> float | None:
    """`rows` are the supports, and `curvature` is A."""
    model, degree = rows.model, float(rows.model.positive_degree)
    if degree == 2 and model.is_polynomial:
        return gamma * max(float(np.linalg.eigvalsh(curvature)[-1]), 1)
    if model.is_product:
        return max(np.linalg.norm(_combined(rows, p), 2) * degree ** (-degree / 2), gamma)
    return gamma if degree == 1 and rows.is_concave(v, p) else None


def best_norm(rows: ModelRows, v: Floats, p: Floats, gamma: float) -> tuple[str, float] | None:
    """A norm in which the predictor has the max margin of all linear ones, with that margin. No w
    has more than the dual norm of Σ pₙxₙ."""
    if not rows.model.has_predictor:
        return None
    w, combined = rows.model.predictor(v).reshape(rows.model.outputs, -1), _combined(rows, p)
    for name, (norm, dual) in NORMS.items():
        if (name != "nuclear" or len(w) > 1) and abs(
            norm(w) * dual(combined) / gamma - 1
        ) < ROUNDING:
            return name, gamma / norm(w)
    return None


def _combined(rows: ModelRows, p: Floats) -> Floats:
    return rows.rough.combine(p[None]).reshape(rows.model.outputs, -1)
