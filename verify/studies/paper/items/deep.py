"""Theorems 2, 4 and 9: linear networks of any depth."""

from collections.abc import Iterator

from asymptotics.data.loading import load_dataset
from verify.schema.verdicts import Verdict
from verify.studies.paper import common
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import IRIS_CLASSES, Run

ON_TWO_POINTS = [
    Run(f, "two-point", depth=depth)
    for depth, f in ((2, "sqrt(u)"), (3, "u**2"), (4, "u"), (5, "u"), (6, "u"))
]
ON_IRIS = [Run("logistic", "iris", is_loss=True, depth=depth) for depth in (2, 4)]
START = (
    "The layers are real matrices of width 3, from an unbalanced Gaussian start with seed 0. "
    "The paper assumes that the loss tends to 0 and that the directions converge; here that is "
    "measured."
)


def items() -> Iterator[Item]:
    on_two_columns = Run("u", _two_columns_of_iris(), depth=3)
    deep = [*ON_TWO_POINTS, *ON_IRIS]
    yield Item(
        "theorem-2",
        "Super-polynomial tails reach the max margin, at any depth",
        "3.1",
        common.PROVED,
        "The network's linear predictor converges in direction: w/‖w‖ → ŵ/‖ŵ‖.",
        [common.ASSUMPTION_1],
        [claim(run, "theorem-2") for run in (common.SQUARE, common.ROOT, *deep)],
        [START, "Example H.1 shows a polynomial tail that does not reach it."],
    )
    spanning = [*ON_TWO_POINTS, on_two_columns]
    yield Item(
        "theorem-4",
        "The margin's rate at depth L",
        "3.2",
        common.PROVED,
        "Let dg/dt = exp(−f(g))·g^(2−2/L). The margin gap is O(1/g) if f′ → ∞, and otherwise "
        "Θ(1/(g f′(g))). For f = u, g ~ log t at every depth.",
        [common.ASSUMPTION_1, common.ASSUMPTION_2, "The supports span the data.", common.UNEVEN],
        [
            *(claim(run, "theorem-4") for run in spanning),
            claim(ON_IRIS[0], "theorem-4", Verdict.NOT_APPLICABLE),
            *(claim(run, "margin-law", drawn=False) for run in (*spanning, *ON_IRIS)),
        ],
        [
            START,
            "The supports of iris do not span it, so the theorem is tested on two of its columns, "
            "sepal width and petal length, and on all four only the sharp law is.",
            "Here the data spans the whole space. Counterexample 4 concerns data that does not.",
        ],
        rank=2,
    )
    yield Item(
        "theorem-9",
        "The iterate at depth L",
        "E",
        common.PROVED,
        "w = g ŵ + ρ with ρ = o(g), and the part of ρ inside the supports' span is O(1/f′(g)).",
        [common.ASSUMPTION_1, common.ASSUMPTION_2, common.NON_DEGENERATE],
        [claim(run, "theorem-9") for run in (common.SQUARE, *deep)],
        [START],
    )


def _two_columns_of_iris() -> DataFile:
    iris = load_dataset("iris", classes=IRIS_CLASSES)
    assert iris.labels is not None
    return DataFile.of("iris-2", iris.floats[:, 1:3] * iris.labels[:, None], iris.labels)
