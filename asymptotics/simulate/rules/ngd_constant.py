"""Normalized GD with a fixed step: w ← w − η∇L/L (Ji and Telgarsky, arXiv 1906.04540)."""

from asymptotics.problem.traits import Divisor, StepForm
from asymptotics.simulate.steps.steepest import SteepestRule

RULE = SteepestRule("ngd-constant", StepForm(Divisor.LOSS))
