"""Gradient flow: dw/dt = −∇L."""

from asymptotics.simulate.collocation.driver import FlowRule


class GradientFlow(FlowRule):
    name, discrete = "flow", False


RULE = GradientFlow()
