"""Wu, Bartlett, Telgarsky and Yu (2024): logistic regression with a step of any length."""

from collections.abc import Iterator
from functools import partial

from asymptotics.predict.theorems.long_steps import LongSteps, from_zero
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import (
    Source,
    gradient_descent,
    logistic,
    plain_mean,
    separable,
    short_rows,
)

SOURCE = Source(
    "wu-2024",
    "Wu, Bartlett, Telgarsky and Yu",
    "Large Stepsize Gradient Descent for Logistic Loss: Non-Monotonicity of the Loss Improves "
    "Optimization Efficiency",
    "COLT 2024, arXiv 2402.15926",
    "read",
)
NARROW = DataFile.of_rows("narrow", [[0.1, 0.9], [0.1, -0.4], [0.3, 0.6], [0.2, -0.7]])
on_narrow = partial(Run, "logistic", NARROW, mean=True)


def items() -> Iterator[Item]:
    yield SOURCE.item(
        "Large steps",
        "With any step the average loss is bounded, and the loss is monotone in the end",
        "The average of L over the first t steps is at most (1 + log²(γ²ηt) + η²/4)/(γ²ηt). "
        "Once L ≤ 1/η it never rises again.",
        (gradient_descent, logistic, separable, plain_mean, short_rows, from_zero),
        [claim(on_narrow(step=step), LongSteps.id) for step in ("30", "300", "3000")],
        ["Each step is above 2/β. The runs' own reports give the step at which L last rose."],
    )
