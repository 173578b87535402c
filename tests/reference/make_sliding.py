"""Writes sliding.json: 1e8 real steps of the networks with kinks in models.json, by a plain loop.

    python tests/reference/make_sliding.py

It does not import this project.
"""

import json
from pathlib import Path

import numba
import numpy as np

STEPS, STEP = 10**8, 0.05


@numba.njit
def trained(x, y, W, a, leak):
    slopes, z = np.empty((len(x), len(a))), np.empty((len(x), len(a)))
    for _ in range(STEPS):
        for n in range(len(x)):
            score = 0.0
            for j in range(len(a)):
                z[n, j] = W[j, 0] * x[n, 0] + W[j, 1] * x[n, 1] + W[j, 2] * x[n, 2]
                slopes[n, j] = 1.0 if z[n, j] > 0 else leak
                score += a[j] * slopes[n, j] * z[n, j]
            pull = STEP * y[n] / (1 + np.exp(y[n] * score))
            for j in range(len(a)):
                slopes[n, j] *= pull
        for j in range(len(a)):
            old = a[j]
            for n in range(len(x)):
                a[j] += slopes[n, j] * z[n, j]
                for k in range(3):
                    W[j, k] += slopes[n, j] * old * x[n, k]
    return W, a


if __name__ == "__main__":
    found = []
    cases = json.loads(Path(__file__).with_name("models.json").read_text())["relu"]
    for case, leak in zip(cases, (0.0, 0.25), strict=True):
        arrays = (case["X"], case["y"], case["start"]["W"], case["start"]["a"])
        W, a = trained(*(np.array(each, float) for each in arrays), leak)
        found.append({"step": STEP, "until": STEPS, "W": W.tolist(), "a": a.tolist()})
    Path(__file__).with_name("sliding.json").write_text(json.dumps(found) + "\n")
