"""The limits of mirror descent, the adaptive rules, SAM and Muon."""

from collections.abc import Iterator
from functools import partial

from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import claim, proved
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, logistic, separable

SUN = Source(
    "sun-2022",
    "Sun, Ahn, Thrampoulidis and Azizan",
    "Mirror Descent Maximizes Generalized Margin and Can Be Implemented Efficiently",
    "arXiv 2205.12808",
)
QIAN = Source(
    "qian-2019",
    "Qian and Qian",
    "The Implicit Bias of AdaGrad on Separable Data",
    "NeurIPS 2019",
)
WANG = Source(
    "wang-2020",
    "Wang, Meng, Chen and Liu",
    "The Implicit Bias for Adaptive Optimization Algorithms on Homogeneous Neural Networks",
    "arXiv 2012.06244",
)
SAM = Source(
    "moon-2026",
    "Moon, Si and Yun",
    "Minor First, Major Last: A Depth-Induced Implicit Bias of Sharpness-Aware Minimization",
    "ICLR 2026, arXiv 2603.08290",
)
XIE = Source(
    "xie-li-2024",
    "Xie and Li",
    "Implicit Bias of AdamW: ℓ∞ Norm Constrained Optimization",
    "arXiv 2404.04454",
)
WU = Source("wu-muon", "Wu, Mansouri and Zhu", "From Spectral to Frobenius", "a preprint")
ONE_POINT = DataFile.of("one-point-in-the-quadrant", [[3, 1]], [1])
CONDITIONS = logistic, separable
_run = partial(Run, "logistic")


def items() -> Iterator[Item]:
    yield SUN.item(
        "Limit",
        "Mirror descent reaches the max margin of its norm",
        "With the potential ‖w‖ₚᵖ/p, the direction of w tends to that of the ℓp max margin.",
        CONDITIONS,
        [
            claim(_run("generic", optimizer="mirror", norm=p), "limit-direction", status="proved")
            for p in ("l1.5", "l3")
        ],
    )
    on_one = _run(ONE_POINT, optimizer="adagrad", eps="0", step="1")
    yield QIAN.item(
        "Limit",
        "AdaGrad reaches the max margin in the norm of its preconditioner",
        "The direction of w tends to the max margin in the norm of the final preconditioner. With "
        "ε = 0, on one point in the open first quadrant, that is the direction (1, 1).",
        CONDITIONS,
        [
            claim(
                _run("generic", optimizer="adagrad", step="0.5"), "limit-direction", status="proved"
            ),
            *proved(on_one, "angle -> pi/4 - atan(1/3)"),
        ],
    )
    euclidean = {
        WANG: ("RMSProp", "With ε > 0", _run("generic", optimizer="rmsprop")),
        SAM: ("SAM", "On a linear model", _run("generic", optimizer="sam")),
        WU: (
            "Muon with Newton–Schulz steps",
            "With ε > 0, two classes and small steps",
            _run("generic", optimizer="muon", polar="newton-schulz", step="0.01", schedule="1"),
        ),
    }
    for source, (rule, given, run) in euclidean.items():
        yield source.item(
            "Euclidean limit",
            f"{rule} reaches the Euclidean max margin",
            f"{given}, the direction of w tends to that of ŵ.",
            CONDITIONS,
            [claim(run, "limit-direction", status="proved")],
        )
    decayed = _run(
        "generic",
        optimizer="adamw",
        weight_decay="0.5",
        step="0.01",
        eps="0.1",
    )
    yield XIE.item(
        "Bound",
        "AdamW keeps w within a box",
        "If AdamW converges, with β₁ ≤ β₂ and steps that do not rise, its limit has ‖w‖∞ ≤ 1/λ.",
        CONDITIONS,
        [
            claim(decayed, "minimiser"),
            *proved(decayed, "norm(w, inf) <= 2"),
        ],
        [
            "The source has ε = 0, and shows more: the limit is a KKT point of the loss in that "
            "box. Here ε = 0.1, which turns the box into a barrier."
        ],
    )
