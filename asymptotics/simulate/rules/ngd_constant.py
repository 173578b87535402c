"""Normalized GD with a fixed step: w ← w − η∇L/L (Ji and Telgarsky, arXiv 1906.04540)."""

from asymptotics.simulate.steps.driver import stepwise_optimizer
from asymptotics.simulate.steps.rule import Real, Rule


def length(step: Real, t: Real, slope: Real, log_loss: Real) -> Real:
    return step * slope


OPTIMIZER = stepwise_optimizer(
    "ngd-constant", "the gradient over the loss, fixed step", Rule(length, scheduled=True)
)
