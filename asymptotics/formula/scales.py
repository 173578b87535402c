"""Rewriting a formula so that it neither overflows nor cancels as V → +∞.

Every subexpression is held as exp(scale)·body, with a moderate body, and the body is also known as
head + exp(drop)·rest, where exp(drop) → 0. A sum factors out its largest scale; if the heads at
that scale cancel, as in 1 − tanh V, log(1 + e^V) − V or √(V² + 1) − V, they are dropped exactly
and the rests are summed instead. A logarithm turns a scale into a term, so exp(−exp(V)) is never
formed only to have its logarithm taken.

Each rewriting is an identity for V > 0 wherever both sides are defined. Which scale is the largest
is judged at one large V, and a bad judgement costs accuracy that the balls then report, never
correctness. Only the first order of a cancellation is removed.
"""

from dataclasses import dataclass
from functools import lru_cache, reduce

import sympy as sp

from asymptotics.formula.operations import atan_ratio, erfcx, expm1_ratio, if_positive, log1p_ratio
from asymptotics.formula.program import Program
from asymptotics.numerics.precision import precision

V = sp.Symbol("V", positive=True)
_PROBE = 10**9
_ZERO, _ONE = sp.S.Zero, sp.S.One
MOST_NODES = 2000
"""Of a rewritten part, written out as a tree. Nested formulas grow exponentially under rewriting,
and a limit on size, unlike one on time, gives the same program on every machine."""


class TooLarge(Exception):
    """The rewritten formula would be too large to be of use."""


@dataclass(frozen=True)
class Scaled:
    scale: sp.Expr
    body: sp.Expr
    head: sp.Expr
    drop: sp.Expr = _ZERO
    rest: sp.Expr = _ZERO

    def __post_init__(self) -> None:
        if sum(map(_nodes, vars(self).values())) > MOST_NODES:
            raise TooLarge

    @property
    def value(self) -> sp.Expr:
        return sp.exp(self.scale) * self.body


def without_cancellation(expr: sp.Expr) -> sp.Expr:
    """The same function of V > 0."""
    return _scaled(expr).value


@lru_cache(maxsize=4096)
def _nodes(expr: sp.Expr) -> int:
    return 1 + sum(map(_nodes, expr.args))


def _whole(body: sp.Expr, scale: sp.Expr = _ZERO) -> Scaled:
    return Scaled(scale, body, body)


@lru_cache(maxsize=1024)
def _sign(expr: sp.Expr) -> int:
    """The sign at a large V; 0 if it is not clear."""
    with precision(192):
        (value,) = Program([expr], V).at(_PROBE)
    return (value > 0) - (value < 0)


@lru_cache(maxsize=1024)
def _scaled(expr: sp.Expr) -> Scaled:
    if not expr.has(V):
        return _whole(expr)
    if expr == V:
        return _whole(_ONE, sp.log(V))
    if expr.is_Add:
        return _sum([_scaled(term) for term in expr.args])
    if expr.is_Mul:
        return reduce(_product, map(_scaled, expr.args))
    if expr.is_Pow:
        if expr.exp.has(V):
            return _exp(expr.exp * sp.log(expr.base))
        return _power(_scaled(expr.base), expr.exp)
    if isinstance(expr, sp.Piecewise) or len(expr.args) != 1:
        return _whole(expr)
    return _function(expr.func, expr.args[0])


def _function(head: type, x: sp.Expr) -> Scaled:
    if head is sp.exp:
        return _exp(x)
    if head is sp.log:
        return _log(_scaled(x))
    if head is sp.gamma:
        return _exp(sp.loggamma(x))
    if head in (sp.sinh, sp.cosh, sp.tanh):
        return _scaled(head(V).rewrite(sp.exp).xreplace({V: x}))
    inner = _scaled(x)
    size, side = _sign(inner.scale), _sign(inner.head)
    if head is sp.atan and size < 0:
        return _whole(inner.body * atan_ratio(inner.value), inner.scale)
    if head is sp.atan and size > 0 and side:
        inverse = 1 / if_positive(side * inner.body)
        gap = -side * inverse * atan_ratio(inverse * sp.exp(-inner.scale))
        return _sum([_whole(side * sp.pi / 2), _whole(gap, -inner.scale)])
    if head in (sp.erf, sp.erfc) and size >= 0 and side:
        constant, weight = (side, -side) if head is sp.erf else (1 - side, side)
        small = _product(_exp(sp.expand_mul(-(x**2))), _whole(weight * erfcx(side * inner.value)))
        return _sum([_whole(sp.Integer(constant)), small])
    return _whole(head(inner.value))


def _largest(scales: list[sp.Expr]) -> sp.Expr:
    return reduce(lambda a, b: b if _sign(b - a) > 0 else a, scales)


def _gathered(terms: list[tuple[sp.Expr, sp.Expr]]) -> tuple[sp.Expr, sp.Expr]:
    """Σ exp(scale)·body as one such term."""
    terms = [(scale, body) for scale, body in terms if body != 0]
    if not terms:
        return _ZERO, _ZERO
    top = _largest([scale for scale, _ in terms])
    return top, sp.Add(*(sp.exp(scale - top) * body for scale, body in terms))


def _sum(terms: list[Scaled]) -> Scaled:
    terms = [term for term in terms if term.body != 0]
    if not terms:
        return _whole(_ZERO)
    top = _largest([term.scale for term in terms])
    leading = [term for term in terms if term.scale == top]
    lower = [term for term in terms if term.scale != top]
    lower += [_whole(term.rest, top + term.drop) for term in leading]
    head = sp.Add(*(term.head for term in leading))
    if head == 0:
        return _sum(lower)
    drop, rest = _gathered([(term.scale - top, term.body) for term in lower])
    return Scaled(top, head + sp.exp(drop) * rest, head, drop, rest)


def _product(a: Scaled, b: Scaled) -> Scaled:
    drop, rest = _gathered([(a.drop, a.rest * b.body), (b.drop, a.head * b.rest)])
    return Scaled(a.scale + b.scale, a.body * b.body, a.head * b.head, drop, rest)


def _power(a: Scaled, p: sp.Expr) -> Scaled:
    x = sp.exp(a.drop) * a.rest / a.head
    ratio = p * log1p_ratio(x) * expm1_ratio(p * x * log1p_ratio(x))  # ((1 + x)^p − 1)/x
    rest = a.head ** (p - 1) * a.rest * ratio
    return Scaled(sp.expand_mul(p * a.scale), a.body**p, a.head**p, a.drop, rest)


def _exp(x: sp.Expr) -> Scaled:
    a = _scaled(x)
    if _sign(a.scale) < 0:
        return Scaled(_ZERO, sp.exp(a.value), _ONE, a.scale, a.body * expm1_ratio(a.value))
    if a.scale == 0 and not a.head.has(V):
        rest = sp.exp(a.head) * a.rest * expm1_ratio(sp.exp(a.drop) * a.rest)
        return Scaled(_ZERO, sp.exp(a.body), sp.exp(a.head), a.drop, rest)
    constant, scale = sp.expand_mul(x).as_independent(V, as_Add=True)
    return _whole(sp.exp(constant), scale)


def _log(a: Scaled) -> Scaled:
    ratio = a.rest / a.head
    small = _whole(ratio * log1p_ratio(sp.exp(a.drop) * ratio), a.drop)
    terms = [_whole(t) if t.has(sp.log) else _scaled(t) for t in sp.Add.make_args(a.scale)]
    return _sum([*terms, _whole(sp.log(a.head)), small])
