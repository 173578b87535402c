"""A model's run beside its own limit, which is read from where the run ends."""

from dataclasses import replace

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.precision import Floats, precision
from asymptotics.predict.references.stationary import RunPoint, limit_from
from asymptotics.predict.references.stationary.point import KKTPoint
from asymptotics.predict.sample import LimitSample, ModelSample, Sample
from asymptotics.predict.setting import Setting

EARLIER = 0.85
"""The power of the last log t at which the limit is read again, if it is one of many."""
ROUNDING = 1e-14
"""Of a displacement in float64, over its length."""


def read_limit(setting: Setting, samples: list[Sample]) -> KKTPoint | None:
    last = samples[-1]
    earlier = [x for x in samples if x.log_t < last.log_t.max(1) ** EARLIER] or samples[:1]
    found = [each.model for each in (earlier[-1], last)]
    if not (last.separated and all(x and x.weights is not None for x in found)):
        return None
    readings = [RunPoint(x.pair[0], floats(x.weights), _slopes(x)) for x in found if x]
    if setting.model.has_kinks and any(each.slopes is None for each in readings):
        return None
    return limit_from(setting.problem, readings, last.bits, setting.point)


def _slopes(sample: ModelSample) -> Floats | None:
    return None if sample.sides is None else np.nan_to_num(sample.sides.slopes)


def placed(sample: Sample, point: KKTPoint | None) -> Sample:
    """The angle is to the set of the limits, so it leaves out the flat directions."""
    if point is None or (model := sample.model) is None or model.weights is None:
        return replace(sample, to_limit=None) if sample.to_limit else sample
    with precision(max(sample.bits, point.bits)):
        moves = np.array([x / length(x) - point.direction for x in model.pair])
        scale = length(moves[0]).max(length(moves[1]))
        offsets = floats(moves / scale) if scale > 0 else np.zeros(moves.shape)
        ours, shadow = offsets - offsets @ point.flat.T @ point.flat
        error = np.linalg.norm(ours - shadow) + ROUNDING * np.linalg.norm(offsets[0])
        distance = scale * arb(float(np.linalg.norm(ours)), float(error))
        angle = 2 * (distance / 2).min(1).asin() if distance < 1.9 else arb.pi()
        gap = point.gamma - model.normalized_margin
    shares = model.weights / model.weights.sum()
    imbalance = float(np.abs(shares[point.supports] - floats(point.dual)).sum())
    outside = float(np.delete(shares, point.supports).sum())
    place = LimitSample(gap, angle, offsets, scale, imbalance, outside)
    if (wanted := point.solution.slopes) is not None:
        turned = wanted != (model.sides.slopes if model.sides else np.nan)
        place = place._replace(
            turned=int(turned[:, point.problem.dataset.owners[point.supports]].sum())
        )
    return replace(sample, to_limit=place)
