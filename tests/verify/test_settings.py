"""Many classes, weights, offsets and overlaps, against reference values and other solvers."""

import json
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import linprog, minimize
from scipy.special import expit, logsumexp, softmax

import verify
from verify.cli import main

TESTS = Path(__file__).parents[1]
REFERENCE = json.loads((TESTS / "reference/settings.json").read_text(encoding="utf-8"))
[THREE], [OVERLAP] = REFERENCE["multiclass"], REFERENCE["nonseparable"]
X, Y = np.array(THREE["X"]), np.array(THREE["y"])
CASES = [
    (THREE, {"data": (X, Y), "classes": "all"}),
    (OVERLAP, {"data": np.array(OVERLAP["rows"]), "folded": True, "nonseparable": True}),
    *(
        (case, {"data": np.array(case["rows"]), "folded": True, "sample_weight": case["weights"]})
        for case in REFERENCE["weighted"]
    ),
]
ORTHOGONAL = np.array([[1.0, 0], [0, -2]]), ["a", "b"]


def numbers(texts):
    return np.array(texts, float)


def to_its_digits(text):
    """Within a unit in the last place; a trailing zero shows nothing about that place."""
    return pytest.approx(float(text), abs=10.0 ** -max(len(text.partition(".")[2]), 5))


def assert_geometry(data, case):
    assert float(data["gamma"]) == to_its_digits(case["gamma"])
    assert float(data["kappa"]) == to_its_digits(case["kappa"])
    assert data["supports"] == case["supports"]


def constant_of(result):
    assert result.verdict == "confirmed"
    final = result["runs"][0]["final"]
    return float(final["margin_gap"]) * float(final["log_t"])


@pytest.mark.parametrize(("case", "options"), CASES)
def test_the_reference_geometry_and_flow(case, options):
    flow = case["flow"]
    result = verify.simulate(
        loss="logistic", optimizer="flow", log_until=flow["log_t"], digits=11, **options
    )
    run = result["runs"][0]
    assert_geometry(run["data"], case)
    assert list(numbers(run["final"]["w"])) == list(map(to_its_digits, flow["w"]))
    if "margin_gap" in flow:
        assert float(run["final"]["margin_gap"]) == to_its_digits(flow["margin_gap"])


@pytest.mark.parametrize(("case", "options"), CASES)
def test_the_law_has_the_reference_constant_and_survives_storage(case, options, tmp_path):
    constant = float(case["gamma"]) * float(case["kappa"])
    claims = [f"margin_gap ~ {factor * constant:.8f}/log(t)" for factor in (1, 1.03)]
    result = verify.check_loss("cross-entropy", claims=claims, digits=6, **options)
    verdicts = {name: claim["verdict"] for name, claim in result.claims().items()}
    assert verdicts.pop("claim-2") == "refuted"
    assert verdicts["claim-1"] == verdicts["margin-law"] == verdicts["angle-law"] == "confirmed"
    assert set(verdicts.values()) <= {"confirmed", "not-applicable"}
    stored = verify.load_result(result.save(tmp_path).parent / "result.json")
    assert stored["runs"] == result["runs"]


@pytest.mark.parametrize("case", REFERENCE["multiclass_files"], ids=lambda case: case["file"])
def test_the_reference_files(case):
    found = verify.describe_data(TESTS / "data" / case["file"], classes="all", bias=case["bias"])
    assert_geometry(found["data"], case)


def test_the_max_norm_margin_of_many_classes():
    options = {"data": (X, Y), "classes": "all", "optimizer": "ngd", "norm": "linf", "until": 50}
    run = verify.simulate("u", **options)["runs"][0]
    w, scale = numbers(run["final"]["w"]), float(run["training"]["rescaled_by"])
    scores = X @ w.reshape(3, 2).T
    margins = (scores[range(6), Y][:, None] - scores)[np.eye(3)[Y] == 0]
    gamma = float(run["final"]["margin_gap"]) / scale + margins.min() / np.abs(w).max()
    assert gamma == to_its_digits(THREE["gamma_linf"])


def test_softmax_is_asked_for_by_name():
    options = {"data": (X, Y), "classes": "all", "until": 3}
    named, typed = (verify.simulate(loss=f, **options) for f in ("logistic", "log(1+exp(-u))"))
    assert (named["runs"][0]["data"]["softmax"], typed["runs"][0]["data"]["softmax"]) == (1, 0)
    assert "softmax cross-entropy" in named._repr_markdown_()
    assert "softmax" not in typed._repr_markdown_()


