"""Ji, Lu, Zhang, Deng and Su (2022): neural collapse with unconstrained features."""

from collections.abc import Iterator

import numpy as np

from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import claim, proved
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source

SOURCE = Source(
    "ji-2022",
    "Ji, Lu, Zhang, Deng and Su",
    "An Unconstrained Layer-Peeled Perspective on Neural Collapse",
    "ICLR 2022, arXiv 2110.02796",
)
SIZES = ((3, 2), (4, 3))
"""Classes, and points in each."""


def items() -> Iterator[Item]:
    yield SOURCE.item(
        "Neural collapse",
        "Free features collapse to a simplex",
        "Let each point have a feature vector of its own, trained with a linear classifier. Under "
        "cross-entropy the features of a class collapse to one vector, these vectors become the "
        "corners of a regular simplex, and each class's weights align with its own. That is the "
        "global max margin; every other critical point is a strict saddle.",
        ["Gradient flow, on K classes of n points each, with features of at least K entries."],
        [part for classes, each in SIZES for part in _parts(classes, each)],
        [
            "The points are the rows of the identity, so in a network of depth 2 column j of W1 is "
            "the feature of point j, and W2 is the classifier. Point j is of class j mod K.",
            "The simplex has the normalized margin 1/(2(K − 1)√n). The rate is this project's own.",
            "That the other critical points are saddles is not tested.",
        ],
    )


def _parts(classes: int, each: int) -> Iterator[Examination]:
    count = classes * each
    data = DataFile.of(f"identity-{classes}x{each}", np.eye(count), np.arange(count) % classes)
    run = Run("logistic", data, optimizer="flow", depth=2, width=classes, digits=8)
    texts = (
        f"normalized_margin -> 1/({2 * (classes - 1)}*sqrt({each}))",
        f"norm(W1[:, {classes}])/norm(W1[:, 0]) -> 1",
        f"{_cosine('W1[:, 0]', f'W1[:, {classes}]')} -> 1",
        f"{_cosine('W1[:, 0]', 'W1[:, 1]')} -> -1/{classes - 1}",
        f"{_cosine('W2[0]', 'W1[:, 0]')} -> 1",
    )
    yield from proved(run, *texts)
    yield claim(run, "margin-law")


def _cosine(a: str, b: str) -> str:
    return f"dot({a}, {b})/(norm({a})*norm({b}))"
