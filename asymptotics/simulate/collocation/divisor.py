"""What normalized steps divide the gradient by, as a sum of the rows' weights times factors."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, balls, precision
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.numeric.table import LossTable
from asymptotics.problem.objectives import Objective

Factors: TypeAlias = Callable[[ModelRows, Array, Array], Array | int]
"""From the rows, their margins and their weights, with a row of each for every θ."""

SETTLED_FROM = 40, 125, 1000
"""Margins at which f′ may have reached its limit, to the digits of float64."""


def by_weight(rows: ModelRows, margins: Array, weights: Array) -> int:
    return 1


def by_length(rows: ModelRows, margins: Array, weights: Array) -> Array:
    """‖G‖ is the sum of the weights times the margins of G/‖G‖."""
    pulls = rows.number.exact(rows.descent(weights, weights))
    return rows.margins(pulls / np.sqrt((pulls * pulls).sum(axis=1, keepdims=True)))


class ByLoss:
    """L times the limit of f′, to twelve digits. The factors tend to 1."""

    def __init__(self, objective: Objective) -> None:
        self._objective, tail = objective, objective.tail
        with precision(128):
            errors = tail.evaluate(balls(SETTLED_FROM))[1] / tail.final_slope - 1
        self._slope = float(tail.final_slope or 1)
        self._far = next(u for u, x in zip(SETTLED_FROM, errors, strict=True) if abs(x) < 1e-16)
        self._table = LossTable(tail, np.array([self._far - 1.0]))

    def __call__(self, rows: ModelRows, margins: Array, weights: Array) -> Array | int:
        objective, u = self._objective, floats(self._objective.shifted(margins, rows.indices))
        if not -1e6 < u.min() < self._far:
            return 1
        if (logs := objective.log_factors(floats(margins), rows.indices)) is None:
            logs = self._table.values(np.minimum(u, self._far))[1]
        return rows.number.array(self._slope * np.exp(logs))
