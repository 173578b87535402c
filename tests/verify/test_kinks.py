"""Models with kinks, against stored flows, real steps and limits worked by hand."""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import verify
from asymptotics.errors import InputError
from verify.cli import main

FOLDER = Path(__file__).parents[1] / "reference"
RELU = json.loads((FOLDER / "models.json").read_text())["relu"]
REAL_STEPS = json.loads((FOLDER / "sliding.json").read_text())
TWO_ROWS = {"data": np.array([[1, 0.25], [-1, 0.25]]), "folded": True, "model": "a @ relu(W @ x)"}


def checked(**options):
    (run,) = verify.check_loss("logistic", **{"optimizer": "flow", **options})["runs"]
    return run


def simulated(loss="logistic", **options):
    (run,) = verify.simulate(loss=loss, **{"optimizer": "flow", **options})["runs"]
    return run


def options_of(case):
    data = np.array(case["X"]), np.array(case["y"])
    return {"data": data, "classes": "1,-1", "model": case["model"], "start": case["start"]}


def verdicts(run):
    return [claim["verdict"] for claim in run["claims"] if claim["origin"] == "user"]


@pytest.mark.parametrize("k", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_the_reference_flows(k):
    point = RELU[k]["flow"][-1]
    final = simulated(**options_of(RELU[k]), log_until=point["log_t"])["final"]
    assert float(final["normalized_margin"]) == pytest.approx(float(point["margin"]), abs=1e-5)
    for name, values in point["parameters"].items():
        found = np.array(final["parameters"][name], float)
        assert found == pytest.approx(np.array(values, float), rel=1e-3, abs=1e-3)


@cache
def reference_run(k):
    power = float(RELU[k]["gap_exponent"])
    claims = [f"limit_gap ~ C/log(t)**{x:.3f}" for x in (power, power + 0.05)]
    return checked(**options_of(RELU[k]), claims=claims)


@pytest.mark.slow
@pytest.mark.parametrize("k", [0, 1])
def test_the_reference_limits(k):
    run = reference_run(k)
    for key in ("gamma", "kappa", "eigenvalue", "gap_exponent", "gamma_upper"):
        last_place = 10.0 ** -len(RELU[k][key].partition(".")[2])
        assert float(run["limit"][key]) == pytest.approx(float(RELU[k][key]), abs=last_place)
    assert (run["limit"]["kind"], run["limit"]["kinks_held"]) == ("global", RELU[k]["kinks_held"])
    assert verdicts(run) == ["confirmed", "refuted"]


@pytest.mark.slow
@pytest.mark.parametrize("k", [0, 1])
def test_a_skip_agrees_with_real_steps_within_its_error(k):
    truth = REAL_STEPS[k]
    run = simulated(**options_of(RELU[k]), optimizer="gd", step=truth["step"], until=truth["until"])
    assert "collocation" in " ".join(run["simulator"]) and run["final"]["digits"] >= 2
    for name, values in run["final"]["parameters"].items():
        error = np.abs(np.array(values, float) / truth[name] - 1).max()
        assert error < 10.0 ** -run["final"]["digits"]


def test_the_flow_slides_along_a_kink_of_the_one_norm():
    """The second weight falls at the speed 1 − 0.5 of the first's 2 − 1, and stays at 0."""
    options = {"data": np.array([[2, 0.5]]), "folded": True, "start": {"w": [1, 1]}}
    final = simulated("exp", **options, model="w @ x - y*norm(w, 1)", until=1000)["final"]
    first, second = final["parameters"]["w"]
    arrival = (math.exp(3) - math.exp(0.5)) / 1.25
    assert float(first) == pytest.approx(math.log(math.exp(3) + 1000 - arrival), rel=1e-6)
    assert abs(float(second)) < 1e-9


def test_a_dead_neuron_leaves_a_limit_that_is_not_the_best():
    run = checked(**TWO_ROWS, start={"W": [[0.1, 3], [0, -1]], "a": [3, 0.5]})
    limit = run["limit"]
    assert (limit["kind"], float(limit["gamma"])) == ("saddle", pytest.approx(1 / 8))
    assert float(limit["gamma_upper"]) == pytest.approx(math.sqrt(17) / 16)
    first, second, outer = (
        abs(float(limit["better_neuron"][x])) for x in ("W[1,0]", "W[1,1]", "a[1]")
    )
    assert (first / second, outer**2) == pytest.approx((4, 0.5), rel=1e-4)


def test_with_no_neuron_to_spare_the_same_limit_is_a_local_maximum():
    limit = checked(**TWO_ROWS, start={"W": [[0.1, 3]], "a": [3]})["limit"]
    assert (limit["kind"], float(limit["gamma"])) == ("local", pytest.approx(1 / 8))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "gamma"),
    [
        ({"model": "relu", "optimizer": "gd"}, 1 / 8),
        ({"model": "a @ abs(W @ x)", "shape": {"a": 3, "W": "3,d"}}, 1 / 4),
        ({"model": "max(W @ x) - max(V @ x)", "shape": {"W": "3,d", "V": "3,d"}}, 1 / 2),
    ],
)
def test_each_kind_of_kink_on_xor(options, gamma):
    """Each neuron lies along a diagonal, where a point has the length √2."""
    claims = [f"normalized_margin -> {gamma * x}*sqrt(2)" for x in (1, 1.05)]
    assert verdicts(checked(data="xor", **options, claims=claims)) == ["confirmed", "refuted"]


