"""How long training takes: the time from which the margin gap stays below a target."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb
from msgspec.structs import replace

from asymptotics.numerics.deadline import TimeIsUp, stopped_at
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.numerics.roots import Bracket, find_root, to_bits
from asymptotics.predict.laws import SLOPE, G, Law, T
from asymptotics.predict.limits import gap_in, limit_of
from asymptotics.predict.sample import Sample
from asymptotics.predict.step_bounds import gap_at
from verify.measure.crossing import DIGITS, counts_single_steps, crossing
from verify.measure.digits import correct_digits, time_text
from verify.measure.last_failure import last_failure
from verify.measure.trajectory import Trajectory
from verify.schema.runs import TargetRecord

DEVIATIONS, JITTER_DIGITS = 4, 2
"""The standard deviations of the noise of batches, and the digits of the target that it must spare
for a crossing to be sought."""


def time_to_gap(
    run: Trajectory, target: Fraction, limit: bool | None, law: Law | None, ratio: arb | None
) -> TargetRecord:
    """`limit` says whether the run confirmed the gap's limit, and is None if none is predicted.

    `law` is the margin law if the run confirmed that, and `ratio` the last one to it.
    """
    with precision(max((sample.bits for sample in run.samples), default=64)):
        goal = ball(target)
        above = [k for k in range(len(run.samples)) if not _most(run, k) < goal]
        if not run.samples:
            answer = _unknown("the run ended before its first checkpoint")
        elif limit and (gap := _limit_gap(run)) is not None and gap > goal:
            answer = _unknown(f"the gap tends to {decimal(gap, 6)}, above the target", "never")
        elif above and above[-1] == len(run.samples) - 1:
            answer = _beyond(run, goal, law, ratio)
        elif limit is False and run.setting.rule.follows_flow:
            answer = _unknown("the gap ends below the target, but before its laws set in")
        else:
            try:
                with stopped_at(run.deadline, "searching between the checkpoints"):
                    answer = _within(run, goal, above[-1] if above else None, bool(limit))
            except TimeIsUp as stop:
                answer = _unknown(f"the gap ends below the target, but {stop}")
    return replace(answer, gap=decimal(target, 15))


def _most(run: Trajectory, k: int) -> arb:
    """The gap at a checkpoint; where single steps move it about, the most that it is near there."""
    setting, sample = run.setting, run.samples[k]
    if setting.rule.scale_free and setting.training.other_norm is None:
        return gap_at(setting, run.samples[min(k + 1, len(run.samples) - 1)], "margin_floor")
    return sample.reported.margin_gap + arb(0, _jitter(run, sample).upper())


def _jitter(run: Trajectory, sample: Sample) -> arb:
    """A bound on how far the real steps of batches take the gap from its value here."""
    setting, rule = run.setting, run.setting.rule
    if not (rule.points_per_step and rule.follows_flow):
        return arb(0)
    if sample.scatter:
        return sample.reported.margin_gap.rad()
    epoch, longest = (
        len(setting.dataset.integers) / rule.points_per_step,
        setting.dataset.matrix.lengths.max(),
    )
    steps = (
        DEVIATIONS * (epoch * sample.log_t.exp()).sqrt() if rule.with_replacement else arb(epoch)
    )
    slope = setting.tail.evaluate(np.array([sample.least_margin.mid()]))[1][0].max(1)
    schedule = setting.training.schedule
    pace = ball(rule.pace(setting.problem)) * (
        schedule.at(sample.log_t.exp().mid()) if schedule else 1
    )
    return steps * pace * sample.log_loss.exp() * slope * 2 * longest**2 / sample.norm


def _limit_gap(run: Trajectory) -> arb | None:
    limit = limit_of(run.setting, run.samples)
    return limit and gap_in(run.setting.training.measured_norm, limit, run.setting)


def _answer(run: Trajectory, method: Any, log_t: arb, digits: int, reason: str) -> TargetRecord:
    """`t` has the digits of log t that follow its point, or is the very step if those suffice."""
    left = digits - 1 - max(math.floor(float(abs(log_t).max(1).log()) / math.log(10)), 0)
    time = decimal(log_t.mid().exp(), left) if left > 0 else None
    if counts_single_steps(run, log_t, digits):
        time = time_text(log_t, True, digits)
    logs = (decimal(each.mid(), digits) for each in (log_t, log_t / arb(10).log()))
    return TargetRecord("", method, next(logs), next(logs), time, reason)


def _unknown(reason: str, method: Any = "unknown") -> TargetRecord:
    return TargetRecord("", method, None, None, None, reason)


def _within(run: Trajectory, goal: arb, last_above: int | None, lasting: bool) -> TargetRecord:
    """The gap ends below the target."""

    def room(sample: Sample) -> arb:
        gap = sample.reported.margin_gap
        return (goal - gap) / (goal + abs(gap))

    setting, after = run.setting, run.samples[0 if last_above is None else last_above + 1]
    stays = "and is below at every later checkpoint" + " and in the limit" * lasting
    rough = setting.tail.oscillates or setting.rule.scale_free
    rough = rough or not _jitter(run, after) < goal * 10.0**-JITTER_DIGITS
    found = None
    if run.snapshots and not rough:
        found = last_failure(run, room, last_above or 0, len(run.samples) - 1)
    if found and found.crosses_once:
        known = found.before.reported.margin_gap + arb(0, _jitter(run, found.before).upper())
        digits = max(min(DIGITS, correct_digits(known) - 1, setting.training.digits), 2)
        ends = found.snapshot, found.before, found.after
        log_t = crossing(run, *ends, lambda s: goal - s.margin_gap.mid(), digits)
        return _answer(run, "measured", log_t, digits, f"the gap crosses the target here, {stays}")
    if found is None and last_above is None:
        reason = f"the gap starts below the target, {stays}"
        return _answer(run, "measured", after.log_t, DIGITS, reason)
    surely = [x for x in run.samples if x.reported.margin_gap > goal]
    since = decimal((surely or run.samples)[-bool(surely)].log_t, 4)
    reason = f"the gap crosses the target between log t = {since} and here"
    return _answer(
        run, "bracketed", (found.after if found else after).log_t, 4, f"{reason}, {stays}"
    )


def _beyond(run: Trajectory, goal: arb, law: Law | None, ratio: arb | None) -> TargetRecord:
    """The gap is still above the target at the horizon."""
    last = run.samples[-1]
    if law is None or ratio is None:
        return _unknown(
            f"the gap is not yet below the target at log t = {decimal(last.log_t, 6)}, and no "
            "law that the run itself confirmed reaches further"
        )
    # The law's relative error is at most its last one, and that moves the answer as a goal would.
    log_t, late = _solved(law, last, goal), _solved(law.moved, last, goal / (1 + abs(ratio - 1)))
    if log_t is None or late is None:
        return _unknown("even log(log(t)) is past 1e300 before the law reaches the target")
    digits = min(correct_digits(arb(log_t.mid(), abs(late - log_t).upper())), 6)
    if not digits:
        return _unknown(
            f"by the law log(log(t)) is near {decimal(log_t.log(), 2)}, too rough a figure"
        )
    reason = "past the horizon, so from the margin law, which this run confirmed"
    return _answer(run, "law", log_t, digits, reason)


def _solved(law: Law, last: Sample, goal: arb) -> arb | None:
    """The log t at which the law meets the goal. One in g is solved for g, and dt/dg integrated."""
    setting, in_g = law.setting, law.formula.has(G)

    def slope_at(log_g: arb) -> arb:
        return setting.tail.evaluate(np.array([log_g.exp().mid()]))[1][0]

    def reached(x: arb) -> bool:
        values = {G: x.exp(), SLOPE: slope_at(x)} if in_g else {T: x.exp()}
        return bool(law.where(values).at(last).mid() < goal.mid())

    now = last.along.mid().log() if in_g else last.log_t
    log_t = x = find_root(reached, Bracket(now.mid(), arb.pos_inf()), adjust=to_bits(100)).high
    if in_g and x.is_finite():
        log_t = setting.log_t_at(x)
    return log_t.max(last.log_t) if log_t.is_finite() and log_t.log() < 1e300 else None
