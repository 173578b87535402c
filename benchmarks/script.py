"""What a whole check replaces: read the data, find the margin, follow the flow, plot the gap.

    python benchmarks/script.py FILE

The label is the last column. Two classes get the logistic loss, and more get softmax. It prints γ
and the margin gap at log t = 1e6, and uses nothing of this project.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls
from scipy.special import logsumexp

FIRST, LAST, TOLERANCE = -40.0, 1e6, 1e-5
Field = Callable[[float, np.ndarray], np.ndarray]
"""A function of log t and w."""


def logistic(x: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Field, Field]:
    """The rows, dw/d(log t), and its Jacobian."""
    rows = x * (2 * labels - 1)[:, None]

    def weights(s: float, u: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(s - np.logaddexp(0, u), 50))

    def jacobian(s: float, w: np.ndarray) -> np.ndarray:
        u = rows @ w
        return -(rows.T * weights(s - np.logaddexp(0, -u), u)) @ rows

    return rows, lambda s, w: weights(s, rows @ w) @ rows, jacobian


def softmax(x: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Field, Field]:
    unit = np.eye(labels.max() + 1)
    own, signs = unit[labels], unit[labels][:, None] - unit
    rows = (signs[..., None] * x[:, None, None]).reshape(own.size, -1)[own.ravel() == 0]

    def rivals(s: float, w: np.ndarray) -> np.ndarray:
        """t times the probability of each wrong class."""
        scores = x @ w.reshape(len(unit), -1).T
        logs = scores - logsumexp(scores, axis=1, keepdims=True)
        return np.exp(np.minimum(s + logs, 50)) * (1 - own)

    def velocity(s: float, w: np.ndarray) -> np.ndarray:
        return (np.einsum("nk,nkc->cn", rivals(s, w), signs) @ x).ravel()

    def jacobian(s: float, w: np.ndarray) -> np.ndarray:
        centred = signs - np.einsum("nk,nkc->nc", rivals(0, w), signs)[:, None]
        hessians = np.einsum("nk,nka,nkb->abn", rivals(s, w), signs, centred)
        return -np.block([[(x.T * each) @ x for each in row] for row in hessians])

    return rows, velocity, jacobian


def max_margin(rows: np.ndarray) -> float:
    scale, size = np.abs(rows).max(), rows.shape[1]
    u, _ = nnls(np.vstack([rows.T / scale, np.ones(len(rows))]), np.append(np.zeros(size), 1))
    return np.linalg.norm(u @ rows) / u.sum()


def check(file: str) -> tuple[float, float]:
    import matplotlib.pyplot as plt
    from scipy.integrate import solve_ivp

    if file.endswith(".npz"):
        table = np.column_stack([np.load(file)[name] for name in "Xy"]).astype(float)
    else:
        table = np.loadtxt(file, delimiter=",")
    classes, labels = np.unique(table[:, -1], return_inverse=True)
    rows, velocity, jacobian = (logistic if len(classes) == 2 else softmax)(table[:, :-1], labels)
    gamma, start = max_margin(rows), velocity(FIRST, np.zeros(rows.shape[1]))
    tolerances = {"rtol": TOLERANCE, "atol": TOLERANCE * 1e-3 / np.abs(rows).max()}
    flow = solve_ivp(velocity, (FIRST, LAST), start, "BDF", jac=jacobian, **tolerances)

    late = flow.t > 1
    gaps = gamma - (rows @ flow.y[:, late]).min(axis=0) / np.linalg.norm(flow.y[:, late], axis=0)
    plt.loglog(flow.t[late], gaps)
    plt.savefig("gap.png")
    return gamma, gaps[-1]


if __name__ == "__main__":
    print(*check(sys.argv[1]))
