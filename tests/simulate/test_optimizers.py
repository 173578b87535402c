"""The iterates of the optimizers, against PyTorch, scikit-learn, real steps and definitions."""

import json
import math
import shlex
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy.special import softmax

import verify
from asymptotics.catalogue.rules import all_rules
from asymptotics.simulate import handover


def reference(name):
    return json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())


STORED, LONG_RUNS = reference("optimizers"), reference("long_runs")
(SHARED,) = reference("settings")["optimizers"]
ROWS = np.array(SHARED["rows"])


def final(rows=ROWS, loss="logistic", **options):
    return verify.simulate(loss=loss, data=np.array(rows), folded=True, **options)["runs"][0][
        "final"
    ]


def labelled(name, loss, **options):
    x, y = map(np.array, STORED["data"][name])
    classes = "1,0" if name == "two" else "all"
    return verify.simulate(loss=loss, data=(x, y), classes=classes, **options)["runs"][0]["final"]


def floats(entries):
    return np.array(entries, float)


def name_of(case):
    return "-".join(str(value)[:12] for value in [case.get("data", ""), *case["options"].values()])


@pytest.mark.parametrize("case", STORED["cases"], ids=name_of)
def test_the_iterates_are_those_of_pytorch_and_scikit_learn(case):
    w = floats(labelled(case["data"], case["loss"], digits=12, **case["options"])["w"])
    assert np.abs(w - case["w"]).max() < 1e-10 * np.abs(w).max()


def test_every_rule_with_settings_has_stored_iterates():
    stored = {case["options"]["optimizer"] for case in STORED["cases"]}
    stored |= {"mirror", "sam"}  # in models.json
    assert {name for name, rule in all_rules().items() if rule.defaults} | {"path"} <= stored


@pytest.mark.parametrize("case", STORED["cases"][:24:4], ids=name_of)
def test_the_step_in_balls_is_the_compiled_one(case):
    options = {**case["options"], "until": 60}
    exact, rough = (labelled(case["data"], case["loss"], digits=k, **options) for k in (25, 12))
    assert floats(exact["w"]) == pytest.approx(floats(rough["w"]), rel=1e-10, abs=1e-12)
    assert exact["digits"] == 25 or options["optimizer"] == "muon"


@pytest.fixture
def no_affordable_steps(monkeypatch):
    monkeypatch.setattr(handover, "AFFORDABLE_WORK", 0)


@pytest.mark.parametrize("run", SHARED["runs"], ids=lambda run: run["options"].split()[1])
def test_the_reference_iterates(run, no_affordable_steps):
    words = shlex.split(run["options"])
    options = {name[2:]: value for name, value in zip(words[::2], words[1::2], strict=True)}
    for steps, w in run["w"].items():
        found = final(until=steps, **options)
        assert found["digits"] >= 4
        assert floats(found["w"]) == pytest.approx(floats(w), rel=max(10 ** -found["digits"], 5e-9))


@pytest.mark.slow
@pytest.mark.parametrize("case", LONG_RUNS, ids=name_of)
def test_a_skip_has_the_digits_that_it_claims_against_1e8_real_steps(case, no_affordable_steps):
    found, options = final(case["rows"], until="1e8", **case["options"]), case["options"]
    assert found["digits"] >= (11 if "batch" not in options else 1)
    assert floats(found["w"]) == pytest.approx(case["w"], rel=10 ** -found["digits"])


def test_newtons_method_has_the_reference_iterate():
    found = final(optimizer="newton", until=SHARED["newton"]["t"])
    assert floats(found["w"]) == pytest.approx(floats(SHARED["newton"]["w"]), rel=1e-14)


@pytest.mark.parametrize("point", SHARED["path"], ids=lambda point: point["log_t"])
def test_the_path_has_the_reference_values(point):
    found = final(optimizer="path", log_until=point["log_t"])
    for name in ("norm", "margin_gap"):
        assert float(found[name]) == pytest.approx(float(point[name]), rel=1e-14, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["heavy-ball", "nesterov", "sgd", "adam", "path"])
