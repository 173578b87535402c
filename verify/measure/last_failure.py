"""The last time at which an inequality fails, also between the checkpoints.

Its *room* is the amount by which it holds, over the size of its two sides. Real steps can swing
with any period, and a smooth path can dip between two checkpoints. So such an interval is sampled
on copies of the simulation, and each part of it again, until the room is either smooth and clear
of zero, or known at every step.

A constant bound on the gap needs no sampling where the simulator has kept the largest gap of all
the real steps between two checkpoints: the last step above it is found by bisection. That is so for
a linear model on full batches, under any formula but that of plain gradient descent.

Otherwise, from the last checkpoint backwards, each interval in which steps may really have been
taken, and each one beside a near miss, is sampled at four uneven times. A part is clear if the
amount by which the inequality holds is four times its roughness there. Any other part is sampled
again, down to single steps. After 150 such parts the answer is the earliest time that is known to
be clear.

If a factor, or what stands under a power or `abs`, changes sign later still, the onset is the
checkpoint after that. No onset is given while a term of the claim has yet to take over, or if f
departs from its leading term in some later decade. Nor is one given under a rule that has no small
parameters and cannot skip ahead, such as `sign`, or where only another bound shows it. The
exception is a constant above all later values of the bound B(t) of normalized steps. Only the
checkpoints are used on a tail that oscillates, under steps of a set length or a rule of your own,
and for a bound on the gap where skipped batches move the gap by 1% of it.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import Resting
from asymptotics.numerics.precision import ball, precision
from asymptotics.predict.sample import Quantity, Sample
from asymptotics.predict.step_bounds import gap_at, monitor
from asymptotics.problem.training import MOST_STEPS
from asymptotics.simulate.driver import Simulation
from asymptotics.simulate.steps.monitors import MEASURED_FLOOR
from verify.measure.crossing import advanced, has_lag, snapshot_before
from verify.measure.trajectory import Trajectory

SHARES = (0.17, 0.41, 0.59, 0.8)
"""Where an interval is sampled. They are uneven, so that no period goes unseen."""
SHORT_CYCLES = 60
"""A multiple of each period up to 6."""
CLEARANCE = 4
"""The room must be so many times its largest distance from the line through its neighbours."""
NEAR_DIP = 1 / 3
"""A smooth path is searched around each least room below this, where one side is half the other."""
MOST_REFINEMENTS, NARROWEST = 150, 1e-9
"""The intervals that are sampled a second time or more, and their least relative width in log t."""
DEVIATIONS, MOST_NOISE = 4, 0.01
"""The standard deviations of the noise of batches, and the largest share of a bound that it may be
for a crossing to be sought."""


class Failure(NamedTuple):
    """The inequality holds from `after` on."""

    snapshot: Simulation
    """At `before`, or earlier."""
    before: Sample
    after: Sample
    crosses_once: bool
    """If not, the room is too rough to follow, and it may hold from an earlier time."""


class _Probe(NamedTuple):
    snapshot: Simulation
    sample: Sample
    room: arb


def can_search(run: Trajectory, holding: Sample, gap_bound: arb | None) -> bool:
    """Whether the steps are smooth enough. The inequality holds from this checkpoint on; if it
    bounds the gap, it does so there by `gap_bound`."""
    if not run.snapshots or run.setting.tail.oscillates or run.setting.rule.scale_free:
        return False
    if gap_bound is None:
        return True
    jitter = skipped_jitter(run, holding)
    return jitter.is_zero() or bool(jitter < gap_bound * MOST_NOISE)


def skipped_jitter(run: Trajectory, sample: Sample) -> arb:
    """The jitter of the gap that no search can see, as the steps there are not really taken."""
    return arb(0) if _may_be_stepped(run, sample) else gap_jitter(run, sample)


def largest_gap(run: Trajectory, k: int) -> arb:
    """The gap at a checkpoint; where single steps move it about, the most that it is near there."""
    setting, sample = run.setting, run.samples[k]
    if setting.rule.scale_free and setting.training.other_norm is None:
        return gap_at(setting, run.samples[min(k + 1, len(run.samples) - 1)], "margin_floor")
    gap = setting.gap.of(sample.reported) + arb(0, gap_jitter(run, sample).upper())
    peaks = (peak_gap(run, later) for later in run.samples[k + 1 : k + 2])
    return next((gap.max(peak.lower()) for peak in peaks if peak.is_finite()), gap)


def peak_gap(run: Trajectory, sample: Sample) -> arb:
    """The largest of all the steps since the checkpoint before; nan unless that was kept."""
    setting, monitors = run.setting, sample.monitors
    if MEASURED_FLOOR not in monitors or has_lag(sample) or "steps_checked" in monitors:
        return arb.nan()
    gamma = setting.max_margin_in(setting.training.measured_norm).gamma()
    return gamma - monitor(sample, MEASURED_FLOOR, "measured_rounding")


def gap_jitter(run: Trajectory, sample: Sample) -> arb:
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


def last_failure(
    run: Trajectory, room: Quantity, first: int, last: int, ceiling: arb | None = None
) -> Failure | None:
    """Between these two checkpoints. It must hold at each of them but the first. `ceiling` is the
    constant by which it bounds the gap, if it does."""
    search = _Refinement(run, room)
    points = [search.point(snapshot_before(run, k), run.samples[k]) for k in range(last + 1)]
    dips = {
        k
        for k in range(1, last)
        if points[k].room < NEAR_DIP and all(points[k].room < points[k + j].room for j in (-1, 1))
    }
    for k in reversed(range(first, last)):
        if ceiling is not None:
            if (peak := peak_gap(run, run.samples[k + 1])) > ceiling:
                return search.last_step_above(ceiling, points[k], points[k + 1])
            if peak < ceiling and points[k].room > 0:
                continue
        is_held = isinstance(run.setting.rule.long_run, Resting) and has_lag(run.samples[k + 1])
        stepped = _may_be_stepped(run, points[k].sample) and not is_held
        unknown = stepped or dips & {k, k + 1} or not points[k].room > 0
        if unknown and (found := search.between(points[k], points[k + 1])):
            return found
    return None


def _may_be_stepped(run: Trajectory, start: Sample) -> bool:
    """Whether the steps after this sample may be real ones."""
    return run.setting.rule.discrete and start.log_t < math.log(MOST_STEPS) and not has_lag(start)


class _Refinement:
    def __init__(self, run: Trajectory, room: Quantity) -> None:
        self._run, self._room, self._refinements = run, room, 0

    def point(self, snapshot: Simulation, sample: Sample) -> _Probe:
        with precision(sample.bits):
            return _Probe(snapshot, sample, self._room(sample))

    def between(self, start: _Probe, end: _Probe) -> Failure | None:
        """It holds at the end."""
        points = [start]
        for log_t in self._times(start.sample.log_t, end.sample.log_t):
            snapshot, sample = advanced(self._run, points[-1].snapshot, log_t, log_t < 30)
            points.append(self.point(points[-1].snapshot if has_lag(sample) else snapshot, sample))
        points.append(end)
        roughness = CLEARANCE * _roughness(points) if len(points) > 2 else arb(0)
        for before, after in reversed(list(pairwise(points))):
            if before.room > roughness and after.room > roughness:
                continue
            ends = before.snapshot, before.sample, after.sample
            if before.room < 0 and self._rise(before, after) > roughness:
                is_noisy = bool(before.sample.scatter) and 2 * before.room.rad() > MOST_NOISE
                return Failure(*ends, crosses_once=not is_noisy)
            self._refinements += bool(self._times(before.sample.log_t, after.sample.log_t))
            if self._refinements > MOST_REFINEMENTS or len(points) == 2:
                return Failure(*ends, crosses_once=False)
            if found := self.between(before, after):
                return found
        return None

    def last_step_above(self, ceiling: arb, before: _Probe, after: _Probe) -> Failure:
        run = self._run
        low, high = (round(float(each.sample.log_t.exp())) for each in (before, after))
        while high - low > 1:
            middle = (low + high) // 2
            probe = self.point(*advanced(run, before.snapshot, arb(middle).log(), True))
            if peak_gap(run, advanced(run, probe.snapshot, arb(high).log(), True)[1]) > ceiling:
                before, low = probe, middle
            else:
                after, high = probe, middle
        crosses = bool(before.room < 0 < after.room)
        return Failure(before.snapshot, before.sample, after.sample, crosses)

    def _rise(self, before: _Probe, after: _Probe) -> arb:
        """Where steps may be real, that of one step, unless it is lost in the error."""
        rise, start, end = after.room - before.room, before.sample.log_t, after.sample.log_t
        if not _may_be_stepped(self._run, before.sample):
            return rise
        error = CLEARANCE * (before.room.rad() + after.room.rad())
        return rise.min((rise / (end.exp() - start.exp())).max(error)).mid()

    def _times(self, start: arb, end: arb) -> list[arb]:
        """Steps are chosen at each phase of a short cycle, as long steps and batches make them."""
        times = [start + (end - start) * share for share in SHARES]
        if not (self._run.setting.rule.discrete and end < 30):
            return times if end - start > NARROWEST * abs(end).max(1) else []
        first, last, *steps = (round(float(x.exp())) for x in (start, end, *times))
        cycle = SHORT_CYCLES if last - first > 5 * SHORT_CYCLES else 2
        steps = [step + (k - step) % cycle for k, step in enumerate(steps)]
        few = last - first <= 2 * len(SHARES)
        chosen = range(first, last) if few else sorted(set(steps))
        return [arb(step).log() for step in chosen if first < step < last]


def _roughness(points: list[_Probe]) -> arb:
    """The largest distance of the room from the line through its two neighbours."""
    largest = arb(0)
    for a, b, c in zip(points, points[1:], points[2:], strict=False):
        share = (b.sample.log_t - a.sample.log_t) / (c.sample.log_t - a.sample.log_t)
        distance = abs(b.room.mid() - a.room.mid() - share * (c.room.mid() - a.room.mid()))
        largest = largest.max(distance.mid()) if distance.is_finite() else arb(2)
    return largest
