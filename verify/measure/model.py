"""What is measured from a model's own margins: it need have no predictor, nor its loss a tail."""

from functools import cached_property, lru_cache

import numpy as np
from flint import arb, ctx

from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls, floats, length
from asymptotics.numerics.precision import Array, ball, balls, midpoints
from asymptotics.predict.sample import ModelSample
from asymptotics.problem.gradient import Evaluation, Evaluator
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.training import Checkpoint, Problem
from asymptotics.simulate.shadow import roundings
from verify.measure.loss import NEGLIGIBLE, Margins, log_loss_at

NEAR = 1e-6
"""Rows this close to the least margin, relative to their own size, are not left to float64."""
SUMMED_BITS = 4
"""Lost in summing the rows' losses."""


class AtCheckpoint:
    """Use it at the sample's precision."""

    def __init__(self, checkpoint: Checkpoint, problem: Problem, skips: bool) -> None:
        self._skips, self._sides = skips, checkpoint.sides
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

    def of_model(self) -> ModelSample:
        model, (theta, shadow) = self._problem.model, self._thetas
        entries = np.array(
            [widened(a, b, self._ulp * a) for a, b in zip(theta, shadow, strict=True)]
        )
        norms, least = [length(theta), length(shadow)], self._least_margins
        powers = [norm ** ball(model.degree or 1) for norm in norms]
        normalized = [margin / power for margin, power in zip(least, powers, strict=True)]
        if model.degree is None:
            normalized = [arb.nan()] * 2
        norm, margin, share = (
            widened(a.mid(), b.mid(), self._ulp * a) for a, b in (norms, least, normalized)
        )
        return ModelSample(
            entries, norm, margin, share, model.extent(theta), self._thetas, sides=self._sides
        )

    @cached_property
    def margins(self) -> Margins:
        """Of a model that may have skipped steps: at any size of θ, and with few rows in balls."""
        problem = self._problem
        rough, sizes, extent = problem.rough_rows.roughly(self._thetas[0])
        sizes = sizes / problem.model.size**0.5
        near = np.flatnonzero(~(rough - NEAR * sizes > (rough + NEAR * sizes).min()))
        ours, self._shadow_margins = _rows(problem, tuple(near), ctx.prec).margins(self._thetas)
        f = problem.objective.exponents(np.minimum(ours, self._shadow_margins), near)[0]
        weighs = floats(f - midpoints(f).min()) < NEGLIGIBLE
        error = np.abs(midpoints(ours - self._shadow_margins))[weighs].max(initial=arb(0)).upper()
        exact = dict(zip(near.tolist(), ours, strict=True))
        return Margins(exact, rough, extent, float(sizes[near].max()), error)

    @property
    def _least_margins(self) -> list[arb]:
        if self._skips:
            return [min(self.margins.near.values()), min(self._shadow_margins)]
        return list(map(arb, self._evaluation().margins.min(axis=1)))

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
def _rows(problem: Problem, indices: tuple[int, ...], bits: int) -> ModelRows:
    return ModelRows(problem.model, problem.dataset, Balls(bits), np.array(indices))


@lru_cache(maxsize=2)
def _evaluator(problem: Problem, number: Arithmetic) -> Evaluator:
    return Evaluator(problem, number)
