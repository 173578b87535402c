"""A log is refuted only if no ordinary reading fits, and confirmed only if every row does.

The logs come from the NumPy loop below, in the forms that training libraries write.
"""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import verify
from verify.cli import main

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(3)
Y = np.array([1, -1, -1, 1, -1, -1, -1, 1, -1, -1])
X = (RANDOM.normal(size=(10, 3)) + 1.5 * Y[:, None] * [1, 0.5, 0]).round(2)
ROWS = X * Y[:, None]
START = np.array([0.31, -0.42, 0.23])
WEIGHTS = np.where(Y > 0, 5.0, 1.0)
WEIGHTED = {"class_weight": {1: 5, -1: 1}}
BATCHES = {"optimizer": "sgd", "order": "cyclic"}


def train(steps=120, step=0.1, w=(0, 0, 0), update=None, batches=None, weights=1, divisor=len):
    """Every iterate under the mean logistic loss, and the loss that each step saw."""
    path, losses, update = [np.array(w, float)], [], update or (lambda gradient: gradient)
    batches = batches or [slice(None)]
    for t in range(steps):
        batch = batches[t % len(batches)]
        rows, c = ROWS[batch], (weights * np.ones(10))[batch]
        margins = rows @ path[-1]
        losses.append(c @ np.logaddexp(0, -margins) / divisor(c))
        path.append(path[-1] - step * update(-(c * expit(-margins)) @ rows / divisor(c)))
    return np.array(path), np.array(losses)


def momentum(beta):
    buffer = np.zeros(3)

    def update(gradient):
        buffer[:] = beta * buffer + gradient
        return buffer

    return update


def adam(eps, keras=False):
    m, v, t = np.zeros(3), np.zeros(3), np.zeros(1)

    def update(gradient):
        m[:], v[:], t[:] = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2, t + 1
        if keras:
            return np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + eps)
        return m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + eps)

    return update


def slices(size, count=10):
    return [slice(first, first + size) for first in range(0, count, size)]


def check(log, **options):
    recipe = {"loss": "logistic", "data": (X, Y), "classes": [1, -1], "mean": True, "step": 0.1}
    return verify.check_log(log, **{**recipe, **options})


def outcome(log, **options):
    result = check(log, **options)
    return result.verdict, *((c["kind"], c.get("value")) for c in result["causes"])


def departure(result):
    steps = [column["departs_at"] for column in result["replay"]["columns"]]
    return result.verdict, *filter(None, steps)


def text(header, rows):
    def cell(x):
        return f"{x:.6f}" if isinstance(x, float) else str(x)

    return "\n".join([header, *(",".join(map(cell, row)) for row in rows)]) + "\n"


@pytest.fixture(autouse=True)
def without_the_continued_run(monkeypatch):
    """It takes most of the time, and has no part in the verdict."""

    def refuse(*_):
        raise verify.InputError("it is not wanted")

    monkeypatch.setattr("verify.studies.log.study.judged_run", refuse)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "log").write_text(content)
        return tmp_path / "log"

    return save


def hugging_face(losses):
    means = losses.reshape(-1, 10).mean(axis=1).round(4)
    rows = []
    for k, loss in enumerate(means.tolist(), start=1):
        rows += [{"epoch": 10.0 * k, "grad_norm": 0.3, "loss": loss, "step": 10 * k}]
        rows += [{"epoch": 10.0 * k, "eval_loss": 0.9, "step": 10 * k}]
    rows += [{"epoch": 120.0, "step": 120, "train_loss": losses.mean(), "train_runtime": 1.5}]
    return json.dumps({"best_metric": None, "global_step": 120, "log_history": rows}, indent=2)


def two_rows(header, first, second):
    return lambda losses: text(
        header, (row for t, x in enumerate(losses) for row in (first(t, x), second(t)))
    )


def one_row(header, row):
    return lambda losses: text(header, (row(t, x) for t, x in enumerate(losses)))


