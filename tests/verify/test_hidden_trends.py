"""Claims whose values at any horizon point the other way from their trend.

At depth 2 on the rows (1, 0) and (0, 2), dw₁/dt is about 2‖w‖·exp(−w₁), so w₁ − log t ~ log log t.
No law or series of the library says so.
"""

import math

import numpy as np
import pytest

import verify

pytestmark = pytest.mark.slow

AT_DEPTH = {
    "w_1 - log(t) -> oo": "confirmed",
    "w_1 <= log(t) + 300": "refuted",
    "w_1 - 1e40 < log(t)": "refuted",
    "w_1 >= log(t) + 1e40": "confirmed",
    "0 < w_1 <= log(t) + 300": "refuted",
    "w_1 <= log(t) + 1e-9*sqrt(log(t))": "confirmed",
    "w_1 - log(t) - 1e9 -> oo": "inconclusive",
    "w_1 - log(t) + 1e30 = O(1)": "inconclusive",
    "max(w_1 - log(t), 1e9) -> 1e9": "inconclusive",
    "exp((log(t) - w_1)/1e30) -> 1": "inconclusive",
    "atan((w_1 - log(t))/1e30) -> 0": "inconclusive",
    "w_1 - log(t) = O(log(log(t))**(1 - 1e-9))": "inconclusive",
    "norm(w - w_hat*(log(t) - 1e30)) = O(1)": "inconclusive",
}


def own_claims(loss="logistic", **options):
    if not isinstance(options["data"], str):
        options |= {"data": np.array(options["data"], dtype=object), "folded": True}
    found = verify.check_loss(loss, **options).claims()
    return [claim for name, claim in found.items() if name.startswith("claim")]


@pytest.fixture(scope="module", params=[None, "1e4"])
def at_depth(request):
    options = {"data": "two-point", "depth": 2, "log_until": request.param}
    return dict(zip(AT_DEPTH, own_claims(claims=list(AT_DEPTH), **options), strict=True))


@pytest.mark.parametrize("text", AT_DEPTH)
def test_a_large_constant_hides_no_trend(at_depth, text):
    assert at_depth[text]["verdict"] == AT_DEPTH[text]


def test_a_bound_that_holds_only_past_the_horizon_has_no_onset(at_depth):
    assert at_depth["w_1 >= log(t) + 1e40"]["onset_log_t"] is None


@pytest.mark.parametrize("log_until", ["1e6", None])
def test_an_onset_is_not_given_before_a_later_dip(log_until):
    """w₁ = log(t + 1), and the quadratic is negative from 1e10 to 1e20."""
    options = {"data": "two-point", "optimizer": "flow", "w0": "0,0", "log_until": log_until}
    (found,) = own_claims("exp", claims="w_1**2 + 1e30 > (1e20 + 1e10)*w_1", **options)
    assert found["verdict"] == "confirmed"
    onset = found["onset_log_t"] and float(found["onset_log_t"])
    assert onset == (None if log_until else pytest.approx(1e20, rel=1e-5))


def test_a_limit_of_zero_refutes_a_tiny_lower_bound():
    claims = "angle -> 0", "angle >= 1e-14"
    found = own_claims("exp", data="generic", optimizer="momentum", claims=claims)
    assert [each["verdict"] for each in found] == ["confirmed", "refuted"]


def test_a_free_constant_is_real():
    """w₁ − 2w₂ → −log 4, and κ = 0 on one point."""
    claims = [f"w_1 - 2*w_2 -> {limit}" for limit in ("sqrt(C)", "C**2", "-C**2", "C**3")]
    found = own_claims(data="two-point", claims=[*claims, "margin_gap ~ -C**2/log(t)"])
    assert [x["verdict"] == "confirmed" for x in found] == [False, False, True, True, False]
    assert {x["verdict"] for x in found} == {"confirmed", "refuted"}
    assert float(found[2]["constants"]["C"]["value"]) ** 2 == pytest.approx(math.log(4))
    assert own_claims(data="one-point", claims="t*loss -> C*kappa")[0]["verdict"] == "refuted"


