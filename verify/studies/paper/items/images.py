"""The experiments on images, which are listed and not run."""

from collections.abc import Iterator

from verify.studies.paper.item import Item

UNCOVERED = "No theorem covers it, so a run could give no verdict."


def items() -> Iterator[Item]:
    yield Item(
        "mnist",
        "Figure 3: normalized GD on MNIST",
        "4.2",
        "an experiment",
        "On a two-layer ReLU network, normalized GD goes on lowering the training loss after GD "
        "stalls, and ends with a lower test error.",
        notes=[
            "It needs the MNIST images, which are not shipped, and 3,000 full-batch steps with "
            f"5,000 hidden units. {UNCOVERED}"
        ],
        aliases=["figure-3"],
    )
    yield Item(
        "cifar-10",
        "Figure 4: normalized GD on CIFAR-10",
        "4.3",
        "an experiment",
        "On a Wide ResNet 28-4, full-batch normalized GD ends with a lower test error than GD.",
        notes=[
            "It needs the CIFAR-10 images, which are not shipped, and a GPU for 7,800 full-batch "
            f"steps with 5.8 million weights. {UNCOVERED}"
        ],
        aliases=["figure-4", "cifar"],
    )
