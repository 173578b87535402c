"""Normalized steepest descent, as in the paper's Theorem 8: `ngd` in any norm."""

from asymptotics.problem.norms import NORMS
from asymptotics.problem.traits import Divisor, StepForm
from asymptotics.simulate.steps.steepest import SteepestRule

RULE = SteepestRule("steepest-normalized", StepForm(Divisor.LOSS, True, steepest=True), NORMS)
