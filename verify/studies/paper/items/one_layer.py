"""Theorems 1, 3 and 10 and Corollary 1: one layer and a fixed step."""

from collections.abc import Iterator

from verify.studies.paper import common
from verify.studies.paper.common import EXPONENTIAL, LOG_CUBED, LOGISTIC_ON_IRIS, ROOT, SQUARE
from verify.studies.paper.examine import claim
from verify.studies.paper.item import Item
from verify.studies.paper.run import Run

OF_THEOREM_3 = (common.SMALL_STEP, common.ASSUMPTION_1, common.ASSUMPTION_2, common.SLOPE)
LOGISTIC = Run("logistic", "generic", is_loss=True)
TAILS = (SQUARE, EXPONENTIAL, LOGISTIC_ON_IRIS, ROOT, LOG_CUBED)


def items() -> Iterator[Item]:
    yield Item(
        "theorem-1",
        "An exponential tail gives w = ŵ log t + O(1)",
        "2",
        common.PROVED,
        "w(t) = ŵ log t + ρ(t), and ρ is bounded.",
        ["−ℓ′ has a tight exponential tail.", common.NON_DEGENERATE, common.SMALL_STEP],
        [claim(run, "theorem-1") for run in (EXPONENTIAL, LOGISTIC, LOGISTIC_ON_IRIS)],
    )
    yield Item(
        "theorem-3",
        "The margin's rate for one layer",
        "3.2",
        common.PROVED,
        "If f′ → ∞, the margin gap is O(1/f⁻¹(log t)). If f′ → 0 and f is concave, it is "
        "Ω(1/log t). Where f′ tends to a constant it is O(1/log t), as in Theorem 1.",
        [*OF_THEOREM_3, common.UNEVEN],
        [
            *(claim(run, "theorem-3") for run in TAILS),
            *(claim(run, "margin-law", drawn=False) for run in TAILS),
        ],
        [
            "A bound is tested as a bound. The sharp law of each run gives the true order and its "
            "constant. Counterexamples 1 and 2 concern the two cases."
        ],
    )
    yield Item(
        "corollary-1",
        "No tail beats the order 1/log t",
        "3.2",
        common.PROVED,
        "With a fixed step the best order of the margin gap is 1/log t, and the exponential tail "
        "attains it.",
        [*OF_THEOREM_3, "A tail that does not decay too fast.", common.UNEVEN],
        [
            *(claim(run, "corollary-1") for run in TAILS),
            claim(EXPONENTIAL, "theorem-3", drawn=False),
        ],
        ["This concerns the order. Counterexample 3 concerns the constant."],
        rank=1,
    )
    yield Item(
        "theorem-10",
        "The part outside the supports' span is bounded",
        "E",
        common.PROVED,
        "The part of w that is orthogonal to the span of the supports is bounded.",
        OF_THEOREM_3,
        [claim(run, "theorem-10") for run in (SQUARE, LOGISTIC_ON_IRIS, ROOT, LOG_CUBED)],
        ["On both datasets some rows reach outside the supports' span, and push on that part."],
        rank=1,
    )
