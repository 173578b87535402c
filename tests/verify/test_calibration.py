"""A slice of the calibration, and tests that it would notice a wrong answer."""

import json
import math
import shlex
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import softmax

from benchmarks.calibration import __main__ as command_line
from benchmarks.calibration import tails
from benchmarks.calibration.claims import Claim, fact
from benchmarks.calibration.kinds import (
    KINDS,
    OPTIMIZER_KINDS,
    PAPER_KINDS,
    SETTING_KINDS,
    Kind,
    kind_of,
    seeded_problem,
)
from benchmarks.calibration.laws import in_log_t
from benchmarks.calibration.points import Points
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.report import describe
from benchmarks.calibration.runner import read_outcomes
from benchmarks.calibration.search import search
from benchmarks.calibration.settings import Setting, laws_of_polynomial, laws_of_power, linear_rate
from benchmarks.calibration.solvers import Unclear, off
from benchmarks.calibration.trial import Trial, run_trial

SEEDS = {
    "original": range(4),
    "late-term": (0, 201),
    "complete-overlap": (1,),
    "remainder": (1,),
    "irregular-tail": (20,),
    "degenerate": (2,),
    "far-start": (0, 23),
    "target-gap": (0, 11),
    "steepest": (7,),
    "other-norm": (5,),
    "own-rule": (11,),
}
"""Any other kind runs seed 0. The last three are short runs, since full ones take seconds."""
PROBLEMS = [(kind, seed) for kind in KINDS for seed in SEEDS.get(kind, (0,))]
SLICE = [pytest.param(*x, marks=[pytest.mark.slow] * (k % 12 > 0)) for k, x in enumerate(PROBLEMS)]

# On the rows (1, 0) and (0, 2), p = (4/5, 1/5), so γκ = 0.247988 and gap ~ γκ/log t.
GAMMA_KAPPA = 2 / math.sqrt(5) * math.log(4) / 5
TRUE_LAW = fact("true law", f"margin_gap ~ {GAMMA_KAPPA}/log(t)")
MUTANT = Claim("mutant", "margin_gap ~ 0.3/log(t)", False)
TWO_POINT = Problem(
    tails.EXPONENTIAL,
    [[1, 0], [0, 2]],
    {"optimizer": "flow", "target_gap": "1e-9"},
    [TRUE_LAW, MUTANT],
    gap_law=in_log_t("margin_gap", GAMMA_KAPPA, -1),
    target_log_t=GAMMA_KAPPA * 1e9,
)
# The weights 1 and 10 on the same rows give κ = log(40)/5.
WEIGHTED = Problem(
    tails.LOGISTIC,
    [[1, 0], [0, -2]],
    {"optimizer": "flow", "classes": "a,b", "sample_weight": [1, 10], "mean": True},
    [fact("true law", f"margin_gap ~ {2 / 5**1.5 * math.log(40)}/log(t)"), MUTANT],
    labels=["a", "b"],
)


@pytest.mark.parametrize(("kind", "seed"), SLICE)
def test_no_verdict_is_wrong(kind, seed):
    trial = run_trial(seeded_problem(kind, seed), kind, seed)
    assert not (trial.failed or trial.refusal), describe(trial)
    if kind == "original" and not trial.short:
        assert all(judgement.decided for judgement in trial.judgements), describe(trial)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["polynomial", "kappa-zero"])
def test_a_short_search_finds_no_wrong_verdict(kind):
    trials, failure = search(kind, examples=4, shrinking_runs=0)
    assert trials
    assert failure is None, describe(failure)


def test_right_answers_are_counted_as_right():
    trial = run_trial(TWO_POINT, "test")
    assert trial.decided and not trial.failed
    assert {"margin-law", "leading law", "target"} < {each.name for each in trial.judgements}


@pytest.mark.parametrize(
    ("change", "wrong"),
    [
        ({"claims": [replace(TRUE_LAW, true=False), MUTANT]}, "true law"),
        ({"claims": [TRUE_LAW, replace(MUTANT, true=True)]}, "mutant"),
        ({"built_in": {"theorem-4": False}}, "theorem-4"),
        ({"gap_law": in_log_t("margin_gap", 1.03 * GAMMA_KAPPA, -1)}, "leading law"),
        ({"gap_law": in_log_t("margin_gap", None, Fraction(-2, 3))}, "leading law"),
        ({"target_log_t": 1.05 * TWO_POINT.target_log_t}, "target"),
        ({"target_log_t": math.inf}, "target"),
    ],
)
def test_a_changed_truth_is_counted_as_wrong(change, wrong):
    trial = run_trial(replace(TWO_POINT, **change), "test")
    assert [judgement.name for judgement in trial.wrong] == [wrong]


