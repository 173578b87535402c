"""Steepest descent with a fixed step, as in the paper's Theorem 7: steps of length η‖∇L‖_*."""

from fractions import Fraction

from asymptotics.errors import InputError
from asymptotics.numerics.precision import balls, precision
from asymptotics.problem.norms import NORMS
from asymptotics.problem.training import Problem
from asymptotics.problem.traits import StepForm
from asymptotics.simulate.base import cut
from asymptotics.simulate.steps.steepest import SteepestRule


class SteepestDescent(SteepestRule):
    def default_step(self, problem: Problem) -> Fraction:
        """Just under 1/β. On rows of dual norm at most 1, β ≤ Σℓ″, which is L(w₀) for exp(−u)."""
        margins = problem.start_margins
        with precision(64):
            if problem.tail.is_exponential:
                beta = problem.objective.loss(balls(margins))
            else:
                objective = problem.objective
                total = sum(objective.row_weights or [len(margins)]) / problem.dataset.divisor
                beta = float(total) * problem.tail.curvature(objective.shifted(margins))
            if not abs(beta.log()) < 600:
                raise InputError("this loss has no usable smoothness constant here; give --step")
            return cut(0.99 / beta, 3)


RULE = SteepestDescent("steepest", StepForm(steepest=True), NORMS)
