"""Normalized GD with momentum (Ji, Srebro and Telgarsky, arXiv 2107.00595).

v = η∇L/L;    m ← t/(t+1)·(m + v);    w ← w − m − v
"""

from asymptotics.simulate.rules.ngd_constant import length
from asymptotics.simulate.steps.driver import stepwise_optimizer
from asymptotics.simulate.steps.rule import Real, Rule


def inertia(t: Real) -> Real:
    return t / (t + 1)


# ‖w‖ grows like t², so float64 sets an earlier limit than time does.
OPTIMIZER = stepwise_optimizer(
    "momentum", "the gradient over the loss, with momentum", Rule(length, inertia), limit=10**7
)
