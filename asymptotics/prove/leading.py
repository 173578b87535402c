"""Lemma 9: the leading term of a formula as t → ∞, from those of its symbols.

A *monomial* is tᵃ·log(t)ᵇ·log(log(t))ᶜ···, and a *scale* is exp(Σ k·m) over monomials m that tend
to infinity. So t² is exp(2·log t). The largest m in the quotient of two scales orders them.

Every number is a rational or a ball. Only rationals can be equal, so a tie that involves a ball
raises `NotProved`, as does any operation that has no rule here.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeAlias

import sympy
from flint import arb, fmpq

from asymptotics.formula.evaluate import value_of
from asymptotics.prove.certificate import require

Number: TypeAlias = "fmpq | arb"
Monomial: TypeAlias = tuple[fmpq, ...]
"""The exponents of t, log t, log log t and so on. Their order as tuples is that of growth."""
Scale: TypeAlias = Mapping[Monomial, Number]

DEPTH, LARGEST_PRODUCT = 8, 1000
ZERO, ONE = fmpq(0), fmpq(1)
LOGS = [tuple(ONE if j == k else ZERO for j in range(DEPTH)) for k in range(DEPTH)]
"""t, log t, log log t and so on."""
UNDECIDED = "the proved laws neither imply nor contradict it"


def sign(x: Number) -> int:
    require(x > 0 or x < 0 or x == 0, "it turns on a tie that the proved constants cannot decide")
    return (x > 0) - (x < 0)


def _without_zeros(terms: Iterable[tuple[Monomial, Number]]) -> Scale:
    """A ball around zero stays."""
    return {m: k for m, k in terms if not arb(k).is_zero()}


@dataclass(frozen=True)
class Lead:
    """A function f for which every limit point of f/scale lies in `coefficient`."""

    coefficient: Number
    scale: Scale = field(default_factory=dict)
    exact: bool = True
    """Whether f/scale is constant."""
    converges: bool = True
    """Whether f/scale has a limit."""

    @classmethod
    def of(cls, coefficient: Number, *powers: Number) -> "Lead":
        """coefficient·t^powers[0]·log(t)^powers[1]···"""
        require(not any(powers[DEPTH - 1 :]), "its logarithms are nested too deeply")
        return cls(coefficient, _without_zeros(zip(LOGS[1:], powers, strict=False)))

    @property
    def growth(self) -> int:
        """1, 0 or −1 as the scale tends to infinity, is 1 or tends to zero."""
        return sign(self.scale[max(self.scale)]) if self.scale else 0

    @property
    def is_sharp(self) -> bool:
        """Whether f is of the very order of its scale, with one sign."""
        return self.coefficient > 0 or self.coefficient < 0

    @property
    def is_zero(self) -> bool:
        return self.exact and self.coefficient == 0

    def sign(self) -> int:
        """That of f, for all large t."""
        require(self.is_sharp or self.is_zero, UNDECIDED)
        return sign(self.coefficient)

    def __neg__(self) -> "Lead":
        return replace(self, coefficient=-self.coefficient)

    def __abs__(self) -> "Lead":
        return replace(self, coefficient=abs(self.coefficient))

    def __mul__(self, other: "Lead") -> "Lead":
        if self.is_zero or other.is_zero:
            return Lead(ZERO)
        a, b = self.scale, other.scale
        scale = _without_zeros((m, a.get(m, 0) + b.get(m, 0)) for m in {*a, *b})
        return self._with(other, self.coefficient * other.coefficient, scale)

    def __add__(self, other: "Lead") -> "Lead":
        if self.is_zero or other.is_zero:
            return other if self.is_zero else self
        if order := (Lead(ONE, self.scale) * Lead(ONE, other.scale) ** -ONE).growth:
            return replace(self if order > 0 else other, exact=False)
        return self._with(other, self.coefficient + other.coefficient, self.scale)

    def _with(self, other: "Lead", coefficient: Number, scale: Scale) -> "Lead":
        exact, converges = self.exact and other.exact, self.converges and other.converges
        return Lead(coefficient, scale, exact, converges)

    def __pow__(self, exponent: Number) -> "Lead":
        c, whole = self.coefficient, isinstance(exponent, fmpq) and exponent.q == 1
        if whole and 0 <= exponent <= LARGEST_PRODUCT:
            return math.prod([self] * int(exponent), start=Lead(ONE))
        require(c > 0 or (whole and c < 0), UNDECIDED)
        power = 1 / c if c == 1 or exponent == -1 else arb(c) ** exponent
        scale = _without_zeros((m, k * exponent) for m, k in self.scale.items())
        return replace(self, coefficient=power, scale=scale)

    def log(self) -> "Lead":
        require(self.coefficient > 0, UNDECIDED)
        if not self.growth:
            return replace(self, coefficient=arb(self.coefficient).log())
        top = max(self.scale)
        exact = self.exact and self.coefficient == 1 and len(self.scale) == 1
        return replace(Lead.of(self.scale[top], *top), exact=exact)

    def exp(self) -> "Lead":
        """An error that does not tend to zero would be an unknown factor."""
        if self.growth <= 0:
            limit = self.limit()
            return replace(limit, coefficient=arb(limit.coefficient).exp())
        powers = tuple(self.scale.get(m, ZERO) for m in LOGS[1:])
        rational = all(isinstance(k, fmpq) for k in powers)
        require(self.exact and rational and set(self.scale) <= set(LOGS[1:]), UNDECIDED)
        return Lead(ONE, _without_zeros([((*powers, ZERO), self.coefficient)]))

    def limit(self) -> "Lead":
        """The same function on the scale 1. It must be bounded."""
        require(self.growth <= 0, UNDECIDED)
        return Lead(ZERO, exact=False) if self.growth else self

    def sin(self) -> "Lead":
        if self.growth < 0:
            return replace(self, exact=False)
        if self.growth > 0:
            return Lead(arb(0, 1), exact=False, converges=False)
        return replace(self, coefficient=arb(self.coefficient).sin())


def leading(formula: sympy.Expr, known: Mapping[str, Lead]) -> Lead:
    """`known` has the symbols by name."""
    if formula.is_Symbol:
        require(formula.name in known, f"no law is proved for {formula.name}")
        return known[formula.name]
    if formula.is_number:
        value = fmpq(formula.p, formula.q) if formula.is_Rational else value_of(formula)
        return Lead(value)
    if isinstance(formula, sympy.exp):
        terms = sympy.Add.make_args(sympy.expand_mul(formula.exp))
        return reduce(Lead.__mul__, (leading(term, known).exp() for term in terms))
    if isinstance(formula, sympy.cos):
        return Lead(ONE) + Lead(fmpq(-2)) * leading(formula.args[0] / 2, known).sin() ** fmpq(2)
    if formula.func in _OF_ONE:
        return _OF_ONE[formula.func](leading(formula.args[0], known))
    require(formula.func in _OF_SEVERAL, f"proofs have no rule for {formula.func}")
    return reduce(_OF_SEVERAL[formula.func], (leading(part, known) for part in formula.args))


def _power(base: Lead, exponent: Lead) -> Lead:
    constant = exponent.exact and not exponent.scale
    return base**exponent.coefficient if constant else (exponent * base.log()).exp()


def _larger(a: Lead, b: Lead) -> Lead:
    return a if (a + -b).sign() > 0 else b


def _smaller(a: Lead, b: Lead) -> Lead:
    return -_larger(-a, -b)


_OF_ONE = {sympy.Abs: Lead.__abs__, sympy.log: Lead.log, sympy.sin: Lead.sin}
_OF_SEVERAL = {
    sympy.Add: Lead.__add__,
    sympy.Mul: Lead.__mul__,
    sympy.Pow: _power,
    sympy.Max: _larger,
    sympy.Min: _smaller,
}
