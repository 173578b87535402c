"""An update rule from outside the packages: w ← w − η·(t+1)^(−1/4)·∇L/L."""

from decimal import Decimal

from asymptotics.simulate.steps.driver import StepwiseRule

from asymptotics.problem.training import Horizon


class SlowDecay(StepwiseRule):
    name = "slow-decay"
    horizon, unit_rows = Horizon(Decimal(50_000)), True

    def step(self, at, memory):
        descent, _ = at.gradient.normalized()
        return at.theta + descent * (at.step / (at.t + 1) ** 0.25)


RULE = SlowDecay()
