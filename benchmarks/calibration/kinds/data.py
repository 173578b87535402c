"""Data that is not generic: degenerate, tied, with κ zero or tiny, or badly scaled."""

from dataclasses import replace
from fractions import Fraction

from benchmarks.calibration import tails
from benchmarks.calibration.claims import Claim, draw_claims, fact
from benchmarks.calibration.datasets import SHAPES, Data, draw_data, mixture, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import Law, by_name, power_laws
from benchmarks.calibration.problem import Problem, flow_options, known_step


def power_problem(draw: Draw, tail: tails.PowerTail, data: Data, options: dict) -> Problem:
    """One layer under `gd` or `flow`, on data with no degenerate support."""
    laws = power_laws(tail, data.geometry(), known_step(options))
    options = {**options, "w0": data.given_start()}
    claims = draw_claims(draw, laws)
    return Problem(tail, data.given_rows(), options, claims, laws.get("margin_gap"))


def degenerate(draw: Draw) -> Problem:
    """A row lies on the margin, but outside the other supports' span, so its multiplier is 0.

    It pushes w out of that span: to a constant if ν > 1, and else as far as log(s)/f′(g).
    """
    tail = draw.choice(tails.POWERS)
    weights = [Fraction(1)] if draw.one_in(4) else unequal_weights(draw)
    data = draw_data(draw, weights, "leftover start")
    row = mixture(draw, data)
    row[-1] = draw.tenths(1, 10)
    data = data.with_row(row)
    options = {**flow_options(draw), "w0": data.given_start()}
    laws = power_laws(tail, data.geometry(), known_step(options))
    if tail.nu <= 1:
        laws |= by_name(Law("angle", None, (0, -1, 1)))
        if len(weights) == 1:
            laws |= by_name(Law("margin_gap", None, (0, -2, 2)))
    return Problem(tail, data.given_rows(), options, draw_claims(draw, laws), laws["margin_gap"])


def tied(draw: Draw) -> Problem:
    """A duplicate or a mixture of supports makes α not unique; or a row is just off the margin."""
    data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES))
    for _ in range(draw.integer(1, 2)):
        tie = draw.choice(["duplicate", "mixture", "near"])
        row = draw.choice(data.supports()) if tie == "duplicate" else mixture(draw, data)
        if tie == "near":
            row = row * (1 + draw.magnitude((-20, -3), wide=(-80, -2)))
        data = data.with_row(row)
    return power_problem(draw, draw.choice(tails.POWERS), data, flow_options(draw))


def kappa_zero(draw: Draw) -> Problem:
    """With equal multipliers, w's part inside the span nears ŵ faster than any power of 1/log t."""
    count = draw.integer(1, 3)
    data = draw_data(draw, [Fraction(1)] * count, draw.choice(SHAPES[count == 1 :]))
    problem = power_problem(draw, draw.choice(tails.POWERS), data, flow_options(draw))
    if problem.gap_law:
        return problem
    faster = fact("faster than 1/log t", "margin_gap = o(1/log(t))")
    generic = Claim("the generic order", "margin_gap = Omega(1/log(t))", False)
    return replace(problem, claims=[*problem.claims, faster, generic])


def kappa_tiny(draw: Draw) -> Problem:
    """One multiplier is larger by a tiny share. κ is about as small, but not zero."""
    weights = [Fraction(1)] * draw.integer(2, 3)
    weights[0] += draw.magnitude((-40, -3), wide=(-80, -2))
    data = draw_data(draw, weights, draw.choice(SHAPES[:2]))
    tail = draw.choice(tails.POWERS)
    problem = power_problem(draw, tail, data, flow_options(draw))
    # For every tail here the gap is at least of the order 1/log t, since κ > 0.
    faster = Claim("the order for κ = 0", "margin_gap = o(1/log(t))", False)
    return replace(problem, claims=[*problem.claims, faster])


def badly_scaled(draw: Draw) -> Problem:
    """All columns are very large or very small, or one column is."""
    data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES[:2]))
    columns = len(data.start)
    if draw.one_in(2):
        factors = [Fraction(1)] * columns
        factors[draw.integer(0, columns - 1)] = Fraction(10) ** draw.exponent((-4, 3), (-12, 6))
    else:
        factors = [Fraction(10) ** draw.exponent((-9, 9), wide=(-40, 40))] * columns
    return power_problem(draw, draw.choice(tails.POWERS), data.scaled(factors), flow_options(draw))
