"""A solver that cannot go on does not blame the training."""

import math
import re
from dataclasses import replace

import pytest

import verify
from asymptotics.errors import DivergenceError, SolverFailure
from asymptotics.simulate.collocation import driver


def test_the_message_says_how_far_the_solver_got(monkeypatch):
    conclude = driver.Collocation._conclude

    def reject_late(self, span, attempt):
        conclude(self, span, replace(attempt, state=None) if span.start > 1e9 else attempt)

    monkeypatch.setattr(driver.Collocation, "_conclude", reject_late)
    monkeypatch.setattr(driver, "MOST_FAILURES", 3)
    with pytest.raises(DivergenceError) as caught:
        verify.simulate("u", data="two-point", optimizer="flow")
    assert caught.type is SolverFailure
    said = re.match(r"the solver could not go on past log t = (\S+); try", str(caught.value))
    assert math.log(1e9) < float(said[1]) < 50
