"""Compiled formulas, evaluated in mpmath.

Its numbers have no radius. So a formula that can cancel is run at rising precisions until two
agree, and is nan if none do.
"""

import operator
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from asymptotics.formula.evaluate import EXTRA_BITS, Formulas
from asymptotics.formula.operations import BALL_OPERATIONS
from asymptotics.formula.program import Program
from asymptotics.numerics.local_mpmath import LocalContext, Mpf, local_context

GUARD_BITS = 32
_STABLE = {"multiply", "divide", "negate", "sqrt"}
"""Operations that keep the relative accuracy of their arguments."""
_SAME_NAME = """log log1p sqrt sin cos tan cot atan atan2 sinh cosh tanh coth asinh acosh atanh erf
    erfc gamma loggamma power sign floor arg"""


def values_at(formulas: Formulas, x: Mpf) -> list[Mpf]:
    """In the context of x, each to within a rounding of its size plus 1/(1 + |x|)."""
    context, side = x.context, (x > 1) - (x < -1)
    if all(name in _STABLE for _, name, _ in formulas.plain.steps):
        return _run(formulas.plain, context, x)
    sided = formulas.sided(side) if side else None
    forms = [(sided, abs(x)), (formulas.plain, x)] if sided else [(formulas.plain, x)]
    bits, floor = context.prec + GUARD_BITS, 1 / (1 + abs(x))
    earlier: dict[Program, list[Mpf]] = {}
    for extra in EXTRA_BITS:
        for program, point in forms:  # a sided form is nan where an identity in it does not hold
            old = earlier.get(program) or _run(program, local_context(bits), point)
            new = earlier[program] = _run(program, local_context(bits + extra), point)
            pairs = zip(old, new, strict=True)
            if all(a == b or abs(a - b) <= context.eps * (abs(b) + floor) for a, b in pairs):
                return list(map(context.of, new))
    return [context.nan] * len(new)


def _run(program: Program, context: LocalContext, x: Mpf) -> list[Mpf]:
    """Each sum is moved by a rounding, so that a term which two precisions both lose shows."""
    slots = {0: context.of(x), **_constants(program, context)}
    operations = mpmath_operations(context)
    for slot, name, reads in program.steps:
        slots[slot] = operations[name](*[slots[k] for k in reads])
        if name in ("add", "subtract"):
            slots[slot] += context.ldexp(slots[reads[0]], 2 - context.prec)
    return [slots[k] for k in program.outputs]


@lru_cache(maxsize=256)
def _constants(program: Program, context: LocalContext) -> dict[int, Mpf]:
    finer = local_context(context.prec + GUARD_BITS)
    slots = {slot: finer.mpf(x.numerator) / x.denominator for slot, x in program.numbers}
    for slot, name, reads in program.setup:
        slots[slot] = mpmath_operations(finer)[name](*[slots[k] for k in reads])
    return {slot: context.of(value) for slot, value in slots.items()}


@cache
def mpmath_operations(context: LocalContext) -> dict[str, Callable[..., Mpf]]:
    """One for each of `BALL_OPERATIONS`. A condition is 1 or 0."""
    mpf, nan = context.mpf, context.nan

    def ratio(function: Callable[[Mpf], Mpf]) -> Callable[[Mpf], Mpf]:
        return lambda x: function(x) / x if x else context.one

    def truth(relation: Callable[[Any, Any], bool]) -> Callable[[Mpf, Mpf], Mpf]:
        return lambda x, y: mpf(relation(x, y))

    def erfcx(x: Mpf) -> Mpf:
        if x > 8:  # DLMF 13.6.7
            return context.hyperu(0.5, 0.5, x * x) / context.sqrt(context.pi)
        return (x * x).exp() * context.erfc(x)

    relations = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    return {
        **{name: BALL_OPERATIONS[name] for name in ("add", "subtract", "multiply", "divide")},
        **{name: BALL_OPERATIONS[name] for name in ("negate", "Abs", "re", "im", "Not")},
        **{name: context.total(getattr(context, name)) for name in _SAME_NAME.split()},
        **{sign: truth(getattr(operator, name)) for sign, name in relations.items()},
        **{"Max": max, "Or": max, "Min": min, "And": min, "exp": mpf.exp, "expm1": mpf.expm1},
        "polygamma": context.total(lambda order, x: context.psi(int(order), x)),
        "Heaviside": lambda x, at_zero: (context.sign(x) + 1) / 2 if x else at_zero,
        "DiracDelta": lambda x, *_: context.zero if x else nan,
        "ITE": lambda condition, then, otherwise: then if condition else otherwise,
        "expm1_ratio": ratio(mpf.expm1),
        "log1p_ratio": ratio(mpf.log1p),
        "atan_ratio": ratio(context.atan),
        "erfcx": erfcx,
        "if_positive": lambda x: x if x > 0 else nan,
        "nan": lambda: nan,
        "pi": lambda: +context.pi,
        "E": lambda: +context.e,
        "EulerGamma": lambda: +context.euler,
    }
