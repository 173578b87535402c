"""From a checkpoint to the quantities that claims are about, each with its error estimate.

Everything is computed twice, from the iterate and from the simulator's shadow of it. The distance
between the two results, and the effect of rounding each entry of w, make up the radius. The
margin gap is in the run's own norm; all else is Euclidean.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from flint import arb, arb_mat

from asymptotics.numerics.precision import Array, Floats, ball, balls, log2_size, precision
from asymptotics.predict.claims import stepwise_terms
from asymptotics.predict.quantities import length
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.training import Checkpoint
from verify.measure.row_weights import Margins, weigh

NEAR = 1e-6
"""Rows this close to the least margin, relative to their own size, are not left to float64."""
FEW_ROWS = 16
WIDEST_RANGE = 1100
"""log2 of the largest norm for which the precision makes room."""


@dataclass(frozen=True, eq=False)
class _Frame:
    """The max-margin solution at one precision."""

    gamma: arb
    unit: Array
    sines: Array
    """The sine of the angle between ŵ and each axis."""


@dataclass(frozen=True, eq=False)
class _Shape:
    """The quantities of one exact vector."""

    margins: Array
    norm: arb
    least: arb
    gap: arb
    angle: arb
    along: arb
    across: arb
    off_span: arb


def observe(checkpoint: Checkpoint, setting: Setting) -> Sample:
    bits = _bits_for(checkpoint)
    with precision(bits), np.errstate(all="ignore"):
        w, shadow = balls(checkpoint.w), balls(checkpoint.shadow)
        frame, norm = _frame(setting, bits), length(w)
        direction = (w / norm).astype(float) if norm > 0 else np.zeros(len(w))
        rough = setting.dataset.floats @ direction
        sizes = np.abs(setting.dataset.floats) @ np.abs(direction)
        near = _near_rows(setting, rough, sizes)
        rows = _rows(setting, near, bits)
        ours, theirs = (_shape(setting, frame, rows, vector) for vector in (w, shadow))

        ulp, size = arb(2) ** -checkpoint.bits, float(sizes[list(near)].max())
        sideways = ulp * (np.abs(w) @ frame.sines)
        # Rounding that only rescales w leaves the gap alone.
        tilt = (sideways / norm + ulp * ours.angle.min(1)) * _longest_row(setting)
        rounding = ulp * 2 * size
        rounding = tilt.min(rounding) if setting.training.norm == "l2" else rounding * len(w)
        spread = max(abs(a - b).upper() for a, b in zip(ours.margins, theirs.margins, strict=True))
        margins = Margins(near, ours.margins, rough, norm, size, spread + ulp * size * norm)
        log_loss, balance = weigh(setting, margins)
        return Sample(
            log_t=checkpoint.log_t,
            log_flow_time=checkpoint.log_t + _log_step(setting),
            bits=bits,
            w=np.array([_widen(a, b, ulp * a) for a, b in zip(w, shadow, strict=True)]),
            norm=_widen(ours.norm, theirs.norm, ulp * norm),
            margin_gap=_widen(ours.gap, theirs.gap, rounding),
            angle=_widen(ours.angle, theirs.angle, sideways / norm),
            log_loss=log_loss,
            least_margin=_widen(ours.least, theirs.least, ulp * size * norm),
            along=_widen(ours.along, theirs.along, ulp * norm * frame.gamma),
            across=_widen(ours.across, theirs.across, sideways),
            off_span=_widen(ours.off_span, theirs.off_span, sideways),
            balance=balance,
            layers=checkpoint.layers,
            monitors=checkpoint.monitors,
        )


def _bits_for(checkpoint: Checkpoint) -> int:
    """Room for the time, and for a gap as small as 1/‖w‖²."""
    reach = min(max(log2_size(ball(np.abs(checkpoint.w).max())), 0), WIDEST_RANGE)
    bits = checkpoint.bits + 64 + max(2 * reach, log2_size(checkpoint.log_t))
    return 128 * math.ceil(bits / 128)


def _log_step(setting: Setting) -> arb:
    step = setting.training.step
    return ball(step).log() if setting.training.optimizer == "gd" and step else arb(0)


@lru_cache(maxsize=2)
def _frame(setting: Setting, bits: int) -> _Frame:
    with precision(bits):
        gamma = setting.geometry.gamma()
        unit = setting.geometry.w_hat() * gamma
        sines = np.array([(1 - entry * entry).abs_upper().sqrt() for entry in unit])
    return _Frame(gamma, unit, sines)


@lru_cache(maxsize=2)
def _longest_row(setting: Setting) -> float:
    return float(np.linalg.norm(setting.dataset.floats, axis=1).max())


@lru_cache(maxsize=2)
def _rows(setting: Setting, indices: tuple[int, ...], bits: int) -> arb_mat:
    with precision(bits):
        return arb_mat(setting.dataset.exact(list(indices)))


def _near_rows(setting: Setting, rough: Floats, sizes: Floats) -> tuple[int, ...]:
    """The supports, and the rows that may have the least margin."""
    if len(rough) <= FEW_ROWS:
        return tuple(range(len(rough)))
    close = np.flatnonzero(rough - NEAR * sizes < (rough + NEAR * sizes).min())
    return tuple(sorted({*close.tolist(), int(rough.argmin()), *setting.geometry.supports}))


def _shape(setting: Setting, frame: _Frame, rows: arb_mat, w: Array) -> _Shape:
    margins = np.array((rows * arb_mat(len(w), 1, w.tolist())).entries())
    norm, least, along = length(w), min(margins, key=arb.mid), w @ frame.unit
    aside = w - along * frame.unit
    euclidean = setting.training.norm == "l2"
    spanning = setting.geometry.support_rank == len(w)
    off_span = 0 * w if spanning else setting.geometry.off_span(w)
    return _Shape(
        margins=margins,
        norm=norm,
        least=least,
        gap=frame.gamma - least / norm if euclidean else _gap_in_norm(setting, least, w),
        angle=arb.atan2(length(aside), along),
        along=along * frame.gamma,
        across=length(aside - off_span),
        off_span=length(off_span),
    )


def _gap_in_norm(setting: Setting, least: arb, w: Array) -> arb:
    return stepwise_terms.gamma(setting) - least / stepwise_terms.norm_of(setting, w)


def _widen(value: arb, shadow: arb, rounding: arb) -> arb:
    return value + arb(0, (abs(value - shadow) + abs(rounding)).upper())
