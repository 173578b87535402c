"""With the exponential loss, normalized and steepest steps reach their norm's max margin.

Where a theorem bounds the gap by an explicit function that tends to zero, that bound is the test:
under fixed steps the gap falls too slowly for its limit to show, and in the 1-norm and the max-norm
it jumps about. Elsewhere the gap itself must be seen to tend to zero.
"""

from collections.abc import Iterator, Sequence

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.momentum_bound import worst_gap
from asymptotics.predict.claims.stepwise_terms import (
    DECAYING,
    exponential,
    in_force,
    step_at_most_one,
)
from asymptotics.predict.claims.terms import GAP, compare, number
from asymptotics.predict.claims.theorem_5 import normalized_bound
from asymptotics.predict.claims.theorem_6 import fixed_bound, fixed_step_holds
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    name, origin = setting.training.optimizer, Origin.PAPER
    if name == "steepest":
        clause = fixed_bound(setting)
        hypotheses = [*fixed_step_holds(setting), *in_force(clause, samples)]
    elif name in (*DECAYING, "ngd-unit"):
        clause = normalized_bound(setting)
        hypotheses = [exponential(setting), step_at_most_one(setting), *in_force(clause, samples)]
    elif name in ("ngd-constant", "momentum"):
        gap = worst_gap(setting) if name == "momentum" else GAP
        clause, origin = compare(gap, Kind.LIMIT, number(0)), Origin.SHARP_LAW
        hypotheses = [exponential(setting), step_at_most_one(setting)]
    else:
        return
    yield Claim("max-margin", origin, "Limit under the exponential loss", hypotheses, [clause])
