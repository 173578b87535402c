"""The max margin in a norm: γ = max over ‖w‖ ≤ 1 of min x_n·w = min over convex p of ‖Xᵀp‖_*.

A w and a p that give the same value prove each other optimal. For the 1-norm and the max-norm this
is a linear program. It is solved in floats on a working set of rows, then exactly on the rows that
look tight, and again with any other row that the answer leaves below γ. Its variables are γ and
then w; in the 1-norm, γ and the two signed parts of w.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb, ctx, fmpq

from asymptotics.data.dataset import Dataset
from asymptotics.data.rank import rank
from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.exact import fraction, rational
from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.numerics.worker import interruptible
from asymptotics.predict.references import Reference
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.geometry.exact import IntegerRows, Vector
from asymptotics.predict.references.simplex import BasisGuess, Bounds, LinearProgram
from asymptotics.problem.norms import L1, L2, LINF, Norm

_SMALL_CELLS = 200  # up to here, pivoting from zero is quicker than importing SciPy
_LONG_CELLS = 100_000
_BATCH = 300

_GRID = 2**40
_ZERO = 1e-9
"""Below this a slack, a multiplier or a reduced cost in floats is taken for zero."""


@dataclass(frozen=True)
class MaxMargin(Reference):
    """`w` is a shortest vector with every x_n·w ≥ 1; `weights` is the dual p, by row index."""

    norm: Norm
    w: tuple[Fraction, ...] = field(repr=False)
    weights: Mapping[int, Fraction] = field(repr=False)
    is_unique: bool
    """Whether it is shown that no other w is as short."""

    def gamma(self) -> arb:
        """1/‖w‖, at the current precision."""
        if ctx.prec not in self._gammas:
            self._gammas[ctx.prec] = 1 / self.norm.of(balls(self.w))
        return self._gammas[ctx.prec]

    def direction(self) -> Array:
        return balls(self.w) * self.gamma()

    def gap(self) -> arb:
        return arb(0)

    @cached_property
    def _gammas(self) -> dict[int, arb]:
        return {}


class EuclideanMargin(MaxMargin):
    """Its exact numbers may be very long, so they are formed only if they are asked for."""

    norm, is_unique = L2, True

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry

    @cached_property
    def w(self) -> tuple[Fraction, ...]:
        return self._geometry.w_exact

    @cached_property
    def weights(self) -> Mapping[int, Fraction]:
        total = sum(self._geometry.multipliers.values())
        return {n: alpha / total for n, alpha in self._geometry.multipliers.items()}

    def gamma(self) -> arb:
        return self._geometry.gamma()

    def direction(self) -> Array:
        return self._geometry.w_hat() * self.gamma()


class _FloatSolution(NamedTuple):
    working: list[int]
    w: Floats
    """In the unit ball, on a coarse grid so that exact pivots stay small."""
    basis: BasisGuess | None = None


def max_margin(geometry: Geometry, norm: Norm) -> MaxMargin:
    if norm is L2:
        return EuclideanMargin(geometry)
    dataset, order = geometry.dataset, np.argsort(geometry.excess, kind="stable")
    first = order[: 2 * len(geometry.supports) + _BATCH]
    with precision(64):
        scale = float(geometry.gamma())
    is_long = dataset.n * dataset.d > _LONG_CELLS
    return interruptible(_max_margin, dataset, norm, first, scale, is_long=is_long)


def _max_margin(dataset: Dataset, norm: Norm, first: Array, scale: float) -> MaxMargin:
    """`first` has rows that are likely to be tight, and `scale` is roughly γ."""
    rows, guess = IntegerRows(dataset), _float_solution(dataset, norm, first, scale)
    while True:
        w, p = _exact_solution(rows, norm, guess)
        excess = rows.excess(Vector.of(w))
        short = [int(n) for n in np.argsort(excess)[: dataset.d] if excess[n] < 0]
        if not short:
            return MaxMargin(norm, tuple(map(fraction, w)), p, _is_unique(rows, norm, p))
        guess = _FloatSolution(guess.working + short, guess.w)


def _is_unique(rows: IntegerRows, norm: Norm, p: Mapping[int, Fraction]) -> bool:
    """Every optimal w has margin 1 on the rows of p, and Xᵀp fixes some of its entries."""
    sizes = np.abs(rows.combination({n: rational(x) for n, x in p.items()}).above)
    free = np.flatnonzero(sizes == (0 if norm is LINF else sizes.max()))
    return len(free) <= len(p) and rank(rows.dataset.part(list(p)).take_columns(free)) == len(free)


def _bounds(norm: Norm, d: int) -> list[Bounds]:
    return [(None, None), *([(-1, 1)] * d if norm is LINF else [(0, None)] * (2 * d))]


def _float_solution(dataset: Dataset, norm: Norm, working: Array, scale: float) -> _FloatSolution:
    x, d = dataset.matrix, dataset.d
    if dataset.n * d <= _SMALL_CELLS:
        return _FloatSolution(list(range(min(d + 1, dataset.n))), np.zeros(d))
    while (found := _by_highs(x.take(working), norm, scale)) is not None:
        w, basis = found
        margins = x.margins(w[None])[0]
        others = np.setdiff1d(np.argsort(margins)[: len(working) + _BATCH], working, True)
        if not len(others) or margins[others[0]] >= margins[working].min():
            w /= max(np.abs(w).sum(), 1) * (1 + 1 / _GRID) if norm is L1 else 1
            return _on_tight_rows(working, np.trunc(w * _GRID) / _GRID, basis)
        working = np.append(working, others[:_BATCH])
    return _FloatSolution(working[: d + 1].tolist(), np.zeros(d))


def _on_tight_rows(working: Array, w: Floats, basis: BasisGuess) -> _FloatSolution:
    """The row after those of `working` is the bound on the 1-norm."""
    kept = sorted({*basis.rows, *basis.other_rows} - {len(working)}) or [0]
    place = {old: new for new, old in enumerate([*kept, len(working)])}
    rows, other_rows = ([place[i] for i in each] for each in basis[:2])
    return _FloatSolution(working[kept].tolist(), w, BasisGuess(rows, other_rows, *basis[2:]))


def _by_highs(x: RowMatrix, norm: Norm, scale: float) -> tuple[Floats, BasisGuess] | None:
    from scipy import sparse
    from scipy.optimize import linprog

    d, rows = len(x.used), x.sparse() / scale
    parts = rows if norm is LINF else sparse.hstack([rows, -rows])
    a = sparse.hstack([np.ones((rows.shape[0], 1)), -parts])
    a = a if norm is LINF else sparse.vstack([a, np.append(0, np.ones(2 * d))[None]])
    cost, limits = -np.eye(1, a.shape[1])[0], np.eye(1, a.shape[0], rows.shape[0])[0]
    found = linprog(cost, a, limits, bounds=_bounds(norm, d))
    if found.x is None:
        return None
    z, weights = found.x, -found.ineqlin.marginals
    inside = np.minimum(found.lower.residual, found.upper.residual) > 0
    sizes = abs(a).T @ weights
    costless = np.abs(found.lower.marginals + found.upper.marginals) <= _ZERO * sizes
    carrying, tight = weights > _ZERO * weights.max(), found.slack < _ZERO * z[0]
    sets = carrying, tight & ~carrying, inside, costless & ~inside & (sizes > 0)
    w = np.clip(z[1:], -1, 1) if norm is LINF else z[1 : d + 1] - z[d + 1 :]
    return w, BasisGuess(*(np.flatnonzero(each).tolist() for each in sets))


def _exact_solution(
    rows: IntegerRows, norm: Norm, guess: _FloatSolution
) -> tuple[list[fmpq], dict[int, Fraction]]:
    """On the working rows only: w with least margin 1, and p."""
    working, d = guess.working, rows.dataset.d
    x = rows.dataset.integer_rows(working) * rows.multipliers
    a = np.hstack([np.full((len(x), 1), -1, object), *([x] if norm is LINF else [x, -x])])
    a = a if norm is LINF else np.vstack([a, np.array([0] + [-1] * (2 * d), object)])
    program = LinearProgram(a, [0] * len(x) + ([-1] if norm is L1 else []), _bounds(norm, d))
    parts = guess.w if norm is LINF else np.maximum(np.append(guess.w, -guess.w), 0)
    margins, one = rows.margins(Vector.of(map(rational, guess.w.tolist())), working)
    start = [fmpq(min(margins) * rows.denominator, one), *map(rational, parts.tolist())]
    (gamma, *z), y = program.solve(start, guess.basis)
    w = z if norm is LINF else [up - down for up, down in zip(z[:d], z[d:], strict=True)]
    weights = {working[i]: fraction(value) for i, value in y.items() if i < len(working)}
    factor = rows.denominator / gamma
    return [value * factor for value in w], weights
