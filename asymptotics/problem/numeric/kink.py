"""A margin at which the slope of a loss jumps."""

from fractions import Fraction
from typing import NamedTuple

from flint import arb

KINK_BITS = 320
"""At which the two sides are compared. They differ if a third of these do not agree."""


class Kink(NamedTuple):
    place: Fraction
    piece: int
    """That of the loss's formula on its left."""
    left: float
    right: float
    """−ℓ′ on each side, over exp(−exponent). The larger in size is 1 or −1."""
    exponent: arb

    @classmethod
    def between(cls, place: Fraction, piece: int, left: arb, right: arb) -> "Kink | None":
        """From −ℓ′ on each side of a breakpoint."""
        size = abs(left).max(abs(right)).mid()
        if not abs(left - right) > size * 2.0 ** (-KINK_BITS // 3):
            return None
        return cls(place, piece, float(left / size), float(right / size), -size.log().mid())