def test_a_crash_fails_and_a_refusal_is_undecided(monkeypatch):
    refused = run_trial(replace(TWO_POINT, rows=[[1, 0], [-1, 0]]), "test")
    assert refused.refusal and not (refused.decided or refused.failed)
    monkeypatch.setattr("verify.api.check_tail", lambda *_, **__: 1 / 0)
    crashed = run_trial(TWO_POINT, "test")
    assert crashed.failed and "ZeroDivisionError" in describe(crashed)


def test_the_search_finds_and_shrinks_a_wrong_verdict(monkeypatch):
    def mislabelled_from_two(draw):
        size = draw.integer(1, 4)
        claim = Claim(f"size {size}", "margin_gap -> 0", true=size < 2)
        return Problem(tails.EXPONENTIAL, [[size, 0], [0, 5]], {}, [claim])

    monkeypatch.setitem(KINDS, "test", Kind(mislabelled_from_two, 0))
    _, failure = search("test", examples=4)
    assert [judgement.name for judgement in failure.wrong] == ["size 2"]


def test_a_run_reports_a_wrong_verdict_and_resumes(monkeypatch, tmp_path, capsys):
    flipped = replace(TWO_POINT, claims=[replace(MUTANT, true=True)])
    monkeypatch.setitem(KINDS, "test", Kind(lambda _: flipped, 0))
    out = tmp_path / "trials.jsonl"
    for cases in (1, 2):
        words = ["--only", "test", "--cases", str(cases), "--jobs", "1", "--out", str(out)]
        assert command_line.main(words) == 1
        printed = capsys.readouterr().out
        assert printed.count("WRONG") == cases and f"| all | {cases} |" in printed
    assert [trial.seed for trial in read_outcomes(out, Trial)] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("problem", [TWO_POINT, WEIGHTED], ids=["folded", "labelled"])
def test_the_printed_command_repeats_the_problem(tmp_path, problem):
    command = problem.command().replace("&& verify", f"&& {shlex.quote(sys.executable)} -m verify")
    done = subprocess.run(f"{command} --json", shell=True, cwd=tmp_path, capture_output=True)
    assert done.returncode == 1, done.stderr
    verdicts = {
        each["id"]: each["verdict"] for each in json.loads(done.stdout)["runs"][0]["claims"]
    }
    assert (verdicts["claim-1"], verdicts["claim-2"]) == ("confirmed", "refuted")


def test_the_settings_have_seeds_of_their_own():
    assert {kind_of(seed) for seed in range(2000)} == set(PAPER_KINDS)
    assert {kind_of(seed) for seed in range(2000, 2600)} == set(SETTING_KINDS)
    assert {kind_of(seed) for seed in range(2600, 3100)} == set(OPTIMIZER_KINDS)


def folded(rows, **options):
    """Two classes that have these rows. The first row alone is in the second class."""
    labels = [1] + [0] * (len(rows) - 1)
    return Points(np.array(rows) * (1 - 2 * np.array(labels))[:, None], labels, **options)


def from_zero(points, tail=tails.LOGISTIC):
    return Setting.of(tail, points, np.zeros(points.rows().x.shape[1]))


SIX_POINTS = [[2, 0.3], [1.1, -0.9], [-0.4, 1.5], [-1.2, 0.8], [-0.7, -1.3], [-1.9, -0.6]]
THREE_CLASSES = Points(np.array(SIX_POINTS), [0, 0, 1, 1, 2, 2])
FOUR_ROWS = [[1, 0.2, 0], [0.1, 1.5, 0], [2, 1.5, 0.7], [1.5, 0.9, -0.3]]
OVERLAPPING = [[1, 0.5, 0, 0], [-1, 0.7, 0, 0], [-0.2, -1.5, 0, 0], [0.4, 0.1, 0, 0]]
OVERLAP = folded([*OVERLAPPING, [0.6, -1, 1.2, 0.2], [-0.8, 0.4, 0.1, 0.9], [1, 1, 2, 1.5]])


@pytest.mark.parametrize(
    ("points", "gamma", "kappa", "supports"),
    [
        (THREE_CLASSES, 0.74024707612109, 0.403467865071, 4),
        (folded([[1, 0], [0, 2]], sample_weight=[1, 10]), 0.89442719099992, 0.737775890823, 2),
        (folded(FOUR_ROWS, sample_weight=[1, 5, 2, 1]), 0.93603418740984, 0.685133184714, 2),
        (OVERLAP, 0.81298288817821, 0.107258440031, 2),
    ],
)
def test_the_true_constants_match_the_reference_values(points, gamma, kappa, supports):
    setting = from_zero(points)
    assert setting.supports.gamma == pytest.approx(gamma, rel=1e-12)
    assert setting.shift(tails.LOGISTIC).kappa == pytest.approx(kappa, rel=1e-10)
    assert setting.supports.positive.sum() == supports


