"""The search for findings that disagree: its logic, its design, and a slice of its problems."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import product

import mpmath
import pytest

import verify
from benchmarks.calibration.claims import Claim
from benchmarks.calibration.draw import SeededDraw
from benchmarks.consistency import __main__ as command_line
from benchmarks.consistency.cases import Case
from benchmarks.consistency.covering import Design, all_pairs, pairs_of
from benchmarks.consistency.findings import findings_of, onsets_of
from benchmarks.consistency.groups import GROUPS, Subject
from benchmarks.consistency.kinds import KINDS, kind_of
from benchmarks.consistency.logic import Finding, contradictions
from benchmarks.consistency.onsets import late_failures
from benchmarks.consistency.options import (
    DEFAULT_ROW,
    FACTORS,
    LEFT_OUT,
    OPTIMIZERS,
    problem_of,
)
from benchmarks.consistency.quantities import Quantity
from benchmarks.consistency.refusals import cause_of_refusal
from benchmarks.consistency.report import describe
from benchmarks.consistency.spelling import Speller
from benchmarks.consistency.statements import BOUNDS, ONE, Rate, Statement, read
from benchmarks.consistency.trial import run_trial
from verify.schema.options import CheckOptions

pytestmark = pytest.mark.slow

TOLERANCE = Fraction(1, 100)
OVER_LOG = ONE.shifted(1, -1)
UNREAD = {
    "q -> oo": Statement("q", "grows", ONE),
    "q -> -oo": Statement("q", "grows", ONE.times(-1)),
    "q -> C": Statement("q", "free", ONE),
    "q ~ C/log(t)": Statement("q", "free", OVER_LOG),
    "q ~ -C**2/log(t)": Statement("q", "free", OVER_LOG, (-1,)),
}


def conflicts(texts, steady=True):
    """Of findings such as "q -> 0; not q <= 1"."""
    claims = {text: text.removeprefix("not ") for text in texts.split("; ")}
    findings = [
        Finding(UNREAD.get(claim) or read(claim) or claim, claim == text, text, 0)
        for text, claim in claims.items()
    ]
    found = contradictions(findings, TOLERANCE, steady)
    return ["; ".join(each.words for each in conflict) for conflict in found]


@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize(
    "texts",
    [
        "q <= 1; q > 1",
        "q -> 0; q >= 1e-300",
        "q -> 0; not q <= 1e-300",
        "q -> oo; q <= 300",
        "q -> -oo; not q < 0",
        "q -> 0; q -> 0.0615",
        "q ~ 1/log(t); q ~ 1.04/log(t)",
        "q ~ 1/log(t); q <= 0.97/log(t)",
        "q ~ 1/log(t); not q = O(1/log(t))",
        "q = o(1/t); q = Omega(1/t)",
        "q = O(1/log(t)); not q = o(log(log(t))/log(t))",
        "q = O(1/t); q = Omega(1/t); not q = Theta(1/t); q > 0",
        "q ~ -C**2/log(t); q >= 0",
        "q >= 2/log(t); q <= 2/log(t); not q ~ C/log(t)",
        "f(w) is odd; not f(w) is odd",
    ],
)
def test_findings_that_cannot_all_hold_are_found(texts, steady):
    assert len(conflicts(texts, steady)) == 1


@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize(
    "texts",
    [
        "q ~ 1/log(t); q ~ 1.015/log(t); not q ~ 1.02/log(t)",
        "q ~ 1/log(t); q <= 0.995/log(t)",
        "q -> 0; q > 0; q <= 1e-300; not q >= 1e-300",
        "q <= 1; q >= 1",
        "q -> 1; q < 1; not q <= 0.999999",
        "q = o(1/log(t)); not q = O(1/(log(t)*log(log(t))))",
        "q -> 0; q -> C",
        "q -> 0; not q -> C",
        "q = Omega(t); q -> -oo",
        "q ~ -C**2/log(t); q < 0",
        "q -> 0; r -> 1",
    ],
)
def test_findings_that_can_all_hold_are_not(texts, steady):
    assert conflicts(texts, steady) == []


@pytest.mark.parametrize("texts", ["not q <= 1; not q > 1", "not q = O(1/t); not q = Omega(1/t)"])
def test_only_an_oscillation_refutes_both_sides(texts):
    assert (conflicts(texts, steady=True), conflicts(texts, steady=False)) == ([texts], [])


def test_each_contradiction_names_only_the_findings_that_it_needs():
    found = conflicts("q > 0; q -> 0; not q = Omega(t); q >= 1e-14; r < 0; r -> 2")
    assert found == ["q -> 0; q >= 1e-14", "r < 0; r -> 2"]


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("q -> 0", Statement("q", "o", ONE)),
        ("q ~ 0.25/log(t)", Statement("q", "~", OVER_LOG.times("0.25"))),
        ("q = O(log(t)/sqrt(t))", Statement("q", "O", Rate(1, (Fraction(-1, 2), 1, 0)))),
        ("q ~ 1/log(t) + 1/log(t)**2", None),
        ("q ~ 1/(g f'(g))", None),
        ("q = O(log(t)**0.6666667)", None),
    ],
)
def test_only_a_single_exact_rate_is_read(text, statement):
    assert read(text) == statement


def evaluated(text, rate):
    """The truth of a claim's text for the quantity q = rate, from its sides at one late time."""
    t = mpmath.exp(mpmath.mpf("1e2000"))
    scales = (t, mpmath.log(t), mpmath.log(mpmath.log(t)))
    q = number(rate.constant) * mpmath.fprod(map(pow, scales, map(number, rate.powers)))
    names = {"t": t, "log": mpmath.log, "q": q, "n": mpmath.mpf, "eta": mpmath.mpf(1) / 4}

    def value(side):
        return eval(re.sub(r"\d[\d.]*(e[-+]?\d+)?", r"n('\g<0>')", side), names)

    left, relation, right = re.split(r" (->|~|<=|>=|<|>|=) ", text)
    if relation in BOUNDS:
        return eval(f"a {relation} b", {"a": value(left), "b": value(right)})
    if right.endswith("oo"):
        return value(left) * (-1 if right[0] == "-" else 1) > 1.4
    if right == "0":
        return abs(value(left)) < 0.7
    if relation != "=":
        return abs(value(left) / value(right) - 1) < 0.01
    order, _, scale = right.partition("(")
    size = abs(value(left) / value(f"({scale}"))
    small, large = size < 0.7, size > 1.4
    return {"O": not large, "o": small, "Omega": not small, "Theta": not (small or large)}[order]


