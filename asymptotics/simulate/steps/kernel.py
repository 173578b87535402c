"""`SteepestRule.step` as a loop in float64, compiled once for all such rules, norms and losses."""

import math
from typing import NamedTuple

from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem import norms
from asymptotics.simulate.steps import gradient, spectral, steepest, weights
from asymptotics.simulate.steps.gradient import Terms
from asymptotics.simulate.steps.jit import compiled
from asymptotics.simulate.steps.monitors import observe_step
from asymptotics.simulate.steps.table import Panels
from asymptotics.simulate.steps.weights import SplitRows, Workspace, two_sum

L2, L1, LINF = 0, -1, -2
"""A norm's code. That of the spectral norm is the number of classes."""
DONE, OFF_TABLE, TOO_LONG = range(3)
LONGEST_DRIFT = 1024
"""In steps: tiny steps added to a long drift would lose their last digits."""
LIGHT, TINY = 1e-17, 1e-300
"""Relative to the heaviest row: an entry that the lightest rows may decide, and its stand-in."""

_length, _inertia = map(compiled(), (steepest.step_length, steepest.inertia))


def code_of(norm: norms.Norm) -> int:
    if isinstance(norm, norms.SpectralNorm):
        return norm.classes
    return {norms.L2: L2, norms.L1: L1, norms.LINF: LINF}[norm]


class SplitIterate(NamedTuple):
    """w = high + low + drift. Between calls the drift is zero."""

    high: Floats
    low: Floats
    drift: Floats
    momentum: Floats
    direction: Floats


class Constants(NamedTuple):
    step: float
    norm: int
    longest_row: float
    """In the dual norm."""
    radius: float
    """How far a margin may drift from its anchor; 0 unless the loss is exponential."""
    log_factor: float
    """log L, less log Σ exp(−margin), for an exponential loss."""
    monitored: bool
    inertia_factor: float = 1.0
    """Above 1 in the shadow, to stand for the roundings that pile up in the momentum."""


@compiled()
def take_steps(
    form: tuple[bool, bool, bool, bool],
    constants: Constants,
    rows: SplitRows,
    terms: Terms,
    panels: Panels,
    work: Workspace,
    w: SplitIterate,
    monitors: Array,
    t: int,
    goal: int,
    max_norm: float,
) -> tuple[int, int]:
    """Go from step t towards `goal`; returns the step reached and why it stopped there."""
    record, norm, anchored = monitors[0], constants.norm, constants.radius > 0
    moved, count, shift = math.inf, len(work.margins), 0.0
    speed = _norm(w.momentum, w.drift, norm)
    while True:
        if not anchored or t == goal or t % LONGEST_DRIFT == 0 or not moved <= constants.radius:
            _settle(w)
            if not _norm(w.high, w.drift, L2) < max_norm:
                return t, TOO_LONG
            if anchored:
                reach = constants.longest_row * _norm(w.high, w.drift, norm)
                count, shift = weights.anchor(rows, w.high, w.low, reach, work)
            moved = 0.0
        if anchored:
            total = weights.weigh_near_anchor(work, count, w.drift)
            weights.sum_rows(work.summed, work.weights, count, w.direction)
        else:
            total, shift = gradient.descent(terms, rows.summed, panels, work, w.high, w.direction)
            if total == 0:
                return t, OFF_TABLE
        if norm == LINF:
            _keep_light_signs(constants, rows, terms, work, w)
        size, scale = _steepest(w.direction, norm)
        slope, log_total = size / total, math.log(total)
        if constants.monitored:
            least = shift + weights.least_excess(work, count)
            observe_step(record, t, slope, shift, log_total, least, _norm(w.high, w.drift, norm))
        if t == goal:
            return t, DONE
        length = _length(
            *form[:3], constants.step, float(t), slope, constants.log_factor + log_total - shift
        )
        inertia = _inertia(form[3], float(t)) * constants.inertia_factor
        _move(w, length * scale, inertia)
        speed = inertia * (speed + abs(length))
        moved += (abs(length) + speed) * constants.longest_row
        record.length = length
        t += 1


@compiled()
def _keep_light_signs(
    constants: Constants, rows: SplitRows, terms: Terms, work: Workspace, w: SplitIterate
) -> None:
    """An entry of the gradient has a sign even if only rows of negligible weight add to it."""
    anchored, weighed = constants.radius > 0, False
    many = len(terms.labels) > 0 and not anchored  # anchored rows are written out
    for j in range(len(w.direction)):
        if abs(w.direction[j]) > LIGHT * constants.longest_row:
            continue
        if not weighed:
            if anchored:
                weights.fill_margins(rows.summed, w.high + w.drift, work.margins)
            for n in range(len(work.margins)):
                exponent = work.margins[n] if anchored else work.excess[n]
                work.margins[n] = exponent - work.log_weights[n]
            weighed = True
        entry, _ = gradient.scaled_entry(terms, many, rows.summed, work.margins, j)
        w.direction[j] = TINY * ((entry > 0) - (entry < 0))


@compiled()
def _settle(w: SplitIterate) -> None:
    for j in range(len(w.high)):
        total, lost = two_sum(w.high[j], w.drift[j])
        w.high[j], w.low[j] = two_sum(total, lost + w.low[j])
        w.drift[j] = 0.0


@compiled()
def _move(w: SplitIterate, length: float, inertia: float) -> None:
    for j in range(len(w.high)):
        move = length * w.direction[j]
        if inertia:
            w.momentum[j] = inertia * (w.momentum[j] + move)
            move += w.momentum[j]
        else:
            w.momentum[j] = 0.0
        w.drift[j] += move


@compiled()
def _norm(a: Floats, b: Floats, norm: int) -> float:
    """‖a + b‖."""
    if norm > 0:
        return spectral.spectral_norm(a + b, norm)
    total = 0.0
    for j in range(len(a)):
        size = abs(a[j] + b[j])
        total = max(total, size) if norm == LINF else total + (size if norm == L1 else size * size)
    return math.sqrt(total) if norm == L2 else total


@compiled()
def _steepest(v: Floats, norm: int) -> tuple[float, float]:
    """Turn v into the steepest direction; returns ‖v‖_* and the factor that makes it a unit."""
    if norm > 0:
        return spectral.make_polar(v, norm, True, 0.0), 1.0
    size, best = 0.0, 0
    if norm == L2:
        for j in range(len(v)):
            size += v[j] * v[j]
        return math.sqrt(size), 1 / math.sqrt(size) if size else 0.0  # as at a minimiser
    for j in range(len(v)):
        if norm == LINF:
            size += abs(v[j])
        elif abs(v[j]) > size:
            size, best = abs(v[j]), j
    for j in range(len(v)):
        v[j] = (v[j] > 0) - (v[j] < 0) if norm == LINF or j == best else 0.0
    return size, 1.0
