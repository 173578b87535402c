"""One run: simulate, get the digits asked for, judge, and go on if that would help.

A verdict that the prediction does not bear out must be the same at the farthest horizon. A second
run looks that far ahead, whatever horizon the user gave.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from decimal import Decimal

from flint import arb

from asymptotics.errors import DivergenceError, InputError
from asymptotics.numerics.deadline import Deadline, TimeIsUp, stopped_at
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.numerics.threads import one_thread
from asymptotics.predict.claim import Claim
from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL
from asymptotics.predict.terms.of_run import RunFacts
from asymptotics.problem.rules.default_step import with_defaults
from asymptotics.problem.training import MOST_DIGITS, Horizon
from asymptotics.prove.certificate import Proof
from asymptotics.simulate.driver import Simulation
from asymptotics.simulate.limits import default_horizon, most_digits
from verify.judge import ClaimEvaluator, Finding
from verify.judge.look_ahead import bears_out, compared, withheld
from verify.measure.digits import correct_digits, digits_of, is_resolved
from verify.measure.trajectory import Trajectory
from verify.run.onset import target_bound, with_onset
from verify.run.plan import Scope
from verify.run.spec import RunSpec
from verify.schema.options import Progress, silent
from verify.schema.verdicts import Verdict, worst

MOST_RERUNS, MOST_DOUBLINGS = 2, 3
"""The second is for a formula, which may cancel any number of digits."""
MOST_CUTS = 3
"""Of a default step, each to a tenth."""
OUT_OF_TIME = "time ran out first; a longer --timeout may decide it"
SPARE_DIGITS = 12
"""Added for a rerun when it is not known how many digits are missing."""
OSCILLATING_HORIZON = Horizon(Decimal("2e3"), logarithmic=True, max_norm=2e3)
OSCILLATING_LIMIT = Horizon(Decimal("1e4"), logarithmic=True, max_norm=1e4)
"""The simulator has to follow each period of a tail, so there the work grows with the norm."""


@dataclass(frozen=True)
class Outcome:
    spec: RunSpec
    trajectory: Trajectory
    findings: Sequence[Finding]
    timed_out: bool
    laws: Sequence[Claim] = ()
    """What the theory knows of the run's rates, sharpest first."""
    longer: "Outcome | None" = None
    """Where to read the target gap, if not here: from a free horizon, or from before a proof."""
    proof: Proof | None = None
    stays_below_target: bool = False
    """Whether the gap is known to stay below `--target-gap` past the last checkpoint."""

    def finding(self, claim_id: str) -> Finding | None:
        """Unless it is absent or does not apply."""
        applied = (f for f in self.findings if f.verdict is not Verdict.NOT_APPLICABLE)
        return next((finding for finding in applied if finding.id == claim_id), None)

    @property
    def stopped(self) -> str | None:
        """Why it did not reach its horizon, if it did not."""
        if self.timed_out:
            return OUT_OF_TIME
        return None if self.trajectory.horizon else self.trajectory.failure

    @property
    def verdict(self) -> Verdict:
        verdicts = [finding.verdict for finding in self.findings]
        return worst([*verdicts, Verdict.INCONCLUSIVE] if self.stopped else verdicts)


def execute(
    spec: RunSpec, progress: Progress = silent, deadline: Deadline | None = None
) -> Outcome:
    """`deadline` takes the place of the plan's timeout."""
    with one_thread(spec.problem.model.size):
        found = _with_a_stable_step(spec, progress, deadline or Deadline(spec.plan.timeout))
    if not spec.plan.options.get("prove"):
        return found
    from verify.proof.settle import settled

    plan, setting = spec.plan, found.trajectory.setting
    progress(f"proving, on {setting.dataset.name}", 0)
    proof, findings = settled(setting, found.findings, plan.tolerance, Deadline(plan.timeout))
    return replace(found, findings=findings, proof=proof, longer=found.longer or found)


