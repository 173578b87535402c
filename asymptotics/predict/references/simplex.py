"""The simplex method in exact rationals: maximise c·z subject to A z ≥ b and bounds on z.

It starts from any feasible point, so that a solution in floats can be finished in few pivots. The
basis is the square block of A on the tight rows and the basic variables. A variable that is neither
basic nor at a bound is moved first and never returns to that state. After that Bland's rule, the
least index both ways, rules out cycling.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat

from asymptotics.numerics.precision import Array
from asymptotics.predict.references.geometry.exact import column

Bound: TypeAlias = int | None


@dataclass(frozen=True)
class LinearProgram:
    """A bounded linear program. Indices from len(c) on stand for the rows of `a`."""

    a: Array
    b: Sequence[int]
    c: Sequence[int]
    bounds: Sequence[tuple[Bound, Bound]]

    def solve(self, start: Sequence[fmpq]) -> tuple[list[fmpq], dict[int, fmpq]]:
        """The optimum, and the positive multipliers of the rows, which prove it."""
        a, z, size = _matrix(self.a), column(start), len(self.c)
        slack = a * z - column(self.b)
        free = set(range(size, size + len(self.b)))  # the basic variables and the slack rows
        while True:
            basic = [j for j in range(size) if j in free]
            tight = [i for i in range(len(self.b)) if size + i not in free]
            block = _matrix(self.a[np.ix_(tight, basic)])
            y = block.transpose().solve(column(-self.c[j] for j in basic))
            costs = (column(self.c) + _matrix(self.a[tight].T) * y).entries()
            multipliers = dict(zip(tight, y.entries(), strict=True))
            entering = self._entering(z.entries(), costs, multipliers)
            if entering is None:
                return z.entries(), {i: value for i, value in multipliers.items() if value}
            move = [fmpq()] * size
            if entering < size:
                move[entering] = fmpq(1 if costs[entering] > 0 else -1)
                change = -move[entering] * column(self.a[tight, entering])
            else:
                change = column(int(i == entering - size) for i in tight)
            for j, value in zip(basic, block.solve(change).entries(), strict=True):
                move[j] = value
            rates = a * column(move)
            step, leaving = self._leaving(z.entries(), move, slack.entries(), rates.entries())
            z, slack = z + step * column(move), slack + step * rates
            free = (free | {entering}) - {leaving}

    def _entering(self, z: list[fmpq], costs: list[fmpq], y: dict[int, fmpq]) -> int | None:
        choices = [
            (value in bounds, j)
            for j, (value, cost, bounds) in enumerate(zip(z, costs, self.bounds, strict=True))
            if cost and value != bounds[bool(cost > 0)]
        ]
        choices += [(True, len(z) + i) for i, value in y.items() if value < 0]
        return min(choices)[1] if choices else None

    def _leaving(
        self, z: list[fmpq], move: list[fmpq], slack: list[fmpq], rates: list[fmpq]
    ) -> tuple[fmpq, int]:
        stops = [(-slack[i] / rate, len(z) + i) for i, rate in enumerate(rates) if rate < 0]
        for j, rate in enumerate(move):
            bound = self.bounds[j][bool(rate > 0)]
            if rate and bound is not None:
                stops.append(((bound - z[j]) / rate, j))
        return min(stops)


def _matrix(array: Array) -> fmpq_mat:
    return fmpq_mat(*array.shape, array.ravel().tolist())
