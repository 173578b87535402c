"""Steepest descent with a fixed step, as in the paper's Theorem 7: steps of length η‖∇L‖_*."""

from decimal import ROUND_DOWN, Context
from fractions import Fraction

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats, decimal, precision
from asymptotics.problem.exponential import exponential_loss
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.simulate.steps.driver import stepwise_optimizer
from asymptotics.simulate.steps.rule import NORMS, Real, Rule


def length(step: Real, t: Real, slope: Real, log_loss: Real) -> Real:
    return slope * (step * np.exp(log_loss))


def default_step(tail: NumericTail, dataset: Dataset, start: Floats) -> Fraction:
    """Just under 1/β. On rows of dual norm at most 1, β ≤ Σℓ″, which is L(w₀) for exp(−u)."""
    with precision(64):
        beta = exponential_loss(tail, dataset.floats, start)
        if beta is None:
            beta = dataset.n * tail.curvature(dataset.floats @ start)
        if not abs(beta.log()) < 600:
            raise InputError("this loss has no usable smoothness constant here; give --step")
        return Fraction(
            Context(prec=3, rounding=ROUND_DOWN).create_decimal(decimal(0.99 / beta, 9))
        )


RULE = Rule(length, default_step=default_step, divides_by_loss=False)
OPTIMIZER = stepwise_optimizer("steepest", "steepest descent with a fixed step", RULE, NORMS)
