"""Which points each step uses.

The points come in one endless sequence, and step t takes the next B of them, so a batch may span
two epochs. The sequence is made in blocks, each from the seed and its own number, so that any part
of it can be had without the rest.

A data loader instead ends each epoch with a short batch, or drops it. A short batch is filled up
with copies of its last point, which then share that point's weight.
"""

from typing import Literal, NamedTuple

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.training import Problem

BLOCK = 2**16
"""The least number of points in a block, which is a whole number of epochs."""


class Batching(NamedTuple):
    """The laws are for the defaults, under which every point counts alike in the long run."""

    remainder: Literal["carried", "short", "dropped"] = "carried"
    """What becomes of the points of an epoch that do not fill a batch."""
    own_weights: bool = False
    """Whether a mean is over the batch's own weights, and not its share of the divisor."""

    def steps_per_epoch(self, points: int, size: int) -> int:
        return points // size if self.remainder == "dropped" else -(-points // size)


UNIFORM = Batching()


class Batches:
    def __init__(self, problem: Problem, size: int, order: str, batching: Batching) -> None:
        self._batching = batching
        self._dataset, self._seed = problem.dataset, problem.training.seed
        self._size, self._order, self._count = size, order, len(problem.dataset.integers)
        self._epochs = -(-BLOCK // self._count)
        self._kept: tuple[int, Array] = -1, np.zeros(0, int)

    def points(self, start: int, end: int) -> Array:
        """A row for each step from `start` up to `end`."""
        if self._batching.remainder == "carried":
            return self._sequence(start * self._size, end * self._size).reshape(-1, self._size)
        epochs, places = self._places(start, end)
        places = epochs * self._count + np.minimum(places, self._count - 1)
        return self._sequence(places[0, 0], places[-1, -1] + 1)[places - places[0, 0]]

    def shares(self, start: int, end: int) -> Floats:
        """For each of `points`: 1, or less for the copies that fill up a short batch."""
        if self._batching.remainder != "short":
            return np.ones((end - start, self._size))
        last = self._places(start, end)[1] >= self._count - 1
        return np.where(last, 1 / np.maximum(last.sum(axis=1, keepdims=True), 1), 1.0)

    def factors(self, start: int, end: int) -> Floats:
        """For each of `points`: the factor on its loss, over that in a full batch by default."""
        shares, dataset = self.shares(start, end), self._dataset
        if not dataset.reading.mean:
            return shares
        if not (self._batching.own_weights and dataset.weights):
            return shares * self._size / shares.sum(axis=1, keepdims=True)
        weights = shares * np.array(dataset.weights, float)[self.points(start, end)]
        usual = float(dataset.divisor * self._size / self._count)
        return shares * usual / weights.sum(axis=1, keepdims=True)

    def row_factors(self, t: int) -> Array:
        """The sum of each row's factors in step t. By default that is how often it is used."""
        factors = None if self._batching == UNIFORM else self.factors(t, t + 1)[0]
        return np.bincount(self.points(t, t + 1)[0], factors, self._count)[self._dataset.owners]

    def _places(self, start: int, end: int) -> tuple[Array, Array]:
        """Each step's epoch, and its places in that epoch."""
        length = self._batching.steps_per_epoch(self._count, self._size)
        epochs, batches = np.divmod(np.arange(start, end)[:, None], length)
        return epochs, batches * self._size + np.arange(self._size)

    def _sequence(self, start: int, end: int) -> Array:
        length = self._epochs * self._count
        first, skipped = divmod(start, length)
        blocks = [self._block(k) for k in range(first, -(-end // length))]
        sequence = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return sequence[skipped : skipped + end - start]

    def _block(self, k: int) -> Array:
        k = 0 if self._order == "cyclic" else k
        if (kept := self._kept)[0] != k:
            random = np.random.default_rng([self._seed, k])
            block = np.tile(np.arange(self._count), (self._epochs, 1))
            if self._order == "random":
                block = random.integers(self._count, size=block.shape)
            elif self._order == "shuffle":
                block = random.permuted(block, axis=1)
            kept = self._kept = k, block.ravel()
        return kept[1]
