"""Past a few million steps, −∇L/L with a schedule is bridged in log time, as GD is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import ball, precision
from asymptotics.problem.exponential import exponential_form
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Checkpoint, Horizon, Training
from asymptotics.simulate.collocation.driver import Collocation
from asymptotics.simulate.collocation.initial import after_normalized_steps
from asymptotics.simulate.steps.rule import Rule

UNKNOWN = 1e300
"""For a monitored sum that is no longer kept."""


@dataclass
class Bridge:
    rule: Rule
    tail: NumericTail
    dataset: Dataset
    training: Training
    descent: Collocation | None = None

    @classmethod
    def if_possible(
        cls, rule: Rule, tail: NumericTail, dataset: Dataset, training: Training
    ) -> "Bridge | None":
        """Only under the exponential loss is −∇L/L a softmax average of the rows."""
        with precision(64):
            form = exponential_form(tail)
        possible = rule.scheduled and training.norm == "l2" and form is not None and form[0] == 1
        return cls(rule, tail, dataset, training) if possible else None

    def advance(
        self, steps: int, last: Checkpoint, horizon: Horizon
    ) -> Iterator[Checkpoint | None]:
        """Go on from `last`, the checkpoint after the `steps` that were really taken."""
        if self.descent is None:
            schedule = partial(_size, self.rule, self.training)
            self.descent = Collocation(
                after_normalized_steps(
                    self.tail, self.dataset, self.training, schedule, steps, last
                )
            )
        for checkpoint in self.descent.advance(horizon):
            yield checkpoint and self._monitored(checkpoint, last, steps)

    def _monitored(self, checkpoint: Checkpoint, last: Checkpoint, steps: int) -> Checkpoint:
        """The extremes stay those of the real steps; the margin is the present one."""
        direction = floats(checkpoint.w / np.abs(checkpoint.w).max())
        margin = float((self.dataset.floats @ direction).min() / np.linalg.norm(direction))
        now = {"margin": margin, "half_squares": UNKNOWN, "steps_checked": steps}
        return replace(checkpoint, monitors={**last.monitors, **now})


def _size(rule: Rule, training: Training, time: arb) -> arb:
    return rule.length(ball(training.step), time, arb(1), arb(0))
