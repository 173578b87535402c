"""A start that was not logged."""

import numpy as np
import pytest

from tests.verify.log_readings.helpers import (
    START,
    adam,
    check,
    departure,
    momentum,
    outcome,
    train,
)

pytestmark = pytest.mark.slow


def test_losses_from_a_start_that_was_not_logged():
    log = {"step": range(120), "loss": train(w=START)[1]}
    result = check(log)
    assert result.verdict == "inconclusive" and "--w0" in result["reason"]
    assert check(log, w0=START).verdict == "confirmed"
    assert check(log, w0=[0, 0, 0]).verdict == "refuted"


def test_a_first_loss_that_shows_the_start():
    losses = train(update=lambda gradient: np.clip(gradient, -0.2, 0.2))[1]
    assert outcome({"step": range(120), "loss": losses.round(6)}) == ("refuted",)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("optimizer", ["gd", "heavy-ball", "adam"])
def test_weights_after_each_update_give_the_start(optimizer, first):
    update = {"gd": None, "heavy-ball": momentum(0.9), "adam": adam(1e-8)}[optimizer]
    path, losses = train(w=START, update=update)
    log = {"step": range(first, 120 + first), "loss": losses.round(6), "w": path[1:].round(6)}
    result = check(log, optimizer=optimizer)
    assert result.verdict == "confirmed"
    assert np.array(result["replay"]["w0"], float) == pytest.approx(START, abs=1e-4)
    assert outcome(log, optimizer=optimizer, step=0.11) == ("refuted", ("step", "0.1"))


@pytest.mark.parametrize("row", [0, 1, 70])
def test_a_wrong_row_after_a_start_that_was_not_logged(row):
    path = train(w=START, update=momentum(0.9))[0][1:]
    path[row, 1] += 0.01
    result = check({"step": range(1, 121), "w": path}, optimizer="heavy-ball")
    assert departure(result) == ("refuted", str(row + 1))


@pytest.mark.parametrize("optimizer", ["heavy-ball", "nesterov"])
def test_the_start_before_a_long_step(optimizer):
    inner = momentum(0.9)
    update = inner if optimizer == "heavy-ball" else lambda g: g + 0.9 * inner(g)
    path = train(30, 8, -3 * START, update)[0]
    result = check({"step": range(30), "w": path[1:]}, optimizer=optimizer, step=8)
    assert result.verdict == "confirmed"
    assert np.array(result["replay"]["w0"], float) == pytest.approx(-3 * START)


def test_another_momentum_after_a_start_that_was_not_logged():
    log = {"step": range(120), "w": train(w=START, update=momentum(0.8))[0][1:]}
    assert outcome(log, optimizer="heavy-ball") == ("refuted", ("momentum", "0.8"))


def test_losses_long_before_the_first_weights():
    path, losses = train(w=START)
    rows = [{"step": t, "loss": losses[t]} for t in range(120)]
    rows += [{"step": t, "w": path[t + 1]} for t in range(19, 120, 20)]
    assert check(rows).verdict == "confirmed"


def test_a_loss_from_before_the_first_weights_is_checked():
    path, losses = train(w=START)
    losses[0] += 0.1
    assert check({"step": range(1, 121), "loss": losses, "w": path[1:]}).verdict != "confirmed"
