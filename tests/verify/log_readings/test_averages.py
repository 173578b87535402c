"""Losses that are taken over several steps."""

import numpy as np
import pytest

from tests.verify.log_readings.helpers import (
    BATCHES,
    FORMS,
    check,
    departure,
    outcome,
    slices,
    text,
    train,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("shares", [[4, 4, 2], [1, 1, 1], [0, 0, 1]])
def test_the_loss_of_an_epoch(shares):
    losses = np.average(train(batches=slices(4))[1].reshape(-1, 3), 1, shares)
    log = {"epoch": range(40), "loss": losses}
    assert outcome(log, **BATCHES, batch=4) == ("confirmed",)
    losses[20] *= 1.01
    assert departure(check(log, **BATCHES, batch=4)) == ("refuted", "20")


@pytest.mark.parametrize("lost", [[0], [3], [1, 2]])
@pytest.mark.parametrize(
    ("ends", "rows"),
    [
        ([17, 34, 51, 68, 85, 102, 119], [17, 34, 51, 68, 85, 102, 119]),
        ([17, 34, 51, 68, 85, 102, 119], range(1, 120)),
        ([17, 34, 51, 68, 85, 102, 119], []),
        ([3, 10, 21, 40, 63, 92, 119], [3, 10, 21, 40, 63, 92, 119]),
    ],
    ids=["empty", "a row for each step", "missing", "uneven"],
)
def test_a_mean_after_one_that_was_not_logged(ends, rows, lost, saved):
    def log(losses):
        means = [part.mean() for part in np.split(losses, ends)]
        cells = {end: means[k] for k, end in enumerate(ends) if k not in lost}
        return saved(text("step,loss", ((t, cells.get(t, "")) for t in rows or cells)))

    losses = train()[1]
    assert check(log(losses), w0=[0, 0, 0]).verdict == "confirmed"
    losses[110] *= 1.1
    assert check(log(losses), w0=[0, 0, 0]).verdict == "refuted"


@pytest.mark.parametrize(
    ("step", "every", "last", "places"), [(0.097, 200, 1000, 3), (0.09, 100, 100, 3)]
)
def test_a_window_that_makes_up_for_a_wrong_step(step, every, last, places):
    losses = train(last + 1, step)[1][::every].round(places)
    result = check({"step": range(0, last + 1, every), "loss": losses}, w0=[0, 0, 0])
    assert result.verdict == "inconclusive"
    assert "plainer reading with --step 0.09" in result["reason"]


def test_two_rows_do_not_tell_a_step_from_an_average():
    result = check({"step": range(2), "loss": train(2)[1].astype(np.float32)}, step=50)
    assert (result.verdict, result["causes"]) == ("refuted", [])
    assert "--step 0.1, or" in result["reason"]


def test_the_sum_beside_a_moving_average(saved):
    assert outcome(saved(FORMS["smoothed"](train(step=1)[1]))) == ("refuted", ("sum", None))


@pytest.mark.parametrize(("size", "sizes"), [(2, [2] * 5), (4, [4, 4, 2])])
def test_a_running_mean_that_restarts_each_epoch(size, sizes):
    losses = train(batches=slices(size))[1].reshape(-1, len(sizes))
    means = (np.cumsum(losses * sizes, axis=1) / np.cumsum(sizes)).ravel()
    log = {"step": range(120), "loss": means}
    assert outcome(log, **BATCHES, batch=size) == ("confirmed",)
    assert outcome(log, **BATCHES, batch=size, step=0.12) == ("refuted", ("step", "0.1"))
