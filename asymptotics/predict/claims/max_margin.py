"""Where the run ends up.

A super-polynomial tail reaches the max margin. If u f′ → q > 1, the direction tends instead to the
unit v that minimises Σ (xₙ·v)^(1−q), and the gap to that of v, which on some datasets is zero.
"""

from collections.abc import Iterator, Sequence

from flint import arb

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import laws_hold
from asymptotics.predict.claims.polynomial import KNOWN_TO, polynomial_limit
from asymptotics.predict.claims.terms import ANGLE, GAP, Term, compare, number
from asymptotics.predict.quantities import length
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    gap, target, turn = GAP, number(0), ANGLE
    source, note = "Limit of a super-polynomial tail", "The run reaches the max margin."
    if setting.derivation.kind == "polynomial":
        limit, source = polynomial_limit(setting), "Limit of a polynomial tail"
        latex = r"\left\lVert w/\lVert w \rVert - v \right\rVert"
        turn = Term("|w/|w| - v|", latex, lambda s: length(s.w / s.norm - limit.direction))
        if limit.gap.contains(0):
            gap = Term(GAP.text, GAP.latex, lambda sample: sample.margin_gap + arb(0, KNOWN_TO))
            note = "The run reaches the max margin on this dataset, though not on every one."
        else:
            target, note = number(limit.gap), "The run does not reach the max margin."
    hypotheses = laws_hold(setting, samples)
    ending = [compare(gap, Kind.LIMIT, target)]
    note = note if all(hypothesis.holds for hypothesis in hypotheses) else ""
    yield Claim("max-margin", Origin.SHARP_LAW, source, hypotheses, ending, note=note)
    direction = [compare(turn, Kind.LIMIT, number(0))]
    yield Claim("limit-direction", Origin.SHARP_LAW, source, hypotheses, direction)
