"""Newton's method, which lecture notes set beside gradient descent, has another limit."""

from collections.abc import Iterator

from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import claim, conjectures
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run

FOUR_ROWS = DataFile.of_rows(
    "four-rows", [[1, 0.2, 0.3], [0.1, 1.5, 0.2], [2, 1.5, 0.7], [1.5, 0.9, 0.4]]
)


def items() -> Iterator[Item]:
    run = Run("logistic", FOUR_ROWS, optimizer="newton")
    (reading,) = conjectures(run, ("margin_gap -> 0", "reading", Verdict.REFUTED), drawn=False)
    yield Item(
        "newton",
        "Newton's method does not reach the max margin",
        "",
        "a limit to the paper's scope, not a departure from it",
        "The max margin is the choice of gradient descent, not of the loss. Newton's method lowers "
        "the same loss to 0, and its direction tends to a vertex of {v : every x·v ≥ 1}.",
        ["The logistic loss, from w₀ = 0.", "Full steps, w ← w − H⁻¹∇L."],
        [reading, *(claim(reading.run, name) for name in ("max-margin", "limit-direction"))],
        [
            "Newton's method is unchanged by a linear change of the features, and the Euclidean "
            "max margin is not, so the two cannot agree on all data.",
        ],
        rank=4,
    )
