"""From a checkpoint to the quantities that claims are about, each with its error estimate.

Everything is computed twice, from the iterate and from the simulator's shadow of it. The distance
between the two results, and the effect of rounding each entry of w, make up the radius. The
margin gap is in the run's own norm; all else is Euclidean.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.precision import (
    Array,
    Floats,
    ball,
    ball_length,
    balls,
    log2_size,
    midpoints,
    precision,
)
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L2
from asymptotics.problem.training import Checkpoint
from verify.measure.loss import Margins, Weighing, weigh
from verify.measure.overlap import of_overlap

NEAR = 1e-6
"""Rows this close to the least margin, relative to their own size, are not left to float64."""
FEW_ROWS = 16
WIDEST_RANGE = 1100
"""log2 of the largest norm for which the precision makes room."""
_OF_THE_MARGIN = ("margin_gap", "angle", "along", "across", "off_span")


def observe(checkpoint: Checkpoint, setting: Setting) -> Sample:
    bits, overlap = _bits_for(checkpoint), setting.overlap
    with precision(bits), np.errstate(all="ignore"):
        w, shadow, ulp = balls(checkpoint.w), balls(checkpoint.shadow), arb(2) ** -checkpoint.bits
        off = [midpoints(overlap.span.off(v)) for v in (w, shadow)] if overlap else [w, shadow]
        values: dict[str, Any] = dict.fromkeys(_OF_THE_MARGIN, arb.nan())
        values |= {"least_margin": arb.pos_inf(), "imbalance": 0.0}
        weighing = None
        if setting.has_margin:
            values, weighing = _of_margin(setting, bits, ulp, off, [w - off[0], shadow - off[1]])
            values |= {"log_loss": weighing.log_loss, "imbalance": weighing.imbalance}
        if overlap is not None:
            values |= of_overlap(overlap, ulp, np.array([w, shadow]), np.array(off), weighing)
        norm = ball_length(w)
        return Sample(
            log_t=checkpoint.log_t,
            log_flow_time=checkpoint.log_t + setting.log_pace(),
            bits=bits,
            w=np.array([_widen(a, b, ulp * a) for a, b in zip(w, shadow, strict=True)]),
            norm=_widen(norm, ball_length(shadow), ulp * norm),
            layers=checkpoint.layers,
            monitors=checkpoint.monitors,
            **values,
        )


def _of_margin(
    setting: Setting, bits: int, ulp: arb, vectors: list[Array], inside: list[Array]
) -> tuple[dict[str, Any], Weighing]:
    """From w and its shadow off V. Their parts in V, `inside`, give the rows their offsets."""
    removed, stray, shift = ball_length(inside[0]), arb(0), arb(0)
    if (overlap := setting.overlap) and overlap.minimiser is not None:
        stray = overlap.offset_error(inside[0] - overlap.minimiser)
        shift = stray.min(overlap.offset_error(inside[0] - inside[1]))
    (w, shadow), matrix = vectors, setting.geometry.dataset.matrix
    gamma, _, sines, longest_row = _frame(setting, bits)
    norm = ball_length(w)
    direction = (w / norm).astype(float) if norm > 0 else np.zeros(len(w))
    rough, sizes = matrix.margins(direction[None])[0], matrix.sizes(direction)
    near = _near_rows(setting, rough, sizes)
    u, shadow_u = map(list, _rows(setting, near, bits).margins(np.array(vectors)))
    ours, theirs = (_quantities(setting, bits, *each) for each in ((w, u), (shadow, shadow_u)))

    size, spill = float(sizes[list(near)].max()), ulp * removed
    sideways = off_span = ulp * (np.abs(w) @ sines) + spill
    if setting.geometry.support_rank > 1:  # they are balanced through their rounded margins
        sideways = sideways.max(ulp * size * norm / longest_row)
    # Rounding that only rescales w leaves the gap alone.
    tilt = (sideways / norm + ulp * ours["angle"].min(1)) * longest_row
    rounding = ulp * 2 * size + (spill * longest_row / norm if removed > 0 else 0)
    rounding = tilt.min(rounding) if setting.training.norm is L2 else rounding * len(w)
    if shift > 0 and setting.geometry.support_rank > 1:  # the supports follow their offsets
        sideways, rounding = sideways + shift / gamma, rounding + shift / norm
    roundings = {
        "margin_gap": rounding,
        "angle": sideways / norm,
        "least_margin": ulp * size * norm + spill * longest_row,
        "along": (ulp * norm + spill) * gamma,
        "across": sideways,
        "off_span": off_span,
    }
    spread = max(abs(a - b).upper() for a, b in zip(u, shadow_u, strict=True))
    exact, error = dict(zip(near, u, strict=True)), spread + roundings["least_margin"] + stray
    values = {name: _widen(ours[name], theirs[name], roundings[name]) for name in ours}
    return values, weigh(setting, Margins(exact, rough, norm, size, error))


def _bits_for(checkpoint: Checkpoint) -> int:
    """Room for the time, and for a gap as small as 1/‖w‖²."""
    reach = min(max(log2_size(ball(np.abs(checkpoint.w).max())), 0), WIDEST_RANGE)
    bits = checkpoint.bits + 64 + max(2 * reach, log2_size(checkpoint.log_t))
    return 128 * math.ceil(bits / 128)


@lru_cache(maxsize=2)
def _frame(setting: Setting, bits: int) -> tuple[arb, Array, Array, float]:
    """γ, the direction of ŵ, the sine of its angle with each axis, and the longest row's length."""
    with precision(bits):
        gamma = setting.geometry.gamma()
        unit = setting.geometry.w_hat() * gamma
        sines = np.array([(1 - entry * entry).abs_upper().sqrt() for entry in unit])
    return gamma, unit, sines, L2.longest_row(setting.geometry.dataset.matrix)


@lru_cache(maxsize=2)
def _rows(setting: Setting, indices: tuple[int, ...], bits: int) -> RowMatrix:
    with precision(bits):
        return setting.geometry.dataset.matrix_in(Balls(bits), np.array(indices))


def _near_rows(setting: Setting, rough: Floats, sizes: Floats) -> tuple[int, ...]:
    """The supports, and the rows that may have the least margin."""
    if len(rough) <= FEW_ROWS:
        return tuple(range(len(rough)))
    close = np.flatnonzero(rough - NEAR * sizes < (rough + NEAR * sizes).min())
    return tuple(sorted({*close.tolist(), int(rough.argmin()), *setting.geometry.supports}))


def _quantities(setting: Setting, bits: int, w: Array, margins: list[arb]) -> dict[str, arb]:
    """Those of one exact vector, by their names in a `Sample`."""
    gamma, unit, *_ = _frame(setting, bits)
    norm, least, along = ball_length(w), min(margins, key=arb.mid), w @ unit
    aside, off_span = w - along * unit, setting.geometry.off_span(w)
    gap = gamma - least / norm
    if setting.training.norm is not L2:
        gap = setting.max_margin.gamma() - least / setting.training.norm.of(w)
    return {
        "margin_gap": gap,
        "angle": arb.atan2(ball_length(aside), along),
        "least_margin": least,
        "along": along * gamma,
        "across": ball_length(aside - off_span),
        "off_span": ball_length(off_span),
    }


def _widen(value: arb, shadow: arb, rounding: arb) -> arb:
    return value + arb(0, (abs(value - shadow) + abs(rounding)).upper())
