"""Random separable datasets, and datasets written as files.

A row is drawn from a cloud and folded to the positive side of a random hyperplane through the
origin, a little clear of it. The families, taken in turn, span the geometries that data has:

    clusters    two round Gaussians far apart; a wide margin, and often a single support
    planted     one round Gaussian, cut in two; a narrow margin, and supports that span the space
    stretched   two Gaussians whose columns differ in scale by up to 10
    box         uniform in a box beside the origin, so that features have one sign

A dataset depends on the seed, its size and its index alone, so a larger sweep contains a smaller.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle
from typing import TypeAlias

import numpy as np

from asymptotics.numerics.precision import Floats, decimal
from verify.schema.base import csv_text

ExactRows: TypeAlias = tuple[tuple[Fraction, ...], ...]
"""With the labels folded in."""

FAMILIES = ("clusters", "planted", "stretched", "box")
GRAIN = 10**4
CLEARANCE = 0.05
"""From the hyperplane. Rounding to the grain moves a row by far less."""


@dataclass(frozen=True)
class Draw:
    """The recipe for one random dataset."""

    seed: int
    n: int
    d: int
    index: int

    @property
    def family(self) -> str:
        return FAMILIES[self.index % len(FAMILIES)]

    def rows(self) -> ExactRows:
        random = np.random.default_rng([self.n, self.d, self.index, self.seed])
        normal = random.normal(size=self.d)
        normal /= np.linalg.norm(normal)
        cloud = self._cloud(random, normal)
        margins = cloud @ normal
        folded = np.sign(margins)[:, None] * cloud + CLEARANCE * normal
        return tuple(tuple(Fraction(round(x * GRAIN), GRAIN) for x in row) for row in folded)

    def _cloud(self, random: np.random.Generator, normal: Floats) -> Floats:
        shape, reach = (self.n, self.d), np.sqrt(self.d)
        match self.family:
            case "clusters":
                return random.normal(size=shape) + random.uniform(2, 6) * reach * normal
            case "planted":
                return random.normal(size=shape)
            case "stretched":
                scales = 10 ** random.uniform(-0.5, 0.5, self.d)
                return random.normal(size=shape) * scales + random.uniform(1, 3) * reach * normal
        return (random.uniform(size=shape) + random.uniform(0, 1)) * np.sign(normal)


def as_csv(rows: ExactRows) -> str:
    """With a header and labels that alternate, so that a reader needs no options."""
    lines = ([*(written(y * x) for x in row), y] for row, y in zip(rows, cycle((1, -1))))
    return csv_text([*(f"x{j + 1}" for j in range(len(rows[0]))), "label"], lines)


def written(entry: Fraction) -> str:
    return str(entry) if entry.denominator == 1 else decimal(entry, 20)
