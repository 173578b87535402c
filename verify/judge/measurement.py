"""What the samples alone say of a clause. Whether that stands is for `evaluator` to say."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claim import BOUNDS, Claim, Clause, Kind
from asymptotics.predict.sample import Quantity, Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import SmallParameter, of_the_direction
from verify.judge import thresholds as th
from verify.judge.decision import ClauseTest, of_bound
from verify.judge.finding import Finding, Sides
from verify.judge.ratios import Ratios
from verify.judge.timeline import Timeline
from verify.schema.verdicts import Verdict


class Measurement:
    def __init__(self, setting: Setting, samples: Sequence[Sample], tolerance: float) -> None:
        self._setting, self._samples, self._tolerance = setting, samples, tolerance
        self._found: dict[Clause, Finding] = {}
        with precision(64):
            self.timeline = Timeline(setting, samples)

    def of(self, claim: Claim, clause: Clause) -> Finding:
        if clause not in self._found:
            every_step = clause.kind is Kind.EVERY_STEP
            whole = every_step or clause.kind in BOUNDS
            samples = self._samples if whole else self.timeline.samples
            sides = tuple(Sides.of(clause, x.reported if whole and x.drift else x) for x in samples)
            steps = self._samples[-1].monitors.get("steps_checked")
            with precision(64):
                found = (
                    _inequality(sides, steps) if every_step else self._limit(claim, clause, sides)
                )
            self._found[clause] = replace(found, claim=claim, clause=clause, points=sides)
        return self._found[clause]

    def _limit(self, claim: Claim, clause: Clause, sides: Sequence[Sides]) -> Finding:
        kind = clause.kind
        if kind is Kind.LIMIT:
            zero = Sides.of(clause, self._samples[-1]).predicted.is_zero()
            kind = Kind.LITTLE_O if zero else Kind.EQUIVALENT
        test = self.test(claim, clause, kind)
        if kind in BOUNDS:
            rooms = dict(zip(self._samples, (side.room for side in sides), strict=True))
            ratios = Ratios.of(self.timeline, [rooms[x] for x in self.timeline.samples])
            return of_bound(test.decide(ratios), sides)
        ratios = Ratios.of(self.timeline, [side.ratio for side in sides])
        found = test.decide(ratios)
        if found.verdict is Verdict.INCONCLUSIVE and kind in (Kind.BIG_O, Kind.LITTLE_O):
            found = self._by_parts(test, sides) or found
        is_open = found.verdict is Verdict.INCONCLUSIVE and found.limit is not None
        if is_open and self._drift_of(clause) > self._tolerance:
            reason = "the preconditioner is not known closely enough for this --tolerance"
            found = replace(found, reason=reason, needs_log_t=None)
        resolved = ratios.resolved(th.ROUGH)
        if not resolved or test.to_zero:
            return found
        found = replace(found, ratio=ratios.values[resolved[-1]])
        if kind is not Kind.EQUIVALENT or clause.free or found.verdict is Verdict.REFUTED:
            return found
        sharp = ratios.resolved(th.ROUGH / 20)
        onset, onset_10 = ratios.onset(sharp, 0.01), ratios.onset(sharp, 0.1)
        return replace(found, onset_log_t=onset, onset_10_log_t=onset_10)

    def _by_parts(self, test: ClauseTest, sides: Sequence[Sides]) -> Finding | None:
        """While one part is taking over from another, an upper bound holds if it holds for each."""
        timeline = self.timeline
        units = [1 if test.to_zero else side.predicted for side in sides]

        def of_part(part: Quantity) -> Finding:
            values = timeline.map(lambda x, unit: part(x) / unit, timeline.samples, units)
            return test.decide(Ratios.of(timeline, values))

        parts = (
            list(map(of_part, test.clause.left.parts)) if self._setting.rule.follows_flow else []
        )
        if not parts or any(part.verdict is not Verdict.CONFIRMED for part in parts):
            return None
        reason = "it holds for the part outside the supports' span, and for the part inside"
        return Finding(Verdict.CONFIRMED, reason, resolved=all(part.resolved for part in parts))

    def by_leading_term(
        self, claim: Claim, clause: Clause, laws: Sequence[Claim]
    ) -> Finding | None:
        """The left side times its law's leading share has the same limit beside anything, since
        that share tends to 1, and it gets there sooner. But the run must have confirmed the law so
        closely that it would have missed the leading term."""
        if clause.kind in BOUNDS or not clause.left.of_parameters or clause.leading:
            return None
        pairs = ((law, c) for law in laws for c in law.clauses if c.left is clause.left)
        law, known = next(((law, c) for law, c in pairs if c.leading), (None, None))
        if not (law and known and (leading := known.leading)):
            return None
        if (fit := self.of(law, known)).verdict is not Verdict.CONFIRMED:
            return None
        assert fit.limit is not None and fit.limit_error is not None
        with precision(self._samples[-1].bits):
            if not th.SEEN * (abs(fit.limit - 1) + fit.limit_error) < leading.share(
                self._samples[-1]
            ):
                return None
        left = replace(clause.left, of=lambda sample: known.left.of(sample) * leading.share(sample))
        uncertainty = clause.uncertainty + leading.uncertainty
        found = self.of(claim, replace(clause, left=left, uncertainty=uncertainty))
        if found.verdict is Verdict.INCONCLUSIVE:
            return None
        reason = f"{found.reason}, once the lesser terms of the law are divided out"
        plain = self.of(claim, clause)
        found = replace(found, onset_log_t=plain.onset_log_t, onset_10_log_t=plain.onset_10_log_t)
        return replace(found, reason=reason).with_evidence(plain)

    def small(self, claim: Claim, clause: Clause) -> Sequence[SmallParameter]:
        return [*claim.small, *(self._of_the_direction if clause.turns else ())]

    @cached_property
    def _of_the_direction(self) -> list[SmallParameter]:
        return list(of_the_direction(self._setting))

    def test(self, claim: Claim, clause: Clause, kind: Kind) -> ClauseTest:
        clause = replace(clause, uncertainty=clause.uncertainty + self._drift_of(clause))
        return ClauseTest(clause, kind, self._tolerance, self.small(claim, clause))

    def _drift_of(self, clause: Clause) -> float:
        """The share of its ratio that is in doubt since a preconditioner was held fixed. That is
        the same at all late times, so it moves a limit and leaves a trend alone."""
        if not (last := self._samples[-1]).drift:
            return 0
        plain, wide = (Sides.of(clause, each).ratio for each in (last, last.reported))
        share = float((wide.rad() - plain.rad()) / abs(plain.mid()))
        return min(share, 1) if share > 0 else 0


def _inequality(sides: Sequence[Sides], steps: float | None) -> Finding:
    """One step that breaks it refutes it, whatever comes after."""
    for side in sides:
        if side.measured > side.predicted:
            excess = f"{decimal(side.measured, 6)} > {decimal(side.predicted, 6)}"
            return Finding(Verdict.REFUTED, f"broken by log t = {decimal(side.log_t, 4)}: {excess}")
    if sides[-1].measured.is_nan() or sides[-1].predicted.is_nan():
        return Finding(Verdict.INCONCLUSIVE, "the run did not record this inequality")
    reason = f"holds at every step checked, up to log t = {decimal(sides[-1].log_t, 4)}"
    if steps is not None:
        reason = f"holds over the {steps:,.0f} steps really taken; later ones were bridged"
    return Finding(Verdict.CONFIRMED, reason)
