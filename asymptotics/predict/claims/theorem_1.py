"""Theorem 1, as restated. For a tight exponential tail, non-degenerate data and η < 2/β,

w = ŵ·log t + ρ, with ρ bounded.
"""

from collections.abc import Iterator, Sequence

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import facts, non_degenerate, one_layer, small_step
from asymptotics.predict.claims.terms import Term, compare, number, paper, residual
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    tail = facts(setting, "definition-1", "tight-exponential")
    hypotheses = [one_layer(setting), *tail, non_degenerate(setting), small_step(setting)]
    log_t = Term("log(t)", r"\log t", lambda sample: sample.log_flow_time)
    bounded = compare(residual(setting, log_t), Kind.BIG_O, number(1))
    yield Claim("theorem-1", Origin.PAPER, paper("Theorem 1"), hypotheses, [bounded])
