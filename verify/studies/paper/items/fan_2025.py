"""Fan, Schmidt and Thrampoulidis (2025): steps of a set length, on many classes."""

from collections.abc import Iterator
from functools import partial

from asymptotics.predict.theorems.set_length import SetLengthOrder, inverse_root
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, separable

SOURCE = Source(
    "fan-2025",
    "Fan, Schmidt and Thrampoulidis",
    "Implicit Bias of Spectral Descent and Muon on Multiclass Separable Data",
    "arXiv 2502.04664",
)
SIX_POINTS = DataFile.of(
    "six-points",
    [[2, 0.3], [1.1, -0.9], [-0.4, 1.5], [-1.2, 0.8], [-0.7, -1.3], [-1.9, -0.6]],
    [0, 0, 1, 1, 2, 2],
)
on_points = partial(Run, "cross-entropy", SIX_POINTS, step="1", schedule="1/sqrt(t+1)")
RUNS = [
    on_points(optimizer="sign"),
    on_points(optimizer="muon", momentum="0"),
    on_points(optimizer="sign", momentum="0.9"),
]


def items() -> Iterator[Item]:
    yield SOURCE.item(
        "Margin rate",
        "Sign descent, spectral descent and Muon reach the max margin of their norm",
        "The margin gap, in the norm of the steps, is O(log t/√t).",
        (
            "Normalized steepest descent, or Muon with an exact polar factor.",
            "The cross-entropy loss.",
            inverse_root,
            separable,
        ),
        [claim(run, SetLengthOrder.id) for run in RUNS],
        [
            "Run 1 is in the max-norm. Run 2 is spectral descent, which is Muon without momentum.",
            "Run 3 is run 1 with momentum. PyTorch's Muon has Nesterov's, which is not covered.",
        ],
    )
