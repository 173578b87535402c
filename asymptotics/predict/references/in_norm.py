"""The max margin in a norm: γ = max over ‖w‖ ≤ 1 of min x_n·w = min over convex p of ‖Xᵀp‖_*.

A w and a p that give the same value prove each other optimal. For the 1-norm and the max-norm this
is a linear program. It is solved exactly on the rows that look tight in floats, and again with any
other row that the answer leaves below γ.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from flint import arb, fmpq

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats, ball, balls
from asymptotics.predict.references.geometry.exact import IntegerRows, column, fraction, rational
from asymptotics.predict.references.geometry.solve import solve_geometry
from asymptotics.predict.references.simplex import Bound, LinearProgram

NORMS = ("l1", "l2", "linf")
_SMALL_CELLS = 200  # up to here, pivoting from zero is quicker than importing SciPy
_GRID = 2**40


@dataclass(frozen=True)
class MaxMargin:
    """`w` is a shortest vector with every x_n·w ≥ 1; `weights` is the dual p, by row index."""

    norm: str
    w: tuple[Fraction, ...] = field(repr=False)
    weights: Mapping[int, Fraction] = field(repr=False)

    def gamma(self) -> arb:
        """1/‖w‖, at the current precision."""
        if self.norm == "l2":
            return ball(sum(x * x for x in self.w)).rsqrt()
        sizes = list(map(abs, self.w))
        return 1 / ball(sum(sizes) if self.norm == "l1" else max(sizes))

    def direction(self) -> Array:
        """Of norm 1. Only in the Euclidean norm is it always unique."""
        return balls(self.w) * self.gamma()


def max_margin(dataset: Dataset, norm: str) -> MaxMargin:
    """Raises `NotSeparableError` if γ = 0."""
    if norm not in NORMS:
        raise InputError(f"unknown norm {norm!r}; choose one of {', '.join(NORMS)}")
    geometry = solve_geometry(dataset)
    if norm == "l2":
        total = sum(geometry.multipliers.values())
        weights = {n: alpha / total for n, alpha in geometry.multipliers.items()}
        return MaxMargin(norm, geometry.w_exact, weights)
    rows = IntegerRows(dataset)
    guess = _float_solution(dataset, norm)
    working = np.argsort(dataset.floats @ guess, kind="stable")[: dataset.d + 1].tolist()
    while True:
        w, p = _exact_solution(rows, norm, working, guess)
        excess = rows.excess(column(w))
        short = [int(n) for n in np.argsort(excess)[: dataset.d] if excess[n] < 0]
        if not short:
            return MaxMargin(norm, tuple(map(fraction, w)), p)
        working += short


def _program(x: Array, norm: str) -> LinearProgram:
    """The variables are γ and then w; in the 1-norm, γ and the two signed parts of w."""
    n, d = x.shape
    bounds: list[tuple[Bound, Bound]] = [(None, None)]
    minus_ones = np.full((n, 1), -1, x.dtype)
    if norm == "linf":
        return LinearProgram(
            np.hstack([minus_ones, x]), [0] * n, [1] + [0] * d, bounds + [(-1, 1)] * d
        )
    a = np.vstack([np.hstack([minus_ones, x, -x]), np.array([0] + [-1] * 2 * d, x.dtype)])
    return LinearProgram(a, [0] * n + [-1], [1] + [0] * 2 * d, bounds + [(0, None)] * 2 * d)


def _float_solution(dataset: Dataset, norm: str) -> Floats:
    """A guess in the unit ball, on a coarse grid so that exact pivots stay small."""
    x, d = dataset.floats, dataset.d
    if x.size <= _SMALL_CELLS:
        return np.zeros(d)
    from scipy.optimize import linprog

    program = _program(x / np.abs(x).max(), norm)
    cost, limits = -np.array(program.c), -np.array(program.b)
    z = linprog(cost, -program.a, limits, bounds=program.bounds).x
    if z is None:
        return np.zeros(d)
    w = np.clip(z[1:], -1, 1) if norm == "linf" else z[1 : d + 1] - z[d + 1 :]
    if norm == "l1":
        w /= max(np.abs(w).sum(), 1) * (1 + 1 / _GRID)
    return np.trunc(w * _GRID) / _GRID


def _exact_solution(
    rows: IntegerRows, norm: str, working: list[int], guess: Floats
) -> tuple[list[fmpq], dict[int, Fraction]]:
    """On these rows only: w with least margin 1, and p."""
    x, d = rows.dataset.integers[working] * rows.multipliers, rows.dataset.d
    parts = guess if norm == "linf" else np.maximum(np.append(guess, -guess), 0)
    least = min(x @ np.array([rational(float(value)) for value in guess], object))
    (gamma, *z), y = _program(x, norm).solve([least, *(rational(float(part)) for part in parts)])
    w = z if norm == "linf" else [up - down for up, down in zip(z[:d], z[d:], strict=True)]
    weights = {working[i]: fraction(value) for i, value in y.items() if i < len(working)}
    return [value * rows.denominator / gamma for value in w], weights
