"""A solver that cannot go on does not blame the training."""

import math
import re
from dataclasses import replace

import pytest

import verify
from asymptotics.simulate.collocation import control, solver
from verify.cli import main


def test_the_message_says_how_far_the_solver_got(monkeypatch):
    conclude = solver.Collocation._conclude

    def reject_late(self, span, attempt):
        conclude(self, span, replace(attempt, state=None) if span.start > 1e9 else attempt)

    monkeypatch.setattr(solver.Collocation, "_conclude", reject_late)
    monkeypatch.setattr(control, "MOST_FAILURES", 3)
    result = verify.simulate("u", data="two-point", optimizer="flow")
    (run,) = result["runs"]
    said = re.match(r"the solver could not go on past log t = (\S+); try", run["solver_failure"])
    assert (result.verdict, run["timed_out"]) == ("inconclusive", False)
    assert math.log(1e9) < float(said[1]) < 50
    assert float(run["final"]["w"][0]) == pytest.approx(float(said[1]), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["tail", "min(u,2*u**0.99)", "--data", "two-point"],
        ["loss", "savage", "--data", "iris", "--classes", "setosa,versicolor"],
    ],
)
def test_what_is_known_is_reported(words, tmp_path, capsys):
    offset = ["--class-offset", "setosa=-200"] * (words[0] == "loss")
    assert main([*words, *offset, "--digits", "6", "--out", str(tmp_path)]) == 3
    assert "could not go on" in " ".join(capsys.readouterr().out.split())
    assert "could not go on" in (tmp_path / "report.md").read_text()
