"""How far rounding can have taken a logged run from the exact one.

Each step rounds w to its spacing (ulp). While the update changes by many ulps from step to step,
these errors are independent and grow like √t. An update that changes by only D ulps in half the run
is rounded the same way for about t/√D steps, and those errors add up. The gradient has a relative
error of its own, from the scores, and from a probability that is subtracted from 1. What the recipe
then makes of a small error is measured by a second replay with a slightly different step and start.

That is the `usual` error. If the updates end below half an ulp, where they are lost, it stops
growing once they are below one: such a run no longer follows the recipe. The `worst` error lets
every rounding fall the same way.

A value's tolerance is the sum of these.

- Printing: Half of the last digit. Dropped zeros count, if other cells of the column show them. If
  all were rounded to fewer places before they were printed, those places count. A column of zeros
  counts as having four.
- Rounding of w: About √t spacings of float32 or float64 numbers after t steps; up to t/2 where the
  update barely changes, or where w is multiplied by a rounded factor, as in AdamW.
- The gradient and the loss: The rounding of the scores, and of a probability that is subtracted
  from 1.
- Growth of errors: What a second replay shows, with the step and a logged start moved by their
  uncertainty.
- The replay: Four times the simulator's error estimate.

The digits show the arithmetic: a float32 printed in full is recognisable. If they are too few,
float64 is tried and then float32. Half precision is not modelled. On the stored logs of 2,000
steps, the tolerance on w ends at 4e-5 in float32 and 1e-13 in float64.
"""

from dataclasses import dataclass

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from verify.schema.logs import Arithmetic
from verify.studies.log.conventions import KERAS_ADAM, KERAS_ADAMW
from verify.studies.log.replay import Replay

FIXED_ULPS = 4
"""For the rounding of the data, the step size and the start."""
PROBE_ROUNDINGS = 16
"""The second replay's change of step: several times what rounding it and the data amount to."""
SHADOW_FACTOR = 4
"""The simulator's error is an estimate from one other run, and the logged run has as much again."""
STALL_SPACING = 0.1
"""In log t."""
LOST_GRADIENT = 0.25
"""A gradient with a larger relative error no longer counts as the recipe's."""


def roundoff(arithmetic: Arithmetic) -> float:
    return float(np.finfo(arithmetic).eps) / 2


@dataclass(frozen=True, eq=False)
class Rounding:
    """Distances in w, at the times of a replay."""

    arithmetic: Arithmetic
    usual: Floats
    worst: Floats
    stalls_from: float | None
    """The time from which most of each update is below half an ulp of w."""
    saturates_from: float | None
    """The time from which a point's loss is, on average, below its rounding error."""


def rounding_of(
    replay: Replay,
    arithmetic: Arithmetic,
    start_error: float,
    probe: Replay | None,
    lead: float = 0,
) -> Rounding:
    """A start that was solved for may be less certain than w is from the time `lead` on."""
    scores = replay.losses.scores
    t, unit, tiny = replay.times, roundoff(arithmetic), float(np.finfo(arithmetic).tiny)
    ulps, updates = _ulps(replay.w, arithmetic), _updates(t, replay.w)
    earlier = updates[np.searchsorted(t, t / 2)]
    lost = np.minimum(ulps / 2, np.maximum(np.abs(updates), np.abs(earlier)))
    alike = t[:, None] / np.sqrt(1 + 4 * np.abs(updates - earlier) / ulps)
    walk = _running_max(_lengths(ulps)) * (FIXED_ULPS + np.sqrt(t))
    stall = stall_time(t, replay.w, arithmetic, 0.5)
    coarse = stall and stall_time(t, replay.w, arithmetic, 1)
    added = _running_max((walk + _lengths(lost * alike)) * (t <= (coarse or np.inf)))

    spans, mean_loss = np.diff(t, prepend=0), np.abs(replay.losses.total) / replay.total_weight
    inexact = (
        mean_loss > 0
    ) | replay.replayer.problem.objective.has_tail  # a hinge's 0 has no digits to lose
    path = _lengths(updates) * spans
    cancelled = np.fmin((unit * replay.cancels + tiny) / mean_loss, 1) * inexact
    of_step = unit * (1 + scores + _correction_error(replay))
    shares = of_step, cancelled * (cancelled < LOST_GRADIENT), cancelled
    of_scores, of_kept, of_all = (np.cumsum(path * share) for share in shares)

    amplified = np.zeros(len(t))
    if probe is not None:
        distances = _lengths(probe.pick(probe.w, t) - replay.w)
        amplified = np.fmax(distances, _running_max(distances * (t >= lead)))
    known = SHADOW_FACTOR * _running_max(replay.error) + start_error + amplified
    if _scales_w(replay):
        added += np.cumsum(_lengths(replay.w) * spans) * unit / 2
    usual = known + added + of_scores + of_kept / 4
    worst = usual + walk + 2 * np.cumsum(_lengths(lost) * spans) + 2 * of_all
    loss_error = 2 * unit * (1 + scores) * replay.cancels + tiny
    saturated = _from_when(t, inexact & (mean_loss < loss_error))
    return Rounding(arithmetic, usual, worst + amplified * np.sqrt(t), stall, saturated)


def _scales_w(replay: Replay) -> bool:
    """Whether each step multiplies w by a factor, which is rounded the same way every time."""
    if (update := replay.replayer.rule.update) is None:
        return False
    first = update.following[update.w]
    while first.op in ("add", "subtract"):
        first = first.args[0]
    return first.op == "multiply" and any(each is update.w for each in first.args)


def _correction_error(replay: Replay) -> float:
    """In roundoffs of a step. Keras computes Adam's √(1 − β₂ᵗ) in the run's own arithmetic, where
    the difference cancels."""
    rule = replay.replayer.rule
    is_keras = rule.formula() in (KERAS_ADAM, KERAS_ADAMW)
    return float(0.5 / (1 - max(rule.settings["betas"]))) if is_keras else 0


def stall_time(times: Floats, w: Floats, arithmetic: Arithmetic, share: float) -> float | None:
    """From when most of each update is below this share of an ulp. Checkpoints may be far apart,
    so w is interpolated in log t."""
    logs = np.log1p(times)
    grid = np.linspace(logs[0], logs[-1], 2 + int(np.ptp(logs) / STALL_SPACING))
    times, w = np.expm1(grid), np.array([np.interp(grid, logs, entry) for entry in w.T]).T
    updates = _updates(times, w)
    lost = updates * (np.abs(updates) < share * _ulps(w, arithmetic))
    return _from_when(times, 2 * _lengths(lost) > _lengths(updates))


def _ulps(w: Floats, arithmetic: Arithmetic) -> Floats:
    return np.spacing(np.abs(w).astype(arithmetic)).astype(float)


def _updates(times: Floats, w: Floats) -> Floats:
    """The mean update in the steps since the time before."""
    return np.diff(w, axis=0, prepend=w[:1]) / np.diff(times, prepend=-1)[:, None]


def _lengths(rows: Floats) -> Floats:
    return np.hypot.reduce(np.abs(rows), axis=1)


def _running_max(values: Floats) -> Floats:
    return np.fmax.accumulate(values)


def _from_when(times: Floats, holds: Array) -> float | None:
    """The first time from which it holds to the end."""
    lasting = np.logical_and.accumulate(holds[::-1])[::-1]
    return float(times[lasting][0]) if lasting.any() else None
