"""Cells that are empty or nan, and values that stop."""

import numpy as np
import pandas as pd
import pytest

from tests.verify.log_readings.helpers import FORMS, check, departure, rows_of, text, train

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
@pytest.mark.parametrize("rows", [slice(50, 450), slice(100, None), slice(None)])
def test_rows_of_nan(rows, kind):
    _, losses = train(500)
    losses[rows] = np.nan
    assert check(kind({"step": range(500), "lr": [0.1] * 500, "loss": losses})).verdict == "refuted"


def test_nan_for_an_empty_cell(saved):
    path, losses = train()
    norms = np.where(np.arange(120) % 10, np.nan, np.linalg.norm(path[1:], axis=1))
    assert check({"step": range(120), "loss": losses, "norm": norms}).verdict == "confirmed"
    assert check(pd.read_csv(saved(FORMS["lightning"](losses)))).verdict == "confirmed"


@pytest.mark.parametrize("first", [50, 119])
@pytest.mark.parametrize("beside", [{"error": "diverged"}, {"val_loss": 0.3}])
def test_nan_in_rows_with_a_new_key(first, beside):
    rows = rows_of(train()[1])
    rows[first:] = [{**row, "loss": np.nan, **beside} for row in rows[first:]]
    assert departure(check(rows)) == ("refuted", str(first))
    only_validation = first == 119 and "val_loss" in beside
    assert (check(pd.DataFrame(rows)).verdict == "confirmed") == only_validation


@pytest.mark.parametrize(
    ("lost", "first", "empty", "step"),
    [
        (["loss", "w0", "w1", "w2"], 50, "", "after step 49"),
        (["loss", "w0", "w1", "w2"], 50, "NA", "after step 49"),
        (["loss", "w0", "w1", "w2"], 119, "", "after step 118"),
        (["loss"], 1, "", "after step 0"),
        (["w1"], 50, "", "step 50"),
    ],
)
def test_a_diverged_run_that_pandas_saved(lost, first, empty, step, saved):
    path, losses = train()
    frame = pd.DataFrame(rows_of(losses)).assign(val_accuracy=0.5)
    frame[["w0", "w1", "w2"]] = path[1:]
    frame.loc[first:, lost] = np.nan
    result = check(saved(frame.to_csv(index=False, na_rep=empty)))
    assert result.verdict == "inconclusive"
    assert step in result["reason"] and "pandas writes nan" in result["reason"]


@pytest.mark.parametrize("validation", [0.5, np.inf])
@pytest.mark.parametrize(("every", "validated"), [(1, 40), (10, 40), (8, 20)])
def test_a_last_loss_that_is_lost_beside_sparse_validation(every, validated, validation, saved):
    losses = train(121)[1]

    def log(last, final):
        rows = [
            (t, "" if t % every else losses[t], "" if t % validated else 0.7)
            for t in range(120)
            if not (t % every and t % validated)
        ]
        return saved(text("step,loss,val_loss", [*rows, (120, last, final)]))

    assert check(log(losses[120], 0.5)).verdict == "confirmed"
    result = check(log("", validation))
    assert result.verdict == "inconclusive" and "pandas writes nan" in result["reason"]


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        ([{"step": t, "val_loss": 0.3} for t in range(120, 130)], "confirmed"),
        ([{"step": 500, "runtime": 1.5}], "confirmed"),
        ([{"step": 120, "loss": None}], "inconclusive"),
        ([{"step": t, "loss": None} for t in range(30)], "inconclusive"),
        ([{"step": t, "loss": None, "failures": t} for t in range(120, 130)], "inconclusive"),
    ],
)
def test_rows_after_the_last_value(last, verdict):
    assert check(rows_of(train()[1]) + last).verdict == verdict


@pytest.mark.parametrize("steps", [[0], [0, 50, 100], [0, 1, 2, 5, 10, 20, 50]])
def test_weights_that_are_seldom_logged(steps):
    path, losses = train()
    rows = [row | ({"w": path[t]} if t in steps else {}) for t, row in enumerate(rows_of(losses))]
    assert check(rows).verdict == "confirmed"
