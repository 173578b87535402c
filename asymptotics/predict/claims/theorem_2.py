"""Theorem 2, as restated. Under Assumption 1, at any depth, w/‖w‖ → ŵ/‖ŵ‖."""

from collections.abc import Iterator, Sequence

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import facts
from asymptotics.predict.claims.terms import compare, number, observable, paper
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    hypotheses = facts(setting, "assumption-1")
    converges = compare(observable("distance"), Kind.LIMIT, number(0))
    yield Claim("theorem-2", Origin.PAPER, paper("Theorem 2"), hypotheses, [converges])
