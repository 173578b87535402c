"""Writes networks.json: models trained by PyTorch's autograd and `torch.optim`, in float64.

    pip install torch && python tests/reference/make_networks.py

It does not import this project. Each case has the options of `verify.simulate` that mean the same.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, leaky_relu, softplus
from torch.optim import SGD, Adagrad, Adam

STEPS = 1000
POINTS = [[2, 0.3], [1.1, -0.9], [-0.4, 1.5], [-1.2, 0.8], [-0.7, -1.3], [-1.9, -0.6]]
LABELS = {"two": [1, 1, 1, 0, 0, 0], "crossed": [1, 0, 0, 0, 1, 1], "three": [0, 0, 1, 1, 2, 2]}
MAKERS = {"gd": SGD, "heavy-ball": partial(SGD, momentum=0.9), "adam": Adam, "adagrad": Adagrad}


def drawn(**shapes):
    generator = np.random.default_rng(0)
    return {name: generator.normal(0, 0.6, shape).round(3) for name, shape in shapes.items()}


def trained(labels, score, start, is_default_start=False, **options):
    """`score` is of one point. The first class of two has the label +1."""
    x, y = torch.tensor(POINTS, dtype=torch.float64), torch.tensor(LABELS[labels])
    parameters = {name: torch.tensor(value, requires_grad=True) for name, value in start.items()}
    rule = MAKERS[options["optimizer"]](parameters.values(), lr=options["step"])
    size, signs = options.get("batch", len(y)), (2 * y - 1).double()
    scales = torch.tensor([options.get("class_scale", {}).get(str(k), 1) for k in LABELS[labels]])
    for t in range(STEPS):
        batch = torch.arange(t * size, (t + 1) * size) % len(y)
        scores = torch.stack([score(x=x[k], y=signs[k], **parameters) * scales[k] for k in batch])
        if labels == "three":
            total = cross_entropy(scores, y[batch], reduction="sum")
        else:
            total = softplus(-signs[batch] * scores.ravel(), threshold=700).sum()
        rule.zero_grad()
        (total / size if options.get("mean") else total).backward()
        rule.step()
    if not is_default_start:
        options["start"] = {name: value.tolist() for name, value in start.items()}
    options |= {"until": STEPS, "classes": "all" if labels == "three" else "1,0"}
    found = {name: value.tolist() for name, value in parameters.items()}
    return {"y": LABELS[labels], "options": options, "parameters": found}


def diagonal(labels, depth, scale, **options):
    start = dict.fromkeys("uv", np.full((3, 2) if labels == "three" else 2, float(scale)))
    options |= {"model": "diagonal", "depth": depth, "init_scale": scale}
    return trained(labels, lambda x, y, u, v: (u**depth - v**depth) @ x, start, True, **options)


def circular(x, kernel):
    return torch.fft.ifft(torch.fft.fft(x) * torch.fft.fft(kernel)).real


def cases():
    yield diagonal("two", 2, 0.1, optimizer="gd", step=0.01)
    yield diagonal("two", 3, 1, optimizer="adagrad", step=0.05)
    yield diagonal("three", 2, 0.5, optimizer="adam", step=0.002)
    yield trained(
        "crossed",
        lambda x, y, W, b, a, c: a @ torch.tanh(W @ x + b) + c,
        drawn(a=5, W=(5, 2), b=5, c=()),
        model="a @ tanh(W @ x + b) + c",
        optimizer="heavy-ball",
        step=0.01,
        class_scale={"1": 2, "0": 0.5},
    )
    yield trained(
        "three",
        lambda x, y, A, B, C: C @ leaky_relu(B @ torch.relu(A @ x), 0.2),
        drawn(C=(3, 4), B=(4, 6), A=(6, 2)),
        model="h = relu(A @ x); C @ leaky_relu(B @ h, 0.2)",
        optimizer="adam",
        step=0.001,
        batch=4,
        order="cyclic",
        mean=True,
    )
    yield trained(
        "two",
        lambda x, y, w: w @ x - 0.1 * y * w.norm(),
        drawn(w=2),
        model="w @ x - r*y*norm(w)",
        values={"r": 0.1},
        optimizer="gd",
        step=0.1,
    )
    yield trained(
        "three",
        lambda x, y, W1, W2: W2 @ W1 @ x,
        drawn(W1=(3, 2), W2=(3, 3)),
        depth=2,
        optimizer="gd",
        step=0.02,
    )
    yield trained(
        "two",
        lambda x, y, w1, w2, w3: w3 @ circular(circular(x, w1), w2),
        drawn(w1=2, w2=2, w3=2),
        model="convolution",
        depth=3,
        optimizer="gd",
        step=0.02,
    )
    yield trained(
        "crossed",
        lambda x, y, a, W: a @ (W @ x) ** 2,
        drawn(a=4, W=(4, 2)),
        model="a @ (W @ x)**2",
        optimizer="gd",
        step=0.002,
    )


if __name__ == "__main__":
    lines = ",\n".join(map(json.dumps, cases()))
    head = f'"torch": "{torch.__version__}",\n"X": {json.dumps(POINTS)}'
    Path(__file__).with_name("networks.json").write_text(f'{{{head},\n"cases": [\n{lines}\n]}}\n')