def test_a_flow_that_is_not_unique_gets_no_digits_and_no_verdict():
    """The first neuron is held at the first point's kink when its outer weight changes sign."""
    rows = np.array([[1, 0], [-0.3, 1]])
    start = {"W": [[0.001, 1], [1, 1]], "a": [-0.5, 0.01]}
    run = checked(data=rows, folded=True, model=TWO_ROWS["model"], start=start)
    assert "branched_at" in run and run["final"]["digits"] == 0
    assert "confirmed" not in {claim["verdict"] for claim in run["claims"]}


@pytest.mark.parametrize("optimizer", ["flow", pytest.param("gd", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("model", "start"), [("abs(w) @ x", [1, 0]), ("max(w)*sum(x)", [1, 1])])
def test_a_start_on_a_kink_that_repels_is_not_unique(model, start, optimizer):
    """Real steps stay on the kink, with PyTorch's slope. The flow may leave it on either side."""
    options = {"data": np.array([[1, 0.5]]), "folded": True, "model": model, "start": {"w": start}}
    run = simulated(**options, optimizer=optimizer, until=10**8)
    assert "branched_at" in run and run["final"]["digits"] == 0


@pytest.mark.slow
def test_a_neuron_that_rests_at_zero_could_still_raise_the_margin():
    rows = np.array([[1, 0], [-0.5, 1], [-0.5, -1]])
    start = {"W": [*rows.tolist(), [0.1, 0.05]], "a": [1, 1, 1, -2]}
    assert checked(**{**TWO_ROWS, "data": rows}, start=start)["limit"]["kind"] == "saddle"


@pytest.mark.slow
def test_a_network_that_does_not_fit_takes_the_steps_that_are_asked_for():
    """One neuron cannot separate xor."""
    options = {"data": "xor", "model": "relu", "width": 1, "optimizer": "gd"}
    assert float(simulated(**options, until=2 * 10**7)["final"]["t"]) == 2 * 10**7
    assert "not separated" in simulated(**options)["solver_failure"]


def test_a_model_with_a_jump_has_no_law():
    model = "where(w @ x > 0, w @ x, v @ x)"
    run = checked(data="generic", model=model, optimizer="gd", until=100)
    assert "limit" not in run and "jumps" in run["claims"][-1]["reason"]


@pytest.mark.slow
def test_the_report_has_the_share_of_starts_and_the_plane(tmp_path, capsys):
    options = ["--model", "relu", "--optimizer", "flow", "--seeds", "2", "--out", str(tmp_path)]
    assert main(["loss", "logistic", "--data", "xor", *options]) == 0
    assert "2 of 2" in capsys.readouterr().out and (tmp_path / "run-1-plane.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", ["vardi-2022", "phuong-lampert-2021", "lyu-2021", "chizat-bach-2020"]
)
def test_the_published_results_on_relu_networks_are_confirmed(source):
    assert verify.check_paper([source]).verdict == "confirmed"


def test_too_many_kinks_are_refused_at_once():
    rows = np.random.default_rng(0).normal(size=(600, 2))
    with pytest.raises(InputError, match="120,000 kinks times points, and the limit is 100,000"):
        verify.check_loss("exp", data=rows, folded=True, model="relu", width=200)


@pytest.mark.slow
def test_a_sweep_shrinks_a_network_with_its_labels():
    """No network passes the margin of the longest point."""
    options = {"model": "relu", "width": 4, "optimizer": "flow", "rows": 3, "columns": 2}
    result = verify.sweep(loss="exp", claims="normalized_margin >= 1000", count=2, **options)
    assert sorted(result["counterexample"]["labels"]) == [0, 1]


def test_a_model_of_degree_one_may_start_on_all_its_kinks():
    """The second entry is held at 0, so the margin is 0.9·w₁, and exp of it grows at 0.81."""
    options = {"model": "w @ x - 0.1*y*norm(w, 1)", "start": {"w": [0, 0]}, "optimizer": "flow"}
    result = verify.simulate(
        loss="exp", data=np.array([[1, 0.05]]), folded=True, until=2, **options
    )
    found = np.array(result["runs"][0]["final"]["parameters"]["w"], float)
    assert found == pytest.approx([math.log(2.62) / 0.9, 0], abs=1e-5)
