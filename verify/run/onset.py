"""From when a bound of the user's holds. `--target-gap` asks that of one bound."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise

from flint import arb

from asymptotics.errors import SolverFailure
from asymptotics.numerics.deadline import TimeIsUp, stopped_at
from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claim import BOUNDS, Clause
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from verify.judge.claims.conjecture import Conjecture, parse_claim
from verify.judge.finding import Finding, Sides
from verify.measure.crossing import counts_single_steps, crossing
from verify.measure.digits import time_text
from verify.measure.last_failure import can_search, last_failure, skipped_jitter
from verify.measure.trajectory import Trajectory
from verify.schema.verdicts import Verdict

DIGITS = 6
"""Of log t."""
TARGET_DIGITS = 30
CHECKPOINTS_ONLY = "it holds at every checkpoint from {}, and in the trend"


def target_bound(setting: Setting, target: Fraction) -> Conjecture:
    text = f"{setting.gap.text} <= {decimal(target, TARGET_DIGITS)}"
    bound = parse_claim(text, 0, model=setting.model)
    return replace(bound, id="target")


def with_onset(found: Finding, run: Trajectory) -> Finding:
    """A chain of bounds holds from the latest of their onsets."""
    if found.parts:
        parts = tuple(with_onset(part, run) for part in found.parts)
        timed = [part for part in parts if part.clause and part.clause.kind in BOUNDS]
        if found.verdict is Verdict.CONFIRMED and timed:
            found = max(timed, key=_latest)
        return replace(found, parts=parts)
    clause = found.clause
    if not clause or clause.kind not in BOUNDS or not found.holds_past_horizon:
        return found
    holds = [_holds(clause, run, *pair) for pair in zip(run.samples, found.points, strict=False)]
    if not any(holds):
        return found
    last = max(k for k, each in enumerate(holds) if each)
    failed = max((k for k in range(last) if not holds[k]), default=-1)
    log_t, reason = _searched(clause, run, failed, last)
    if (turn := run.samples[_last_turn(clause, run.samples)]).log_t > log_t:
        log_t, reason = turn.log_t, "it holds from {} at the latest, and in the trend"
        reason += " (a part of it changes sign just before, where it may fail between checkpoints)"
    when = time_text(log_t, run.setting.rule.discrete, DIGITS - 2) if log_t < 11 else None
    when = f"t = {when}" if when else f"log t = {decimal(log_t, DIGITS)}"
    return replace(found, reason=reason.format(when), onset_log_t=log_t)


def _latest(found: Finding) -> arb:
    return arb.pos_inf() if found.onset_log_t is None else found.onset_log_t.mid()


def _signed(clause: Clause, room: arb) -> arb:
    """Positive exactly where the bound is seen to hold. It does not at a pole, as of 1/log(t)."""
    if room.is_zero():
        return arb(-1 if clause.strict else 1)
    return room if room.is_finite() else arb(-1)


def _holds(clause: Clause, run: Trajectory, sample: Sample, sides: Sides) -> bool:
    """At a checkpoint; and for a bound on the gap, wherever batches take that near there."""
    with precision(sample.bits):
        bound = _gap_bound(clause, sample)
        if bound is not None and (jitter := skipped_jitter(run, sample)) > 0:
            return bool(sides.measured + jitter < bound)
    return bool(_signed(clause, sides.room) > 0)


def _gap_bound(clause: Clause, sample: Sample) -> arb | None:
    return Sides.of(clause, sample).predicted if clause.bounds_the_gap else None


def _ceiling(clause: Clause, run: Trajectory) -> arb | None:
    """The bound on the gap, if it is the same at every checkpoint."""
    first, *others = (_gap_bound(clause, each) for each in run.samples)
    is_constant = first is not None and first.is_finite() and all(map(first.overlaps, others))
    return first if is_constant else None


def _room(clause: Clause, sample: Sample) -> arb:
    return _signed(clause, Sides.of(clause, sample).room)


def _searched(clause: Clause, run: Trajectory, failed: int, last: int) -> tuple[arb, str]:
    """The onset, and the reason with a place for it. `failed` is the last checkpoint before `last`
    at which the bound is not seen to hold, or −1."""
    room, first = partial(_room, clause), run.samples[failed + 1]
    holding = first.log_t
    if not can_search(run, first, _gap_bound(clause, first)):
        return holding, CHECKPOINTS_ONLY
    try:
        with stopped_at(run.deadline, "searching"), precision(run.samples[last].bits):
            found = last_failure(run, room, max(failed, 0), last, _ceiling(clause, run))
            if found is None and failed >= 0:
                return holding, CHECKPOINTS_ONLY
            if found is None:
                return holding, "it holds from the first checkpoint, {}, and in the trend"
            if not found.crosses_once or found.after.scatter:
                return found.after.log_t, "it holds from {} at the latest, and in the trend"
            digits = DIGITS + counts_single_steps(run, found.after.log_t, DIGITS + 1)
            ends = found.snapshot, found.before, found.after
            log_t = crossing(run, *ends, lambda sample: room(sample).mid(), digits)
            return log_t, "it holds from {}, at every later checkpoint and in the trend"
    except SolverFailure:
        return holding, CHECKPOINTS_ONLY
    except TimeIsUp:
        return holding, f"{CHECKPOINTS_ONLY}; time ran out before the steps between were searched"


def _last_turn(clause: Clause, samples: Sequence[Sample]) -> int:
    """The last sample at which an inner part has the other sign than at the one before, or 0."""
    values = []
    for sample in samples:
        with precision(sample.bits):
            values.append(clause.inner(sample))
    pairs = enumerate(pairwise(values), start=1)
    return max(
        (k for k, two in pairs if any(a * b < 0 for a, b in zip(*two, strict=True))), default=0
    )
