"""From the samples of a run to a finding on each claim.

The measurement gives every verdict, and the prediction may only withhold one.

* A verdict that the laws bear out stands.
* One that they contradict is a surprise. It stands only at the simulator's farthest horizon, with
  every small parameter vanishing, and with the run refuting the very law that contradicts it. A
  law that gets no finding names no small parameters of its own, so no run can refute it.
* Where the laws are silent, the run must be seen to obey those that it has, and each sum in the
  claim must be led by the terms that lead it in the end. The verdict is marked `pending`, for the
  caller to repeat at the farthest horizon. If the simulator cannot skip there, there is none.
* A bound follows the trend of the difference of its sides, unless the laws bear out its values.
* A ratio that ends unresolved is not zero, and gives no verdict but one that the laws bear out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from asymptotics.catalogue.long_run import Unknown
from asymptotics.numerics.deadline import NEVER, Deadline
from asymptotics.numerics.precision import precision
from asymptotics.predict.claim import BOUNDS, Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.sample import OBSERVABLES, Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import changes_later
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.terms.of_run import RunFacts
from asymptotics.predict.theorems import claims_for
from asymptotics.problem.training import MOST_DIGITS
from verify.judge.claims.conjecture import Conjecture
from verify.judge.decision import needs_time, of_bound
from verify.judge.delays import delay, obstacle
from verify.judge.expectation import Expectation, by_series, expectation
from verify.judge.finding import Finding
from verify.judge.measurement import Measurement
from verify.judge.sums import Sums
from verify.judge.timeline import Transient
from verify.schema.verdicts import Verdict


class ClaimEvaluator:
    """One run, against which any claim can be tested. `farthest` says that none can go further."""

    def __init__(
        self,
        setting: Setting,
        samples: Sequence[Sample],
        tolerance: float = 0.01,
        farthest: bool = False,
        deadline: Deadline = NEVER,
    ):
        self._setting, self._samples = setting, samples
        self._tolerance, self._farthest, self._deadline = tolerance, farthest, deadline
        self._measurement = Measurement(setting, samples, tolerance)
        self._timeline = self._measurement.timeline

    @cached_property
    def claims(self) -> list[Claim]:
        """Those that the theory makes about this run."""
        with precision(self._samples[-1].bits):
            return claims_for(self._setting, self._samples)

    @cached_property
    def laws(self) -> list[Claim]:
        """What is known of this run's rates, sharpest first."""
        with precision(self._samples[-1].bits):
            every = [*self.claims, *claims_for(self._setting, self._samples, judged=False)]
        known = [c for c in every if not c.reconstructed and c.clauses]
        known = [c for c in known if all(hypothesis.holds for hypothesis in c.hypotheses)]
        order = (Kind.EQUIVALENT, Kind.THETA, Kind.BIG_O, Kind.OMEGA, Kind.LITTLE_O, Kind.LIMIT)
        return [claim for kind in order for claim in known if claim.clauses[0].kind is kind]

    def findings(self) -> list[Finding]:
        """One for each of `claims`; and an observation, if none of them applies."""
        found = list(map(self.finding, self.claims))
        setting = self._setting
        uncovered = all(each.verdict is Verdict.NOT_APPLICABLE for each in found)
        has_laws = setting.rule.follows_flow and setting.overlap is None and not setting.is_general
        if not uncovered or has_laws or setting.derivation.kind == "outside":
            return found
        reason = f"no claim covers {setting.rule.name} with this loss in this setting"
        if isinstance(unknown := setting.rule.long_run, Unknown):
            reason = f"no law covers this run, as {unknown.reason}"
        return [*found, Finding(Verdict.OBSERVED, reason, basis="measured")]

    @cached_property
    def _facts(self) -> RunFacts:
        return RunFacts(self._setting, self._samples, self.laws, self._deadline)

    def finding(self, claim: Claim | Conjecture) -> Finding:
        claim = claim.on(self._facts) if isinstance(claim, Conjecture) else claim
        if failed := [h for h in claim.hypotheses if h.holds is False]:
            first, reason = next(iter(claim.clauses), None), f"needs {_named(failed[0])}"
            return Finding(Verdict.NOT_APPLICABLE, reason, claim=claim, clause=first)
        found = Finding(Verdict.INCONCLUSIVE, "nothing, for want of a statement", claim=claim)
        if claim.clauses:
            found = Finding.of_parts([self._judged(claim, clause) for clause in claim.clauses])
        elif (
            self._setting.rule.second_order or self._setting.is_general or self._setting.reaches_far
        ):
            every = list(range(len(self._timeline.samples)))
            wait = self._timeline.transient(every, ()) if self._setting.is_general else None
            reason, factor = wait or Transient("its limit is not yet known")
            found = replace(needs_time(self._timeline, reason, factor), claim=claim)
        return _hedged(claim, found, self._setting.tail.oscillates)

    def _judged(self, claim: Claim, clause: Clause) -> Finding:
        measured = self._measurement
        found = measured.by_leading_term(claim, clause, self.laws) or measured.of(claim, clause)
        if clause.kind is Kind.EVERY_STEP:
            return found
        expected = self._expected(claim, clause)
        sums = Sums(measured.test(claim, clause, clause.kind), self._timeline)
        if clause.kind in BOUNDS and not (expected and expected.verdict is found.verdict):
            found = of_bound(sums.bound(), found.points).with_evidence(found)
        if expected is None and (reason := obstacle(self._setting)):
            return found.left_open(reason)
        if expected is None and found.verdict is not Verdict.INCONCLUSIVE:
            found = (sums.unsettled(self._farthest) or found).with_evidence(found)
        if expected is None:
            found = replace(found, basis="measured")
        elif expected.claim.fitted:
            note = " ".join(dict.fromkeys([claim.note, expected.claim.note])).strip()
            found = replace(found, basis="fitted", claim=replace(claim, note=note))
        if found.verdict is not Verdict.INCONCLUSIVE:
            found = self._checked(claim, found, expected)
        elif (
            expected
            and clause.free is None
            and expected.claim.shown_by != claim.id
            and expected.verdict is not Verdict.INCONCLUSIVE
        ):
            found = self._by_inequality(found, expected)
        if clause.kind in BOUNDS and found.verdict is Verdict.CONFIRMED:
            return self._with_onset_in_reach(found, sums)
        if found.onset_10_log_t is not None and (self._has_late_change or sums.may_fail_later()):
            found = replace(found, onset_log_t=None, onset_10_log_t=None)
        return self._with_advice_on_digits(found, clause) if found.needs_digits else found

    def _with_advice_on_digits(self, found: Finding, clause: Clause) -> Finding:
        setting, last = self._setting, self._samples[-1]
        if clause.left.in_floats or clause.right.in_floats:
            reason = f"{found.reason}; a function of yours has the digits of float64 only"
            return replace(found, reason=reason, needs_digits=False)
        is_skipped = setting.rule.is_reduced(setting.problem) and last.monitors.get("skipped")
        if is_skipped and clause.left.text in OBSERVABLES:
            reason = f"{found.reason}; skipping this rule's steps leaves no more"
            return replace(found, reason=reason, needs_digits=False)
        if setting.rule.follows_flow and setting.training.digits < MOST_DIGITS:
            return replace(found, reason=f"{found.reason}; more --digits may decide it")
        return replace(
            found, reason=f"{found.reason}; no more digits can be had", needs_digits=False
        )

    @cached_property
    def _has_late_change(self) -> bool:
        with precision(self._samples[-1].bits):
            return changes_later(self._setting, self._samples[-1].least_margin)

    def _with_onset_in_reach(self, found: Finding, sums: Sums) -> Finding:
        """A bound that holds in the end asks for a longer run if it may fail past this one. With
        no small parameters and no far horizon, no run shows that the transients are over."""
        if self._is_above_ceiling(found):
            return replace(found, onset_is_later=False)
        if found.onset_is_later or not (self._timeline.has_theory or self._setting.reaches_far):
            reason = f"{found.reason}; a later transient may yet break it for a time"
            return replace(found, reason=reason, onset_is_later=True)
        if found.points[-1].room < 0:
            reason = found.reason
        elif self._has_late_change or sums.may_fail_later():
            reason = "it holds in the end, but may fail for a time after the last checkpoint"
        else:
            return found
        later = self._timeline.later()
        return replace(found, reason=reason, onset_is_later=True, needs_log_t=later)

    def _is_above_ceiling(self, found: Finding) -> bool:
        """Whether it bounds the gap by a constant that a theorem keeps the gap below from here."""
        clause, bound = found.clause, found.points[-1].predicted
        rates = clause.right.rates() if clause and clause.bounds_the_gap else ()
        if not rates or any(rate.has(S) for rate in rates):
            return False
        lower = (c for c in self.claims if c.gap_ceiling is not None and c.gap_ceiling < bound)
        return any(self.finding(claim).verdict is Verdict.CONFIRMED for claim in lower)

    def _by_inequality(self, found: Finding, expected: Expectation) -> Finding:
        """A gap that jumps about shows no trend, but can be seen to stay below a bound."""
        bound = next((c for c in self.claims if c.id == expected.claim.shown_by), None)
        if bound is None or self.finding(bound).verdict is not Verdict.CONFIRMED:
            return found
        link = "follows from" if expected.verdict is Verdict.CONFIRMED else "contradicts"
        shown = (
            "holds at every checkpoint"
            if bound.clauses[0].kind is Kind.EVERY_STEP
            else "the largest gap between checkpoints obeys"
        )
        reason = f"it {link} the law {bound.clauses[0].statement}, which {shown}"
        found = replace(found, needs_log_t=None, needs_digits=False, onset_is_later=True)
        return replace(found, verdict=expected.verdict, reason=reason)

    def _expected(self, claim: Claim, clause: Clause) -> Expectation | None:
        """A theorem is expected to hold, unless it is a reconstruction that the laws contradict."""
        own = claim.origin is Origin.USER
        laws = self.laws if own or claim.reconstructed else ([claim] if claim.fitted else [])
        found = expectation(clause, sorted(laws, key=lambda law: law.fitted), self._tolerance)
        if not own:
            return found or Expectation(Verdict.CONFIRMED, claim, clause)
        return found or by_series(clause, self._tolerance)

    def _checked(self, claim: Claim, found: Finding, expected: Expectation | None) -> Finding:
        if expected and expected.verdict is found.verdict:
            if found.constant is None or expected.admits(found.limit, found.limit_error):
                return found
            return self._postponed(found, f"{found.reason}, but the prediction lies outside that")
        withheld = replace(
            found,
            verdict=Verdict.INCONCLUSIVE,
            onset_log_t=None,
            onset_10_log_t=None,
            constant=None,
        )
        so_far = "holds" if found.verdict is Verdict.CONFIRMED else "fails"
        reason = f"so far it {so_far}{_objection(claim, expected)}"
        if not found.resolved or (expected and expected.claim.unresolved):
            return replace(withheld, reason=reason, needs_digits=True)
        if expected and self._is_left_to_chance(expected):
            reason += "; the noise of the batches hides it, and a larger --batch has less"
            return replace(withheld, reason=reason)
        small = self._measurement.small(claim, found.clause) if found.clause else claim.small
        objection = self._timeline.not_vanishing(small, self._tolerance if expected else 1)
        if expected is None:
            if cause := delay(found, self._setting, self.laws, self._tolerance, self._farthest):
                return found.left_open(cause)
            if not (objection := objection or self._broken_law):
                return replace(found, pending=found.verdict)
        elif (
            expected.verdict is not Verdict.INCONCLUSIVE
            and expected.claim.judged
            and expected.claim.omitted < self._tolerance
            and self._refutes(expected.claim, expected.law)
        ):
            if self._farthest and not (objection or self._setting.tail.oscillates):
                return found
            withheld = replace(withheld, pending=found.verdict)
        if objection and (self._farthest or not expected):
            reason += f", {'and' if expected else 'but'} {objection.reason}"
        return self._postponed(withheld, reason)

    def _postponed(self, found: Finding, reason: str) -> Finding:
        wait = needs_time(self._timeline, reason)
        found = replace(found, verdict=wait.verdict, constant=None)
        return replace(found, reason=wait.reason, needs_log_t=wait.needs_log_t)

    def _is_left_to_chance(self, expected: Expectation) -> bool:
        """Whether a constant has been read as well as skipped batches allow, and is not known."""
        is_open = expected.verdict is Verdict.INCONCLUSIVE and expected.claim.fitted
        is_noisy = self._samples[-1].scatter and self._setting.rule.points_per_step
        return bool(is_open and is_noisy and 0 < expected.law.uncertainty < self._tolerance / 100)

    def _refutes(self, claim: Claim, clause: Clause) -> bool:
        return self._measurement.of(claim, clause).verdict is Verdict.REFUTED

    @cached_property
    def _broken_law(self) -> Transient | None:
        pairs = ((claim, clause) for claim in self.laws for clause in claim.clauses)
        broken = (c for claim, c in pairs if self._refutes(claim, c))
        return next((Transient(f"the run does not yet obey {c.statement}") for c in broken), None)


