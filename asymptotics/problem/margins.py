"""The margins of some rows as functions of θ, with their first and second derivatives.

They are a linear map of what the model's graph gives: the data times its predictor, if it has one,
or else differences of the points' scores. Each method takes a batch of θ, one to a row.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import (
    FLOAT64,
    Arithmetic,
    arithmetic_of,
    floats,
    length,
    nonzero,
)
from asymptotics.numerics.precision import Array, Floats, ball
from asymptotics.problem.models import Model

MOST_AT_ONCE = 4 * 10**6
"""Numbers in the arrays of one pass, where a pass is made for each row or each parameter."""
QUICKER_PRODUCTS = 50
"""By how much a product of matrices beats as many operations entry by entry."""


class RoughMargins(NamedTuple):
    """The margins are `extent` times `values`, to within a few roundings of `sizes`."""

    values: Floats
    sizes: Floats
    extent: arb


class LinearMap(NamedTuple):
    times: Callable[[Array], Array]
    transposed: Callable[[Array], Array]


class Derivatives(NamedTuple):
    varied: Callable[[Floats], tuple[Floats, Floats]]
    descent: Callable[[Floats], Floats]


def differences(number: Arithmetic, plus: Array, minus: Array, size: int) -> LinearMap:
    """Of so many values: those at `plus` less those at `minus`. An entry that is in `minus` twice
    must be a constant."""

    def transposed(weights: Array) -> Array:
        seeds = np.full((len(weights), size), number.array(np.zeros(1))[0])
        seeds[:, minus] = -weights
        np.add.at(seeds.T, plus, weights.T)
        return seeds

    return LinearMap(lambda x: number.exact(x[:, plus] - x[:, minus]), transposed)


class ModelRows:
    """`matrix` is the rows' data in one number type, and `rough` in float64. Make it, and use it,
    at that type's precision."""

    def __init__(
        self, model: Model, dataset: Dataset, number: Arithmetic, indices: Array | None = None
    ) -> None:
        self.model, self.dataset, self.number = model, dataset, number
        self.indices = np.arange(dataset.n) if indices is None else indices
        self.rough = dataset.matrix_in(FLOAT64, self.indices)
        self.matrix = dataset.matrix_in(number, self.indices) if number != FLOAT64 else self.rough
        self._pairs = dataset.pairs and dataset.pairs.take(self.indices)[1]

    @cached_property
    def values(self) -> Array:
        """The data, written out."""
        return self.matrix.written_out()

    @cached_property
    def in_floats(self) -> "ModelRows":
        if self.number == FLOAT64:
            return self
        return ModelRows(self.model, self.dataset, FLOAT64, self.indices)

    def take(self, places: Array) -> "ModelRows":
        """Some of these rows, in float64."""
        if len(places) == len(self.indices):
            return self.in_floats
        return ModelRows(self.model, self.dataset, FLOAT64, self.indices[places])

    def margins(self, thetas: Array) -> Array:
        return self._map.times(self.model.values(thetas, self._columns))

    def descent(self, thetas: Array, weights: Array) -> Array:
        """The gradient of the sum of the margins times these weights."""
        return self.model.force(thetas, self._map.transposed(weights), self._columns)

    def varied(self, thetas: Floats, weights: Floats, changes: Floats) -> tuple[Floats, Floats]:
        """The derivatives of `margins` and of `descent` along these changes of θ."""
        seeds = self._map.transposed(weights)
        moved, bent = self.model.varied(thetas, seeds, changes, self._columns)
        return self._map.times(moved), bent

    def linearised(self, thetas: Floats, weights: Floats) -> Derivatives:
        """For many products at these θ."""
        return Derivatives(partial(self.varied, thetas, weights), partial(self.descent, thetas))

    def gradients(self, thetas: Array) -> Array:
        """Of each margin, indexed by θ, row and parameter."""
        seeds, columns = self._one_by_one
        held = self.model.held(None if columns is None else columns[:, 0])
        if columns is None and self.number == FLOAT64 and self._is_quicker_by_columns(held):
            return seeds @ self._pulled_back(thetas, np.eye(seeds.shape[1]), None, held)
        return self._pulled_back(thetas, seeds, columns, held)

    def forces_of(self, gradients: Array) -> Array:
        """The velocity that a unit weight on each row gives θ, from those gradients."""
        if self.model.is_gradient_flow:
            return gradients
        rows = self.values if gradients.dtype == object else floats(self.values)
        return np.broadcast_to(self.model.force(rows, rows), gradients.shape)

    def _is_quicker_by_columns(self, held: int) -> bool:
        n, d = self.values.shape
        return d * held + n * d * self.model.size / QUICKER_PRODUCTS < n * held

    def _pulled_back(self, thetas: Array, seeds: Array, columns: Array | None, held: int) -> Array:
        parts = []
        for rows in _slices(len(seeds), len(thetas) * held):
            own = None if columns is None else columns[:, rows]
            parts.append(self.model.pull_back(thetas[:, None], seeds[None, rows], own))
        return np.concatenate(parts, axis=1)

    def hessians(self, thetas: Floats, weights: Floats) -> Floats:
        """Of the sum of the margins times these weights, indexed by θ and two parameters."""
        if not self.model.is_gradient_flow:  # a row's force is then the same at every θ
            return np.zeros((*thetas.shape, self.model.size))
        return self._bent(thetas, self._map.transposed(weights), np.eye(self.model.size))

    def _bent(self, thetas: Floats, seeds: Floats, changes: Floats) -> Floats:
        """Each θ's Hessian times each of the changes."""
        each = 2 * self.model.held(self._columns)
        parts = [
            self.model.varied(thetas[:, None], seeds[:, None], changes[None, x], self._columns)[1]
            for x in _slices(len(changes), len(thetas) * each)
        ]
        return np.concatenate(parts, axis=1)

    def is_concave(self, theta: Floats, weights: Floats) -> bool:
        """For a model of degree 1: whether its formula shows that the sum of the margins times
        these weights is concave in θ."""
        found = self.model.norm_weights(theta, self._map.transposed(weights[None]), self._columns)
        return found is not None and bool((found <= 0).all())

    def roughly(self, theta: Array) -> RoughMargins:
        """At one θ of any size."""
        model, number = self.model, arithmetic_of(theta)
        if model.has_predictor:
            w = model.predictor(theta)
            extent = nonzero(length(w))
            direction = floats(w / number.scalar(extent))
            margins, sizes = self.rough.margins(direction[None])[0], self.rough.sizes(direction)
            return RoughMargins(margins, len(direction) * sizes, extent)
        size = nonzero(length(theta)) if model.is_homogeneous else arb(1)
        direction = floats(theta / number.scalar(size))
        sizes = len(direction) * self.lengths(direction) * np.linalg.norm(direction)
        extent = size ** ball(model.degree or 1)
        return RoughMargins(self.in_floats.margins(direction[None])[0], sizes, extent)

    def lengths(self, theta: Array) -> Floats:
        """Of the margins' gradients at one θ, which must be within the range of float64."""
        if self.model.is_linear:
            return self.rough.lengths
        return np.linalg.norm(self.in_floats.gradients(floats(theta)[None])[0], axis=1)

    def sizes(self, theta: Floats) -> Floats:
        """For each row, a bound on the change of its margin that is made by a relative error of 1
        in each parameter. For a linear model it is Σ|xᵢwᵢ|."""
        model = self.model
        if model.is_linear:
            return self.rough.sizes(theta)
        return np.abs(self.in_floats.gradients(theta[None])[0]) @ np.abs(theta)

    @cached_property
    def _columns(self) -> Array | None:
        if self.model.has_predictor:
            return None
        return self.model.columns(self.number, self.indices)[None]

    @cached_property
    def _map(self) -> LinearMap:
        if self._columns is None:
            return LinearMap(*self.matrix.multipliers())
        if (pairs := self._pairs) is None:
            return LinearMap(self.number.exact, np.asarray)
        count = self._columns.shape[-1]
        own, rival = (k * count + pairs.points for k in (pairs.own, pairs.rival))
        return differences(self.number, own, rival, pairs.classes * count)

    @cached_property
    def _one_by_one(self) -> tuple[Array, Array | None]:
        """Each row's seed, and its point as the only column."""
        if self._columns is None:
            return self.values, None
        columns = np.moveaxis(self._columns, -1, 1)[..., None]
        if (pairs := self._pairs) is None:
            return self.number.array(np.ones((len(self.indices), 1))), columns
        unit = np.eye(pairs.classes)
        return self.number.array(unit[pairs.own] - unit[pairs.rival]), columns[:, pairs.points]


def _slices(count: int, each: int) -> list[slice]:
    step = max(MOST_AT_ONCE // each, 1)
    return [slice(first, first + step) for first in range(0, count, step)]
