"""Every row is compared, to the digits and the arithmetic that it has."""

import numpy as np
import pytest
from scipy.special import expit

import verify
from tests.verify.log_readings.helpers import (
    ROWS,
    X,
    Y,
    adam,
    check,
    departure,
    outcome,
    text,
    train,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", [0.5, np.inf, np.nan, 0])
@pytest.mark.parametrize("name", ["loss", "train/w_1"])
def test_one_wrong_row_among_many(name, fault):
    path, losses = train(1000)
    log = {"step": range(1000), "loss": losses}
    log |= {f"train/w_{k + 1}": path[1:, k] for k in range(3)}
    log[name][777] = fault
    assert departure(check(log)) == ("refuted", "777")


@pytest.mark.parametrize("header", ["step,loss", "step,norm", "step,w_1,w_2,w_3"])
def test_all_zeros(header, saved):
    rows = ((t, *[0] * header.count(",")) for t in range(20))
    assert check(saved(text(header, rows)), step=0.01).verdict == "refuted"


def test_too_few_digits_to_show_a_run():
    assert check({"step": range(5), "loss": [0.7] * 5}, step=0.001).verdict == "inconclusive"


def test_one_wrong_row_in_float32():
    losses = train(300)[1].astype(np.float32).tolist()
    losses[200] += 0.01
    assert departure(check({"step": range(300), "loss": losses})) == ("refuted", "200")


@pytest.mark.parametrize(("step", "verdict"), [(0.01, "inconclusive"), (0.02, "refuted")])
def test_adam_on_a_gradient_that_is_only_rounding(step, verdict):
    """With balanced classes, the bias has no gradient at zero."""
    rows = np.column_stack([X[:, :1], np.ones(10), X[:, 1:2]]) * Y[:, None]
    c, w, update, path = np.where(Y > 0, 7, 3) / 42, np.zeros(3), adam(1e-8), []
    for _ in range(30):
        path.append(w := w - step * update(-(c * expit(-rows @ w)) @ rows + [0, 3e-8, 0]))
    log = {"step": range(30), "w": np.array(path, np.float32)[:, [0, 2, 1]]}
    recipe = {"data": (X[:, :2], Y), "bias": True, "class_weight": "balanced", "w0": [0, 0, 0]}
    assert check(log, **recipe, optimizer="adam", step=0.01).verdict == verdict


@pytest.mark.parametrize("with_weights", [False, True])
def test_float32_in_part_of_a_run(with_weights):
    path = train(update=lambda gradient: gradient.astype(np.float32))[0][1:]
    log = {"step": range(120), "loss": np.logaddexp(0, -path @ ROWS.T).mean(axis=1)}
    result = check(log | ({"w": path} if with_weights else {}))
    assert result.verdict == "inconclusive" and "float32" in result["reason"]


@pytest.mark.parametrize("w0", [[0, 0], [1, 0]])
def test_the_other_slope_on_a_kink(w0):
    rows, path = np.array([[1.0, 0], [0, 2], [1, 1], [2, 0]]), [np.array(w0, float)]
    for _ in range(9):
        path.append(path[-1] + (rows @ path[-1] <= 1) @ rows / 4)
    log = {"step": range(10), "w": path}
    recipe = {"data": rows, "folded": True, "mean": True, "step": 1, "w0": w0}
    result = verify.check_log(log, loss="torch.clamp(1-x,min=0)", **recipe)
    assert (result.verdict, result["causes"]) == ("inconclusive", [])


def test_a_loss_of_exactly_zero_is_not_lost():
    path = [np.zeros(3)]
    for _ in range(19):
        path.append(0.999 * path[-1] + 5 * (ROWS @ path[-1] < 1) @ ROWS / 10)
    assert outcome({"step": range(20), "w": path}, loss="hinge", step=5)[1:] == ()


def test_updates_are_not_blamed_where_only_the_loss_is_off():
    """The first point's loss rounds to 0, as in PyTorch for one of the classes."""
    w = np.array([[0, 0]] + [[25, 50]] * 9, np.float32) * np.float32(0.9876543)
    losses = (np.log(1 + np.exp(-w[:, 0])) + np.log1p(np.exp(-2 * w[:, 1]))) / 2
    log = {"step": range(9), "loss": losses[:-1].tolist(), "w": w[1:].tolist()}
    recipe = {"data": np.diag([1, 2]), "folded": True, "mean": True, "step": 98.76543}
    result = verify.check_log(log, loss="logistic", **recipe)
    assert [cause["kind"] for cause in result["causes"]] == ["loss-lost"]


def test_every_row_of_a_long_log():
    losses = train(100_000)[1]
    result = check({"step": range(100_000), "loss": losses})
    assert result.verdict == "confirmed"
    assert result["replay"]["columns"][0]["compared_steps"] == 100_000
    losses[77_777] *= 1.001
    assert departure(check({"step": range(100_000), "loss": losses})) == ("refuted", "77777")