def _objection(claim: Claim, expected: Expectation | None) -> str:
    if expected is None:
        return ""
    if expected.verdict is Verdict.INCONCLUSIVE:
        return ", but it depends on a constant that the run has not fixed closely enough"
    if expected.claim is claim:
        return ", but it is predicted to hold"
    return f", but the prediction is {expected.law.statement}"


def _hedged(claim: Claim, found: Finding, oscillates: bool) -> Finding:
    """With a hypothesis undecided, only a sharp law that the measurement bears out has a verdict.

    A law's conditions merely say where to expect it; a theorem says nothing without its own. On
    a tail that oscillates the run is too short to stand in for them.
    """
    undecided = [h for h in claim.hypotheses if h.holds is None]
    borne_out = claim.origin is Origin.SHARP_LAW and found.verdict is Verdict.CONFIRMED
    if not undecided or (borne_out and not oscillates):
        return found
    reason = f"it needs {_named(undecided[0])}, which is not shown; {found.reason}"
    parts = tuple(replace(part, pending=None) for part in found.parts)
    return replace(found, verdict=Verdict.INCONCLUSIVE, reason=reason, pending=None, parts=parts)


def _named(hypothesis: Hypothesis) -> str:
    return f"{hypothesis.text} ({hypothesis.detail})" if hypothesis.detail else hypothesis.text