def test_an_exponent_is_not_rounded():
    claims = "loss = o(t**(-3*eta))", "norm = O(log(t)**(gamma*norm(w_hat)))"
    found = own_claims(data="generic", step="1/3", claims=claims)
    assert [(x["verdict"], x["basis"]) for x in found] == [
        ("refuted", "predicted"),
        ("confirmed", "predicted"),
    ]


def mirror_descent(state):
    """It is Euclidean until z nears 1e9, and then reaches the l1 max margin."""
    z = state.memory["z"] = state.memory.get("z", 0) - state.normalized_gradient
    return 1e9 * np.sinh(z / 1e9)


def wavering(state):
    return state.w - (1 + np.sin(state.t) / 10) * state.gradient


def test_without_a_law_or_a_far_horizon_there_is_no_verdict():
    claims = "norm <= 1000", "margin_gap <= 1e-4", "0 < norm < 1000", "1e-4 > margin_gap > 0"
    found = own_claims(data="two-point", optimizer=wavering, until=10**4, claims=claims)
    assert {each["verdict"] for each in found} == {"inconclusive"}
    assert [each["so_far"] for each in found] == ["holds", "fails", "holds", "fails"]


def test_a_plateau_is_no_proposition():
    options = {"optimizer": mirror_descent, "norm": "l1", "claims": "margin_gap -> 0"}
    result = verify.check_loss("exp", data=[[1, 0.5], [3, 1]], folded=True, until=10**4, **options)
    assert (result.verdict, result.claims()["claim-1"]["so_far"]) == ("inconclusive", "fails")
    assert "refuted" not in result.latex()


def last_step_above(rows, gamma, target, step, momentum, steps):
    w, velocity, last = np.zeros(2), np.zeros(2), 0
    for t in range(1, steps):
        velocity = momentum * velocity + rows.T @ (1 / (1 + np.exp(rows @ w)))
        w = w + step * velocity
        last = t if gamma - (rows @ w).min() / np.linalg.norm(w) > target else last
    return last


@pytest.mark.parametrize(
    ("step", "momentum", "target"),
    [(1, 0.9, 0.02), (1, 0.99, 0.02), (0.3, 0.97, 0.01), (40, 0, 0.03), (1, 0.995, 0.03)],
)
def test_an_onset_is_the_step_after_the_last_failure(step, momentum, target):
    rows = np.array([[0.1, 1], [0.1, -0.6]])
    options = {"optimizer": "heavy-ball", "momentum": momentum} if momentum else {}
    options |= {"claims": f"margin_gap <= {target}", "target_gap": target, "step": step}
    (run,) = verify.check_loss("logistic", data=rows, folded=True, digits=6, **options)["runs"]
    onset = last_step_above(rows, 0.1, target, step, momentum, 20_000) + 1
    assert round(math.exp(float(run["claims"][-1]["onset_log_t"]))) == onset
    assert int(run["target"]["t"]) == onset


@pytest.mark.parametrize("bound", [0.00656375, 0.0067033, 0.00602033])
def test_an_onset_follows_the_steps_within_an_epoch(bound):
    rows, w, last = np.array([[1, 0.3], [-0.6, 1], [2, 2]]), np.zeros(2), 0
    gamma = 1 / np.linalg.norm(np.linalg.solve(rows[:2], [1, 1]))
    for t in range(40_000):
        w = w + rows[t % 3] / (1 + np.exp(rows[t % 3] @ w))
        last = t + 1 if gamma - (rows @ w).min() / np.linalg.norm(w) >= bound else last
    options = {"optimizer": "sgd", "order": "cyclic", "step": 1, "digits": 6}
    (found,) = own_claims(data=rows, claims=f"margin_gap < {bound}", **options)
    onset = round(math.exp(float(found["onset_log_t"])))
    assert last < onset <= last * (1.02 if "at the latest" in found["reason"] else 1) + 1