def number(fraction):
    return mpmath.mpf(fraction.numerator) / fraction.denominator


@pytest.mark.parametrize("group", [name for name in GROUPS if name != "free constants"])
def test_the_texts_of_a_group_mean_what_it_says(group):
    """Their truth for a known quantity agrees with it, and the other answer does not."""
    for seed, powers in enumerate([(0, -1, 0), (0, 1, 0), (0, 0, 0), (-1, 0, 0)] * 2):
        draw, rate = SeededDraw(seed), Rate(Fraction("1.001"), powers)
        speller = Speller(draw, Quantity("q", ()), ["(4)*eta"])
        claims = GROUPS[group](Subject(draw, speller, rate.unit(), Fraction("0.02")))
        law = [Finding(Statement("q", side, rate), True, "the truth") for side in ("<=", ">=")]
        for text, meaning in claims.items():
            is_too_slow = meaning.rate.powers[2] and not 0.1 < meaning.rate.constant < 10
            if not ("C" in text or is_too_slow):  # log log t is only 4,605 at that time
                with mpmath.workdps(30):
                    holds = evaluated(text, rate)
                for answer in (True, False):
                    findings = [*law, Finding(meaning, answer, text, 0)]
                    found = list(contradictions(findings, TOLERANCE, steady=True))
                    assert bool(found) == (answer != holds), text


def made_up_run(verdict="confirmed", proof=None, onset="3.04", target=None):
    claim = {"id": "claim-1", "kind": "upper bound", "statement": "", "verdict": verdict}
    claim |= {"onset_log_t": onset, "proof": proof and {"status": proof}}
    return {"claims": [claim], "target": target and {"gap": "0.02", **target}}


BOUND = {"claim-1": ("margin_gap <= 0.02", read("margin_gap <= 0.02"))}


@pytest.mark.parametrize(
    ("run", "count"),
    [
        (made_up_run(proof="proved"), 0),
        (made_up_run(proof="disproved"), 1),
        (made_up_run("inconclusive", "disproved"), 0),
        (made_up_run("refuted", target={"method": "law", "log_t": "9"}), 1),
        (made_up_run("refuted", target={"method": "never"}), 0),
        (made_up_run("refuted", target={"method": "unknown"}), 0),
    ],
)
def test_proofs_and_targets_are_findings(run, count):
    assert len(list(contradictions(findings_of(run, BOUND, 0), TOLERANCE, True))) == count


@pytest.mark.parametrize(
    ("method", "crossing", "gap", "count"),
    [
        ("measured", "3.434", "0.01", 1),
        ("measured", "3.045", "0.01", 0),
        ("bracketed", "3.434", "0.01", 0),
        ("law", "3.434", "0.03", 1),
        ("law", "3.434", "0.0201", 0),
    ],
)
def test_a_bound_may_not_fail_after_its_onset(method, crossing, gap, count):
    run = made_up_run(target={"method": method, "log_t": crossing})
    trajectory = {"log_t": ["1", "3.2"], "margin_gap": ["0.5", gap], "digits": [6, 6]}
    assert len(list(late_failures(list(onsets_of(run, BOUND, 0)), {0: trajectory}))) == count