def test_the_true_laws_match_the_reference_flows():
    """The softmax flow at log t = 200, and the flow on the overlap at log t = 16."""
    gap = laws_of_power(tails.LOGISTIC, from_zero(THREE_CLASSES), 1)["margin_gap"]
    assert gap.constant / 200 == pytest.approx(0.0014923129, rel=2e-3)
    setting = from_zero(OVERLAP)
    assert len(setting.rows.x) == 3
    assert setting.overlap.minimiser == pytest.approx([0.19187940006, -0.14296939528, 0, 0])
    assert setting.overlap.least_loss == pytest.approx(2.75588985615, rel=1e-11)
    distance = laws_of_power(tails.LOGISTIC, setting, 1)["minimiser_distance"]
    measured = math.hypot(0.19187928 - 0.19187940006, -0.1429694 + 0.14296939528)
    assert distance.constant * math.exp(-16) == pytest.approx(measured, rel=0.05)


def test_the_true_softmax_overlap_matches_a_direct_integration():
    """Two classes share a point, so each of its labels has a row on either side of the split."""
    points = Points(np.array([[1, 0], [1, 0], [0, 2]]), [0, 1, 2], [1, 3, 2])
    setting, targets = from_zero(points), np.eye(3)[points.labels]

    def velocity(log_t, w):
        errors = softmax(points.values @ w.reshape(3, 2).T, axis=1) - targets
        return -math.exp(log_t) * (errors.T * points.weights() @ points.values).ravel()

    path = solve_ivp(velocity, (-20, 12), np.zeros(6), "LSODA", rtol=1e-11, atol=1e-13)
    w, basis = path.y[:, -1], setting.overlap.basis
    laws, outside = laws_of_power(tails.LOGISTIC, setting, 1), off(basis, w)
    distance = np.linalg.norm(w - outside - setting.overlap.minimiser)
    assert distance * math.exp(12) == pytest.approx(laws["minimiser_distance"].constant, rel=1e-3)
    margins = setting.supports.x @ outside
    kappa = setting.supports.gamma**2 * setting.supports.w_hat @ outside - margins.min()
    assert kappa == pytest.approx(setting.shift(tails.LOGISTIC).kappa, rel=1e-3)


@pytest.mark.parametrize(
    ("tail", "constant", "power"),
    [
        (tails.SQUARE_ROOT, 2 * GAMMA_KAPPA, -1),
        (tails.EXPONENTIAL, GAMMA_KAPPA + 3 * 2 / 5**1.5, -1),
        (tails.SQUARE, 3 * 2 / 5**1.5, Fraction(-1, 2)),
    ],
)
def test_a_true_offset_fades_or_adds_or_leads(tail, constant, power):
    """On orthogonal rows the flow decouples, and the offset 3 takes 3 from the first margin. That
    adds γ·(1 − p₁)·3/g to the gap."""
    setting = from_zero(folded([[1, 0], [0, 2]], class_offset=[0, 3]), tail)
    gap = laws_of_power(tail, setting, 1)["margin_gap"]
    assert (gap.constant, gap.powers[1]) == (pytest.approx(constant), power)


def test_the_other_true_laws_match_closed_forms():
    # For −ℓ′ = 1/u², w₁ ~ (3c₁t)^⅓ and w₂ ~ (1.5c₂t)^⅓. Here the mean makes c = (1/4, 3/4).
    points = folded([[1, 0], [0, 2]], sample_weight=[1, 3], mean=True)
    gap, laws = laws_of_polynomial(tails.INVERSE, from_zero(points, tails.INVERSE), 1)
    w = np.cbrt([3 / 4, 9 / 8])
    assert laws["norm"].constant == pytest.approx(math.hypot(*w))
    assert gap == pytest.approx(2 / math.sqrt(5) - w[0] / math.hypot(*w))
    # On (1, 0) and (1, 2), 2w₂ ~ log log t.
    angle = laws_of_power(tails.LOGISTIC, from_zero(folded([[1, 0], [1, 2]])), 1)["angle"]
    assert (angle.constant, angle.powers) == (pytest.approx(0.5), (0, -1, 1))
    # exp(−w) + 4·exp(w) has its least value, 4, where its second derivative is 4 too.
    overlap = from_zero(folded([[1], [-1]], sample_weight=[1, 4]), tails.EXPONENTIAL).overlap
    assert linear_rate(overlap, np.zeros(1), None) == pytest.approx(4)
    assert linear_rate(overlap, np.zeros(1), 0.125) == pytest.approx(math.log(2))


def test_a_truth_that_float64_cannot_settle_is_not_given():
    with pytest.raises(Unclear):
        from_zero(folded([[1, 0], [1 + 1e-8, 1]]))
