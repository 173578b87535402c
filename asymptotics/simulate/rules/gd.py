"""Gradient descent with a fixed step: w ← w − η∇L."""

from fractions import Fraction

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import precision
from asymptotics.problem.training import Problem
from asymptotics.simulate.base import cut
from asymptotics.simulate.collocation.driver import FlowRule


class GradientDescent(FlowRule):
    name = "gd"

    def default_step(self, problem: Problem) -> Fraction:
        """1/β. A deep network's loss is not β-smooth, so there β takes the model's gain."""
        with precision(64):
            beta = problem.objective.smoothness(problem.start_predictor)
            beta *= problem.model.gain(floats(problem.start))
            if not (beta.is_finite() and beta > 0 and abs(beta.log()) < 2000):
                raise InputError(
                    "this loss has no usable smoothness constant at this start; give --step or --w0"
                )
            return cut(1 / beta, 6)


RULE = GradientDescent()
