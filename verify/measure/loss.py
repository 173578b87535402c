"""The rows' weights in the gradient, and their loss, at any size of w.

Row n has the weight exp(−f(uₙ)) in the gradient, and its loss is that weight times a factor ℓ/(−ℓ′)
that varies slowly with the margin. So ℓ, which may need a quadrature, is evaluated at a few margins
only, and the factor is interpolated between them.
"""

from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Array, Floats, balls
from asymptotics.predict.setting import Setting
from asymptotics.problem.numeric.integrals import ACCURACY
from asymptotics.problem.numeric.losses import rough_log_losses
from asymptotics.problem.objectives import Objective

SHARP = 1e9
"""Past this f′·|x|·|w| float64 cannot weigh a row, and only the nearest rows weigh anything."""
NEGLIGIBLE = 30
"""A row this far below the heaviest, in log-weight, adds nothing to the loss."""
NODES = 5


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


@dataclass(frozen=True, eq=False)
class Weighing:
    """Row n has the weight exp(−`base`)·`weights[n]`, with the relative `error`."""

    base: arb
    weights: Floats
    error: arb
    log_loss: arb
    """nan where it is not defined."""
    imbalance: float


def weigh(setting: Setting, margins: Margins) -> Weighing:
    objective = setting.separable
    near, exact = list(margins.near), np.array([u.mid() for u in margins.near.values()])
    f, slopes = objective.exponents(exact, near)
    least, steepness = min(zip(f, slopes, strict=True), key=lambda pair: pair[0].mid())
    base, slope = least.mid(), abs(steepness)
    excess = np.full(len(margins.rough), np.inf)
    if len(near) < len(excess) and slope * margins.norm * margins.size < SHARP:
        excess = _rough_excess(objective, margins, base)
    if not _is_mixed(objective, margins):
        excess[near] = (f - base).astype(float)
    error = (slope * margins.error).upper()
    if not np.isfinite(lowest := excess.min()):
        return Weighing(base, excess, error, arb.nan(), np.nan)
    unbounded = setting.derivation.facts["vanishes"].holds is False
    log_loss = arb.nan() if unbounded else _log_loss(objective, margins, excess, base)
    weights, imbalance = np.exp(lowest - excess), 0.0
    if not setting.is_general:
        due = setting.dual_shares
        imbalance = float(1 - (weights[due > 0] / weights.sum() / due[due > 0]).min())
    return Weighing(base + lowest, weights, error, log_loss + arb(0, error), imbalance)


def log_loss_at(objective: Objective, margins: Floats) -> arb:
    """From every row's margin."""
    f = objective.exponents(margins)[0]
    if not np.isfinite(least := f.min()):
        return arb.nan()
    return _log_loss(objective, Margins({}, margins, arb(1), 0, arb(0)), f - least, arb(least))


def _is_mixed(objective: Objective, margins: Margins) -> bool:
    """Whether rows that are not near may change the weights of those that are."""
    coupled = objective.is_coupled and len(margins.near) < len(margins.rough)
    least = (
        float(min(objective.row_offsets or [0])) + margins.norm * float(margins.rough.min())
        if coupled
        else 0
    )
    return bool(coupled and least < 2 * NEGLIGIBLE and margins.norm * margins.size < SHARP)


def _rough_excess(objective: Objective, margins: Margins, base: arb) -> Floats:
    if margins.norm < 1e150 and abs(base) < SHARP:
        return objective.exponents(margins.rough * float(margins.norm))[0] - float(base)
    return (objective.exponents(balls(margins.rough) * margins.norm.mid())[0] - base).astype(float)


def _log_loss(objective: Objective, margins: Margins, excess: Floats, base: arb) -> arb:
    tail, scale = objective.tail, min(float(margins.norm), 1e150)
    if (own := objective.log_factors(margins.rough * scale)) is not None:
        return arb(float(np.logaddexp.reduce(own - excess)), ACCURACY) - base
    shifted = objective.shifted(margins.rough * scale) / scale if scale else margins.rough
    heavy = np.flatnonzero(excess < excess.min() + NEGLIGIBLE)
    heavy = heavy[np.argsort(shifted[heavy])]
    rough = shifted[heavy]
    places = np.log(rough) if rough[0] > 0 else rough
    nodes = np.arange(len(heavy))
    if len(heavy) > NODES:
        nodes = np.unique(np.searchsorted(places, np.linspace(places[0], places[-1], NODES)))
    estimates = {row: margins.norm * float(margins.rough[row]) for row in heavy[nodes]}
    u = np.array([margins.near.get(row, estimate).mid() for row, estimate in estimates.items()])
    u = objective.shifted(u, heavy[nodes])
    factors = rough_log_losses(tail, u) + tail.evaluate(u)[0]
    offsets = (factors - factors[0].mid()).astype(float)

    def total(chosen: Array) -> float:
        log_factor = np.interp(places, places[nodes[chosen]], offsets[chosen])
        return float(np.logaddexp.reduce(log_factor - excess[heavy]))

    every = np.arange(len(nodes))
    value, error = total(every), ACCURACY
    if len(heavy) > len(nodes) > 2:
        error += abs(total(np.union1d(every[::2], every[-1:])) - value)
    return factors[0] - base + arb(value, error)
