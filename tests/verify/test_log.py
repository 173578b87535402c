"""`verify log`. The logs are PyTorch's, or come from the plain NumPy loop below."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import verify
from verify.cli import main
from verify.studies.log.numbering import StepCounter
from verify.studies.log.reader import read_log

LOGS = Path(__file__).parents[1] / "data/logs"
IRIS = {"loss": "logistic", "data": "iris", "classes": "setosa,versicolor", "bias": True}
X = np.array([[1.0, 0], [0, 2]])
GAMMA, KAPPA = 2 / 5**0.5, 0.2 * np.log(4)


def descend(step=0.1, steps=60, w=(1.0, 1.0), batches=None, slope=lambda u: np.exp(-u)):
    """Every iterate under exp(−u) on `two-point`."""
    path = [np.array(w)]
    for t in range(steps):
        rows = X if batches is None else X[[batches[t]]]
        path.append(path[-1] + step * slope(rows @ path[-1]) @ rows)
    return np.array(path)


def losses(path):
    return np.exp(-path @ X.T).sum(axis=1)


def check(log, **options):
    """The horizon keeps the continued run short."""
    return verify.check_log(
        log, **{"loss": "exp", "data": "two-point", "step": 0.1, "until": 1, **options}
    )


def readings(result):
    return {c["quantity"]: (c["meaning"], c["offset"]) for c in result["replay"]["columns"]}


def causes(result):
    return [(cause["kind"], cause.get("value")) for cause in result["causes"]]


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
def test_pytorchs_loop_follows(arithmetic):
    result = check(LOGS / f"gd-{arithmetic}.csv", **IRIS, mean=True)
    assert (result.verdict, result["log"]["arithmetic"]) == ("confirmed", arithmetic)
    assert readings(result) == {
        "weights": ("−w (the other class is +1)", 1),
        "norm": ("‖w‖", 1),
        "loss": ("the mean loss", 0),
    }
    bound = {"float32": 1e-4, "float64": 1e-12}[arithmetic]
    assert max(map(float, result["replay"]["columns"][0]["tolerance"])) < bound


def test_a_start_that_was_not_logged():
    result = check(LOGS / "random-start-float32.csv", **IRIS, mean=True)
    assert (result.verdict, result["replay"]["start_step"]) == ("confirmed", "1")


def test_pytorchs_softmax_with_momentum():
    options = {**IRIS, "classes": "all", "nonseparable": True, "mean": True, "step": 0.01}
    result = check(LOGS / "softmax-float32.jsonl", **options, optimizer="heavy-ball")
    assert result.verdict == "confirmed"
    assert readings(result)["weights"] == ("w class by class, then the biases", 0)


def test_a_step_that_is_one_percent_off_in_float32():
    log = pd.read_csv(LOGS / "gd-float32.csv")[:12]
    result = check(log[["step", "loss"]], **IRIS, mean=True, step=0.101)
    assert (result.verdict, causes(result)) == ("refuted", [("step", "0.1")])


def test_float32_updates_run_out():
    """Near w₁ = 12 the update is about 1/t, and half of float32's spacing is 2⁻²¹."""
    result = check(LOGS / "stalled-float32.csv")
    ((kind, since),) = causes(result)
    assert (result.verdict, kind) == ("refuted", "updates-lost")
    assert float(since) == pytest.approx(2**21, rel=0.5)
    assert result["replay"]["columns"][0]["departs_at"] == "4281332"
    assert float(result["outlook"]["float32_stalls_at"]) == pytest.approx(2**21, rel=0.5)


@pytest.mark.slow
def test_a_float32_loss_runs_out():
    result = check(LOGS / "adam-float32.csv", **IRIS, mean=True, optimizer="adam")
    assert (result.verdict, causes(result)[0][0]) == ("refuted", "loss-lost")


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        (descend(0.05), {}, ("mean", None)),
        (descend(), {"mean": True}, ("sum", None)),
        (descend(0.0037), {}, ("step", "0.0037")),
        (descend(0.1000001), {}, ("step", "0.1000001")),
        (descend(w=(0, 0)), {}, ("zero-start", None)),
    ],
)
def test_each_cause(path, options, cause):
    result = check({"step": range(61), "loss": losses(path)}, **options)
    assert (result.verdict, causes(result)) == ("refuted", [cause])
    assert not any(column["departs_at"] for column in result["fitting_replay"]["columns"])


def test_step_0_is_the_start_unless_one_is_given():
    log = {"step": range(61), "w": descend(w=(0.3, -0.2))}
    assert check(log)["replay"]["w0"] == ["0.3", "-0.2"]
    assert causes(check(log, w0="1,1")) == [("start", None)]


def test_a_change_of_step_in_mid_run_has_a_place_and_no_cause():
    first = descend(steps=30)
    result = check({"t": range(61), "w": [*first[:-1], *descend(0.05, 30, first[-1])]})
    assert (result.verdict, causes(result)) == ("refuted", [])
    assert result["replay"]["columns"][0]["departs_at"] == "31"
    assert "no cause" in result["reason"]


