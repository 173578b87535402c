"""A slice of the calibration, and tests that it would notice a wrong answer."""

import math
import shlex
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest

from benchmarks.calibration import __main__ as command_line
from benchmarks.calibration import tails
from benchmarks.calibration.claims import Claim, fact
from benchmarks.calibration.kinds import KINDS, Kind, seeded_problem
from benchmarks.calibration.laws import in_log_t
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.report import describe
from benchmarks.calibration.search import search
from benchmarks.calibration.trial import run_trial

SEEDS = {
    "original": range(10),
    "late-term": (0, 201),
    "irregular-tail": (20,),
    "degenerate": (2,),
    "far-start": (0, 23),
    "target-gap": (0, 11, 205),
    "steepest": (7,),
    "other-norm": (5,),
    "own-rule": (11,),
}
"""Any other kind runs seed 0. The last three are short runs, since full ones take seconds."""
SLICE = [(kind, seed) for kind in KINDS for seed in SEEDS.get(kind, (0,))]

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


@pytest.mark.parametrize(("kind", "seed"), SLICE)
def test_no_verdict_is_wrong(kind, seed):
    trial = run_trial(seeded_problem(kind, seed), kind, seed)
    assert not (trial.failed or trial.refusal), describe(trial)
    if kind == "original" and not trial.short:
        assert all(judgement.decided for judgement in trial.judgements), describe(trial)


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
    assert [trial.seed for trial in command_line.read_trials(out)] == [0, 1]


def test_the_printed_command_repeats_the_problem(tmp_path):
    command = TWO_POINT.command().replace(
        "&& verify", f"&& {shlex.quote(sys.executable)} -m verify"
    )
    done = subprocess.run(f"{command} --json", shell=True, cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and b'"claim-2"' in done.stdout, done.stderr
