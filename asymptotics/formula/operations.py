"""The operations of a compiled formula, on balls. Each encloses its true value, or gives nan.

A condition is a ball too: 1, 0, or one that holds both where it cannot be decided.
"""

import operator
from collections.abc import Callable

import sympy as sp
from flint import arb, ctx

expm1_ratio = sp.Function("expm1_ratio")  # (exp(x) − 1)/x
log1p_ratio = sp.Function("log1p_ratio")  # log(1 + x)/x
atan_ratio = sp.Function("atan_ratio")  # atan(x)/x
erfcx = sp.Function("erfcx")  # exp(x²) erfc(x)
if_positive = sp.Function("if_positive")
"""x where it is positive, and undefined elsewhere: it guards an identity that needs a sign."""


def _ratio(function: Callable[[arb], arb]) -> Callable[[arb], arb]:
    def ratio(x: arb) -> arb:
        if abs(x) < (0.25 if x.contains(0) else arb((1, -ctx.prec))):
            return arb(1, x.abs_upper())  # each of the three is within |x| of 1 there
        return function(x) / x

    return ratio


def _erfcx(x: arb) -> arb:
    if x > 8:  # DLMF 13.6.7
        return (x * x).hypgeom_u(0.5, 0.5) / arb.const_sqrt_pi()
    return (x * x).exp() * x.erfc()


def _exp(x: arb) -> arb:
    value = x.exp()
    return value if value.is_finite() or not x < -1e9 else arb(0, arb(2) ** -(10**9))


def _power(x: arb, p: arb) -> arb:
    return arb(0) if x.is_zero() and p > 0 else x**p


def _polygamma(order: arb, x: arb) -> arb:
    if order.is_zero():
        return x.digamma()
    return (-1) ** int(order.unique_fmpz() + 1) * (order + 1).gamma() * (order + 1).zeta(x)


def _truth(holds: bool, fails: bool) -> arb:
    return arb(1) if holds else arb(0) if fails else arb(0.5, 0.5)


def _select(condition: arb, then: arb, otherwise: arb) -> arb:
    return then if condition > 0.75 else otherwise if condition < 0.25 else then.union(otherwise)


_METHODS = """log log1p expm1 sqrt sin cos tan cot atan atan2 sinh cosh tanh coth asinh acosh atanh
    erf erfc gamma floor pi nan"""
BALL_OPERATIONS: dict[str, Callable[..., arb]] = {
    **{name: getattr(arb, name) for name in _METHODS.split()},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negate": operator.neg,
    "power": _power,
    "exp": _exp,
    "loggamma": arb.lgamma,
    "polygamma": _polygamma,
    "Abs": abs,
    "Max": arb.max,
    "Min": arb.min,
    "sign": arb.sgn,
    "re": operator.pos,  # SymPy writes these where it cannot tell that a value is real
    "im": lambda x: 0 * x,
    "arg": lambda x: _select(_truth(x > 0, x < 0), arb(0), arb.pi()),
    "Heaviside": lambda x, at_zero: at_zero if x.is_zero() else (x.sgn() + 1) / 2,
    "DiracDelta": lambda x, *_: arb.nan() if x.contains(0) else arb(0),
    "<": lambda x, y: _truth(x < y, x >= y),
    "<=": lambda x, y: _truth(x <= y, x > y),
    ">": lambda x, y: _truth(x > y, x <= y),
    ">=": lambda x, y: _truth(x >= y, x < y),
    "==": lambda x, y: _truth(x == y, x != y),
    "!=": lambda x, y: _truth(x != y, x == y),
    "And": arb.min,
    "Or": arb.max,
    "Not": lambda x: 1 - x,
    "ITE": _select,
    "expm1_ratio": _ratio(arb.expm1),
    "log1p_ratio": _ratio(arb.log1p),
    "atan_ratio": _ratio(arb.atan),
    "erfcx": _erfcx,
    "if_positive": lambda x: x if x > 0 else arb.nan(),
    "E": arb.const_e,
    "EulerGamma": arb.const_euler,
}
