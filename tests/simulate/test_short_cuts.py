"""What a run of few digits does on costly problems, against plain loops in NumPy."""

from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

import verify
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.threads import one_thread
from asymptotics.simulate import handover, reduced
from asymptotics.simulate.steps.newton import NewtonStepper

DIGITS = Path(__file__).parents[1] / "data/digits.csv"


def separable(count, columns, density=1.0):
    rng = np.random.default_rng(0)
    x = rng.integers(-9, 10, (count, columns)) * (rng.random((count, columns)) < density)
    x[:, 0] = rng.integers(3, 10, count)
    return x / 64


def run_of(loss="logistic", **options):
    return verify.simulate(loss=loss, digits=6, **options)["runs"][0]


def assert_follows(run, w, least_digits=6):
    assert (digits := run["final"]["digits"]) >= least_digits
    assert np.array(run["final"]["w"], float) == pytest.approx(w.ravel(), rel=10.0**-digits)


def skipped(run):
    return any(note.startswith("Stretches") for note in run["simulator"])


@pytest.mark.parametrize("shape", [(10_001, 200), (200, 10_001)])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_shared_product_does_not_depend_on_the_threads(shape, count):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(count, shape[0])), rng.normal(size=shape)
    found = []
    for threads in (1, 3):
        with threadpool_limits(threads), one_thread(1000):
            found.append(FLOAT64.matmul(left, right))
    assert (found[0] == found[1]).all()
    assert found[0] == pytest.approx(left @ right, abs=1e-10)


@pytest.mark.slow
def test_rows_that_are_left_out_of_large_data_cost_no_digit():
    x = separable(2600, 200, 0.1)
    flow = solve_ivp(
        lambda s, w: np.exp(s - np.logaddexp(0, x @ w)) @ x,
        (-30, 60),
        np.zeros(200),
        "Radau",
        jac=lambda s, w: -(x.T * np.exp(s - np.logaddexp(0, x @ w)) * expit(x @ w)) @ x,
        rtol=1e-10,
        atol=1e-12,
    )
    assert_follows(run_of(data=x, folded=True, optimizer="flow", log_until=60), flow.y[:, -1])


@pytest.mark.slow
def test_many_supports_far_out():
    """Where every row is a support, its margin tends to log t less the log of its dual weight."""
    x = np.random.default_rng(0).integers(-1, 2, (180, 180)) + 60 * np.eye(180)
    alpha = np.linalg.solve(x @ x.T, np.ones(180))
    gap = (alpha @ np.log(alpha.max() / alpha)) / alpha.sum() ** 1.5 / 1e14
    run = run_of("exponential", data=x, folded=True, optimizer="flow", log_until=1e14)
    assert float(run["final"]["margin_gap"]) == pytest.approx(gap, rel=1e-6)


@pytest.fixture
def no_balls(monkeypatch):
    monkeypatch.delattr(NewtonStepper, "_solved")


@pytest.mark.parametrize("shape", [(40, 10), (12, 20)])
def test_newtons_steps_in_floats(no_balls, shape):
    x = separable(*shape)
    x = np.column_stack([x, x[:, 1] - x[:, 2], 0 * x[:, 0]])
    w = np.zeros(x.shape[1])
    for _ in range(8):
        q = expit(-x @ w)
        w += np.linalg.pinv((x.T * q * (1 - q)) @ x, 1e-12) @ (q @ x)
    assert_follows(run_of(data=x, folded=True, optimizer="newton", until=8), w * x.any(axis=0))


def test_newtons_steps_in_floats_under_softmax(no_balls):
    x, labels, w = separable(5, 6), np.arange(5) % 3, np.zeros((3, 6))
    for _ in range(5):
        p = softmax(x @ w.T, axis=1)
        parts = (
            np.kron(np.diag(a) - np.outer(a, a), np.outer(b, b)) for a, b in zip(p, x, strict=True)
        )
        pull = (np.eye(3)[labels] - p).T @ x
        w += (np.linalg.pinv(sum(parts), 1e-12) @ pull.ravel()).reshape(3, 6)
    assert_follows(run_of(data=(x, labels), classes="all", optimizer="newton", until=5), w)


def test_newtons_steps_leave_floats_where_heavy_rows_depend_on_one_another():
    """Each point comes with its double, and the last axis is left to rows that weigh exp(−200)."""
    x = np.vstack([np.eye(9), np.eye(9)[:8] * 2])
    turn = np.eye(9) - 2 / 9
    options = {"folded": True, "optimizer": "newton", "until": 3}
    start, w = np.eye(9)[8] * 180, np.zeros(9)
    for _ in range(3):
        a, b = np.exp(-w[:8]), np.exp(-2 * w[:8])
        w += np.append((a + 2 * b) / (a + 4 * b), 1)
    run = run_of("exponential", data=(x @ turn * 9).round(), w0=start @ turn / 9, **options)
    assert_follows(run, (w + start) @ turn / 9)


