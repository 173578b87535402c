"""Corollary 6: the loss on a validation set that ŵ misclassifies."""

from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb

from asymptotics.numerics.exact import fraction
from asymptotics.numerics.precision import ball, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, compare, latex_number, number
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from verify.studies.paper.datasets import DataFile, iris_points
from verify.studies.paper.examine import law
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.items.soudry_2018.setting import DESCENT, SOURCE, on_logistic, rows_of
from verify.studies.paper.run import Run
from verify.studies.paper.source import logistic

MISCLASSIFIED = "a validation set with a point that ŵ misclassifies, x·ŵ < 0"
COROLLARY_6 = (*DESCENT, logistic)


def item() -> Item:
    first, last = [*range(25), *range(50, 75)], [*range(25, 50), *range(75, 100)]
    sepals = on_logistic(iris_points("sepals-training", first, [0, 1]))
    held_out = iris_points("sepals-validation", last, [0, 1])
    generic = on_logistic("generic")
    wrong = DataFile.of_rows("generic-validation", [[1, 1, 0], [1, -2, 1], [-0.5, 0.2, -1]])
    right = DataFile.of_rows("generic-control", [[1, 1, 0], [1, -1, 0.5]])
    return SOURCE.item(
        "Corollary 6",
        "The validation loss grows like log t",
        "The logistic loss on a validation set, L_val = Σ ℓ(x·w(t)), is Ω(log t).",
        [*COROLLARY_6, misclassifies(held_out)],
        [
            *validation_loss_grows(sepals, held_out),
            *validation_loss_grows(generic, wrong),
            law(generic, "derived", partial(vanishes, right), COROLLARY_6, drawn=False),
        ],
        [
            "The constant follows from w ~ ŵ log t and ℓ(u) ~ −u at −∞: it is Σ max(0, −x·ŵ) "
            "over the validation set.",
            "Run 1 trains on the sepals of the first 25 setosa and 25 versicolor of iris, and is "
            "validated on the other 50, in sepals-validation.csv. Run 2 is validated on "
            "generic-validation.csv.",
            "The last check is a control. ŵ classifies generic-control.csv correctly, and the loss "
            "there tends to 0.",
        ],
        files=[held_out, wrong, right],
    )


def misclassifies(validation: DataFile) -> h.Condition:
    def on_run(setting: Setting, _: h.Samples) -> h.Outcome:
        count = len(_shortfalls(validation, setting))
        return count > 0, f"it misclassifies {count}"

    return h.Condition(MISCLASSIFIED, on_run)


def validation_loss_grows(run: Run, validation: DataFile) -> list[Examination]:
    hypotheses = [*COROLLARY_6, misclassifies(validation)]
    return [
        law(run, "proved", partial(lower_bound, validation), hypotheses, drawn=False),
        law(run, "derived", partial(with_constant, validation), hypotheses),
    ]


def lower_bound(validation: DataFile, _: Setting) -> Clause:
    right = Side("log(t)", r"\log t", lambda sample: sample.log_t)
    return compare(validation_loss(validation), Kind.OMEGA, right)


def with_constant(validation: DataFile, setting: Setting) -> Clause:
    constant = ball(sum(_shortfalls(validation, setting)))
    return compare(validation_loss(validation), Kind.EQUIVALENT, times_log_t(constant))


def validation_loss(validation: DataFile) -> Side:
    def loss(sample: Sample) -> arb:
        margins = rows_of(validation.dataset()) @ sample.w
        return sum((-u).max(0) + (-abs(u)).exp().log1p() for u in margins)

    return Side("L_val", r"\mathcal{L}_\mathrm{val}", loss)


def times_log_t(constant: arb) -> Side:
    text = decimal(constant, 6)
    return Side(f"{text} log(t)", rf"{latex_number(text)} \log t", lambda s: constant * s.log_t)


def _shortfalls(validation: DataFile, setting: Setting) -> list[Fraction]:
    """−x·ŵ for each point that ŵ misclassifies, exactly."""
    rows = validation.dataset().exact().tolist()
    margins = np.array([list(map(fraction, row)) for row in rows]) @ setting.geometry.w_exact
    return [-margin for margin in margins if margin < 0]


def vanishes(validation: DataFile, _: Setting) -> Clause:
    return compare(validation_loss(validation), Kind.LIMIT, number(0))
