"""Invariances and independent oracles, over generated tails and datasets."""

from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import verify
from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.precision import precision
from asymptotics.problem.architecture import Architecture
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.rules.rule import rule_of
from asymptotics.problem.tail import read_loss, read_tail
from asymptotics.problem.training import Horizon, Problem, Training
from asymptotics.simulate.collocation.frame import Clock, Frame, NormGrowth, TimeSpan
from asymptotics.simulate.collocation.radau import radau
from asymptotics.simulate.driver import Simulation

mp = mpmath.mp.clone()
mp.dps = 40
few = settings(max_examples=4)

ROTATION = np.array([[2, -2, 1], [2, 1, -2], [1, 2, 2]], object) / Fraction(3)
# f = a·u^ν + b·log(u), which the junction at 1 holds at a.
tails = st.tuples(*(st.sampled_from(values) for values in ([0.5, 1, 2], [0.5, 1.5, 2], [1, 2])))
# A positive first column makes the rows separable.
rows = st.lists(st.tuples(st.integers(1, 3), *[st.integers(-3, 3)] * 2), min_size=2, max_size=4)


def formula(tail):
    return "{}*u**{} + {}*log(u)".format(*tail)


def value(tail, u, log=np.log):
    return tail[0] * u ** tail[1] + tail[2] * log(u)


def iterate(f, data, **options):
    result = verify.simulate(f, data=Dataset.from_rows(data), **options)
    return np.array([mp.mpf(entry) for entry in result["runs"][0]["final"]["w"]])


def assert_close(got, truth, tolerance):
    assert max(abs(got - truth)) <= tolerance * max(abs(truth))


@pytest.mark.slow
@few
@given(tails, st.lists(st.integers(1, 3), min_size=3, max_size=3), st.integers(4, 30))
def test_orthogonal_rows_obey_the_quadrature(tail, lengths, log_t):
    data = ROTATION * np.array(lengths)[:, None]
    w = iterate(formula(tail), data, optimizer="flow", log_until=log_t, digits=20)
    for row, length in zip(data, lengths, strict=True):
        margin = sum(
            x * entry.numerator / entry.denominator for entry, x in zip(row, w, strict=True)
        )
        climb = mp.quad(lambda u: mp.exp(value(tail, u, mp.log)), mp.linspace(1, margin, 30))
        assert mp.almosteq(mp.exp(tail[0]) + climb, length**2 * mp.exp(log_t), 1e-17)


@pytest.mark.slow
@few
@given(tails, rows)
def test_rotating_and_permuting_the_rows_rotates_the_iterate(tail, data):
    options = {"step": "0.01", "log_until": 1000}
    turned = (np.array(data, object) @ ROTATION)[::-1]
    expected = iterate(formula(tail), data, **options) @ (3 * ROTATION).astype(int) / 3
    assert_close(iterate(formula(tail), turned, **options), expected, 1e-14)


@pytest.mark.slow
@few
@given(tails, rows, st.integers(-5, 5))
def test_a_constant_added_to_f_rescales_time(tail, data, constant):
    shifted = iterate(
        f"{formula(tail)} + {constant}", data, optimizer="flow", log_until=20 + constant
    )
    assert_close(shifted, iterate(formula(tail), data, optimizer="flow", log_until=20), 1e-14)


@few
@given(tails, rows, st.sampled_from([0.002, 0.05]))
def test_the_bridge_agrees_with_brute_force(tail, data, step):
    x, w = np.array(data, float), np.zeros(3)
    for _ in range(12_000):
        w += step * np.exp(-value(tail, np.maximum(x @ w, 1))) @ x
    result = verify.simulate(formula(tail), data=x, folded=True, step=step, until=12_000)
    assert any("modified equation" in note for note in result["runs"][0]["simulator"])
    assert_close(result.trajectory()["w"][-1], w, 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["ngd", "ngd-constant"])
def test_bridged_normalized_steps_agree_with_real_ones(monkeypatch, optimizer):
    options = {"data": "generic", "optimizer": optimizer, "until": "5e6", "digits": 10}
    bridged = verify.simulate("u", **options)
    monkeypatch.setattr("asymptotics.simulate.handover.NEAR", 10)
    real = verify.simulate("u", **options)
    assert real["runs"][0]["simulator"][0] == "Steps really taken: 5,000,000."
    assert bridged["runs"][0]["simulator"][0] == "Steps really taken: 1,000,000."
    for name in ("w", "margin_gap"):
        np.testing.assert_allclose(
            bridged.trajectory()[name][-1], real.trajectory()[name][-1], 1e-7
        )


@pytest.mark.slow
@pytest.mark.parametrize(("optimizer", "power"), [("ngd", 0.5), ("ngd-constant", 1)])
def test_bridged_normalized_steps_go_far(optimizer, power):
    """On orthogonal rows of lengths 1/2 and 1, γ = 1/√5 and κ = log(4)/5."""
    result = verify.simulate(
        "u", data=[[0.5, 0], [0, 1]], folded=True, optimizer=optimizer, until="1e50"
    )
    gap = result.trajectory()["margin_gap"][-1]
    assert gap * 1e50**power == pytest.approx(power * np.log(4) / 5**0.5, rel=1e-9)


