"""The loss and the error on points that are held out."""

from functools import lru_cache, reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import Balls, floats
from asymptotics.numerics.precision import Array, ball, midpoints, precision
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.objectives import Objective

LOSS_ERROR = 1e-11
"""Relative; that of ℓ itself."""
MODERATE, NEGLIGIBLE = 600, 60
"""In f: the range of float64, and by how much a row that adds nothing is lighter than another."""


class Validated(NamedTuple):
    val_loss: arb
    val_error: arb
    """The share of the points that have a margin of zero or less."""


_measured: WeakKeyDictionary[Sample, dict[bool, Validated]] = WeakKeyDictionary()


def validated(setting: Setting, sample: Sample, reported: bool = False) -> Validated:
    """At the sample, or at `sample.reported`. It is measured once, and kept while the sample is."""
    objective, known = setting.validation, _measured.setdefault(sample, {})
    assert objective is not None
    if (widened := reported and sample.scatter is not None) not in known:
        with precision(sample.bits), np.errstate(all="ignore"):
            margins = _margins(objective, (sample.reported if widened else sample).w, sample.bits)
            known[widened] = Validated(_loss(objective, margins), _error(objective, margins))
    return known[widened]


def least_margin(setting: Setting, sample: Sample) -> arb:
    """Of all the training rows, whether or not they can be separated."""
    with precision(sample.bits), np.errstate(all="ignore"):
        return reduce(arb.min, _margins(setting.problem.objective, sample.w, sample.bits))


def limits_along(setting: Setting, direction: Array) -> Validated | None:
    """The limits of val_loss/‖w‖ and of val_error, if w/‖w‖ tends to this. The first is known for
    the logistic loss, and if it is not zero. None if a point lies on the boundary."""
    objective = setting.validation
    assert objective is not None
    margins = _margins(objective, direction, 128)
    if any(u.contains(0) or abs(u) < 1e-15 for u in margins):
        return None
    rows = margins.reshape(len(objective.dataset.integers), -1)
    wrong = (-u for point in rows if (u := min(point, key=arb.mid)) < 0)
    total = sum(wrong, arb(0)) / ball(objective.dataset.divisor)
    known = total > 0 and setting.tail.tail.name == "logistic"
    return Validated(total if known else arb.nan(), _error(objective, margins))


def _margins(objective: Objective, w: Array, bits: int) -> Array:
    """The matrix works on midpoints, so the radii are added apart."""
    radii = np.array([x.rad() + abs(x.mid()) * arb(2) ** -bits for x in w])
    largest = max(midpoints(radii))
    sizes = objective.dataset.matrix.sizes(np.nan_to_num(floats(radii / largest)))
    errors = [arb(0, (largest * size).abs_upper()) for size in sizes]
    return _rows(objective, bits).margins(midpoints(w)[None])[0] + np.array(errors)


@lru_cache(maxsize=4)
def _rows(objective: Objective, bits: int) -> RowMatrix:
    with precision(bits):
        return objective.dataset.matrix_in(Balls(bits), np.arange(objective.dataset.n))


def _error(objective: Objective, margins: Array) -> arb:
    rows = margins.reshape(count := len(objective.dataset.integers), -1)
    sure = sum(any(u <= 0 for u in point) for point in rows)
    possible = sum(not all(u > 0 for u in point) for point in rows)
    return (arb(sure) / count).union(arb(possible) / count) if possible else arb(0)


def _loss(objective: Objective, margins: Array) -> arb:
    middles = midpoints(margins)
    f = objective.exponents(middles)[0]
    heaviest, rough = min(midpoints(f)), floats(middles)
    if objective.is_coupled:
        loss = objective.loss(middles)
    elif heaviest > -MODERATE and (heaviest < MODERATE or rough.min() < 0) and rough.min() > -1e300:
        loss = arb(objective.rough_loss(rough))
    else:
        kept = (u for u, x in zip(middles, f, strict=True) if not x > heaviest + NEGLIGIBLE)
        losses = (objective.tail.log_loss(u).exp() for u in kept)
        loss = sum(losses, arb(0)) / ball(objective.dataset.divisor)
    moved = sum((-x).exp() * u.rad() for x, u in zip(f, margins, strict=True))
    return loss + arb(0, (2 * moved + LOSS_ERROR * loss).abs_upper())
