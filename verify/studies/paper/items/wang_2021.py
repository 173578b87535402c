"""Wang and others (2021): momentum and Adam leave the implicit bias as it is."""

from collections.abc import Iterator

from asymptotics.predict import hypotheses as h
from asymptotics.predict.setting import Setting
from verify.studies.paper.examine import stated
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, logistic, separable, trained_by

SOURCE = Source(
    "wang-2021",
    "Wang et al.",
    "Does Momentum Change the Implicit Regularization on Separable Data?",
    "arXiv 2110.03891",
)


@h.condition("ε > 0, for Adam")
def positive_eps(setting: Setting, _: h.Samples) -> h.Outcome:
    return setting.rule.adaptive_eps != 0, ""


CONDITIONS = (trained_by("heavy-ball", "adam"), positive_eps, logistic, separable)
RUNS = [
    Run("logistic", "generic", judged=False, optimizer=optimizer)
    for optimizer in ("heavy-ball", "adam")
]


def items() -> Iterator[Item]:
    yield SOURCE.item(
        "Euclidean limit",
        "Momentum and Adam reach the Euclidean max margin",
        "The direction of w tends to that of ŵ, as under gradient descent.",
        CONDITIONS,
        [stated(run, "angle -> 0", CONDITIONS) for run in RUNS],
        [
            "The source's bounds on the step and on β₁ and β₂ were not at hand. The runs have the "
            "default settings, and Adam is that of PyTorch.",
        ],
    )