FORMS = {
    "calls beside steps": one_row(
        "_step,trainer/global_step,train_loss", lambda t, x: (3 * t + 1, t, x)
    ),
    "calls alone": two_rows(
        "_step,loss,val_loss", lambda t, x: (2 * t, x, ""), lambda t: (2 * t + 1, "", 0.7)
    ),
    "seconds": one_row("t,epoch,loss", lambda t, x: (0.37 * t, t + 1, x)),
    "whole seconds": one_row("t,epoch,loss", lambda t, x: (2 * t, t, x)),
    "phases": two_rows("step,phase,loss", lambda t, x: (t, "train", x), lambda t: (t, "val", 0.65)),
    "a flag": two_rows("step,is_train,loss", lambda t, x: (t, True, x), lambda t: (t, False, 0.6)),
    "tensorboard": one_row("Wall time,Step,Value", lambda t, x: (1.7e9 + t, t, x)),
    "a chart": one_row(
        "Step,run-1 - train/loss,run-1 - train/loss__MIN,run-1 - train/loss__MAX",
        lambda t, x: (t, x, x, x),
    ),
    "lightning": two_rows(
        "epoch,step,train_loss_epoch,val_loss", lambda t, x: (t, t, x, ""), lambda t: (t, t, "", 1)
    ),
    "a second fit": one_row("epoch,accuracy,loss,val_loss", lambda t, x: (t % 70, 1.0, x, 0.7)),
    "a second fit from 1": one_row("epoch,loss", lambda t, x: (t % 50 + 1, x)),
    "a sparse second fit": lambda losses: text(
        "step,loss", ((t % 60, losses[t]) for t in range(0, 120, 10))
    ),
    "resumed": lambda losses: text(
        "step,loss", ((t, losses[t]) for t in [*range(70), *range(50, 120)])
    ),
    "hugging face": hugging_face,
    "moving average": lambda losses: text(
        "step,loss", ((t, losses[max(t - 9, 0) : t + 1].mean()) for t in range(120))
    ),
    "smoothed": lambda losses: text(
        "step,loss", enumerate(pd.Series(losses).ewm(alpha=0.1, adjust=False).mean())
    ),
    "a sum of ten": lambda losses: text(
        "step,running_loss", ((t, losses[t - 9 : t + 1].sum()) for t in range(9, 120, 10))
    ),
}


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


@pytest.mark.parametrize("fault", [0.5, np.inf, np.nan, 0])
@pytest.mark.parametrize("name", ["loss", "train/w_1"])
def test_one_wrong_row_among_many(name, fault):
    path, losses = train(1000)
    log = {"step": range(1000), "loss": losses}
    log |= {f"train/w_{k + 1}": path[1:, k] for k in range(3)}
    log[name][777] = fault
    assert departure(check(log)) == ("refuted", "777")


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


@pytest.mark.parametrize("header", ["step,loss", "step,norm", "step,w_1,w_2,w_3"])
def test_all_zeros(header, saved):
    rows = ((t, *[0] * header.count(",")) for t in range(20))
    assert check(saved(text(header, rows)), step=0.01).verdict == "refuted"


def test_too_few_digits_to_show_a_run():
    assert check({"step": range(5), "loss": [0.7] * 5}, step=0.001).verdict == "inconclusive"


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


def test_one_wrong_row_in_float32():
    losses = train(300)[1].astype(np.float32).tolist()
    losses[200] += 0.01
    assert departure(check({"step": range(300), "loss": losses})) == ("refuted", "200")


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


def test_steps_that_count_epochs():
    log = {"Step": range(60), "Value": train(batches=slices(5))[1].reshape(-1, 2).mean(axis=1)}
    with pytest.raises(verify.InputError, match="--column epoch=Step"):
        check(log, **BATCHES, batch=5)
    assert check(log, **BATCHES, batch=5, column={"epoch": "Step"}).verdict == "confirmed"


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


def rows_of(losses):
    return [{"step": t, "loss": loss} for t, loss in enumerate(losses.tolist())]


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


@pytest.mark.parametrize(
    ("step", "every", "last", "places"), [(0.097, 200, 1000, 3), (0.09, 100, 100, 3)]
)
def test_a_window_that_makes_up_for_a_wrong_step(step, every, last, places):
    losses = train(last + 1, step)[1][::every].round(places)
    result = check({"step": range(0, last + 1, every), "loss": losses}, w0=[0, 0, 0])
    assert result.verdict == "inconclusive"
    assert "plainer reading with --step 0.09" in result["reason"]


def test_several_settings_that_fit():
    losses = train(501, 0.00095, update=adam(1e-8))[1][::100].round(2)
    log = {"step": range(0, 501, 100), "loss": losses}
    result = check(log, optimizer="adam", step=0.0012, w0=[0, 0, 0])
    assert (result.verdict, result["causes"]) == ("refuted", [])
    assert "--step 0.0009" in result["reason"] and "--eps" in result["reason"]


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


def test_a_schedule_that_ends_with_the_log():
    times = iter(range(60))
    losses = train(60, update=lambda gradient: gradient * (1 - next(times) / 60))[1]
    log = {"step": range(60), "loss": losses}
    result = check(log, schedule="1-t/60")
    assert result.verdict == "confirmed" and "negative at t = 61" in result["no_outlook"]
    with pytest.raises(verify.InputError, match="negative at t = 31"):
        check(log, schedule="1-t/30")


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


def test_every_row_of_a_long_log():
    losses = train(100_000)[1]
    result = check({"step": range(100_000), "loss": losses})
    assert result.verdict == "confirmed"
    assert result["replay"]["columns"][0]["compared_steps"] == 100_000
    losses[77_777] *= 1.001
    assert departure(check({"step": range(100_000), "loss": losses})) == ("refuted", "77777")