def test_every_option_is_drawn_or_left_out_with_a_reason():
    drawn = set()
    for factor, values in FACTORS.items():
        for value in values:
            problem = problem_of({**DEFAULT_ROW, factor: value}, 0)
            drawn |= {*problem.data(), *problem.arguments()}
    assert sorted([*drawn, *LEFT_OUT]) == sorted(CheckOptions.__optional_keys__)


def test_every_optimizer_is_drawn():
    with pytest.raises(verify.InputError) as refusal:
        verify.check_loss("logistic", optimizer="none")
    assert set(str(refusal.value).partition("one of ")[2].split(", ")) < set(OPTIMIZERS)


def test_a_design_has_every_pair_that_some_accepted_row_has():
    factors = {"a": "012", "b": "012", "c": "01", "d": "01"}
    refused = [{("a", "1"), ("b", "2")}, {("a", "0"), ("c", "1"), ("d", "1")}]
    refused += [{("a", a), ("b", "1"), ("c", "1")} for a in "012"]

    def cause(row):
        return next((frozenset(each) for each in refused if each <= row.items()), None)

    every_row = (dict(zip(factors, names, strict=True)) for names in product(*factors.values()))
    possible = set().union(*(pairs_of(row) for row in every_row if not cause(row)))
    design = Design(factors, SeededDraw(0), cause)
    rows = list(design.rows())
    assert not any(map(cause, rows)) and len(rows) < 18
    assert set().union(*map(pairs_of, rows)) == possible
    assert design.refused_pairs == set(all_pairs(factors)) - possible


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"depth": "2", "start": "near"}, {"depth": "2", "start": "near"}),
        ({"momentum": "0.5"}, {"momentum": "0.5", "optimizer": "gd"}),
        ({"momentum": "0.5", "optimizer": "nesterov"}, {}),
    ],
)
def test_the_cause_of_a_refusal_is_learnt(values, cause):
    row = {**DEFAULT_ROW, "mean": "True", "norm": "l1", **values}
    assert dict(cause_of_refusal(row, 0) or {}) == cause


def two_point(*claims, **options):
    problem = problem_of({**DEFAULT_ROW, "data": "orthogonal"}, 0)
    claims = [Claim("test", text, None) for text in claims]
    return replace(problem, claims=claims, options={**problem.options, **options})


LIMIT = two_point("margin_gap -> 0")
MISREAD = Case([LIMIT], {"margin_gap -> 0": read("margin_gap -> 1")})


@pytest.mark.parametrize(
    ("case", "sorts"),
    [
        (Case([LIMIT, two_point("margin_gap -> 0", until=100)]), set()),
        (MISREAD, {"contradiction"}),
        (Case([LIMIT], known=replace(LIMIT, claims=[Claim("", "norm = O(1)", True)])), {"wrong"}),
        (Case([two_point(depth=2, w0=[1, 1])]), set()),
        (Case([two_point(no_such_option=1)]), {"crash"}),
    ],
)
def test_a_trial_sorts_its_failures(case, sorts):
    assert {each.sort for each in run_trial(case, "test", 0).failures} == sorts


def test_a_run_prints_a_contradiction_and_resumes(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(KINDS, "plain", lambda _: MISREAD)
    out = tmp_path / "trials.jsonl"
    for cases in (1, 2):
        words = ["--only", "plain", "--cases", str(cases), "--jobs", "1", "--out", str(out)]
        assert command_line.main(words) == 1
        printed = capsys.readouterr().out
        assert "--claim 'margin_gap -> 0'" in printed and f"| all | {cases} |" in printed
    assert [json.loads(line)["seed"] for line in out.read_text().splitlines()] == [0, 1]


def test_a_python_command_repeats_the_problem(pytestconfig):
    values = {"validation": "separated", "own quantity": "first", "weights": "by point"}
    claims = [Claim("test", "val_loss -> 0", None), Claim("test", "first < 0", None)]
    problem = replace(problem_of({**DEFAULT_ROW, **values}, 0), claims=claims)
    command = shlex.quote(sys.executable) + problem.command().removeprefix("python")
    printed = subprocess.check_output(command, shell=True, cwd=pytestconfig.rootpath, text=True)
    assert "confirmed val_loss -> 0" in printed and " first < 0" in printed


@pytest.mark.parametrize("seed", [*range(12), *range(400, 412), *range(700, 716)])
def test_no_findings_disagree(seed):
    kind = kind_of(seed)
    trial = run_trial(KINDS[kind](seed), kind, seed)
    assert not trial.failures, describe(trial)
