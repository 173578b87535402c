"""f = P + r, where P is a sum of terms c·u^a·log(u)^b and |r(u)| ≤ exp(−u) for u ≥ 2.

r is zero but for the logistic and probit losses. The loss is convex exactly if f never falls.
"""

from fractions import Fraction
from typing import Any, TypeAlias

from flint import arb, fmpq

from asymptotics.formula.evaluate import value_of
from asymptotics.formula.parser import parse_formula
from asymptotics.prove.certificate import StatedProblem, require

Terms: TypeAlias = list[tuple[arb, fmpq, fmpq]]
"""(c, a, b) for each."""

LARGEST_EXPONENT = 100
MOST_INTERVALS = 5000


def exact(text: str) -> fmpq:
    return fmpq(*Fraction(text).as_integer_ratio())


def total(terms: Terms, u: Any) -> Any:
    """At a ball, a power series or a `Tracked`."""
    return sum((_power(u, a) * (_power(u.log(), b) if b else 1) * c for c, a, b in terms), u * 0)


def _power(x: Any, exponent: fmpq) -> Any:
    if exponent.q == 1 and exponent >= 0:  # which a ball around zero has too
        half = _power(x, fmpq(exponent.p // 2)) if exponent else 1
        return half * half * (x if exponent.p % 2 else 1)
    return x**exponent


def _derivative(terms: Terms) -> Terms:
    both = [(c * k, a - 1, b - less) for c, a, b in terms for k, less in ((a, 0), (b, 1))]
    return [term for term in both if not term[0].is_zero()]


def _constant(text: str) -> arb:
    formula = parse_formula(text)
    require(not formula.free_symbols, "a coefficient of f is not a number")
    return value_of(formula)


class ConvexTail:
    def __init__(self, problem: StatedProblem) -> None:
        self.name = problem.tail if isinstance(problem.tail, str) else None
        self.junction = None if problem.junction is None else arb(exact(problem.junction))
        zero, half = fmpq(0), arb(1) / 2
        if not isinstance(problem.tail, str):
            self.terms = [(_constant(t.c), exact(t.a), exact(t.b)) for t in problem.tail]
        elif problem.tail == "logistic":
            self.terms = [(arb(1), fmpq(1), zero)]
        else:
            self.terms = [(half, fmpq(2), zero), ((2 * arb.pi()).log() / 2, zero, zero)]
        exponents = [abs(x) for _, a, b in self.terms for x in (a, b)]
        require(all(x <= LARGEST_EXPONENT for x in exponents), "an exponent of f is too large")
        by_order = {(a, b): c for c, a, b in self.terms}
        require(len(by_order) == len(self.terms), "f has two terms of the same order")
        self.power, _ = lead = max(by_order, default=(zero, zero))
        require(self.power > 0 and by_order[lead] > 0, "f has no leading c·u^a with c, a > 0")
        self.slope = _derivative(self.terms)
        self.bend = _derivative(self.slope)
        if self.junction is None:
            even = all(c > 0 and a.p % 2 == 0 for c, a, _ in self.slope)
            whole = all(a.q == 1 and a >= 0 and b == 0 for _, a, b in self.terms)
            require(bool(self.name) or (whole and even), "the loss is not seen to be convex")
        else:
            require(not self.name and self.junction >= 1, "the junction is out of place")

    def require_convex_until(self, end: arb) -> None:
        """P′ ≥ 0 from the junction to `end`. The trap shows it from there on."""
        pending = [] if self.junction is None else [(self.junction.lower(), end.upper())]
        for _ in range(MOST_INTERVALS):
            if not pending:
                return
            low, high = pending.pop()
            rising = total(self.slope, low) >= 0 and total(self.bend, low.union(high)) >= 0
            if not (rising or total(self.slope, low.union(high)) >= 0):
                middle = (low * high).sqrt().mid()
                pending += [(low, middle), (middle, high)]
        require(False, "the loss is not seen to be convex")

    def f(self, u: arb) -> arb:
        return self.smooth(u if self.junction is None else u.max(self.junction), u > 0)

    def smooth(self, u: Any, positive: bool) -> Any:
        """f above the junction, at a ball or a series. `positive` only chooses the form."""
        if self.name == "logistic":
            return u + (1 + (-u).exp()).log() if positive else (1 + u.exp()).log()
        if self.name == "probit":
            return total(self.terms, u) + ((-u / arb(2).sqrt()).erfc() / 2).log()
        return total(self.terms, u)

    def curvature(self, u: arb) -> arb:
        """An upper bound on ℓ″ = f′·exp(−f) over a ball."""
        low, high = u.lower(), u.upper()
        if self.name:  # f′ increases
            weight = (-self.f(high)).exp()
            slope = 1 - weight if self.name == "logistic" else high + weight
        elif self.junction is not None and high < self.junction:
            return arb(0)
        else:
            slope = total(self.slope, u if self.junction is None else u.max(self.junction))
        return (slope.abs_upper() * (-self.f(low)).exp()).upper()
