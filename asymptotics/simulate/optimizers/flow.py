"""Gradient flow: dw/dt = −∇L."""

from functools import partial

from asymptotics.simulate.base import Optimizer
from asymptotics.simulate.descent.driver import DEFAULT_HORIZON, FURTHEST_HORIZON, Descent

OPTIMIZER = Optimizer(
    name="flow",
    summary="gradient flow",
    begin=partial(Descent, discrete=False),
    horizon=DEFAULT_HORIZON,
    limit=FURTHEST_HORIZON,
    deep=True,
    bridged=True,
)
