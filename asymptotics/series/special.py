"""Special functions of a series: their expansions at infinity, at poles and at regular points."""

import itertools
import math
from collections.abc import Callable, Iterator

import sympy
from flint import acb, arb, fmpq

from asymptotics.series import constants
from asymptotics.series.constants import ONE, ZERO, Const
from asymptotics.series.elementary import exp, log, power, reciprocal, taylor
from asymptotics.series.errors import NotReal
from asymptotics.series.monomial import X
from asymptotics.series.series import Series

HALF = fmpq(1, 2)
PI = constants.apply(lambda: sympy.pi, arb.pi)
ROOT_PI = constants.power(PI, HALF)


def _integrated(value: Const, slope: Callable[[Series], Series], x: Series) -> Series:
    """F(x) for x → c, from F(c) and F′: the series of F′(c + 1/X) holds F's Taylor coefficients."""
    _, centre, small = x.split()
    step = reciprocal(x.effort.term(ONE, X))
    derivative = slope(step.plus(centre))
    total = x.effort.term(value)
    for c, m in derivative.terms:
        order = _order(m.powers)
        total += power(small, order).times(c / order)
    if derivative.error is not None and small.size is not None:
        total = total.blurred(small.size ** _order(derivative.error.powers))
    return total


def _order(powers: tuple[Const, ...]) -> Const:
    return ONE - powers[0] if powers else ONE


def atan(x: Series) -> Series:
    if not x.is_bounded():
        return (-atan(reciprocal(x))).plus(PI * fmpq(x.sign(), 2))
    value = constants.apply(sympy.atan, arb.atan, x.split()[1])
    return _integrated(value, lambda y: reciprocal((y * y).plus(ONE)), x)


def erfc(x: Series) -> Series:
    if x.is_bounded():
        centre = x.split()[1]
        value = constants.apply(sympy.erfc, arb.erfc, centre)
        return _integrated(value, lambda y: exp(-y * y).times(fmpq(-2) / ROOT_PI), x)
    if x.sign() < 0:
        return (-erfc(-x)).plus(fmpq(2))
    inverse = reciprocal(x)
    ratios = itertools.accumulate(itertools.count(), lambda c, k: -c * (k + HALF), initial=ONE)
    return (exp(-x * x) * inverse * taylor(ratios, inverse * inverse)).times(ONE / ROOT_PI)


def loggamma(x: Series) -> Series:
    """Stirling's series at infinity; Taylor's at a positive limit; the recurrence at zero."""
    if x.sign() < 0:
        raise NotReal("it takes the gamma function of a negative number")
    if x.is_small():
        return loggamma(x.plus(ONE)) - log(x)
    if x.is_bounded():
        _, centre, small = x.split()
        value = constants.apply(sympy.loggamma, arb.lgamma, centre)
        terms = (_polygamma_at(k, centre) / fmpq(math.factorial(k + 1)) for k in itertools.count())
        return taylor(itertools.chain([value], terms), small)
    inverse = reciprocal(x)
    stirling = (fmpq.bernoulli(k) / (k * (k - 1)) for k in itertools.count(2, 2))
    main = (x.plus(-HALF) * log(x) - x).plus(constants.log(PI * fmpq(2)) * HALF)
    return main + inverse * taylor(stirling, inverse * inverse)


def polygamma(n: int, x: Series) -> Series:
    """The derivatives of `loggamma`'s three expansions."""
    if x.sign() < 0:
        raise NotReal("it takes the gamma function of a negative number")
    parity = fmpq((-1) ** (n + 1))
    if x.is_small():
        return polygamma(n, x.plus(ONE)) + power(x, fmpq(-n - 1)).times(parity * math.factorial(n))
    if x.is_bounded():
        _, centre, small = x.split()
        terms = (_polygamma_at(n + k, centre) / fmpq(math.factorial(k)) for k in itertools.count())
        return taylor(terms, small)
    rest = (taylor(_polygamma_terms(n), reciprocal(x)) * power(x, fmpq(-n))).times(parity)
    return rest if n else rest + log(x)


def _polygamma_terms(n: int) -> Iterator[fmpq]:
    for k in itertools.count():
        scale = fmpq(math.factorial(k + n - 1), math.factorial(k)) if k + n else ZERO
        yield (HALF if k == 1 else fmpq.bernoulli(k)) * scale


def _polygamma_at(n: int, c: Const) -> Const:
    return constants.apply(lambda x: sympy.polygamma(n, x), lambda x: acb(x).polygamma(n).real, c)


def sine_and_cosine(angle: Const, small: Series) -> tuple[Series, Series]:
    """sin and cos of angle + small."""
    sine = constants.apply(sympy.sin, arb.sin, angle)
    cosine = constants.apply(sympy.cos, arb.cos, angle)

    def expand(cycle: list[Const]) -> Series:
        derivatives = enumerate(itertools.cycle(cycle))
        return taylor((c / fmpq(math.factorial(k)) for k, c in derivatives), small)

    return expand([sine, cosine, -sine, -cosine]), expand([cosine, -sine, -cosine, sine])


def asinh(x: Series) -> Series:
    if not x.is_bounded() and x.sign() < 0:
        return -asinh(-x)
    return log(x + power((x * x).plus(ONE), HALF))


def sinh(x: Series) -> Series:
    return (exp(x) - exp(-x)).times(HALF)


def cosh(x: Series) -> Series:
    return (exp(x) + exp(-x)).times(HALF)


def tanh(x: Series) -> Series:
    if not x.is_bounded() and x.sign() < 0:
        return -tanh(-x)
    return reciprocal(exp(x.times(fmpq(-2))).plus(ONE)).times(fmpq(2)).plus(-ONE)


def atanh(x: Series) -> Series:
    return (log(x.plus(ONE)) - log((-x).plus(ONE))).times(HALF)


RULES: dict[type, Callable[[Series], Series]] = {
    sympy.exp: exp,
    sympy.log: log,
    sympy.atan: atan,
    sympy.erfc: erfc,
    sympy.erf: lambda x: (-erfc(x)).plus(ONE),
    sympy.loggamma: loggamma,
    sympy.gamma: lambda x: exp(loggamma(x)),
    sympy.sinh: sinh,
    sympy.cosh: cosh,
    sympy.tanh: tanh,
    sympy.asinh: asinh,
    sympy.acosh: lambda x: log(x + power((x * x).plus(-ONE), HALF)),
    sympy.atanh: atanh,
}
