"""Other ways to train with `gd` and `flow`: deep networks, far starts and extreme steps."""

from dataclasses import replace
from fractions import Fraction

from benchmarks.calibration import tails
from benchmarks.calibration.claims import draw_claims, limit_and_mutants
from benchmarks.calibration.datasets import SHAPES, draw_data, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.kinds.data import power_problem
from benchmarks.calibration.kinds.losses import LONGEST_POLYNOMIAL
from benchmarks.calibration.laws import by_name, in_log_t, polynomial_limit, power_laws
from benchmarks.calibration.problem import Problem, flow_options

DEEP_TAILS = (tails.EXPONENTIAL, tails.LOGISTIC, tails.SQUARE, tails.SQUARE_ROOT)
LARGEST_F = 16
"""The library refuses a start at which f exceeds 1e18, so margins stay near 10^(16/ν) or below."""


def draw_network(draw: Draw) -> dict[str, int]:
    return {"depth": draw.integer(2, 4), "width": draw.integer(1, 3), "seed": draw.integer(0, 999)}


def depth(draw: Draw) -> Problem:
    """‖w‖ and the term γκ/(g f′) are as for one layer.

    If the data does not span the space, the start leaves an angle of order g^(−1/L), and so a
    term of order g^(−2/L) in the gap. Theorem 4 is false where that term exceeds its bound.
    """
    network = draw_network(draw)
    layers = network["depth"]
    if draw.one_in(8):
        return _deep_polynomial(draw, network)
    tail, spanning = draw.choice(DEEP_TAILS), not draw.one_in(3)
    weights = [Fraction(1)] if not spanning and draw.one_in(4) else unequal_weights(draw)
    data = draw_data(draw, weights, "spanning" if spanning else "leftover start")
    options = {**flow_options(draw), **network}
    one_layer = power_laws(tail, replace(data.geometry(), leftover=0))
    laws = {name: law for name, law in one_layer.items() if name != "angle"}
    built_in = {}
    if not spanning:
        power = -1 / (layers * tail.nu)
        laws |= by_name(in_log_t("angle", None, max(power, -1) if len(weights) > 1 else power))
        if 2 * power >= -1 or len(weights) == 1:
            laws |= by_name(in_log_t("margin_gap", None, 2 * power))
        built_in["theorem-4"] = Fraction(2, layers) >= min(tail.nu, 1)
    claims = draw_claims(draw, laws)
    return Problem(tail, data.given_rows(), options, claims, laws["margin_gap"], built_in=built_in)


def _deep_polynomial(draw: Draw, network: dict) -> Problem:
    """At any depth the direction is at rest where ∇L is parallel to w, so its limit is the same."""
    data = draw_data(draw, unequal_weights(draw), "spanning")
    gap, _ = polynomial_limit(tails.INVERSE_SQUARE, data)
    options = {**flow_options(draw, LONGEST_POLYNOMIAL), **network}
    claims = limit_and_mutants(gap, draw.choice([1, -1]))
    return Problem(tails.INVERSE_SQUARE, data.given_rows(), options, claims)


def far_start(draw: Draw) -> Problem:
    """The laws depend on the start only through ρ⊥."""
    where = draw.choice(["outside the span", "separating", "misclassifying"])
    tail = draw.choice(tails.BOUNDED_GRADIENT if where == "misclassifying" else tails.POWERS)
    if where == "outside the span":
        weights = [Fraction(1)] if draw.one_in(3) else unequal_weights(draw)
        data = draw_data(draw, weights, "leftover start")
        start = data.start.copy()
        start[-1] = draw.magnitude((2, 25), wide=(1, 70))
    else:
        data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES[:2]))
        start, most = data.start.copy(), int(LARGEST_F / max(tail.nu, 1))
        # The supports' other entries are below 2, so this first entry decides each margin's sign.
        start[0] = draw.integer(3, 9) * (1 if where == "separating" else -1)
        start[: data.span] *= Fraction(10) ** draw.exponent((1, most // 2), wide=(1, most - 1))
    return power_problem(draw, tail, replace(data, start=start), flow_options(draw))


def extreme_step(draw: Draw) -> Problem:
    """The step shifts log t by log η, so it changes only the law of the loss."""
    if draw.one_in(2):
        tail, step = draw.choice(tails.BOUNDED_GRADIENT), draw.magnitude((1, 4), wide=(0, 8))
    else:
        tail, step = draw.choice(tails.POWERS), draw.magnitude((-100, -3), wide=(-290, -3))
    data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES[:2]))
    return power_problem(draw, tail, data, {**flow_options(draw), "optimizer": "gd", "step": step})
