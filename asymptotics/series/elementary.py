"""Powers, logarithms and exponentials of series.

Each factors out what is not small and expands the rest in a Taylor series. The exponential needs
its argument to within o(1), since an error of O(1) there is an unknown constant factor.
"""

import itertools
import math
from collections.abc import Iterable, Iterator

from flint import fmpq

from asymptotics.series import constants
from asymptotics.series.constants import ONE, ZERO, Const, is_zero, oscillates, sign
from asymptotics.series.errors import Undecidable
from asymptotics.series.monomial import Term, compare, exponential
from asymptotics.series.series import Series


def taylor(coefficients: Iterable[Const], small: Series) -> Series:
    """The sum of c_k·small^k, for a convergent or asymptotic power series and small → 0."""
    effort, size = small.effort, small.size
    total, term = effort.series(), effort.term()
    for k, coefficient in enumerate(coefficients):
        if k > 2 * effort.terms + 1:
            return total.blurred(term.size)
        total += term.times(coefficient)
        if size is None or term.size is None:
            break
        if total.error is not None:
            if compare(term.size * size, total.error) <= 0:
                break
            term = term.blurred(total.error / size)
        term *= small
    return total


def from_derivatives(derivatives: Iterable[Const], small: Series) -> Series:
    """F(c + small), from F and its derivatives at c."""
    return taylor((d / fmpq(math.factorial(k)) for k, d in enumerate(derivatives)), small)


def _binomials(exponent: Const) -> Iterator[Const]:
    coefficient, k = ONE, 0
    while not is_zero(coefficient):
        yield coefficient
        coefficient, k = coefficient * (exponent - fmpq(k)) / fmpq(k + 1), k + 1


def power(base: Series, exponent: Const) -> Series:
    if is_zero(exponent):
        return base.effort.term()
    if isinstance(exponent, fmpq) and exponent.q == 1 and 0 < exponent <= 8:
        # Plain products need no leading term, so the base may oscillate or be an O-term.
        return base if exponent == 1 else base * power(base, exponent - ONE)
    if oscillates(exponent):
        raise Undecidable("an exponent oscillates")
    if not base.terms and sign(exponent) > 0 and base.error is None:
        return base
    (c, m), small = base.factored()
    return taylor(_binomials(exponent), small).times(constants.power(c, exponent), m**exponent)


def reciprocal(x: Series) -> Series:
    return power(x, -ONE)


def log(x: Series) -> Series:
    (c, m), small = x.factored()
    mercator = itertools.chain([ZERO], (fmpq((-1) ** (k + 1), k) for k in itertools.count(1)))
    return x.effort.series(m.log()).plus(constants.log(c)) + taylor(mercator, small)


def exp(x: Series) -> Series:
    if x.error is not None and x.error.growth() >= 0 and x.terms and x.sign() < 0:
        # It tends to -oo, so half of its leading term gives a bound.
        c, m = x.lead
        return x.effort.series(error=exponential([Term(c / fmpq(2), m)]))
    large, constant, small = x.split()
    return from_derivatives(itertools.repeat(ONE), small).times(
        constants.exp(constant), exponential(large)
    )
