"""Theorem 13: the iterate on any separable data, with a term for each level of supports."""

from functools import partial

from asymptotics.numerics.precision import ball_length
from asymptotics.predict.claim import Clause, Kind, compare, number
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import law
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.items.soudry_2018.setting import (
    DESCENT,
    SOURCE,
    TIGHT_TAIL,
    on_exponential,
    on_logistic,
    residual,
)
from verify.studies.paper.run import Run

THEOREM_13 = (*DESCENT, *TIGHT_TAIL)
TWO_LEVELS = DataFile.of_rows("two-levels", [[1, 0], [1, 1]])
THREE_LEVELS = DataFile.of_rows("three-levels", [[1, 0, 0], [1, 1, 0], [1, 1, 1]])
WIDE = DataFile.of_rows(
    "two-levels-wide",
    [[1, 0, 0, 0], [0, 2, 0, 0], [0.5, 1, 1, 0], [2, -2, 0.5, 1], [2, 1, -1, 0.5]],
)
RUNS = (
    on_exponential(TWO_LEVELS, step="0.25"),
    on_logistic(WIDE, log_until="1e12"),
    on_logistic(THREE_LEVELS, log_until="1e12"),
)


def item() -> Item:
    return SOURCE.item(
        "Theorem 13",
        "Degenerate data adds iterated logarithms",
        "w(t) = ŵ₁ log t + ŵ₂ log log t + … + ŵ_M log^(M)(t) + ρ_M(t), and ρ_M is bounded. ŵ₁ = ŵ. "
        "Each later ŵₘ is the max-margin vector of the previous level's supports with α = 0, "
        "projected off those with α > 0.",
        THEOREM_13,
        [part for run in RUNS for part in needs_every_level(run)],
        [
            "ρₘ is w less the first m terms. The first check of each run is the theorem. The "
            "second shows that its last term is needed: without it, the residual is unbounded.",
            "The checks are on exp(‖ρ‖), which is bounded exactly when ρ is. The comparator "
            "recognises growth like a power of log t or of log log t. A missing term "
            "log log log t is slower than both, and its exponential is such a power.",
            "M is 2, 2 and 3. In runs 1 and 3, ŵₘ is the m-th unit vector. Run 2 has two "
            "supports with α > 0 and two with α = 0, in four dimensions.",
            "Runs 2 and 3 go to log t = 1e12, as their residuals have not settled by the default "
            "1e6. Run 3 is the weakest evidence: log log log t is only 3.3 at its end, and the "
            "limit of its residual has a wide error. Four levels are not tested.",
        ],
    )


def needs_every_level(run: Run) -> list[Examination]:
    return [
        law(run, "proved", partial(bounded, 0), THEOREM_13),
        law(run, "derived", partial(unbounded, 1), THEOREM_13),
    ]


def bounded(left_out: int, setting: Setting) -> Clause:
    """Of the residual when the last `left_out` levels are not subtracted."""
    return compare(_exp_residual(setting, left_out, 1), Kind.BIG_O, number(1))


def unbounded(left_out: int, setting: Setting) -> Clause:
    return compare(_exp_residual(setting, left_out, -1), Kind.LIMIT, number(0))


def _exp_residual(setting: Setting, left_out: int, sign: int) -> Side:
    levels, minus = len(setting.geometry.levels) - left_out, "-" if sign < 0 else ""
    index = f"M-{left_out}" if left_out else "M"
    return Side(
        f"exp({minus}|rho[{index}]|)",
        rf"e^{{{minus}\lVert \rho_{{{index}}} \rVert}}",
        lambda sample: (sign * ball_length(residual(setting, sample, levels))).exp(),
    )
