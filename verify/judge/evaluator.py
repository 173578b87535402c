"""From the samples of a run to a finding on each claim."""

from collections.abc import Sequence
from dataclasses import replace

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claim import Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.sample import Quantity, Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorems import claims_for
from asymptotics.problem.norms import L2
from verify.judge.decision import RESOLUTIONS, ClauseTest, by_parts
from verify.judge.finding import Finding
from verify.judge.onset import Timeline
from verify.judge.ratios import Ratios, Sides, sides_of
from verify.schema.verdicts import Verdict, worst


def judge(
    setting: Setting,
    samples: Sequence[Sample],
    extra_claims: Sequence[Claim] = (),
    tolerance: float = 0.01,
) -> list[Finding]:
    """A finding for each claim that the theory makes about this run, then for each extra one."""
    evaluator = ClaimEvaluator(setting, samples, tolerance)
    with precision(samples[-1].bits):
        claims = claims_for(setting, samples)
    findings = [evaluator.finding(claim) for claim in claims]
    uncovered = all(finding.verdict is Verdict.NOT_APPLICABLE for finding in findings)
    if uncovered and not setting.rule.follows_flow and setting.derivation.kind != "outside":
        findings.append(_observation(setting, samples[-1]))
    return findings + [evaluator.finding(claim) for claim in extra_claims]


class ClaimEvaluator:
    """One run, against which any claim can be tested."""

    def __init__(self, setting: Setting, samples: Sequence[Sample], tolerance: float = 0.01):
        self._setting, self._samples, self._tolerance = setting, samples, tolerance
        with precision(64):
            self._timeline = Timeline(setting, samples)

    def finding(self, claim: Claim) -> Finding:
        if failed := [h for h in claim.hypotheses if h.holds is False]:
            reason = f"needs {_named(failed[0])}"
            blank = Finding(claim.id, Verdict.NOT_APPLICABLE, reason)
            found = _stated(blank, claim.clauses[0]) if claim.clauses else blank
            parts: tuple[Finding, ...] = ()
        else:
            parts = tuple(self._test(claim, clause) for clause in claim.clauses)
            verdict = worst(part.verdict for part in parts)
            unstated = Finding(claim.id, Verdict.INCONCLUSIVE, "nothing, for want of a statement")
            found = _hedged(claim, next((p for p in parts if p.verdict is verdict), unstated))
        return replace(
            found,
            origin=claim.origin,
            source=claim.source,
            statement="; ".join(clause.statement for clause in claim.clauses),
            latex=r",\quad ".join(clause.latex for clause in claim.clauses),
            hypotheses=tuple(claim.hypotheses),
            tight=claim.tight,
            note=claim.note,
            parts=parts if len(parts) > 1 else (),
        )

    def _test(self, claim: Claim, clause: Clause) -> Finding:
        every_step = clause.kind is Kind.EVERY_STEP
        samples = self._samples if every_step else self._timeline.samples
        sides = [sides_of(clause, sample) for sample in samples]
        steps = self._samples[-1].monitors.get("steps_checked")
        found = (
            _inequality(claim, sides, steps)
            if every_step
            else self._asymptotic(claim, clause, sides)
        )
        return replace(_stated(found, clause), points=tuple(side.point() for side in sides))

    def _asymptotic(self, claim: Claim, clause: Clause, sides: Sequence[Sides]) -> Finding:
        test = self._clause_test(clause, sides_of(clause, self._samples[-1]))
        ratios = Ratios.of(self._timeline, [side.ratio for side in sides])
        with precision(64):
            decision = test.decide(ratios)
            if self._may_cross_over(claim, test):
                parts = [self._part(part, test, sides) for part in clause.parts]
                decision = by_parts(test, ratios, parts, decision)
        found = Finding(claim.id, **vars(decision))
        resolved = ratios.resolved(RESOLUTIONS[0])
        if not resolved or test.to_zero:
            return found
        found = replace(found, ratio=ratios.values[resolved[-1]])
        if test.kind is not Kind.EQUIVALENT or decision.verdict is Verdict.REFUTED:
            return found
        sharp = ratios.resolved(RESOLUTIONS[0] / 20)
        onset, onset_10 = ratios.onset(sharp, 0.01), ratios.onset(sharp, 0.1)
        return replace(found, onset_log_t=onset, onset_10_log_t=onset_10)

    def _clause_test(self, clause: Clause, last: Sides) -> ClauseTest:
        kind = clause.kind
        if kind is Kind.LIMIT:
            kind = Kind.LITTLE_O if last.predicted.is_zero() else Kind.EQUIVALENT
        return ClauseTest(clause, kind, self._tolerance)

    def _part(self, part: Quantity, test: ClauseTest, sides: Sequence[Sides]) -> Ratios:
        values = []
        for sample, side in zip(self._timeline.samples, sides, strict=True):
            with precision(sample.bits):
                values.append(part(sample) / (1 if test.to_zero else side.predicted))
        return Ratios.of(self._timeline, values)

    def _may_cross_over(self, claim: Claim, test: ClauseTest) -> bool:
        """A sharp equivalence has a term for each part already."""
        setting = self._setting
        return (
            bool(test.clause.parts and self._timeline.samples)
            and not (claim.origin is Origin.SHARP_LAW and test.kind is Kind.EQUIVALENT)
            and setting.derivation.kind == "super-polynomial"
            and setting.training.norm is L2
            and setting.geometry.support_rank < setting.dataset.d
        )


