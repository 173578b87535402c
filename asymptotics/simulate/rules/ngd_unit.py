"""Steps of a set length, the paper's equation 10: w ← w − η∇L/(‖∇L‖·√(t+1))."""

import numpy as np

from asymptotics.simulate.steps.driver import stepwise_optimizer
from asymptotics.simulate.steps.rule import Real, Rule


def length(step: Real, t: Real, slope: Real, log_loss: Real) -> Real:
    return step / np.sqrt(t + 1)


RULE = Rule(length, divides_by_loss=False)
OPTIMIZER = stepwise_optimizer("ngd-unit", "the unit gradient, step 1/√(t+1)", RULE)
