"""Theorem 3 and Corollary 1, as restated.

For one layer, under Assumption 2, with f′ = Ω(log(u)^(1+ε)/u):

    f′ → ∞                  gap = O(1/f⁻¹(log t))     never tight: the gap is o of this
    f′ → 0 and f concave    gap = Ω(1/log t)          if κ > 0
    f′ → a constant         gap = O(1/log t)          tight if κ > 0

The corollary is that no such tail beats the exponential's order: gap = Ω(1/log t), if κ > 0.
"""

from collections.abc import Iterator, Sequence

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import facts, theorem_3_holds, uneven_dual
from asymptotics.predict.claims.terms import GAP, OVER_LOG_T, Term, compare, paper
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    common, tail = theorem_3_holds(setting), setting.derivation.facts
    no_faster = compare(GAP, Kind.OMEGA, OVER_LOG_T)
    tight: bool | None
    if tail["slope-to-infinity"].holds:
        latex = r"\frac{1}{f^{-1}(\log t)}"
        rate = Term(
            "1/f^-1(log(t))", latex, lambda s: 1 / setting.growth.inverse_f(s.log_flow_time)
        )
        case, clause = facts(setting, "slope-to-infinity"), compare(GAP, Kind.BIG_O, rate)
        tight = False
    elif tail["slope-to-zero"].holds:
        case = [*facts(setting, "slope-to-zero", "concave"), uneven_dual(setting)]
        clause, tight = no_faster, None
    else:
        case, clause = facts(setting, "slope-to-constant"), compare(GAP, Kind.BIG_O, OVER_LOG_T)
        tight = not setting.geometry.uniform
    yield Claim("theorem-3", Origin.PAPER, paper("Theorem 3"), [*common, *case], [clause], tight)
    hypotheses = [*common, uneven_dual(setting)]
    yield Claim("corollary-1", Origin.PAPER, paper("Corollary 1"), hypotheses, [no_faster])
