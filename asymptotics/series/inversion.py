"""The inverse of a function h that tends to +oo: x as a series in y, where h(x) = y.

Two moves bring any exp-log h to the form c·x^a + r(x) with r = o(x^a). If h outgrows the powers of
x, or is a power times a slower factor, take logarithms of both sides. If h is slower than every
power, put x = exp(v). Then iterate

    x ← ((y − r(x))/c)^(1/a).

The start, (y/c)^(1/a)·(1 + O(r/x^a)), is a true statement and each pass keeps it true while the
O-term shrinks, so no estimate of convergence is needed.
"""

from collections.abc import Callable

from asymptotics.series.calculus import Substitution
from asymptotics.series.constants import ONE
from asymptotics.series.elementary import exp, log, power
from asymptotics.series.errors import Undecidable
from asymptotics.series.monomial import X, compare, iterated_log
from asymptotics.series.series import Series


def invert(h: Series) -> Callable[[Series], Series]:
    """What takes a function of x to its series in y. x itself may have no series."""
    if h.is_bounded() or h.sign() < 0:
        raise Undecidable("only a function that tends to +oo can be inverted")
    y, logs = h.effort.term(ONE, X), 0
    while True:
        logarithm = h.lead.monomial.log()
        speed = compare(logarithm[0].monomial, iterated_log(1))
        if speed == 0 and len(logarithm) == 1:
            break
        if speed < 0:
            h, logs = _of_exp(h), logs + 1
        else:
            h, y = log(h), log(y)
    at_root = Substitution(_invert_near_power(h, y))
    return lambda series: at_root(_of_exp(series, logs))


def _of_exp(series: Series, times: int = 1) -> Series:
    for _ in range(times):
        series = Substitution(exp(series.effort.term(ONE, X)))(series)
    return series


def _invert_near_power(h: Series, y: Series) -> Series:
    (c, monomial), deviation = h.factored()
    root, rest = ONE / monomial.powers[0], deviation.times(c, monomial)
    start = power(y.times(ONE / c), root)
    first = Substitution(start)(h.effort.series(error=deviation.size)).size
    x = start.blurred(first and first * start.lead.monomial)
    for _ in range(h.effort.terms + 1):
        if x.error is None:
            break
        better = power((y - Substitution(x)(rest)).times(ONE / c), root)
        if better.error is not None and compare(better.error, x.error) >= 0:
            break
        x = better
    return x
