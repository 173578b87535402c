"""Steps of a set length, the paper's equation 10: w ← w − η∇L/(‖∇L‖·√(t+1))."""

from asymptotics.problem.traits import Divisor, StepForm
from asymptotics.simulate.steps.steepest import SteepestRule

RULE = SteepestRule("ngd-unit", StepForm(Divisor.GRADIENT, decaying=True))
