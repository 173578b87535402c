"""Writes optimizers.json: iterates of `torch.optim` in float64, and scikit-learn's minimisers.

    pip install torch scikit-learn && python tests/reference/make_optimizers.py

It does not import this project. Each case has the options of `verify.simulate` that mean the same.
"""

import json
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import sklearn
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cross_entropy, softplus
from torch.optim import SGD, Adagrad, Adam, AdamW, Muon, RMSprop
from torch.optim.lr_scheduler import LambdaLR

STEPS = 1000
POINTS = [[2, 0.3], [1.1, -0.9], [-0.4, 1.5], [-1.2, 0.8], [-0.7, -1.3], [-1.9, -0.6]]
MORE_FEATURES = [[1, 0], [-3, 1], [2, 1], [0, -2], [1, 3], [2, 1]]
DATA = {
    "two": ([[1, 0.2, 0.3], [0.1, 1.5, 0.2], [-2, -1.5, -0.7], [-1.5, -0.9, -0.4]], [1, 1, 0, 0]),
    "tall": (POINTS, [0, 0, 1, 1, 2, 2]),
    "wide": (np.hstack([POINTS, MORE_FEATURES]).tolist(), [0, 0, 1, 1, 2, 2]),
    "overlapping": ([*POINTS, [1.5, -0.2], [-0.9, 0.1]], [0, 0, 1, 1, 2, 2, 1, 0]),
}
LOSSES = {"logistic": lambda u: softplus(-u, threshold=700), "exp(-u)": lambda u: torch.exp(-u)}
SCHEDULES = {
    "1": lambda t: 1,
    "1/sqrt(t+1)": lambda t: (t + 1) ** -0.5,
    "Piecewise(((t+1)/100, t<100), (1, t<500), (1/10, True))": (
        lambda t: (t + 1) / 100 if t < 100 else 1 if t < 500 else 0.1
    ),
}
CONSTANT, ROOT, WARM_UP = SCHEDULES
WEIGHTS = [1, 2.5, 0.5, 3, 1, 2, 1, 4]


class Sign(torch.optim.Optimizer):
    """PyTorch has none, so this is the definition, on autograd's gradients."""

    def __init__(self, params, lr, momentum=0.0):
        super().__init__(params, {"lr": lr})
        self.momentum, self.average = momentum, 0

    @torch.no_grad()
    def step(self):
        (w,) = (group := self.param_groups[0])["params"]
        self.average = self.momentum * self.average + (1 - self.momentum) * w.grad
        w -= group["lr"] * torch.sign(self.average)


def exact_polar(matrix, *_):
    left, values, right = torch.linalg.svd(matrix, full_matrices=False)
    return (left * (values > 1e-12 * values[0])) @ right


MAKERS = {
    "gd": SGD,
    "sgd": SGD,
    "heavy-ball": partial(SGD, momentum=0.9),
    "nesterov": partial(SGD, momentum=0.9, nesterov=True),
    "adam": Adam,
    "adagrad": Adagrad,
    "adamw": AdamW,
    "rmsprop": RMSprop,
    "sign": Sign,
    "muon": partial(Muon, weight_decay=0),
}


def loss_of(w, x, y, loss, weights):
    if loss == "cross-entropy":
        return weights @ cross_entropy(x @ w.T, y, reduction="none")
    return weights @ LOSSES[loss]((2 * y - 1) * (x @ w[0]))


