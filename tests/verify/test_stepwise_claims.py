"""The claims about normalized and steepest steps, from the run to the verdict."""

from dataclasses import replace
from fractions import Fraction

import pytest

import verify
from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.predict.references.geometry import solve_geometry
from verify.judge import ClaimEvaluator
from verify.run.arguments import Subject
from verify.run.execute import execute
from verify.run.plan import read_plan
from verify.run.spec import run_spec

TWO_POINT = load_dataset("two-point")
STEPWISE = [
    *(
        (name, norm)
        for name in ("ngd", "steepest", "steepest-normalized")
        for norm in ("l2", "l1", "l3", "linf", "spectral")
    ),
    *((name, None) for name in ("ngd-unit", "ngd-constant", "momentum", "sign", "muon", "newton")),
]


def check(optimizer, data=TWO_POINT, formula="u", **options):
    plan = read_plan(Subject(formula, False), {"optimizer": optimizer, "digits": 6, **options})
    return execute(run_spec(plan, data))


def judge(setting, samples):
    return ClaimEvaluator(setting, samples).findings()


def verdicts(findings):
    return {finding.id: finding.verdict for finding in findings}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "norm"), STEPWISE)
def test_every_optimizer_is_confirmed_by_default(name, norm):
    outcome = check(name, load_dataset("generic"), norm=norm)
    assert outcome.verdict == "confirmed"
    assert verdicts(outcome.findings)["max-margin"] == "confirmed"


@pytest.mark.parametrize("name", ["ngd", "ngd-unit", "ngd-constant"])
def test_the_sharp_law_follows_the_step_and_ignores_a_constant_factor(name):
    outcome = check(name, formula="u + 3", step="0.6")
    assert verdicts(outcome.findings)["margin-law"] == "confirmed"
    run = outcome.trajectory
    wrong = run.setting.problem.trained_with(step=Fraction("0.63"))
    mistaken = judge(replace(run.setting, problem=wrong), run.samples)
    (law,) = (finding for finding in mistaken if finding.id == "margin-law")
    assert (law.verdict, law.pending) == ("inconclusive", "refuted")  # until a look ahead


def test_rows_that_are_too_long_break_the_first_two_inequalities(monkeypatch):
    monkeypatch.setattr("verify.run.spec._unit_scale", lambda *_: 1)
    monkeypatch.setattr("asymptotics.problem.rules.rule.Rule.is_as_published", lambda *_: True)
    found = verdicts(check("ngd", Dataset.from_rows([[9, 1], [-7, 1]]), until=100).findings)
    assert found["gradient-inequality"] == found["descent-inequality"] == "refuted"


@pytest.mark.parametrize(("name", "theorem"), [("ngd", "theorem-5"), ("steepest", "theorem-7")])
def test_a_margin_out_of_the_runs_reach_breaks_the_bounds(name, theorem):
    run = check(name, w0="0,0").trajectory
    easier = Dataset.from_rows([["0.9", "0"], ["0.9", "0.1"]])
    found = verdicts(
        judge(replace(run.setting, separable_geometry=solve_geometry(easier)), run.samples)
    )
    for claim in ("gradient-inequality", "gap-inequality", theorem, "max-margin"):
        assert found[claim] == "refuted"


def test_a_bound_that_is_not_yet_in_force_decides_nothing():
    iris = load_dataset("iris", classes="setosa,versicolor")
    found = verdicts(check("ngd", iris, until=100).findings)
    assert found["theorem-5"] == found["margin-law"] == "inconclusive"
    assert found["descent-inequality"] == "confirmed"


@pytest.mark.parametrize(
    ("name", "options", "claim", "verdict"),
    [
        ("ngd", {"data": load_dataset("one-point")}, "margin-law", "not-applicable"),
        ("ngd", {"step": 2, "until": 1000}, "theorem-5", "not-applicable"),
        ("ngd", {"norm": "l1", "until": 1000}, "theorem-8", "confirmed"),
        ("steepest", {"step": 2, "until": 1000}, "theorem-7", "not-applicable"),
        ("ngd-constant", {"step": 20, "until": 1000}, "margin-law", "not-applicable"),
        ("gd", {"step": "0.49"}, "theorem-6", "confirmed"),  # L(w₀)·max‖x‖² = 2.013
        ("gd", {"step": "0.5"}, "theorem-6", "not-applicable"),
    ],
)
def test_hypotheses_decide_what_applies(name, options, claim, verdict):
    assert verdicts(check(name, **options).findings)[claim] == verdict


@pytest.mark.parametrize("formula", ["sqrt(u)", "u + u**2/9"])
def test_other_losses_are_only_observed(formula):
    assert check("ngd", formula=formula, until=1000).verdict == "observed"


def test_scheduled_steps_that_overflow_have_diverged():
    options = {"optimizer": "steepest", "schedule": "1/(t+1)", "step": 1e4, "until": 1000}
    with pytest.raises(verify.InputError, match="diverges"):
        verify.simulate(loss="exp", data=[[1, 0], [-0.5, 0.1]], folded=True, **options)


def test_a_horizon_past_the_steps_that_can_be_taken_is_refused_before_any():
    def rule(state):
        times.append(int(state.t))
        return state.w

    times = []
    with pytest.raises(verify.InputError, match="takes every step"):
        verify.simulate("u", data="two-point", optimizer=rule, at=50, log_until=200)
    assert max(times) == 0


@pytest.mark.parametrize("optimizer", ["steepest", "ngd-constant", "ngd-unit", "momentum"])
@pytest.mark.parametrize("schedule", [None, "1"])
def test_a_gradient_of_zero_gives_no_step(optimizer, schedule):
    """The two rows cancel at the start."""
    rows = {"data": [[0, 1], [0, -1]], "folded": True, "nonseparable": True}
    options = {"optimizer": optimizer, "schedule": schedule, "w0": "2,0", "until": 10}
    final = verify.simulate(loss="exp", digits=6, **rows, **options)["runs"][0]["final"]
    assert final["w"] == ["2", "0"]
