"""A library's conventions are tried only on the rules that have them."""

import numpy as np
import pytest
from scipy.special import expit

from tests.verify.log_readings.helpers import ROWS, START, adam, check, momentum, outcome, train

ADAM = (
    "m = 0.9*m + 0.1*grad; v = 0.999*v + 0.001*grad**2; "
    "w = w - eta/(1 - 0.9**(t + 1))*m/(sqrt(v/(1 - 0.999**(t + 1))) + 1e-8)"
)


def rmsprop(divisor):
    v = np.zeros(3)

    def update(gradient):
        v[:] = 0.99 * v + 0.01 * gradient**2
        return gradient / divisor(v)

    return update


def keras_adagrad():
    v = np.full(3, 0.1)

    def update(gradient):
        v[:] += gradient**2
        return gradient / np.sqrt(v + 1e-7)

    return update


def halved(update):
    return lambda gradient: update(gradient) / 2


def weights(path):
    return [{"step": t, "w": w} for t, w in enumerate(path.tolist())]


@pytest.mark.parametrize(
    ("update", "options", "conventions"),
    [
        (rmsprop(lambda v: np.sqrt(v) + 1e-8), {"optimizer": "rmsprop"}, 0),
        (rmsprop(lambda v: np.sqrt(v + 1e-7)), {"optimizer": "rmsprop"}, 2),
        (adam(1e-7, keras=True), {"optimizer": "adamw", "weight_decay": 0}, 2),
        (adam(1e-8), {"optimizer": ADAM}, 0),
        (keras_adagrad(), {"optimizer": "adagrad"}, 2),
        (
            halved(momentum(0.5)),
            {"optimizer": "b = b/2 + grad; w = w - eta*b", "schedule": "1/2"},
            0,
        ),
    ],
)
def test_a_true_log_is_confirmed(update, options, conventions):
    result = check(weights(train(40, update=update)[0]), **options, until=50)
    assert result.verdict == "confirmed"
    assert len(result["replay"].get("conventions", [])) == conventions


@pytest.mark.parametrize("start", [[3.0, -4.0, 2.0], START.astype(np.float32).tolist()])
def test_a_start_that_the_log_shows_is_no_cause(start):
    path, losses = train(1, w=start)
    frozen = {"w": path[0].tolist(), "loss": float(np.float32(losses[0]))}
    log = [{"step": t, **frozen} for t in range(0, 2000, 20)]
    _, *causes = outcome(log, step=1e-7, w0=start, until=50)
    assert {kind for kind, _ in causes} <= {"updates-lost"}


def test_a_factor_on_w_that_is_rounded_in_float32_adds_up():
    path, rows = [np.zeros(3, np.float32)], ROWS.astype(np.float32)
    for _ in range(3000):
        pull = expit(-rows @ path[-1]) @ rows / 10
        path.append(path[-1] * np.float32(1 - 1e-4) + np.float32(0.1) * pull)
    rule = "w = (1 - 0.0001)*w - eta*grad"
    assert check(weights(np.array(path))[::30], optimizer=rule, until=50).verdict == "confirmed"
