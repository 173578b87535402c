"""Lemma 3: enclosures that hold for every g from some point on, and in the limit."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from flint import arb, fmpq

from asymptotics.prove.certificate import require

Operand: TypeAlias = "Tracked | arb | int"
ZERO = fmpq(0)
CONSTANT, LOGARITHM = (ZERO, ZERO), (ZERO, fmpq(1))
DECAY = 2
"""An exponentially small quantity is bounded by a multiple of 1/g to this power."""


@dataclass(frozen=True)
class Tracked:
    """A function k(g)·g^a·log(g)^b, where `order` is (a, b).

    For all g ≥ `since`, k(g) is in `range`. Every limit point of k(g) as g → ∞ is in `limit`.
    """

    since: arb
    range: arb
    limit: arb
    order: tuple[fmpq, fmpq] = CONSTANT

    @classmethod
    def variable(cls, since: arb) -> "Tracked":
        require(since >= 3, "g is below 3")
        return cls(since, arb(1), arb(1), (fmpq(1), ZERO))

    def number(self, range: arb | int, limit: arb | None = None) -> "Tracked":
        """A function that stays in `range`."""
        return Tracked(self.since, arb(range), arb(range) if limit is None else limit)

    def bounded(self) -> "Tracked":
        """The same function, with the order (0, 0)."""
        (a, b), log = self.order, self.since.log()
        if self.order == CONSTANT or self.range.is_zero():
            return replace(self, order=CONSTANT)
        require(self.order < CONSTANT, "a quantity grows faster than its stated rate")
        peak = log.max(arb(-b / a)) if a else log
        return self.number((self.range * (peak * a + peak.log() * b).exp()).union(0), arb(0))

    def most(self) -> arb:
        return self.bounded().range.upper()

    def least(self) -> arb:
        return self.bounded().range.lower()

    def __mul__(self, other: Operand) -> "Tracked":
        other = other if isinstance(other, Tracked) else self.number(other)
        order = self.order[0] + other.order[0], self.order[1] + other.order[1]
        product = _product(self.range, other.range), _product(self.limit, other.limit)
        return Tracked(self.since, *product, order)

    def __add__(self, other: Operand) -> "Tracked":
        other = other if isinstance(other, Tracked) else self.number(other)
        if self.range.is_zero() or other.range.is_zero():
            return other if self.range.is_zero() else self
        small, large = sorted((self, other), key=lambda each: each.order)
        order = small.order[0] - large.order[0], small.order[1] - large.order[1]
        share = replace(small, order=order).bounded()
        return replace(large, range=large.range + share.range, limit=large.limit + share.limit)

    def __pow__(self, exponent: fmpq | int) -> "Tracked":
        """Of a function that is never negative."""

        def power(x: arb) -> arb:
            low, high = (end.max(0) for end in (x.lower(), x.upper()))
            return (low ** arb(exponent)).union(high ** arb(exponent))

        require(exponent > 0 or self.range > 0, "a divisor is not seen to be positive")
        order = self.order[0] * exponent, self.order[1] * exponent
        return Tracked(self.since, power(self.range), power(self.limit), order)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Operand) -> "Tracked":
        return self + other * -1

    def __rsub__(self, other: Operand) -> "Tracked":
        return self * -1 + other

    def __truediv__(self, other: "Tracked") -> "Tracked":
        return self * other**-1

    def __abs__(self) -> "Tracked":
        ends = (x.abs_lower().union(x.abs_upper()) for x in (self.range, self.limit))
        return Tracked(self.since, next(ends), next(ends), self.order)

    def exp(self) -> "Tracked":
        x = self.bounded()
        return self.number(*(k.lower().exp().union(k.upper().exp()) for k in (x.range, x.limit)))

    def log(self) -> "Tracked":
        """log k + a·log g + b·log log g, where log log g/log g peaks at log g = e."""
        require(self.range > 0, "a logarithm's argument is not seen to be positive")
        (a, b), peak = self.order, self.since.log().max(arb.const_e())
        share = (peak.log() / peak).union(0)
        growth = Tracked(self.since, share * b + a, arb(a), LOGARITHM)
        return growth + self.number(self.range.log(), self.limit.log())

    def decay(self) -> "Tracked":
        """An upper bound on exp(−self). g²·exp(−k·g^a·log(g)^b) must fall from `since` on."""
        (a, b), log = self.order, self.since.log()
        exponent = self.range.lower() * (log * a + log.log() * b).exp()
        slope = (arb(b) / log).min(0) + a
        falls = a > 0 and exponent > 0 and exponent * slope > DECAY
        require(falls, "an exponentially small term has not begun to fall")
        size = (DECAY * log - exponent).upper().exp().union(0)
        return Tracked(self.since, size, arb(0), (fmpq(-DECAY), ZERO))


def _product(x: arb, y: arb) -> arb:
    """From the ends, since the product of two wide balls can hold numbers of the wrong sign."""
    first, *others = (p * q for p in (x.lower(), x.upper()) for q in (y.lower(), y.upper()))
    for other in others:
        first = first.union(other)
    return first
