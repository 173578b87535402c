"""Momentum and Adam's averages, on a path that is smooth.

Once their start is forgotten they are linear filters of the gradient d. If Λ shifts a sequence back
by one step, the move V of heavy ball, on the flow's clock, obeys (1 − βΛ)V = (1 − β)d. On a
polynomial Λ is a matrix, so a filter only changes the matrix 𝒟 of the collocation equations.
"""

from fractions import Fraction

import numpy as np

from asymptotics.catalogue.long_run import Averages
from asymptotics.numerics.arithmetic import Arithmetic, floats
from asymptotics.numerics.precision import Array, ball


class Filters:
    """For one frame. `back` is Λ on a polynomial's values, or None if the lags are left out;
    `ratios` holds exp(level) at each node over its value a step earlier."""

    def __init__(
        self,
        averages: Averages,
        number: Arithmetic,
        level: Array,
        back: Array | None,
        ratios: Array,
    ) -> None:
        self._number, one = number, number.array(np.eye(len(level)))
        beta, self.inverse = self._real(averages.momentum), one
        """Takes V to d."""
        if back is not None:
            rest = one - ratios[:, None] * back * beta
            self.inverse = rest / (1 - beta)
            if averages.nesterov:
                self.inverse = self._solved(rest + one * beta, self.inverse)
        self._second = None
        if averages.second is not None:
            beta, self._second = self._real(averages.second), one
            self._unit = np.exp(-level) / self._real(averages.eps)
            if back is not None:
                rest = one - (ratios * ratios)[:, None] * back * beta
                self._second = self._solved(rest, one * (1 - beta))

    def drag(self, descent: Array, move: Array) -> tuple[Array, float]:
        """What Adam's divisor 1 + √v/ε takes from the scaled gradient, and the largest √v/ε."""
        if self._second is None:
            return 0 * descent, 0.0
        number = self._number
        squares = np.abs(number.exact(number.matmul(self._second, descent * descent)))
        roots = np.sqrt(squares) * self._unit[:, None]
        return number.matmul(self.inverse, roots * move), float(floats(roots).max())

    def _real(self, value: Fraction) -> Array:
        return self._number.scalar(ball(value).mid())

    def _solved(self, matrix: Array, right: Array) -> Array:
        solve = self._number.factorised(self._number.exact(matrix))
        return self._number.exact(np.column_stack([solve(column) for column in right.T]))
