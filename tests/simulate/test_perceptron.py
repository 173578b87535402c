"""The small networks of the figures, against finite differences and closed forms."""

import math

import numpy as np
import pytest

from asymptotics.simulate.perceptron import Perceptron, State, train

POINTS = np.random.default_rng(1).normal(size=(12, 2))
LABELS = np.sign(POINTS @ [1, 2])
NETWORKS = [Perceptron(1, 4), Perceptron(3, 4), Perceptron(2, 4, True), Perceptron(3, 4, True)]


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
@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_a_step_follows_the_gradient_of_the_mean_logistic_loss(network, normalized):
    layers = network.start(2, seed=3)
    before, after = train(network, layers, POINTS, LABELS, 0.1, 1, normalized)
    slope = gradient(layers, network.relu)
    expected = -0.1 * slope / (np.linalg.norm(slope) if normalized else 1)
    moved = np.concatenate([(b - a).ravel() for a, b in zip(layers, after.layers, strict=True)])
    assert np.abs(slope).max() > 1e-3
    assert moved == pytest.approx(expected, abs=1e-8)
    assert before.log_loss == pytest.approx(math.log(loss(layers, network.relu)))


def test_the_product_is_a_linear_networks_predictor():
    network = Perceptron(3, 4)
    *_, state = train(network, network.start(2, 0), POINTS, LABELS, 0.1, 5, False)
    assert LABELS * (POINTS @ state.product) == pytest.approx(state.margins)


def test_normalized_steps_go_on_after_the_loss_underflows():
    one = np.array([[1.0, 0.0]])
    *_, last = train(Perceptron(1, 1), [np.zeros((1, 2))], one, np.ones(1), 100, 50, True)
    assert last.product == pytest.approx([5000, 0])
    assert last.log_loss == pytest.approx(-5000)


def test_the_loss_of_a_huge_negative_margin_is_its_size():
    assert State(0, [], np.array([-1e4])).log_loss == pytest.approx(math.log(1e4))
