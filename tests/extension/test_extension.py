"""A rule, an objective and a theorem are one new file each, and class names are not reused."""

import math
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import verify

HERE = Path(__file__).parent


@pytest.fixture
def plugins(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    yield
    for name in [name for name in sys.modules if name.startswith("asymptotics_plugins")]:
        del sys.modules[name]


@pytest.fixture
def ranked(plugins, tmp_path):
    def options(text):
        (tmp_path / "ranked.csv").write_text(text)
        return {"data": tmp_path / "ranked.csv", "folded": True}

    return options


@pytest.mark.slow
def test_a_new_rule_gets_a_verdict_from_a_new_theorem(plugins):
    """On the rows (1/2, 0) and (0, 1), γ = 1/√5 and κ = log(4)/5."""
    result = verify.check_tail(
        "u", data=np.diag([0.5, 1]), folded=True, optimizer="slow-decay", until=50_000
    )
    assert result.claims()["slow-decay-law"]["verdict"] == "confirmed"
    path = result.trajectory()
    constant = path["margin_gap"][-1] * math.exp(0.75 * path["log_t"][-1])
    assert constant == pytest.approx(0.75 * math.log(4) / 5**0.5, rel=0.01)


def test_without_its_file_the_rule_is_unknown():
    with pytest.raises(verify.InputError, match="unknown optimizer"):
        verify.check_tail("u", optimizer="slow-decay")


@pytest.mark.parametrize(
    ("text", "kappa"),
    [
        ("1,0\n0,2\n", math.log(8) / 5),  # α = (1, 1/4), so α/c = (1, 1/8)
        ("0,2\n0,2\n1,0\n", math.log(4) / 5),  # α/c = (1/12, 1/12, 1/3)
    ],
)
def test_a_new_objective_gets_the_sharp_laws_with_its_own_constant(ranked, text, kappa):
    result = verify.check_tail("u**2", **ranked(text))
    assert result.verdict == result.claims()["margin-law"]["verdict"] == "confirmed"
    assert "theorem-3" not in result.claims()
    assert result.trajectory()["margin_gap"][-1] * 2e6 == pytest.approx(0.8**0.5 * kappa, rel=1e-4)


def test_weights_move_the_limit_of_a_polynomial_tail(ranked):
    """w₁³ = 3t and (2w₂)³ = 24t."""
    result = verify.check_tail("2*log(u)", **ranked("1,0\n0,2\n"))
    assert result.verdict == "confirmed"
    assert np.divide(*result.trajectory()["w"][-1]) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["gd", "slow-decay", "ngd-constant"])
def test_every_kind_of_rule_trains_a_new_objective(ranked, optimizer):
    rows, c, w = np.array([[0.5, 0.1], [0, 1]]), np.array([1, 2]), np.zeros(2)
    for t in range(300):
        weights, loss = c / (1 + np.exp(rows @ w)), c @ np.logaddexp(0, -rows @ w)
        divisor = {"gd": 1, "slow-decay": loss * (t + 1) ** 0.25, "ngd-constant": loss}[optimizer]
        w = w + 0.5 * weights @ rows / divisor
    options = {"optimizer": optimizer, "step": 0.5, "until": 300, **ranked("0.5,0.1\n0,1\n")}
    found = verify.simulate(loss="logistic", **options).trajectory()
    assert found["w"][-1] == pytest.approx(w, rel=1e-9)
    assert found["log_loss"][-1] == pytest.approx(
        math.log(c @ np.logaddexp(0, -rows @ w)), rel=1e-7
    )


def test_no_two_classes_share_a_name():
    files = [
        path
        for name in ("asymptotics", "verify")
        for path in (HERE.parents[1] / name).rglob("*.py")
    ]
    texts = (path.read_text(encoding="utf-8") for path in files)
    names = Counter(name for text in texts for name in re.findall(r"^class (\w+)", text, re.M))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
