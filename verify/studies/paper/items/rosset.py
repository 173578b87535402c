"""Rosset's condition, measured at the least margin of a run, which grows without bound."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from flint import arb

from asymptotics.numerics.precision import ball
from asymptotics.predict.claim import Clause, Kind, compare, number
from asymptotics.predict.hypotheses import ASSUMPTION_1
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from verify.studies.paper.examine import law
from verify.studies.paper.item import PROVED, Examination, Item
from verify.studies.paper.run import LOG_CUBED, LOGISTIC_ON_IRIS, POLYNOMIAL, ROOT, SQUARE, Run

SHRUNK = Fraction(9, 10)


def items() -> Iterator[Item]:
    tails = (SQUARE, LOGISTIC_ON_IRIS, ROOT, LOG_CUBED)
    yield Item(
        "rosset",
        "Assumption 1 implies Rosset's condition",
        "A",
        PROVED,
        "Equation 13: ℓ((1−ε)u)/ℓ(u) → ∞ as u → ∞, for every ε > 0.",
        [ASSUMPTION_1.stated],
        [
            *map(condition_holds, tails),
            law(POLYNOMIAL, "closed form", partial(_tends_to, SHRUNK), drawn=False),
        ],
        [
            f"The reciprocal is measured, with 1 − ε = {SHRUNK} and u the run's least margin.",
            "The last row is a control. ℓ = 1/u breaks Assumption 1, and its ratio is 1 − ε.",
        ],
        aliases=["equation-13"],
    )


def condition_holds(run: Run) -> Examination:
    return law(run, "proved", partial(_tends_to, Fraction(0)), [ASSUMPTION_1], drawn=False)


def _tends_to(limit: Fraction, setting: Setting) -> Clause:
    def ratio(sample: Sample) -> arb:
        u, log_loss = sample.least_margin.mid(), setting.tail.log_loss
        return (log_loss(u) - log_loss((u * ball(SHRUNK)).mid())).exp()

    left = Side("l(u)/l((1-eps) u)", r"\frac{\ell(u)}{\ell((1-\varepsilon)u)}", ratio)
    return compare(left, Kind.LIMIT, number(ball(limit)))
