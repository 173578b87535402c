"""The point of the rows' convex hull nearest the origin, exactly.

Minimise ‖Xᵀu‖² + (1 - Σu)² over u ≥ 0 and let ρ = 1 - Σu. If ρ = 0, u is a convex combination of
the rows that vanishes: no w separates them. Otherwise α = u/ρ is a dual and ŵ = Xᵀα.

The method is Lawson and Hanson's for non-negative least squares (here it is Wolfe's): add the
row of least margin, solve (XXᵀ + 11ᵀ)u = 1 on the active rows, and drop those whose weight would
turn negative. In exact arithmetic the active rows stay affinely independent and Σu grows at every
step, so it ends, ties or not. Exact steps are dear on large data, so there it starts from a guess
made in float64 and improved in rounded high precision. No answer rests on that guess.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb_mat, fmpq, fmpq_mat, fmpz_mat

from asymptotics.errors import InputError
from asymptotics.numerics.exact import column, independent_rows, rational
from asymptotics.numerics.precision import precision
from asymptotics.predict.references.geometry.exact import IntegerRows

Weights: TypeAlias = dict[int, fmpq]
Solver: TypeAlias = Callable[[fmpz_mat], list[fmpq]]

MAX_ACTIVE_ROWS = 500
_SMALL_SIDE = 32  # up to this many rows or columns, no guess is quicker than importing SciPy
_ROUNDED_SLACK = 1e-40
_LEAST_BATCH, _MOST_ROUNDS = 200, 100


class Nearest(NamedTuple):
    """ŵ and a dual on independent rows; or None, and convex weights that sum the rows to zero."""

    w: fmpq_mat | None
    weights: Weights


def nearest_point(rows: IntegerRows) -> Nearest:
    large = min(rows.dataset.n, rows.dataset.d) > _SMALL_SIDE
    guess = _rounded_steps(rows, _float_guess(rows)) if large else {}
    u = _settle(rows, _affinely_independent(rows, guess), _solve_exactly)
    while rho := 1 - sum(u.values(), fmpq()):
        w = _predictor(rows, u, rho)
        entering = rows.violator(w, 0)
        if entering is None:
            return Nearest(w, {n: weight * rows.denominator**2 / rho for n, weight in u.items()})
        u = _settle(rows, u | {entering: fmpq()}, _solve_exactly)
    return Nearest(None, u)


def _float_guess(rows: IntegerRows) -> Weights:
    """Non-negative least squares on a working set, to which the rows of least margin are added."""
    from scipy.optimize import nnls

    dataset, x = rows.dataset, rows.dataset.matrix
    scale, batch = np.abs(x.values).max() or 1, max(dataset.d, _LEAST_BATCH)
    working = np.arange(0, dataset.n, 1 if dataset.pairs is None else dataset.n // batch + 1)
    for _ in range(_MOST_ROUNDS):
        system = np.vstack([x.take(working).written_out().T / scale, np.ones(len(working))])
        try:
            u, _ = nnls(system, np.append(np.zeros(dataset.d), 1))
        except RuntimeError:  # out of iterations
            return {}
        guess = {int(n): rational(float(c)) for n, c in zip(working, u, strict=True) if c > 0}
        rho = 1 - u.sum()
        shortfalls = rho * (1 - 1e-6) - x.margins((system[:-1] @ u)[None])[0] / scale
        shortfalls[working] = 0
        worst = np.argsort(-shortfalls)[: min(batch, np.count_nonzero(shortfalls > 1e-15))]
        if not len(worst):
            break
        working = np.union1d(list(guess), worst)
    return guess


def _rounded_steps(rows: IntegerRows, guess: Weights) -> Weights:
    """The same steps with rounded solves, for as long as they make progress."""
    u = _affinely_independent(rows, guess)
    # A division by zero means that rounding let a dependent row in.
    with precision(192 + 3 * rows.bits), suppress(ZeroDivisionError):
        u = _settle(rows, u, _solve_rounded)
        while (rho := 1 - sum(u.values(), fmpq())) > rational(_ROUNDED_SLACK):
            entering = rows.violator(_predictor(rows, u, rho), _ROUNDED_SLACK)
            if entering is None or entering in u:
                break
            u = _settle(rows, u | {entering: fmpq()}, _solve_rounded)
            if 1 - sum(u.values(), fmpq()) >= rho:
                break
    return u


def _affinely_independent(rows: IntegerRows, u: Weights) -> Weights:
    active = list(u)
    lifted = np.column_stack([rows.dataset.integer_rows(active), np.ones(len(active), object)])
    return {active[i]: u[active[i]] for i in independent_rows(lifted)}


def _settle(rows: IntegerRows, u: Weights, solve: Solver) -> Weights:
    """Move towards the minimum over the active rows, dropping each whose weight reaches zero."""
    if len(u) > MAX_ACTIVE_ROWS:
        raise InputError(
            f"{rows.dataset.name}: the margin rests on about {len(u)} independent rows or more; "
            f"the limit for exact geometry is {MAX_ACTIVE_ROWS}"
        )
    while u:
        x, k = rows.matrix(list(u)), len(u)
        goal = dict(zip(u, solve(x * x.transpose() + fmpz_mat(k, k, [1] * k**2)), strict=True))
        blocked = [u[n] / (u[n] - goal[n]) for n in u if goal[n] < 0]
        if not blocked:
            return {n: weight for n, weight in goal.items() if weight}
        step = min(blocked)
        moved = {n: u[n] + step * (goal[n] - u[n]) for n in u}
        u = {n: weight for n, weight in moved.items() if weight > 0 or goal[n] > 0}
    return u


def _predictor(rows: IntegerRows, u: Weights, rho: fmpq) -> fmpq_mat:
    return rows.matrix(list(u)).transpose() * column(u.values()) * (rows.denominator / rho)


def _solve_exactly(gram: fmpz_mat) -> list[fmpq]:
    return fmpq_mat(gram).solve(column([1] * gram.nrows())).entries()


def _solve_rounded(gram: fmpz_mat) -> list[fmpq]:
    ones = arb_mat(column([1] * gram.nrows()))
    return list(map(rational, arb_mat(gram).solve(ones, algorithm="approx").entries()))
