"""The plain loop or script for each answer in `wide.py`. They use nothing of this project.

    python benchmarks/plain.py NAME FILE [STEPS]

The file's last column is the label, and the loss is the logistic loss. Each function imports what
it needs, as a script would.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray
Gradient = Callable[..., Array]
Rule = Callable[[Array, Gradient, int, dict[str, Any]], Array]
"""From w, ∇L, the number of steps taken and the rule's memory, to the next w."""
STEP, BATCH, WIDTH = 1e-4, 32, 8


def rows_in(file: str) -> Array:
    table = np.loadtxt(file, delimiter=",")
    return table[:, :-1] * np.where(table[:, -1] == table[:, -1].max(), 1, -1)[:, None]


def slopes(margins: Array) -> Array:
    return -np.exp(-np.logaddexp(0, margins))


def heavy_ball(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    b = memory["b"] = 0.9 * memory.get("b", 0) + grad(w)
    return w - STEP * b


def sgd(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    return w - STEP * grad(w, np.arange(t * BATCH, (t + 1) * BATCH))


def adam(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    g = grad(w)
    m = memory["m"] = 0.9 * memory.get("m", 0) + 0.1 * g
    v = memory["v"] = 0.999 * memory.get("v", 0) + 0.001 * g * g
    return w - STEP * m / (1 - 0.9 ** (t + 1)) / (np.sqrt(v / (1 - 0.999 ** (t + 1))) + 1e-8)


def adagrad(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    v = memory["v"] = memory.get("v", 0) + (g := grad(w)) ** 2
    return w - STEP * g / (np.sqrt(v) + 1e-10)


def mirror(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    z = memory["z"] = memory.get("z", 0) - STEP * grad(w)
    return np.sign(z) * np.abs(z) ** 2


def sam(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    g = grad(w)
    return w - STEP * grad(w + 0.05 * g / np.linalg.norm(g))


def normalized(w: Array, grad: Gradient, t: int, memory: dict[str, Any]) -> Array:
    return w - STEP * (g := grad(w)) / np.linalg.norm(g)


RULES: dict[str, Rule] = {
    each.__name__: each for each in (heavy_ball, sgd, adam, adagrad, mirror, sam, normalized)
}


def trained(rule: Rule, file: str, steps: int) -> Array:
    x = rows_in(file)

    def grad(w: Array, batch: Array | None = None) -> Array:
        rows = x if batch is None else x[batch % len(x)]
        return slopes(rows @ w) @ rows

    w, memory = np.zeros(x.shape[1]), dict[str, Any]()
    for t in range(steps):
        w = rule(w, grad, t, memory)
    return w


def newton(file: str, steps: int) -> Array:
    x = rows_in(file)
    w = np.zeros(x.shape[1])
    for _ in range(steps):
        q = -slopes(x @ w)
        roots = np.sqrt(q * (1 - q))
        w += np.linalg.lstsq(x * roots[:, None], q / roots)[0]
    return w


def path(file: str, penalty: int) -> Array:
    from scipy.optimize import minimize

    def objective(w: Array) -> tuple[float, Array]:
        loss = np.logaddexp(0, -(u := x @ w)).sum()
        return penalty * loss + w @ w / 2, penalty * slopes(u) @ x + w

    x, options = rows_in(file), {"ftol": 1e-15, "gtol": 1e-9}
    return minimize(objective, np.zeros(x.shape[1]), (), "L-BFGS-B", True, options=options).x


def start(width: int, columns: int) -> dict[str, Array]:
    random = np.random.default_rng(0)
    return {"W": random.normal(0, 0.1, (width, columns)), "a": random.normal(0, 0.1, width)}


def diagonal(file: str, steps: int) -> Array:
    x = rows_in(file)
    u, v = np.ones((2, x.shape[1]))
    for _ in range(steps):
        g = slopes(x @ (u * u - v * v)) @ x
        u, v = u - 2 * STEP * g * u, v + 2 * STEP * g * v
    return u


def two_layers(file: str, steps: int) -> Array:
    x = rows_in(file)
    inner, a = start(WIDTH, x.shape[1]).values()
    for _ in range(steps):
        g = slopes(x @ (a @ inner)) @ x
        inner, a = inner - STEP * np.outer(a, g), a - STEP * inner @ g
    return a


def relu(file: str, steps: int) -> Array:
    table = np.loadtxt(file, delimiter=",")
    x, y = table[:, :-1], np.where(table[:, -1] == table[:, -1].max(), 1, -1)
    inner, a = start(WIDTH, x.shape[1]).values()
    for _ in range(steps):
        hidden = np.maximum(inner @ x.T, 0)
        q = y * slopes(y * (a @ hidden))
        inner, a = inner - STEP * (np.outer(a, q) * (hidden > 0)) @ x, a - STEP * hidden @ q
    return a


def margin(file: str, _: int) -> Array:
    from script import max_margin

    return np.array([max_margin(rows_in(file))])


def check(file: str, times: int) -> Array:
    from script import check

    return np.array([check(file) for _ in range(times)][-1])


def replay(file: str, steps: int) -> Array:
    """The losses of gradient descent, at a hundred steps."""
    x, losses = rows_in(file), []
    w = np.zeros(x.shape[1])
    for t in range(steps + 1):
        losses += [] if t % (steps // 100) else [(t, np.logaddexp(0, -x @ w).sum())]
        w -= STEP * slopes(x @ w) @ x
    return np.array(losses)


def replay_and_check(file: str, steps: int) -> Array:
    replay(file, steps)
    return check(file, 1)


def plot(file: str, _: int) -> Array:
    """Of a stored trajectory."""
    import matplotlib.pyplot as plt

    columns = np.genfromtxt(file, delimiter=",", names=True, usecols=range(7))
    plt.loglog(columns["log_t"], columns["margin_gap"])
    plt.savefig("gap.png")
    return columns["margin_gap"]


def growth(tail: str, _: int) -> Array:
    """Only checks a guess: that the time at which g is reached is exp(f)/f′, to leading order."""
    import sympy

    u, f = sympy.Symbol("u"), sympy.sympify(tail)
    time = sympy.exp(f) / f.diff(u)
    return np.array([float(sympy.limit(time.diff(u) / sympy.exp(f), u, sympy.oo))])


def answer(name: str, file: str, steps: int) -> Array:
    return trained(RULES[name], file, steps) if name in RULES else globals()[name](file, steps)


if __name__ == "__main__":
    print(answer(sys.argv[1], sys.argv[2], int(sys.argv[3])).ravel()[:3])
