"""Rosset's condition, measured at the least margin of a run, which grows without bound."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from flint import arb

from asymptotics.numerics.precision import ball
from asymptotics.predict.claims.base import Clause, Kind
from asymptotics.predict.claims.conditions import facts
from asymptotics.predict.claims.terms import compare, number
from asymptotics.predict.quantities import Term
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from verify.studies.paper import common
from verify.studies.paper.examine import law
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run

SHRUNK = Fraction(9, 10)


def items() -> Iterator[Item]:
    tails = (common.SQUARE, common.LOGISTIC_ON_IRIS, common.ROOT, common.LOG_CUBED)
    yield Item(
        "rosset",
        "Assumption 1 implies Rosset's condition",
        "A",
        common.PROVED,
        "Equation 13: ℓ((1−ε)u)/ℓ(u) → ∞ as u → ∞, for every ε > 0.",
        [common.ASSUMPTION_1],
        [
            *map(condition_holds, tails),
            law(common.POLYNOMIAL, "closed form", partial(_tends_to, SHRUNK), drawn=False),
        ],
        [
            f"The reciprocal is measured, with 1 − ε = {SHRUNK} and u the run's least margin.",
            "The last row is a control. ℓ = 1/u breaks Assumption 1, and its ratio is 1 − ε.",
        ],
        aliases=["equation-13"],
    )


def condition_holds(run: Run) -> Examination:
    clause = partial(_tends_to, Fraction(0))
    return law(run, "proved", clause, lambda setting: facts(setting, "assumption-1"), drawn=False)


def _tends_to(limit: Fraction, setting: Setting) -> Clause:
    def ratio(sample: Sample) -> arb:
        u, log_loss = sample.least_margin.mid(), setting.tail.log_loss
        return (log_loss(u) - log_loss((u * ball(SHRUNK)).mid())).exp()

    left = Term("l(u)/l((1-eps) u)", r"\frac{\ell(u)}{\ell((1-\varepsilon)u)}", ratio)
    return compare(left, Kind.LIMIT, number(ball(limit)))
