"""The loss, its excess over L*, and the distance to v̄, on data that is not separable.

The last two soon fall below the digits of w. If the rule follows the flow, the distance δ is then
found from the weights of the separable rows, which it balances. The excess is their loss plus
½·δᵀHδ.
"""

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, ball_length, midpoints
from asymptotics.predict.references.overlap import LOSS_ERROR, TOLERANCE, Overlap
from verify.measure.loss import Weighing

RESOLVED_BITS = 12
"""A distance with fewer correct bits gives way to that from the balance, if the two agree."""
AT_REST = 1e-2
"""The most by which w's distance to v̄ may move the rows' log-weights, for the balance to hold."""
FAR = 1e100
"""A larger entry of w is cut to this for float64. The separable rows then have no loss left."""


def of_overlap(
    overlap: Overlap,
    ulp: arb,
    whole: Array,
    off: Array,
    weighing: Weighing | None,
    penalty: arb,
    follows_flow: bool,
) -> dict[str, arb]:
    """From w and its shadow, and their parts off V. The keys are those of a `Sample`.

    `penalty` is the λ of a term λ‖w‖²/2, which pulls on the part in V too.
    """
    inside, errors = midpoints(whole - off), _rounding(overlap, ulp, whole[0])
    loss = _loss(overlap, inside, off, errors)
    if overlap.minimiser is None:
        return {"log_loss": loss.log(), "excess_loss": arb.nan(), "minimiser_distance": arb.nan()}
    delta = inside[0] - overlap.minimiser
    error = ball_length(inside[0] - inside[1]) + errors + TOLERANCE / (overlap.reach or 1)
    distance = ball_length(delta) + arb(0, error.upper())
    largest, rough = overlap.curvatures[1], floats(delta)
    square = arb(float(rough @ overlap.hessian @ rough) / 2)
    square += arb(0, largest * distance.upper() * (2 * error + distance.upper() * 1e-15))
    at_rest = follows_flow and distance.abs_upper() * overlap.reach < AT_REST
    if weighing is not None and at_rest and distance.rel_accuracy_bits() < RESOLVED_BITS:
        balance = overlap.displacement(weighing.weights, float(weighing.error.expm1()))
        balance *= (-weighing.base).exp()
        if penalty > 0:
            balance += arb(0, (penalty * ball_length(inside[0]) / overlap.curvatures[0]).upper())
        if balance.overlaps(distance) and balance.rad() < distance.rad():
            distance, square = balance, arb(0, largest * balance.abs_upper() ** 2)
    separable = arb(0) if weighing is None else weighing.log_loss.exp()
    neglected = distance.abs_upper() * overlap.reach
    if overlap.objective.is_coupled and weighing is not None:
        neglected += separable / float(_least_weight(overlap))
    small = (separable + square) * (1 + arb(0, neglected.upper()))
    excess = loss - overlap.least_loss
    if neglected < 0.1 and not small.rad() > excess.rad():
        excess, loss = small, overlap.least_loss + small
    return {"log_loss": loss.log(), "excess_loss": excess, "minimiser_distance": distance}


def _least_weight(overlap: Overlap) -> float:
    objective = overlap.objective
    return float(min(objective.row_weights or [1]) / objective.dataset.divisor)


def _rounding(overlap: Overlap, ulp: arb, w: Array) -> arb:
    """Of the part in V, which only the columns that its rows use can change."""
    used = overlap.restriction.rough.used
    return ulp * ball_length(w[used]) if used.any() else arb(0)


def _loss(overlap: Overlap, inside: Array, off: Array, error: arb) -> arb:
    """In float64, with the margins in V taken from the part in V alone."""
    objective, outside = overlap.objective, overlap.span.outside
    if not error * overlap.objective.dataset.matrix.lengths.max() < 1e-3:
        return arb.nan()
    cut = (FAR / ball_length(off[0]).max(FAR)).mid()
    margins = objective.dataset.matrix.margins(floats(inside))
    margins[:, outside] += objective.dataset.matrix.margins(floats(off * cut))[:, outside]
    if not np.isfinite(margins).all():
        return arb.nan()
    loss, shadow = map(objective.rough_loss, margins)
    if not np.isfinite(loss + shadow):
        return arb.nan()
    pull = np.exp(-objective.exponents(margins[0])[0]) @ objective.dataset.matrix.lengths
    return arb(loss, abs(loss - shadow) + loss * LOSS_ERROR + error * float(np.nan_to_num(pull)))
