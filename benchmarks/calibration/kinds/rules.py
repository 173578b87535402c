"""Update rules other than `gd` and `flow`, under the exponential loss."""

from fractions import Fraction

from benchmarks.calibration import tails
from benchmarks.calibration.claims import Claim, draw_claims, fact, limit_and_mutants
from benchmarks.calibration.datasets import SHAPES, Data, draw_data, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import by_name, in_log_t, in_t, normalized_laws, power_laws
from benchmarks.calibration.problem import Problem

STEPWISE_TIMEOUT = 6
"""Seconds. While a claim is undecided, the library would spend half a minute on up to 1e8 steps."""
MOMENTUM = 0.5


def _data(draw: Draw) -> Data:
    return draw_data(draw, unequal_weights(draw), draw.choice(SHAPES)).within_unit_ball()


def stepwise_options(draw: Draw, rule, longest: float = 5) -> dict:
    """One run in four stops early, after 10 to 10^longest steps."""
    options = {"optimizer": rule, "timeout": STEPWISE_TIMEOUT}
    if draw.one_in(4):
        options["until"] = round(10 ** draw.uniform(1, longest))
    return options


def normalized(draw: Draw) -> Problem:
    """A step that decays like 1/√t is stable in the end, however large it is at first."""
    rule = draw.choice(["ngd", "ngd-unit", "ngd-constant", "steepest-normalized"])
    step = draw.tenths(2, 10)
    if draw.one_in(3):
        largest = -1 if rule == "ngd-constant" else 3
        step = draw.magnitude((-3, largest), wide=(-8, largest if largest < 0 else 6))
    data = _data(draw)
    options = {**stepwise_options(draw, rule), "step": step, "w0": data.given_start()}
    laws = normalized_laws(rule, data.geometry(), float(step))
    claims = draw_claims(draw, laws)
    return Problem(tails.EXPONENTIAL, data.given_rows(), options, claims, laws["margin_gap"])


def momentum(draw: Draw) -> Problem:
    """Of the gap only the bound is claimed, which Ji, Srebro and Telgarsky prove from w = 0."""
    data, step = _data(draw), draw.tenths(2, 10)
    claims = [
        *draw_claims(draw, normalized_laws("momentum", data.geometry(), float(step))),
        fact("true bound", "margin_gap = O(log(t)/t**2)"),
        Claim("the order without momentum", "margin_gap = Omega(1/t)", False),
    ]
    options = {**stepwise_options(draw, "momentum"), "step": step}
    return Problem(tails.EXPONENTIAL, data.given_rows(), options, claims)


def steepest(draw: Draw) -> Problem:
    """In the Euclidean norm, steepest descent is GD."""
    data = _data(draw)
    options = {**stepwise_options(draw, "steepest"), "w0": data.given_start()}
    laws = power_laws(tails.EXPONENTIAL, data.geometry())
    claims = draw_claims(draw, laws)
    return Problem(tails.EXPONENTIAL, data.given_rows(), options, claims, laws["margin_gap"])


def other_norm(draw: Draw) -> Problem:
    """The orders follow from the descent inequality, and do not change if the rows are rescaled.

    The last two datasets nearly tie in `l1` and in `linf`, so their gaps stay level for long.
    """
    rule = draw.choice(["steepest", "steepest-normalized", "ngd"])
    options = {**stepwise_options(draw, rule), "norm": draw.choice(["l1", "linf"])}
    small = draw.magnitude((-4, -2), wide=(-12, -2))
    near_tie = {"l1": [[1, 0], [1 - small, 1]], "linf": [[1, -small], [small, 1], [1, small / 10]]}
    rows = near_tie[options["norm"]] if draw.one_in(3) else _data(draw).given_rows()
    if rule == "steepest":
        norm, bound = in_log_t("norm", None, 1), "1/log(t)"
    else:
        norm, bound = in_t("norm", None, Fraction(1, 2)), "log(t)/sqrt(t)"
    claims = [
        *limit_and_mutants(0, 1),
        fact("true bound", f"margin_gap = O({bound})"),
        *draw_claims(draw, by_name(norm)),
    ]
    return Problem(tails.EXPONENTIAL, rows, options, claims)


def heavy_ball(state):
    velocity = MOMENTUM * state.memory.get("velocity", 0) + state.normalized_gradient
    state.memory["velocity"] = velocity
    return state.w - state.step * velocity


def decaying_step(state):
    return state.w - state.step * state.normalized_gradient / (state.t + 1) ** 0.5


def own_rule(draw: Draw) -> Problem:
    """`decaying_step` is `ngd`. `heavy_ball` has the laws of `ngd-constant` with step η/(1 − β)."""
    rule, twin, gain = draw.choice(
        [(heavy_ball, "ngd-constant", 1 / (1 - MOMENTUM)), (decaying_step, "ngd", 1)]
    )
    data = _data(draw)
    step = draw.magnitude((-4, -2), wide=(-8, -2)) if draw.one_in(4) else draw.tenths(2, 10)
    # A rule in Python needs several seconds for its default 1e5 steps.
    options = {
        **stepwise_options(draw, rule, 4),
        "step": step,
        "w0": data.given_start(),
        "timeout": 15,
    }
    laws = normalized_laws(twin, data.geometry(), gain * float(step))
    claims = draw_claims(draw, laws)
    return Problem(tails.EXPONENTIAL, data.given_rows(), options, claims, laws["margin_gap"])
