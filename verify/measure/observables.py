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
NEAR = 1e-6
"""Rows this close to the least margin, relative to their own size, are not left to float64."""
FEW_ROWS = 16
WIDEST_RANGE = 1100
"""log2 of the largest norm for which the precision makes room."""


@dataclass(frozen=True, eq=False)
class Margins:
    near: dict[int, arb]
    """The margins of the near rows, by row."""
    rough: Floats
    """Every row's margin at unit norm."""
    norm: arb
    size: float
    """The largest Σ|xᵢwᵢ| of a near row at unit norm."""
    error: arb


def weigh(setting: Setting, margins: Margins) -> tuple[arb, float]:
    """The log of the loss, nan where it is not defined, and the imbalance of the gradient."""
    near, exact = list(margins.near), np.array([u.mid() for u in margins.near.values()])
    f, slopes = setting.problem.objective.exponents(exact, near)
    least, steepness = min(zip(f, slopes, strict=True), key=lambda pair: pair[0].mid())
    base, slope = least.mid(), abs(steepness)
    excess = np.full(len(margins.rough), np.inf)
    if len(near) < len(excess) and slope * margins.norm * margins.size < SHARP:
        excess = _rough_excess(setting, margins, base)
    excess[near] = (f - base).astype(float)
    if not np.isfinite(excess.min()):
        return arb.nan(), np.nan
    unbounded = setting.derivation.facts["vanishes"].holds is False
    log_loss = arb.nan() if unbounded else _log_loss(setting, margins, excess, base)
    weights, due = np.exp(excess.min() - excess), setting.dual_shares
    imbalance = float(1 - (weights[due > 0] / weights.sum() / due[due > 0]).min())
    return log_loss + arb(0, (slope * margins.error).upper()), imbalance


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
    estimates = {row: margins.norm * float(margins.rough[row]) for row in heavy[nodes]}
    u = np.array([margins.near.get(row, estimate).mid() for row, estimate in estimates.items()])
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


def observe(checkpoint: Checkpoint, setting: Setting) -> Sample:
    bits = _bits_for(checkpoint)
    with precision(bits), np.errstate(all="ignore"):
        w, shadow = balls(checkpoint.w), balls(checkpoint.shadow)
        gamma, _, sines, longest_row = _frame(setting, bits)
        norm = ball_length(w)
        direction = (w / norm).astype(float) if norm > 0 else np.zeros(len(w))
        rough = setting.dataset.floats @ direction
        sizes = np.abs(setting.dataset.floats) @ np.abs(direction)
        near = _near_rows(setting, rough, sizes)
        rows = _rows(setting, near, bits)
        u, shadow_u = ((rows * arb_mat(len(v), 1, v.tolist())).entries() for v in (w, shadow))
        ours, theirs = (_quantities(setting, bits, *each) for each in ((w, u), (shadow, shadow_u)))

        ulp, size = arb(2) ** -checkpoint.bits, float(sizes[list(near)].max())
        sideways = off_span = ulp * (np.abs(w) @ sines)
        if setting.geometry.support_rank > 1:  # they are balanced through their rounded margins
            sideways = sideways.max(ulp * size * norm / longest_row)
        # Rounding that only rescales w leaves the gap alone.
        tilt = (sideways / norm + ulp * ours["angle"].min(1)) * longest_row
        rounding = ulp * 2 * size
        rounding = tilt.min(rounding) if setting.training.norm is L2 else rounding * len(w)
        spread = max(abs(a - b).upper() for a, b in zip(u, shadow_u, strict=True))
        exact = dict(zip(near, u, strict=True))
        margins = Margins(exact, rough, norm, size, spread + ulp * size * norm)
        log_loss, imbalance = weigh(setting, margins)
        roundings = {
            "norm": ulp * norm,
            "margin_gap": rounding,
            "angle": sideways / norm,
            "least_margin": ulp * size * norm,
            "along": ulp * norm * gamma,
            "across": sideways,
            "off_span": off_span,
        }
        return Sample(
            log_t=checkpoint.log_t,
            log_flow_time=checkpoint.log_t + setting.rule.log_pace(setting.training.step),
            bits=bits,
            w=np.array([_widen(a, b, ulp * a) for a, b in zip(w, shadow, strict=True)]),
            log_loss=log_loss,
            imbalance=imbalance,
            layers=checkpoint.layers,
            monitors=checkpoint.monitors,
            **{name: _widen(ours[name], theirs[name], roundings[name]) for name in ours},
        )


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
    return gamma, unit, sines, L2.longest_row(setting.dataset.floats)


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


def _quantities(setting: Setting, bits: int, w: Array, margins: list[arb]) -> dict[str, arb]:
    """Those of one exact vector, by their names in a `Sample`."""
    gamma, unit, *_ = _frame(setting, bits)
    norm, least, along = ball_length(w), min(margins, key=arb.mid), w @ unit
    aside, off_span = w - along * unit, setting.geometry.off_span(w)
    gap = gamma - least / norm
    if setting.training.norm is not L2:
        gap = setting.max_margin.gamma() - least / setting.training.norm.of(w)
    return {
        "norm": norm,
        "margin_gap": gap,
        "angle": arb.atan2(ball_length(aside), along),
        "least_margin": least,
        "along": along * gamma,
        "across": ball_length(aside - off_span),
        "off_span": ball_length(off_span),
    }


def _widen(value: arb, shadow: arb, rounding: arb) -> arb:
    return value + arb(0, (abs(value - shadow) + abs(rounding)).upper())
