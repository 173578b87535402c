"""Monomials: x^a · log(x)^b · log(log(x))^c ··· exp(a finite sum of large terms).

The logarithm of a monomial is a sum of simpler monomials, all of which tend to infinity, so its
largest term decides whether the monomial tends to infinity or to zero. That orders them totally.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cmp_to_key
from itertools import zip_longest
from typing import NamedTuple

import sympy

from asymptotics.series.constants import ONE, ZERO, Const, is_zero, oscillates, sign, to_sympy
from asymptotics.series.errors import Undecidable


class Term(NamedTuple):
    coefficient: Const
    monomial: "Monomial"

    def to_sympy(self, x: sympy.Expr) -> sympy.Expr:
        return to_sympy(self.coefficient) * self.monomial.to_sympy(x)


@dataclass(frozen=True, eq=False, slots=True)
class Monomial:
    """`powers[k]` is the exponent of the k-th iterated logarithm, x itself being the 0-th.

    `exponent` is the argument of the exponential, largest term first. It never holds a bare
    iterated logarithm, since that belongs in `powers`.
    """

    powers: tuple[Const, ...] = ()
    exponent: tuple[Term, ...] = ()

    def __mul__(self, other: "Monomial") -> "Monomial":
        powers = tuple(a + b for a, b in zip_longest(self.powers, other.powers, fillvalue=ZERO))
        return Monomial(powers, merge(self.exponent, other.exponent))

    def __pow__(self, power: Const) -> "Monomial":
        if is_zero(power):
            return UNIT
        exponent = tuple(Term(c * power, m) for c, m in self.exponent)
        return Monomial(tuple(a * power for a in self.powers), exponent)

    def __truediv__(self, other: "Monomial") -> "Monomial":
        return self * other**-ONE

    def log(self) -> tuple[Term, ...]:
        """The terms of the logarithm, largest first."""
        logs = [Term(a, iterated_log(k + 1)) for k, a in enumerate(self.powers) if not is_zero(a)]
        return merge(logs, self.exponent)

    def growth(self) -> int:
        """1 if it tends to infinity, -1 if to zero, and 0 if it is 1."""
        return compare(self, UNIT)

    def to_sympy(self, x: sympy.Expr) -> sympy.Expr:
        factors = [sympy.exp(sympy.Add(*(term.to_sympy(x) for term in self.exponent)))]
        for power in self.powers:
            factors.append(x ** to_sympy(power))
            x = sympy.log(x)
        return sympy.Mul(*factors)


def iterated_log(k: int) -> Monomial:
    return Monomial((ZERO,) * k + (ONE,))


UNIT = Monomial()
X = iterated_log(0)


def compare(a: Monomial, b: Monomial) -> int:
    """1 if a/b tends to infinity, -1 if to zero, and 0 if they are the same."""
    if a.exponent or b.exponent:
        logarithm = (a / b).log()
        return sign(logarithm[0].coefficient) if logarithm else 0
    for p, q in zip_longest(a.powers, b.powers, fillvalue=ZERO):
        if order := sign(p - q):
            return order
    return 0


def largest(monomials: Iterable[Monomial | None]) -> Monomial | None:
    """The largest of those that are given."""
    return max(filter(None, monomials), key=cmp_to_key(compare), default=None)


def merge(a: Sequence[Term], b: Sequence[Term]) -> tuple[Term, ...]:
    """The sum of two lists of terms, each of them largest first."""
    terms, i, j = [], 0, 0
    while i < len(a) and j < len(b):
        order = compare(a[i].monomial, b[j].monomial)
        if order:
            terms.append(a[i] if order > 0 else b[j])
        elif not is_zero(total := a[i].coefficient + b[j].coefficient):
            terms.append(Term(total, a[i].monomial))
        i, j = i + (order >= 0), j + (order <= 0)
    return (*terms, *a[i:], *b[j:])


def exponential(large: Iterable[Term]) -> Monomial:
    """The exponential of a sum of terms that each tend to infinity."""
    result = UNIT
    for c, m in large:
        if oscillates(c):
            raise Undecidable("an exponent oscillates without bound")
        depth = next((k for k, a in enumerate(m.powers) if not is_zero(a)), 0)
        is_log = depth > 0 and compare(m, iterated_log(depth)) == 0
        result *= iterated_log(depth - 1) ** c if is_log else Monomial((), (Term(c, m),))
    return result
