"""Theorem 7: the iterate under softmax cross-entropy."""

from dataclasses import replace

from asymptotics.numerics.precision import ball_length
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, compare, number
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from asymptotics.problem.objectives.softmax import Softmax
from verify.studies.paper.datasets import DataFile, iris_points
from verify.studies.paper.examine import law
from verify.studies.paper.item import Item
from verify.studies.paper.items.soudry_2018.setting import DESCENT, SOURCE, on_logistic, residual


@h.condition("softmax cross-entropy, on three or more classes")
def softmax(setting: Setting, _: h.Samples) -> h.Outcome:
    return isinstance(setting.problem.objective, Softmax), ""


THEOREM_7 = (
    *DESCENT,
    softmax,
    replace(h.non_degenerate, sentence="Almost all data."),
)
THREE_CLASSES = DataFile.of(
    "three-classes", [[1, 0.2], [2, -0.5], [-0.4, 1.1], [-1, 2], [-0.7, -0.9]], [0, 0, 1, 1, 2]
)


def item() -> Item:
    some = [50 * species + k for species in range(3) for k in range(5)]
    runs = [
        on_logistic(THREE_CLASSES),
        on_logistic(iris_points("iris-15", some, range(4)), bias=True),
    ]
    return SOURCE.item(
        "Theorem 7",
        "Cross-entropy leaves a bounded residual too",
        "W(t) = Ŵ log t + ρ(t), and ρ is bounded. W has a row for each class, and Ŵ has the least "
        "Frobenius norm with (Ŵ_y − Ŵ_k)·x ≥ 1 for each point x, its class y and every k ≠ y.",
        THEOREM_7,
        [law(run, "proved", softmax_residual, THEOREM_7) for run in runs],
        [
            "The runs descend the true softmax loss, and not the sum over pairs of classes. The "
            "source asks for a small enough step; here it is the default, 1/β.",
            "The source speaks of almost all data. Here that is taken to mean no support with "
            "α = 0.",
            "iris-15 is the first five flowers of each species. All 150 are not separable.",
        ],
    )


def softmax_residual(setting: Setting) -> Clause:
    text, latex = "|W - log(t) W_hat|", r"\lVert W - \hat W \log t \rVert"
    left = Side(text, latex, lambda sample: ball_length(residual(setting, sample)))
    return compare(left, Kind.BIG_O, number(1))
