"""Gradient descent with any step (Wu, Bartlett, Telgarsky and Yu, COLT 2024, arXiv 2402.15926).

For the mean logistic loss, rows of length at most 1 and w₀ = 0, the average loss over the first t
steps is at most (1 + log²(γ²ηt) + η²/4)/(γ²ηt), and the loss is monotone once it is at most 1/η.

Any other scale of the rows, and the sum in place of the mean, is the same run with another η.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import StepForm
from asymptotics.numerics.precision import Floats
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Claim, Clause, Kind, compare, number
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorem import Theorem
from asymptotics.problem.tail import read_loss

LOSS_ERROR = 1e-9


@h.condition("the start w₀ = 0")
def from_zero(setting: Setting, _: Samples) -> Outcome:
    return not any(setting.problem.start), ""


class LongSteps(Theorem):
    id, rank, source = "long-steps", 32, "Wu, Bartlett, Telgarsky and Yu 2024"
    conditions = (from_zero,)

    def covers(self, setting: Setting) -> bool:
        plain = setting.form == StepForm() and setting.problem.has_long_step
        return plain and setting.tail.tail.f == _logistic_tail()

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        step, margin, to_mean = _as_published(setting)

        def bound_on_sum(steps: Any) -> Floats:
            return (1 + np.log(margin**2 * step * steps) ** 2 + step**2 / 4) / (margin**2 * step)

        def over_bound(sample: Sample) -> arb:
            """It is nan if the bounds on the sum do not decide."""
            if sample.losses is None:
                return arb.nan()
            steps, (lower, upper) = sample.losses.steps, sample.losses.sums[:, 1:] * to_mean
            nearest = np.clip(1 / (margin**2 * step), steps[:-1] + 1, steps[1:])
            low = (lower / bound_on_sum(steps[1:])).max()
            high = (upper / bound_on_sum(nearest)).max()
            return arb.nan() if low <= 1 < high else arb(low * (1 - LOSS_ERROR)).union(arb(high))

        def threshold_over_loss(sample: Sample) -> arb:
            if sample.losses is None:
                return arb.nan()
            least = arb(sample.losses.least_before_rise * to_mean)
            return arb(1, LOSS_ERROR) / (step * least) if least.is_finite() else arb(0)

        average = Side(
            "average loss/((1 + log(gamma**2 eta t)**2 + eta**2/4)/(gamma**2 eta t))",
            r"\frac{\gamma^2\eta \sum_{k<t} \mathcal{L}(w_k)}"
            r"{1 + \log^2(\gamma^2\eta t) + \eta^2/4}",
            over_bound,
        )
        rises = Side(
            "1/(eta loss), before any rise",
            r"\frac{1}{\eta\mathcal{L}} \text{ before any rise}",
            threshold_over_loss,
        )
        return [compare(left, Kind.EVERY_STEP, number(1)) for left in (average, rises)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        step, margin, _ = _as_published(setting)
        note = (
            f"For the mean loss on rows of length at most 1, η = {step:.6g} and γ = {margin:.6g}. "
            "The average is checked up to step 1e15."
        )
        return replace(super().claim(setting, samples), note=note)


def _as_published(setting: Setting) -> tuple[np.float64, float, float]:
    """η and γ for the mean loss on rows of length at most 1, and the factor from L to that."""
    dataset = setting.dataset
    longest, to_mean = dataset.matrix.lengths.max(), float(dataset.divisor / dataset.n)
    step = float(setting.training.step or 1) * longest**2 / to_mean
    return step, float(setting.geometry.gamma()) / longest, to_mean


@cache
def _logistic_tail() -> object:
    return read_loss("logistic").f
