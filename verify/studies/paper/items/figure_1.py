"""Figure 1: GD against normalized GD on sixteen points in the plane."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from asymptotics.numerics.precision import decimal
from verify.run.execute import Outcome
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, Panel, curve, observation
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run

SUPPORTS = [(0.5, 1.5), (1.5, 0.5)]
POSITIVE = [*SUPPORTS, (3, 4), (1.2, 3.1), (2.6, 1.9), (3.7, 0.8), (0.4, 3.6), (2.2, 2.9)]
NEGATIVE = [*SUPPORTS, (2.8, 1.1), (1.7, 2.4), (3.9, 2.2), (0.9, 4.1), (3.2, 2.7), (4.3, 0.3)]
"""Before they are negated."""
POINTS = np.vstack([POSITIVE, np.negative(NEGATIVE)])
DATA = DataFile.of("figure-1", POINTS / np.linalg.norm(POINTS, axis=1).max(), [1] * 8 + [-1] * 8)
STEPS, START = "100000", "1,-1"
NORM, LOSS = Panel("‖w‖"), Panel("loss")
ANGLE, GAP = Panel("angle", picture="rates"), Panel("margin gap", picture="rates")


def items() -> Iterator[Item]:
    step = f"{1 / np.linalg.norm(DATA.floats, 2) ** 2:.3g}"
    plain = Run("u", DATA, judged=False, optimizer="gd", step=step, w0=START, until=STEPS)
    normalized = replace(plain, judged=True, optimizer="ngd", step=None)
    runs = {
        "GD": plain,
        "normalized, equation 10": replace(plain, optimizer="ngd-unit"),
        "normalized, equation 11": normalized,
    }
    yield Item(
        "figure-1",
        "GD against normalized GD on a planar dataset",
        "4.1",
        "an experiment",
        "Normalized GD approaches the max margin much faster than GD, as Theorem 5 leads one to "
        "expect.",
        [
            "The supports are (0.5, 1.5) and (1.5, 0.5) and their negatives, with six more points "
            "a class further out, all rescaled to norm at most 1."
        ],
        [
            DATA.scatter,
            *(Examination(run, partial(_path, label)) for label, run in runs.items()),
            claim(normalized, "theorem-5", drawn=False),
        ],
        [
            "Chosen here: the twelve outer points, the exponential loss, the start (1, −1), and "
            f"{STEPS} steps. GD and equation 10 have η = 1/σ_max(X)² = {step}, and equation 11 has "
            "Theorem 5's η = 1.",
            "The verdict is Theorem 5's on this data; the comparison is only observed.",
            "The supports are symmetric, so κ = 0, and every method is faster here than on "
            "typical data: the terms in 1/log t and 1/√t vanish.",
        ],
    )


def _path(label: str, _: Run, outcome: Outcome) -> Evidence:
    samples = outcome.trajectory.samples
    curves = [
        curve(NORM, label, [(s.log_t, s.norm) for s in samples]),
        curve(LOSS, label, [(s.log_t, s.log_loss.exp()) for s in samples]),
        curve(ANGLE, label, [(s.log_t, s.angle) for s in samples]),
        curve(GAP, label, [(s.log_t, s.margin_gap) for s in samples]),
    ]
    gap, angle = decimal(samples[-1].margin_gap, 3), decimal(samples[-1].angle, 3)
    reason, subject = f"margin gap {gap}, angle {angle}", f"after {STEPS} steps"
    return Evidence([observation(label, subject, reason, margin_gap=gap, angle=angle)], curves)
