"""Homogeneous models: where their direction goes, and how fast the loss and the norm move."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from asymptotics.numerics.arithmetic import Array, floats
from asymptotics.numerics.precision import decimal
from asymptotics.predict.hypotheses import Outcome, Samples, condition
from asymptotics.predict.setting import Setting
from verify.run import execute
from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, Panel, check, curve
from verify.studies.paper.examine import claim, stated
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source

LYU_LI = Source(
    "lyu-li-2020",
    "Lyu and Li",
    "Gradient Descent Maximizes the Margin of Homogeneous Neural Networks",
    "ICLR 2020, arXiv 1906.05890",
)
JI_TELGARSKY = Source(
    "ji-telgarsky-2020",
    "Ji and Telgarsky",
    "Directional Convergence and Alignment in Deep Learning",
    "NeurIPS 2020, arXiv 2006.06657",
)
GUNASEKAR = Source(
    "gunasekar-2018",
    "Gunasekar, Lee, Soudry and Srebro",
    "Implicit Bias of Gradient Descent on Linear Convolutional Networks",
    "NeurIPS 2018, arXiv 1806.00468",
)
FIVE_COLUMNS = DataFile.of_rows(
    "five-columns",
    [
        [0.7, -0.5, -0.2, 0.4, 1.1],
        [1.6, 0.2, -0.8, 0.7, 1.6],
        [1.8, -0.4, -1.0, 1.6, 0.2],
        [-0.2, 0.7, -1.2, -0.6, -0.5],
    ],
)
RUNS = [
    Run("exp", FIVE_COLUMNS, optimizer="flow", model=model, depth=depth, digits=8)
    for model in ("diagonal", "convolution")
    for depth in (2, 3)
]
STATIONARY = 1e-9
"""The relative error within which an equation holds at a limit."""


@condition(
    "a homogeneous model whose loss falls below 1",
    "A homogeneous model of degree L, from a time at which its exponential loss is below 1.",
)
def fitted(setting: Setting, _: Samples) -> Outcome:
    return setting.point is not None and setting.tail.is_exponential, ""


def items() -> Iterator[Item]:
    yield LYU_LI.item(
        "KKT limit",
        "The smoothed margin never falls, and its limit is a KKT point",
        "The smoothed margin log(1/loss)/‖θ‖^L never falls. Each limit of θ/‖θ‖ is along a "
        "KKT point of: minimise ‖θ‖² with every margin at least 1.",
        [fitted],
        [part for run in RUNS for part in (Examination(run, _smoothed), claim(run, "max-margin"))],
        ["The KKT point is solved for, and the run's normalized margin tends to that point's."],
    )
    yield LYU_LI.item(
        "Rates",
        "The loss and the norm at degree L",
        "The loss is Θ(1/(t (log t)^(2−2/L))), and ‖θ‖ is Θ((log t)^(1/L)).",
        [fitted],
        [stated(run, text, [fitted]) for run in RUNS for text in _rates(Fraction(run.depth or 2))],
    )
    yield JI_TELGARSKY.item(
        "Direction",
        "The direction of the parameters converges",
        "θ/‖θ‖ has a limit under gradient flow.",
        [fitted, "The model is definable in an o-minimal structure, as a polynomial is."],
        [claim(run, "limit-direction") for run in RUNS],
        [
            "The angle is to the set of the KKT points beside the run's own, which a symmetry may "
            "make more than one. The source's result on the gradient's alignment is not tested."
        ],
    )
    yield GUNASEKAR.item(
        "Stationary point",
        "Depth L leads to the ℓ_(2/L) margin",
        "The predictor of a linear convolutional network of full width and depth L tends in "
        "direction to a stationary point of the max margin in the ℓ_(2/L) quasi-norm of its "
        "Fourier coefficients. For a diagonal network the same holds of its entries.",
        [fitted, "The direction and the gradients converge, as the source assumes."],
        [
            part
            for run in RUNS
            for part in (claim(run, "limit-direction"), Examination(run, _stationary))
        ],
        [
            "The source's diagonal network is a product of L vectors. Here it is u^L − v^L, which "
            "has the same stationary points."
        ],
    )


def _rates(degree: Fraction) -> list[str]:
    return [
        f"loss = Theta(1/(t*log(t)**({2 - 2 / degree})))",
        f"theta_norm = Theta(log(t)**({1 / degree}))",
    ]


def _smoothed(run: Run, outcome: execute.Outcome) -> Evidence:
    degree = float(outcome.trajectory.setting.model.positive_degree)
    late = [(x, x.model) for x in outcome.trajectory.samples if x.model and x.log_loss < 0]
    margins = [-x.log_loss / model.theta_norm**degree for x, model in late]
    falls = any(b < a for a, b in pairwise(margins))
    found = Verdict.REFUTED if falls else Verdict.CONFIRMED if margins[1:] else Verdict.INCONCLUSIVE
    reason = f"it {'falls' if falls else 'does not fall'} across {len(margins)} checkpoints"
    points = [(x.log_t, margin) for (x, _), margin in zip(late, margins, strict=True)]
    return Evidence(
        [check(run.label, "proved", "the smoothed margin never falls", found, reason)],
        [curve(Panel("the smoothed margin"), run.label, points)],
    )


def _stationary(run: Run, outcome: execute.Outcome) -> Evidence:
    """With z the transform of Σ pₙxₙ: z is a multiple of w·|w|^(2/L−2) wherever w is not 0."""
    setting, statement = outcome.trajectory.setting, "the limit's predictor is stationary"
    if (point := setting.point) is None:
        reason = "no limit was found"
        return Evidence([check(run.label, "proved", statement, Verdict.INCONCLUSIVE, reason)])
    w: Array = setting.model.predictor(floats(point.direction))
    z: Array = floats(point.dual) @ setting.dataset.points[point.supports]
    if run.model == "convolution":
        w, z = np.fft.fft(w), np.fft.fft(z)
    live = np.abs(w) > STATIONARY
    ratios = z[live] / (w[live] * np.abs(w[live]) ** (2 / float(point.degree) - 2))
    error = np.abs(ratios / np.abs(ratios).mean() - 1).max()
    if point.degree == 2:  # the norm is convex, so the other entries have a condition too
        error = max(error, np.abs(z).max() / np.abs(ratios).mean() - 1)
    found = Verdict.CONFIRMED if error < STATIONARY else Verdict.REFUTED
    reason = (
        f"its conditions hold to {decimal(float(error), 1)}, with {live.sum()} entries not zero"
    )
    return Evidence([check(run.label, "proved", statement, found, reason)])
