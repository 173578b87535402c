"""Why a measurement may not stand for all time, where no law speaks of its claim.

Three things can change the direction's rate at any later time: a degenerate support that the start
left far ahead, a polynomial tail that stalls very near the max margin, and the noise of batches.
There a claim on the gap or the angle is decided only if a law bears it out. On a tail that
oscillates that holds for every claim, as each period must be followed, and the farthest horizon is
too near to rule out a later change.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from asymptotics.predict.claim import Claim, Kind
from asymptotics.predict.references.stationary.point import SAME
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import unbounded_delay
from verify.judge import thresholds as th
from verify.judge.claims.detail import detail_of_problem
from verify.judge.expectation import expectation
from verify.judge.finding import Finding
from verify.schema.verdicts import Verdict

LEAST_POWER = 0.02
"""Of log t, in a ratio's trend, for a tiny exponent to be unable to turn it."""


def obstacle(setting: Setting) -> str:
    """Why no run, however long, decides any such claim."""
    if setting.tail.oscillates:
        return "an oscillation of f can grow at any later time, and no run can skip that far"
    if setting.overlap is not None and setting.has_rising_step:
        return "a step that grows without bound is unstable on the overlap in the end"
    if setting.is_general and setting.reaches_far and not setting.reads_limit:
        return "under this tail the model's limit is not known, so the run may yet leave a saddle"
    if setting.rule.is_preconditioned:
        return "the preconditioner is known to a few digits only"
    if setting.reaches_far:
        return ""
    return "this run cannot skip ahead, so nothing rules out a later change"


def delay(
    found: Finding, setting: Setting, laws: Sequence[Claim], tolerance: float, farthest: bool
) -> str:
    """Why a rate of the direction may yet change, unless the laws give it this very order."""
    if (clause := found.clause) is None:
        return ""
    if reason := clause.needs_law():
        return reason
    order = expectation(replace(clause, kind=Kind.THETA), laws, tolerance)
    if not clause.turns or (order is not None and order.verdict is Verdict.CONFIRMED):
        return ""
    of_parameters = any(x.of_parameters for x in (clause.left, clause.right))
    if not (setting.is_general or (of_parameters and not setting.model.is_linear)):
        return unbounded_delay(setting)
    sharp = (c for law in laws for c in law.clauses if c.kind is Kind.EQUIVALENT)
    if not any(c.left.text == "limit_gap" for c in sharp):
        return "a term too small to see may yet take over"
    return _of_a_model(found, setting) if farthest else ""


def _of_a_model(found: Finding, setting: Setting) -> str:
    """Its rates may have any exponents, however near to those of a claim."""
    late = [x for x in found.points if x.log_t > found.points[-1].log_t.sqrt()]
    first, last = late[0], late[-1]
    if found.limit is not None and abs(first.ratio / last.ratio - 1) > th.AT_REST:
        return "the ratio still drifts, as it does if an exponent is slightly off"
    change, span = abs(last.ratio / first.ratio).log(), (last.log_t / first.log_t).log()
    if _may_hide_a_power(setting) and not abs(change) > LEAST_POWER * span:
        return "an eigenvalue may add a power of log t that is too small to see"
    return ""


def _may_hide_a_power(setting: Setting) -> bool:
    """Whether an eigenvalue is near a simple fraction without being one, or the data has too
    many digits to tell."""
    assert setting.point is not None
    values = [mode.eigenvalue for mode in setting.point.open_modes]
    misses = [abs(a - a.limit_denominator(th.SIMPLE_DENOMINATOR)) for a in values]
    is_long = detail_of_problem(setting) > -math.log2(SAME)
    return any(miss < th.NEAR_EXPONENT and (miss or is_long) for miss in misses)
