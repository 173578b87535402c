"""The verdict on one claim, with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from flint import arb

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claim import BOUNDS, Claim, Clause, Kind
from asymptotics.predict.sample import Sample
from verify.schema.proofs import ProofRecord
from verify.schema.verdicts import SoFar, Verdict, worst


@dataclass(frozen=True)
class Sides:
    """A clause's two sides at one sample."""

    log_t: arb
    measured: arb
    predicted: arb
    ratio: arb
    """Against a limit of zero, the measured value itself."""
    room: arb
    """For a bound: by how much it holds, over the size of the two sides."""

    @classmethod
    def of(cls, clause: Clause, sample: Sample) -> "Sides":
        with precision(sample.bits):
            measured, predicted = clause.left.of(sample), clause.right.of(sample)
            to_zero = clause.kind is Kind.LIMIT and predicted.is_zero()
            ratio, room = measured / (1 if to_zero else predicted), arb.nan()
            if clause.kind in BOUNDS:
                room = (predicted - measured) * (1 if clause.kind is Kind.AT_MOST else -1)
                room = room if room.is_zero() else room / (abs(measured) + abs(predicted))
            return cls(sample.log_t, measured, predicted, ratio, room)


@dataclass(frozen=True)
class Finding:
    """The figures are those of `clause`, which decided the verdict."""

    verdict: Verdict
    reason: str
    limit: arb | None = None
    """The ratio's extrapolated limit."""
    limit_error: arb | None = None
    needs_log_t: float | None = None
    """If inconclusive and more time would help: the horizon to try next."""
    needs_digits: bool = False
    """If inconclusive: whether more digits would help."""
    resolved: bool = True
    """False if the ratio ends with too few digits to show a trend."""
    pending: Verdict | None = None
    """What was measured, if it can stand only where the farthest horizon gives it too."""
    so_far: SoFar | None = None
    """What the run shows of a claim that is left open for want of a law and a far horizon."""
    onset_is_later: bool = False
    """For a bound that holds in the end: whether it may yet fail past the horizon."""
    claim: Claim | None = None
    clause: Clause | None = None
    basis: Literal["predicted", "fitted", "measured"] = "predicted"
    ratio: arb | None = None
    """Measured over predicted, at the last sample that resolves it."""
    onset_log_t: arb | None = None
    """From where the ratio stays within 1% of 1, or a bound holds."""
    onset_10_log_t: arb | None = None
    constant: arb | None = None
    """The clause's free constant, with its error as the radius."""
    points: tuple[Sides, ...] = ()
    proof: ProofRecord | None = None
    parts: tuple["Finding", ...] = ()
    """A finding for each clause, if there are several."""

    @property
    def id(self) -> str:
        return self.claim.id if self.claim else "measurement"

    @property
    def is_pending(self) -> bool:
        return any(each.pending for each in (self, *self.parts))

    @property
    def holds_past_horizon(self) -> bool:
        """Of a bound: whether its last failure in the run is its last of all, and so its onset."""
        return self.verdict is Verdict.CONFIRMED and not self.onset_is_later

    @classmethod
    def of_parts(cls, parts: Sequence["Finding"]) -> "Finding":
        """That of a claim, from those of its clauses: the first with the worst verdict."""
        verdict, claim = worst(part.verdict for part in parts), parts[0].claim
        last_tells = claim and claim.statement and verdict is Verdict.CONFIRMED
        worst_ones = [x for x in (parts[::-1] if last_tells else parts) if x.verdict is verdict]
        found = min(worst_ones, key=lambda x: ("fails", None, "holds").index(x.so_far))
        return replace(found, parts=tuple(parts) if len(parts) > 1 else ())

    def left_open(self, obstacle: str) -> "Finding":
        """A measurement that no law bears out, and that the farthest horizon has not repeated."""
        holds = {Verdict.CONFIRMED: True, Verdict.REFUTED: False}.get(self.verdict)
        if self.clause and self.clause.kind in BOUNDS:
            room = self.points[-1].room
            holds = bool(room > 0) if room > 0 or room < 0 else holds
        seen = self.reason.partition("; ")[0]
        so_far: SoFar | None = None if holds is None else "holds" if holds else "fails"
        if so_far:
            seen = f"it {so_far} as far as log t = {decimal(self.points[-1].log_t, 3)}"
        link = "; " if ", but " in seen or ", and " in seen else ", but "
        reason = f"{seen}{link}no law speaks for or against it, and {obstacle}"
        found = Finding(Verdict.INCONCLUSIVE, reason, self.limit, self.limit_error, so_far=so_far)
        return replace(found, basis="measured").with_evidence(self)

    def with_evidence(self, of: "Finding") -> "Finding":
        return replace(self, claim=of.claim, clause=of.clause, points=of.points, ratio=of.ratio)
