"""Derivatives, composition and integrals of series that do not oscillate.

Exp-log functions form a Hardy field: each is eventually monotone, and so are its derivatives. That
is what allows an O-term to be differentiated, which is false for functions in general.
"""

from collections.abc import Callable
from functools import cache

from flint import fmpq

from asymptotics.series.constants import ONE, is_zero
from asymptotics.series.elementary import exp, log, power
from asymptotics.series.errors import Shallow
from asymptotics.series.monomial import UNIT, Monomial, Term, X, compare
from asymptotics.series.series import Effort, Series


def derivative(series: Series) -> Series:
    effort = series.effort
    total = effort.series()
    if series.error is not None:
        rate = _log_derivative(series.error, effort).size or X**-ONE
        total = total.blurred(series.error * rate)
    for c, m in series.terms:
        total += _log_derivative(m, effort).times(c, m)
    return total


def _log_derivative(monomial: Monomial, effort: Effort) -> Series:
    """m′/m."""
    powers = enumerate(monomial.powers)
    logs = effort.series(
        [Term(a, Monomial((-ONE,) * (k + 1))) for k, a in powers if not is_zero(a)]
    )
    if not monomial.exponent:
        return logs
    return logs + derivative(Series(monomial.exponent, None, effort))


class Substitution:
    """Puts one series, which tends to +oo, in place of the variable of others."""

    def __init__(self, x: Series) -> None:
        self._effort = x.effort
        self._log: Callable[[int], Series] = cache(lambda k: log(self._log(k - 1)) if k else x)

    def __call__(self, series: Series) -> Series:
        total, previous = self._effort.series(), UNIT
        for c, m in series.terms:
            term = self._or_bound(m, previous).times(c)
            total, previous = total + term, m
            if total.error and term.size and compare(term.size, total.error) <= 0:
                return total
        return total.blurred(series.error and self._or_bound(series.error, previous).size)

    def _or_bound(self, monomial: Monomial, previous: Monomial) -> Series:
        """An exponentially small term needs x closely; failing that, a power bounds it."""
        try:
            return self._monomial(monomial)
        except Shallow:
            bound = previous / X ** fmpq(self._effort.terms)
            if compare(monomial, bound) > 0:
                raise
            return self._effort.series(error=self._monomial(bound).size)

    def _monomial(self, monomial: Monomial) -> Series:
        product = exp(self(Series(monomial.exponent, None, self._effort)))
        for k, a in enumerate(monomial.powers):
            if not is_zero(a):
                product *= power(self._log(k), a)
        return product


def log_integral_of_exp(phi: Series) -> Series:
    """log ∫ exp(phi) dx, for an integral that grows at least like a power of x.

    The integral is exp(phi)·R with R′ + phi′·R = 1. A residual m is removed, to leading order, by
    adding x·m/D to R, where D = 1 + x·phi′ + x·m′/m. The result's O-term covers the constant of
    integration.
    """
    effort = phi.effort
    slope = derivative(Series(phi.terms, None, effort))
    ratio, residual = effort.series(), effort.term()
    while residual.size is not None and ratio.error is None:
        rate = (slope + _log_derivative(residual.size, effort)).times(ONE, X).plus(ONE)
        if rate.size is None or not rate.terms or rate.is_small():
            # The next term has a new logarithm in it; the last one bounds what is left.
            if len(ratio.terms) < 2:
                raise Shallow("the integral has no leading term among those computed")
            ratio = ratio.head(len(ratio.terms) - 1)
            break
        step = effort.series(residual.terms[:1], None if residual.terms else residual.error)
        step = step.times(ONE / rate.lead.coefficient, X / rate.lead.monomial)
        ratio += step
        residual -= derivative(step) + slope * step
    result = (Series(phi.terms, None, effort) + log(ratio)).blurred(phi.error)
    return result.blurred(exp(-result).size)
