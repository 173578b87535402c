"""A graph rewritten so that float64 neither underflows nor overflows in it.

A *wide* value is mantissa·exp(exponent), two floats. The exponents are multiples of `BAND`, or
simple fractions of them, so they are exact and mostly equal, and a sum seldom needs an exponential.
Only what is made from a wide source is wide. Two operations serve this:

    shifted(m, e)    m·exp(e), at no cost if m or e is 0
    excess(m)        0 for a moderate m; otherwise the multiple of `BAND` nearest to log|m|

It does not help a slope that cancels or underflows inside a model, a comparison that rounding
decides, or a parameter that falls below 1e-280. Those cost digits.
"""

import math
from fractions import Fraction
from typing import NamedTuple

from asymptotics.formula.arrays.analysis import MODERATE, NEAR_IDENTITY
from asymptotics.formula.arrays.graph import (
    ENTRYWISE,
    RELATIONS,
    Node,
    constant,
    entrywise,
    is_zero,
    node,
    reduced,
    spread,
    where,
    with_args,
)
from asymptotics.numerics.precision import ball, precision

BAND = 64
ZERO = constant(0)
_SLOPE_OF_ERF = Fraction(2 / math.sqrt(math.pi))
_LOWEST = -(2**1000)
"""The exponent of a zero, where the largest is sought."""


class Wide(NamedTuple):
    mantissa: Node
    exponent: Node = ZERO

    @property
    def is_plain(self) -> bool:
        return self.exponent.number == 0

    def at(self, exponent: Node) -> Node:
        """The mantissa that goes with this exponent. With `ZERO`, the value as one float."""
        if exponent is self.exponent or self.mantissa.number == 0:
            return self.mantissa
        shift = self.exponent - exponent
        return self.mantissa if shift.number == 0 else entrywise("shifted", self.mantissa, shift)

    def normalized(self) -> "Wide":
        """With a moderate mantissa."""
        excess = entrywise("excess", self.mantissa)
        return Wide(entrywise("shifted", self.mantissa, -excess), self.exponent + excess)

    def levelled(self) -> "Wide":
        """With one exponent for all entries. Those far below the largest are lost."""
        if not self.exponent.shape:
            return self
        own = where(is_zero(self.mantissa), _LOWEST, self.exponent)
        top = reduced(own, op="largest")
        top = where(top > _LOWEST, top, 0)
        return Wide(self.at(top), top)


def plain(a: Node) -> Node:
    """The same value, to be held as one float."""
    return node("copy", [a], a.shape, "plain")


def common_exponent(a: Wide, b: Wide) -> Node:
    if a.exponent is b.exponent or b.mantissa.number == 0:
        return a.exponent
    larger = entrywise("Max", a.exponent, b.exponent)
    return where(is_zero(a.mantissa), b.exponent, where(is_zero(b.mantissa), a.exponent, larger))


def widen(result: Node, args: list[Wide]) -> Wide:
    """One operation."""
    op = result.op
    if op == "constant" and result.number and not 1 / MODERATE < abs(result.number) < MODERATE:
        return _extreme(result.number)
    if op == "exp":
        x = args[0].at(ZERO)
        exponent = entrywise("floor", x / BAND + Fraction(1, 2)) * BAND
        return Wide(entrywise("exp", x - exponent), exponent)

    def on(*mantissas: Node) -> Node:
        if op in ENTRYWISE:  # a mantissa may have taken on the shape of another's exponent
            return spread(with_args(result, mantissas), result.shape)
        pairs = zip(mantissas, result.args, strict=True)
        return with_args(result, [spread(new, old.shape) for new, old in pairs])

    if all(arg.is_plain for arg in args) or (op == "copy" and result.detail):
        return Wide(on(*(arg.at(ZERO) for arg in args)))
    a, b = args[0], args[-1]
    match op:
        case "Max" | "Min" if a.exponent is not b.exponent:  # the one far smaller may be chosen
            x, y = (each.at(common_exponent(a, b)) for each in args)
            return _chosen(x < y if op == "Max" else x > y, b, a)
        case "add" | "subtract" | "Max" | "Min" | "<" | "<=" | "==":
            exponent = common_exponent(a, b)
            return Wide(on(a.at(exponent), b.at(exponent)), ZERO if op in RELATIONS else exponent)
        case "multiply":
            a, b = (a, b) if a.is_plain or b.is_plain else (a.normalized(), b.normalized())
            return Wide(on(a.mantissa, b.mantissa), a.exponent + b.exponent)
        case "divide" | "quotient":
            same = a.exponent is b.exponent
            return Wide(on(a.mantissa, b.mantissa), ZERO if same else a.exponent - b.exponent)
        case "negate" | "Abs" | "copy" | "sign":
            return Wide(on(a.mantissa), ZERO if op == "sign" else a.exponent)
        case "sqrt" | "root":
            return Wide(on(a.mantissa), a.exponent / 2)
        case "power":
            a, p = a.normalized(), b.at(ZERO)
            return Wide(on(a.mantissa, p), a.exponent * p)
        case "log":
            return Wide(on(a.mantissa) + a.exponent)
        case "ITE":
            return _chosen(a.mantissa, args[1], b)
        case "reshape" | "take":
            return Wide(on(a.mantissa), on(a.exponent) if a.exponent.shape else a.exponent)
        case "contract" | "largest" | "put" | "top" | "polar":
            level = [arg.levelled() for arg in args]
            exponent = ZERO if op == "polar" else sum((arg.exponent for arg in level), ZERO)
            return Wide(on(*(arg.mantissa for arg in level)), exponent)
    value = on(*(arg.at(ZERO) for arg in args))
    if op not in (*NEAR_IDENTITY, "erf"):
        return Wide(value)
    tiny = entrywise("Abs", a.at(ZERO)) < 1 / MODERATE
    linear = a.mantissa * (_SLOPE_OF_ERF if op == "erf" else 1)
    return _chosen(tiny, Wide(linear, a.exponent), Wide(value))


def _chosen(condition: Node, then: Wide, otherwise: Wide) -> Wide:
    return Wide(*(where(condition, *parts) for parts in zip(then, otherwise, strict=True)))


def _extreme(number: Fraction) -> Wide:
    with precision(128):
        exponent = BAND * round(float(abs(ball(number)).log()) / BAND)
        mantissa = float(ball(number) * ball(-exponent).exp())
    return Wide(constant(Fraction(mantissa)), constant(exponent))
