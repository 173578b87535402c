"""A log is refuted only if no ordinary reading fits, and confirmed only if every row does.

The logs come from the NumPy loop below, in the forms that training libraries write.
"""

import json

import numpy as np
import pandas as pd
from scipy.special import expit

import verify

RANDOM = np.random.default_rng(3)
Y = np.array([1, -1, -1, 1, -1, -1, -1, 1, -1, -1])
X = (RANDOM.normal(size=(10, 3)) + 1.5 * Y[:, None] * [1, 0.5, 0]).round(2)
ROWS = X * Y[:, None]
START = np.array([0.31, -0.42, 0.23])
WEIGHTS = np.where(Y > 0, 5.0, 1.0)
WEIGHTED = {"class_weight": {1: 5, -1: 1}}
BATCHES = {"optimizer": "sgd", "order": "cyclic"}


def train(steps=120, step=0.1, w=(0, 0, 0), update=None, batches=None, weights=1, divisor=len):
    """Every iterate under the mean logistic loss, and the loss that each step saw."""
    path, losses, update = [np.array(w, float)], [], update or (lambda gradient: gradient)
    batches = batches or [slice(None)]
    for t in range(steps):
        batch = batches[t % len(batches)]
        rows, c = ROWS[batch], (weights * np.ones(10))[batch]
        margins = rows @ path[-1]
        losses.append(c @ np.logaddexp(0, -margins) / divisor(c))
        path.append(path[-1] - step * update(-(c * expit(-margins)) @ rows / divisor(c)))
    return np.array(path), np.array(losses)


def momentum(beta):
    buffer = np.zeros(3)

    def update(gradient):
        buffer[:] = beta * buffer + gradient
        return buffer

    return update


def adam(eps, keras=False):
    m, v, t = np.zeros(3), np.zeros(3), np.zeros(1)

    def update(gradient):
        m[:], v[:], t[:] = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2, t + 1
        if keras:
            return np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + eps)
        return m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + eps)

    return update


def slices(size, count=10):
    return [slice(first, first + size) for first in range(0, count, size)]


def check(log, **options):
    recipe = {"loss": "logistic", "data": (X, Y), "classes": [1, -1], "mean": True, "step": 0.1}
    return verify.check_log(log, **{**recipe, **options})


def outcome(log, **options):
    result = check(log, **options)
    return result.verdict, *((c["kind"], c.get("value")) for c in result["causes"])


def departure(result):
    steps = [column["departs_at"] for column in result["replay"]["columns"]]
    return result.verdict, *filter(None, steps)


def text(header, rows):
    def cell(x):
        return f"{x:.6f}" if isinstance(x, float) else str(x)

    return "\n".join([header, *(",".join(map(cell, row)) for row in rows)]) + "\n"


def hugging_face(losses):
    means = losses.reshape(-1, 10).mean(axis=1).round(4)
    rows = []
    for k, loss in enumerate(means.tolist(), start=1):
        rows += [{"epoch": 10.0 * k, "grad_norm": 0.3, "loss": loss, "step": 10 * k}]
        rows += [{"epoch": 10.0 * k, "eval_loss": 0.9, "step": 10 * k}]
    rows += [{"epoch": 120.0, "step": 120, "train_loss": losses.mean(), "train_runtime": 1.5}]
    return json.dumps({"best_metric": None, "global_step": 120, "log_history": rows}, indent=2)


def two_rows(header, first, second):
    return lambda losses: text(
        header, (row for t, x in enumerate(losses) for row in (first(t, x), second(t)))
    )


def one_row(header, row):
    return lambda losses: text(header, (row(t, x) for t, x in enumerate(losses)))


FORMS = {
    "calls beside steps": one_row(
        "_step,trainer/global_step,train_loss", lambda t, x: (3 * t + 1, t, x)
    ),
    "calls alone": two_rows(
        "_step,loss,val_loss", lambda t, x: (2 * t, x, ""), lambda t: (2 * t + 1, "", 0.7)
    ),
    "seconds": one_row("t,epoch,loss", lambda t, x: (0.37 * t, t + 1, x)),
    "whole seconds": one_row("t,epoch,loss", lambda t, x: (2 * t, t, x)),
    "phases": two_rows("step,phase,loss", lambda t, x: (t, "train", x), lambda t: (t, "val", 0.65)),
    "a flag": two_rows("step,is_train,loss", lambda t, x: (t, True, x), lambda t: (t, False, 0.6)),
    "tensorboard": one_row("Wall time,Step,Value", lambda t, x: (1.7e9 + t, t, x)),
    "a chart": one_row(
        "Step,run-1 - train/loss,run-1 - train/loss__MIN,run-1 - train/loss__MAX",
        lambda t, x: (t, x, x, x),
    ),
    "lightning": two_rows(
        "epoch,step,train_loss_epoch,val_loss", lambda t, x: (t, t, x, ""), lambda t: (t, t, "", 1)
    ),
    "a second fit": one_row("epoch,accuracy,loss,val_loss", lambda t, x: (t % 70, 1.0, x, 0.7)),
    "a second fit from 1": one_row("epoch,loss", lambda t, x: (t % 50 + 1, x)),
    "a sparse second fit": lambda losses: text(
        "step,loss", ((t % 60, losses[t]) for t in range(0, 120, 10))
    ),
    "resumed": lambda losses: text(
        "step,loss", ((t, losses[t]) for t in [*range(70), *range(50, 120)])
    ),
    "hugging face": hugging_face,
    "moving average": lambda losses: text(
        "step,loss", ((t, losses[max(t - 9, 0) : t + 1].mean()) for t in range(120))
    ),
    "smoothed": lambda losses: text(
        "step,loss", enumerate(pd.Series(losses).ewm(alpha=0.1, adjust=False).mean())
    ),
    "a sum of ten": lambda losses: text(
        "step,running_loss", ((t, losses[t - 9 : t + 1].sum()) for t in range(9, 120, 10))
    ),
}


def rows_of(losses):
    return [{"step": t, "loss": loss} for t, loss in enumerate(losses.tolist())]
