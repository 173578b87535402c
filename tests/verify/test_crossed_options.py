"""Answers and sentences where two options meet."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

import verify
from asymptotics.errors import InputError
from verify.cli import main

POINTS = {"data": "two-point"}
OVERLAP = {"data": ([[1, 0], [1, 0], [2, 0], [1, 1], [0, -2]], [1, 0, 1, 1, 0])}
STALLS = "w = w - eta*grad*sqrt(abs(w))"


def own(result):
    return [claim for claim in result["runs"][0]["claims"] if claim["origin"] == "user"]


def words(result):
    return " ".join(str(result).split())


def test_bars_within_bars_are_two_absolute_values():
    # On the rows (1, 0) and (0, 2), w_1 - 2·w_2 tends to -log 4.
    claims = ["||w_1| - 2*|w_2|| -> C", "||w_1| - |2*w_2|| < 0", "||w||_1 ~ 1.5*log(t)"]
    limit, negative, norm = own(verify.check_loss("logistic", **POINTS, claims=claims))
    assert float(limit["constants"]["C"]["value"]) == pytest.approx(math.log(4), rel=1e-4)
    assert (negative["verdict"], norm["verdict"]) == ("refuted", "confirmed")


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("||w| - 2*|grad||", "abs(abs(w) - 2*abs(grad))"),
        ("||w - |grad|||*grad", "norm(w - abs(grad))*grad"),
        ("grad/||grad||/||w||_1", "grad/norm(grad)/norm(w, 1)"),
        ("2||w||*grad", "2*norm(w)*grad"),
    ],
)
def test_bars_in_a_rule_are_paired(typed, plain):
    first, second = (
        verify.simulate("u", **POINTS, optimizer=f"w = w - 0.1*({step})", until=3)["runs"][0]
        for step in (typed, plain)
    )
    assert first["final"]["w"] == second["final"]["w"]


def test_bars_that_pair_in_two_ways_are_refused():
    with pytest.raises(InputError, match="paired in two ways"):
        verify.check_loss("logistic", **POINTS, claims=["|2|w_1| - 1| > 0"])


@pytest.mark.slow
@pytest.mark.parametrize("start", ["1,0", "1,-1"], ids=["starts", "lands"])
def test_an_entry_at_zero_that_takes_no_step_has_no_law(start):
    # From (1, -1) the gradient is (-1, -1), so the first step ends at (2, 0).
    result = verify.check_loss(
        "exp",
        data=[[1, 1]],
        folded=True,
        optimizer=STALLS,
        w0=start,
        step=1,
        claims=["margin_gap -> 0"],
        timeout=2,
    )
    assert float(result["runs"][0]["final"]["w"][1]) == 0
    assert own(result)[0]["verdict"] != "confirmed"
    assert "predicts" not in words(result).partition("No fit")[0]


@pytest.mark.parametrize(("tail", "is_predicted"), [("u**2", False), ("u**1.2", True)])
def test_steps_over_the_loss_are_predicted_to_converge_only_if_w_outgrows_them(tail, is_predicted):
    result = verify.check_tail(tail, **POINTS, optimizer="ngd-constant", step=0.1, until=100)
    assert bool(result["runs"][0]["prediction"]) == is_predicted


def test_a_run_at_rest_reaches_the_farthest_horizon():
    claims = ["w_1 -> C", "w_1 + w_2 -> C"]
    entry, both = own(verify.check_loss("logistic", **POINTS, weight_decay=0.1, claims=claims))
    assert entry["verdict"] == both["verdict"] == "confirmed"
    limit = float(entry["constants"]["C"]["value"])
    assert 1 / (1 + math.exp(limit)) == pytest.approx(0.1 * limit, rel=1e-5)


def test_under_weight_decay_nothing_diverges_and_the_weights_of_points_move_the_limit():
    options = {"nonseparable": True, "weight_decay": 0.1, "class_weight": "1=2", "mean": True}
    said = words(verify.check_loss("logistic", **OVERLAP, **options))
    assert "converges to w* = (" in said
    assert not any(text in said for text in ("diverge", "do not move", "changes neither"))


def test_the_euclidean_kappa_is_not_given_as_that_of_a_model():
    result = verify.check_loss(
        "exp", data=[[1, 0], [0, 2]], folded=True, model="diagonal", sample_weight=[1, 3]
    )
    assert "The constant κ is" not in words(result)


def test_a_sweep_of_a_tail_says_that_it_is_one():
    assert "the loss whose tail is given by" in verify.sweep("u**2", count=1).latex()


def test_a_quantity_of_the_user_is_not_defined_as_a_symbol_of_the_theory():
    quantities = {"alpha": lambda w: w[0] + w[1], "v": lambda w: w[1] / w[0]}
    claims = ["alpha ~ C*log(t)", "v -> C"]
    result = verify.check_loss("logistic", **POINTS, quantities=quantities, claims=claims)
    assert r"\mathtt{alpha}" in result.latex()
    assert "typewriter type" in result.latex()
    assert "dual weights" not in result.latex()
    assert "unit vector" not in result.latex() + words(result)


def test_a_free_constant_of_zero_is_not_drawn_as_one():
    result = verify.check_loss("logistic", **POINTS, claims=["margin_gap -> C"])
    panels = {axes.get_label(): axes for axes in result.figures()["run-1"].axes}
    drawn = {name for name, axes in panels.items() if any("C" in x.get_label() for x in axes.lines)}
    assert drawn == {"orders"}


def test_a_shape_with_no_sizes_is_one_number(capsys):
    model = ["--model", "b*(w @ x)", "--shape", "b=", "--until", "10", "--json"]
    assert main(["simulate", "u", "--data", "two-point", *model]) == 0
    assert '"b":[]' in "".join(capsys.readouterr().out.split())


def run_of(rule, **options):
    return verify.simulate("u", **POINTS, optimizer=rule, step=0.1, until=3, **options)["runs"][0]


@pytest.mark.parametrize(
    "rule",
    [
        "w = w - eta*grad*(w != 0)",
        "w = w - eta*grad*(w**2 > 0)",
        "m = 0.9*m + grad*(abs(w) > 0); w = w - eta*m",
        "w = where(w == 0, 0, w - eta*sign(grad))",
        "v = w - eta*grad; w = v*(v*w > 0)",
    ],
)
def test_a_rule_that_masks_a_zero_leaves_it_and_has_no_law(rule):
    run = run_of(rule, w0="1,0")
    assert (float(run["final"]["w"][1]), run["training"]["long_run"]["kind"]) == (0, "unknown")


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        ("w = sign(w)*abs(w - eta*grad)", "unknown"),
        ("w = sign(w)*relu(abs(w) - eta*grad*sign(w))", "unknown"),
        ("w = sign(w)*sqrt(abs(w**2 - eta*grad*sign(w)))", "unknown"),
        ("w = w - eta*grad - (grad == 0)", "unknown"),
        ("w = w - eta*where(grad > 0, 1, -1)", "unknown"),
        ("z = w - eta*grad; w = sign(z)*abs(z)", "flow"),
        ("z = sign(w)*sqrt(abs(w)) - eta*grad; w = sign(z)*z**2", "mirror"),
    ],
)
def test_a_law_needs_entries_that_pass_through_zero_and_rest_without_a_gradient(rule, kind):
    assert run_of(rule, w0="1,0")["training"]["long_run"]["kind"] == kind


@pytest.mark.parametrize(
    "norm", [r"\left|\left|\nabla L\right|\right|", r"\lvert\lvert grad\rvert\rvert", "| |grad| |"]
)
def test_two_bars_in_any_spelling_are_a_norm(norm):
    typed, plain = (run_of(f"w = w - eta*grad/{size}") for size in (norm, "norm(grad)"))
    assert typed["final"]["w"] == plain["final"]["w"]


@pytest.mark.parametrize("claim", ["norm[0] -> 0", "w[0][0] -> 0", "loss[-1] = O(1/t)"])
def test_an_index_on_a_number_is_no_factor(claim):
    with pytest.raises(InputError, match="no entries to index"):
        verify.check_loss("exp", **POINTS, claims=[claim])


def test_a_greek_name_with_a_value_is_no_function():
    with pytest.raises(InputError, match=r"for a product write gamma\*"):
        run_of("gamma = 0.1; w = w - gamma(grad + 0.1*w)")


@pytest.mark.parametrize(
    ("loss", "flat"),
    [("1 + u**2", "1"), ("1 + (u - 1000)**2", "1001"), ("1 + (u - 1e9 + 1)**2", "1e9")],
)
def test_a_flat_point_is_found_on_the_grid_and_far_out(loss, flat):
    # The slope of (1 + (u - a)²)·exp(-u) is -(u - a - 1)²·exp(-u).
    assert f"flat at u = {flat};" in words(verify.derive(loss=f"({loss})*exp(-u)"))


def test_a_fit_with_a_tolerance_as_wide_as_the_run_is_no_cause(tmp_path):
    w, lines = [1.0, 0.0], ["step,w_1,w_2"]
    for step in range(50):
        lines.append(f"{step},{w[0]},{w[1]}")
        w = [w[0] + 0.1 * math.exp(-w[0]), w[1] + 0.2 * math.exp(-2 * w[1])]
    (log := tmp_path / "log.csv").write_text("\n".join(lines))
    recipe = {"optimizer": "w = w - eta*grad*(w != 0)", "step": 0.1, "w0": "1,0"}
    result = verify.check_log(log, loss="exp", **POINTS, **recipe)
    assert (result.verdict, result["causes"]) == ("inconclusive", [])


@pytest.mark.parametrize(
    ("loss", "place"),
    [
        ("exp(-u)*(1 + 5*exp(-(u - 500)**2))", "498.5"),
        ("exp(-u)*(1 + 5/(9*u**2 - 9000*u + 2250001))", "499.2"),
        ("exp(-u)/(1 + 1e-4/((u - 77.7)**2 + 1e-6))", "77.7"),
    ],
)
def test_a_narrow_rise_of_the_loss_is_found_where_its_formula_puts_it(loss, place):
    result = verify.derive(loss=loss)
    assert result.verdict == "outside-theory"
    assert f"u = {place}" in words(result)


@pytest.mark.parametrize(
    "rule",
    [
        "z = z - eta*grad; w = z*(abs(abs(z) - 1000) > 1)",
        "z = z - eta*grad; w = z**3*(1 - 0.9/(1 + (z**2 - 10000)**2))",
        "w = w - eta*grad*(abs(grad) > 1e-3*loss**1.01)",
        "s = s + grad**2; w = w - eta*grad*(s < 1)",
    ],
)
def test_a_link_that_falls_or_a_mask_that_may_close_has_no_law(rule):
    assert run_of(rule)["training"]["long_run"]["kind"] == "unknown"


MEANS = "m = 0.9*m + 0.1*grad; v = 0.99*v + 0.01*grad**2; a = 0.5*a + 0.5*abs(grad); "


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ("m/abs(m)", "set-length"),
        ("(sign(m) + sign(grad))", "set-length"),
        ("(0.9*m + 0.1*grad)/sqrt(v)", "set-length"),
        ("m/sqrt(v)*(m*grad > 0)", "set-length"),
        # Each of these is sign(grad) under a steady gradient, and can be longer under another.
        ("m/abs(grad)", "unknown"),
        ("m/a", "unknown"),
        ("sqrt(v)/m", "unknown"),
        ("m*abs(m)/v", "unknown"),
        ("(2*m - grad)/sqrt(v)", "unknown"),
        ("(2*sign(m) - sign(grad))", "unknown"),
        ("(2*polar(m) - polar(grad))", "unknown"),
    ],
)
def test_a_step_has_a_set_length_only_if_it_is_never_longer(step, kind):
    found = verify.derive(optimizer=f"{MEANS}w = w - eta*{step}")["long_run"]
    assert found["kind"] == kind


def test_adam_with_no_eps_is_given_no_limit_if_its_mean_outlasts_its_squares():
    assert "no known limit" in words(verify.derive(optimizer="adam", eps=0, betas="0.99,0.9"))


@pytest.mark.slow
def test_adamw_that_circles_its_limit_is_inconclusive():
    rows = [[1, 0.5, 0.2], [1, -1, 0.3], [0.6, 0.4, 1], [2, 0.3, -1.5]]
    options = {"optimizer": "adamw", "step": 0.1, "weight_decay": 0.5}
    assert (
        verify.check_loss("logistic", data=rows, folded=True, **options).verdict == "inconclusive"
    )


THREE = [[1, 0.2, 0.5], [1.5, -0.4, 0.1], [-0.3, 1.1, 0.4], [0.2, 1.7, -0.6], [-1, -0.7, 0.3]]
THREE = {
    "data": ([*THREE, [-0.4, -1.2, -0.8], [0.9, 0.1, -0.9]], list("AABBCCA")),
    "classes": "all",
}


@pytest.mark.slow
def test_a_preconditioned_run_reaches_its_limit_past_the_digits_of_float64():
    rule = "w = w - eta*[[2, 1, 0.3], [1, 3, 0], [0.3, 0, 1]] @ grad"
    options = {"optimizer": rule, "step": 0.05, "log_until": 1e25, "digits": 30}
    claims = verify.check_loss("logistic", data="generic", **options).claims()
    assert {claims[name]["verdict"] for name in ("max-margin", "limit-direction")} == {"confirmed"}


@pytest.mark.slow
def test_no_verdict_is_finer_than_the_preconditioner_that_was_read():
    # From 3e7 steps in float64, with the sum of squares extrapolated, and a quadratic program.
    limit = "0.026330280605"
    claims = [f"margin_gap -> {limit}", "margin_gap >= 0.0263302805", "margin_gap <= 0.0263302805"]
    options = {"optimizer": "adagrad", "step": 1, "tolerance": 1e-9, "claims": claims}
    found = verify.check_loss("cross-entropy", **THREE, **options).claims()
    assert {found[f"claim-{k}"]["verdict"] for k in (1, 2, 3)} == {"inconclusive"}
    assert "refuted" not in {claim["verdict"] for claim in found.values()}
    assert limit.startswith(found["other-norm"]["statement"].removeprefix("margin_gap -> "))


def test_steps_of_a_set_length_confirm_nothing_before_a_threshold():
    # They stop for good when the loss reaches 1e-20, after five million steps.
    rule = "w = w - eta*sign(grad)*((loss > 1e-20) + (loss < 1e-30))/sqrt(t + 1)"
    options = {"optimizer": rule, "w0": "0,1", "step": 0.01, "claims": ["loss -> 0"]}
    claims = verify.check_loss("logistic", **POINTS, **options)["runs"][0]["claims"]
    assert "confirmed" not in {claim["verdict"] for claim in claims}


@pytest.mark.parametrize(
    ("rule", "betas", "kind"),
    [
        ("adam", "0,0.99", "flow"),
        ("adam", "0.9,0", "flow"),
        ("adam", "0,0", "flow"),
        ("adamw", "0,0.99", "resting"),
    ],
)
def test_an_average_with_no_memory_keeps_the_law(rule, betas, kind):
    assert run_of(rule, betas=betas)["training"]["long_run"]["kind"] == kind


def test_a_norm_of_many_classes_is_not_guessed():
    with pytest.raises(InputError, match="operator norm"):
        verify.check_loss("cross-entropy", **THREE, claims="‖w‖_2 < 0.95*‖w‖_F")


@pytest.mark.parametrize(("norm", "order", "gamma"), [("l2", 2, 0.8**0.5), ("l1", 1, 2 / 3)])
def test_weight_decay_never_reaches_a_target_below_its_last_gap(norm, order, gamma):
    # On the rows (1, 0) and (0, 2), each entry rests where its row's pull equals its decay.
    w = [brentq(lambda x, a=a: a / (1 + math.exp(a * x)) - x / 100, 0, 50) for a in (1, 2)]
    gap = gamma - min(w[0], 2 * w[1]) / np.linalg.norm(w, order)
    options = {"weight_decay": 0.01, "norm": norm, "target_gap": gap / 2}
    result = verify.check_loss("logistic", **POINTS, **options)
    target = result["runs"][0]["target"]
    assert target["method"] == "never"
    assert f"{gap:.6g}" in target["reason"]
    assert "The optimizer is gradient descent with step" in words(result)


@pytest.mark.parametrize(
    "options", [{"schedule": "1/(t+1)"}, {"optimizer": "w = w - eta*grad*cos(t)**2", "step": 0.1}]
)
def test_the_summary_says_why_no_law_covers_a_run(options):
    result = verify.check_loss("logistic", **POINTS, **options, until=100)
    reason = result["runs"][0]["training"]["long_run"]["becomes"]
    assert f"No law covers this run, as {reason}. The run ends" in words(result)


@pytest.mark.parametrize(("share", "verdict"), [(0.8, "confirmed"), (1.2, "not-applicable")])
def test_adam_rests_under_weight_decay_only_below_its_edge_of_stability(share, verdict):
    # At rest a step is η/ε times the average gradient, which is stable below 2(1 + β₁)/(1 − β₁).
    w = brentq(lambda x: 1 / (1 + math.exp(x)) - x / 10, 0, 10)
    curvature = 0.1 + w / 10 * (1 - w / 10)
    rule = {"optimizer": "adam", "betas": "0.5,0.9", "weight_decay": 0.1, "eps": 0.01}
    options = {"data": [[1]], "folded": True, "step": share * 0.06 / curvature}
    assert (
        verify.check_loss("logistic", **rule, **options).claims()["minimiser"]["verdict"] == verdict
    )


@pytest.mark.slow
def test_rounding_does_not_hold_adam_at_a_point_that_repels_it():
    options = {"optimizer": "adam", "weight_decay": 0.1, "claims": "margin_gap -> 0.1174459368"}
    result = verify.check_loss("logistic", **POINTS, **options, until=1e6)
    assert own(result)[0]["verdict"] == "inconclusive"
    assert result["runs"][0]["final"]["digits"] == 0
    assert "converges" not in words(result).partition("Here")[0]


@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_a_target_is_missed_at_one_step_between_the_checkpoints(norm):
    kick = "where(t == 776, 1, where(t == 777, -1, 0))"
    rule = f"m = where(t == 777, m, 2*w); w = w - eta*grad*(1 - abs({kick})) - {kick}*m"
    options = {"optimizer": rule, "step": 0.1, "norm": norm, "target_gap": 0.3, "until": 5000}
    # Step 777 has −w, and the next has w again.
    target = verify.simulate(loss="logistic", **POINTS, **options)["runs"][0]["target"]
    assert target["below_from_t"] == "778"


def test_convergence_is_stated_only_if_it_is_confirmed():
    options = {"data": [[1, 1], [1, -1]], "folded": True, "weight_decay": 0.1, "until": 1e4}
    result = verify.check_loss("logistic", **options, optimizer="adam", eps=0.01, step=0.01)
    is_confirmed = result.claims()["minimiser"]["verdict"] == "confirmed"
    assert ("Adam converges to" in words(result)) == is_confirmed
