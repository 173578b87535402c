"""Models as formulas and as functions, against PyTorch, reference iterates and closed forms."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

import verify
from verify.cli import main


def reference(name):
    return json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())


NETWORKS, MODELS = reference("networks"), reference("models")
XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([1, 1, -1, -1])
RELU = {"model": "a @ relu(W @ x)", "shape": {"a": 16, "W": "16,d"}}


def simulated(loss="logistic", data="generic", until=100, **options):
    return verify.simulate(loss=loss, data=data, until=until, **options)


def final(**options):
    return simulated(**options)["runs"][0]["final"]


def assert_parameters(found, truth, tolerance):
    assert found.keys() == truth.keys()
    for name, values in truth.items():
        ours, theirs = np.array(found[name], float), np.array(values, float)
        assert ours.shape == theirs.shape
        assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()


def data_of(case):
    if "rows" in case:
        return {"data": np.array(case["rows"]), "folded": True}
    classes = "1,-1" if -1 in case["y"] else "all"
    return {"data": (np.array(case["X"]), np.array(case["y"])), "classes": classes}


def stored(case, **changes):
    data = np.array(NETWORKS["X"]), np.array(case["y"])
    return final(data=data, **{**case["options"], **changes})


@pytest.mark.parametrize("case", NETWORKS["cases"], ids=range(len(NETWORKS["cases"])))
def test_a_thousand_steps_are_those_of_pytorch(case):
    assert_parameters(stored(case, digits=12)["parameters"], case["parameters"], 1e-10)


def test_a_parameter_that_underflows_and_grows_back_costs_the_digits():
    """In mpmath at 30 digits, v[1] falls to 2e-376, and is 1.5 at the end."""
    rows = np.array([[1, 3], [1, 3], [1, 3], [0.1, -1]])
    options = {"model": "diagonal", "init_scale": "0.01", "optimizer": "adagrad", "folded": True}
    found = final(data=rows, until=60000, **options)
    assert found["digits"] == 0
    assert found["parameters"]["v"][1] == "0" and float(found["below"]["v[1]"]) > 1.5


SIGN = {"optimizer": "sign", "step": 1, "schedule": "1"}
SLOPE = 1 / math.cosh(12) ** 2 / (1 + math.exp(math.tanh(12)))


@pytest.mark.parametrize(
    ("model", "start", "options", "truth"),
    [
        ("tanh(b*x[0])", 0, SIGN, 100),
        ("tanh(b*x[0])", 0, {**SIGN, "arithmetic": "mpmath"}, 100),
        ("tanh(b)*x[0]", 0, {**SIGN, "loss": "max(0, 2 - u)"}, 100),
        ("softmax([b, -b])@x", 0, {**SIGN, "digits": 20}, 100),
        ("b*x[0]/sqrt(1 + b**2)", 1e9, SIGN, 1e9 + 100),
        ("erf(b*x[0])", 40, SIGN, 140),
        ("sigmoid(b*x[0])", 800, SIGN, 900),
        ("softplus(b*x[0])", -900, SIGN, -800),
        ("b**3*x[0]", 1e-200, SIGN, 100),
        ("b**3*x[0]", 1e-200, {**SIGN, "loss": "max(0, 1e9 - u)"}, 100),
        ("tanh(b*x[0] + 12)", 0, {"step": 1, "until": 1}, SLOPE),
        ("tanh(b*x[0] + 12)", 0, {"optimizer": "flow", "until": 1}, SLOPE * (1 - SLOPE)),
        ("b**2*x[0]", 1e-100, {"optimizer": "flow", "until": 5}, 1e-100 * math.exp(5)),
    ],
)
def test_a_slope_that_cancels_or_underflows_costs_its_digits(model, start, options, truth):
    """Each slope is positive, so sign descent adds 1 at every step."""
    found = final(data=np.array([[1, 0]]), folded=True, model=model, start={"b": start}, **options)
    error = abs(float(found["parameters"]["b"]) / truth - 1)
    assert found["digits"] == 0 or error < 10.0 ** -found["digits"]


def test_unit_steps_go_on_when_the_loss_is_held_by_points_with_no_gradient():
    """Two points have every unit off. The values are from a loop in mpmath, at 60 digits."""
    data = np.array([[1, 0.2], [0.3, 1], [-1, -0.5], [0.4, -1]]), np.array([1, 1, -1, -1])
    start = {"W": [[0.5, -0.3], [-0.2, 0.7], [-0.4, 0.1]], "a": [0.6, -0.4, 0.25]}
    options = {"optimizer": "w = w - eta*grad/norm(grad)", "step": "0.3", "until": 200}
    options |= {"data": data, "model": "a @ relu(W @ x)", "start": start}
    assert final(**{**options, "until": 60})["digits"] >= 10
    found, truth = final(digits=14, **options), [42.31610218, 3.84385235, 1.63813369]
    assert np.array(found["parameters"]["a"], float) == pytest.approx(truth, rel=1e-8)


@pytest.mark.parametrize("case", NETWORKS["cases"][2:5], ids=range(3))
def test_steps_in_balls_and_in_mpmath_are_the_compiled_ones(case):
    rough, exact, other = (
        stored(case, until=12, **options)
        for options in ({"digits": 12}, {"digits": 25}, {"digits": 25, "arithmetic": "mpmath"})
    )
    assert_parameters(exact["parameters"], rough["parameters"], 1e-11)
    assert exact["digits"] == 25 and exact["parameters"] == other["parameters"]


@pytest.mark.parametrize("case", MODELS["relu"], ids=lambda case: case["model"])
def test_the_reference_steps_of_relu_networks(case):
    options = {"start": case["start"], "step": case["gd"]["step"], "until": case["gd"]["t"]}
    found = final(model=case["model"], digits=12, **options, **data_of(case))
    assert_parameters(found["parameters"], case["gd"]["parameters"], 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("time", [0, 1])
@pytest.mark.parametrize("case", MODELS["smooth"], ids=lambda case: case["model"])
def test_the_reference_flows(case, time):
    point = case["flow"][time]
    options = {"start": case["start"], "until": None, "log_until": point["log_t"], **data_of(case)}
    (run,) = simulated(case["loss"], model=case["model"], optimizer="flow", **options)["runs"]
    assert_parameters(run["final"]["parameters"], point["parameters"], 1e-7)
    assert float(run["final"]["normalized_margin"]) == pytest.approx(float(point["margin"]), 1e-7)
    assert run["training"]["model"]["degree"] == str(case["degree"])


def test_a_function_is_traced_into_its_formula():
    def network(x, a, W, slope=0.25):
        hidden = W @ x
        return np.sum(a * np.maximum(hidden, slope * hidden))

    case = MODELS["relu"][1]
    options = {"start": case["start"], "step": "0.05", "until": 1000, "digits": 12}
    found = final(model=network, **options, **data_of(case))
    assert_parameters(found["parameters"], case["gd"]["parameters"], 1e-9)


def test_the_formula_of_a_linear_model_is_that_model():
    assert final(model="dot(x, w)", until="1e30") == final(until="1e30")
    assert final(start={"w": [1, 2, 3]}) == final(w0="1,2,3")


def test_a_network_separates_what_no_line_does():
    result = simulated(data=XOR, until=20_000, seed=1, **RELU)
    path = result.trajectory()
    a, w = (path["parameters"][name][-1] for name in "aW")
    margins = XOR[1] * (np.maximum(XOR[0] @ w.T, 0) @ a)
    assert path["min_margin"][-1] == pytest.approx(margins.min()) and margins.min() > 1
    assert path["normalized_margin"][-1] == pytest.approx(margins.min() / (a @ a + (w * w).sum()))
    assert path["log_loss"][-1] == pytest.approx(math.log(np.logaddexp(0, -margins).sum()))
    assert path["w"].size == 0 and result["runs"][0]["data"]["separable"] is None


def test_normalized_steps_of_a_model_go_on_after_the_loss_underflows():
    """With one row (1, 0), only u₁ moves, by the step's length."""
    rule = "w = w - eta*grad/norm(grad)"
    found = final(data="one-point", model="u**2 @ x", start={"u": [1, 1]}, optimizer=rule, step=2)
    assert np.array(found["parameters"]["u"], float) == pytest.approx([201, 1])
    assert float(found["log_loss"]) == pytest.approx(-(201**2))


