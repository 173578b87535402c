"""Parts of w that are far smaller than the whole, and runs at the ends of the range."""

from decimal import Decimal

import numpy as np
import pytest

import verify

APART = {"data": [[1, 0.5, 0], [3, 3, 1]], "folded": True}
"""Only the second row, which is no support, pulls on w_3, and it pulls upwards."""


def own(result):
    return [claim for claim in result.claims().values() if claim["origin"] == "user"]


def final(tail, **options):
    return verify.simulate(tail, **{**APART, **options})["runs"][0]["final"]


def test_an_entry_at_rest_outlasts_the_range_of_float64():
    options = {"w0": "0,0,1", "optimizer": "flow", "digits": 6}
    early, late = (final("u**(1/8)", **options, log_until=x) for x in (1e20, 1e60))
    assert float(early["w"][0]) < 1e300 < Decimal(late["w"][0]) / 10**100
    assert float(late["w"][2]) == pytest.approx(float(early["w"][2]), rel=1e-5)
    assert "angle" in late["below"]  # the first two entries hide a part of w of order one


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"optimizer": "path"}, {"optimizer": "flow", "w0": "1e3,500,0"}]
)
def test_an_entry_that_only_faint_rows_pull_is_not_taken_for_zero(options):
    found = own(verify.check_tail("u", **APART, **options, claims=["w_3 > 0", "w_3 <= 0"]))
    assert found[0]["verdict"] != "refuted" and found[1]["verdict"] != "confirmed"


def test_the_bound_on_such_an_entry_holds():
    # It ends at ∫exp(−u₂)dt = exp(−3250)/3.25, as u₂ − u₁ = 3250 grows 2.6 times as fast as u₁.
    end = final("u", optimizer="flow", w0="1e3,500,0", digits=20, log_until=1e4)
    assert Decimal(end["below"]["w_3"]) >= Decimal(-3250).exp() / Decimal("3.25")


@pytest.mark.slow
def test_a_small_entry_under_a_flat_link_has_no_false_digits():
    end = final("u", w0="0,0,1", optimizer="mirror", norm="l21", log_until=1e4)
    assert float(end["below"].get("w_3", end["w"][2])) >= 1


def test_rows_that_are_all_faint_after_a_long_step_are_still_followed():
    rows = [[0.5, 0.75], [0.5, -1], [1.1, 0.11]]
    end = final("u**2", data=rows, step=500, w0="0.9,-0.3", log_until=4e9, digits=6)
    assert float(end["w"][0]) == pytest.approx(2 * 4e9**0.5, rel=1e-5)


def test_a_schedule_is_read_at_any_horizon():
    end = final("u", schedule="1/sqrt(t + 1)", log_until=1e60, digits=6)
    assert float(end["w"][0]) == pytest.approx(0.4e60, rel=1e-5)


def test_a_polynomial_tail_is_judged_at_any_horizon():
    options = {"optimizer": "flow", "w0": "0.2,0.05", "log_until": 1e100, "digits": 6}
    result = verify.check_tail("2*log(u)", data=[[0.7, 0], [1.75, 0.8]], folded=True, **options)
    assert result.verdict == "confirmed"


@pytest.mark.parametrize("optimizer", ["gd", "flow"])
def test_a_start_at_which_no_score_has_a_gradient_stays(optimizer):
    start = {"a": [1, 1, 1], "b": [0, 0, 0], "c": [0, 0, 0]}
    end = final("u", model="(a*b*c) @ x", start=start, optimizer=optimizer, until=100)
    assert {k: list(map(float, x)) for k, x in end["parameters"].items()} == start


@pytest.mark.parametrize(
    ("options", "true"),
    [
        ({"optimizer": "ngd-constant", "w0": "100,0", "until": 1}, Decimal(-100).exp() / 10**30),
        ({"optimizer": "mirror", "norm": "l10", "w0": "100,0", "step": 0.1, "until": 1}, 1e-10),
        ({"optimizer": "heavy-ball", "w0": "720,0", "step": 1e300, "until": 1}, Decimal("1e-330")),
    ],
)
def test_real_steps_call_no_entry_zero_that_a_faint_row_has_moved(options, true):
    """`true` is below the first step, of η·exp(−2·w_1) or that over the loss, or its ninth root."""
    end = final("u", data=[[1, 0], [2, 1]], **options)
    assert Decimal(end["below"].get("w_2", end["w"][1])) >= Decimal(true)


@pytest.mark.parametrize("optimizer", ["gd", "heavy-ball"])
def test_an_underflow_is_not_written_as_an_exact_zero(optimizer):
    options = {"w0": "300,0", "step": 0.1, "until": 1000, "optimizer": optimizer}
    end = final("u", data=[[1, 0], [3, 1]], **options)
    assert Decimal(end["below"].get("w_2", end["w"][1])) >= 99 * Decimal(-900).exp()


@pytest.mark.slow
def test_a_faint_row_counts_as_error_in_a_model():
    # With q = a·W[0, 0], from 36, the entry ends at ∫exp(−2q)/(2√q)dq.
    model = {"model": "a @ relu(W @ x)", "start": {"W": [[6, 0]], "a": [6]}}
    end = final("u", data=[[1, 0], [3, 1]], **model, optimizer="flow", log_until=1000)
    value, bound = float(end["parameters"]["W"][0][1]), float(end["below"].get("W[0,1]", 0))
    assert value == pytest.approx(2.2264901e-33, rel=1e-5, abs=bound)


@pytest.mark.slow
def test_a_constant_that_was_read_is_not_taken_for_the_number_that_it_rounds_to():
    # w_2 gains exp(−2001).
    options = {"data": [[1, 0], [2, 1]], "folded": True, "optimizer": "flow", "w0": "2000,1"}
    (claim,) = own(verify.check_tail("u", **options, claims="w_2 - 1 -> 0"))
    assert claim["verdict"] != "confirmed"


@pytest.mark.slow
@pytest.mark.parametrize("entry", [0, 1e-6])
def test_an_entry_that_a_kink_holds_is_known_only_to_within_a_step(entry):
    x, y = np.array([[1, 0], [entry, 1], [1, 1]]), np.array([1, -1, 1])
    a, w = np.array([0.5, -0.6]), np.array([[0.9, 0.3], [0.2, 0.8]])
    options = {"model": "a @ relu(W @ x)", "start": {"a": a, "W": w}, "step": 0.05}
    end = verify.simulate(loss="logistic", data=(x, y), **options, until=10**6)["runs"][0]["final"]
    for _ in range(10**6):
        z = np.maximum(x @ w.T, 0)
        pulls = 0.05 * y / (1 + np.exp(y * (z @ a)))
        a, w = a + pulls @ z, w + (a * (z > 0)).T * pulls @ x
    ours = float(end["parameters"]["W"][0][1])
    bound = float(end["below"].get("W[0,1]", abs(ours) * 0.1 ** end["digits"]))
    assert 0 < abs(ours - w[0, 1]) < bound < 1e-5
