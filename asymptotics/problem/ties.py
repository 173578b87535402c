"""The parameters that a symmetric start keeps equal, opposite or zero for ever.

Such a run may rest at a saddle that the least rounding error would take it off, so the simulator
holds these entries together, and the laws leave out the directions that would part them.

The entries of equal size at the start are put in one group. A group is split wherever the gradient
differs, at a random θ that has the ties so far, until none is.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls, floats
from asymptotics.numerics.precision import Array, Floats, precision
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.objectives import Objective

PASSES: tuple[tuple[Arithmetic, float], ...] = ((FLOAT64, 1e-9), (Balls(1024), 1e-280))
"""Each with the share of the gradient below which two of its entries are equal."""


@dataclass(frozen=True, eq=False)
class Ties:
    """Entry j is `signs[j]` times entry `leaders[j]`."""

    leaders: Array
    signs: Array

    @property
    def exist(self) -> bool:
        return bool((self.leaders != np.arange(len(self.leaders))).any() or not self.signs.all())

    def applied(self, thetas: Array) -> Array:
        return thetas[..., self.leaders] * self.signs if self.exist else thetas

    def projected(self, vectors: Floats) -> Floats:
        """The nearest vectors that have these ties, one to a row."""
        totals = np.zeros(vectors.shape)
        np.add.at(totals.T, self.leaders, (vectors * self.signs).T)
        return self.applied(totals) / np.bincount(self.leaders)[self.leaders]


def ties_of(rows: ModelRows, objective: Objective, start: Array, unit: float) -> Ties:
    """`unit` is the size of parameters that give margins of order one."""
    first: dict[Fraction | float, int] = {}
    leaders = np.array([first.setdefault(abs(x), j) for j, x in enumerate(start)])
    ties, random = Ties(leaders, np.sign(start).astype(int)), np.random.default_rng(0)
    for number, resolution in PASSES:
        while ties.exist:
            theta = ties.applied(random.uniform(0.5, 1, len(start))) * unit / len(start) ** 0.5
            with precision(number.bits), np.errstate(all="ignore"):
                every = ModelRows(rows.model, rows.dataset, number)
                finer = _split(ties, _gradient(every, objective, number.array(theta)), resolution)
            if (finer.leaders == ties.leaders).all() and (finer.signs == ties.signs).all():
                break
            ties = finer
    return ties


def _gradient(rows: ModelRows, objective: Objective, theta: Array) -> Array:
    """With weights that differ wherever the margins do, as a loss's need not."""
    margins = rows.margins(theta[None])
    shifted, shares = objective.shifted(margins), objective.shares(margins)
    weights = np.exp(-objective.weighted(shifted / (1 + np.abs(shifted))))
    return rows.number.exact(
        rows.descent(theta[None], weights + (0 if shares is None else shares))
    )[0]


def _split(ties: Ties, gradient: Array, resolution: float) -> Ties:
    least = np.abs(gradient).max() * resolution
    if not np.isfinite(floats(gradient)).all():
        return Ties(np.arange(len(gradient)), np.ones(len(gradient), int))
    own = (gradient > least).astype(int) - (gradient < -least)
    signs = np.where(ties.signs == 0, own, ties.signs)
    values, leaders = gradient * signs, np.arange(len(gradient))
    order = sorted(leaders.tolist(), key=lambda j: (ties.leaders[j], values[j]))
    groups = [[order[0]]]
    for j in order[1:]:
        last = groups[-1][-1]
        if ties.leaders[j] != ties.leaders[last] or values[j] - values[last] > least:
            groups.append([])
        groups[-1].append(j)
    for group in groups:
        leaders[group] = min(group)
    return Ties(leaders, signs * signs[leaders])
