"""Theorem 10, as restated. Under Theorem 3's hypotheses, the part of w outside the supports' span
is bounded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from asymptotics.predict.claims.base import Claim, Hypothesis, Kind, Origin
from asymptotics.predict.claims.conditions import theorem_3_holds
from asymptotics.predict.claims.off_span import log_push, off_span_of
from asymptotics.predict.claims.terms import Term, compare, number, paper
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return

    def pending(sample: Sample) -> str:
        pushed = log_push(setting, sample.least_margin.mid()) > -3
        return "rows beyond the margin still push w out of the supports' span" if pushed else ""

    present = not off_span_of(setting, samples).is_zero
    something = Hypothesis("a part of w outside the supports' span", present)
    outside = Term("|P_perp w|", r"\lVert P_\perp w \rVert", lambda sample: sample.off_span)
    bounded = replace(compare(outside, Kind.BIG_O, number(1)), pending=pending)
    hypotheses = [*theorem_3_holds(setting), something]
    yield Claim("theorem-10", Origin.PAPER, paper("Theorem 10"), hypotheses, [bounded])
