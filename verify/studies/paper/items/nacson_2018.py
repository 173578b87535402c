"""Nacson, Srebro and Soudry (2018): stochastic gradient descent with a fixed step."""

from collections.abc import Iterator

from asymptotics.predict import hypotheses as h
from verify.studies.paper.examine import stated
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, logistic, separable, trained_by

SOURCE = Source(
    "nacson-srebro-soudry-2018",
    "Nacson, Srebro and Soudry",
    "Stochastic Gradient Descent on Separable Data: Exact Convergence with a Fixed Learning Rate",
    "arXiv 1806.01796",
)
CONDITIONS = (trained_by("sgd"), logistic, separable, h.small_step)
RATES = ("loss = O(1/t)", "distance = O(1/log(t))")
RUNS = [
    Run("logistic", "generic", judged=False, optimizer="sgd", order=order)
    for order in ("random", "shuffle")
]


def items() -> Iterator[Item]:
    yield SOURCE.item(
        "Fixed step",
        "SGD reaches the max margin without a falling step",
        "L(w_t) = O(1/t), and the direction is within O(1/log t) of that of the max margin.",
        CONDITIONS,
        [stated(run, rate, CONDITIONS) for run in RUNS for rate in RATES],
        [
            "The source's own bound on the step was not at hand. The runs have 1/β.",
            "Each batch is one point, drawn with replacement in run 1 and without in run 2.",
        ],
    )
