"""g and the rates that follow from it, as series in s = log t.

At depth L, g′ = L·γ^(2/L−2)·g^(2−2/L)·exp(−f(g)), so s = log ∫ exp(φ) dg with
φ = f − (2 − 2/L)·log(g/γ) − log L. The integral is expanded and inverted. Oscillations in f are
moved into its O-term first, which moves s by no more than their size.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import groupby

import sympy
from flint import arb, fmpq

from asymptotics.numerics.exact import rational
from asymptotics.predict.symbolic.germ import MOST_TERMS, Germ, Truncation
from asymptotics.predict.symbolic.result import GAMMA, Derivation, Expansion, S
from asymptotics.series import constants
from asymptotics.series.calculus import log_integral_of_exp
from asymptotics.series.constants import ONE, ZERO, to_sympy
from asymptotics.series.elementary import log, reciprocal
from asymptotics.series.errors import Shallow, Undecidable
from asymptotics.series.inversion import invert
from asymptotics.series.monomial import Monomial, Term, compare
from asymptotics.series.series import Series

SAMPLE_GAMMA = sympy.Rational(47, 64)
"""The margin at which formulas that hold γ are computed and checked."""
_TOWER = 4


class Root:
    """The solution x of h(x) = s."""

    def __init__(self, germ: Germ, h: Callable[[Truncation], Series]) -> None:
        self.germ = germ
        self._inverse = cache(lambda truncation: invert(h(truncation)))

    def of(self, truncation: Truncation, series: Series) -> Series:
        """A function of x, as a series in s with at least one term."""
        result = self._inverse(truncation)(series)
        result.sign()
        return result

    def logarithm(self) -> Series:
        return self.germ.ask(lambda truncation: self.of(truncation, log(truncation.u)))

    def value(self) -> Series:
        """x itself, which needs log x to within o(1)."""
        errors: list[Monomial] = []

        def question(truncation: Truncation) -> Series:
            error = self.of(truncation, log(truncation.u)).error
            if error is not None and error.growth() > 0:
                if errors and _same_scale(errors[-1], error):
                    raise Undecidable("the series of its logarithm does not get down to o(1)")
                errors.append(error)
            return self.of(truncation, truncation.u)

        # With parameters, each further term of the exponent is a further case, without end.
        return self.germ.ask(question, most=3 if self.germ.point.sample else MOST_TERMS)


def _same_scale(a: Monomial, b: Monomial) -> bool:
    """Whether log a ~ log b: more terms then only gain factors of a slower scale."""
    (c, m), (d, n) = a.log()[0], b.log()[0]
    return compare(m, n) == 0 and constants.is_zero(c - d)


def growth(germ: Germ, blank: Derivation) -> Root:
    gamma = constants.named(GAMMA, arb(fmpq(SAMPLE_GAMMA.p, SAMPLE_GAMMA.q)))
    power, (factor, of_gamma) = rational(2 - 2 / Fraction(blank.depth)), map(rational, blank.gain)
    shift = constants.log(gamma) * -of_gamma - constants.log(factor)

    def log_time(truncation: Truncation) -> Series:
        phi = truncation.steady_f - log(truncation.u).times(power)
        return log_integral_of_exp(phi.plus(shift))

    return Root(germ, log_time)


def margin_scale(g: Root) -> Series:
    """1/(g f′(g)), for a super-polynomial tail.

    A fast f cannot be evaluated at a truncated g, but f(g) ~ s is known, and so are its logarithms:
    as many of them as need be are divided out first.
    """

    def question(truncation: Truncation) -> Series:
        rate = truncation.rate.steady()
        if truncation.rate.oscillates:
            raise Undecidable("f′ oscillates, so there is no constant")
        f, s, known = truncation.steady_f, truncation.u, truncation.effort.term()
        for _ in range(_TOWER):
            try:
                return reciprocal(g.of(truncation, rate) * known)
            except Shallow:
                rate, known = (rate * reciprocal(f)).head(1), known * s
                f, s = log(f), log(s)
        raise Shallow("g is not known closely enough to evaluate f′ there")

    return g.germ.ask(question)


def expansion(g: Root, count: int) -> tuple[Expansion, Series]:
    """`count` terms of g, and their series. The start of the run, or oscillations, leave fewer."""
    errors: list[Monomial] = []

    def question(truncation: Truncation) -> tuple[Expansion, Series]:
        series = g.of(truncation, truncation.u)
        groups = _groups(series)
        if len(groups) > count:
            error = groups[count][0].monomial
        else:
            assert series.error is not None  # there is always the constant of integration
            error = series.error
            errors.append(error)
            if len(errors) < 2 or compare(errors[-2], error):
                raise Shallow(f"only {len(groups)} terms of g could be found")
        return Expansion(tuple(map(_group_formula, groups[:count])), error.to_sympy(S)), series

    return g.germ.ask(question, most=MOST_TERMS)


def _groups(series: Series) -> list[list[Term]]:
    """After the first term, a polynomial in log s counts as one: (a·log s + b)/√s."""
    rest = groupby(series.terms[1:], key=lambda term: without_log(term.monomial).to_sympy(S))
    return [[series.lead], *(list(terms) for _, terms in rest)]


def without_log(monomial: Monomial) -> Monomial:
    powers = list(monomial.powers)
    if len(powers) > 1 and to_sympy(powers[1]).is_Integer and to_sympy(powers[1]) > 0:
        powers[1] = ZERO
    return Monomial(tuple(powers), monomial.exponent)


def _group_formula(terms: list[Term]) -> sympy.Expr:
    common = without_log(terms[0].monomial)
    factor = sympy.Add(*(Term(c, m / common).to_sympy(S) for c, m in terms))
    return factor * Term(ONE, common).to_sympy(S)
