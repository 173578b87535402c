"""Real steps with many classes, weights, offsets and the mean, against plain NumPy."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

import verify

X = np.array([[2, 0.3], [1.1, -0.9], [-0.4, 1.5], [-1.2, 0.8], [-0.7, -1.3], [-1.9, -0.6]]) / 8
WEIGHTS, OFFSETS, SCALES = np.array([1, 3, 0.5, 2, 1, 7]), [0.5, -1, 2], [1, 2, 0.5]
LOSSES = {
    "exp(-u)": (lambda u: np.exp(-u), lambda u: np.exp(-u)),
    "5*exp(-2*u)": (lambda u: 5 * np.exp(-2 * u), lambda u: 10 * np.exp(-2 * u)),
    "log(1+exp(-u))": (lambda u: np.logaddexp(0, -u), lambda u: expit(-u)),
}


def loss_and_descent(loss, w, y):
    """Of the weighted mean, from the scores. With two classes the second's score is zero."""
    classes = y.max() + 1
    points, own = X * np.take(SCALES, y)[:, None], np.eye(classes)[y]
    scores = points @ (w.reshape(classes, -1) if classes > 2 else np.array([w, 0 * w])).T
    scores = scores + own * np.take(OFFSETS, y)[:, None]
    margins = (scores * own).sum(axis=1, keepdims=True) - scores
    if loss == "cross-entropy":
        values, pulls = logsumexp(-margins, axis=1), softmax(scores, axis=1) * (1 - own)
    else:
        values, pulls = (each(margins) * (1 - own) for each in LOSSES[loss])
        values = values.sum(axis=1)
    shares = WEIGHTS / WEIGHTS.sum()
    descent = (own * pulls.sum(axis=1, keepdims=True) - pulls).T * shares @ points
    return shares @ values, descent.ravel() if classes > 2 else descent[0]


@pytest.mark.parametrize("y", [(0, 0, 1, 1, 2, 2), (0, 0, 1, 1, 1, 1)])
@pytest.mark.parametrize("loss", [*LOSSES, "cross-entropy"])
@pytest.mark.parametrize("rule", ["gd", "steepest", "ngd"])
def test_steps_match_the_definition(rule, loss, y):
    y = np.array(y)
    count, w = y.max() + 1, np.zeros(6 if y.max() > 1 else 2)
    for t in range(300):
        value, descent = loss_and_descent(loss, w, y)
        w = w + 0.5 * descent / (value * np.sqrt(t + 1) if rule == "ngd" else 1)
    result = verify.simulate(
        loss=loss,
        data=(X, y),
        classes=",".join(map(str, range(count))),
        sample_weight=WEIGHTS,
        class_offset=dict(enumerate(OFFSETS[:count])),
        class_scale=dict(enumerate(SCALES[:count])),
        mean=True,
        optimizer=rule,
        step=0.5,
        until=300,
        digits=10,
    )
    found = np.array(result.to_json()["runs"][0]["final"]["w"], float)
    assert found == pytest.approx(w, rel=1e-8)
