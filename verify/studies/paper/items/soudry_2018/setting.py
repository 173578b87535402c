"""What the results share: their hypotheses, and the residual of w.

The residual is what remains of w after a path made of ŵ and logarithms of t, in steps. The path
comes from the exact geometry, and w from the simulator.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from flint import arb_mat

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Array, to_array
from asymptotics.predict import hypotheses as h
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, gradient_descent, separable

SOURCE = Source(
    "soudry-2018",
    "Soudry, Hoffer, Nacson, Gunasekar and Srebro",
    "The Implicit Bias of Gradient Descent on Separable Data",
    "JMLR 2018, arXiv 1710.10345",
    "read",
)
on_exponential = partial(Run, "u", judged=False)
on_logistic = partial(Run, "logistic", judged=False)


@h.condition("the sum of the points' losses, with no weights or offsets")
def plain_sum(setting: Setting, _: h.Samples) -> h.Outcome:
    objective = setting.problem.objective
    weighted = objective.row_weights or objective.row_offsets or setting.dataset.divisor != 1
    return not weighted, ""


DESCENT = (gradient_descent, h.small_step, plain_sum, separable)
TIGHT_TAIL = (
    replace(h.DEFINITION_1, sentence="ℓ decreases strictly to 0, and ℓ′ does not vanish at −∞."),
    h.fact("tight-exponential", "−ℓ′ has a tight exponential tail."),
)


def residual(setting: Setting, sample: Sample, levels: int = 1) -> Array:
    """w − ŵ₁ log t − ŵ₂ log log t − ..., with this many terms."""
    rest, clock = sample.w, sample.log_t
    for level in setting.geometry.levels[:levels]:
        rest, clock = rest - level.w_hat() * clock, clock.log()
    return rest


def rows_of(dataset: Dataset, indices: Sequence[int] | None = None) -> Array:
    return to_array(arb_mat(dataset.exact(indices)))