def trained(data, loss, optimizer, step, schedule=CONSTANT, **options):
    x, y = torch.tensor(DATA[data][0], dtype=torch.float64), torch.tensor(DATA[data][1])
    weights = torch.tensor(options.get("sample_weight", [1] * len(y)), dtype=torch.float64)
    shape = (3 if loss == "cross-entropy" else 1), x.shape[1]
    w = torch.zeros(shape, dtype=torch.float64, requires_grad=True)
    settings = "momentum", "betas", "eps", "alpha", "weight_decay"
    own = {name: options[name] for name in settings if name in options}
    rule = MAKERS[optimizer]([w], lr=step, **own)
    scheduler, size = LambdaLR(rule, SCHEDULES[schedule]), options.get("batch", len(y))
    # PyTorch's Muon casts to bfloat16, which has three digits.
    polar = patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone)
    if options.get("polar") == "exact":
        polar = patch("torch.optim._muon._zeropower_via_newtonschulz", exact_polar)
    with polar:
        for t in range(STEPS):
            batch = torch.arange(t * size, (t + 1) * size) % len(y)
            total = loss_of(w, x[batch], y[batch], loss, weights[batch])
            rule.zero_grad()
            (total / size if options.get("mean") else total).backward()
            rule.step()
            scheduler.step()
    options |= {"optimizer": optimizer, "step": step, "schedule": schedule, "until": STEPS}
    return {"data": data, "loss": loss, "options": options, "w": w.ravel().tolist()}


def penalised(data, c, **options):
    model = LogisticRegression(C=c, fit_intercept=False, solver="newton-cg", tol=1e-15)
    w = model.fit(*map(np.array, DATA[data]), options.get("sample_weight")).coef_
    options |= {"optimizer": "path", "until": c}
    loss = "logistic" if len(w) == 1 else "cross-entropy"
    return {"data": data, "loss": loss, "options": options, "w": w.ravel().tolist()}


def cases():
    two, many = partial(trained, "two", "logistic"), partial(trained, "tall", "cross-entropy")
    cyclic = {"order": "cyclic"}
    for name in ("heavy-ball", "nesterov", "adam"):
        yield two(name, 0.01)
        yield trained("two", "exp(-u)", name, 0.01, WARM_UP, sample_weight=WEIGHTS[:4])
        yield many(name, 0.02, mean=True, batch=4, **cyclic)
        yield trained("overlapping", "cross-entropy", name, 0.001, nonseparable=True)
    yield two("gd", 0.3, ROOT)
    yield two("sgd", 0.5, batch=1, **cyclic)
    yield two("sgd", 0.1, ROOT, batch=3, momentum=0.5, sample_weight=WEIGHTS[:4], **cyclic)
    yield many("sgd", 0.2, batch=2, mean=True, **cyclic)
    yield two("adam", 0.05, ROOT, eps=0)
    yield many("adam", 0.01, betas=[0.5, 0.9], eps=0.001, sample_weight=WEIGHTS[:6])
    yield two("sign", 0.1, ROOT)
    yield many("sign", 0.1, ROOT, momentum=0.9, sample_weight=WEIGHTS[:6])
    for polar in ("exact", "newton-schulz"):
        yield two("muon", 0.02, ROOT, polar=polar)
        yield many("muon", 0.02, ROOT, polar=polar)
        yield trained("wide", "cross-entropy", "muon", 0.002, polar=polar, momentum=0.8)
    yield two("adagrad", 0.1)
    yield many("adagrad", 0.05, ROOT, eps=0.01, mean=True, batch=4, **cyclic)
    yield two("rmsprop", 0.01, alpha=0.9, momentum=0.5, eps=0.01, weight_decay=0.01)
    yield many("rmsprop", 0.001)
    yield two("adamw", 0.01, ROOT)
    yield many("adamw", 0.01, weight_decay=0.2, eps=0.01)
    yield two("nesterov", 0.01, weight_decay=0.1)
    yield many("adam", 0.01, weight_decay=0.1, eps=0.1)
    yield many("muon", 0.02, ROOT, polar="exact", weight_decay=0.1)
    for c in (0.01, 1, 10000):
        yield penalised("two", c)
        yield penalised("tall", c, sample_weight=WEIGHTS[:6])
    yield penalised("overlapping", 100, nonseparable=True)


if __name__ == "__main__":
    versions = {"torch": torch.__version__, "scikit-learn": sklearn.__version__}
    lines = ",\n".join(map(json.dumps, cases()))
    head = f'"versions": {json.dumps(versions)},\n"data": {json.dumps(DATA)}'
    Path(__file__).with_name("optimizers.json").write_text(f'{{{head},\n"cases": [\n{lines}\n]}}\n')
