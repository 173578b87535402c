"""The point of the rows' convex hull nearest the origin, exactly.

Minimise ‖Xᵀu‖² + (1 - Σu)² over u ≥ 0 and let ρ = 1 - Σu. If ρ = 0, u is a convex combination of
the rows that vanishes: no w separates them. Otherwise α = u/ρ is a dual and ŵ = Xᵀα.

The method is Lawson and Hanson's for non-negative least squares (here it is Wolfe's): add the
row of least margin, solve (XXᵀ + 11ᵀ)u = 1 on the active rows, and drop those whose weight would
turn negative. In exact arithmetic the active rows stay affinely independent and Σu grows at every
step, so it ends, ties or not. Exact steps are slow on large data, so there it starts from a guess
made in float64, and improved in rounded high precision if floats cannot decide.

With very many supports the exact α has hundreds of thousands of digits. There it is enclosed in
balls instead, which still proves which rows the supports are, unless a row ties with the margin.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb, arb_mat, fmpq, fmpz_mat

from asymptotics.data.integers import Column, Integers
from asymptotics.data.rank import independent
from asymptotics.errors import InputError
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.exact import column, rational
from asymptotics.numerics.precision import balls, precision
from asymptotics.numerics.threads import WORTH_KEEPING, one_thread
from asymptotics.predict.references.geometry.exact import IntegerRows, Vector
from asymptotics.predict.references.geometry.span import RowSpan

Weights: TypeAlias = dict[int, fmpq]
Solver: TypeAlias = Callable[[fmpz_mat], list[fmpq]]

MAX_ACTIVE_ROWS = 2500
MOST_EXACT = 500
"""With more independent supports than this, α is enclosed if it can be."""
ENCLOSURE_BITS = 600
_SMALL_SIDE = 32  # up to this many rows or columns, no guess is quicker than importing SciPy
_MANY_ROWS = 20_000
_ROUNDED_SLACK = 1e-40


class Nearest(NamedTuple):
    """ŵ and a dual on independent rows; or None, and convex weights that sum the rows to zero."""

    w: Vector | None
    weights: Weights
    error: float = 0
    """If they are enclosed: a bound on the relative error of each weight, and of ŵ in length."""
    supports: tuple[int, ...] = ()
    """Likewise."""


def nearest_point(rows: IntegerRows) -> Nearest:
    dataset, u = rows.dataset, Weights()
    if min(dataset.n, dataset.d) > _SMALL_SIDE or dataset.n > _MANY_ROWS:
        from asymptotics.predict.references.geometry.guess import guess_supports

        with one_thread(WORTH_KEEPING):
            weights, is_clear = guess_supports(dataset, MAX_ACTIVE_ROWS)
        _require_few(rows, len(weights))
        total = rational(sum(weights.values())) + rows.denominator**2
        u = {n: rational(x) / total for n, x in weights.items()}
        u = u if is_clear else _rounded_steps(rows, u)
        if len(u) > MOST_EXACT and (enclosed := _enclosed(rows, list(u))) is not None:
            return enclosed
        u = u if is_clear else _affinely_independent(rows, u)
    return exact_steps(rows, u)


def exact_steps(rows: IntegerRows, u: Weights) -> Nearest:
    """From positive weights on affinely independent rows."""
    u = _settle(rows, u, _solve_exactly)
    while rho := _rest(u):
        w = rows.combination(u, rows.denominator**2 / rho)
        entering = rows.violator(w, 0)
        if entering is None:
            return Nearest(w, {n: weight * rows.denominator**2 / rho for n, weight in u.items()})
        u = _settle(rows, u | {entering: fmpq()}, _solve_exactly)
    return Nearest(None, u)


def _rest(u: Weights) -> fmpq:
    """ρ."""
    above, below = Vector.of(u.values())
    return 1 - fmpq(above.sum(), below)


def _enclosed(rows: IntegerRows, active: list[int]) -> Nearest | None:
    """If balls prove that the supports are these rows and their copies."""
    span = RowSpan(rows, active)
    if span.rank < len(active) or not span.least_eigenvalue:
        return None
    with precision(ENCLOSURE_BITS):
        alpha, _, residual = span.refined(balls([1] * len(active)), arb(2) ** -ENCLOSURE_BITS)
    residual, least = float(residual) + 1e-300, span.least_eigenvalue
    if not (smallest := float(alpha.min())) * least > 1e100 * residual:
        return None
    weights = dict(zip(active, map(rational, alpha), strict=True))
    w, moved = rows.combination(weights), 2 * residual / least**0.5
    close = np.flatnonzero(rows.excess(w) <= moved * rows.dataset.matrix.lengths).tolist()
    if not set(rows.originals([*active, *close])) <= set(active):
        return None
    error = max(2 * residual / (least * smallest), moved / float(alpha.sum()) ** 0.5)
    return Nearest(w, weights, error, tuple(close))


def _rounded_steps(rows: IntegerRows, guess: Weights) -> Weights:
    """The same steps with rounded solves, for as long as they make progress."""
    u = _affinely_independent(rows, guess)
    # A division by zero means that rounding let a dependent row in.
    with precision(192 + 3 * rows.bits), suppress(ZeroDivisionError):
        u = _settle(rows, u, _solve_rounded)
        while (rho := _rest(u)) > rational(_ROUNDED_SLACK):
            w = rows.combination(u, rows.denominator**2 / rho)
            entering = rows.violator(w, _ROUNDED_SLACK)
            if entering is None or entering in u:
                break
            u = _settle(rows, u | {entering: fmpq()}, _solve_rounded)
            if _rest(u) >= rho:
                break
    return u


def _affinely_independent(rows: IntegerRows, u: Weights) -> Weights:
    if not (active := list(u)):
        return u
    columns = [*rows.dataset.part(active).columns(), Column(np.ones(len(active), int))]
    lifted = Integers.of_columns(columns, len(active))
    return {active[i]: u[active[i]] for i in independent(lifted)}


def _require_few(rows: IntegerRows, count: int) -> None:
    if count > MAX_ACTIVE_ROWS:
        raise InputError(
            f"{rows.dataset.name}: the margin rests on about {count:,} independent rows or more; "
            f"the limit for exact geometry is {MAX_ACTIVE_ROWS:,}"
        )


def _settle(rows: IntegerRows, u: Weights, solve: Solver) -> Weights:
    """Move towards the minimum over the active rows, dropping each whose weight reaches zero."""
    _require_few(rows, len(u))
    while u:
        check_time()
        k = len(u)
        gram = rows.kernel(list(u)) + fmpz_mat(k, k, [1] * k**2)
        goal = dict(zip(u, solve(gram), strict=True))
        blocked = [u[n] / (u[n] - goal[n]) for n in u if goal[n] < 0]
        if not blocked:
            return {n: weight for n, weight in goal.items() if weight}
        step = min(blocked)
        moved = {n: u[n] + step * (goal[n] - u[n]) for n in u}
        u = {n: weight for n, weight in moved.items() if weight > 0 or goal[n] > 0}
    return u


def _solve_exactly(gram: fmpz_mat) -> list[fmpq]:
    return gram.solve(fmpz_mat(gram.nrows(), 1, [1] * gram.nrows())).entries()


def _solve_rounded(gram: fmpz_mat) -> list[fmpq]:
    ones = arb_mat(column([1] * gram.nrows()))
    return list(map(rational, arb_mat(gram).solve(ones, algorithm="approx").entries()))
