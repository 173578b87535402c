"""Gradient flow: dw/dt = −∇L."""

from functools import partial

from asymptotics.simulate.base import Optimizer
from asymptotics.simulate.collocation.driver import DEFAULT_HORIZON, begin

OPTIMIZER = Optimizer(
    name="flow",
    summary="gradient flow",
    begin=partial(begin, discrete=False),
    horizon=DEFAULT_HORIZON,
    deep=True,
    bridged=True,
)