@pytest.mark.parametrize("classes", [2, 3])
def test_normalized_steps_are_skipped_before_the_loss_is_exponential(monkeypatch, classes):
    monkeypatch.setattr(handover, "BRIDGED_WORK", 1)
    x, labels = separable(9, 9), np.arange(9) % classes
    own, w = np.eye(classes)[labels], np.zeros((classes, 9))
    if classes == 2:  # the first score is w·x, and the second stays 0
        options = {"classes": "0,1"}
    else:
        x, options = x / 2, {"classes": "all"}
    for t in range(20_000):
        p = softmax(x @ w.T, axis=1)
        w += (own - p).T @ x / -np.log(p[own == 1]).sum() / (t + 1) ** 0.5
        w[1] *= classes > 2
    run = run_of(data=(x, labels), optimizer="ngd", until=20_000, **options)
    assert skipped(run)
    assert_follows(run, w if classes > 2 else w[0])


@pytest.mark.slow
def test_adam_is_skipped_early_where_its_second_moment_is_slight(monkeypatch):
    monkeypatch.setattr(handover, "DEFAULT_WORK", 1)
    x, (w, m, v) = separable(12, 5) * 64, np.zeros((3, 5))
    for t in range(1, 700_001):
        g = -expit(-x @ w) @ x
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        w = w - 0.01 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    run = run_of(data=x, folded=True, optimizer="adam", step=0.01, until=700_000)
    assert int(run["simulator"][0].split()[-1].strip(".").replace(",", "")) < 200_000
    assert_follows(run, w)


@pytest.mark.slow
@pytest.mark.parametrize("order", ["shuffle", "cyclic", "random"])
@pytest.mark.parametrize("momentum", [0, 0.9])
def test_skipped_batches_claim_no_digit_that_real_steps_lack(monkeypatch, order, momentum):
    options = {"data": separable(60, 40, 0.3), "folded": True, "optimizer": "sgd", "batch": 4}
    options |= {"order": order, "momentum": momentum, "until": 3_000_000}
    real = run_of(**options)
    monkeypatch.setattr(handover, "SAMPLED_WORK", 1)
    monkeypatch.setattr(handover, "AFFORDABLE_WORK", 1)
    run = run_of(**options)
    assert skipped(run) and not skipped(real)
    ours, truth = ([x["final"]["angle"], *x["final"]["w"]] for x in (run, real))
    for text, value in zip(ours, truth, strict=True):
        shown = len(text.partition("e")[0].replace(".", "").lstrip("-0"))
        assert not shown or float(text) == pytest.approx(float(value), rel=10.0 ** (1 - shown))


@pytest.mark.slow
def test_mirror_descent_is_followed_through_zero(monkeypatch):
    monkeypatch.setattr(reduced, "AFFORDABLE_WORK", 3e9)
    run = run_of(data=DIGITS, classes="1,7", optimizer="mirror", until=200_000)
    table = np.loadtxt(DIGITS, delimiter=",", skiprows=1)
    x = np.vstack([table[table[:, -1] == 1, :-1], -table[table[:, -1] == 7, :-1]])
    z, signs, step = np.zeros(64), [], float(run["training"]["step"])
    for t in range(200_000):
        z += step * expit(-x @ (np.sign(z) * np.abs(z) ** 0.5)) @ x
        signs += [np.sign(z)] if t in (10_000, 199_999) else []
    assert skipped(run) and (signs[0] != signs[1]).any()
    assert_follows(run, np.sign(z) * np.abs(z) ** 0.5, 2)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["mirror", "adagrad", "ngd", "adam"])
def test_images_are_decided(rule):
    assert (
        verify.check_loss("logistic", data=DIGITS, classes="1,7", optimizer=rule).verdict
        == "confirmed"
    )


@pytest.mark.parametrize("formula", ["A @ relu(B @ x)", "relu(x @ B.T) @ A.T"])
def test_large_products_in_a_step(formula):
    rng = np.random.default_rng(0)
    x, labels = separable(230, 41), np.arange(230) % 31
    a, b = rng.normal(size=(31, 37)), rng.normal(size=(37, 41))
    options = {"model": formula, "start": {"A": a, "B": b}, "step": 0.01, "until": 3}
    run = run_of(data=(x, labels), classes="all", **options)
    for _ in range(3):
        hidden = np.maximum(b @ x.T, 0)
        pull = np.eye(31)[labels].T - softmax(a @ hidden, axis=0)
        a, b = a + 0.01 * pull @ hidden.T, b + 0.01 * (a.T @ pull * (hidden > 0)) @ x
    assert np.array(run["final"]["parameters"]["B"], float) == pytest.approx(b, rel=1e-6)
