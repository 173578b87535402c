"""A model with kinks, on one smooth piece of it.

A piece gives each switch of each point a slope, 0 or 1, or holds it at its kink. The switches
that are held count as further rows, after the margins, whose values are to be zero.
"""

from functools import cached_property

import numpy as np

from asymptotics.formula.arrays import analysis, graph
from asymptotics.formula.arrays.derivative import gradients, on_many
from asymptotics.formula.arrays.functions import concatenate
from asymptotics.formula.arrays.graph import Node, reshape, take, variable
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, floats
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.margins import Derivatives, LinearMap, ModelRows, differences
from asymptotics.problem.models import Model, Scoring

HELD = 0.5
"""The slope that marks a switch as held. A force along ∇z makes up the rest of its own."""


class Piecewise(Model):
    """Its columns end with a point's slopes. Its values are the scores, the switches and 0."""

    def __init__(self, model: Model) -> None:
        assert model.switched is not None
        self.__dict__.update(model.__dict__, _predictor=None, _graphs={}, _interpreters={})
        smooth, switches = model.switched
        self.kinks = sum(each.z.size for each in switches)
        """Of one point."""
        self.first_kinks = switches[0].z.size
        self._switches, self._forces = switches, dict[int, Node]()
        (self._smooth,) = graph.substituted([smooth], {each.probe: 0 for each in switches})
        values = smooth, *(each.z for each in switches), graph.constant(0)
        self._score = concatenate([reshape(each, (each.size,)) for each in values])

    @cached_property
    def has_one_layer_of_kinks(self) -> bool:
        """Whether it is quadratic in θ and linear in the slopes, with switches linear in θ."""
        slopes, values = [x.slope for x in self._switches], [x.z for x in self._switches]
        is_plain = set(slopes).isdisjoint(graph.ordered(values))
        is_plain &= all(analysis.degree(z, self.inputs) == 1 for z in values)
        once = gradients(self._smooth, variable("seed", self._smooth.shape), slopes)
        is_plain &= set(slopes).isdisjoint(graph.ordered(once))
        return is_plain and self.degree == 2 and analysis.is_polynomial(self._score, self.inputs)

    @cached_property
    def mates(self) -> Array:
        """The parameters fall into groups, such as neurons, that no second derivative joins. Column
        i has the group of parameter i, filled up with their number. They are read at a θ and at
        slopes that are drawn at random."""
        random, points = np.random.default_rng(0), self.columns(FLOAT64)
        count, size = points.shape[1], self.size
        columns = np.vstack([points, random.uniform(0.6, 1, (self.kinks, count))])
        theta, values = random.uniform(0.5, 1, (1, size)), (self.outputs + self.kinks + 1) * count
        rows = PieceRows(self, FLOAT64, columns, np.zeros((3, 0), int))
        with np.errstate(all="ignore"):
            seeds = random.normal(size=(1, values))
            groups = groups_of(rows._bent(theta, seeds, np.eye(size))[0] != 0)
        mates = np.full((max(map(len, groups)), size), size)
        for group in groups:
            mates[: len(group), group] = group[:, None]
        return mates

    def scoring(self, count: int) -> Scoring:
        columns, value, probes = self._with_probes(count)
        return Scoring(columns, *graph.substituted([value], {probes: 0}))

    def forces(self, theta: Floats, seed: Floats, columns: Floats) -> Floats:
        """F, by switch and point: raising a slope adds F·∇z to the gradient of seed·values."""
        graphs, count = self._differentiated(columns), columns.shape[-1]
        if count not in self._forces:
            _, value, probes = self._with_probes(count)
            found = gradients(value, reshape(graphs.seed, value.shape), [probes])
            (self._forces[count],) = graph.substituted(found, {probes: 0})
        others = (graphs.seed, seed), *graphs.given(columns)
        return self._evaluate([self._forces[count]], theta, *others).reshape(-1, self.kinks, count)

    def _with_probes(self, count: int) -> tuple[Node, Node, Node]:
        width, outputs = self._x.size, self.outputs
        columns = variable("columns", (width + outputs + 1 + self.kinks, count))
        probes, slopes = variable("probes", (self.kinks, count)), [x.slope for x in self._switches]
        many = _parted(columns, [self._x, self._y, factor := variable("factor"), *slopes])
        many |= _parted(probes, [each.probe for each in self._switches])
        is_score = np.arange(self._score.size) < outputs
        scaled = self._score * graph.where(graph.constant(is_score * 1.0), factor, 1)
        return columns, on_many(scaled, many), probes


def groups_of(links: Array) -> list[Array]:
    """The connected components of a symmetric relation."""
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(links, directed=False) if len(links) else (0, links)
    return [np.flatnonzero(labels == k) for k in range(count)]


