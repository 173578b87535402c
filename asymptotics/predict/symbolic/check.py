"""The numerical check of every symbolic result, in ball arithmetic, from the formula of f itself.

Pick a huge g, compute s, and compare. "Huge" is the farthest rung of a ladder, up to
g = exp(1e300), at which the balls are narrow enough to tell: errors like 1/log(log(g)) need it.

For a leading term, s = φ(g) + log g − log(1 + g·φ′(g)) + o(1) is close enough. Further terms need
s = log ∫ exp(φ) to many digits, by quadrature in log u, back from g.
"""

from collections.abc import Callable

import numpy as np
import sympy
from flint import arb

from asymptotics.formula.parser import U
from asymptotics.formula.program import Program
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.integral import log_integral
from asymptotics.numerics.precision import precision
from asymptotics.predict.symbolic.germ import Germ
from asymptotics.predict.symbolic.rates import SAMPLE_GAMMA
from asymptotics.predict.symbolic.result import GAMMA, Derivation, S
from asymptotics.series.errors import Undecidable
from asymptotics.series.series import Series

Function = Callable[[arb], arb]

_LOG_G = (1e300, 1e100, 1e30, 1e12, 1e6, 1e4, 1500, 400, 150, 50, 15, 7, 5, 3, 2)
_BITS = 2400
_TOLERANCE = 0.01
_LAST_TERM_TOLERANCE = 0.1
_QUADRATURE_BITS = 330


class NumericalCheck:
    """A series that does not pass raises `Undecidable`."""

    def __init__(self, germ: Germ, blank: Derivation) -> None:
        self._germ = germ
        depth, (factor, of_gamma) = sympy.Rational(blank.depth), map(sympy.Rational, blank.gain)
        shift = (2 - 2 / depth) * sympy.log(U) + of_gamma * sympy.log(GAMMA) + sympy.log(factor)
        self._f = self._compile(germ.formula, U)
        self._slope = self._compile(germ.formula.diff(U), U)
        self._phi = self._compile(germ.formula - shift, U)
        self._power = float(2 - 2 / depth)
        # For each quantity: its variable, and as functions of g that variable and the true value.
        self._quantities: dict[str, tuple[sympy.Symbol, Function, Function]] = {
            "f_leading": (U, arb, self._f),
            "slope": (U, arb, self._slope),
            "g": (S, self._log_time, arb),
            "log_g": (S, self._log_time, arb.log),
            "margin_scale": (S, self._log_time, lambda g: 1 / (g * self._slope(g))),
            "inverse_f": (S, self._f, arb),
        }

    def _compile(self, formula: sympy.Expr, variable: sympy.Symbol) -> Function:
        numeric = self._germ.point.evaluate(formula).xreplace({GAMMA: SAMPLE_GAMMA})
        program = Program([numeric], variable)
        return lambda x: program.at(x)[0]

    def leading(self, name: str, series: Series) -> sympy.Expr:
        """The leading term of this field of a `Derivation`, once it has passed its check.

        It must match, alone or with the terms that say why it does not yet.
        """
        x, at, truth = self._quantities[name]
        lead = series.terms[0].to_sympy(x)

        def matches(formula: sympy.Expr) -> bool:
            predicted = self._compile(formula, x)
            return _is_small(lambda g: predicted(at(g)) / truth(g) - 1, _TOLERANCE)

        if matches(lead) or matches(series.to_sympy(x)):
            return lead
        raise Undecidable(f"the term {lead} did not pass its numerical check")

    def expansion(self, series: Series, last: sympy.Expr) -> None:
        """What the series of g leaves out must be well below the last term shown."""
        predicted, size = self._compile(series.to_sympy(S), S), self._compile(last, S)

        def error(g: arb) -> arb:
            s, slack = self._log_time(g), g.log()
            shift = abs(size(s) / g * self._rate(g))  # what the last term is worth in s
            floor = arb(2) ** (20 - _QUADRATURE_BITS)
            if shift > 1000 * slack:
                s += arb(0, slack.upper())
            elif shift > floor and self._phi(g.log().exp()).rad() < floor**2:
                s += self._log_time_correction(g)
            else:
                return arb.nan()
            return (predicted(s) - g) / size(s)

        if not _is_small(error, _LAST_TERM_TOLERANCE):
            raise Undecidable("its terms did not pass their numerical check")

    def _rate(self, g: arb) -> arb:
        return 1 + g * self._slope(g) - self._power

    def _log_time(self, g: arb) -> arb:
        # A slope that oscillates can be far from its mean, which only moves s by O(log g).
        return self._phi(g) + g.log() - abs(self._rate(g)).log()

    def _log_time_correction(self, g: arb) -> arb:
        """log ∫ exp(φ(u) − φ(g))·u/g dx, where u = g·exp(−x/rate), from x = 0 down to u = 1."""
        rate, top = self._rate(g).mid(), self._phi(g)

        def exponent(x: arb) -> arb:
            """Where f is not real, what is left is a constant of integration."""
            value = self._phi(g * (-x / rate).exp()) - top - x / rate
            return value if value.is_finite() else arb(-10 * _QUADRATURE_BITS)

        number, accuracy = Balls(_QUADRATURE_BITS + 32), 2.0**-_QUADRATURE_BITS
        end = (rate * g.log()).mid()
        found = log_integral(np.frompyfunc(exponent, 1, 1), number, accuracy, end=end)
        return found.value + arb(0, found.error)


def _is_small(error: Function, tolerance: float) -> bool:
    """Whether the error is within the tolerance at the farthest g that can tell."""
    with precision(_BITS):
        for log_g in _LOG_G:
            value = error(arb(log_g).exp().mid())
            if value.is_finite() and (abs(value) < tolerance or abs(value) > tolerance):
                return bool(abs(value) < tolerance)
    return False
