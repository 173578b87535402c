"""The rows that matter at some time."""

from functools import cached_property

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic
from asymptotics.numerics.precision import Array


class ActiveRows:
    """Some of the rows: `matrix` in one number type, and `rough` in float64."""

    def __init__(self, dataset: Dataset, number: Arithmetic, indices: Array) -> None:
        self.number, self.indices = number, indices
        self.rough = dataset.matrix_in(FLOAT64, indices)
        self.matrix = dataset.matrix_in(number, indices) if number != FLOAT64 else self.rough

    @cached_property
    def values(self) -> Array:
        """Written out."""
        return self.matrix.written_out()

    @cached_property
    def unit_weight(self) -> float:
        """The log of the weight at which the longest row adds a unit vector to the gradient."""
        return -float(np.log(self.rough.lengths.max()))

    def margins(self, predictors: Array) -> Array:
        return self.number.exact(self.matrix.margins(predictors))

    def combine(self, weights: Array) -> Array:
        return self.matrix.combine(weights)
