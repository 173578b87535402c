"""Rankings against laws worked out by hand."""

import json
import math

import pytest

import verify
from verify.cli import main

KAPPA = -0.8 * math.log(0.8) - 0.2 * math.log(0.2) + math.log(0.8)
"""Of the two-point data, whose dual is (1, 1/4)."""


@pytest.fixture(scope="module")
def powers():
    tails = ("u", "u**2", "sqrt(u)", "logistic", "2*log(u)", "hinge")
    return verify.compare(*tails, data="two-point", digits=6)


def pair(result, observable, *entries):
    wanted = (observable, list(entries))
    return next(p for p in result["pairs"] if (p["observable"], p["entries"]) == wanted)


def test_constants_are_kappa_over_the_exponent(powers):
    for entry, exponent in zip(powers["entries"], (1, 2, 0.5, 1), strict=False):
        gap = entry["margin_gap"]
        assert gap["order"] == "1/log(t)"
        assert float(gap["constant"]) == pytest.approx(KAPPA / exponent, rel=1e-3)
    assert [entry["margin_gap"]["rank"] for entry in powers["entries"][:5]] == [2, 1, 4, 2, 5]
    found = pair(powers, "margin_gap", 1, 2)
    assert (found["outcome"], found["faster"]) == ("constant", 1)
    assert float(found["factor"]) == pytest.approx(4, rel=1e-3)


def test_the_logistic_loss_ties_with_its_tail(powers):
    assert pair(powers, "margin_gap", 0, 3)["outcome"] == "tie"
    assert powers["entries"][0]["angle"]["tied_with"] == [3]


def test_a_polynomial_tail_stalls_and_an_outside_loss_sinks_nothing(powers):
    *_, polynomial, hinge = powers["entries"]
    assert polynomial["margin_gap"]["kind"] == "limit"
    stall = 0.111157256408 / (2 / math.sqrt(5))
    assert float(polynomial["margin_gap"]["constant"]) == pytest.approx(stall, rel=1e-6)
    assert (hinge["verdict"], hinge["run"]) == ("outside-theory", None)
    assert "zero" in hinge["reason"]
    assert powers.verdict == "confirmed"


def test_the_report_is_drawn_from_the_json(powers, tmp_path):
    powers.save(tmp_path)
    stored = verify.load_result(tmp_path)
    assert stored.latex() == powers.latex()
    assert list(stored.figures()) == ["comparison"]
    assert "ties with" in (tmp_path / "report.md").read_text()
    assert stored.trajectory(1)["margin_gap"][-1] < stored.trajectory(0)["margin_gap"][-1]


def test_on_one_point_slower_tails_win_in_order():
    """w₂ stays at 1 while w₁ ~ g, so the angle is 1/g."""
    result = verify.compare("u**2", "u", "2*log(u)", data="one-point", digits=6)
    angles = [entry["angle"] for entry in result["entries"]]
    assert [angle["order"] for angle in angles] == ["1/sqrt(log(t))", "1/log(t)", "t**(-1/3)"]
    assert [angle["rank"] for angle in angles] == [3, 2, 1]
    assert {found["outcome"] for found in result["pairs"]} == {"order"}


def test_a_tie_is_seen_even_if_it_is_approached_slowly():
    """g f′(g) ~ log t for both, but for the second the correction is 1/log log t."""
    result = verify.compare("u", "u*log(u)", data="two-point", digits=6)
    assert pair(result, "margin_gap", 0, 1)["outcome"] == "tie"


def test_methods_with_other_horizons_and_scales_are_ranked():
    """On rows scaled to norm 1, γ = 1/√5, and gap/γ ~ κ/(γ²t)."""
    result = verify.compare("u", optimizer=["gd", "ngd-constant"], data="two-point", digits=6)
    normalized = result["entries"][1]["margin_gap"]
    assert (normalized["rank"], normalized["order"]) == (1, "1/t")
    assert float(normalized["constant"]) == pytest.approx(5 * KAPPA, rel=1e-2)
    assert pair(result, "margin_gap", 0, 1)["outcome"] == "order"


def test_a_short_run_decides_nothing(capsys):
    arguments = ["compare", "u", "--tail", "u**nu", "--set", "nu=2", "--until", "100", "--json"]
    assert main(arguments) == 3
    document = json.loads(capsys.readouterr().out)
    assert {found["outcome"] for found in document["pairs"]} == {"undecided"}
    assert document["entries"][0]["angle"]["worst_rank"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give the tails or losses"),
        (["u", "z"], "two different"),
        (["u", "u**nu"], "no value for nu"),
        (["u", "u**2", "--set", "a=1"], "parameter 'a'"),
        (["u", "u**2", "--data", "generic", "--data", "two-point"], "one dataset"),
        (["u", "u**2", "--optimiser", "gd"], "No such option: --optimiser"),
        ([f"{k}*u" for k in range(1, 22)], "the limit is 20"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, capsys):
    assert main(["compare", *arguments, "--json"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
