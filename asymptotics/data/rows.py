"""Rows as a matrix of floats or of balls: stored, or formed on demand from points and classes.

With K classes, w is a K × p matrix written class by class. A point x of class y has one row for
each other class k, (e_y − e_k) ⊗ x, whose margin is the score of y less the score of k.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asymptotics.numerics.arithmetic import Arithmetic
from asymptotics.numerics.precision import Array, Floats


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each row: its point, that point's class, and the class that the point is set against."""

    classes: int
    points: Array
    own: Array
    rival: Array

    @classmethod
    def of(cls, labels: Array, classes: int) -> "Pairs":
        """Point by point, with the rivals in ascending order."""
        points, rival = np.nonzero(labels[:, None] != np.arange(classes))
        return cls(classes, points, labels[points], rival)

    def take(self, indices: Array) -> tuple[Array, "Pairs"]:
        """The points that these rows are made of, and the rows in terms of those points alone."""
        used, points = np.unique(self.points[indices], return_inverse=True)
        return used, Pairs(self.classes, points, self.own[indices], self.rival[indices])

    def written_out(self, values: Array) -> Array:
        """The rows, from the points' values, in any number type."""
        x, each = values[self.points], np.arange(len(self.points))
        zero = type(values.flat[0])(0) if values.size else 0
        rows = np.full((len(x), self.classes, values.shape[1]), zero, values.dtype)
        rows[each, self.own], rows[each, self.rival] = x, -x
        return rows.reshape(len(x), self.classes * values.shape[1])


@dataclass(frozen=True, eq=False)
class RowMatrix:
    """X. Vectors come in batches, one to a row. Sizes and norms are for floats only."""

    values: Array
    number: Arithmetic

    def margins(self, w: Array) -> Array:
        """X·w."""
        return self.number.matmul(w, self.values.T)

    def combine(self, weights: Array) -> Array:
        """Σ weights[n]·xₙ."""
        return self.number.matmul(weights, self.values)

    def multipliers(self) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
        """`margins` and `combine` for many products with few vectors. They drop the radii."""
        return self.number.multiplier(self.values.T), self.number.multiplier(self.values)

    def take(self, indices: Array) -> "RowMatrix":
        return replace(self, values=self.values[indices])

    def written_out(self) -> Array:
        return self.values

    def sizes(self, w: Floats) -> Floats:
        """Σ|xᵢwᵢ| for each row, which bounds the rounding error of its margin."""
        return self._magnitudes @ np.abs(w)

    def norms(self, order: float) -> Floats:
        return np.linalg.norm(self.values, order, axis=1)

    def gram(self, weights: Array) -> Array:
        """Σ weights[n]·xₙxₙᵀ."""
        return self.number.matmul(self.values.T * weights, self.values)

    def coupling(self, left: Array, right: Array) -> Array:
        """Σ over points of (Σ left[n]·xₙ)(Σ right[n]·xₙ)ᵀ, the inner sums over a point's rows."""
        return self.gram(left * right)

    @cached_property
    def lengths(self) -> Floats:
        return self.norms(2)

    @cached_property
    def used(self) -> Array:
        """Which columns are not zero throughout."""
        return np.asarray(self.values.any(axis=0))

    @cached_property
    def _magnitudes(self) -> Floats:
        return np.abs(self.values)


@dataclass(frozen=True, eq=False)
class PairMatrix(RowMatrix):
    """`values` holds the points."""

    pairs: Pairs

    def margins(self, w: Array) -> Array:
        own, rival = self._scores(w, self.values)
        return own - rival

    def combine(self, weights: Array) -> Array:
        spread = self._by_point(weights).reshape(-1, len(self.values))
        return self.number.matmul(spread, self.values).reshape(len(weights), -1)

    def multipliers(self) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
        exact = self.number.exact
        return lambda w: exact(self.margins(w)), lambda weights: exact(self.combine(weights))

    def take(self, indices: Array) -> "PairMatrix":
        used, pairs = self.pairs.take(indices)
        return PairMatrix(self.values[used], self.number, pairs)

    def written_out(self) -> Array:
        return self.pairs.written_out(self.values)

    def sizes(self, w: Floats) -> Floats:
        own, rival = self._scores(np.abs(w)[None], self._magnitudes)
        return (own + rival)[0]

    def norms(self, order: float) -> Floats:
        return (2 ** (1 / order) * super().norms(order))[self.pairs.points]

    def gram(self, weights: Array) -> Array:
        pairs, width = self.pairs, self.values.shape[1]
        gram = np.zeros((pairs.classes, width, pairs.classes, width), weights.dtype)
        for rows in self._by_classes:
            y, k, x = pairs.own[rows[0]], pairs.rival[rows[0]], self.values[pairs.points[rows]]
            block = self.number.matmul(x.T * weights[rows], x)
            for a, b, sign in ((y, y, 1), (k, k, 1), (y, k, -1), (k, y, -1)):
                gram[a, :, b] += sign * block
        return gram.reshape(pairs.classes * width, -1)

    def coupling(self, left: Array, right: Array) -> Array:
        spread = self._by_point(np.array([left, right]))
        size = self.pairs.classes * self.values.shape[1]
        a, b = (spread[:, :, None] * self.values.T).reshape(2, size, len(self.values))
        return self.number.matmul(a, b.T)

    @cached_property
    def used(self) -> Array:
        involved = self._by_point(np.ones((1, len(self.pairs.own))))[0] != 0
        return (involved @ (self.values != 0)).ravel()

    def _by_point(self, weights: Array) -> Array:
        """Σ weights[n]·(e_y − e_k) over each point's rows, indexed by batch, class and point."""
        pairs, count = self.pairs, len(self.values)
        spread = np.zeros((len(weights), pairs.classes, count), weights.dtype)
        spread[:, pairs.rival, pairs.points] = -weights
        spread[:, self._labels, np.arange(count)] = -spread.sum(axis=1)
        return spread

    def _scores(self, w: Array, values: Array) -> tuple[Array, Array]:
        pairs = self.pairs
        scores = self.number.matmul(w.reshape(-1, values.shape[1]), values.T)
        scores = scores.reshape(len(w), pairs.classes, -1)
        return scores[:, pairs.own, pairs.points], scores[:, pairs.rival, pairs.points]

    @cached_property
    def _labels(self) -> Array:
        labels = np.zeros(len(self.values), int)
        labels[self.pairs.points] = self.pairs.own
        return labels

    @cached_property
    def _by_classes(self) -> list[Array]:
        """The rows of each pair of classes."""
        key = self.pairs.own * self.pairs.classes + self.pairs.rival
        order = np.argsort(key, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []
