"""Normalized GD with momentum (Ji, Srebro and Telgarsky, arXiv 2107.00595).

v = η∇L/L;    m ← t/(t+1)·(m + v);    w ← w − m − v
"""

from asymptotics.problem.traits import Divisor, StepForm
from asymptotics.simulate.steps.steepest import SteepestRule

RULE = SteepestRule("momentum", StepForm(Divisor.LOSS, momentum=True))
