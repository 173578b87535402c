"""What is measured from a model's own margins: it need have no predictor, nor its loss a tail."""

from functools import lru_cache

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls, floats
from asymptotics.numerics.precision import Array, ball, ball_length, balls, midpoints
from asymptotics.predict.sample import ModelSample
from asymptotics.problem.gradient import Evaluation, Evaluator
from asymptotics.problem.training import Checkpoint, Problem
from asymptotics.simulate.shadow import roundings
from verify.measure.loss import log_loss_at

SUMMED_BITS = 4
"""Lost in summing the rows' losses."""


class AtCheckpoint:
    """Use it at the sample's precision."""

    def __init__(self, checkpoint: Checkpoint, problem: Problem) -> None:
        self._problem, self._ulp = problem, arb(2) ** -checkpoint.bits
        self._number = FLOAT64 if checkpoint.bits <= FLOAT64.bits else Balls(checkpoint.bits + 64)
        theta, shadow = balls(checkpoint.theta), balls(checkpoint.shadow)
        if not problem.model.is_linear:  # what is made from θ may cancel, and must show that
            shadow = midpoints(shadow + theta * roundings(theta.shape) * self._ulp / 4)
        self._thetas = np.array([theta, shadow])

    def predictors(self) -> Array:
        """w and its shadow."""
        model = self._problem.model
        return self._thetas if model.is_linear else midpoints(model.predictor(self._thetas))

    def of_model(self, least_margin: arb | None) -> ModelSample:
        """The least margin is given if it is known already."""
        theta, shadow = self._thetas
        entries = np.array(
            [widened(a, b, self._ulp * a) for a, b in zip(theta, shadow, strict=True)]
        )
        norm = ball_length(theta)
        norm, degree = (
            widened(norm, ball_length(shadow), self._ulp * norm),
            self._problem.model.degree,
        )
        if least_margin is None:
            least, other = map(arb, self._evaluation().margins.min(axis=1))
            least_margin = widened(least, other, self._ulp * least)
        normalized = arb.nan() if degree is None else least_margin / norm ** ball(degree)
        return ModelSample(entries, norm, least_margin, normalized)

    def loss(self) -> arb:
        """Of a loss that has no tail."""
        at = self._evaluation()
        value, shadow = map(arb, at.losses.sum(axis=1))
        sizes = arb((np.abs(at.losses[0]) + np.abs(at.weights[0] * at.margins[0])).sum())
        return widened(value.mid(), shadow, sizes * self._ulp * 2**SUMMED_BITS / 4)

    def log_loss(self) -> arb:
        """Of one that has."""
        value, shadow = (
            log_loss_at(self._problem.objective, u) for u in floats(self._evaluation().margins)
        )
        return widened(value, shadow.mid(), value * 2.0**-50)

    def _evaluation(self) -> Evaluation:
        return _evaluator(self._problem, self._number).at(self._number.array(self._thetas))


def widened(value: arb, shadow: arb, rounding: arb) -> arb:
    return value + arb(0, (abs(value - shadow) + abs(rounding)).upper())


@lru_cache(maxsize=2)
def _evaluator(problem: Problem, number: Arithmetic) -> Evaluator:
    return Evaluator(problem, number)