@pytest.mark.parametrize(("places", "verdict"), [(2, "confirmed"), (8, "refuted")])
def test_the_printed_digits_set_the_tolerance(places, verdict):
    norms = np.linalg.norm(descend(0.100001), axis=1)
    assert check({"step": range(61), "norm": norms.round(places)}).verdict == verdict


def test_what_a_column_means_is_found():
    path = descend()
    least, norms = (path @ X.T).min(axis=1), np.linalg.norm(path, axis=1)
    log = {"iteration": range(1, 61), "train/loss": losses(path)[:-1] / 2}
    result = check({**log, "margin": (least / norms)[1:], "gap": GAMMA - (least / norms)[1:]})
    assert result.verdict == "confirmed"
    assert readings(result) == {
        "loss": ("the mean loss", -1),
        "margin": ("the least margin over ‖w‖", 0),
        "margin gap": ("γ less the least margin over ‖w‖", 0),
    }
    assert readings(check({**log, "margin": least[1:]}))["margin"] == ("the least margin", 0)


def test_a_loss_that_turns_nan_departs():
    result = check({"step": range(61), "loss": [*losses(descend())[:59], np.nan, np.nan]})
    assert (result.verdict, result["replay"]["columns"][0]["departs_at"]) == ("refuted", "59")


def test_batches():
    shuffled = np.random.default_rng(5).permuted(np.tile([0, 1], (30, 1)), axis=1).ravel()
    log = {"step": range(61), "w": descend(batches=shuffled)}
    result = check(log, optimizer="sgd")
    assert result.verdict == "inconclusive"
    assert "61 of the 61 values" in result["reason"]
    by_epoch = {"epoch": range(31), "w": descend(batches=[0, 1] * 30)[::2]}
    assert check(by_epoch, optimizer="sgd", order="cyclic").verdict == "confirmed"


def test_a_run_with_the_divisor_of_another_library_is_continued():
    """The weights 3 and 1 over two points, and not over their total."""
    w, path = np.zeros(2), []
    for _ in range(30):
        path.append(w := w + 0.1 * ([3, 1] * np.exp(-X @ w)) @ X / 2)
    options = {"data": X, "folded": True, "sample_weight": [3, 1], "mean": True}
    result = check({"step": range(1, 31), "w": path}, **options)
    assert result.verdict == "confirmed" and "number of points" in result.latex()
    gap = GAMMA - (X @ w).min() / np.linalg.norm(w)
    assert float(result["outlook"]["gaps"][0]["margin_gap"]) == pytest.approx(gap, rel=1e-5)


def test_a_loss_without_a_tail():
    path = descend(0.03, w=(0, 0), slope=lambda u: 1.0 * (u < 1))
    log = {"step": range(61), "w": path, "loss": np.maximum(0, 1 - path @ X.T).sum(axis=1)}
    result = check(log, loss="hinge", step=0.03)
    assert (result.verdict, result["runs"]) == ("confirmed", [])


