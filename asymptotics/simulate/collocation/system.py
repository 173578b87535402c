"""The training loss: which rows matter at a given time, and their margins and pull."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    Balls,
    Float64,
    floats,
    length,
)
from asymptotics.numerics.precision import Array, Floats, log2_size
from asymptotics.problem.models import Network
from asymptotics.problem.numeric.tail import NumericTail

FLOAT_RANGE = 300
"""Quantities within 2**±this are safe in float64, squares included."""


@dataclass(frozen=True)
class ActiveRows:
    """Some of the rows, in one number type."""

    indices: Array
    values: Array
    rough: Floats
    number: Arithmetic

    @cached_property
    def lengths(self) -> Floats:
        return np.sqrt(np.einsum("nd,nd->n", self.rough, self.rough))

    @cached_property
    def used(self) -> Array:
        """Which columns are not zero throughout."""
        return np.abs(self.rough).max(axis=0) > 0

    @cached_property
    def unit_force(self) -> float:
        """The log of the weight at which the longest row pulls with unit force."""
        return -float(np.log(self.lengths.max()))

    def margins(self, predictors: Array) -> Array:
        return self.number.exact(self.number.matmul(predictors, self.values.T))

    def combine(self, weights: Array) -> Array:
        return self.number.matmul(weights, self.values)


class System:
    """With `normalized`, the gradient is divided by the rows' total weight, Σ exp(−f(uₙ))."""

    def __init__(
        self,
        tail: NumericTail,
        dataset: Dataset,
        model: Network,
        start: Floats,
        normalized: bool = False,
    ) -> None:
        self.tail, self.dataset, self.model, self._start = tail, dataset, model, start
        self.normalized = normalized
        self._magnitudes = np.abs(dataset.floats)
        self._rows: dict[bool, ActiveRows] = {}

    @cached_property
    def unit(self) -> float:
        """The size of weights that give margins of order one."""
        return float(np.linalg.norm(self.dataset.floats, axis=1).max()) ** (-1 / self.model.depth)

    def rows(self, number: Arithmetic, indices: Array | None = None) -> ActiveRows:
        """The whole and the last part asked for are kept: the rows that matter change seldom."""
        indices = np.arange(self.dataset.n) if indices is None else indices
        whole = len(indices) == self.dataset.n
        last = self._rows.get(whole)
        if last is None or last.number != number or not np.array_equal(last.indices, indices):
            values = rough = self.dataset.floats[indices]
            if isinstance(number, Balls):
                entries = arb_mat(self.dataset.exact(indices.tolist())).mid().entries()
                values = np.fromiter(entries, object).reshape(rough.shape)
            last = self._rows[whole] = ActiveRows(indices, values, rough, number)
        return last

    def pull(self, thetas: Array, rows: ActiveRows, log_scale: arb) -> Array:
        """−∇L at each θ, times exp(log_scale)."""
        f, _ = self.tail.evaluate(rows.margins(self.model.predictor(thetas)))
        if self.normalized:
            f = f + np.array([[rows.number.scalar(_log_total(each, rows.number))] for each in f])
        weights = np.exp(rows.number.scalar(log_scale) - f)
        return self.model.pull_back(thetas, rows.combine(weights))

    def log_divisor(self, theta: Array, number: Arithmetic) -> arb:
        """The log of what the gradient is divided by."""
        if not self.normalized:
            return arb(0)
        f, _ = self.tail.evaluate(self.rows(number).margins(self.model.predictor(theta[None])))
        return _log_total(f[0], number)

    def leaves_frozen(self, heavy: Floats) -> bool:
        """Whether θ can have a part that these rows do not move, which then stays small."""
        return self.model.depth > 1 or _rank(heavy) < self._reachable

    @cached_property
    def _reachable(self) -> int:
        return _rank(np.vstack([self.dataset.floats, self._start]))

    def screen(self, theta: Array, level: arb, number: Arithmetic) -> Floats:
        """An upper bound on level − f(uₙ) for every row, from margins formed in float64."""
        w, level = self.model.predictor(theta), level - self.log_divisor(theta, number)
        scale = length(w) or arb(1)
        direction = floats(w / number.scalar(scale))
        in_range = abs(log2_size(scale)) < FLOAT_RANGE and log2_size(level) < 40
        cheap = FLOAT64 if in_range or isinstance(number, Float64) else number
        margins = cheap.array(self.dataset.floats @ direction) * cheap.scalar(scale)
        doubt = 1e-15 * len(direction) * (self._magnitudes @ np.abs(direction))
        f, slope = self.tail.evaluate(cheap.exact(margins))
        bound = floats(cheap.scalar(level) - f + abs(slope) * cheap.scalar(scale) * doubt)
        return np.nan_to_num(bound, nan=-np.inf, neginf=-np.inf)  # nan: f has overflowed

    def sharpness(self, theta: Array, rows: ActiveRows, f: Array, slope: Array, step: arb) -> float:
        """An upper bound on η times the Hessian's largest eigenvalue, sharp when it is near 2."""
        number, depth = rows.number, self.model.depth
        norm = length(theta) or arb(1)
        shape = floats(theta / number.scalar(norm))[None]
        pull = np.exp(number.scalar(step.log() - self.log_divisor(theta, number)) - f)
        bends = np.maximum(floats(pull * slope * number.scalar(norm ** (2 * depth - 2))), 0)
        factor = np.sqrt(bends)[:, None] * self.model.margin_gradients(shape, rows.rough)[0]
        bound = float(np.sum(factor**2))
        if 1 < bound < np.inf:
            gram = factor.T @ factor if len(factor) > len(theta) else factor @ factor.T
            bound = float(np.linalg.eigvalsh(gram)[-1])
        if depth > 1:
            gradient = floats(pull * number.scalar(norm ** (depth - 2))) @ rows.rough
            bound += float(np.linalg.norm(self.model.curvature(shape, gradient[None])))
        return bound


def _log_total(f: Array, number: Arithmetic) -> arb:
    least = number.exact(f).min()
    return (arb(np.exp(least - f).sum()).log() - least).mid()


def _rank(rows: Floats) -> int:
    sizes = np.abs(rows).max(axis=0)
    return int(np.linalg.matrix_rank(rows / np.where(sizes > 0, sizes, 1)))
