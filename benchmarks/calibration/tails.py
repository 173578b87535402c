"""Tails and losses, with their leading terms.

The pools are small because a process derives each formula once, which takes about a second.
"""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Tail:
    formula: str
    is_loss: bool = False


@dataclass(frozen=True, kw_only=True)
class PowerTail(Tail):
    """f ~ a·u^ν, and f′ ~ aν·u^(ν−1)."""

    a: float = 1
    nu: Fraction = Fraction(1)


@dataclass(frozen=True, kw_only=True)
class LogPowerTail(Tail):
    """f = log(u)^ν."""

    nu: Fraction


@dataclass(frozen=True, kw_only=True)
class PolynomialTail(Tail):
    """−ℓ′(u) ~ c·u^(−q). If c is None, a slowly varying factor stands in its place."""

    q: Fraction
    c: float | None = 1


EXPONENTIAL = PowerTail("u")
SQUARE = PowerTail("u**2", nu=Fraction(2))
SQUARE_ROOT = PowerTail("sqrt(u)", nu=Fraction(1, 2))
THREE_HALVES = PowerTail("2*u**(3/2)", a=2, nu=Fraction(3, 2))
CUBE = PowerTail("u**3", nu=Fraction(3))
LOGISTIC = PowerTail("logistic", is_loss=True)
FOCAL = PowerTail("focal", is_loss=True, a=3)
PROBIT = PowerTail("probit", is_loss=True, a=1 / 2, nu=Fraction(2))

BOUNDED_GRADIENT = (LOGISTIC, SQUARE, SQUARE_ROOT, THREE_HALVES, FOCAL)
"""ℓ′ is bounded, so GD converges with any step and from any start. The three tails owe this to the
junction, below which ℓ′ is constant."""
POWERS = (EXPONENTIAL, *BOUNDED_GRADIENT, CUBE, PROBIT)

INVERSE = PolynomialTail("2*log(u)", q=Fraction(2))
INVERSE_SQUARE = PolynomialTail("3*log(u)", q=Fraction(3))
MATSUSHITA = PolynomialTail("matsushita", is_loss=True, q=Fraction(2), c=2)
POLYNOMIALS = (
    INVERSE,
    INVERSE_SQUARE,
    PolynomialTail("3*log(u)/2", q=Fraction(3, 2)),
    PolynomialTail("10*log(u)", q=Fraction(10)),
    PolynomialTail("20*log(u)", q=Fraction(20)),
    PolynomialTail("dwd", is_loss=True, q=Fraction(2), c=1 / 4),
    MATSUSHITA,
    PolynomialTail("2*log(u)+log(log(u))", q=Fraction(2), c=None),
)
