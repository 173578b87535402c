"""`--target-gap`: when does the margin gap fall below a given number for good?"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.optimize import brentq

from benchmarks.calibration import tails
from benchmarks.calibration.claims import limit_and_mutants
from benchmarks.calibration.datasets import SHAPES, draw_data, mixture, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.kinds.data import power_problem
from benchmarks.calibration.kinds.losses import LONGEST_POLYNOMIAL
from benchmarks.calibration.laws import polynomial_limit
from benchmarks.calibration.problem import Problem, flow_options
from benchmarks.calibration.targets import LOG_INTEGRALS, OrthogonalFlow, time_by_the_law

GD_FOLLOWS_FLOW = 15
"""From this log of flow time, GD with a step below 0.1 is far within the tolerance of the flow."""


def target_gap(draw: Draw) -> Problem:
    return draw.choice([_on_orthogonal_rows, _by_the_law, _never])(draw)


def _on_orthogonal_rows(draw: Draw) -> Problem:
    for _ in draw.attempts():
        tail = draw.choice(list(LOG_INTEGRALS))
        lengths = [draw.choice([1, 2, Fraction(1, 2), 4]) for _ in range(draw.integer(2, 3))]
        margins = [draw.tenths(15, 40) for _ in lengths]
        leftover = draw.magnitude((-1, 1), wide=(-3, 4)) if draw.one_in(2) else 0
        flow = OrthogonalFlow(tail, [*map(float, lengths)], [*map(float, margins)], float(leftover))
        polynomial = isinstance(tail, tails.PolynomialTail)
        near = 10 ** draw.uniform(0.5, 1.3 if polynomial else 7)
        # Below 1e-10 the rounding of float64 would show in the gap.
        if flow.gap(near) > 1e-10 and flow.falls_for_good(near, 200 if polynomial else 100 * near):
            break
    target = f"{flow.gap(near):.6g}"
    log_t = brentq(lambda s: flow.gap(s) - float(target), 0.9 * near, 1.1 * near)
    options = flow_options(draw, LONGEST_POLYNOMIAL if polynomial else 5.5)
    if options["optimizer"] == "gd" and log_t > GD_FOLLOWS_FLOW:
        options["step"] = Fraction(draw.integer(1, 9), 100)
        log_t -= math.log(options["step"])
    else:
        options["optimizer"] = "flow"
    options["w0"] = [*(u / x for u, x in zip(margins, lengths, strict=True)), leftover]
    rows = np.diag([*lengths, 0])[:-1].tolist()
    return Problem(tail, rows, {**options, "target_gap": target}, [], target_log_t=log_t)


def _by_the_law(draw: Draw) -> Problem:
    """The target is so small that log t exceeds 1e5, where the law is accurate to 0.1%."""
    tail = draw.choice([tails.SQUARE, tails.EXPONENTIAL, tails.THREE_HALVES, tails.CUBE])
    data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES[:2]))
    has_degenerate_row = tail.nu >= 2 and len(data.start) > data.span and draw.one_in(2)
    if has_degenerate_row:
        # Every margin starts at 3 or more, and this row leads by 2 or more. Its share of the
        # gradient is below exp(3² − 5²) and falls, so ρ⊥ stays as it was at the start.
        start = data.start * 0
        start[0], start[-1] = Fraction(6), Fraction(draw.integer(2, 4))
        data = replace(data, start=start)
    geometry = data.geometry()
    target = Fraction(f"{geometry.gamma * geometry.kappa:.1e}") * draw.magnitude(
        (-14, -8), (-60, -8)
    )
    problem = power_problem(draw, tail, data, {**flow_options(draw), "target_gap": target})
    if has_degenerate_row:
        row = mixture(draw, data)
        row[-1] = Fraction(1)
        problem = replace(problem, rows=data.with_row(row).given_rows())
    return replace(problem, target_log_t=time_by_the_law(tail, geometry, float(target)))


def _never(draw: Draw) -> Problem:
    """Under a polynomial tail the gap may pass below a target that lies just under its limit."""
    for _ in draw.attempts():
        tail = draw.choice(tails.POLYNOMIALS)
        data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES))
        if gap := polynomial_limit(tail, data)[0]:
            break
    target = f"{gap * (1 - 10 ** draw.uniform(-6 if draw.wide else -3, -0.1)):.9g}"
    options = {**flow_options(draw, LONGEST_POLYNOMIAL), "w0": data.given_start()}
    claims = limit_and_mutants(gap, draw.choice([1, -1]))
    return Problem(
        tail, data.given_rows(), {**options, "target_gap": target}, claims, target_log_t=math.inf
    )
