"""How many digits a measurement has, and how it is written with no more."""

import math
from collections.abc import Mapping

from flint import arb

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.sample import ModelSample, Sample

PLENTY = 1000
LONGEST_COUNT = 40
"""log t up to which t is written out as well."""


def is_resolved(value: arb) -> bool:
    """Whether the value is known exactly, or at least to its first digit."""
    return correct_digits(value) > 0


def correct_digits(value: arb) -> int:
    """The largest n for which the relative error is at most 10⁻ⁿ/2."""
    if value.is_exact():
        return PLENTY
    if not value.is_finite() or value.contains(0):
        return 0
    if 1e-150 < (radius := float(value.rad())) < (size := abs(float(value))) < 1e150:
        return max(math.floor(math.log10(size / (2 * radius))), 0)
    with precision(53):
        ratio = abs(value.mid()) / (2 * value.rad())
        return max(min(math.floor(min(float(ratio.log()), 1e6) / math.log(10)), PLENTY), 0)


def digits_of(sample: Sample) -> int:
    """The digits that w, the gap and the angle all have, leaving out any that may be zero.

    For a model with no predictor they are those of θ.
    """
    if sample.branched_at is not None:
        return 0
    values, norm = [*sample.w, sample.margin_gap, sample.angle], sample.norm
    if sample.model and not len(sample.w):
        return digits_of_parameters(sample.model)
    return _least_digits(values, norm)


def digits_of_parameters(sample: ModelSample) -> int:
    return _least_digits([*sample.theta], sample.theta_norm)


def _least_digits(values: list[arb], norm: arb) -> int:
    if not is_resolved(norm):
        return 0
    return min((correct_digits(x) for x in values if not x.contains(0)), default=0)


def written(value: arb, digits: int) -> str:
    """With one digit more than are correct, to allow for rounding; "0" if it may be zero."""
    if value.contains(0):
        return "0"
    return decimal(value, min(digits, correct_digits(value)) + 1)


def bounds_of_unresolved(values: Mapping[str, arb]) -> dict[str, str]:
    """An upper bound on the size of each value that is written as 0 without being known to be."""
    return {
        name: decimal(value.abs_upper() * 1.05, 2)
        for name, value in values.items()
        if value.contains(0) and value.is_finite() and not value.is_exact()
    }


def time_text(log_t: arb, counts_steps: bool, digits: int) -> str | None:
    """t itself, while it is short enough to read: a whole number, if it counts steps."""
    if not abs(log_t) < LONGEST_COUNT:
        return None
    with precision(128 + 4 * digits):
        time = log_t.mid().exp()
        if counts_steps:
            return str((time.mid() + 0.5).floor().mid().unique_fmpz())
        return decimal(time, digits)
