"""Gradient descent with a fixed step: w ← w − η∇L."""

from functools import partial

from asymptotics.simulate.base import Optimizer
from asymptotics.simulate.collocation.driver import DEFAULT_HORIZON, begin

OPTIMIZER = Optimizer(
    name="gd",
    summary="gradient descent with a fixed step",
    begin=partial(begin, discrete=True),
    horizon=DEFAULT_HORIZON,
    deep=True,
    bridged=True,
)
