"""The small networks of the figures, against finite differences and closed forms."""

import math

import numpy as np
import pytest
from asymptotics.simulate.perceptron import Perceptron
from asymptotics.simulate.rules.gd import GradientDescent

from asymptotics.data.loading import load_dataset
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.tail import read_loss
from asymptotics.problem.training import Problem, Training
from verify.studies.paper.items.figure_2 import FIXED_LENGTH

POINTS = np.random.default_rng(1).normal(size=(12, 2))
LABELS = np.sign(POINTS @ [1, 2])


def network_of(data, step, depth=1, relu=False):
    objective = Objective(NumericTail(read_loss("logistic")), data)
    return Perceptron(Problem(objective, Training(step, depth=depth, width=4)), relu)


def loss(layers, relu):
    value = POINTS
    for layer in layers[:-1]:
        value = np.maximum(value @ layer.T, 0) if relu else value @ layer.T
    return np.log1p(np.exp(-LABELS * (value @ layers[-1][0]))).mean()


def gradient(layers, relu):
    found = []
    for layer in layers:
        for index in np.ndindex(layer.shape):
            nudge = np.zeros_like(layer)
            nudge[index] = 1e-6
            up, down = ([x + s * nudge if x is layer else x for x in layers] for s in (1, -1))
            found.append((loss(up, relu) - loss(down, relu)) / 2e-6)
    return np.array(found)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize(("depth", "relu"), [(1, False), (3, False), (2, True), (3, True)])
def test_a_step_follows_the_gradient_of_the_mean_logistic_loss(depth, relu, normalized):
    network = network_of(load_dataset((POINTS, LABELS)), 0.1, depth, relu)
    start = network.problem.model.random_start(3, 0.7)
    before, after = network.train(FIXED_LENGTH if normalized else GradientDescent(), start, 1)
    layers = network.problem.model.layers(start)
    slope = gradient(layers, relu)
    expected = -0.1 * slope / (np.linalg.norm(slope) if normalized else 1)
    assert np.abs(slope).max() > 1e-3
    assert after.theta[0] - start == pytest.approx(expected, abs=1e-8)
    assert before.gradient.normalized()[1].item() == pytest.approx(math.log(loss(layers, relu)))


def test_normalized_steps_go_on_after_the_loss_underflows():
    *_, last = network_of(load_dataset("one-point"), 100).train(FIXED_LENGTH, np.zeros(2), 50)
    assert last.theta[0] == pytest.approx([5000, 0])
    assert last.gradient.normalized()[1].item() == pytest.approx(-5000)


def test_the_loss_of_a_huge_negative_margin_is_its_size():
    found = network_of(load_dataset("one-point"), 1).gradient(np.array([-1e4, 0]))
    assert found.normalized()[1].item() == pytest.approx(math.log(1e4))
