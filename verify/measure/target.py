"""How long training takes: the time from which the margin gap stays below a target.

That is the onset of the bound `margin_gap <= target`. A gap can dip and rise again past any
horizon, so a time is the answer only if that bound was judged to hold past this one.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb
from msgspec.structs import replace

from asymptotics.errors import SolverFailure
from asymptotics.numerics.deadline import TimeIsUp, stopped_at
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.numerics.roots import Bracket, find_root, to_bits
from asymptotics.predict.laws import SLOPE, G, Law, T
from asymptotics.predict.limits import gap_in, limit_of
from asymptotics.predict.sample import Sample
from asymptotics.predict.small import changes_later
from verify.measure.crossing import DIGITS, counts_single_steps, crossing
from verify.measure.digits import correct_digits, time_text
from verify.measure.last_failure import can_search, gap_jitter, largest_gap, last_failure
from verify.measure.trajectory import Trajectory
from verify.schema.runs import TargetRecord


def time_to_gap(
    run: Trajectory,
    target: Fraction,
    stays: bool,
    limit: bool | None,
    law: Law | None,
    ratio: arb | None,
) -> TargetRecord:
    """`limit` says whether the run confirmed the gap's limit, and is None if none is predicted.

    `stays` says that a gap which is below the target at the end is known to stay there.
    `law` is the margin law if the run confirmed that, and `ratio` the last one to it.
    """
    with precision(max((sample.bits for sample in run.samples), default=64)):
        goal = ball(target)
        above = [k for k in range(len(run.samples)) if not largest_gap(run, k) < goal]
        if not run.samples:
            answer = _unknown("the run ended before its first checkpoint")
        elif limit and (gap := _limit_gap(run)) is not None and gap > goal:
            answer = _unknown(f"the gap tends to {decimal(gap, 6)}, above the target", "never")
        elif above and above[-1] == len(run.samples) - 1:
            answer = _beyond(run, goal, law, ratio)
        else:
            try:
                with stopped_at(run.deadline, "searching between the checkpoints"):
                    answer = _within(run, goal, above[-1] if above else None)
                answer = _for_good(answer) if stays else _so_far(run, answer)
            except (TimeIsUp, SolverFailure) as stop:
                answer = _unknown(f"the gap ends below the target, but {stop}")
    return replace(answer, gap=decimal(target, 15), quantity=run.setting.gap.text)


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


def _for_good(answer: TargetRecord) -> TargetRecord:
    reason = f"{answer.reason}, and is below at every later checkpoint and in the limit"
    return replace(answer, reason=reason)


def _so_far(run: Trajectory, answer: TargetRecord) -> TargetRecord:
    end = decimal(run.samples[-1].log_t, 4)
    reason = (
        f"{answer.reason}, and is not seen above it up to the end of the run at log t = {end}, but "
        "nothing shows that it does not rise again"
    )
    known = {"below_from_log_t": answer.log_t, "below_from_t": answer.t}
    return replace(_unknown(reason, "so-far"), **known)


def _within(run: Trajectory, goal: arb, last_above: int | None) -> TargetRecord:
    """The last crossing before the horizon, at which the gap is below the target."""

    gap_of = run.setting.gap.of

    def room(sample: Sample) -> arb:
        gap = gap_of(sample.reported)
        return (goal - gap) / (goal + abs(gap))

    after, found = run.samples[0 if last_above is None else last_above + 1], None
    if can_search(run, after, goal):
        found = last_failure(run, room, last_above or 0, len(run.samples) - 1, goal)
    if found and found.crosses_once:
        known = gap_of(found.before.reported) + arb(0, gap_jitter(run, found.before).upper())
        digits = max(min(DIGITS, correct_digits(known) - 1, run.setting.training.digits), 2)
        ends = found.snapshot, found.before, found.after
        log_t = crossing(run, *ends, lambda s: goal - gap_of(s).mid(), digits)
        return _answer(run, "measured", log_t, digits, "the gap crosses the target here")
    if found is None and last_above is None:
        reason = "the gap is below the target at this first checkpoint"
        return _answer(run, "measured", after.log_t, DIGITS, reason)
    surely = [x for x in run.samples if gap_of(x.reported) > goal]
    since = decimal((surely or run.samples)[-bool(surely)].log_t, 4)
    reason = f"the gap crosses the target between log t = {since} and here"
    return _answer(run, "bracketed", (found.after if found else after).log_t, 4, reason)


def _beyond(run: Trajectory, goal: arb, law: Law | None, ratio: arb | None) -> TargetRecord:
    """The gap is still above the target at the horizon."""
    last = run.samples[-1]
    if law is None or ratio is None:
        return _unknown(
            f"the gap is not yet below the target at log t = {decimal(last.log_t, 6)}, and no "
            "law that the run itself confirmed reaches further"
        )
    if changes_later(run.setting, last.least_margin):
        return _unknown(
            "the gap is not yet below the target, and f departs from its leading term past the "
            "horizon, so the law may meet the target more than once"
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

    g = last.least_margin if setting.is_general else last.along
    now = g.mid().log() if in_g else last.log_t
    log_t = x = find_root(reached, Bracket(now.mid(), arb.pos_inf()), adjust=to_bits(100)).high
    if in_g and x.is_finite():
        log_t = setting.log_t_at(x)
    return log_t.max(last.log_t) if log_t.is_finite() and log_t.log() < 1e300 else None