def test_a_degenerate_support_far_out():
    """On these rows exp(w₂) = w₁ + O(log w₁), and w₁ = log t + o(1)."""
    w = iterate("u", [[1, 0], [1, 1]], optimizer="flow", log_until="1e40")
    assert mp.almosteq(w[1], 40 * mp.log(10), 1e-14)


def test_large_steps_are_taken_one_by_one_until_they_settle():
    x, w = np.array([[1, 0.2], [-2, 0.3]]), np.zeros(2)
    for _ in range(20_000):
        w += 30 * (1 / (1 + np.exp(x @ w))) @ x
    result = verify.simulate(loss="logistic", data=x, folded=True, step=30, until=20_000)
    assert_close(result.trajectory()["w"][-1], w, 1e-9)


@pytest.mark.parametrize("stages", [2, 3, 4])
def test_the_order_of_convergence(stages):
    """One stretch of θ′ = θ errs by h to the power 2·stages."""

    def error(h):
        clock, number = Clock(arb(1)), Balls(200)
        growth = NormGrowth(arb(1), arb("0.5"), arb(1))
        made = Frame(
            TimeSpan(clock, arb(0), clock.after(arb(0), h), None, growth, arb(1), 1),
            radau(stages, number),
        )
        slopes = np.array([growth.slope(h * node) for node in radau(stages, number).nodes])
        velocity = number.factorised(slopes[:, None] * made.derivative - np.diag(made.reach))(
            number.array([1] * stages)
        )
        return abs(1 + made.ending @ velocity - h.exp())

    with precision(200):
        order = (error(arb(1) / 256) / error(arb(1) / 512)).log() / arb(2).log()
    assert float(order) == pytest.approx(2 * stages, abs=0.05)


def problem_of(tail, dataset, depth=1, width=None, **training):
    training = Training(architecture=Architecture(depth=depth, width=width), **training)
    return Problem(Objective(NumericTail(tail), dataset), training)


def last_checkpoint(rule, problem, horizon):
    *_, last = Simulation(problem, rule_of(rule).on(problem)).advance(horizon)
    return last


def split(theta, inputs, depth, width):
    shapes = [(width, inputs), *[(width, width)] * (depth - 2), (1, width)]
    parts = np.split(theta, np.cumsum([a * b for a, b in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@pytest.mark.parametrize("depth", [2, 3, 6])
def test_deep_gd_agrees_with_backpropagation(depth):
    dataset = load_dataset("generic")
    settings = {"step": Fraction(1, 100), "depth": depth, "width": 2, "seed": 3, "digits": 10}
    problem = problem_of(read_tail("u"), dataset, **settings)
    layers = split(problem.start, 3, depth, 2)
    for _ in range(5000):
        activations = [dataset.floats.T]
        for layer in layers:
            activations.append(layer @ activations[-1])
        signal = np.exp(-activations.pop())
        for k in reversed(range(depth)):
            layers[k], signal = layers[k] + 0.01 * signal @ activations[k].T, layers[k].T @ signal
    got = last_checkpoint("gd", problem, Horizon(Decimal(5000)))
    for mine, theirs in zip(split(got.theta, 3, depth, 2), layers, strict=True):
        np.testing.assert_allclose(mine.astype(float), theirs, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize(("depth", "log_t"), [(2, "1e30"), (4, "1e6")])
def test_the_deep_flow_conserves_the_differences_between_layers(depth, log_t):
    problem = problem_of(
        read_tail("u**2"), load_dataset("generic"), depth=depth, width=2, digits=12
    )
    start = split(problem.start, 3, depth, 2)
    end = split(last_checkpoint("flow", problem, Horizon(Decimal(log_t), True)).theta, 3, depth, 2)
    with precision(400):
        for k in range(depth - 1):
            before, after = (w[k] @ w[k].T - w[k + 1].T @ w[k + 1] for w in (start, end))
            np.testing.assert_allclose(after.astype(float), before, atol=1e-8)


def test_wide_data_in_float64_agrees_with_scipy():
    x = np.random.default_rng(1).normal(size=(8, 60)).round(3)
    truth = solve_ivp(
        lambda _, w: (1 / (1 + np.exp(x @ w))) @ x,
        (0, 1e4),
        np.zeros(60),
        "DOP853",
        rtol=1e-12,
        atol=1e-14,
    ).y[:, -1]
    problem = problem_of(read_loss("logistic"), Dataset.from_rows(x), digits=6)
    got = last_checkpoint("flow", problem, Horizon(Decimal(10_000)))
    assert got.theta.dtype == float
    np.testing.assert_allclose(got.theta, truth, rtol=1e-7)


def test_float64_gives_way_to_balls_without_changing_the_answer():
    options = {"data": "iris", "classes": "setosa,versicolor", "log_until": "1e12"}
    rough, fine = (
        verify.simulate("u**2", digits=digits, **options)["runs"][0] for digits in (6, 13)
    )
    assert "float64 until" in rough["simulator"][-1]
    assert "float64" not in fine["simulator"][-1]
    for name in ("margin_gap", "angle"):
        assert float(rough["final"][name]) == pytest.approx(
            float(fine["final"][name]), rel=1e-6, abs=0
        )
