"""The simulator against iterates computed elsewhere, and against the closed forms of Appendix H."""

import json
import re
from decimal import Decimal
from pathlib import Path

import mpmath
import numpy as np
import pytest

import verify

CASES = json.loads((Path(__file__).parents[1] / "reference/trajectories.json").read_text())["cases"]
mp = mpmath.mp.clone()
mp.dps = 260


def final(f, **options):
    return verify.simulate(f, **options)["runs"][0]["final"]


def assert_close(got, truth, digits):
    assert abs(mp.mpf(got) / mp.mpf(truth) - 1) <= mp.mpf(10) ** -digits


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['tail']}-{c.get('log_t', c.get('t'))}")
@pytest.mark.parametrize("arithmetic", ["flint", "mpmath"])
def test_reference_trajectory(case, arithmetic):
    got = final(
        case["tail"],
        arithmetic=arithmetic,
        data=case["data"],
        optimizer=case["optimizer"],
        step=case.get("step"),
        w0=case["w0"],
        until=case.get("t"),
        log_until=case.get("log_t"),
        digits=26 if case.get("t") == "1000" else 19,
    )
    slack = 100 if case.get("t") == "1e8" else 1
    for name in ("w", "margin_gap", "angle"):
        pairs = (
            zip(got[name], case[name], strict=True) if name == "w" else [(got[name], case[name])]
        )
        for value, truth in pairs:
            last_place = mp.mpf(10) ** Decimal(truth).as_tuple().exponent
            assert abs(mp.mpf(value) - mp.mpf(truth)) <= slack * last_place


# f = F + log F′ makes exp(F(u)) linear in t. Each entry is f, F and F's inverse.
CLOSED_FORMS = {
    "H.1-polynomial": ("2*log(u)", lambda u: mp.log(u**3 / 3), lambda x: mp.cbrt(3 * mp.exp(x))),
    "H.1-exponential": ("u", lambda u: u, lambda x: x),
    "H.2-above-1": (
        "log(u)**2 + log(2*log(u)/u)",
        lambda u: mp.log(u) ** 2,
        lambda x: mp.exp(mp.sqrt(x)),
    ),
    "H.2-below-1": (
        "sqrt(log(u)) + log(1/(2*u*sqrt(log(u))))",
        lambda u: mp.sqrt(mp.log(u)),
        lambda x: mp.exp(x**2),
    ),
    "H.3-square": ("u**2 + log(2*u)", lambda u: u**2, mp.sqrt),
    "H.3-root": ("sqrt(u) - log(2*sqrt(u))", mp.sqrt, lambda x: x**2),
}
HORIZONS = [(name, "10") for name in CLOSED_FORMS] + [
    ("H.1-polynomial", "1e6"),
    ("H.1-exponential", "1e100"),
    ("H.2-above-1", "1e3"),
    ("H.3-square", "1e6"),
    ("H.3-root", "1e30"),
]


@pytest.mark.parametrize(("name", "log_t"), HORIZONS)
def test_closed_forms_to_thirty_digits(name, log_t):
    f, big_f, inverse = CLOSED_FORMS[name]
    got = final(f, data="two-point", optimizer="flow", w0=[4, 4], log_until=log_t, digits=30)
    t = mp.exp(mp.mpf(log_t))
    assert got["digits"] == 30
    assert_close(got["w"][0], inverse(mp.log(t + mp.exp(big_f(mp.mpf(4))))), 30)
    assert_close(got["w"][1], inverse(mp.log(4 * t + mp.exp(big_f(mp.mpf(8))))) / 2, 30)


def test_one_point_leaves_the_other_weight_alone():
    got = final("u**2 + log(2*u)", data="one-point", optimizer="flow", log_until="1e6", digits=30)
    first = mp.sqrt(mp.log(mp.exp(10**6) + mp.e))
    assert got["w"][1] == "1"
    assert_close(got["w"][0], first, 30)
    assert_close(got["margin_gap"], 1 - first / mp.hypot(first, 1), 30)


@pytest.mark.parametrize("digits", [3, 6, 11, 15, 60])
def test_the_digits_reported_are_delivered(digits):
    got = final("u", data="two-point", optimizer="flow", log_until="1e8", digits=digits)
    t = mp.exp(10**8)
    w = mp.log(t + mp.e), mp.log(4 * t + mp.e**2) / 2
    assert got["digits"] == digits
    assert_close(got["margin_gap"], 2 / mp.sqrt(5) - w[0] / mp.hypot(*w), digits)
    assert_close(got["angle"], mp.atan2(w[1], w[0]) - mp.atan(0.5), digits)


def test_a_gap_that_is_zero_by_symmetry_is_only_bounded():
    got = final("u", data=[[3, 4], [4, 3]], folded=True, log_until=100)
    assert got["margin_gap"] == "0"
    assert float(got["below"]["margin_gap"]) < 1e-20


@pytest.mark.parametrize(
    ("horizon", "log_t"),
    [
        ({"until": 1}, 0),
        ({"until": "1e1000"}, 1000 * mp.log(10)),
        ({"until": "10^(10^6)"}, 10**6 * mp.log(10)),
        ({"log_until": 5}, mp.log(148)),
        ({"log_until": 5, "optimizer": "flow"}, 5),
        ({"until": "0.25", "optimizer": "flow"}, mp.log(0.25)),
    ],
)
def test_stops_at_exactly_the_time_asked(horizon, log_t):
    got = final("u", data="two-point", **horizon)
    assert mp.almosteq(mp.mpf(got["log_t"]), log_t, 1e-15)


def test_a_start_so_far_out_that_nothing_moves_for_ages():
    got = final("u**2 + log(2*u)", data="two-point", w0=[1000, 1000], step=1, log_until="2e6")
    assert_close(got["w"][0], mp.sqrt(2e6), 15)
    assert got["w"][1] == "1000"


def test_rows_that_all_but_cancel_need_no_more_stretches():
    """Their Gram matrix has the condition number 3e10. The constant γκ is worked by hand."""
    data = np.array([[3, 88888], [4, 88888]]), [0, 1]
    how = {"data": data, "bias": True, "digits": 20, "log_until": "1e12"}
    run = verify.simulate(loss="logistic", **how)["runs"][0]
    rows = mp.matrix([[3, 88888, 1], [-4, -88888, -1]])
    alpha = mp.lu_solve(rows * rows.T, [1, 1])
    shares = alpha / sum(alpha)
    kappa = sum(p * mp.log(max(shares) / p) for p in shares)
    assert_close(run["final"]["margin_gap"], kappa / mp.sqrt(sum(alpha)) / 1e12, 8)
    assert int(re.search(r"(\d+) crossed", " ".join(run["simulator"]))[1]) < 200
