"""An experiment's recipe, at the paper's size or a smaller one, and each of its runs."""

from dataclasses import dataclass, replace
from fractions import Fraction

from asymptotics.formula.values import whole
from verify.schema.images import ImageMethod, ImageNetwork, ImageOptions, ImageSize
from verify.studies.paper.images.readers import CIFAR_FILES, MNIST_FILES, ImageFormat

METHODS: tuple[ImageMethod, ...] = ("GD", "normalized GD")
STEPS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
"""The grid of first steps."""
DECAY = 5
SEEDS, MOST_SEEDS = 3, 100
LEAST_IMAGES = 12
"""So that one of them is for validation."""


@dataclass(frozen=True)
class Experiment:
    name: str
    files: ImageFormat
    network: ImageNetwork
    paper: ImageSize
    decays: tuple[Fraction, ...]
    """The shares of a run's iterations after which the step is divided by `DECAY`."""
    chunk: int
    """The most images that pass through the network together."""
    augmented: bool
    """Whether the channels are normalized, and the training images flipped and cropped."""


MNIST = Experiment(
    "MNIST",
    MNIST_FILES,
    "two-layer",
    ImageSize(5000, 3_975_010, 60_000, 5000, 10_000, iterations=3000, search_iterations=3000),
    (Fraction(1, 2), Fraction(3, 4), Fraction(7, 8)),
    chunk=2000,
    augmented=False,
)
CIFAR_10 = Experiment(
    "CIFAR-10",
    CIFAR_FILES,
    "wide-resnet",
    ImageSize(4, 5_849_050, 50_000, 5000, 10_000, iterations=7800, search_iterations=3000),
    (Fraction(3, 10), Fraction(3, 5), Fraction(4, 5)),
    chunk=250,
    augmented=True,
)


@dataclass(frozen=True)
class Scale:
    """What the user asked for. The names are those of the options."""

    width: int
    image_count: int
    iterations: int
    seeds: int

    @classmethod
    def of(cls, paper: ImageSize, options: ImageOptions) -> "Scale":
        limits = {
            "width": (1, paper.width),
            "image_count": (LEAST_IMAGES, paper.train_images),
            "iterations": (1, paper.iterations),
            "seeds": (1, MOST_SEEDS),
        }
        given = {
            name: whole(name.replace("_", "-"), value, *limits[name])
            for name, value in options.items()
            if name in limits and value is not None
        }
        return replace(cls(paper.width, paper.train_images, paper.iterations, SEEDS), **given)


@dataclass(frozen=True)
class Descent:
    """One run of one method, from its seed's weights."""

    method: ImageMethod
    step: float
    seed: int
    iterations: int
    is_search: bool
    """It then leaves the validation images out of training, and is measured on them."""

    def step_at(self, t: int, decays: tuple[Fraction, ...]) -> float:
        """Iterations are counted from 0."""
        return self.step / DECAY ** sum(t >= share * self.iterations for share in decays)
