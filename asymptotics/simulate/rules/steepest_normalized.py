"""Normalized steepest descent, as in the paper's Theorem 8: `ngd` in any norm."""

from asymptotics.simulate.rules.ngd import RULE
from asymptotics.simulate.steps.driver import stepwise_optimizer
from asymptotics.simulate.steps.rule import NORMS

OPTIMIZER = stepwise_optimizer(
    "steepest-normalized", "steepest descent over the loss, step 1/√(t+1)", RULE, NORMS
)
