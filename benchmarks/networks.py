"""ReLU networks: random ones against checks made in NumPy, and the time beside a PyTorch loop.

python benchmarks/networks.py random [FIRST LAST [JOBS]]
python benchmarks/networks.py speed
"""

import sys
import time
from collections import Counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed

import verify

TIMEOUT = 60
NEURONS_TRIED = 20_000


def network(seed: int) -> dict[str, Any]:
    """Gaussian points with random labels, and the default start of `torch.nn.Linear`. The last
    column of W1 is its bias, and the later layers have none."""
    random = np.random.default_rng(seed)
    n, d, width = (int(random.integers(*ends)) for ends in ((4, 11), (2, 4), (4, 11)))
    data = random.normal(size=(n, d)).round(2), np.r_[1, -1, random.choice([-1, 1], n - 2)]
    sizes, start = [d + 1, *[width] * (1 + (seed % 3 == 2)), 1], {}
    for k in range(1, len(sizes)):
        entries = random.uniform(-1, 1, (sizes[k], sizes[k - 1]))
        start[f"W{k}"] = (entries / (sizes[k - 1] - (k == 1)) ** 0.5).round(4)
    options = {"model": "relu", "depth": len(start), "width": width, "start": start}
    return {"data": data, "classes": "1,-1", "bias": True, **options}


def is_wrong(run: dict[str, Any], x: np.ndarray, y: np.ndarray) -> bool:
    """A law is refuted, the limit lacks its margin, or a random neuron beats the bound."""
    if any(claim["verdict"] == "refuted" for claim in run["claims"]):
        return True
    if not (limit := run["limit"])["gamma"]:
        return False
    first, *later = (np.array(each, float) for each in limit["direction"].values())
    x = np.c_[x, np.ones(len(x))]
    scores = first @ x.T
    for layer in later:
        scores = layer @ np.maximum(scores, 0)
    rows, p = np.array(limit["support_rows"]) - 1, np.array(limit["dual"], float)
    neurons = np.random.default_rng(0).normal(size=(NEURONS_TRIED, x.shape[1]))
    pulls = np.maximum(neurons @ x[rows].T, 0) @ (p * y[rows]) / np.linalg.norm(neurons, axis=1)
    is_beaten = np.abs(pulls).max() / 2 > float(limit["gamma_upper"] or "inf") * (1 + 1e-3)
    return bool(is_beaten or abs((y * scores[0]).min() / float(limit["gamma"]) - 1) > 1e-9)


def trial(seed: int) -> list[str]:
    options = network(seed)
    (run,) = verify.check_loss("logistic", **options, timeout=TIMEOUT)["runs"]
    law = next(claim for claim in run["claims"] if claim["id"] == "margin-law")
    fits = float(run["final"]["min_margin"]) > 0
    facts = {
        "networks": True,
        "wrong": is_wrong(run, *options["data"]),
        "fit their data": fits,
        "reach the default horizon": float(run["final"]["log_t"]) >= 1e6,
        "are not unique": "branched_at" in run,
        "have their rate decided": law["verdict"] == "confirmed",
    }
    print(
        seed, run["limit"]["kind"], *map(int, facts.values()), law["reason"][:90], file=sys.stderr
    )
    return [f"{options['depth']} layers: {name}" for name, holds in facts.items() if holds]


def ring(n: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(1).normal(size=(n, 2))
    y = np.where(np.linalg.norm(x, axis=1) < 1.1, 1, -1)
    return (x * np.where(y > 0, 0.7, 1.3)[:, None]).round(2), y


def seconds_of_pytorch(steps: int = 5000) -> float:
    """For a million steps of 20 neurons on 100 points."""
    import torch
    from torch import nn

    x, y = map(torch.tensor, ring(100))
    model = nn.Sequential(nn.Linear(2, 20), nn.ReLU(), nn.Linear(20, 1, bias=False)).double()
    rule, began = torch.optim.SGD(model.parameters(), 1e-3), time.perf_counter()
    for _ in range(steps):
        rule.zero_grad()
        nn.functional.softplus(-y * model(x)[:, 0]).sum().backward()
        rule.step()
    return (time.perf_counter() - began) * 1e6 / steps


def speed() -> None:
    def seconds(function: Any, points: int = 100, width: int = 20, **options: Any) -> float:
        began = time.perf_counter()
        (run,) = function(
            loss="logistic", data=ring(points), bias=True, model="relu", width=width, **options
        )["runs"]
        ended = "ran out of time" if run["timed_out"] else "ended"
        print(f"{width} neurons on {points} points: {ended} at log t = {run['final']['log_t']}")
        return time.perf_counter() - began

    seconds(verify.simulate, until=10)
    peer, whole = seconds_of_pytorch(), seconds(verify.check_loss)
    print(
        f"A whole check: {whole:.0f} s, {whole / peer:.2f} of PyTorch's million steps", flush=True
    )
    steps = 20 * seconds(verify.simulate, until=50_000)
    print(f"Real steps: {peer / steps:.0f} times as fast as PyTorch's", flush=True)
    base = seconds(verify.check_loss, log_until=1e6)  # a run is otherwise extended as it needs
    for name, larger in (("points", {"points": 1000}), ("neurons", {"width": 200})):
        ratio = seconds(verify.check_loss, **larger, log_until=1e6, timeout=30 * base) / base
        print(f"Ten times the {name}, to log t = 1e6: {ratio:.1f} times the time", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["speed"]:
        speed()
    else:
        first, last, jobs = [*map(int, sys.argv[2:]), *(200, 499, 2)[len(sys.argv[2:]) :]]
        found = Parallel(jobs)(delayed(trial)(seed) for seed in range(first, last + 1))
        for name, count in sorted(Counter(fact for each in found for fact in each).items()):
            print(f"{count:4} {name}")
