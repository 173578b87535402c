"""Theorem 9, as restated. At any depth, under Assumptions 1 and 2, on non-degenerate data,

w = g·ŵ + ρ, with ρ = o(g), and the part of ρ inside the supports' span is O(1/f′(g)).
"""

from collections.abc import Iterator, Sequence

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import facts, non_degenerate
from asymptotics.predict.claims.terms import (
    Term,
    compare,
    growth,
    level,
    paper,
    residual,
    residual_in_span,
)
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    hypotheses = [*facts(setting, "assumption-1", "assumption-2"), non_degenerate(setting)]
    g = growth(setting)
    width = Term("1/f'(g)", r"\frac{1}{f'(g)}", lambda sample: 1 / level(setting, sample).slope)
    clauses = [
        compare(residual_in_span(setting, g), Kind.BIG_O, width),
        compare(residual(setting, g), Kind.LITTLE_O, g),
    ]
    yield Claim("theorem-9", Origin.PAPER, paper("Theorem 9"), hypotheses, clauses)
