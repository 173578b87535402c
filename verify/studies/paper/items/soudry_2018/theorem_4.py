"""Theorem 4: the limit of w − ŵ log t, when the supports span the data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Array, ball, ball_length, balls, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, compare, latex_number, number
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from verify.studies.paper.datasets import DataFile, iris_points
from verify.studies.paper.examine import law
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.items.soudry_2018.setting import (
    DESCENT,
    SOURCE,
    TIGHT_TAIL,
    on_exponential,
    on_logistic,
    residual,
    rows_of,
)
from verify.studies.paper.run import Run


@h.condition("supports that span the data")
def supports_span(setting: Setting, _: h.Samples) -> h.Outcome:
    rank, whole = setting.geometry.support_rank, setting.geometry.data_rank
    return rank == whole, f"their rank is {rank}, and the data's {whole}"


THEOREM_4 = (*DESCENT, *TIGHT_TAIL, h.non_degenerate, supports_span)


def item() -> Item:
    in_space = DataFile.of_rows("plane-in-space", [[1, 0.2, 0], [0.1, 1.5, 0], [2, 1.5, 0]])
    runs = [
        on_exponential("two-point", step="0.1"),
        on_logistic(in_space, step="0.5", w0="1,-1,2"),
        on_logistic(iris_points("sepal-width-petal-length", range(100), [1, 2]), step="0.002"),
    ]
    return SOURCE.item(
        "Theorem 4",
        "The residual w − ŵ log t has a known limit",
        "w(t) − ŵ log t → w̃, where η·exp(−xₙ·w̃) = αₙ on every support, and t counts steps.",
        THEOREM_4,
        [part for run in runs for part in residual_converges(run)],
        [
            "No step here is 1, so w̃ is log(η)·ŵ away from what it would be in flow time.",
            "The equations fix w̃ in the span of the data. Outside it w keeps its start, and "
            "plane-in-space has such a part.",
            "sepal-width-petal-length is those two columns of iris, for setosa and versicolor.",
            "The second check of each run takes w̃ from the run, and puts it into the equations.",
        ],
    )


def residual_converges(run: Run) -> list[Examination]:
    hypotheses = THEOREM_4
    return [
        law(run, "proved", partial(tends_to, w_tilde), hypotheses),
        law(run, "proved", gives_dual, hypotheses, drawn=False),
    ]


def w_tilde(setting: Setting) -> Array:
    """The geometry's own is that of η = 1, and xₙ·ŵ = 1 on the supports."""
    geometry, start = setting.geometry, balls(setting.problem.start)
    shift = geometry.w_hat() * ball(setting.training.step).log()
    return geometry.w_tilde() + shift + geometry.off_span(start)


def tends_to(limit: Callable[[Setting], Array], setting: Setting) -> Clause:
    left = Side(
        "|w - log(t) w_hat - w_tilde|",
        r"\lVert w - \hat w \log t - \tilde w \rVert",
        lambda sample: ball_length(residual(setting, sample) - limit(setting)),
    )
    clause = compare(left, Kind.LIMIT, number(0))
    shown = [decimal(entry, 6) for entry in limit(setting)]
    return replace(
        clause,
        statement=f"w - log(t) w_hat -> ({', '.join(shown)})",
        latex=rf"w - \hat w \log t \to ({', '.join(map(latex_number, shown))})",
    )


def gives_dual(setting: Setting) -> Clause:
    def worst(sample: Sample) -> arb:
        geometry = setting.geometry
        margins = rows_of(setting.dataset, geometry.supports) @ residual(setting, sample)
        return ball_length(ball(setting.training.step) * np.exp(-margins) / geometry.alpha() - 1)

    text = "|eta exp(-x_n (w - log(t) w_hat))/alpha_n - 1|"
    latex = r"\lVert \eta e^{-x_n \cdot (w - \hat w \log t)}/\alpha_n - 1 \rVert"
    return compare(Side(text, latex, worst), Kind.LIMIT, number(0))
