"""The optimizers that take every step, against their definitions in mpmath."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import count, product

import mpmath
import numba
import numpy as np
import pytest

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.jit import compiled
from asymptotics.numerics.precision import balls, precision, to_mpf
from asymptotics.problem.norms import NORMS
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.rules.default_step import with_defaults
from asymptotics.problem.rules.rule import rule_of
from asymptotics.problem.tail import read_loss, read_tail
from asymptotics.problem.training import Horizon, Problem, Training
from asymptotics.simulate import driver
from asymptotics.simulate.steps.interpreted import InterpretedStepper

mp = mpmath.mp.clone()
mp.dps = 60
ROWS = [["0.3", "0.1", "0"], ["0.05", "0.45", "0"], ["0.4", "0.35", "0.2"], ["0.5", "0.3", "-0.1"]]
DATA = Dataset.from_rows(ROWS, start=["1", "-2", "0.5"])
NAMED = {norm.name: norm for norm in NORMS}
CASES = [
    *product(("ngd", "steepest", "steepest-normalized"), ("l2", "l1", "linf")),
    *product(("ngd-unit", "ngd-constant", "momentum"), ["l2"]),
]
"""The other rules, and the spectral norm, are in `test_optimizers.py`."""
LOSSES = {
    "exp(-u)": (lambda u: mp.exp(-u), lambda u: mp.exp(-u)),
    "5*exp(-2*u)": (lambda u: 5 * mp.exp(-2 * u), lambda u: 10 * mp.exp(-2 * u)),
    "log(1+exp(-u))": (lambda u: mp.log1p(mp.exp(-u)), lambda u: 1 / (1 + mp.exp(u))),
    "Piecewise((2-u, u<1), (1/u, True))": (
        lambda u: 2 - u if u < 1 else 1 / u,
        lambda u: 1 if u < 1 else u**-2,
    ),
}


@cache
def tail_of(loss):
    return NumericTail(read_loss(loss))


def begin(rule, tail, data=DATA, **choices):
    problem = Problem(Objective(tail, data), Training(**choices))
    rule = rule_of(rule).on(problem)
    return driver.Simulation(with_defaults(problem, rule), rule)


def run(rule, steps, loss="exp(-u)", norm="l2", **choices):
    choices = {"digits": 6, "step": Fraction(1, 2), "norm": NAMED[norm], **choices}
    simulation = begin(rule, tail_of(loss), **choices)
    return [point for point in simulation.advance(Horizon(Decimal(steps))) if point]


def by_definition(name, norm, steps, loss="exp(-u)"):
    """Every iterate, with its loss and the dual norm of its gradient."""
    value, pull = LOSSES[loss]
    rows, w, m = mp.matrix(ROWS), mp.matrix([1, -2, 0.5]), mp.matrix(3, 1)
    for t in range(steps + 1):
        total, g = sum(map(value, rows * w)), rows.T * mp.matrix([pull(u) for u in rows * w])
        size = mp.norm(g, {"l2": 2, "l1": mp.inf, "linf": 1}[norm])
        yield w, total, size
        if norm != "l2":
            g = g.apply(lambda x, s=size: s * mp.sign(x) * (norm == "linf" or abs(x) == s))
        root = mp.sqrt(t + 1)
        divisors = {
            "steepest": 1,
            "ngd-unit": size * root,
            "ngd-constant": total,
            "momentum": total,
        }
        move = g / 2 / divisors.get(name, total * root)
        m = (m + move) * t / (t + 1) if name == "momentum" else m
        w = w + move + m


def errors(point, truth):
    """The true error and the claimed one."""
    w, shadow = ([mp.mpf(to_mpf(x)) for x in balls(v)] for v in (point.theta, point.shadow))
    claimed = mp.norm(mp.matrix(w) - mp.matrix(shadow)) + mp.norm(truth) * 2.0**-point.bits
    return mp.norm(mp.matrix(w) - truth), claimed


@pytest.mark.parametrize(("name", "norm"), CASES)
def test_each_rule_follows_its_definition_in_both_number_types(name, norm):
    *_, (truth, _, _) = by_definition(name, norm, 137)
    for digits, most in ((6, 1e-12), (25, 1e-25)):
        last = run(name, 137, norm=norm, digits=digits)[-1]
        error, claimed = errors(last, truth)
        assert error <= claimed <= most * mp.norm(truth)
        assert float(last.log_t) == pytest.approx(math.log(137), abs=1e-14)


@pytest.mark.parametrize("loss", ["exp(-u)", "log(1+exp(-u))"])
@pytest.mark.parametrize(("name", "norm"), CASES)
def test_each_rule_follows_its_definition_without_the_compiled_loop(name, norm, loss, monkeypatch):
    monkeypatch.setattr(driver, "_steppers", lambda *on: (InterpretedStepper(*on, FLOAT64), None))
    *_, (truth, _, _) = by_definition(name, norm, 60, loss)
    error, claimed = errors(run(name, 60, loss, norm)[-1], truth)
    assert error <= claimed <= 1e-10 * mp.norm(truth)


@pytest.mark.parametrize("loss", list(LOSSES)[1:])
@pytest.mark.parametrize("name", ["ngd", "ngd-unit", "steepest"])
def test_other_losses_divide_by_their_true_value(name, loss):
    *_, (truth, _, _) = by_definition(name, "l2", 200, loss)
    for digits in (6, 20):
        error, claimed = errors(run(name, 200, loss, digits=digits)[-1], truth)
        assert error <= claimed <= (1e-20 if digits == 20 and name != "ngd" else 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ngd-constant", "momentum"])
def test_the_error_estimate_holds_long_after_the_loss_underflows(name):
    rough, exact = run(name, 20_000)[-1], run(name, 20_000, digits=20)[-1]
    with precision(200):
        assert min(DATA.floats @ rough.theta) > 750
        assert all(abs(rough.theta - exact.theta) <= abs(rough.theta - rough.shadow))


@pytest.mark.parametrize("norm", ["l1", "l2", "linf"])
def test_monitors_are_the_extremes_over_every_step(norm):
    path = list(by_definition("ngd", norm, 60))
    order = {"l1": 1, "l2": 2, "linf": mp.inf}[norm]
    slopes = [size / loss for _, loss, size in path]
    lengths = [slope / 2 / mp.sqrt(t + 1) for t, slope in enumerate(slopes)]
    excesses, ceilings = [], []
    for t, (w, loss, _) in enumerate(path[1:]):
        change = mp.log(loss / path[t][1]) + lengths[t] * (slopes[t] - lengths[t] / 2)
        excesses.append(change / (1 + lengths[t]) ** 2)
        margin, taken = min(mp.matrix(ROWS) * w) / mp.norm(w, order), lengths[: t + 1]
        reach = max(margin, 0) * (mp.norm(path[0][0], order) + sum(taken))
        ceilings.append((mp.log(path[0][1]) + sum(x * x for x in taken) / 2 + reach) / sum(taken))
    monitors = run("ngd", 60, norm=norm)[-1].monitors
    for name, truth in (
        ("least_slope", min(slopes)),
        ("greatest_slope", max(slopes)),
        ("descent_excess", max(excesses)),
        ("margin", margin),
    ):
        assert abs(monitors[name] - truth) <= monitors["rounding"]
    assert 0 <= monitors["margin_ceiling"] - min(ceilings) < 1e-11


def test_a_run_can_be_continued_and_stops_at_the_step_asked():
    simulation = begin("ngd", tail_of("exp(-u)"))
    first = [p for p in simulation.advance(Horizon(Decimal(5), logarithmic=True)) if p]
    later = [p for p in simulation.advance(Horizon(Decimal(123_457))) if p]
    assert round(float(first[-1].log_t.exp())) == 148
    assert round(float(later[-1].log_t.exp())) == 123_457
    straight = run("ngd", 123_457, step=None)[-1]
    assert later[-1].theta.astype(float) == pytest.approx(straight.theta.astype(float), rel=1e-13)


@pytest.mark.parametrize(
    ("steps", "choices", "cause"),
    [
        ("1e1000", {"norm": "l1"}, "every step"),
        ("1e1000", {}, "log t = 250"),
        (10, {"step": Fraction(10**30)}, "smaller --step"),
    ],
)
def test_runs_out_of_reach_are_refused(steps, choices, cause):
    with pytest.raises(InputError, match=cause):
        run("ngd", steps, **choices)


def test_a_steep_tail_stops_when_its_norm_explodes():
    simulation = begin("ngd-constant", NumericTail(read_tail("u**2")), digits=6)
    *_, last = (p for p in simulation.advance(Horizon(Decimal(10**6), max_norm=1e4)) if p)
    assert last.log_t < 10
    assert np.linalg.norm(last.theta.astype(float)) >= 1e4


CALLS = count()


def users_momentum(state):
    v = state.step * state.normalized_gradient
    m = state.memory["m"] = state.t / (state.t + 1) * (state.memory.get("m", 0) + v)
    return state.w - m - v


@pytest.mark.parametrize("loss", ["exp(-u)", "5*exp(-2*u)", "log(1+exp(-u))"])
@pytest.mark.parametrize(
    ("name", "rule"),
    [("momentum", users_momentum), ("steepest", lambda s: s.w - s.step * s.gradient)],
)
def test_a_users_rule_follows_its_definition(name, rule, loss):
    *_, (truth, _, _) = by_definition(name, "l2", 150, loss)
    error, claimed = errors(run(rule, 150, loss, digits=11)[-1], truth)
    assert error <= claimed <= 1e-10 * mp.norm(truth)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (lambda s: s.w[:2], "shape"),
        (lambda s: None, "object"),
        (lambda s: s.w * (math.nan if s.t == 4 else 1), "nan .* after step 5"),
        (lambda s: s.w + next(CALLS), "state.memory"),
    ],
)
def test_a_faulty_rule_is_named(rule, cause):
    with pytest.raises(InputError, match=cause):
        run(rule, 10)


def share(t):
    return t / (t + 1)


def test_compiled_steps_need_no_writable_cache(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(share)
    assert compiled()(share)(3.0) == 0.75
