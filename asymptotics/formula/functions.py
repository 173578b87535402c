"""The functions that a formula may use, and the only way in which its tree is built.

SymPy evaluates as it builds: 9**9**9 or loggamma(10**9) would never return. `build` therefore
checks sizes before it makes a node, and checks the node afterwards.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from asymptotics.errors import InputError
from asymptotics.formula.program import Program
from asymptotics.formula.values import MAX_DIGITS, TOO_LARGE
from asymptotics.numerics.precision import precision

MAX_POWER = 1000
MAX_GAMMA = 400
MAX_ARGUMENTS = 8

_LARGEST = 10**MAX_DIGITS
NOT_PAIRS = "Piecewise takes pairs (value, condition), such as (1-u, u<1)"
CLIPS = ("clip", "clamp", "clip_by_value")
_UNARY = (
    *(sp.exp, sp.log, sp.Abs, sp.erf, sp.erfc, sp.gamma, sp.loggamma, sp.sin, sp.cos, sp.tan),
    *(sp.atan, sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.acosh, sp.atanh),
)
_NODES = (sp.Add, sp.Mul, sp.Pow, sp.Max, sp.Min, *_UNARY)
_CONDITIONS = (sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.And, sp.Or)


def build(head: Any, *args: sp.Expr) -> sp.Expr:
    """`head(*args)`, if it is real, defined and within the limits."""
    if not all(isinstance(arg, sp.Expr) for arg in args):
        raise InputError("a condition can only stand in Piecewise((value, condition), ...)")
    if head is sp.Pow:
        _check_power(*args)
    elif head is sp.exp:
        for term in sp.Add.make_args(args[0]):
            coefficient, rest = term.as_coeff_Mul()
            if isinstance(rest, sp.log):  # SymPy makes a power of it
                _check_power(rest.args[0], coefficient)
    elif head in (sp.gamma, sp.loggamma) and args[0].is_number and abs(args[0]) > MAX_GAMMA:
        raise InputError(f"{head} of a constant above {MAX_GAMMA} is past the limit")
    return _checked(head(*args))


def _check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    if not exponent.is_number or base is sp.E:
        return
    if abs(exponent) > MAX_POWER:
        raise InputError(f"an exponent is above the limit of {MAX_POWER}")
    coefficient = base.as_coeff_Mul()[0]
    digits = 0.3 * (max(abs(coefficient.p), coefficient.q).bit_length() - 1)
    if digits * abs(exponent) > MAX_DIGITS:
        raise InputError(TOO_LARGE)


def _checked(expr: sp.Expr) -> sp.Expr:
    if expr.has(sp.zoo, sp.nan, sp.oo, -sp.oo):
        raise InputError("it divides by zero, or takes a function at its pole")
    if expr.has(sp.I):
        raise InputError("a part of it is not a real number")
    if any(max(abs(number.p), number.q) > _LARGEST for number in expr.atoms(sp.Rational)):
        raise InputError(TOO_LARGE)
    if any(p.exp.is_Rational and abs(p.exp) > MAX_POWER for p in expr.atoms(sp.Pow)):
        raise InputError(f"an exponent is above the limit of {MAX_POWER}")
    if expr.is_number and not expr.is_Atom:
        with precision(4 * MAX_DIGITS):
            size = abs(Program([expr], None).at(0)[0])
            if not size.is_finite() and not expr.is_extended_real:
                raise InputError("a part of it is not a real number")
            if not size <= _LARGEST or 0 < size * _LARGEST < 1:
                raise InputError(TOO_LARGE)
    return expr


def piecewise(*pairs: tuple[sp.Expr, Any]) -> sp.Expr:
    if any(not isinstance(v, sp.Expr) or isinstance(c, sp.Expr) for v, c in pairs):
        raise InputError(NOT_PAIRS)
    # SymPy writes a condition on a Piecewise as an ITE, which the grammar does not read back.
    expr = sp.Piecewise(*pairs).replace(sp.ITE, lambda c, a, b: (c & a) | (~c & b))
    if expr is sp.nan or (isinstance(expr, sp.Piecewise) and expr.args[-1].cond is not sp.true):
        covered = sp.Or(*(condition for _, condition in pairs))
        if len(covered.free_symbols) != 1 or covered.as_set() != sp.Reals:
            raise InputError("Piecewise leaves a gap: end it with (value, True)")
        return sp.Piecewise(*pairs[:-1], (pairs[-1][0], True))
    return expr


def rebuild(expr: Any, values: Mapping[str, sp.Expr]) -> sp.Expr:
    """A SymPy expression made again under the limits, with exact numbers and real symbols."""
    if isinstance(expr, sp.Symbol):
        return values.get(expr.name, sp.Symbol(expr.name, real=True))
    if isinstance(expr, sp.Float):
        if expr and not sp.Rational(1, _LARGEST) <= abs(expr) <= _LARGEST:
            raise InputError(TOO_LARGE)
        return sp.Rational(str(expr))
    if isinstance(expr, sp.Rational | sp.NumberSymbol):
        return _checked(expr)
    if expr in (sp.true, sp.false):
        return expr
    if isinstance(expr, sp.Piecewise):
        return piecewise(*((rebuild(v, values), rebuild(c, values)) for v, c in expr.args))
    if isinstance(expr, _CONDITIONS):
        return expr.func(*(rebuild(arg, values) for arg in expr.args))
    if isinstance(expr, _NODES):
        return build(expr.func, *(rebuild(arg, values) for arg in expr.args))
    name = expr.rel_op if isinstance(expr, Relational) else type(expr).__name__
    raise InputError(f"{name} is not among the functions that a formula may use")


def negate(x: sp.Expr) -> sp.Expr:
    return build(sp.Mul, sp.S.NegativeOne, x)


def divide(x: sp.Expr, y: sp.Expr) -> sp.Expr:
    return build(sp.Mul, x, build(sp.Pow, y, sp.S.NegativeOne))


def _softplus(x: sp.Expr) -> sp.Expr:
    return build(sp.log, 1 + build(sp.exp, x))


def _log(x: sp.Expr, base: sp.Expr = sp.E) -> sp.Expr:
    return divide(build(sp.log, x), build(sp.log, base))


def clip(x: sp.Expr, low: sp.Expr | None = None, high: sp.Expr | None = None) -> sp.Expr:
    """As in NumPy and PyTorch, the upper bound wins if the two cross."""
    if low is None and high is None:
        raise InputError("clip and clamp need a bound, as in clamp(1-u, min=0)")
    x = x if low is None else build(sp.Max, low, x)
    return x if high is None else build(sp.Min, high, x)


_ONE, _MANY = range(1, 2), range(2, MAX_ARGUMENTS + 1)
_DEFINITIONS: list[tuple[str, range, Callable[..., sp.Expr]]] = [
    *((head.__name__.lower(), _ONE, partial(build, head)) for head in _UNARY if head is not sp.log),
    ("log ln", range(1, 3), _log),
    ("log2", _ONE, lambda x: _log(x, sp.Integer(2))),
    ("log10", _ONE, lambda x: _log(x, sp.Integer(10))),
    ("log1p", _ONE, lambda x: _log(1 + x)),
    ("expm1", _ONE, lambda x: build(sp.exp, x) - 1),
    ("sqrt", _ONE, lambda x: build(sp.Pow, x, sp.S.Half)),
    ("cbrt", _ONE, lambda x: build(sp.Pow, x, sp.Rational(1, 3))),
    ("square", _ONE, lambda x: build(sp.Pow, x, sp.Integer(2))),
    ("pow power", range(2, 3), partial(build, sp.Pow)),
    ("sigmoid expit sigma logistic", _ONE, lambda x: 1 / (1 + build(sp.exp, -x))),
    ("logsigmoid log_sigmoid log_expit", _ONE, lambda x: -_softplus(-x)),
    ("softplus", _ONE, _softplus),
    ("logaddexp", range(2, 3), lambda x, y: _log(build(sp.exp, x) + build(sp.exp, y))),
    ("Phi ndtr", _ONE, lambda x: build(sp.erfc, -x / sp.sqrt(2)) / 2),
    ("relu", _ONE, lambda x: build(sp.Max, sp.S.Zero, x)),
    ("max maximum", _MANY, partial(build, sp.Max)),
    ("min minimum", _MANY, partial(build, sp.Min)),
    (" ".join(CLIPS), range(2, 4), clip),
    ("clamp_min", range(2, 3), partial(build, sp.Max)),
    ("clamp_max", range(2, 3), partial(build, sp.Min)),
    ("neg negative", _ONE, negate),
    ("fabs", _ONE, partial(build, sp.Abs)),
    ("lgamma gammaln", _ONE, partial(build, sp.loggamma)),
    ("arctan", _ONE, partial(build, sp.atan)),
    ("arcsinh arsinh", _ONE, partial(build, sp.asinh)),
    ("arccosh arcosh", _ONE, partial(build, sp.acosh)),
    ("arctanh artanh", _ONE, partial(build, sp.atanh)),
    ("sech", _ONE, lambda x: 1 / build(sp.cosh, x)),
    ("coth", _ONE, lambda x: divide(sp.S.One, build(sp.tanh, x))),
]
FUNCTIONS = {name: (count, make) for names, count, make in _DEFINITIONS for name in names.split()}


def function_name(word: str, known: Collection[str] = FUNCTIONS) -> str | None:
    """The function that a word names. Case is free, but phi is not Phi."""
    return next((name for name in (word, word.lower()) if name in known), None)


def require_count(name: str, count: range, given: int) -> None:
    if given not in count:
        wanted = str(count[0]) if len(count) == 1 else f"{count[0]} to {count[-1]}"
        noun = "argument" if wanted == "1" else "arguments"
        raise InputError(f"{name} takes {wanted} {noun}, not {given}")


def call(name: str, args: list[sp.Expr]) -> sp.Expr:
    count, make = FUNCTIONS[name]
    require_count(name, count, len(args))
    if not all(isinstance(arg, sp.Expr) for arg in args):
        raise InputError(f"{name} takes numbers, not conditions")
    return _checked(make(*args))
