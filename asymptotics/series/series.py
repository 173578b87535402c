"""A series: finitely many terms, largest first, and an explicit O-term, as x tends to infinity.

Every operation carries the O-term along, so a series is always a true statement about its function,
however few terms are kept. A question that the kept terms do not settle raises `Shallow`, and the
caller starts again with a greater `Effort`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import sympy

from asymptotics.numerics.deadline import NEVER, Deadline
from asymptotics.series.constants import ONE, ZERO, Const, is_zero, oscillates, sign
from asymptotics.series.errors import Shallow, Undecidable
from asymptotics.series.monomial import UNIT, Monomial, Term, compare, largest, merge


@dataclass(frozen=True)
class Effort:
    """How many terms to keep, and when to give up."""

    terms: int
    deadline: Deadline = NEVER

    def series(self, terms: Sequence[Term] = (), error: Monomial | None = None) -> "Series":
        """These terms, largest first, less those that the O-term or the effort leaves out."""
        if len(terms) > self.terms:
            terms, error = terms[: self.terms], largest([error, terms[self.terms].monomial])
        kept = len(terms)
        while error is not None and kept and compare(terms[kept - 1].monomial, error) <= 0:
            kept -= 1
        return Series(tuple(terms[:kept]), error, self)

    def term(self, coefficient: Const = ONE, monomial: Monomial = UNIT) -> "Series":
        return self.series([] if is_zero(coefficient) else [Term(coefficient, monomial)])


@dataclass(frozen=True, eq=False)
class Series:
    """The sum of `terms`, plus O(`error`) unless that is None."""

    terms: tuple[Term, ...]
    error: Monomial | None
    effort: Effort

    def __add__(self, other: "Series") -> "Series":
        error = largest([self.error, other.error])
        return self.effort.series(merge(self.terms, other.terms), error)

    def __neg__(self) -> "Series":
        return self.times(-ONE)

    def __sub__(self, other: "Series") -> "Series":
        return self + -other

    def __mul__(self, other: "Series") -> "Series":
        if self.effort.deadline.passed:
            raise Undecidable("the symbolic work ran out of time")
        size, other_size = self.size, other.size
        if size is None or other_size is None:
            return self.effort.series()
        errors = (self.error and self.error * other_size, other.error and other.error * size)
        product = self.effort.series(error=largest(errors))
        short, long = sorted((self.terms, other.terms), key=len)
        for a, m in short:
            row = (Term(a * b, m * n) for b, n in long)
            product = self.effort.series(merge(product.terms, product._above(row)), product.error)
        return product

    def _above(self, terms: Iterable[Term]) -> list[Term]:
        """The first of these terms, for as long as they stand above the O-term."""
        error = self.error
        return list(takewhile(lambda t: error is None or compare(t.monomial, error) > 0, terms))

    def times(self, coefficient: Const, monomial: Monomial = UNIT) -> "Series":
        if is_zero(coefficient):
            return self.effort.series()
        terms = tuple(Term(c * coefficient, m * monomial) for c, m in self.terms)
        return Series(terms, self.error and self.error * monomial, self.effort)

    def plus(self, constant: Const) -> "Series":
        return self + self.effort.term(constant)

    def blurred(self, error: Monomial | None) -> "Series":
        """The series plus O(error)."""
        return self.effort.series(self.terms, largest([self.error, error]))

    def head(self, count: int) -> "Series":
        """The first terms, with the next one as the O-term."""
        return self.blurred(self.terms[count].monomial) if count < len(self.terms) else self

    @property
    def size(self) -> Monomial | None:
        """The least monomial known to bound it; None for an exact zero."""
        return self.terms[0].monomial if self.terms else self.error

    @property
    def lead(self) -> Term:
        """The term to which the function is asymptotic."""
        if not self.sign():
            raise Undecidable("it divides by zero or takes the logarithm of zero")
        return self.terms[0]

    @property
    def oscillates(self) -> bool:
        """Whether its first coefficient does."""
        return bool(self.terms) and oscillates(self.terms[0].coefficient)

    def sign(self) -> int:
        """The sign for all large x."""
        if not self.terms and self.error is not None:
            raise Shallow("all the terms that were computed cancel")
        return sign(self.terms[0].coefficient) if self.terms else 0

    def is_small(self) -> bool:
        """Whether it tends to zero."""
        if self.size is None or self.size.growth() < 0:
            return True
        if not self.oscillates:
            self.sign()
        return False

    def is_bounded(self) -> bool:
        return self.size is None or self.size.growth() <= 0 or self.is_small()

    def split(self) -> tuple[tuple[Term, ...], Const, "Series"]:
        """The terms that tend to infinity, the constant term, and the rest, which tends to 0."""
        if self.error is not None and self.error.growth() >= 0:
            raise Shallow("an exponent is not known to within o(1)")
        large = tuple(takewhile(lambda t: t.monomial.growth() > 0, self.terms))
        rest, constant = self.terms[len(large) :], ZERO
        if rest and rest[0].monomial.growth() == 0:
            constant, rest = rest[0].coefficient, rest[1:]
        return large, constant, Series(rest, self.error, self.effort)

    def factored(self) -> tuple[Term, "Series"]:
        """The leading term T and the small series e for which this is T·(1 + e)."""
        lead = self.lead
        rest = Series(self.terms[1:], self.error, self.effort)
        return lead, rest.times(ONE / lead.coefficient, lead.monomial**-ONE)

    def steady(self) -> "Series":
        """The same, with the first oscillating term and all after it moved into the O-term."""
        oscillating = (k for k, term in enumerate(self.terms) if oscillates(term.coefficient))
        return self.head(next(oscillating, len(self.terms)))

    def to_sympy(self, x: sympy.Expr) -> sympy.Expr:
        """The sum of the terms, without the O-term."""
        return sympy.Add(*(term.to_sympy(x) for term in self.terms))
