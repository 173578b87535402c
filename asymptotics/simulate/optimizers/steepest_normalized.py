"""Normalized steepest descent, as in the paper's Theorem 8: `ngd` in any norm."""

from asymptotics.simulate.optimizers.ngd import RULE
from asymptotics.simulate.stepwise.driver import stepwise_optimizer
from asymptotics.simulate.stepwise.rule import NORMS

OPTIMIZER = stepwise_optimizer(
    "steepest-normalized", "steepest descent over the loss, step 1/√(t+1)", RULE, NORMS
)
