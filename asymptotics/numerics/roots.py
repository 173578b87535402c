"""The root of an increasing function of one variable, at the current precision.

The root is kept inside a bracket, and each step uses as much as the function tells. With a slope it
is Newton's, on the asinh of the function, which straightens out powers and exponentials. With
values alone it is the Illinois method's, and with signs alone a bisection. An open bracket is
widened until it closes. Newton's method is judged by its residual, so a flat stretch is never taken
for a root.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from flint import arb

MOST_STEPS = 200


@dataclass(frozen=True)
class Estimate:
    """A function's value and slope at a point, and the error of the value."""

    value: arb
    slope: arb | None = None
    error: float = 0.0


class Bracket(NamedTuple):
    """The function is below its target at `low`, and has reached it at `high`; nan on failure."""

    low: arb
    high: arb

    @property
    def ball(self) -> arb:
        return arb(((self.low + self.high) / 2).mid(), ((self.high - self.low) / 2).upper())


Adjust: TypeAlias = Callable[[Bracket, arb], arb | None]
"""From the bracket and a proposed point to the point to try; None to end the search."""


def find_root(
    function: Callable[[arb], Estimate | bool],
    bracket: Bracket,
    target: arb | int = 0,
    *,
    guess: arb | None = None,
    residuals: tuple[arb, arb] | None = None,
    accuracy: float = 0.0,
    adjust: Adjust = lambda _, x: x,
    steps: int = MOST_STEPS,
) -> Bracket:
    """Where `function` reaches `target`, or turns True. `residuals` are those at the two ends.

    It ends once a residual is within `accuracy`, or `adjust` says so.
    """
    (low, high), target, last_side = bracket, arb(target), None
    ends = None if residuals is None else list(residuals)
    proposal = guess
    for _ in range(steps):
        if proposal is None and ends is not None:
            proposal = low + (high - low) * (ends[0] / (ends[0] - ends[1])).min(0.999).max(0.001)
        if proposal is None or not low < proposal < high:
            proposal = (low + high) / 2 if high.is_finite() else 2 * low - bracket.low + 1
        if (x := adjust(Bracket(low, high), proposal.mid())) is None:
            return Bracket(low, high)
        here, proposal = function(x), None
        if isinstance(here, bool):
            low, high = (low, x) if here else (x, high)
            continue
        value, slope = here.value.mid(), here.slope
        if not value.is_finite():
            break
        side = not value < target
        low, high = (low, x) if side else (x, high)
        if slope is not None:
            if abs(value - target) < accuracy + here.error and slope > 0:
                root = (x + (target - value) / slope).mid()
                error = ((accuracy + 2 * here.error + here.value.rad()) / slope).upper()
                return Bracket(root - error, root + error)
            step = (target.asinh() - value.asinh()) * (1 + value * value).sqrt() / slope
            longest = 1 + x * x / 8
            proposal = (x + (step.min(longest) if slope > 0 else longest)).mid()
        elif ends is not None:
            ends[side] = value - target
            ends[not side] /= 2 if side == last_side else 1
            last_side = side
    return Bracket(arb.nan(), arb.nan())


def to_bits(bits: int) -> Adjust:
    """Stop once the bracket's ends agree to this many bits, or are both next to zero."""

    def adjust(bracket: Bracket, x: arb) -> arb | None:
        low, high = bracket
        wide = (high - low) * 2**bits > abs(low) + abs(high) + 2.0**-60
        return x if wide or not high.is_finite() else None

    return adjust
