"""Writes rules.json: w after 1e8 steps of each kind of rule that is skipped, by a plain loop.

python tests/reference/make_rules.py
"""

import json
from pathlib import Path

import numpy as np
from numba import njit

ROWS = np.array([[2, 0.2, 0.3], [0.1, 0.9, -0.6], [3, 2, 1]])
STEPS, ETA = 10**8, 0.1
RULES = (
    "v = v + grad**2; w = w - eta*grad/(sqrt(v) + 1e-10)",
    "z = z - eta*grad; w = sign(z)*abs(z)**(1/2)",
    "w = w - eta*grad(w + 0.5*grad/norm(grad))",
    "y = w + 0.8*(w - old); old = w; w = y - eta*tanh(grad(y))",
    "w = w - eta*(grad + 0.001*w)",
    "w = w - eta*grad/(norm(grad)*(t + 1)**0.75)",
    "w = w - eta*grad/(loss*(t + 1)**0.75)",
)


@njit
def gradient(w, out):
    """Of the logistic loss, which it returns."""
    out[:], loss = 0, 0.0
    for x in ROWS:
        small = np.exp(-(x[0] * w[0] + x[1] * w[1] + x[2] * w[2]))
        loss += np.log1p(small)
        for j in range(3):
            out[j] -= small / (1 + small) * x[j]
    return loss


@njit
def end_of(rule):
    w, memory, point, g = np.zeros(3), np.zeros(3), np.zeros(3), np.zeros(3)
    for t in range(STEPS):
        loss = gradient(w, g)
        size = np.sqrt(g[0] ** 2 + g[1] ** 2 + g[2] ** 2)
        if rule in (2, 3):
            for j in range(3):
                point[j] = w[j] + (0.5 * g[j] / size if rule == 2 else 0.8 * (w[j] - memory[j]))
            gradient(point, g)
        factor = 1.0 if rule < 5 else 1 / ((size if rule == 5 else loss) * (t + 1) ** 0.75)
        for j in range(3):
            if rule == 0:
                memory[j] += g[j] ** 2
                w[j] -= ETA * g[j] / (np.sqrt(memory[j]) + 1e-10)
            elif rule == 1:
                memory[j] -= ETA * g[j]
                w[j] = np.sign(memory[j]) * np.sqrt(abs(memory[j]))
            elif rule == 3:
                memory[j], w[j] = w[j], point[j] - ETA * np.tanh(g[j])
            else:
                w[j] -= ETA * factor * (g[j] + (0.001 * w[j] if rule == 4 else 0))
    return w


if __name__ == "__main__":
    ends = {text: end_of(k).tolist() for k, text in enumerate(RULES)}
    found = {"rows": ROWS.tolist(), "steps": STEPS, "step": ETA, "w": ends}
    Path(__file__).with_name("rules.json").write_text(json.dumps(found, indent=1) + "\n")