def test_a_model_takes_a_loss_with_no_tail():
    x, u = np.array([[1, 0.5], [0.2, 1]]), np.array([0.3, 0.4])
    for _ in range(40):
        u = u + 0.05 * 2 * u * ((x @ u**2 < 1) @ x)
    options = {"model": "u**2 @ x", "start": {"u": [0.3, 0.4]}, "step": 0.05, "until": 40}
    found = final(loss="hinge", data=x, folded=True, **options)
    assert_parameters(found["parameters"], {"u": u}, 1e-11)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "a @ relu(W @ x)"}, r'in "a @ relu\(W @ x\)", @ cannot .* --shape'),
        ({"model": "w @ x + b"}, "one score, and gives 3"),
        ({"model": "w @ Wx"}, "must use the point x"),
        ({"model": "w @ rleu(x)"}, "did you mean relu"),
        ({"model": "daigonal"}, "one of linear, diagonal"),
        ({"model": "w @ x", "shape": {"W": 3}}, "names 'W', but the model's parameters are w"),
        ({"model": "w @ x", "shape": {"w": "3,n"}}, "a whole number from 1, d or K"),
        ({"model": "tanh wᵀx"}, "inside the function before it"),
        ({"model": "diagonal", "w0": "1,1,1"}, "give this one's with --start"),
        ({"model": "w @ x", "depth": 2}, "a formula takes --shape"),
        ({"model": "sum(W @ x)", "shape": {"W": (10**6, "d")}}, "limit is 50,000"),
        ({"model": "diagonal", "start": {"u": [1, 2]}}, "the shape 2, and the model needs 3"),
        ({"model": "diagonal", "start": {"u": [1, 2, math.nan]}}, "not a number"),
        ({"model": "diagonal", "seeds": 2}, "nothing is random"),
        ({"model": "diagonal", "optimizer": "newton"}, "linear model only"),
        ({"model": "diagonal", "optimizer": "muon"}, "one matrix"),
        ({"model": "tanh(w @ x)", "until": "1e30"}, "takes every step"),
        ({"init_scale": 2, "data": "iris", "classes": "setosa,versicolor"}, "unused or zero"),
        ({**RELU, "target_gap": 0.1}, "this model has none"),
        ({"model": "sqrt(u) @ x", "start": {"u": [-1, 1, 1]}, "step": 1}, "not a number"),
        ({"model": lambda x, w: max(w @ x, 0)}, "cannot be traced: it chooses by a value"),
    ],
)
def test_a_fault_in_a_model_is_named(options, cause):
    with pytest.raises(verify.InputError, match=cause):
        simulated(**options)


@pytest.mark.parametrize("name", ["start.json", "start.npz"])
def test_a_model_from_the_shell(name, tmp_path, capsys):
    start = {"a": np.array([0.5, -0.25]), "W": np.array([[1, 0.5, 0], [0.25, -1, 2]])}
    np.savez(tmp_path / "start.npz", **start)
    text = json.dumps({key: value.tolist() for key, value in start.items()})
    (tmp_path / "start.json").write_text(text, "utf-8-sig")
    words = ["simulate", "--loss", "logistic", "--data", "generic", "--until", "100"]
    words += ["--model", RELU["model"], "--start", str(tmp_path / name), "--out", str(tmp_path)]
    assert main(words) == 0
    assert "Trained: a (2), W (2 × 3)" in " ".join(capsys.readouterr().out.split())
    result = verify.load_result(tmp_path)
    assert result["runs"][0]["final"] == final(model=RELU["model"], start=start)
    *_, last = csv.DictReader((tmp_path / "trajectory.csv").read_text().splitlines())
    assert last["W[1,2]"] == result["runs"][0]["final"]["parameters"]["W"][1][2]
    assert "`w = w - eta*grad`" in (tmp_path / "report.md").read_text()
