"""Ji, Dudík, Schapire and Telgarsky (2020): gradient descent and the penalty path."""

from collections.abc import Iterator

from asymptotics.predict import hypotheses as h
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, separable

SOURCE = Source(
    "ji-2020",
    "Ji, Dudík, Schapire and Telgarsky",
    "Gradient Descent Follows the Regularization Path for General Losses",
    "COLT 2020",
    "read",
)
LOSSES = ("logistic", "dwd", "matsushita")


def items() -> Iterator[Item]:
    runs = [
        Run(loss, "generic", optimizer=optimizer) for loss in LOSSES for optimizer in ("gd", "path")
    ]
    yield SOURCE.item(
        "Same limit",
        "Gradient descent and the penalty path have the same limit direction",
        "If either gradient descent or the path of minimisers of L(w) + ‖w‖²/(2t) has a limit "
        "direction as t → ∞, then the other has the same one.",
        ("A convex loss that decreases strictly to 0.", separable, h.small_step),
        [claim(run, "limit-direction") for run in runs],
        [
            "The two runs of a loss are measured against one vector, which is found from the data "
            "and the loss alone. For the last two losses it is not the max margin.",
        ],
    )
