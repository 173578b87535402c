"""Special functions of a series: their expansions at infinity, at poles and at regular points."""

import itertools
import math
from collections.abc import Callable, Iterator

import sympy
from flint import acb, arb, fmpq

from asymptotics.series import constants
from asymptotics.series.constants import ONE, ZERO, Const
from asymptotics.series.elementary import exp, from_derivatives, log, power, reciprocal, taylor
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
        order = ONE - sum(m.powers, ZERO)  # m is a power of X alone
        total += power(small, order).times(c / order)
    if derivative.error is not None and small.size is not None:
        total = total.blurred(small.size ** (ONE - sum(derivative.error.powers, ZERO)))
    return total


def atan(x: Series) -> Series:
    if not x.is_bounded():
        return (-atan(reciprocal(x))).plus(PI * fmpq(x.sign(), 2))
    value = constants.apply(sympy.atan, arb.atan, x.split()[1])
    return _integrated(value, lambda y: reciprocal((y * y).plus(ONE)), x)


def erfc(x: Series) -> Series:
    if x.is_bounded():
        value = constants.apply(sympy.erfc, arb.erfc, x.split()[1])
        return _integrated(value, lambda y: exp(-y * y).times(fmpq(-2) / ROOT_PI), x)
    if x.sign() < 0:
        return (-erfc(-x)).plus(fmpq(2))
    inverse = reciprocal(x)
    ratios = itertools.accumulate(itertools.count(), lambda c, k: -c * (k + HALF), initial=ONE)
    return (exp(-x * x) * inverse * taylor(ratios, inverse * inverse)).times(ONE / ROOT_PI)


def polygamma(n: int, x: Series) -> Series:
    """The (n + 1)-th derivative of log Γ, so that n = −1 is log Γ itself.

    The recurrence at zero; Taylor's series at a positive limit; Stirling's at infinity.
    """
    if x.sign() < 0:
        raise NotReal("it takes the gamma function of a negative number")
    parity = fmpq((-1) ** (n + 1))
    if x.is_small():
        pole = -log(x) if n < 0 else power(x, fmpq(-n - 1)).times(parity * math.factorial(n))
        return polygamma(n, x.plus(ONE)) + pole
    if x.is_bounded():
        _, centre, small = x.split()
        return from_derivatives((_polygamma_at(k, centre) for k in itertools.count(n)), small)
    inverse = reciprocal(x)
    if n < 0:
        stirling = (fmpq.bernoulli(k) / (k * (k - 1)) for k in itertools.count(2, 2))
        main = (x.plus(-HALF) * log(x) - x).plus(constants.log(PI * fmpq(2)) * HALF)
        return main + inverse * taylor(stirling, inverse * inverse)
    rest = (taylor(_polygamma_terms(n), inverse) * power(x, fmpq(-n))).times(parity)
    return rest if n else rest + log(x)


def _polygamma_terms(n: int) -> Iterator[fmpq]:
    for k in itertools.count():
        scale = fmpq(math.factorial(k + n - 1), math.factorial(k)) if k + n else ZERO
        yield (HALF if k == 1 else fmpq.bernoulli(k)) * scale


def _polygamma_at(n: int, c: Const) -> Const:
    if n < 0:
        return constants.apply(sympy.loggamma, arb.lgamma, c)
    return constants.apply(lambda x: sympy.polygamma(n, x), lambda x: acb(x).polygamma(n).real, c)


def sine(angle: Const, small: Series, order: int) -> Series:
    """This derivative of the sine, at angle + small. The first is the cosine."""
    sin = constants.apply(sympy.sin, arb.sin, angle)
    cos = constants.apply(sympy.cos, arb.cos, angle)
    cycle = itertools.cycle([sin, cos, -sin, -cos])
    return from_derivatives(itertools.islice(cycle, order, None), small)


def tanh(x: Series) -> Series:
    if not x.is_bounded() and x.sign() < 0:
        return -tanh(-x)
    return reciprocal(exp(x.times(fmpq(-2))).plus(ONE)).times(fmpq(2)).plus(-ONE)


RULES: dict[type, Callable[[Series], Series]] = {
    sympy.exp: exp,
    sympy.log: log,
    sympy.atan: atan,
    sympy.erfc: erfc,
    sympy.loggamma: lambda x: polygamma(-1, x),
    sympy.tanh: tanh,
}
DEFINITIONS: dict[type, Callable[[sympy.Expr], sympy.Expr]] = {
    sympy.erf: lambda x: 1 - sympy.erfc(x),
    sympy.gamma: lambda x: sympy.exp(sympy.loggamma(x)),
    sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
    sympy.sinh: lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
    sympy.cosh: lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
    sympy.asinh: lambda x: sympy.log(x + sympy.sqrt(x**2 + 1)),
    sympy.acosh: lambda x: sympy.log(x + sympy.sqrt(x**2 - 1)),
    sympy.atanh: lambda x: (sympy.log(1 + x) - sympy.log(1 - x)) / 2,
}