@pytest.mark.parametrize(
    ("rows", "options", "claims"),
    [
        (
            "two-point",
            {},
            [
                "w_1 < (1 - 1e-100)*log(t) + 1",
                "w_1 < log(t) - 1e-200*norm + 1",
                "w_1 < tanh(200)*log(t) + 1",
                "margin_gap*log(t) > gamma*kappa + 1e-80",
                "loss*t**(1 + 1e-100*gamma) < 20",
                "w_1 - (1 - 1e-100*kappa)*log(t) = O(1)",
            ],
        ),
        ("two-point", {"depth": 2}, ["norm/log(t) - 1.11803398874989 -> 0"]),
        ([[1, 0], [0, f"1.{1:090}"]], {"step": 1}, ["w_1 - w_2 = O(1)", "w_2 > log(t) - 1"]),
        ([[1, 0], ["1e-90", 1]], {"step": 1}, ["w_1 - w_2 = O(1)"]),
    ],
)
def test_a_near_tie_is_no_tie(rows, options, claims):
    """Each claim is false, and would be true if its finest digits were dropped."""
    found = own_claims(data=rows, claims=claims, digits=6, log_until="1e5", **options)
    assert [x["statement"] for x in found if x["verdict"] == "confirmed"] == []


def test_no_onset_is_given_before_a_late_hump():
    claims = "norm > log(t)", "norm ~ log(t)/gamma"
    options = {"data": "two-point", "step": 1, "digits": 6, "log_until": "1e6"}
    of_tail = verify.check_tail("u + 1e30*tanh(u/1e30)**2", claims=claims, **options).claims()
    hump = "margin_gap*(1 + 1e-30*norm/(1 + 1e-80*norm**2)) ~ gamma*kappa/log(t)"
    found = of_tail["claim-1"], of_tail["claim-2"], *own_claims(claims=hump, **options)
    assert {(x["verdict"], x["onset_log_t"]) for x in found} == {("confirmed", None)}


def test_a_parameter_keeps_its_name_as_a_whole_side():
    options = {"data": "two-point", "values": {"norm": 2}, "digits": 6}
    found = verify.check_tail("norm*u", claims=["norm -> 2", "norm_data -> oo"], **options).claims()
    assert [found[f"claim-{k}"]["verdict"] for k in (1, 2)] == ["confirmed"] * 2


def test_a_run_with_no_checkpoint_still_lists_its_claims(tmp_path):
    result = verify.check_loss("logistic", data="two-point", claims="loss*t > 1", timeout=1e-9)
    assert result.claims()["claim-1"]["verdict"] == "inconclusive"
    assert "our claim 1" in result.save(tmp_path).read_text()


def test_a_constant_past_every_float_is_compared_at_once():
    """The tail ends as u + 1e11, which puts exp(1e11) into the series."""
    options = {"data": "generic", "digits": 6, "claims": ["1e-14 <= loss", "loss > 0"]}
    found = verify.check_tail("u + u/(1 + u/10**11)", **options).claims()
    assert [found[f"claim-{k}"]["verdict"] for k in (1, 2)] == ["refuted", "confirmed"]


def test_an_onset_can_be_the_first_step():
    """The start is along ŵ, and the step is too short to turn it."""
    options = {"w0": "2,1", "step": "1e-4", "target_gap": 0.1, "claims": "margin_gap < 0.1"}
    (run,) = verify.check_loss("exp", data="two-point", digits=6, **options)["runs"]
    assert (run["target"]["t"], run["claims"][-1]["onset_log_t"]) == ("1", "0")


def test_a_short_run_of_sign_descent_gives_no_onset():
    """The gap tends to 0.01924, but dips to 0.002 at step 562."""
    rows = [[0.3, -0.5, 1.3], [1.6, -0.3, 0.1], [1.7, 0.6, -1.1], [2, -1.2, -1.3], [2, -0.9, 0.1]]
    options = {"optimizer": "sign", "step": 0.8, "schedule": "(t+1)**(-1/2)", "momentum": 0.9}
    options |= {"norm": "l2", "until": 225, "claims": "margin_gap >= 0.01866", "digits": 6}
    (found,) = own_claims("exp", data=rows, **options)
    assert (found["verdict"], found["onset_log_t"]) == ("confirmed", None)


def test_a_loss_that_is_not_run_has_no_claims():
    assert verify.check_loss("hinge").claims() == {}


def test_nesterovs_momentum_is_credited_to_no_theorem():
    options = {"data": "generic", "optimizer": "muon", "until": 1000}
    origins = [
        verify.check_loss("logistic", momentum=momentum, **options).claims()["gap-order"]["origin"]
        for momentum in (0, 0.95)
    ]
    assert origins == ["paper", "sharp law"]
