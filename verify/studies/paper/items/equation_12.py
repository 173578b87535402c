"""Equation 12: normalized GD against the best predictor of the same norm. No verdict is given."""

from collections.abc import Iterator

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Floats, decimal
from verify.run.execute import Outcome
from verify.studies.paper.evidence import Evidence, Panel, curve, observation
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run

LOSSES, EXCESS = Panel("loss, and the best at that norm (dashed)"), Panel("loss/best − 1")


def items() -> Iterator[Item]:
    runs = [
        Run("u", "generic", judged=False, optimizer="ngd", w0="0,0,0", until="10000", digits=8),
        Run("u", "iris", judged=False, optimizer="ngd", until="10000", digits=8),
    ]
    yield Item(
        "equation-12",
        "Normalized GD follows the regularization path",
        "5",
        "a remark",
        "The loss of normalized GD is close to the least loss of any predictor of the same norm.",
        ["The exponential loss, from w = 0."],
        [Examination(run, _examine) for run in runs],
        ["The equation's exact form was not recovered, so the two losses are only compared."],
    )


def least_log_loss(rows: Floats, start: Floats) -> tuple[float, float]:
    """Bounds on the least log Σ exp(−xₙ·w) over ‖w‖ ≤ ‖start‖, for separable rows.

    The function is convex, so its tangent plane at the optimiser's answer gives the lower bound.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    radius = float(np.linalg.norm(start))

    def on_sphere(v: Floats) -> tuple[float, Floats]:
        unit = v / np.linalg.norm(v)
        slope = -softmax(-radius * rows @ unit) @ rows
        across = (slope - (slope @ unit) * unit) * radius / np.linalg.norm(v)
        return logsumexp(-radius * rows @ unit), across

    best = minimize(on_sphere, start, jac=True, method="BFGS", options={"gtol": 1e-10})
    w = radius * best.x / np.linalg.norm(best.x)
    descent = softmax(-rows @ w) @ rows
    return best.fun - max(radius * np.linalg.norm(descent) - descent @ w, 0), best.fun


def _examine(run: Run, outcome: Outcome) -> Evidence:
    rows, samples = outcome.trajectory.setting.dataset.floats, outcome.trajectory.samples
    times, losses = [s.log_t for s in samples], [s.log_loss.exp() for s in samples]
    bounds = [least_log_loss(rows, sample.w.astype(float)) for sample in samples]
    best = [arb(low).union(arb(high)).exp() for low, high in bounds]
    excess = [loss / least - 1 for loss, least in zip(losses, best, strict=True)]
    curves = [
        curve(LOSSES, run.label, zip(times, losses, strict=True)),
        curve(LOSSES, run.label, zip(times, best, strict=True), "--"),
        curve(EXCESS, run.label, zip(times, excess, strict=True)),
    ]
    loss, least = decimal(losses[-1], 5), decimal(best[-1], 5)
    reason = f"the loss is {loss}, and the least at that norm is {least}"
    check = observation(run.label, "at the last step", reason, loss=loss, least_loss=least)
    return Evidence([check], curves)
