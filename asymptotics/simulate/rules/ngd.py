"""Normalized gradient descent, the paper's equation 11: w ← w − η∇L/(L·√(t+1))."""

from asymptotics.problem.norms import NORMS
from asymptotics.problem.traits import Divisor, StepForm
from asymptotics.simulate.steps.steepest import SteepestRule

RULE = SteepestRule("ngd", StepForm(Divisor.LOSS, decaying=True), NORMS)
