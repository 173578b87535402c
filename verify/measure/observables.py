"""From a checkpoint to the quantities that claims are about, each with its error estimate.

Everything is computed twice, from the iterate and from the simulator's shadow of it. The distance
between the two results, and the effect of rounding each entry of w, make up the radius. The
margin gap is in the run's own norm; all else is Euclidean.

Row n has the weight exp(−f(uₙ)) in the gradient, and its loss is that weight times a factor ℓ/(−ℓ′)
that varies slowly with the margin. So ℓ, which may need a quadrature, is evaluated at a few margins
only, and the factor is interpolated between them.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from flint import arb, arb_mat

from asymptotics.numerics.precision import (
    Array,
    Floats,
    ball,
    ball_length,
    balls,
    log2_size,
    precision,
)
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L2
from asymptotics.problem.numeric.integrals import ACCURACY
from asymptotics.problem.training import Checkpoint

SHARP = 1e9
"""Past this f′·|x|·|w| float64 cannot weigh a row, and only the nearest rows weigh anything."""
NEGLIGIBLE = 30
"""A row this far below the heaviest, in log-weight, adds nothing to the loss."""
NODES = 5


@dataclass(frozen=True, eq=False)
class Margins:
    near: tuple[int, ...]
    exact: Array
    """The margins of the near rows."""
    rough: Floats
    """Every row's margin at unit norm."""
    norm: arb
    size: float
    """The largest Σ|xᵢwᵢ| of a near row at unit norm."""
    error: arb


def weigh(setting: Setting, margins: Margins) -> tuple[arb, float]:
    """The log of the loss, nan where it is not defined, and the imbalance of the gradient."""
    exact = np.array([u.mid() for u in margins.exact])
    f, slopes = setting.problem.objective.exponents(exact, list(margins.near))
    least, steepness = min(zip(f, slopes, strict=True), key=lambda pair: pair[0].mid())
    base, slope = least.mid(), abs(steepness)
    near = list(margins.near)
    excess = np.full(len(margins.rough), np.inf)
    if len(near) < len(excess) and slope * margins.norm * margins.size < SHARP:
        excess = _rough_excess(setting, margins, base)
    excess[near] = (f - base).astype(float)
    if not np.isfinite(excess.min()):
        return arb.nan(), np.nan
    unbounded = setting.derivation.facts["vanishes"].holds is False
    log_loss = arb.nan() if unbounded else _log_loss(setting, margins, excess, base)
    return log_loss + arb(0, (slope * margins.error).upper()), _imbalance(setting, excess)


def _rough_excess(setting: Setting, margins: Margins, base: arb) -> Floats:
    exponents = setting.problem.objective.exponents
    if margins.norm < 1e150 and abs(base) < SHARP:
        return exponents(margins.rough * float(margins.norm))[0] - float(base)
    return (exponents(balls(margins.rough) * margins.norm.mid())[0] - base).astype(float)


def _log_loss(setting: Setting, margins: Margins, excess: Floats, base: arb) -> arb:
    heavy = np.flatnonzero(excess < excess.min() + NEGLIGIBLE)
    heavy = heavy[np.argsort(margins.rough[heavy])]
    rough = margins.rough[heavy]
    places = np.log(rough) if rough[0] > 0 else rough
    nodes = np.arange(len(heavy))
    if len(heavy) > NODES:
        nodes = np.unique(np.searchsorted(places, np.linspace(places[0], places[-1], NODES)))
    u = np.array([_margin(margins, row) for row in heavy[nodes]])
    factors = np.array([setting.tail.rough_log_loss(x) for x in u]) + setting.tail.evaluate(u)[0]
    offsets = (factors - factors[0].mid()).astype(float)

    def total(chosen: Array) -> float:
        log_factor = np.interp(places, places[nodes[chosen]], offsets[chosen])
        return float(np.logaddexp.reduce(log_factor - excess[heavy]))

    every = np.arange(len(nodes))
    value, error = total(every), ACCURACY
    if len(heavy) > len(nodes) > 2:
        error += abs(total(np.union1d(every[::2], every[-1:])) - value)
    return factors[0] - base + arb(value, error)


def _margin(margins: Margins, row: int) -> arb:
    if row in margins.near:
        return margins.exact[margins.near.index(row)].mid()
    return (margins.norm * float(margins.rough[row])).mid()


def _imbalance(setting: Setting, excess: Floats) -> float:
    weights, due = np.exp(excess.min() - excess), setting.dual_shares
    return float(1 - (weights[due > 0] / weights.sum() / due[due > 0]).min())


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
        frame, norm = _frame(setting, bits), ball_length(w)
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
        rounding = tilt.min(rounding) if setting.training.norm is L2 else rounding * len(w)
        spread = max(abs(a - b).upper() for a, b in zip(ours.margins, theirs.margins, strict=True))
        margins = Margins(near, ours.margins, rough, norm, size, spread + ulp * size * norm)
        log_loss, imbalance = weigh(setting, margins)
        return Sample(
            log_t=checkpoint.log_t,
            log_flow_time=checkpoint.log_t + setting.rule.log_pace(setting.training.step),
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
            imbalance=imbalance,
            layers=checkpoint.layers,
            monitors=checkpoint.monitors,
        )


def _bits_for(checkpoint: Checkpoint) -> int:
    """Room for the time, and for a gap as small as 1/‖w‖²."""
    reach = min(max(log2_size(ball(np.abs(checkpoint.w).max())), 0), WIDEST_RANGE)
    bits = checkpoint.bits + 64 + max(2 * reach, log2_size(checkpoint.log_t))
    return 128 * math.ceil(bits / 128)


@lru_cache(maxsize=2)
def _frame(setting: Setting, bits: int) -> _Frame:
    with precision(bits):
        gamma = setting.geometry.gamma()
        unit = setting.geometry.w_hat() * gamma
        sines = np.array([(1 - entry * entry).abs_upper().sqrt() for entry in unit])
    return _Frame(gamma, unit, sines)


@lru_cache(maxsize=2)
def _longest_row(setting: Setting) -> float:
    return L2.longest_row(setting.dataset.floats)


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
    norm, least, along = ball_length(w), min(margins, key=arb.mid), w @ frame.unit
    aside = w - along * frame.unit
    euclidean = setting.training.norm is L2
    off_span = setting.geometry.off_span(w)
    return _Shape(
        margins=margins,
        norm=norm,
        least=least,
        gap=frame.gamma - least / norm if euclidean else _gap_in_norm(setting, least, w),
        angle=arb.atan2(ball_length(aside), along),
        along=along * frame.gamma,
        across=ball_length(aside - off_span),
        off_span=ball_length(off_span),
    )


def _gap_in_norm(setting: Setting, least: arb, w: Array) -> arb:
    return setting.max_margin.gamma() - least / setting.training.norm.of(w)


def _widen(value: arb, shadow: arb, rounding: arb) -> arb:
    return value + arb(0, (abs(value - shadow) + abs(rounding)).upper())