def _parted(whole: Node, parts: list[Node]) -> dict[Node, Node]:
    ends = np.cumsum([0, *(each.size for each in parts)]).tolist()
    return {
        x: reshape(take(whole, range(first, first + x.size)), (*x.shape, whole.shape[-1]))
        for x, first in zip(parts, ends, strict=False)
    }


class PieceRows(ModelRows):
    """Row r is value `picks[0, r]` less value `picks[1, r]`, in column `picks[2, r]`."""

    model: Piecewise
    _columns: Array

    def __init__(self, model: Piecewise, number: Arithmetic, columns: Array, picks: Array) -> None:
        self.model, self.number, self._columns, self._picks = model, number, columns[None], picks
        self.indices = np.arange(picks.shape[1])

    @classmethod
    def of(cls, model: Piecewise, rows: ModelRows, slopes: Floats) -> "PieceRows":
        """`slopes` has a column for each point of these rows, or for each of the data."""
        if slopes.shape[1] > len(points := np.unique(rows.dataset.owners[rows.indices])):
            slopes = slopes[:, points]
        own = model.columns(rows.number, rows.indices)
        zero, count = model.outputs + model.kinks, len(rows.indices)
        margins = [np.zeros(count, int), np.full(count, zero), np.arange(count)]
        if pairs := rows.dataset.pairs and rows.dataset.pairs.take(rows.indices)[1]:
            margins = [pairs.own, pairs.rival, pairs.points]
        switches, points = np.nonzero(slopes == HELD)
        held = [model.outputs + switches, np.full(len(points), zero), points]
        columns = np.vstack([own, rows.number.array(slopes)])
        return cls(model, rows.number, columns, np.hstack([margins, held]))

    @cached_property
    def in_floats(self) -> "PieceRows":
        if self.number == FLOAT64:
            return self
        return PieceRows(self.model, FLOAT64, floats(self._columns[0]), self._picks)

    def take(self, places: Array) -> "PieceRows":
        return PieceRows(self.model, FLOAT64, self.in_floats._columns[0], self._picks[:, places])

    def switches(self, thetas: Array) -> Array:
        """Indexed by θ, switch and point."""
        values = self.model.values(thetas, self._columns)
        return values.reshape(len(thetas), -1, self._columns.shape[-1])[:, self.model.outputs : -1]

    def hessians(self, thetas: Floats, weights: Floats) -> Floats:
        mates, found = (
            self.model.mates,
            np.zeros((len(thetas), thetas.shape[1] + 1, thetas.shape[1])),
        )
        found[:, mates, np.arange(thetas.shape[1])] = self._by_mates(thetas, weights)
        return found[:, :-1]

    def linearised(self, thetas: Floats, weights: Floats) -> Derivatives:
        """With matrices written out. Those of the switches that are held are taken as zero."""
        mates, bends = self.model.mates, self._by_mates(thetas, weights)
        count = np.count_nonzero(self._picks[0] < self.model.outputs)
        gradients = self.take(np.arange(count)).gradients(thetas)

        def varied(changes: Floats) -> tuple[Floats, Floats]:
            moved = np.zeros(weights.shape)
            moved[:, :count] = (gradients @ changes[..., None])[..., 0]
            return moved, (bends * changes.take(mates, axis=1, mode="clip")).sum(axis=1)

        return Derivatives(varied, lambda pulls: (pulls[:, None, :count] @ gradients)[:, 0])

    def _by_mates(self, thetas: Floats, weights: Floats) -> Floats:
        """The Hessians' entries between each parameter and its mates. One product serves a
        parameter of every group."""
        mates = self.model.mates
        changes = (mates == np.arange(self.model.size)) * 1.0
        return self._bent(thetas, self._map.transposed(weights), changes) * (
            mates < self.model.size
        )

    def forces(self, thetas: Floats, weights: Floats) -> Floats:
        return self.model.forces(thetas, self._map.transposed(weights), self._columns)

    @cached_property
    def _map(self) -> LinearMap:
        count = self._columns.shape[-1]
        plus, minus = self._picks[:2] * count + self._picks[2]
        return differences(self.number, plus, minus, self._height * count)

    @cached_property
    def _one_by_one(self) -> tuple[Array, Array]:
        (plus, minus, points), values = self._picks, np.arange(self._height)
        seeds = (values == plus[:, None]) * 1.0 - (values == minus[:, None])
        return self.number.array(seeds), np.moveaxis(self._columns, -1, 1)[:, points, :, None]

    @property
    def _height(self) -> int:
        return self.model.outputs + self.model.kinks + 1
