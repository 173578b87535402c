"""The forms in which training libraries write a log."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import verify
from tests.verify.log_readings.helpers import (
    BATCHES,
    FORMS,
    check,
    departure,
    one_row,
    outcome,
    rows_of,
    slices,
    text,
    train,
    two_rows,
)
from verify.cli import main

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_right_and_a_wrong_log(form, saved):
    _, losses = train()
    assert outcome(saved(FORMS[form](losses))) == ("confirmed",)
    cause = [] if form in ("moving average", "smoothed") else [("step", "0.13")]
    assert outcome(saved(FORMS[form](train(step=0.13)[1]))) == ("refuted", *cause)
    losses[90] *= 1.1
    assert outcome(saved(FORMS[form](losses))) == ("refuted",)


@pytest.mark.parametrize(
    ("content", "message", "column"),
    [
        (one_row("step,epoch,loss", lambda t, x: (3 * t, t, x)), "step=epoch", {"step": "epoch"}),
        (
            one_row("Step,a - loss,b - loss", lambda t, x: (t, x, x / 2)),
            "'loss=a - loss'",
            {"loss": "a - loss"},
        ),
        (
            two_rows("step,seed,loss", lambda t, x: (t, 7, x), lambda t: (t, 8, 0.5)),
            "rows=seed:7",
            {"rows": "seed:7"},
        ),
        (
            lambda losses: text(
                "step,part,loss", ((t, k, x + k) for k in (0, 1) for t, x in enumerate(losses))
            ),
            "rows=part:0",
            {"rows": "part:0"},
        ),
        (one_row("n,cost", lambda t, x: (t, x)), "loss=NAME", {"loss": "cost", "step": "n"}),
        (one_row("step,loss,norm", lambda t, x: (t, x, "nan")), "norm=none", {"norm": None}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, column, saved):
    file = saved(content(train()[1]))
    with pytest.raises(verify.InputError, match=f"--column {message}"):
        check(file)
    assert check(file, column=column).verdict == "confirmed"


def test_a_value_that_is_not_the_loss(saved):
    norms = np.linalg.norm(train()[0], axis=1)
    file = saved(FORMS["tensorboard"](norms))
    with pytest.raises(verify.InputError, match="does not say what it holds"):
        check(file)
    assert check(file, column={"norm": "Value"}).verdict == "confirmed"


@pytest.mark.parametrize(
    ("words", "message"),
    [("step", "NAME=VALUE"), ("speed=t", "not 'speed'"), ("step=n", "no column is named 'n'")],
)
def test_bad_columns_on_the_command_line(words, message, saved, capsys):
    file = saved("t,loss\n0,1\n1,0.5\n")
    line = f"log {file} u --data two-point --json --column {words}"
    assert main(shlex.split(line)) == 2
    assert message in "".join(capsys.readouterr())


def test_calls_that_are_several_steps_apart():
    result = check({"_step": range(12), "loss": train()[1][::10]})
    assert result.verdict == "inconclusive" and "10 steps apart" in result["reason"]


def test_validation_rows_take_nothing_back(saved):
    _, losses = train(6)
    losses[2] += 0.1
    rows = [*((t, x, "") for t, x in enumerate(losses)), (0, "", 0.4), (1, "", 0.3)]
    assert departure(check(saved(text("step,loss,val_loss", rows)))) == ("refuted", "2")


@pytest.mark.parametrize("place", [30, 31])
def test_a_step_that_is_repeated_with_another_value(place, saved):
    rows = list(enumerate(train()[1]))
    rows.insert(place, (30, 0.9))
    result = check(saved(text("step,loss", rows)))
    assert result.verdict == "inconclusive" and f"row {place + 2};" in result["reason"]


def test_steps_that_count_epochs():
    log = {"Step": range(60), "Value": train(batches=slices(5))[1].reshape(-1, 2).mean(axis=1)}
    with pytest.raises(verify.InputError, match="--column epoch=Step"):
        check(log, **BATCHES, batch=5)
    assert check(log, **BATCHES, batch=5, column={"epoch": "Step"}).verdict == "confirmed"


@pytest.mark.parametrize(
    "written",
    [
        lambda losses: pd.DataFrame(rows_of(losses)).to_json(),
        lambda losses: json.dumps({"lr": 0.1, "epochs": 120, "loss": losses.tolist()}),
        lambda losses: json.dumps([[1.7e9 + t, t, x] for t, x in enumerate(losses.tolist())]),
    ],
    ids=["pandas", "with settings", "tensorboard"],
)
def test_other_forms_of_json(written, saved):
    assert check(saved(written(train()[1]))).verdict == "confirmed"
