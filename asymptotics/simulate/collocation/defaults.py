"""The start and the step that a run gets unless it asks for others."""

from dataclasses import replace
from decimal import ROUND_DOWN, Context
from fractions import Fraction

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats, decimal, precision
from asymptotics.problem.models import Network
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Training

DEFAULT_WIDTH = 3
MOST_WEIGHTS = 600
"""In a deep model, whose linear systems are dense in the weights."""


def network_of(dataset: Dataset, training: Training) -> Network:
    model = Network(dataset.d, training.depth, training.width or DEFAULT_WIDTH)
    if model.depth > 1 and model.size > MOST_WEIGHTS:
        raise InputError(
            f"this network has {model.size} weights and the limit is {MOST_WEIGHTS}; "
            "lower --width or --depth"
        )
    return model


def random_start(dataset: Dataset, training: Training) -> Floats:
    """Independent Gaussian layers, so unbalanced ones, sized to give margins of order one."""
    model = network_of(dataset, training)
    generator = np.random.default_rng(training.seed)
    size = float(np.linalg.norm(dataset.floats, axis=1).max()) ** (-1 / model.depth)
    layers = [generator.normal(0, size / shape[1] ** 0.5, shape) for shape in model.shapes]
    return np.concatenate([layer.ravel() for layer in layers])


def with_start(dataset: Dataset, training: Training) -> Training:
    if training.depth > 1:
        return replace(training, width=network_of(dataset, training).width)
    return replace(training, start=training.start or dataset.start or (Fraction(0),) * dataset.d)


def default_step(tail: NumericTail, dataset: Dataset, model: Network, start: Floats) -> Fraction:
    """1/β, cut to six digits so that a report can quote it exactly.

    A deep network's loss is not β-smooth, so there β is multiplied by a bound on ‖∂w/∂θ‖² for
    layers half as large again as they start.
    """
    margins = dataset.floats @ model.predictor(start)
    with precision(64):
        beta = tail.curvature(margins) * float(np.linalg.norm(dataset.floats, 2)) ** 2
        if model.depth > 1:
            largest = max(float(np.linalg.norm(layer, 2)) for layer in model.layers(start))
            beta *= model.depth * (1.5 * largest) ** (2 * model.depth - 2)
        if not (beta.is_finite() and beta > 0 and abs(beta.log()) < 2000):
            raise InputError(
                "this loss has no usable smoothness constant at this start; give --step or --w0"
            )
        return Fraction(Context(prec=6, rounding=ROUND_DOWN).create_decimal(decimal(1 / beta, 12)))