def test_the_gap_at_the_far_end_is_that_of_the_law(optimizer):
    found = final(optimizer=optimizer, log_until="1e100")
    law = float(SHARED["gamma"]) * float(SHARED["kappa"]) * 1e-100
    assert float(found["margin_gap"]) == pytest.approx(law, rel=1e-10, abs=0)


def test_a_seed_fixes_a_random_order():
    run = partial(final, optimizer="sgd", order="random", until=500, digits=6)
    assert run(seed=3) == run(seed=3) != run(seed=4)


def test_steps_of_a_set_length_go_on_after_the_gradient_underflows():
    """Every entry of every row is positive, so each step adds η to each entry of w."""
    found = final(optimizer="sign", momentum=0.9, step=1, until=5000, digits=9)
    assert floats(found["w"]) == pytest.approx([5000] * 3)


def test_adam_without_eps_goes_on_after_the_gradient_underflows():
    mp = mpmath.mp.clone()
    w = m = v = mp.mpf(0)
    for t in range(1, 6001):
        g = -mp.exp(-w)
        m, v = m / 2 + g / 2, v * 0.75 + g * g / 4
        w -= 80 * m / (1 - 0.5**t) / mp.sqrt(v / (1 - 0.75**t)) / mp.sqrt(t)
    options = {"eps": 0, "betas": "0.5,0.75", "step": 80, "schedule": "1/sqrt(t+1)", "digits": 9}
    found = final([[1]], "exp(-u)", optimizer="adam", until=6000, **options)
    assert float(found["w"][0]) == pytest.approx(float(w), rel=1e-9) and w > 750


def test_normalized_descent_in_the_spectral_norm_follows_its_definition():
    x, y = map(np.array, STORED["data"]["tall"])
    x, w, targets = x / 4, np.zeros((3, 2)), np.eye(3)[y]
    for t in range(200):
        probabilities = softmax(x @ w.T, axis=1)
        loss = -np.log((probabilities * targets).sum(axis=1)).sum()
        left, values, right = np.linalg.svd((probabilities - targets).T @ x, full_matrices=False)
        w -= values.sum() * left @ right / loss / (t + 1) ** 0.5
    options = {"optimizer": "steepest-normalized", "norm": "spectral", "until": 200, "digits": 9}
    result = verify.simulate(loss="cross-entropy", data=(x, y), classes="all", **options)
    assert floats(result["runs"][0]["final"]["w"]) == pytest.approx(w.ravel(), rel=1e-9)


@pytest.mark.optional
def test_a_torch_optimizer_is_a_rule_of_your_own():
    torch = pytest.importorskip("torch")
    (case,) = (c for c in STORED["cases"] if c["options"].get("betas"))
    made = partial(torch.optim.Adam, lr=0.01, betas=(0.5, 0.9), eps=0.001)
    for optimizer in (made, made([torch.zeros(1, requires_grad=True)])):
        options = {"sample_weight": case["options"]["sample_weight"], "until": 1000, "digits": 10}
        found = labelled(case["data"], case["loss"], optimizer=optimizer, **options)
        assert floats(found["w"]) == pytest.approx(case["w"], rel=1e-9)


@pytest.mark.parametrize(
    ("schedule", "factor"),
    [
        ("1+100*exp(-(t-30000)**2/10**4)", lambda t: 1 + 100 * np.exp(-((t - 3e4) ** 2) / 1e4)),
        ("1+1000/(1+(t-30000)**2)", lambda t: 1 + 1000 / (1 + (t - 3e4) ** 2)),
    ],
)
def test_a_bump_in_a_schedule_is_not_skipped(schedule, factor):
    w = 0.0
    for step in (0.5 * factor(np.arange(6 * 10**5))).tolist():
        w += step * math.exp(-w)
    found = final([[1]], "exp(-u)", step=0.5, schedule=schedule, until=6 * 10**5, digits=10)
    assert float(found["w"][0]) == pytest.approx(w, rel=1e-10)


def test_a_run_can_be_stopped_while_its_table_of_the_loss_grows():
    options = {"optimizer": "adam", "w0": "-1e16,1,1", "until": 10, "timeout": 0.1}
    assert verify.simulate(loss="logistic", data="generic", **options)["runs"][0]["timed_out"]
