"""What a rule becomes in the long run: against stored runs, PyTorch and limits worked by hand."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

import verify
from asymptotics.errors import InputError
from verify.cli import main

FOLDER = Path(__file__).parents[1] / "reference"
(STORED,) = json.loads((FOLDER / "models.json").read_text())["rules"]
REAL_STEPS = json.loads((FOLDER / "rules.json").read_text())
DATA = {"data": np.array(STORED["rows"]), "folded": True}
ADAGRAD, MIRROR, SAM, *_ = REAL_STEPS["w"]
ADAM = "m = 0.9*m + 0.1*grad; v = 0.99*v + 0.01*grad**2; "


def adagrad(state):
    v = state.memory["v"] = state.memory.get("v", 0) + state.gradient**2
    return state.w - state.step * state.gradient / (np.sqrt(v) + 1e-10)


def mirror(state):
    z = state.memory["z"] = state.memory.get("z", 0) - state.step * state.gradient
    return np.sign(z) * np.sqrt(np.abs(z))


def sam(state):
    point = state.w + 0.5 * state.gradient / np.linalg.norm(state.gradient)
    return state.w - state.step * state.gradient_at(point)


def check(optimizer, loss="logistic", **options):
    return verify.check_loss(loss, **{**DATA, "step": "0.1", **options}, optimizer=optimizer)


def numbers(texts):
    return np.array(texts, float)


@pytest.mark.parametrize(
    ("rule", "kind", "words"),
    [
        ("w = (3*w - 0.3*grad)/3", "flow", "0.1·η"),
        ("u = w - eta*grad; w = u + 0.8*(u - old); old = u", "flow", "5·η"),
        (ADAM + "w = w - eta*m/(sqrt(v) + 1e-300)", "flow", "1e300·η"),
        (ADAM + "w = w - eta*m/sqrt(v)", "set-length", "linf"),
        (ADAM + "top = max(top, v); w = w - eta*m/(sqrt(top) + 1e-8)", "preconditioned", ""),
        ("w = w - eta*grad/(norm(grad) + 1e-12)", "flow", "1e12·η"),
        ("w = w - eta*where(t < 1000, sign(grad), grad)", "flow", ""),
        ("w = w - eta*where(t < 1e12, grad, sign(grad))", "unknown", "1e12"),
        ("w = w - eta*where(log(t + 1) < 1e31, grad, 0)", "unknown", "settle"),
        ("w = w - eta*where((log(t + 1) - 1e9)**2 > 1, grad, -grad)", "unknown", "settle"),
        ("z = z - grad; w = where(log(abs(z)) < 1e9, z, z**3)", "unknown", ""),
        ("w = w - eta*where(norm(w) < 1e9, grad, 0)", "unknown", ""),
        ("w = clip(w - eta*grad, -1e9, 1e9)", "unknown", ""),
        ("z = z - grad; w = where(abs(z) < 1e9, z, sign(z)*sqrt(1e9*abs(z)))", "mirror", "^0.5"),
        ("z = z - eta*grad; w = 1e9*sinh(z/1e9)", "unknown", "power"),
        ("w = w - eta*(grad + 1e-300*w)", "resting", ""),
        ("w = w - eta*grad(w + sign(grad)/2)", "unknown", "distance"),
        ("k = k + 1; w = w - eta*grad/(loss*k**0.3)", "normalized", "k^-0.3 at step k"),
        ("v = v + grad**2; w = w - eta*grad/sqrt(v*(t + 1))", "unknown", "come to rest"),
        ("w = w - eta*grad/(1 + 1e-20*abs(grad)*exp(w))", "unknown", "grow with it"),
        ("w = w - eta*grad(w - 1e-9*grad*exp(w))", "unknown", "grow with it"),
        ("w = w - eta*grad + 1e-20*norm(grad)**1.1*w[0]**12*[1,1,-2]", "unknown", "grow with it"),
        ("w = w - eta*sqrt(abs(w))*(grad + grad**2*exp(w))", "unknown", "grow with it"),
        ("w = w - eta*sqrt(abs(w))*tanh(grad)", "mirror", "^2"),
        ("w = w - eta*grad/(t + 1)**0.9 + 1e-12*grad**2", "unknown", "proportion"),
        ("m = m/2 + grad**2; w = w - eta*grad/sqrt(t + 1) + m", "unknown", "proportion"),
        ("v = v + grad**2; w = w - eta*grad*(2 - v)", "unknown", "positive"),
        ("w = w - eta*[[2,1,0],[1,2,0],[0,0,1]] @ grad", "preconditioned", ""),
        ("w = w - eta*(grad + 0.01*w*norm(w))", "unknown", ""),
        ("w = w - eta*(grad + 0.001*mean(w))", "unknown", ""),
        ("w = w - eta*(grad + 0.001*w*exp(-w**2))", "unknown", "far out"),
        ("w = w - eta*(grad + 0.001*tanh(w))", "resting", "tanh"),
        ("w = w + eta*grad", "unknown", "up the gradient"),
    ],
)
def test_what_a_formula_becomes(rule, kind, words):
    found = verify.derive(optimizer=rule)["long_run"]
    assert (found["kind"], words in found["becomes"]) == (kind, True)


@pytest.mark.parametrize(
    ("case", "rule", "options"),
    [
        (0, "adagrad", {}),
        (1, "mirror", {"norm": "l3"}),
        (2, "sam", {"radius": "0.5"}),
        *(
            pytest.param(k % 3, rule, {}, marks=pytest.mark.slow)
            for k, rule in enumerate([ADAGRAD, MIRROR, SAM, adagrad, mirror, sam])
        ),
    ],
)
def test_the_stored_limits_are_reached(case, rule, options):
    stored, result = STORED["runs"][case], check(rule, **options)
    (run,) = result["runs"]
    assert (result.verdict, result.claims()["margin-law"]["verdict"]) == ("confirmed",) * 2
    direction, limit = numbers(run["limit_direction"]), run.get("limit") or run["data"]
    assert direction == pytest.approx(numbers(stored["limit_direction"]), abs=2e-6)
    for name in stored.keys() & {"gamma", "kappa"}:
        assert float(limit[name]) == pytest.approx(float(stored[name]), abs=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("case", "rule"), list(enumerate([ADAGRAD, MIRROR, SAM])))
def test_the_stored_steps_are_taken(case, rule):
    for steps, w in STORED["runs"][case]["w"].items():
        result = verify.simulate(loss="logistic", **DATA, optimizer=rule, step="0.1", until=steps)
        assert numbers(result["runs"][0]["final"]["w"]) == pytest.approx(numbers(w), rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("rule", REAL_STEPS["w"])
def test_a_skip_agrees_with_real_steps(rule):
    options = {"optimizer": rule, "step": "0.1", "until": "1e12", "at": REAL_STEPS["steps"]}
    (run,) = verify.simulate(loss="logistic", **DATA, **options)["runs"]
    (k,), path = run["at"], run["trajectory"]
    assert "100,000,000" not in run["simulator"][0]
    digits = path["digits"][k]
    assert digits >= 3
    allowed = max(10.0**-digits, 1e-9)
    assert numbers(path["w"][k]) == pytest.approx(REAL_STEPS["w"][rule], rel=allowed)


@pytest.mark.optional
@pytest.mark.parametrize(
    ("kind", "settings", "name"),
    [
        ("SGD", {"momentum": 0.5, "weight_decay": 0.01}, "heavy-ball"),
        ("SGD", {"momentum": 0.5, "nesterov": True}, "nesterov"),
        ("SGD", {"momentum": 0.5, "dampening": 0.5}, "torch SGD"),
        ("Adagrad", {"weight_decay": 0.01}, "adagrad"),
        ("RMSprop", {"alpha": 0.9, "momentum": 0.5, "eps": 0.01}, "rmsprop"),
        ("RMSprop", {"centered": True, "eps": 0.01}, "torch RMSprop"),
        ("Adam", {"betas": (0.5, 0.9), "weight_decay": 0.001, "eps": 0.01}, "adam"),
        ("AdamW", {"weight_decay": 0.1}, "adamw"),
    ],
)
def test_an_optimizer_of_pytorch_is_the_rule_of_that_name(kind, settings, name):
    torch = pytest.importorskip("torch")
    w, rows = torch.zeros(3, dtype=torch.float64, requires_grad=True), torch.tensor(DATA["data"])
    optimizer = getattr(torch.optim, kind)([w], lr=0.01, **settings)
    (run,) = verify.simulate(loss="logistic", **DATA, optimizer=optimizer, until=1000)["runs"]
    for _ in range(1000):
        optimizer.zero_grad()
        torch.log1p(torch.exp(-rows @ w)).sum().backward()
        optimizer.step()
    assert run["training"]["optimizer"] == name
    assert numbers(run["final"]["w"]) == pytest.approx(w.detach().numpy(), rel=1e-9)


@pytest.mark.parametrize("p", [1.5, 3, 7])
def test_the_max_margin_of_one_row_is_its_dual_norm(p):
    options = {"data": np.array([[3, 0, -1]]), "folded": True, "norm": f"l{p}", "until": 10}
    found = verify.simulate(loss="exp", **options)["runs"][0]["training"]["gamma_in_norm"]
    assert float(found) == pytest.approx(np.linalg.norm([3, 1], p / (p - 1)), rel=1e-14)


@pytest.mark.parametrize("p", [1.5, 3, 4])
def test_an_entry_of_the_max_margin_may_be_zero_by_symmetry(p):
    """The direction is (1, 1, 0), on which both margins are 3."""
    options = {"data": np.array([[1, 2, 1], [2, 1, -1]]), "folded": True, "until": 10}
    (run,) = verify.simulate(loss="exp", norm=f"l{p}", **options)["runs"]
    assert float(run["training"]["gamma_in_norm"]) == pytest.approx(3 / 2 ** (1 / p), rel=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "until"), [("logistic", 100), ("1/(1+softplus(u))", 10**6)])
def test_no_limit_is_given_that_the_run_need_not_reach(loss, until):
    assert "limit" not in check("adagrad", loss, until=until)["runs"][0]


@pytest.mark.parametrize(
    ("norm", "cause"), [("l0.5", "must be"), ("l99", "limit"), ("l1", "corners")]
)
def test_a_norm_that_mirror_descent_cannot_take_is_refused(norm, cause):
    with pytest.raises(InputError, match=cause):
        check("mirror", norm=norm)


def test_weight_decay_ends_at_the_penalised_minimum():
    one = {"data": np.ones((1, 1)), "weight_decay": "0.01", "claims": "norm ~ log(t)"}
    result = check("gd", **one)
    w = brentq(lambda w: 0.01 * w - 1 / (1 + math.exp(w)), 0, 10, xtol=1e-14)
    assert numbers(result["runs"][0]["limit"]["w"]) == pytest.approx([w], rel=1e-12)
    assert [result.claims()[k]["verdict"] for k in ("minimiser", "claim-1")] == [
        "confirmed",
        "refuted",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "start", "outside"),
    [
        ("w = w - eta*where(t < 1, sign(grad), grad)", "0,0", 0.1 / 5),
        ("z = z - eta*grad; w = z", "4,-3", 0),
        ("y = w - eta*grad + (w - old)/2; old = w; w = y", "4,-3", 10),
    ],
)
def test_the_first_steps_may_leave_the_span_of_the_rows(rule, start, outside):
    """The one row is (3, 4), so ŵ has length 1/5, and the angle is 5·‖ρ⊥‖/log t."""
    result = check(rule, data=np.array([[3, 4]]), w0=start)
    path = result.trajectory()
    assert path["angle"][-1] * path["log_t"][-1] == pytest.approx(5 * outside, rel=1e-3, abs=1e-6)
    assert result.verdict != "refuted"


@pytest.mark.parametrize("rule", ["sam", "w = w - eta*grad/(1 + loss)"])
@pytest.mark.parametrize(("tail", "kind"), [("2*u", "flow"), ("u**2", "unknown")])
def test_a_shift_or_the_loss_in_a_rule_needs_an_exponential_tail(rule, tail, kind):
    (run,) = verify.simulate(tail, **DATA, optimizer=rule, until=10)["runs"]
    assert run["training"]["long_run"]["kind"] == kind


@pytest.mark.parametrize("term", ["grad**2", "sqrt(eta)*grad**2"])
def test_a_term_that_does_not_fall_with_the_step_takes_over(term):
    rule = f"w = w - eta*grad - 1e-9*{term}"
    found = verify.derive(optimizer=rule, schedule="(t+1)**(-0.75)")["long_run"]
    assert found["kind"] == "unknown"


@pytest.mark.slow
def test_a_term_that_fades_slowly_is_counted_as_error():
    """On the row (1, 0), |∇L| is about e^(−w₁), so w₂ tends to 1e-6·∫e^(−x/100)dx or so."""
    rule = "w = w - eta*(grad - 1e-6*norm(grad)**1.01*[0,1])"
    options = {"data": np.array([[1, 0]]), "folded": True, "step": 1, "log_until": 2000}
    final = verify.simulate(loss="exp", optimizer=rule, **options)["runs"][0]["final"]
    assert abs(float(final["w"][1]) - 1e-4) < 2000 * 10.0 ** -final["digits"]


@pytest.mark.slow
def test_a_preconditioner_that_underflows_gives_no_law():
    options = {"data": "two-point", "step": "0.1", "w0": "0,800", "timeout": 15}
    rule = "v = v + grad**2; w = w - eta*grad*v"
    assert verify.check_loss("logistic", optimizer=rule, **options).verdict == "inconclusive"


def test_a_rule_may_divide_by_a_gradient_that_could_vanish():
    options = {"optimizer": "w = w - eta*grad*min(1, 1/norm(grad))", "until": 10, "digits": 20}
    assert verify.simulate(loss="focal", **DATA, **options)["runs"][0]["final"]["t"] == "10"


def test_a_tail_that_changes_past_any_search_is_refused():
    with pytest.raises(InputError, match="changes branch past"):
        verify.check_tail("Piecewise((u, log(u**2 + 1) < 1e31), (2*log(u), True))")


@pytest.mark.slow
def test_a_link_that_turns_late_has_the_norm_of_its_end():
    rule = "z = z - eta*grad; w = where(abs(z) < 1e9, z, sign(z)*sqrt(1e9*abs(z)))"
    result = check(rule, claims="angle -> 0")
    assert result.claims()["claim-1"]["verdict"] == "refuted"
    assert result["runs"][0]["training"]["norm"] == "l3"
    assert (
        check(rule, claims="angle -> 0", log_until=1e6).claims()["claim-1"]["verdict"]
        != "confirmed"
    )


@pytest.mark.slow
def test_normalized_steps_have_one_constant_under_any_exponential_tail():
    for loss in ("exp", "logistic"):
        law = verify.check_loss(loss, data="generic", optimizer="ngd")["runs"][0]["leading_law"]
        assert law["margin_gap"].startswith("0.3790")


def test_with_equal_dual_weights_the_gap_falls_like_a_power_of_t():
    """ŵ = (1, 1)/3 and α = 1/9, so across ŵ the eigenvalue is 2α/2."""
    rows = np.array([[2, 1], [1, 2], [3, 2.2]])
    (run,) = verify.check_loss("logistic", data=rows, folded=True)["runs"]
    assert run["prediction"]["statement"] == "margin_gap = Theta(1/(t**(1/9)*log(t)))"


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"optimizer": "adam"}, {"schedule": "1/sqrt(t+1)"}])
def test_a_model_has_its_laws_under_any_rule_that_becomes_the_flow(options):
    result = verify.check_loss("logistic", **DATA, model="diagonal", **options)
    assert result.verdict == result.claims()["loss-law"]["verdict"] == "confirmed"


@pytest.mark.slow
def test_a_sweep_finds_a_counterexample_to_a_function():
    options = {"optimizer": mirror, "step": "0.1", "count": 1, "rows": 3, "columns": 2}
    assert verify.sweep(loss="logistic", claims="angle -> 0", **options).verdict == "refuted"


@pytest.mark.slow
def test_a_comparison_names_functions():
    result = verify.compare(
        losses="logistic", **DATA, optimizer=["gd", "mirror", mirror], step="0.1"
    )
    assert [each["margin_gap"]["kind"] for each in result["entries"]] == [
        "equivalence",
        "limit",
        "limit",
    ]
    assert "mirror" in result["entries"][2]["label"]


def test_derive_says_what_adagrad_becomes(capsys):
    assert main(["derive", "--optimizer", ADAGRAD]) == 0
    assert "a fixed diagonal preconditioner" in " ".join(capsys.readouterr().out.split())


@pytest.mark.slow
def test_adamw_ends_where_its_step_balances_its_decay():
    # The first entry's gradient has the size exp(−w), and at rest exp(−w)/(exp(−w) + ε) = λw.
    rule = {"optimizer": "adamw", "eps": "0.01", "weight_decay": "0.1"}
    result = verify.check_loss("exp", data=np.diag([1, 2]), folded=True, **rule)
    w = brentq(lambda w: 1 / (1 + 0.01 * np.exp(w)) - 0.1 * w, 0, 10, xtol=1e-14)
    assert float(result["runs"][0]["limit"]["w"][0]) == pytest.approx(w, rel=1e-12)
    assert result.verdict == "confirmed"
