"""The loss and the margins at every iterate of a replay, for many iterates at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.numeric.formula import FormulaLoss
from asymptotics.problem.numeric.losses import rough_losses
from asymptotics.problem.objectives import Objective
from asymptotics.problem.rules.batches import Batches
from asymptotics.problem.training import Problem

NUDGE = 1e-6
"""By which every margin is moved to find the loss's slope."""
BLOCK = 2**16
"""The number of margins that are held at a time."""
SAMPLED = 16
"""The iterates of a block at which a model's gradients are found."""


class Losses(NamedTuple):
    """An entry for each iterate. The losses are sums, with the points' weights."""

    total: Floats
    slope: Floats
    """About the most by which `total` changes when w moves by 1."""
    least_margin: Floats
    longest: Floats
    """The same for a margin."""
    scores: Floats
    """The largest Σ|xᵢwᵢ| of a row, to which a margin's rounding error is proportional."""
    batch: Floats
    """The loss of the batch that the next step uses, and then its size and its weight."""
    batch_size: Floats
    batch_weight: Floats


def losses_at(
    problem: Problem,
    formula: FormulaLoss | None,
    batches: Batches | None,
    times: Floats,
    iterates: Floats,
) -> Iterator[Losses]:
    """Block by block."""
    objective, dataset = problem.objective, problem.dataset
    weights = np.array(dataset.weights or [1] * len(dataset.integers), float)
    count = max(BLOCK // dataset.n, 1)
    for first in range(0, len(times), count):
        w = iterates[first : first + count]
        margins, lengths, scores = _margins(problem, w)
        longest = lengths.max(axis=1)
        nudges = NUDGE * lengths / np.where(longest > 0, longest, 1)[:, None]
        shifted = objective.shifted(margins)
        points = _point_losses(objective, formula, shifted) * weights
        total = points.sum(axis=1)
        change = _point_losses(objective, formula, shifted - nudges) @ weights - total
        of_batch = [total] * 3
        if batches:
            used, shares = _batches_at(batches, times[first : first + count].astype(int))
            terms = np.take_along_axis(points, used, 1), 1, weights[used]
            of_batch = [(shares * each).sum(axis=1) for each in terms]
        slope = np.abs(change) * longest / NUDGE
        yield Losses(total, slope, margins.min(axis=1), longest, scores, *of_batch)


def _margins(problem: Problem, w: Floats) -> tuple[Floats, Floats, Floats]:
    """With the lengths of their gradients, and `scores`."""
    matrix, rows = problem.dataset.matrix, problem.rough_rows
    if not problem.model.is_general:
        lengths = np.broadcast_to(matrix.lengths, (len(w), len(matrix.lengths)))
        return matrix.margins(w), lengths, _scores(problem.dataset, w)
    chosen = np.unique(np.geomspace(1, len(w), SAMPLED).round()).astype(int) - 1
    found = np.array([rows.lengths(w[k]) for k in chosen])
    later = np.searchsorted(chosen, np.arange(len(w)))
    lengths = np.maximum(found[later], found[np.maximum(later - 1, 0)])
    return rows.margins(w), lengths, lengths.max(axis=1) * np.linalg.norm(w, axis=1)


def _point_losses(objective: Objective, formula: FormulaLoss | None, margins: Floats) -> Floats:
    """A point's rows are neighbours, so they make a last axis."""
    u = margins.reshape(len(margins), len(objective.dataset.integers), -1)
    if objective.is_coupled:
        return np.logaddexp(0, np.logaddexp.reduce(-u, axis=2))
    if formula is not None:
        return formula.values(u).sum(axis=2)
    if form := objective.tail.exponential_form():
        rate, offset = map(float, form)
        return np.exp(-rate * u - offset).sum(axis=2) / rate
    return rough_losses(objective.tail, u.ravel()).reshape(u.shape).sum(axis=2)


def _batches_at(batches: Batches, times: Array) -> tuple[Array, Floats]:
    runs = np.split(times, np.flatnonzero(np.diff(times) != 1) + 1)
    spans = [(int(run[0]), int(run[-1]) + 1) for run in runs]
    used = np.vstack([batches.points(*span) for span in spans])
    return used, np.vstack([batches.shares(*span) for span in spans])


def _scores(dataset: Dataset, w: Floats) -> Floats:
    magnitudes = abs(dataset.matrix.values)
    sizes = np.abs(w).reshape(-1, magnitudes.shape[1]) @ magnitudes.T
    if (pairs := dataset.pairs) is not None:
        sizes = sizes.reshape(len(w), pairs.classes, -1)
        sizes = sizes[:, pairs.own, pairs.points] + sizes[:, pairs.rival, pairs.points]
    return np.asarray(sizes.max(axis=1))