def _with_a_stable_step(spec: RunSpec, progress: Progress, deadline: Deadline) -> Outcome:
    """A model's default step is a guess from its start, so one that diverges is cut."""
    is_guess = spec.problem.training.step is None and not spec.problem.model.is_linear
    for _ in range(MOST_CUTS * is_guess):
        problem = with_defaults(spec.problem, spec.plan.rule)
        if (step := problem.training.step) is None:
            break
        with suppress(DivergenceError):
            return _Execution(spec, progress, deadline).outcome()
        spec = replace(spec, problem=problem.trained_with(step=step / 10))
    return _Execution(spec, progress, deadline).outcome()


class _Execution:
    def __init__(self, spec: RunSpec, progress: Progress, deadline: Deadline) -> None:
        self._spec, self._progress, self._deadline, self._reruns = spec, progress, deadline, 0
        self._plan = plan = spec.plan
        problem = with_defaults(spec.problem, plan.rule)
        self._setting = spec.setting(problem)
        oscillating = plan.rule.has_flow_time and problem.tail.oscillates
        default = OSCILLATING_HORIZON if oscillating else default_horizon(problem, plan.rule)
        self._horizon = plan.horizon or plan.stops.covered_by(default)
        self._seeks_times = plan.target_gap or any(claim.has_bound for claim in plan.conjectures)
        self._limit = OSCILLATING_LIMIT if oscillating else None
        # A search for a time looks between checkpoints, so it needs one at the first step.
        is_stepped = self._seeks_times and plan.rule.discrete
        self._stops = plan.stops.with_first_step() if is_stepped else plan.stops

    def outcome(self) -> Outcome:
        run = self._begin(self._setting.training.digits)
        if not self._advance(run, self._horizon):
            return self._looked_ahead(replace(self._judged(run), timed_out=not run.failure))
        first = self._sharpened(run)
        found = self._judged(first)
        while (better := self._improved(found.trajectory, found.findings)) is not None:
            found = self._judged(better)
        run = found.trajectory
        may_have_changed = run is not first or self._plan.horizon is None
        if found.findings and may_have_changed and (sharp := self._sharpened(run)) is not run:
            found = self._judged(sharp)
        found = self._with_target(self._looked_ahead(found))
        return replace(found, findings=[with_onset(f, found.trajectory) for f in found.findings])

    def _judged(self, run: Trajectory) -> Outcome:
        plan = self._plan
        if plan.scope is Scope.NOTHING:
            return Outcome(self._spec, run, [], False)
        if not run.samples:
            reason = run.failure or "time ran out before the first checkpoint"
            claims = (each.on(RunFacts(run.setting, ())) for each in plan.conjectures)
            unjudged = [Finding(Verdict.INCONCLUSIVE, reason, claim=claim) for claim in claims]
            return Outcome(self._spec, run, unjudged, False)
        timed_out = not run.read_limit()
        evaluator, everything = self._evaluator(run), plan.scope is Scope.EVERYTHING
        findings = [
            *(evaluator.findings() if everything else ()),
            *map(evaluator.finding, plan.claims),
        ]
        if (log_t := run.samples[-1].branched_at) is not None:
            findings = [_on_one_branch(finding, log_t) for finding in findings]
        if run.failure:
            findings = [_at_the_end(finding, run) for finding in findings]
        return Outcome(self._spec, run, findings, timed_out, evaluator.laws if everything else ())

    def _evaluator(self, run: Trajectory) -> ClaimEvaluator:
        farthest, tolerance = run.setting.reaches_far and self._is_spent(run), self._plan.tolerance
        return ClaimEvaluator(run.setting, run.samples, tolerance, farthest, self._deadline)

    def _looked_ahead(self, near: Outcome) -> Outcome:
        run = near.trajectory
        pending = any(found.is_pending for found in near.findings)
        if not pending or not run.setting.reaches_far or self._is_spent(run):
            return near
        ahead, obstacle = self._begin(run.setting.training.digits), near.stopped or run.failure
        try:
            if not (obstacle or self._advance(ahead, self._limit or ahead.simulation.limit)):
                obstacle = ahead.failure or OUT_OF_TIME
        except InputError as error:
            obstacle = str(error)
        if obstacle:
            reason = f"the farthest horizon was not reached: {obstacle}"
            return replace(near, findings=[withheld(f, reason) for f in near.findings])
        far = self._judged(ahead)
        pairs = list(zip(near.findings, far.findings, strict=True))
        if self._plan.horizon is None and not all(bears_out(*pair) for pair in pairs):
            return far
        log_t = decimal(ahead.samples[-1].log_t, 2)
        return replace(near, findings=[compared(*pair, log_t) for pair in pairs])

    def _with_target(self, found: Outcome) -> Outcome:
        """The target is judged as a bound. If this run gives that no onset, a free one may."""
        plan, run = self._plan, found.trajectory
        if not plan.target_gap or plan.scope is Scope.NOTHING:
            return found
        if not run.setting.gap.of(run.samples[-1].reported) < ball(plan.target_gap):
            return found
        bound = target_bound(run.setting, plan.target_gap)
        near, is_spent = self._evaluator(run).finding(bound), self._is_spent(run)
        stays = near.holds_past_horizon and (is_spent or not near.is_pending)
        if stays or is_spent or not run.setting.reaches_far:
            return replace(found, stays_below_target=stays)
        free = replace(plan, horizon=None, claims=(bound,), target_gap=None)
        far = _Execution(replace(self._spec, plan=free), self._progress, self._deadline).outcome()
        stays = far.findings[-1].holds_past_horizon and not far.stopped
        return (
            found
            if far.timed_out
            else replace(found, longer=replace(far, stays_below_target=stays))
        )

    def _is_spent(self, run: Trajectory) -> bool:
        limit, last = self._limit or run.simulation.limit, run.samples[-1]
        with precision(64):
            late = last.log_t.mid() >= limit.log_t() * (1 - 1e-9)
        return bool(late or last.extent.mid() >= (limit.max_norm or math.inf))

    def _begin(self, digits: int) -> Trajectory:
        watches = bool(self._seeks_times) and self._setting.overlap is None
        problem = self._setting.problem.trained_with(digits=digits, watches_margin=watches)
        setting = replace(self._setting, problem=problem)
        return Trajectory(Simulation(problem, self._plan.rule), setting, deadline=self._deadline)

    def _advance(self, run: Trajectory, horizon: Horizon) -> bool:
        """Whether the horizon was reached, before time ran out or the solver failed."""
        with suppress(TimeIsUp), stopped_at(self._deadline, "simulating"):
            return self._follow(run, horizon)
        return False

    def _follow(self, run: Trajectory, horizon: Horizon) -> bool:
        with precision(64):
            goal = horizon.log_t()
        now = run.samples[-1].log_t if run.samples else arb.neg_inf()
        for checkpoint in run.until_failure(self._stops.advance(run.simulation, now, horizon)):
            if checkpoint is not None:
                run.add(checkpoint)
                if self._seeks_times and run.simulation.can_be_copied:
                    run.snapshots.append(copy(run.simulation))
                self._progress(run.setting.dataset.name, self._share(checkpoint.log_t, goal))
            if self._deadline.passed:
                return False
        run.horizon = run.horizon if run.failure else horizon
        return not run.failure

    def _share(self, log_t: arb, goal: arb) -> float:
        now, end = max(float(log_t), 0), max(float(goal), 1e-9)
        if self._plan.rule.has_flow_time:  # the work grows like log log t, not like t
            return math.log1p(now) / math.log1p(end)
        return math.exp(min(now - end, 0))

    def _sharpened(self, run: Trajectory) -> Trajectory:
        """The run itself if it ends with the digits asked for, or else a more exact one."""
        while most_digits(self._setting.problem, self._plan.rule) is None:
            last, wanted = run.samples[-1], self._setting.training.digits
            if last.branched_at is not None:
                return run
            if run.setting.is_general and self._plan.digits is None and last.model:
                # Its small entries and its predictor may cancel, and no verdict waits for them.
                missing = wanted - correct_digits(last.model.normalized_margin)
                return (missing > 0 and self._rerun(run, missing + 1)) or run
            missing = wanted - digits_of(last)
            # A gap that shows no digit may be zero, so it gets one more try, and only if cheap.
            hidden = not (is_resolved(last.margin_gap) and is_resolved(last.angle))
            if hidden and run.setting.has_margin and not self._reruns and wanted > 8:
                missing = max(missing, SPARE_DIGITS)
            if missing <= 0 or (better := self._rerun(run, missing + 1)) is None:
                return run
            run = better
        return run

    def _rerun(
        self, run: Trajectory, more_digits: int, most: int = MOST_RERUNS
    ) -> Trajectory | None:
        plan = self._plan
        is_worth_it = plan.rule.has_flow_time or (plan.rule.second_order and plan.digits)
        if not is_worth_it or self._reruns >= most or not run.horizon:
            return None
        self._reruns += 1
        again = self._begin(run.setting.training.digits + more_digits)
        return again if self._advance(again, run.horizon) else None

    def _improved(self, run: Trajectory, findings: Sequence[Finding]) -> Trajectory | None:
        """A longer or more exact run, if an inconclusive claim asks for one that can be had."""
        undecided = [finding for finding in findings if finding.verdict is Verdict.INCONCLUSIVE]
        if self._deadline.passed or run.failure:
            return None
        confirmed = (f for f in findings if f.verdict is Verdict.CONFIRMED)
        late = [part for f in confirmed for part in (f, *f.parts) if part.onset_is_later]
        wanted = [f.needs_log_t for f in (*undecided, *late) if f.needs_log_t is not None]
        if wanted and (horizon := self._extended(run, min(wanted))) is not None:
            self._advance(run, horizon)
            return run
        short = [finding.clause for finding in undecided if finding.needs_digits]
        if any(clause and clause.left.text not in {*OBSERVABLES, *OF_A_MODEL} for clause in short):
            more = min(
                max(digits := run.setting.training.digits, SPARE_DIGITS), MOST_DIGITS - digits
            )
            return self._rerun(run, more, MOST_DOUBLINGS)
        return self._rerun(run, SPARE_DIGITS) if short else None

    def _extended(self, run: Trajectory, wanted: float) -> Horizon | None:
        limit, last = self._limit or run.simulation.limit, run.samples[-1]
        with precision(64):
            now, furthest = float(last.log_t), float(limit.log_t())
        if self._plan.horizon is not None or self._is_spent(run):
            return None
        # A simulation that can go very far gets there cheaply, so it is extended by more.
        log_t = max(
            wanted, 10 * now if limit.logarithmic else 3 * now if furthest > 50 else now + 1
        )
        if log_t >= furthest:
            return limit
        return replace(
            limit, value=Decimal(f"{log_t if limit.logarithmic else math.exp(log_t):.0e}")
        )


def _on_one_branch(finding: Finding, log_t: arb) -> Finding:
    if finding.verdict is Verdict.NOT_APPLICABLE:
        return finding
    reason = f"the flow is not unique from log t = {decimal(log_t, 4)}, and this is one of its ways"
    kept = {name: getattr(finding, name) for name in ("claim", "clause", "points", "basis")}
    return Finding(Verdict.INCONCLUSIVE, reason, **kept)


def _at_the_end(finding: Finding, run: Trajectory) -> Finding:
    """No advice to run for longer."""
    if finding.verdict is not Verdict.INCONCLUSIVE or finding.needs_log_t is None:
        return finding
    reason = f"{finding.reason.rpartition('; ')[0]}; {run.failure}"
    if not (run.samples[-1].separated or run.setting.model.is_linear):
        reason = str(run.failure)
    return replace(finding, reason=reason, needs_log_t=None)
