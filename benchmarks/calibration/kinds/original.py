"""One layer, a fixed step, a super-polynomial tail and well-scaled data.

These were the benchmark's first problems. Keep the order of the draws: each seed must give the
problem that it always has, so that results can be compared between versions of the library.
"""

import math
from fractions import Fraction

import numpy as np

from benchmarks.calibration import tails
from benchmarks.calibration.claims import law_and_mutants
from benchmarks.calibration.datasets import Geometry
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import log_power_laws, power_laws
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.tails import LogPowerTail, PowerTail

TAILS = (
    tails.EXPONENTIAL,
    tails.SQUARE,
    tails.CUBE,
    tails.SQUARE_ROOT,
    PowerTail("u**(1/3)", nu=Fraction(1, 3)),
    tails.THREE_HALVES,
    PowerTail("u**(2/3)/2", a=1 / 2, nu=Fraction(2, 3)),
    PowerTail("u+sqrt(u)"),
    PowerTail("u**2+u", nu=Fraction(2)),
    PowerTail("u+3*log(u)"),
    tails.LOGISTIC,
    tails.FOCAL,
    LogPowerTail("log(u)**3", nu=Fraction(3)),
)
SHAPES = ("spanning", "leftover start", "pushed off the span", "one support", "near-tie")


def original(draw: Draw) -> Problem:
    shape, short = draw.in_turn(SHAPES), draw.in_turn([False, False, False, True])
    for _ in draw.attempts():
        tail = draw.choice(TAILS)
        rows, start, geometry = _draw_data(draw, shape)
        laws = (power_laws if isinstance(tail, PowerTail) else log_power_laws)(tail, geometry)
        if known := {name for name, law in laws.items() if law.constant}:
            break
    # The norm is the easy one, so it is used only where nothing else is known.
    name = draw.choice(sorted(known - {"norm"}) or ["norm"])
    options = {"optimizer": draw.choice(["gd", "flow"]), "w0": start, "digits": None, "timeout": 60}
    if short:
        options["log_until"] = f"{10 ** draw.uniform(0.7, 5.5):.3g}"
    claims = law_and_mutants(laws[name], draw.choice([-1, 1]))
    return Problem(tail, rows, options, claims, laws.get("margin_gap"))


def _draw_supports(draw: Draw, count: int) -> np.ndarray:
    """Independent rows, in tenths, that are all supports with clearly unequal dual weights."""
    for _ in draw.attempts():
        tenths = np.array([[draw.integer(-15, 15) for _ in range(count)] for _ in range(count)])
        tenths[:, 0] = [draw.integer(5, 19) for _ in range(count)]
        gram = tenths @ tenths.T / 100
        if np.linalg.cond(gram) < 100:
            alpha = np.linalg.solve(gram, np.ones(count))
            if alpha.min() > 0.03 * alpha.max() and (count == 1 or alpha.min() < 0.9 * alpha.max()):
                break
    return tenths


def _draw_data(draw: Draw, shape: str) -> tuple[list, list, Geometry]:
    """Other rows are θ times a mixture of the supports, so their margins are exactly θ."""
    count = 1 if shape == "one support" else draw.integer(2, 3)
    spare = shape not in ("spanning", "near-tie")
    tenths = _draw_supports(draw, count)
    supports = [[Fraction(int(x), 10) for x in row] + [Fraction(0)] * spare for row in tenths]
    excesses = [Fraction(draw.integer(10, 149), 100)]
    if shape == "near-tie":
        excesses.append(Fraction(draw.integer(1, 9), 10 ** draw.exponent((3, 10), wide=(3, 30))))
    rows = list(supports)
    for excess in excesses:
        mixture = [draw.integer(1, 8) for _ in range(count)]
        row = list(np.array(mixture) @ np.array(supports) * (1 + excess) / sum(mixture))
        if shape == "pushed off the span":
            row[-1] = draw.tenths(1, 9)
        rows.append(row)
    start = [draw.tenths(0, 9) for _ in range(count)]
    if spare:  # small, so that its term may take over late
        start.append(Fraction(draw.integer(1, 9), 10 ** draw.exponent((1, 4), wide=(1, 30))))
    leftover = None if shape == "pushed off the span" else float(start[-1]) if spare else 0.0
    return rows, start, _geometry(tenths / 10, leftover)


def _geometry(x: np.ndarray, leftover: float | None) -> Geometry:
    alpha = np.linalg.solve(x @ x.T, np.ones(len(x)))
    gamma, p = alpha.sum() ** -0.5, alpha / alpha.sum()
    kappa = -(p @ np.log(p)) + math.log(p.max())
    w_tilde, unit = np.linalg.solve(x, -np.log(alpha)), gamma * x.T @ alpha
    residual_across = np.linalg.norm(w_tilde - (w_tilde @ unit) * unit)
    return Geometry(float(gamma), float(kappa), float(residual_across), leftover)
