"""Normalized gradient descent, the paper's equation 11: w ← w − η∇L/(L·√(t+1))."""

import numpy as np

from asymptotics.simulate.steps.driver import stepwise_optimizer
from asymptotics.simulate.steps.rule import NORMS, Real, Rule


def length(step: Real, t: Real, slope: Real, log_loss: Real) -> Real:
    return slope * (step / np.sqrt(t + 1))


RULE = Rule(length, scheduled=True)
OPTIMIZER = stepwise_optimizer("ngd", "the gradient over the loss, step 1/√(t+1)", RULE, NORMS)
