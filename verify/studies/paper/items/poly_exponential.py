"""Theorem 11 and Table 1: the tails f = u^ν."""

from collections.abc import Iterator
from dataclasses import replace

from verify.studies.paper import common
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run

EXPONENTS = ("0.3", "0.5", "1", "1.5", "2", "3")
HYPOTHESES = ("f = u^ν with ν > 1/4.", common.NON_DEGENERATE, common.SMALL_STEP)
DATA = "generic"


def items() -> Iterator[Item]:
    runs = [_run(nu) for nu in EXPONENTS]
    yield Item(
        "theorem-11",
        "The iterate for f = u^ν",
        "J",
        common.PROVED,
        "w = g ŵ + ρ, where s = log t and g = s^(1/ν) + (1/ν)·log(ν s^(1−1/ν))·s^(1/ν−1). "
        "ρ is O(1) for ν > 1, and otherwise O(g^(1−ν)).",
        HYPOTHESES,
        [claim(run, "theorem-11") for run in runs],
    )
    yield Item(
        "table-1",
        "Rates of distance, angle and margin for f = u^ν",
        "J",
        common.PROVED,
        "The distance ‖w/‖w‖ − ŵ/‖ŵ‖‖ and the margin gap are O(log(t)^(−1/ν)) for ν > 1, and "
        "C/(ν log t) for ν ≤ 1. The angle, 1 − cos, has the squares.",
        [*HYPOTHESES, common.UNEVEN],
        [
            *(claim(run, "table-1") for run in runs),
            *(claim(run, "claim-1", drawn=False) for run in runs if run.claims),
            *(claim(run, "angle-law", drawn=False) for run in runs),
        ],
        [
            "The paper's constants were not recovered. For ν ≤ 1 the gap's is tested with the "
            "sharp law's C = γκ, and the distance's is that of the angle's sharp law.",
            "For ν > 1 the distance and the angle attain their bounds here, as w has a part "
            "outside the supports' span. The margin gap falls faster than its bound.",
        ],
        rank=1,
    )


def _run(nu: str) -> Run:
    run = Run("u**nu", DATA, values=(("nu", nu),))
    return replace(run, claims=(common.gap_law(DATA, nu),)) if float(nu) <= 1 else run
