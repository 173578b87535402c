"""Theorems 5 to 8: the exponential loss under fixed and normalized steps, in three norms."""

from collections.abc import Iterator

from verify.studies.paper import common
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run

EXPONENTIAL = "The exponential loss, ℓ(u) = exp(−u), on separable data, from any start."
UNIT_ROWS = "Rows of dual norm at most 1; the runs rescale them."
FIXED = "A fixed step η < 1/(L(w₀)·max‖x‖²)."
EXPLICIT = (
    "The gap is not monotone, and a run that takes every step is short, so what is tested is the "
    "bound with the constants that the proof gives."
)
ANY_NORM = "Each gap is in its run's norm. A gap that is zero to rounding has no curve."
INEQUALITIES = "The three inequalities on which the proof rests are checked at every step."


def items() -> Iterator[Item]:
    normalized = [Run("u", data, optimizer="ngd") for data in ("two-point", "generic")]
    yield Item(
        "theorem-5",
        "Normalized GD has gap O(log t/√t)",
        "3.3",
        common.PROVED,
        "Under w ← w − ∇L/(L·√(t+1)), the margin gap is O(log t/√t).",
        [EXPONENTIAL, UNIT_ROWS],
        [
            *(claim(run, "theorem-5") for run in normalized),
            *(claim(run, "margin-law", drawn=False) for run in normalized),
            *_inequalities(normalized[1]),
        ],
        [EXPLICIT, INEQUALITIES, "The sharp law has no logarithm: the gap is κ/(2γ√t)."],
    )
    fixed = [common.EXPONENTIAL, Run("u", "generic", step="0.1"), Run("u", "iris", step="0.0001")]
    yield Item(
        "theorem-6",
        "GD with a fixed step has gap O(1/log t)",
        "B",
        common.PROVED,
        "Under gradient descent with a fixed step, the margin gap is O(1/log t).",
        [EXPONENTIAL, FIXED],
        [claim(run, "theorem-6") for run in fixed],
    )
    yield _in_any_norm(7, "B.2", "steepest", "Steepest descent", "O(1/log t)", FIXED)
    decaying = "The step is divided by L·√(t+1)."
    name = "Normalized steepest descent"
    yield _in_any_norm(8, "B.3", "steepest-normalized", name, "O(log t/√t)", decaying)


def _in_any_norm(
    number: int, section: str, optimizer: str, name: str, rate: str, step: str
) -> Item:
    runs = [Run("u", "generic", optimizer=optimizer, norm=norm) for norm in ("l1", "l2", "linf")]
    on_iris = [Run("u", "iris", optimizer=optimizer, norm=norm) for norm in ("l1", "linf")]
    return Item(
        f"theorem-{number}",
        f"{name} has gap {rate} in any norm",
        section,
        common.PROVED,
        f"{name} in any norm reaches that norm's max margin, and the gap is {rate}.",
        [EXPONENTIAL, UNIT_ROWS, step],
        [
            *(claim(run, f"theorem-{number}") for run in (*runs, *on_iris)),
            *(part for run in runs for part in _inequalities(run)),
        ],
        [EXPLICIT, INEQUALITIES, ANY_NORM],
    )


def _inequalities(run: Run) -> list[Examination]:
    return [
        claim(run, f"{name}-inequality", drawn=False) for name in ("gradient", "descent", "gap")
    ]
