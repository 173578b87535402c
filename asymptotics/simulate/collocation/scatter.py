"""The error that comes of replacing steps by their average.

Over a time h in log t, a row pulls w by h·q·x, where q is t times the step times its weight. The
steps get that wrong by some relative amount, which is noise for a random order and a bias of the
second order otherwise. The error then follows the linearised flow, so along each eigenvector of the
Hessian it dies at the eigenvalue's rate, and off the rows' span it stays. A few samples of it are
carried along. Each estimate errs on the large side: the pulls are those at the start of a stretch,
and the rates are half of those at its end.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.precision import Floats

SAMPLES = 16
SAFETY = 4
"""Standard deviations."""
SUBSTEP, MOST_SUBSTEPS = 0.5, 160
"""In log t. New error falls at least like 1/√t, so after these there is none."""
NULL = 1e-12
"""An eigenvalue below this, over the largest, may be rounding alone."""


class Pull(NamedTuple):
    """The rows that matter at one time, with their q and q·f′."""

    log_t: float
    rows: RowMatrix
    sizes: Floats
    curvatures: Floats

    @property
    def trace(self) -> float:
        return float(self.curvatures @ self.rows.lengths**2)

    @property
    def force(self) -> float:
        return float(self.sizes @ self.rows.lengths)


def offsets(pull: Pull, steps: float, random: np.random.Generator) -> Floats:
    """Samples of how far w can be from its average over so many steps, if all rows pull one way."""
    sizes = pull.sizes * np.exp(np.log(steps) - pull.log_t)
    forces = sizes * pull.rows.lengths
    if not 0 < (square := forces @ forces) < np.inf:
        return np.zeros((SAMPLES, len(pull.rows.used)))
    return _sampled(pull.rows, sizes * forces.sum() / np.sqrt(square), random)


def carried(
    errors: Floats,
    before: Pull,
    after: Pull,
    relative: Callable[[float, float], Floats | float],
    random: np.random.Generator,
) -> Floats:
    """`relative` gives the error in a row's pull over a time h, from log t and h."""
    left, log_t = after.log_t - before.log_t, before.log_t
    if not (np.isfinite(after.trace + before.sizes.sum()) and left > 0):
        return errors
    rates, axes = _modes(after)

    def scaled(vectors: Floats, factors: Floats) -> Floats:
        return vectors + ((vectors @ axes.T) * (factors - 1)) @ axes

    for _ in range(MOST_SUBSTEPS):
        h = min(left, SUBSTEP)
        if not (h > 0 and np.any(share := relative(log_t, h))):
            break
        new = _sampled(before.rows, before.sizes * h * share, random)
        kept = np.sqrt(-np.expm1(-2 * rates * h) / (2 * rates * h))
        errors = scaled(errors, np.exp(-rates * h)) + scaled(new, kept)
        left, log_t = left - h, log_t + h
    return scaled(errors, np.exp(-rates * left))


def sideways(
    before: Pull, after: Pull, first: float, last: float, random: np.random.Generator
) -> Floats:
    """Samples of the error if each entry of the pull is off by a share that falls from `first` to
    `last`. It need not lie in the rows' span, so none of it is taken to die."""
    h, shape = after.log_t - before.log_t, (SAMPLES, len(before.rows.used))
    if not (first > 0 and np.isfinite(before.force)):
        return np.zeros(shape)
    fall = np.log(first / last) if last > 0 else np.inf
    duration = min(h, max(h / max(fall, 1), 1))
    entries = np.abs(before.rows.combine(before.sizes[None]))
    return SAFETY * first * duration * entries * random.normal(size=shape)


def _sampled(rows: RowMatrix, sizes: Floats, random: np.random.Generator) -> Floats:
    return SAFETY * rows.combine(sizes * random.normal(size=(SAMPLES, len(sizes))))


def _modes(pull: Pull) -> tuple[Floats, Floats]:
    """Half the Hessian's positive eigenvalues, and its eigenvectors as rows."""
    if len(pull.sizes) < len(pull.rows.used):
        factor = np.sqrt(pull.curvatures)[:, None] * pull.rows.written_out()
        _, roots, axes = np.linalg.svd(factor, full_matrices=False)
        values = roots**2
    else:
        values, columns = np.linalg.eigh(pull.rows.gram(pull.curvatures))
        axes = columns.T
    kept = values > max(NULL * values.max(), 1e-200)
    return values[kept] / 2, axes[kept]
