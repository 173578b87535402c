"""The descent lemma, measured along real steps of gradient descent.

If L is β-smooth and ηβ ≤ 1, then L(w_{t+1}) ≤ L(w_t) − (η/2)‖∇L(w_t)‖². Summed, and with
inf L = 0 on separable data, that gives min_{t<T} ‖∇L(w_t)‖² ≤ 2L(w₀)/(ηT).
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import ball, balls, precision
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Training
from asymptotics.simulate.collocation.defaults import default_step, network_of, with_start

BITS = 128


@dataclass(frozen=True)
class DescentStep:
    """The step from w_t. A slack is a right side less its left side, as a ball."""

    t: int
    loss: arb
    gradient_squared: arb
    decrease_slack: arb
    gradient_slack: arb
    """With T = t + 1."""


@dataclass(frozen=True)
class DescentSlacks:
    step: Fraction
    steps: tuple[DescentStep, ...]


def descent_slacks(
    tail: NumericTail, dataset: Dataset, training: Training, steps: int
) -> DescentSlacks:
    """Take this many steps with one layer. The step defaults to 1/β."""
    start = with_start(dataset, training).start
    step = training.step or default_step(
        tail, dataset, network_of(dataset, training), np.array(start, float)
    )
    with precision(BITS):
        rows, w, eta = balls(dataset.exact().tolist()), balls(start), ball(step)
        first = loss = sum(tail.log_loss(u).exp() for u in rows @ w)
        least, taken = arb.pos_inf(), []
        for t in range(steps):
            descent = np.exp(-tail.evaluate(rows @ w)[0]) @ rows
            squared = descent @ descent
            least = least.min(squared) if t else squared
            w = np.array([x.mid() for x in w + eta * descent], object)
            after = sum(tail.log_loss(u).exp() for u in rows @ w)
            slacks = loss - eta * squared / 2 - after, 2 * first / (eta * (t + 1)) - least
            taken.append(DescentStep(t, loss, squared, *slacks))
            loss = after
    return DescentSlacks(step, tuple(taken))
