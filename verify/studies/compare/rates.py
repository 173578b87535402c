"""Functions of time against which a run's gap and angle are measured.

Two runs seldom share a useful stretch of time: a normalized method is done by step 1e9, long before
a fixed step becomes asymptotic. So no run is divided by another. Each is tested, up to its own
horizon, against reference rates that have a value at every t.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy
from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict.claims.terms import level, margin_scale
from asymptotics.predict.derivation import GAMMA, S
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

T = sympy.Symbol("t", positive=True)


@dataclass(frozen=True, eq=False)
class ReferenceRate:
    form: sympy.Expr
    """Its leading term in t; or in g and f′(g), if that has no closed form."""
    of: Callable[[Sample], arb]

    @property
    def order(self) -> sympy.Expr:
        """The form without its constant factor."""
        return self.form.as_independent(*self.form.free_symbols, as_Add=False)[1]

    @property
    def coefficient(self) -> arb:
        return arb(str(sympy.N(self.form / self.order, 20)))


def _power(of_t: str, of_log_t: int = 0, of_log_log_t: int = 0) -> ReferenceRate:
    a, s = sympy.Rational(of_t), sympy.log(T)

    def value(sample: Sample) -> arb:
        log_t = sample.log_t
        return (log_t * a.p / a.q).exp() * log_t**of_log_t * log_t.log() ** of_log_log_t

    return ReferenceRate(T**a * s**of_log_t * sympy.log(s) ** of_log_log_t, value)


CONSTANT = _power("0")
OVER_LOG_T = _power("0", -1)
POWERS_OF_T = (_power("-1/2"), _power("-1"), _power("-2"))
DIVIDERS = (_power("-3/2"), _power("-3/4"), _power("-1/8"), OVER_LOG_T, CONSTANT)
"""Smallest first. They can part two runs whose own orders are unknown."""


def reference_rates(setting: Setting, observable: str) -> list[ReferenceRate]:
    """The orders that this run's gap or angle may have. Only the measurement says which it has."""
    if not setting.fixed_step:
        return [*POWERS_OF_T, OVER_LOG_T, CONSTANT]
    power = 2 if observable == "margin_gap" else 1
    own = [_off_span(setting, power), CONSTANT]
    if setting.derivation.kind == "polynomial":
        return own[::-1]
    degenerate = [_power("0", -power, power)] if setting.geometry.degenerate else []
    return [_in_span(setting), *own, *degenerate]


def _in_span(setting: Setting) -> ReferenceRate:
    scale = margin_scale(setting)
    unknown = 1 / (sympy.Symbol("g") * sympy.Symbol("f'(g)"))
    form = _in_t(setting, setting.derivation.margin_scale) or unknown
    return ReferenceRate(form, lambda sample: scale.of(_in_steps(sample)))


def _off_span(setting: Setting, power: int) -> ReferenceRate:
    depth = setting.training.depth
    g = _in_t(setting, setting.derivation.g) or sympy.Symbol("g")
    return ReferenceRate(
        g ** sympy.Rational(-power, depth),
        lambda sample: level(setting, _in_steps(sample)).g.root(depth) ** -power,
    )


def _in_steps(sample: Sample) -> Sample:
    """A yardstick must not depend on the step size of the run that it measures."""
    return replace(sample, log_flow_time=sample.log_t)


def _in_t(setting: Setting, term: sympy.Expr | None) -> sympy.Expr | None:
    if term is None:
        return None
    gamma = sympy.Float(decimal(setting.geometry.gamma(), 7), 7)
    return term.xreplace({S: sympy.log(T), GAMMA: gamma})
