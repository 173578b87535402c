"""The theorems, with the runs that test each. Their statements are those of `predict.theorems`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from asymptotics.predict.hypotheses import uneven_dual
from asymptotics.predict.theorem import Theorem
from asymptotics.predict.theorems.theorem_1 import Theorem1
from asymptotics.predict.theorems.theorem_2 import Theorem2
from asymptotics.predict.theorems.theorem_3 import Corollary1, Theorem3
from asymptotics.predict.theorems.theorem_4 import Theorem4
from asymptotics.predict.theorems.theorem_5 import Theorem5, Theorem8
from asymptotics.predict.theorems.theorem_6 import Theorem6, Theorem7
from asymptotics.predict.theorems.theorem_9 import Theorem9
from asymptotics.predict.theorems.theorem_10 import Theorem10
from asymptotics.predict.theorems.theorem_11 import Table1, Theorem11
from verify.schema.verdicts import Verdict
from verify.studies.paper.closed_form import agrees_with_flint
from verify.studies.paper.datasets import iris_points
from verify.studies.paper.examine import claim
from verify.studies.paper.item import PROVED, Examination, Item
from verify.studies.paper.run import (
    EXPONENTIAL,
    LOG_CUBED,
    LOGISTIC_ON_IRIS,
    ROOT,
    SQUARE,
    Run,
    gap_law,
)

RECONSTRUCTED = "a reconstruction from the remarks around it, as its statement was not at hand"
LOGISTIC = Run("logistic", "generic")
TAILS = (SQUARE, EXPONENTIAL, LOGISTIC_ON_IRIS, ROOT, LOG_CUBED)


def _item(
    theorem: Theorem,
    title: str,
    section: str,
    runs: Sequence[Run],
    notes: Sequence[str] = (),
    *,
    more: Sequence[Examination] = (),
    also: Sequence[str] = (),
    rank: int = 0,
) -> Item:
    """The theorem on these runs, with its own statement and conditions. `more` are other checks,
    and the hypotheses `also` hold for only some of its cases."""
    hypotheses = [*(condition.stated for condition in theorem.conditions), *also]
    status = RECONSTRUCTED if theorem.reconstructed else PROVED
    parts = [*(claim(run, theorem.id) for run in runs), *more]
    return Item(theorem.id, title, section, status, theorem.summary, hypotheses, parts, notes, rank)


def _undrawn(claim_id: str, runs: Sequence[Run]) -> list[Examination]:
    return [claim(run, claim_id, drawn=False) for run in runs]


def _one_layer() -> Iterator[Item]:
    yield _item(
        Theorem1(),
        "An exponential tail gives w = ŵ log t + O(1)",
        "2",
        [EXPONENTIAL, LOGISTIC, LOGISTIC_ON_IRIS],
    )
    yield _item(
        Theorem3(),
        "The margin's rate for one layer",
        "3.2",
        TAILS,
        [
            "A bound is tested as a bound. The sharp law of each run gives the true order and its "
            "constant. Counterexamples 1 and 2 concern the two cases."
        ],
        more=_undrawn("margin-law", TAILS),
        also=[uneven_dual.stated],
    )
    yield _item(
        Corollary1(),
        "No tail beats the order 1/log t",
        "3.2",
        TAILS,
        ["This concerns the order. The item counterexample-3 concerns the constant."],
        more=_undrawn("theorem-3", [EXPONENTIAL]),
        rank=1,
        also=["A tail that does not decay too fast."],
    )
    yield _item(
        Theorem10(),
        "The part outside the supports' span is bounded",
        "E",
        [SQUARE, LOGISTIC_ON_IRIS, ROOT, LOG_CUBED],
        ["On both datasets some rows reach outside the supports' span, and push on that part."],
        rank=1,
    )


ON_TWO_POINTS = [
    Run(f, "two-point", depth=depth)
    for depth, f in ((2, "sqrt(u)"), (3, "u**2"), (4, "u"), (5, "u"), (6, "u"))
]
ON_IRIS = [Run("logistic", "iris", depth=depth) for depth in (2, 4)]
START = (
    "The layers are real matrices of width 3, from an unbalanced Gaussian start with seed 0. "
    "The paper assumes that the loss tends to 0 and that the directions converge; here that is "
    "measured."
)


def _deep() -> Iterator[Item]:
    on_two_columns = Run("u", iris_points("iris-2", range(100), [1, 2]), depth=3)
    deep = [*ON_TWO_POINTS, *ON_IRIS]
    yield _item(
        Theorem2(),
        "Super-polynomial tails reach the max margin, at any depth",
        "3.1",
        [SQUARE, ROOT, *deep],
        [START, "Example H.1 shows a polynomial tail that does not reach it."],
    )
    spanning = [*ON_TWO_POINTS, on_two_columns]
    yield _item(
        Theorem4(),
        "The margin's rate at depth L, as reconstructed",
        "3.2",
        spanning,
        [
            START,
            "The supports of iris do not span it, so the theorem is tested on two of its columns, "
            "sepal width and petal length, and on all four only the sharp law is.",
            "Here the data spans the whole space. Counterexample 4 concerns data that does not.",
        ],
        more=[
            claim(ON_IRIS[0], "theorem-4", Verdict.NOT_APPLICABLE),
            *_undrawn("margin-law", [*spanning, *ON_IRIS]),
        ],
        rank=2,
        also=[uneven_dual.stated],
    )
    yield _item(Theorem9(), "The iterate at depth L", "E", [SQUARE, *deep], [START])


EXPONENTS = ("0.3", "0.5", "1", "1.5", "2", "3")
DATA = "generic"


def _poly_exponential() -> Iterator[Item]:
    runs = [_run(nu) for nu in EXPONENTS]
    with_law = [run for run in runs if run.claims]
    in_flint = list(map(agrees_with_flint, runs))
    yield _item(Theorem11(), "The iterate for f = u^ν", "J", runs, more=in_flint)
    yield _item(
        Table1(),
        "Rates of distance, angle and margin for f = u^ν",
        "J",
        runs,
        [
            "The paper's constants were not recovered. For ν ≤ 1 the gap's is tested with the "
            "sharp law's C = γκ, and the distance's is that of the angle's sharp law.",
            "For ν > 1 the distance and the angle attain their bounds here, as w has a part "
            "outside the supports' span. The margin gap falls faster than its bound.",
        ],
        more=[*_undrawn("claim-1", with_law), *_undrawn("angle-law", runs), *in_flint],
        rank=1,
        also=[uneven_dual.stated],
    )


def _run(nu: str) -> Run:
    run = Run("u**nu", DATA, values=(("nu", nu),), arithmetic="mpmath")
    return replace(run, claims=(gap_law(DATA, nu),)) if float(nu) <= 1 else run


UNIT_ROWS = "Rows of dual norm at most 1; the runs rescale them."
EXPLICIT = (
    "The gap is not monotone, and a run that takes every step is short, so what is tested is the "
    "bound with the constants that the proof gives."
)
ANY_NORM = "Each gap is in its run's norm. A gap that is zero to rounding has no curve."
INEQUALITIES = "The three inequalities on which the proof rests are checked at every step."


def _steps() -> Iterator[Item]:
    normalized = [Run("u", data, optimizer="ngd") for data in ("two-point", "generic")]
    yield _item(
        Theorem5(),
        "Normalized GD has gap O(log t/√t)",
        "3.3",
        normalized,
        [EXPLICIT, INEQUALITIES, "The sharp law has no logarithm: the gap is κ/(2γ√t)."],
        more=[*_undrawn("margin-law", normalized), *_inequalities(normalized[1])],
        also=[UNIT_ROWS],
    )
    fixed = [EXPONENTIAL, Run("u", "generic", step="0.1"), Run("u", "iris", step="0.0001")]
    yield _item(Theorem6(), "GD with a fixed step has gap O(1/log t)", "B", fixed)
    yield _in_any_norm(Theorem7(), "B.2", "steepest", "Steepest descent has gap O(1/log t)")
    title = "Normalized steepest descent has gap O(log t/√t)"
    decaying = "The step is divided by L·√(t+1)."
    yield _in_any_norm(Theorem8(), "B.3", "steepest-normalized", title, decaying)


def _in_any_norm(theorem: Theorem, section: str, optimizer: str, title: str, *also: str) -> Item:
    runs = [Run("u", "generic", optimizer=optimizer, norm=norm) for norm in ("l1", "l2", "linf")]
    on_iris = [Run("u", "iris", optimizer=optimizer, norm=norm) for norm in ("l1", "linf")]
    more = [part for run in runs for part in _inequalities(run)]
    title, notes = f"{title} in any norm", [EXPLICIT, INEQUALITIES, ANY_NORM]
    return _item(theorem, title, section, runs + on_iris, notes, more=more, also=[UNIT_ROWS, *also])


def _inequalities(run: Run) -> list[Examination]:
    return [
        claim(run, f"{name}-inequality", drawn=False) for name in ("gradient", "descent", "gap")
    ]


def items() -> Iterator[Item]:
    yield from (*_one_layer(), *_deep(), *_poly_exponential(), *_steps())
