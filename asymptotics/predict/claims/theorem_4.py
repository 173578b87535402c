"""Theorem 4, as restated. At any depth, under Assumption 2, if the supports span the data:

    f′ → ∞       gap = O(1/g)
    otherwise    gap = Θ(1/(g f′(g))), if κ > 0

If the data does not span the space, an unbalanced start leaves a gap of order g^(−2/L). That can
break the conclusion, and the run then refutes the theorem while the sharp law holds.
"""

from collections.abc import Iterator, Sequence

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import facts, supports_span_data, uneven_dual
from asymptotics.predict.claims.terms import GAP, Term, compare, level, margin_scale, paper
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    hypotheses = [*facts(setting, "assumption-1", "assumption-2"), supports_span_data(setting)]
    if setting.derivation.facts["slope-to-infinity"].holds:
        rate = Term("1/g", r"\frac{1}{g}", lambda sample: 1 / level(setting, sample).g)
        hypotheses += facts(setting, "slope-to-infinity")
        clause, tight = compare(GAP, Kind.BIG_O, rate), None
    else:
        hypotheses.append(uneven_dual(setting))
        clause, tight = compare(GAP, Kind.THETA, margin_scale(setting)), True
    yield Claim("theorem-4", Origin.PAPER, paper("Theorem 4"), hypotheses, [clause], tight)
