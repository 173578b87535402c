"""What a claim says of one quantity, in a form whose truth can be computed."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import sympy

SCALES = ("t", "log(t)", "log(log(t))")
BOUNDS = ("<=", "<", ">=", ">")
ORDERS = ("O", "o", "Omega", "Theta")
LARGEST_DENOMINATOR = 1000
"""Of an exponent that is read. One with a larger denominator has been rounded."""


@dataclass(frozen=True)
class Rate:
    """constant·t^a·log(t)^b·log(log(t))^c, where `powers` are a, b and c."""

    constant: Fraction
    powers: tuple[Fraction | int, ...] = (0, 0, 0)

    def times(self, factor: Fraction | int | str) -> "Rate":
        return Rate(self.constant * Fraction(factor), self.powers)

    def unit(self) -> "Rate":
        return Rate(Fraction(1), self.powers)

    def shifted(self, scale: int, by: Fraction | int) -> "Rate":
        """With the power of `SCALES[scale]` raised."""
        powers = (power + by * (k == scale) for k, power in enumerate(self.powers))
        return Rate(self.constant, tuple(powers))

    @property
    def is_constant(self) -> bool:
        return not any(self.powers)


ZERO, ONE = Rate(Fraction(0)), Rate(Fraction(1))


@dataclass(frozen=True)
class Statement:
    """A relation between a quantity Q and a rate r, as t → ∞.

    Beside BOUNDS and ORDERS there are "~"; "grows", for Q/r → +∞; and "free", for Q ~ C·r with some
    constant C that has one of `signs`. So Q → 0 is Q = o(1), and Q → c is Q ~ c.
    """

    quantity: str
    relation: str
    rate: Rate
    signs: tuple[int, ...] = (1, -1)


_CLAIM = re.compile(r"(\w+|1-cos) (?:(->|~|<=|<|>=|>) (.+)|= (O|o|Omega|Theta)\((.+)\))")
_SYMBOLS = sympy.symbols("t L M", positive=True)


@cache
def read(text: str) -> Statement | None:
    """None unless it relates a named quantity to one `Rate`."""
    if not (found := _CLAIM.fullmatch(text)):
        return None
    quantity, relation = found[1], found[2] or found[4]
    if (rate := _rate(found[3] or found[5])) is None:
        return None
    if relation != "->":
        return Statement(quantity, relation, rate)
    return Statement(quantity, "~", rate) if rate.constant else Statement(quantity, "o", ONE)


def _rate(text: str) -> Rate | None:
    text = text.replace(SCALES[2], "M").replace(SCALES[1], "L")
    if not re.fullmatch(r"(?:[-+*/() tLM]|sqrt|[\d.]+(?:e[-+]?\d+)?)+", text):
        return None
    try:
        formula = sympy.sympify(text, {x.name: x for x in _SYMBOLS}, rational=True)
    except sympy.SympifyError:
        return None
    constant, scale = formula.as_independent(*_SYMBOLS, as_Add=False)
    powers = [scale.as_coeff_exponent(x)[1] for x in _SYMBOLS]
    if not all(power.is_Rational and power.q <= LARGEST_DENOMINATOR for power in powers):
        return None
    if constant and scale != sympy.Mul(*map(sympy.Pow, _SYMBOLS, powers)):
        return None
    size = constant if constant.is_Rational else constant.evalf(30)
    return Rate(Fraction(str(size)), tuple(Fraction(str(power)) for power in powers))
