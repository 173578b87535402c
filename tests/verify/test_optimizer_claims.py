"""What is said of each optimizer: its limit, its laws, and its report."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

import verify
from verify.cli import main
from verify.judge.trends import Curve, Trend, behaviour_of_peaks

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/settings.json").read_text())
(SHARED,), THREE_CLASSES = REFERENCE["optimizers"], REFERENCE["multiclass"][0]
ROWS = np.array(SHARED["rows"])
GAMMA, KAPPA = float(SHARED["gamma"]), float(SHARED["kappa"])
MULTICLASS = {
    "data": (np.array(THREE_CLASSES["X"]), np.array(THREE_CLASSES["y"])),
    "classes": "all",
}


def check(*claims, rows=ROWS, loss="logistic", **options):
    data = {} if "data" in options else {"data": np.array(rows), "folded": True}
    return verify.check_loss(loss, claims=claims, **{"digits": 6, **data, **options})


def verdicts(result, prefix="claim"):
    return [c["verdict"] for c in result["runs"][0]["claims"] if c["id"].startswith(prefix)]


@pytest.mark.parametrize(
    ("options", "pace"),
    [
        ({"optimizer": "heavy-ball", "step": 0.1}, 1),
        ({"optimizer": "nesterov", "step": 0.1, "momentum": 0.5}, 0.2),
        ({"optimizer": "sgd", "step": 0.2, "batch": 3}, 0.15),
        ({"optimizer": "sgd", "step": 0.2, "batch": 3, "mean": True}, 0.2),
        ({"optimizer": "adam", "step": 0.01}, 1e6),
        ({"optimizer": "adam", "step": 0.01, "batch": 2}, 5e5),
    ],
)
def test_the_sharp_laws_hold_on_each_rules_clock(options, pace):
    loss = 1 / (GAMMA**2 * pace)
    laws = f"margin_gap ~ {GAMMA * KAPPA}/log(t)", f"loss ~ {loss}/t", f"loss ~ {1.03 * loss}/t"
    result = check(*laws, **options)
    assert verdicts(result) == ["confirmed", "confirmed", "refuted"]
    assert verdicts(result, "margin-law") == ["confirmed"]


def test_a_rising_step_is_followed_through_a_long_rest():
    """The first steps throw w to margins of 60, where the gradient is exp(−3600)."""
    options = {"optimizer": "nesterov", "step": 0.3, "schedule": "(t+1000000)**(1/4)"}
    law = f"norm ~ {1.25**0.5 / GAMMA}*sqrt(log(t))"
    result = verify.check_tail("u**2", data=ROWS, folded=True, claims=law, digits=6, **options)
    assert verdicts(result) == ["confirmed"]


def test_a_target_gap_is_the_step_that_a_plain_loop_finds():
    rows, w, velocity, last_above = np.array([[1, 0], [0, 2]]), np.zeros(2), 0, 0
    for t in range(1, 10**5):
        velocity = 0.99 * velocity + (1 / (1 + np.exp(rows @ w))) @ rows
        w = w + 1e-4 * velocity
        if 2 / 5**0.5 - (rows @ w).min() / np.hypot(*w) >= 0.04:
            last_above = t
    result = check(
        rows=rows, optimizer="heavy-ball", momentum=0.99, step=1e-4, target_gap=0.04, digits=9
    )
    assert int(result["runs"][0]["target"]["t"]) == last_above + 1 > 4e4


def test_a_falling_step_doubles_the_gap():
    laws = (f"margin_gap ~ {k * GAMMA * KAPPA}/log(t)" for k in (2, 1))
    assert verdicts(check(*laws, schedule="1/sqrt(t+1)")) == ["confirmed", "refuted"]


@pytest.mark.parametrize("schedule", ["1/(t+1)", "1/(t+1)**2", "1+sin(t)/2"])
def test_a_schedule_with_no_law_decides_nothing_and_advises_no_longer_run(schedule):
    finding = check("margin_gap -> 0", schedule=schedule).claims()["claim-1"]
    assert finding["verdict"] == "inconclusive" and "--log-until" not in finding["reason"]


def test_sign_descent_has_the_max_norm_limit_and_not_the_euclidean_one():
    assert verdicts(check("margin_gap -> 0", optimizer="sign")) == ["confirmed"]
    limit = f"margin_gap -> {SHARED['l2_gap_of_linf_direction']}"
    result = check("margin_gap -> 0", limit, optimizer="sign", norm="l2")
    assert verdicts(result) == ["refuted", "confirmed"]


def test_gradient_descent_can_be_measured_in_the_max_norm():
    w = np.linalg.lstsq(ROWS[:2], np.ones(2), rcond=None)[0]
    limit = float(SHARED["gamma_linf"]) - 1 / w.max()
    result = check("margin_gap -> 0", f"margin_gap -> {limit}", norm="linf")
    assert verdicts(result) == ["refuted", "confirmed"]


def test_muon_reaches_the_spectral_max_margin():
    result = check("margin_gap -> 0", optimizer="muon", until="2e5", **MULTICLASS)
    training = result["runs"][0]["training"]
    low, high = map(float, training["gamma_bounds"])
    assert low <= float(training["gamma_in_norm"]) <= high < low + 1e-7
    assert low == pytest.approx(float(THREE_CLASSES["gamma_spectral"]), abs=1e-6)
    assert result["verdict"] == "confirmed"


@pytest.mark.slow
def test_muons_limit_is_confirmed_on_wine():
    wine = Path(__file__).parents[1] / "data/wine.csv"
    result = check(optimizer="muon", data=wine, classes="all", standardize=True)
    assert verdicts(result, "") == ["confirmed", "confirmed"]


def test_newton_schulz_steps_have_not_the_limit_of_exact_ones():
    options = {"optimizer": "muon", "polar": "newton-schulz", "until": "1e4", **MULTICLASS}
    (run,) = check(**options)["runs"]
    assert (run["training"]["long_run"]["kind"], run["training"]["norm"]) == ("flow", "l2")


@pytest.mark.parametrize(
    ("level", "trend"),
    [
        (lambda x: -x / 2, Trend.VANISHES),
        (lambda x: -np.log(x), Trend.FALLS),
        (lambda x: np.log(np.exp(-x / 2) + 0.1), Trend.FALLS),
        (lambda x: x / 20, Trend.UNKNOWN),
    ],
)
def test_the_peaks_of_a_ratio_that_jumps(level, trend):
    x = np.arange(1, 14, 0.29)
    dips = np.resize([0, 1.5], len(x))
    assert behaviour_of_peaks(Curve(x, level(x) - dips, 0 * x, x)).trend is trend


def test_newtons_method_tends_to_a_vertex_that_is_not_the_max_margin():
    v = np.linalg.solve(ROWS[[0, 1, 3]], np.ones(3))
    assert (ROWS @ v).min() > 1 - 1e-12
    limit = f"margin_gap -> {GAMMA - 1 / np.linalg.norm(v)}"
    result = check("margin_gap -> 0", limit, optimizer="newton")
    assert verdicts(result) == ["refuted", "confirmed"]


def test_the_path_gives_the_c_of_a_target_gap():
    """On orthogonal rows each margin solves u·(1 + exp(u)) = C·‖x‖²."""

    def gap(log_c):
        u = [
            brentq(lambda u, k=k: np.log(u / k**2) + np.logaddexp(0, u) - log_c, 1e-9, 1e3)
            for k in (1, 2)
        ]
        return 2 / 5**0.5 - u[0] / np.hypot(u[0], u[1] / 2)

    result = check(rows=[[1, 0], [0, 2]], optimizer="path", target_gap="0.01")
    truth = brentq(lambda log_c: gap(log_c) - 0.01, 5, 100)
    assert float(result["runs"][0]["target"]["log_t"]) == pytest.approx(truth, rel=1e-4)


def test_a_long_step_reports_its_last_rise_and_obeys_the_published_bound():
    rows, w, losses = np.array([[0.1, 0.9], [0.1, -0.4], [0.3, 0.6], [0.2, -0.7]]), np.zeros(2), []
    for _ in range(3000):
        losses.append(np.logaddexp(0, -rows @ w).mean())
        w += 300 * (1 / (1 + np.exp(rows @ w))) @ rows / 4
    result = check(rows=rows, mean=True, step=300)
    assert result["runs"][0]["last_rise"] == np.flatnonzero(np.diff(losses) > 0)[-1] + 1
    assert verdicts(result, "long-steps") == ["confirmed"]


def test_adams_report_shows_both_gaps_and_where_eps_takes_over(tmp_path):
    w, m, v, last = np.zeros(3), 0, 0, 0
    for t in range(1, 3001):
        g = -(1 / (1 + np.exp(ROWS @ w))) @ ROWS
        m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
        root = np.sqrt(v / (1 - 0.99**t))
        w, last = w - 0.1 * m / (1 - 0.9**t) / (root + 1e-4), t if root.max() >= 1e-4 else last
    result = check(optimizer="adam", step=0.1, betas=(0.9, 0.99), eps=1e-4)
    run = result["runs"][0]
    assert run["eps_from"] == last + 1 < 3000
    assert [each["norm"] for each in run["gaps"]] == ["linf", "l2"]
    result.save(tmp_path)
    assert "(run-1-norms.png)" in (tmp_path / "report.md").read_text()
    assert verify.load_result(tmp_path)["runs"][0]["gaps"] == run["gaps"]


def test_seeds_show_the_spread(tmp_path):
    options = {"optimizer": "sgd", "seeds": 3, "seed": 5, "until": 300, "digits": 6}
    result = verify.simulate(loss="logistic", data=ROWS, folded=True, **options)
    assert [run["training"]["seed"] for run in result["runs"]] == [5, 6, 7]
    result.save(tmp_path)
    assert "the spread over 3 seeds" in (tmp_path / "report.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("norm", "ranks"), [("l2", [1, 1, 3, 4]), ("linf", [2, 2, 1, 4])])
def test_a_comparison_ranks_the_rules_in_any_norm(norm, ranks):
    optimizers = ["gd", "path", "sign", "newton"]
    options = {"data": ROWS, "folded": True, "optimizer": optimizers, "norm": norm, "digits": 6}
    result = verify.compare(losses=["logistic"], **options)
    assert [entry["margin_gap"]["rank"] for entry in result["entries"]] == ranks


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("heavy-ball --momentum 1", "below 1"),
        ("nesterov --momentum -0.1", "at least 0"),
        ("sgd --batch 5", "4 points"),
        ("sgd --batch 0", "--batch"),
        ("sgd --order sorted", "shuffle"),
        ("heavy-ball --order cyclic", "--batch"),
        ("gd --momentum 0.9", "heavy-ball"),
        ("adam --betas 0.9", "two numbers"),
        ("adam --betas 0.9,1", "below 1"),
        ("adam --eps -1", "0 or more"),
        ("muon --polar svd", "exact"),
        ("gd --schedule 1-t/100", "negative at t = 101"),
        ("gd --schedule cos(t/1e9)", "negative"),
        ("gd --schedule 1/t", "t+1"),
        ("gd --schedule a/(t+1)", "no value"),
        ("gd --schedule 0", "zero"),
        ("gd --seeds 3", "random"),
        ("path --step 1", "no step"),
        ("sign --log-until 100", "every step"),
    ],
)
def test_a_bad_setting_gets_one_line(words, cause, capsys):
    assert (
        main(["tail", "u", "--data", "generic", "--json", "--optimizer", *shlex.split(words)]) == 2
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_target_is_found_where_momentum_makes_the_gap_peak():
    rows = np.array([[1.4, 1.4], [0.5, 0.4], [0.7, -0.9], [1.1, -1.0], [1.1, -0.1]])
    target = check(rows=rows, optimizer="heavy-ball", momentum=0.99, target_gap=0.08)["runs"][0]
    assert target["target"]["method"] == "measured"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "options", "gap", "step"),
    [
        ([[1, 0], [0, 1]], {"optimizer": "sgd", "order": "cyclic"}, 1e-6, 60_418),
        ([[1, 0], [0, 1]], {"optimizer": "sgd", "order": "cyclic"}, 3e-8, 1_575_220),
        ([[1, 2], [1, -2], [1.1, 0.5]], {"optimizer": "sign"}, 1e-3, 1_128),
    ],
)
def test_a_bracket_holds_the_last_crossing_of_a_gap_that_jumps(rows, options, gap, step):
    """The steps are from plain loops."""
    target = check(rows=rows, target_gap=gap, **options)["runs"][0]["target"]
    since = float(re.search(r"log t = (\S+) and here", target["reason"])[1])
    assert since <= np.log(step) <= float(target["log_t"] or target["below_from_log_t"])
    assert target["method"] == ("so-far" if options["optimizer"] == "sign" else "bracketed")


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("loss -> 0", {"optimizer": "sign", "step": 1e-12, "schedule": "1/sqrt(t+1)"}),
        (
            "norm ~ 4*sqrt(2*t)",
            {
                "optimizer": "sign",
                "step": 1,
                "schedule": "Piecewise((1, t<1e9), (2, True))/sqrt(t+1)",
            },
        ),
        (
            "norm ~ sqrt(5)*t",
            {"optimizer": "newton", "loss": "exp(-u)+10**(-900)*exp(-u/2)", "until": 300},
        ),
    ],
)
def test_a_true_claim_that_sets_in_after_the_last_step_is_not_refuted(claim, options):
    result = check(
        claim, rows=[[1, 0], [0, 2 if "loss" in options else 1]], **{"until": "1e5", **options}
    )
    assert verdicts(result) == ["inconclusive"]


def test_the_norm_of_sign_descent_is_the_sum_of_its_steps():
    claims = "norm ~ 2*sqrt(3*t)", "norm ~ sqrt(3*t)", "loss -> 0"
    result = check(*claims, optimizer="sign", step=1, schedule="1/sqrt(t+1)")
    assert verdicts(result) == ["confirmed", "refuted", "confirmed"]
