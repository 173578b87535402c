"""A gap that dips below its target and rises again. The true steps come from a plain loop."""

import numpy as np
import pytest

import verify
from verify.cli import main

pytestmark = pytest.mark.slow

HUMP = np.array([[0.25, -0.33], [-0.4, -0.49], [0.74, -0.23], [0.23, -0.23], [-0.56, -0.36]])
GAMMA = 1 / np.linalg.norm(np.linalg.solve(HUMP[3:], [1, 1]))
FALLING = {"step": 1, "schedule": "1/sqrt(t+1)", "until": 100}


def run_of(gap, **options):
    options |= {"data": HUMP, "folded": True, "target_gap": gap}
    return verify.check_loss("exponential", **options)["runs"][0]


def onset_of_ngd(gap, steps, is_unit=False):
    w, last = np.zeros(2), 0
    for t in range(1, steps + 1):
        weights = np.exp((HUMP @ w).min() - HUMP @ w)
        move = weights @ HUMP
        w = w + move / (np.linalg.norm(move) if is_unit else weights.sum()) / t**0.5
        last = t if GAMMA - (HUMP @ w).min() / np.linalg.norm(w) >= gap else last
    return last + 1


@pytest.mark.parametrize(
    ("gap", "options"),
    [
        (0.005, {"optimizer": "ngd", "norm": "linf", "step": 0.02}),
        (0.0058, {"optimizer": "sign", **FALLING}),
        (0.0058, {"optimizer": "adam", "eps": 0, **FALLING}),
        (0.0058, {"optimizer": "muon", **FALLING}),
    ],
)
def test_a_dip_at_the_horizon_is_no_answer(gap, options):
    run = run_of(gap, claims=f"margin_gap <= {gap}", **options)
    assert (run["target"]["method"], run["target"]["t"]) == ("so-far", None)
    assert run["target"]["below_from_t"] and run["claims"][-1]["onset_log_t"] is None


@pytest.mark.parametrize("horizon", [{}, {"until": 1000}])
def test_a_run_past_the_hump_settles_it(horizon):
    target = run_of(0.0056, optimizer="ngd", **horizon)["target"]
    assert (target["method"], int(target["t"])) == ("measured", onset_of_ngd(0.0056, 20_000))


def test_unit_steps_skip_past_the_hump():
    target = run_of(0.0056, optimizer="ngd-unit", until=100)["target"]
    assert int(target["t"]) == onset_of_ngd(0.0056, 20_000, is_unit=True)


def test_a_short_run_settles_a_target_above_the_theorems_bound():
    run = run_of(0.2, optimizer="ngd", until=1000, claims="margin_gap <= 0.2")
    assert (run["target"]["method"], int(run["target"]["t"])) == (
        "measured",
        onset_of_ngd(0.2, 1000),
    )
    assert run["claims"][-1]["onset_log_t"] == run["target"]["log_t"]


def test_a_rule_that_skips_ahead_goes_on_past_the_dip():
    near, far = (run_of(0.0056, **horizon)["target"] for horizon in ({"until": 100}, {}))
    assert near == far and near["method"] == "measured" and float(near["t"]) > 100


def test_the_report_says_what_is_known(tmp_path, capsys):
    np.savetxt(tmp_path / "hump.csv", HUMP, "%g", ",")
    options = "--optimizer muon --step 1 --schedule 1/sqrt(t+1) --until 100 --target-gap 0.0058"
    options += f" --folded --out {tmp_path}/out"
    main(["loss", "exponential", "--data", str(tmp_path / "hump.csv"), *options.split()])
    assert "not settled, but met so far from step 1 " in " ".join(capsys.readouterr().out.split())
