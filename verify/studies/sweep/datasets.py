"""Random datasets.

A row is drawn from a cloud and folded to the positive side of a random hyperplane through the
origin, a little clear of it. The families, taken in turn, span the geometries that data has:

    clusters    two round Gaussians far apart; a wide margin, and often a single support
    planted     one round Gaussian, cut in two; a narrow margin, and supports that span the space
    stretched   two Gaussians whose columns differ in scale by up to 10
    box         uniform in a box beside the origin, so that features have one sign

With more than two classes, each has a direction and a cloud of its own, and keeps the points that
score highest along that direction. An overlap is made of points that are zero past the first few
columns, where their rows have a positive combination that vanishes. The other points are separable
by the remaining columns.

A dataset depends on the seed, its size and its index alone, so a larger sweep contains a smaller.
Labels and weights have random streams of their own, so asking for them changes no row.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.random import Generator

from asymptotics.numerics.precision import Array, Floats
from verify.studies.sweep.table import Options, PointTable

FAMILIES = ("clusters", "planted", "stretched", "box")
GRAIN = 10**4
CLEARANCE = 0.05
"""From the hyperplane. Rounding to the grain moves a row by far less."""
CANDIDATES = 8
"""Drawn for each point that is kept, times the number of classes."""
HEAVIEST = 5
"""Weights are log-uniform between this and its inverse, with two decimals."""


@dataclass(frozen=True)
class Draw:
    """The recipe for one random dataset. Without `classes`, two are folded into the rows."""

    seed: int
    n: int
    d: int
    index: int
    classes: int | None = None
    weighted: bool = False
    options: Options = ()
    start: int = 0
    """What the run adds to the seed. The dataset does not depend on it."""

    @property
    def family(self) -> str:
        return FAMILIES[self.index % len(FAMILIES)]

    def table(self) -> PointTable:
        random = np.random.default_rng([self.n, self.d, self.index, self.seed])
        for_labels, for_weights = random.spawn(2)
        overlapping = dict(self.options).get("nonseparable")
        draw = self._overlapping if overlapping else self._separable
        grains, labels = draw(random, for_labels, self.n, self.d)
        if self.classes == 2:
            grains = grains * (1 - 2 * labels[:, None])
        weights = np.rint(100 * HEAVIEST ** for_weights.uniform(-1, 1, self.n)).astype(int)
        return PointTable(
            tuple(tuple(Fraction(x, GRAIN) for x in row) for row in grains.tolist()),
            tuple(labels.tolist()) if self.classes else None,
            tuple(Fraction(c, 100) for c in weights.tolist()) if self.weighted else None,
            self.options,
        )

    @property
    def _count(self) -> int:
        return self.classes or 2

    def _separable(
        self, random: Generator, for_labels: Generator, n: int, d: int
    ) -> tuple[Array, Array]:
        """Points in grains, folded if there are two classes; and labels, in unequal shares."""
        shares = for_labels.dirichlet(np.full(self._count, 2.0))
        labels = np.r_[: self._count, for_labels.choice(self._count, n - self._count, p=shares)]
        if self._count > 2:
            return _in_grains(self._in_cones(random, labels, d)), labels
        normal = random.normal(size=d)
        normal /= np.linalg.norm(normal)
        cloud = self._cloud(random, normal, n)
        return _in_grains(np.sign(cloud @ normal)[:, None] * cloud + CLEARANCE * normal), labels

    def _in_cones(self, random: Generator, labels: Array, d: int) -> Floats:
        directions, points = _directions(random, self._count, d), np.empty((len(labels), d))
        for k, direction in enumerate(directions):
            wanted, over_rivals = labels == k, direction - np.delete(directions, k, axis=0)
            cloud = self._cloud(random, direction, CANDIDATES * self._count * wanted.sum())
            # How far along its direction each must move to win. Few of those kept have to move.
            rates = over_rivals @ direction
            lacking = np.maximum(-(cloud @ over_rivals.T) / rates, 0).max(axis=1)
            kept = np.argsort(lacking, kind="stable")[: wanted.sum()]
            moves = 2 * lacking[kept] + CLEARANCE / rates.min()
            points[wanted] = cloud[kept] + moves[:, None] * direction
        return points

    def _overlapping(
        self, random: Generator, for_labels: Generator, n: int, d: int
    ) -> tuple[Array, Array]:
        """The separable points come first. With many classes, the overlap is between two."""
        most = min(max(n // 2, 2), n - self._count)
        rank = int(random.integers(1, min(d // 2, most - 1), endpoint=True))
        count = int(random.integers(rank + 1, most, endpoint=True))
        apart, labels = self._separable(random, for_labels, n - count, d - rank)
        shared = _in_grains(random.normal(size=(n, rank)))
        shared[-1] = -random.integers(1, 3, rank, endpoint=True) @ shared[-rank - 1 : -1]
        pair, sides = for_labels.permutation(self._count), for_labels.integers(2, size=count)
        if self._count > 2:
            shared[-count:] *= 1 - 2 * sides[:, None]
        return np.c_[shared, np.pad(apart, ((0, count), (0, 0)))], np.r_[labels, pair[sides]]

    def _cloud(self, random: Generator, normal: Floats, n: int) -> Floats:
        d = len(normal)
        shape, reach = (n, d), np.sqrt(d)
        match self.family:
            case "clusters":
                return random.normal(size=shape) + random.uniform(2, 6) * reach * normal
            case "planted":
                return random.normal(size=shape)
            case "stretched":
                scales = 10 ** random.uniform(-0.5, 0.5, d)
                return random.normal(size=shape) * scales + random.uniform(1, 3) * reach * normal
        return (random.uniform(size=shape) + random.uniform(0, 1)) * np.sign(normal)


def least_size(classes: int, overlapping: bool) -> tuple[int, int]:
    """The fewest rows and columns that such a dataset can be drawn with."""
    return classes + 2 * overlapping, 1 + (classes > 2) + overlapping


def _directions(random: Generator, count: int, d: int) -> Floats:
    """Unit vectors, kept apart by being spread around a circle in a random plane."""
    angles = 2 * np.pi * (np.arange(count) + random.uniform(0, 0.5, count)) / count
    spread = np.c_[np.cos(angles), np.sin(angles), random.normal(size=(count, d - 2)) / np.sqrt(d)]
    turned = spread @ np.linalg.qr(random.normal(size=(d, d))).Q
    return turned / np.linalg.norm(turned, axis=1, keepdims=True)


def _in_grains(values: Floats) -> Array:
    return np.rint(values * GRAIN).astype(int)
