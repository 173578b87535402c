"""Zhang, Zou and Cao (2024): Adam without its ε."""

from collections.abc import Iterator
from functools import partial

from asymptotics.predict.theorems.set_length import SetLengthLimit, falling_step, ordered_betas
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, logistic, separable

SOURCE = Source(
    "zhang-2024",
    "Zhang, Zou and Cao",
    "The Implicit Bias of Adam on Separable Data",
    "arXiv 2406.10650",
)
adam = partial(Run, "logistic", optimizer="adam", eps="0", step="0.1")
RUNS = [adam("generic", schedule="(t+1)**(-1/3)"), adam("iris", schedule="1/sqrt(t+1)")]


def items() -> Iterator[Item]:
    yield SOURCE.item(
        "Max-norm limit",
        "Adam with ε = 0 reaches the max margin of the max-norm",
        "min xₙ·w/‖w‖∞ tends to its largest possible value.",
        ("Adam with ε = 0.", falling_step, ordered_betas, logistic, separable),
        [claim(run, SetLengthLimit.id, status="proved") for run in RUNS],
        ["With ε > 0, however small, the limit is the Euclidean max margin: see wang-2021."],
    )