@pytest.mark.slow
def test_the_command_and_what_comes_next(capsys, tmp_path):
    path = descend(steps=1000)
    rows = (f"{t},{w[0]:.6f},{w[1]:.6f},0.1" for t, w in enumerate(path))
    (tmp_path / "run_$1.csv").write_text("\n".join(["step,w_1,w_2,lr", *rows]))
    line = ["log", str(tmp_path / "run_$1.csv"), *shlex.split("u --data two-point --step 0.1")]
    assert main([*line, "--out", str(tmp_path / "out")]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "1,001 of 1,001" in shown and "Ignored: lr" in shown
    result = verify.load_result(tmp_path / "out")
    now, *_, far = result["outlook"]["gaps"]
    gap = GAMMA - (X @ path[-1]).min() / np.linalg.norm(path[-1])
    assert (now["t"], float(now["margin_gap"])) == ("1000", pytest.approx(gap, rel=1e-5))
    assert float(far["law"]) == pytest.approx(GAMMA * KAPPA / np.log(0.1 * 1e15), rel=1e-3)
    assert "follows the recipe" in result.latex() and "run_" not in result.latex()
    assert (tmp_path / "out/log.png").read_bytes().startswith(b"\x89PNG")
    assert main([*line[:-1], "0.101", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["kind"] == "log"


FORMS = {
    "columns": "step,w_1,w_2,loss\n0,1.0,2.0,0.5\n10,1.25,-0.002,0.125\n",
    "out of order": "Iteration\tw1\tw0\tTrain Loss\r\n10\t-0.002\t1.25\t.125\r\n0\t2.\t1.\t.5\r\n",
    "commas": "\ufeffRun 3\nstep;w[0];w[1];loss\n0;1,0;2,0;0,5\n\n10;1,25;-0,002;0,125\n",
    "bare list": "step,w,loss\n0,[1.0, 2.0],0.5\n10,[1.25, -2e-3],0.125\n",
    "numpy": 'step,w,loss\n0,[1. 2.],np.float64(0.5)\n10,"[ 1.25\n -2.e-03]",0.125\n',
    "tensors": 't,weight,bias,loss\n0,"tensor([[1.]])",2,"tensor(0.5, grad_fn=<Mean>)"\n'
    '10,"tensor([[1.25]], requires_grad=True)",-0.002,0.125\n',
    "parameters": 't,w,loss\n0,"Parameter containing:\ntensor([1., 2.], requires_grad=True)",0.5\n'
    '10,"Parameter containing:\ntensor([1.25, -0.002], requires_grad=True)",0.125\n',
    "two headers": "step,w_1,w_2,loss\n0,1,2,0.5\nstep,w_1,w_2,loss\n10,1.25,-0.002,0.125\n",
    "prefixes": "_step,train/global_step,train/w_1,train/w_2,grad/w_1,Loss/train,Loss/val\n"
    "0,0,1,2,9,0.5,9\n1,10,1.25,-0.002,9,0.125,9\n",
    "phases": "step,split,w,loss\n0,train,[1 2],0.5\n0,val,,9\n10,train,[1.25 -0.002],0.125\n",
    "a metric to a row": "step,tag,value\n0,loss,0.5\n10,loss,0.125\n0,w_1,1\n10,w_1,1.25\n"
    "0,w_2,2\n10,w_2,-0.002\n10,val/loss,9\n",
    "nested": '{"run":1,"history":[{"step":0,"train":{"w":[1,2],"loss":0.5},"val":{"loss":9}},'
    '{"step":10,"train":{"w":[1.25,-0.002],"loss":0.125}}]}',
    "gaps": "epoch,step,w_1,w_2,loss,val_loss\n0,0,1,2,,\n0,0,,,0.5,\n0,5,,,,7\n"
    "1,10,1.25,-0.002,0.125,\n",
    "json lines": '{"step":0,"w":[1,2],"loss":0.5}\n\n{"step":10,"w":[[1.25,-2e-3]],"loss":0.125}',
    "json": '{"step":[0,10],"w":[[1,2],[1.25,-0.002]],"loss":[0.5,0.125],"lr":0.1}',
}


@pytest.mark.parametrize("form", [*FORMS, "npz"])
def test_every_form_of_a_log(form, tmp_path):
    file = tmp_path / ("log.npz" if form == "npz" else "log.txt")
    if form == "npz":
        np.savez(file, step=[0, 10], w=[[1, 2], [1.25, -0.002]], loss=[0.5, 0.125], lr=0.1)
    else:
        file.write_bytes(FORMS[form].encode())
    weights, loss = read_log(file, StepCounter())[0].columns
    assert weights.steps.tolist() == loss.steps.tolist() == [0, 10]
    assert weights.values.tolist() == [[1, 2], [1.25, -0.002]]
    assert loss.values.ravel().tolist() == [0.5, 0.125]


@pytest.mark.parametrize(
    ("cells", "units"),
    [
        (["0.6931", "0.5", "0.0012", "0.0"], [1e-4] * 4),
        (["12.35", "0.5", "0.001234"], [1e-2, 1e-4, 1e-6]),
        (["0.693147181", "1.23E-05"], [1e-9, 1e-7]),
    ],
)
def test_dropped_zeros_are_digits(cells, units):
    (column,) = read_log({"loss": cells}, StepCounter())[0].columns
    assert column.units.ravel().tolist() == pytest.approx(units)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,0.5\n1,0.4\n", "header"),
        ("step,accuracy\n0,0.5\n", "'accuracy'"),
        ("step,loss\n0,0.5\n1,oops\n2,0.3\n", "row 3, column 2 .'loss'.: 'oops'"),
        ("step,loss\n0,0.5\n1.5,0.4\n", "whole number"),
        ("step,w\n0,[1 2 3]\n", "3 weights, but w has 2"),
        ("step,w\n0,[1 2]\n1,[1]\n", "row 3 has 1 weights"),
        ('{"step":0,"loss":1}\n{"step":1,"lo', "line 2"),
    ],
)
def test_bad_logs(text, message, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(verify.InputError, match=message):
        check(tmp_path / "log.csv")


@pytest.mark.parametrize(("kind", "shown"), [("float64", "{:.8f}"), ("float32", "{:.17g}")])
def test_numbers_that_were_rounded_and_then_printed_in_full(tmp_path, kind, shown):
    for step, verdict in ((0.1, "confirmed"), (0.11, "refuted")):
        rounded = losses(descend(step)).round(4).astype(kind)
        lines = (f"{t},{shown.format(float(loss))}\n" for t, loss in enumerate(rounded))
        (tmp_path / "log.csv").write_text("step,loss\n" + "".join(lines))
        assert check(tmp_path / "log.csv").verdict == verdict