def _inequality(claim: Claim, sides: Sequence[Sides], steps: float | None) -> Finding:
    for side in sides:
        if side.measured > side.predicted:
            excess = f"{decimal(side.measured, 6)} > {decimal(side.predicted, 6)}"
            reason = f"broken by log t = {decimal(side.log_t, 4)}: {excess}"
            return Finding(claim.id, Verdict.REFUTED, reason)
    if sides[-1].measured.is_nan() or sides[-1].predicted.is_nan():
        return Finding(claim.id, Verdict.INCONCLUSIVE, "the run did not record this inequality")
    reason = f"holds at every step checked, up to log t = {decimal(sides[-1].log_t, 4)}"
    if steps is not None:
        reason = f"holds over the {steps:,.0f} steps really taken; later ones were bridged"
    return Finding(claim.id, Verdict.CONFIRMED, reason)


def _hedged(claim: Claim, found: Finding) -> Finding:
    """With a hypothesis undecided, only a sharp law that the measurement bears out has a verdict.

    A law's conditions merely say where to expect it; a theorem says nothing without its own.
    """
    undecided = [h for h in claim.hypotheses if h.holds is None]
    borne_out = claim.origin is Origin.SHARP_LAW and found.verdict is Verdict.CONFIRMED
    if not undecided or borne_out:
        return found
    reason = f"undecided: {_named(undecided[0])}. Measured: {found.reason}"
    return replace(found, verdict=Verdict.INCONCLUSIVE, reason=reason)


def _named(hypothesis: Hypothesis) -> str:
    return f"{hypothesis.text} ({hypothesis.detail})" if hypothesis.detail else hypothesis.text


def _stated(found: Finding, clause: Clause) -> Finding:
    return replace(
        found,
        kind=clause.kind,
        observable=clause.observable,
        statement=clause.statement,
        latex=clause.latex,
    )


def _observation(setting: Setting, last: Sample) -> Finding:
    reason = f"no claim covers {setting.rule.name} with this loss"
    if last.margin_gap.is_finite():
        gap, log_t = decimal(last.margin_gap, 4), decimal(last.log_t, 4)
        reason += f"; the margin gap is {gap} at log t = {log_t}"
    return Finding("measurement", Verdict.OBSERVED, reason, observable="margin_gap")
