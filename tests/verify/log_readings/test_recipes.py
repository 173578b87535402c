"""The conventions of other libraries, and settings other than those given."""

import numpy as np
import pytest

import verify
from tests.verify.log_readings.helpers import (
    BATCHES,
    ROWS,
    WEIGHTED,
    WEIGHTS,
    adam,
    check,
    momentum,
    outcome,
    slices,
    train,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("update", "options"),
    [(adam(1e-3, True), {"eps": 1e-3}), (adam(1e-7, True), {}), (adam(1e-3), {"eps": 1e-3})],
)
def test_the_place_of_adams_eps(update, options):
    log = {"epoch": range(120), "loss": train(update=update)[1]}
    assert outcome(log, optimizer="adam", **options) == ("confirmed",)
    assert outcome(log, optimizer="adam", step=0.12, **options) == ("refuted", ("step", "0.1"))


@pytest.mark.parametrize(
    ("update", "optimizer", "cause"),
    [
        (momentum(0.8), "heavy-ball", ("momentum", "0.8")),
        (momentum(0), "heavy-ball", ("momentum", "0")),
        (adam(1e-3), "adam", ("eps", "0.001")),
    ],
)
def test_another_setting(update, optimizer, cause):
    log = {"step": range(120), "loss": train(update=update)[1].round(6)}
    assert outcome(log, optimizer=optimizer) == ("refuted", cause)


def test_a_schedule_inside_the_momentum():
    inner, times = momentum(0.9), iter(range(120))
    losses = train(update=lambda gradient: inner(gradient / (1 + next(times) / 10)))[1]
    log = {"epoch": range(120), "loss": losses}
    assert outcome(log, optimizer="heavy-ball", schedule="1/(1+t/10)") == ("confirmed",)


def test_a_second_fit_with_a_new_optimizer():
    path, first = train(50, update=momentum(0.9))
    _, second = train(40, w=path[-1], update=momentum(0.9))
    log = {"epoch": [*range(50), *range(40)], "loss": [*first, *second]}
    assert "a new optimizer" in check(log, optimizer="heavy-ball")["replay"]["conventions"][0]


@pytest.mark.parametrize("divisor", [sum, len])
@pytest.mark.parametrize("batches", [None, slices(5), slices(4), slices(4, 8)])
def test_the_divisor_of_a_weighted_mean_and_the_last_batch(batches, divisor):
    path, losses = train(batches=batches, weights=WEIGHTS, divisor=divisor)
    log = {"step": range(120), "loss": losses, "w": path[1:]}
    options = {**WEIGHTED, **BATCHES, "batch": batches[0].stop} if batches else WEIGHTED
    assert outcome(log, **options) == ("confirmed",)
    assert outcome(log, **options, step=0.15) == ("refuted", ("step", "0.1"))


@pytest.mark.parametrize("optimizer", ["adam", "heavy-ball"])
def test_the_conventions_on_a_loss_without_a_tail(optimizer):
    w, path, update = np.zeros(3), [], adam(1e-3, True) if optimizer == "adam" else momentum(0.9)
    for t, batch in enumerate(slices(4) * 5):
        rows, c = ROWS[batch], WEIGHTS[batch]
        gradient, factor = -2 * (c * (1 - rows @ w)) @ rows / c.sum(), 0.01 / (1 + t)
        w = w - (factor * update(gradient) if optimizer == "adam" else update(factor * gradient))
        path.append(w)
    recipe = {**WEIGHTED, **BATCHES, "optimizer": optimizer, "batch": 4, "schedule": "1/(1+t)"}
    recipe |= {"eps": 1e-3} if optimizer == "adam" else {}
    result = check({"step": range(15), "w": path}, loss="(1-u)**2", step=0.01, **recipe)
    assert (result.verdict, len(result["replay"]["conventions"])) == ("confirmed", 3)


def test_several_settings_that_fit():
    losses = train(501, 0.00095, update=adam(1e-8))[1][::100].round(2)
    log = {"step": range(0, 501, 100), "loss": losses}
    result = check(log, optimizer="adam", step=0.0012, w0=[0, 0, 0])
    assert (result.verdict, result["causes"]) == ("refuted", [])
    assert "--step 0.0009" in result["reason"] and "--eps" in result["reason"]


def test_a_schedule_that_ends_with_the_log():
    times = iter(range(60))
    losses = train(60, update=lambda gradient: gradient * (1 - next(times) / 60))[1]
    log = {"step": range(60), "loss": losses}
    result = check(log, schedule="1-t/60")
    assert result.verdict == "confirmed" and "negative at t = 61" in result["no_outlook"]
    with pytest.raises(verify.InputError, match="negative at t = 31"):
        check(log, schedule="1-t/30")
