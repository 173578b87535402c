"""Quantities with two parts, of which the larger now need not be the larger for ever.

The gap and the angle each have a part from inside the supports' span and a part from outside. The
two decay at different rates, and both are measured. While the smaller is gaining, a verdict stands
only if that part alone would get the same one. And while one is taking over from the other, an
upper bound holds if it holds for each.
"""

from collections.abc import Sequence
from dataclasses import replace

from asymptotics.predict.claims.base import Kind
from verify.judge.decision import RESOLUTIONS, ClauseTest, Decision
from verify.judge.ratios import Ratios
from verify.judge.trends import Trend, behaviour_of
from verify.schema.verdicts import Verdict


def by_parts(
    test: ClauseTest, whole: Ratios, parts: Sequence[Ratios], decision: Decision
) -> Decision:
    """The decision on the whole, revised in the light of its parts over the same prediction."""
    if decision.verdict is Verdict.INCONCLUSIVE:
        upper_bound = test.kind in (Kind.BIG_O, Kind.LITTLE_O)
        if upper_bound and all(test.decide(part).verdict is Verdict.CONFIRMED for part in parts):
            reason = "it holds for the part outside the supports' span, and for the part inside"
            return Decision(Verdict.CONFIRMED, reason)
        return decision
    smaller = min(parts, key=lambda part: part.upper[-1])
    if not _gaining(smaller, whole) or test.decide(smaller).verdict is decision.verdict:
        return decision
    reason = f"{decision.reason}, but a part of it that is still small is gaining on the rest"
    return replace(
        decision,
        verdict=Verdict.INCONCLUSIVE,
        reason=f"{reason}; a run past the point where that takes over would decide it",
        needs_log_t=whole.timeline.later(),
    )


def _gaining(part: Ratios, whole: Ratios) -> bool:
    share = replace(part, y=part.y - whole.y, noise=part.noise + whole.noise)
    curve = share.curve(share.resolved(RESOLUTIONS[0]))
    last = curve.window(2)
    if last is None or not last.y[1] - last.y[0] > last.noise.sum():
        return False
    if part.upper[-1] - whole.y[-1] < last.y[1]:  # it has fallen since it was last resolved
        return False
    return behaviour_of(curve).trend is not Trend.SETTLES