def test_the_reference_split():
    data = verify.describe_data(np.array(OVERLAP["rows"]), folded=True, nonseparable=True)["data"]
    assert data["separable_rows"] == OVERLAP["separable_rows"]
    assert list(numbers(data["minimiser"])) == list(map(to_its_digits, OVERLAP["minimiser"]))
    assert float(data["least_loss"]) == to_its_digits(OVERLAP["least_loss"])
    assert data["diverging"] == [0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(25))
def test_the_split_is_that_of_a_linear_program_and_its_witness_proves_it(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(-2, 3, (7, 4)) * (random.uniform(size=(7, 4)) < 0.6)
    rows = np.vstack([rows, -2 * rows[0], [0, 0, 0, 1]])
    n, bounds = len(rows), [(None, None)] * 4 + [(0, 1)] * len(rows)
    best = linprog(np.r_[[0] * 4, [-1] * n], np.c_[-rows, np.eye(n)], np.zeros(n), bounds=bounds)
    separable = best.x[4:] > 0.5
    data = verify.describe_data(rows, folded=True, nonseparable=True)["data"]
    assert data["separable_rows"] == list(np.flatnonzero(separable) + 1)
    used = rows[np.array(data["witness"]["rows"]) - 1]
    weights = np.array(list(map(Fraction, data["witness"]["multipliers"])))
    assert min(weights) > 0
    assert not (weights @ used).any()
    rank = np.linalg.matrix_rank
    assert rank(used) == rank(rows[~separable]) == data["overlap_rank"]


def test_softmax_with_an_overlap_against_scipy():
    points = np.array([[1, 0], [-1, 0], [2, 0], [-0.5, 0], [0.3, 0], [0.4, 1], [-1, 2.0]])
    labels = np.array([0, 0, 1, 1, 0, 2, 2])
    points = np.c_[points, np.ones(7)]
    own = np.eye(3)[labels]

    def loss(w):
        scores = points @ w.reshape(3, 3).T
        return (logsumexp(scores, axis=1) - (scores * own).sum(axis=1)).sum()

    def velocity(s, w):
        return np.exp(s) * ((own - softmax(points @ w.reshape(3, 3).T, axis=1)).T @ points).ravel()

    start = solve_ivp(lambda _, w: velocity(0, w), (0, 1), np.zeros(9), rtol=1e-12, atol=1e-13)
    w = solve_ivp(velocity, (0, 9), start.y[:, -1], "LSODA", rtol=1e-11, atol=1e-11).y[:, -1]
    options = {"data": (points, labels), "classes": "all", "nonseparable": True, "digits": 8}
    run = verify.simulate(loss="logistic", optimizer="flow", log_until=9, **options)["runs"][0]
    assert numbers(run["final"]["w"]) == pytest.approx(w, abs=1e-6)
    least = minimize(loss, w, method="BFGS", options={"gtol": 1e-10}).fun
    assert float(run["data"]["least_loss"]) == pytest.approx(least, abs=1e-6)
    assert float(run["final"]["excess_loss"]) == pytest.approx(loss(w) - least, rel=1e-2)
    result = verify.check_loss("logistic", optimizer="flow", **options)
    assert result.verdict == "confirmed"
    # Here the distance to v̄ is still measured from w, and at the horizon from the weights.
    direct = float(run["final"]["minimiser_distance"]) * np.exp(9)
    late = result["runs"][0]["final"]
    mantissa, power = map(float, late["minimiser_distance"].split("e"))
    assert np.log(direct / mantissa) == pytest.approx(
        power * np.log(10) + float(late["log_t"]), abs=0.05
    )


def test_with_no_separable_row_w_converges_to_the_minimiser():
    rows = np.array([[1, 0.5], [-1, 0.7], [-0.2, -1.5], [0.4, 0.1]])
    best = minimize(
        lambda w: np.logaddexp(0, -rows @ w).sum(), [0, 0], jac=lambda w: -expit(-rows @ w) @ rows
    )
    result = verify.check_loss(
        "logistic", data=rows, folded=True, nonseparable=True, claims="excess_loss ~ 1/t"
    )
    verdicts = {name: claim["verdict"] for name, claim in result.claims().items()}
    assert verdicts["minimiser"] == verdicts["linear-rate"] == "confirmed"
    assert verdicts["claim-1"] != "confirmed"
    assert numbers(result["runs"][0]["final"]["w"]) == pytest.approx(best.x, abs=1e-4)


def test_a_row_of_zeros_only_adds_to_the_least_loss():
    rows = np.array([[0, 0], [1, 0], [0, 2]])
    result = verify.check_loss("logistic", data=rows, folded=True, nonseparable=True, digits=6)
    assert constant_of(result) == pytest.approx(0.2479879, rel=1e-4)
    assert float(result["runs"][0]["data"]["least_loss"]) == pytest.approx(np.log(2))


def test_a_whole_weight_is_a_repeated_point():
    counts, options = [1, 3, 1, 2, 1, 4], {"loss": "logistic", "classes": "all", "step": 0.05}
    weighted = verify.simulate(data=(X, Y), sample_weight=counts, log_until=50, **options)
    repeated = verify.simulate(
        data=(X.repeat(counts, 0), Y.repeat(counts)), log_until=50, **options
    )
    a, b = weighted["runs"][0], repeated["runs"][0]
    assert numbers(a["final"]["w"]) == pytest.approx(numbers(b["final"]["w"]), rel=1e-13)
    assert float(a["data"]["kappa"]) == pytest.approx(float(b["data"]["kappa"]), rel=1e-13)


def test_balanced_weights_are_n_over_k_times_the_count():
    found = verify.describe_data((X[1:], Y[1:]), classes="all", class_weight="balanced")
    assert numbers(found["data"]["class_weight"]) == pytest.approx([5 / 3, 5 / 6, 5 / 6])


def test_the_mean_divides_the_clock():
    options = {"loss": "logistic", "data": (X, Y), "classes": "all", "log_until": 30}
    mean, total = (
        verify.simulate(mean=True, step=0.6, **options),
        verify.simulate(step=0.1, **options),
    )
    assert numbers(mean["runs"][0]["final"]["w"]) == pytest.approx(
        numbers(total["runs"][0]["final"]["w"]), rel=1e-13
    )


# On the rows (1, 0) and (0, 2) each margin solves its own equation, u′ = c‖x‖²·exp(−f(u + ι)).
# So under exp(−u) the second leads by log(4c) − ι, and the gap is γ·p·lead/log t, with p = 1/5.
GAMMA = 0.8**0.5


@pytest.mark.parametrize(
    ("options", "constant"),
    [
        ({"class_weight": {"b": 10}}, GAMMA * np.log(40) / 5),
        ({"class_offset": "b=1"}, GAMMA * (np.log(4) - 1) / 5),
        (
            {"class_offset": "b=3", "class_weight": "b=2", "mean": True},
            GAMMA * (3 - np.log(8)) * 0.8,
        ),
        ({"class_scale": "a=4"}, 3.2**0.5 * np.log(4) / 5),
    ],
)
def test_constants_on_orthogonal_rows(options, constant):
    result = verify.check_tail("u", data=ORTHOGONAL, classes="a,b", digits=6, **options)
    assert constant_of(result) == pytest.approx(constant, rel=1e-4)


def test_offsets_lead_the_gap_under_a_steep_tail():
    claim = f"margin_gap ~ {GAMMA * 0.8:.6f}/sqrt(log(t))"
    options = {"classes": "a,b", "class_offset": "b=1", "digits": 6}
    assert (
        verify.check_tail("u**2", data=ORTHOGONAL, claims=claim, **options).verdict == "confirmed"
    )


def test_weights_move_a_polynomial_limit():
    result = verify.check_tail(
        "2*log(u)", data=ORTHOGONAL, classes="a,b", class_weight="b=16", digits=6
    )
    assert result.verdict == "confirmed"
    limit = numbers(result["runs"][0]["limit_direction"])
    assert limit == pytest.approx(np.array([1, 2]) / 5**0.5)  # the margins are as (c‖x‖²)^(1/3)


def test_degenerate_data_has_an_angle_law():
    result = verify.check_tail("u", data=np.array([[1, 0], [1, 1]]), folded=True, digits=6)
    assert result.claims()["angle-law"]["verdict"] == "confirmed"
    final = result["runs"][0]["final"]
    log_t = float(final["log_t"])
    assert float(final["angle"]) == pytest.approx(np.log(log_t) / log_t, rel=1e-3)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--data iris", "--classes"),
        ("--data iris --classes versicolor,virginica", "--nonseparable"),
        ("--data iris --classes all", "--nonseparable"),
        ("--data iris --classes setosa,versicolor --class-weight rose=2", "rose"),
        ("--data iris --classes setosa,versicolor --class-weight setosa=-1", "positive"),
        ("--data iris --classes versicolor,virginica --nonseparable --target-gap 0.1", "margin"),
    ],
)
def test_refusals_name_the_cause(words, named, capsys, tmp_path):
    assert main(["loss", "logistic", *words.split(), "--out", str(tmp_path / "out")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert named in line
    assert not (tmp_path / "out").exists()


def test_the_distance_keeps_its_law_after_w_is_held():
    points = [[-0.25, 0.25], [0.5, 1.3], [0, 0.6], [-2, 2], [2, 5.2]]
    options = {"class_scale": "a=4,b=1,c=1/2", "class_offset": "a=13/10,b=6/5,c=8/5"}
    options |= {"optimizer": "flow", "w0": "-3,0,-3,-1,0,-1", "digits": 12, "nonseparable": True}
    options |= {"data": (np.array(points), list("abcbc")), "classes": "all", "loss": "logistic"}
    early, late = (verify.simulate(log_until=s, **options)["runs"][0]["final"] for s in (22, 600))
    scaled = [float(end["minimiser_distance"]) * np.exp(s) for end, s in ((early, 22), (late, 600))]
    assert scaled[1] == pytest.approx(scaled[0], rel=0.05)


def test_a_linear_rate_refutes_a_slower_one():
    options = {"data": np.array([[1.0], [-2.0]]), "folded": True, "nonseparable": True}
    claims = ["minimiser_distance = Theta(1/t)", "minimiser_distance = O(1/t)"]
    found = verify.check_loss("logistic", claims=claims, **options)["runs"][0]["claims"]
    assert [each["verdict"] for each in found[-2:]] == ["refuted", "confirmed"]


FOUR = np.array([[0, 1], [-1, -1], [0, -2], [1, 0], [-1, 2], [0, -1]]), [0, 1, 2, 3, 1, 3]


def test_a_distance_below_the_held_digits_is_not_taken_for_the_error_of_holding():
    """The figure is t times the distance, from the balance of the gradient at the limit."""
    options = {"data": FOUR, "classes": "all", "nonseparable": True, "log_until": 1000}
    final = verify.simulate(loss="exp", **options)["runs"][0]["final"]
    assert float(Decimal(final["minimiser_distance"]).ln()) + 1000 == pytest.approx(
        np.log(75.6), abs=0.01
    )


def test_diverging_coefficients_of_many_classes_are_named_without_a_bias(tmp_path, capsys):
    lines = ["a,b,y", *(f"{a},{b},{y}" for (a, b), y in zip(*FOUR, strict=True))]
    (tmp_path / "four.csv").write_text("\n".join(lines))
    main(["data", str(tmp_path / "four.csv"), "--classes=all", "--nonseparable", "--loss=exp"])
    said = " ".join(capsys.readouterr().out.split())
    assert "1: a → −∞, 1: b → +∞, 2: b → −∞, 3: a → +∞" in said


@pytest.mark.parametrize("loss", ["exp", "logistic"])
def test_a_sign_step_moves_an_entry_that_only_a_very_light_row_pulls(loss):
    """Both entries of the gradient are always negative, so both entries of w move alike."""
    data, weights = (np.array([[1, 1], [-1, 0]]), ["p", "n"]), {"p": 1e-30}
    options = {"optimizer": "ngd", "norm": "linf", "digits": 6, "step": 20, "until": 10**6}
    found = verify.simulate(loss=loss, data=data, class_weight=weights, **options)
    first, second = numbers(found["runs"][0]["final"]["w"])
    assert first == second > 100


def test_sign_steps_of_many_classes_keep_their_light_rows():
    """Only the last point has a third entry, so those entries of w move the same way for ever."""
    points, labels = np.array([[1, 0, 0], [0, 1, 0], [-1, -1, 0], [1, 0, 1]]), [0, 1, 2, 0]
    options = {"optimizer": "ngd", "norm": "linf", "digits": 6, "step": 20, "until": 10**6}
    found = verify.simulate(loss="logistic", data=(points, labels), classes="all", **options)
    own, *rivals = numbers(found["runs"][0]["final"]["w"])[2::3]
    assert rivals == [-own, -own]
    assert own == numbers(found["runs"][0]["final"]["w"])[0] > 100


def test_the_max_margin_of_the_runs_norm_is_given():
    """w = (2, 1)/3 gives both rows the margin 1/3."""
    options = {"folded": True, "optimizer": "ngd", "norm": "l1", "until": 10}
    found = verify.simulate(loss="exp", data=np.diag([0.5, 1]), **options)["runs"][0]
    assert float(found["training"]["gamma_in_norm"]) == pytest.approx(1 / 3)


def test_a_class_whose_rows_all_weigh_nothing_is_named():
    data = np.array([[2, 0], [-1, 2], [-1, -1]]), ["z", "a", "m"]
    found = verify.describe_data(data, classes="all", sample_weight=[1, 0, 1])["data"]
    assert any("none of their rows remains" in note and "'a'" in note for note in found["notes"])


def test_a_steep_tail_does_not_turn_the_error_of_the_held_part_into_a_refutation():
    rows = np.array([[1, 0], [-0.5, 0], [1, 1], [-1, 2]])
    options = {"folded": True, "nonseparable": True, "optimizer": "flow", "digits": 6}
    found = verify.check_loss("probit", data=rows, log_until="1e100", **options)["runs"][0]
    assert {c["id"]: c["verdict"] for c in found["claims"]}["loss-law"] == "confirmed"


def test_the_gap_has_no_digits_that_the_error_of_the_held_part_spoils():
    """Both separable rows take the same offset from v̄, which leaves the gap of the plain rows."""
    overlap = [[1, 0, 0, 0], [-0.5, 0, 0, 0], [0, 1, 0, 0], [0, -0.5, 0, 0]]
    rows = np.array([*overlap, [1, 0, 1, 0], [0, 1, 0, 2]])
    options = {"folded": True, "optimizer": "flow", "digits": 6, "log_until": "1e100"}
    whole = verify.simulate(
        loss="probit", data=rows, nonseparable=True, w0=[0.3, -0.2, 0, 0], **options
    )["runs"][0]["final"]
    plain = verify.simulate(loss="probit", data=rows[4:, 2:], **options)["runs"][0]["final"]
    gap = float(plain["margin_gap"])
    assert float(whole["below"]["minimiser_distance"]) > 0  # the weights have no digits either
    if "margin_gap" in whole["below"]:
        assert gap < float(whole["below"]["margin_gap"])
    else:
        assert float(whole["margin_gap"]) == pytest.approx(gap, rel=0.1 ** whole["digits"], abs=0)


def test_a_deep_network_is_the_same_if_an_overlap_is_allowed():
    options = {"data": "generic", "depth": 2, "until": 100}
    plain, allowing = (verify.simulate("u**2", nonseparable=x, **options) for x in (False, True))
    assert plain["runs"][0]["final"] == allowing["runs"][0]["final"]


UNSTABLE_LATE = {"data": [[1, 0.5], [0, 1], [0, 1], [0, -1]], "folded": True, "nonseparable": True}
"""The part in V has the minimiser log 2 and the curvature 2/3, so a step above 3 is unstable."""


@pytest.mark.slow
def test_a_rising_step_unsettles_a_part_that_had_come_to_rest():
    options = {"step": 1.2, "schedule": "3 - 2/(1 + t/1e5)", "until": 10**6, "digits": 6}
    final = verify.simulate(loss="logistic", **UNSTABLE_LATE, **options)["runs"][0]["final"]
    distance = final.get("below", {}).get("minimiser_distance") or final["minimiser_distance"]
    assert float(distance) > 0.1


@pytest.mark.parametrize("log_until", [None, 40])
def test_a_step_that_grows_for_ever_confirms_no_minimiser(log_until):
    options = {"schedule": "(1 + t)**0.01", "claims": "w_2 -> log(2)", "log_until": log_until}
    found = verify.check_loss("logistic", digits=6, **UNSTABLE_LATE, **options).claims()
    assert found["claim-1"]["verdict"] == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["gd", "heavy-ball"])
def test_a_step_that_grows_too_slowly_to_show_decides_nothing(optimizer):
    rows = {"data": np.array([[1, 0], [1, 0], [-1, 0], [0.5, 1]]), "folded": True}
    options = {"step": 0.1, "schedule": "(t+1)**1e-110", "claims": "minimiser_distance -> 0"}
    result = verify.check_loss(
        "logistic", nonseparable=True, optimizer=optimizer, **rows, **options
    )
    found = result.claims()["claim-1"]
    assert found["verdict"] == "inconclusive" and "grows without bound" in found["reason"]


def test_steps_of_a_set_length_balance_nothing():
    """Each step moves w₂ by about 0.007, so w is not near v̄ at two steps in a row."""
    options = {"optimizer": "sign", "until": 10_001, "at": 10_000, "digits": 6, **UNSTABLE_LATE}
    claims = verify.check_loss("logistic", claims="minimiser_distance < 1e-30", **options).claims()
    assert claims["claim-1"].get("so_far") != "holds"


def test_a_proposition_says_that_the_limit_of_the_loss_is_subtracted():
    assert "less its limit" in verify.check_loss("1 + exp(-u)", data="two-point").latex()
