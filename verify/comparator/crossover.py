"""A term that is small now and will take over.

The gap and the angle each have two parts: one from inside the supports' span and one from outside.
They decay at different rates, and the larger now need not be the larger for ever. Both are measured.
While the smaller is gaining, a verdict stands only if that part alone would get the same one.
"""

from collections.abc import Sequence
from dataclasses import replace

from flint import arb

from asymptotics.predict.quantities import length
from asymptotics.predict.sample import Sample
from asymptotics.problem.precision import precision
from verify.comparator.behaviour import Fate, behaviour_of
from verify.comparator.decision import RESOLUTIONS, Decision, Trial
from verify.comparator.ratios import Ratios
from verify.verdicts import Verdict

ROOTS = {"margin_gap": 1, "1-cos": 1, "angle": 2, "distance": 2}
"""The power of each observable in which the two parts add up."""


def guard(trial: Trial, ratios: Ratios, decision: Decision) -> Decision:
    observable = trial.clause.observable
    if observable not in ROOTS or decision.verdict is Verdict.INCONCLUSIVE:
        return decision
    shares = _gaining_shares(ratios, observable)
    if shares is None:
        return decision
    with precision(64):
        pairs = zip(ratios.values, shares, strict=True)
        part = [ratio * share.root(ROOTS[observable]) for ratio, share in pairs]
    if trial.decide(Ratios.of(ratios.timeline, part)).verdict is decision.verdict:
        return decision
    reason = f"{decision.reason}, but a part of {observable} that is still small is gaining on "
    return replace(
        decision,
        verdict=Verdict.INCONCLUSIVE,
        reason=reason + "the rest; a run past the point where it takes over would decide it",
        needs_log_t=ratios.timeline.later(),
    )


def _gaining_shares(ratios: Ratios, observable: str) -> Sequence[arb] | None:
    """The smaller part's share at each sample, if that share is still growing."""
    timeline = ratios.timeline
    both = [_shares(sample, observable) for sample in timeline.samples]
    side = 0 if both[-1][0].mid() < 0.5 else 1
    shares = [abs(pair[side]) for pair in both]
    smaller = Ratios.of(timeline, shares)
    curve = smaller.curve(smaller.resolved(RESOLUTIONS[0]))
    window = curve.window(2)
    if window is None or not window.y[1] - window.y[0] > window.noise.sum():
        return None
    return None if behaviour_of(curve).fate is Fate.SETTLES else shares


def _shares(sample: Sample, observable: str) -> tuple[arb, arb]:
    """Of the part from outside the supports' span, and of the rest."""
    with precision(sample.bits):
        outside = sample.off_span * sample.off_span
        if observable == "margin_gap":
            inside = (sample.norm * sample.norm - outside).sqrt()
            lost = sample.least_margin * outside / (sample.norm * inside * (sample.norm + inside))
            return lost / sample.margin_gap, 1 - lost / sample.margin_gap
        whole = length([sample.off_span, sample.across]) ** 2
        return outside / whole, sample.across * sample.across / whole
