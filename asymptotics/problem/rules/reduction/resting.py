"""A rule under which w converges, as with weight decay.

With its memory steady, a step is zero where −∇L = h(w), entry by entry. If h is odd and rises, that
is the minimiser of L plus a convex penalty. Whether the steps come to rest there is left to the
run, and to `rules/stability.py`.
"""

from contextlib import suppress

import sympy as sp

from asymptotics.catalogue.long_run import Resting
from asymptotics.problem.rules.reduction.entries import (
    ETA,
    GRAD,
    OWN_FUNCTIONS,
    SIZE,
    NoLaw,
    Sign,
    constant_of,
    is_zero,
)
from asymptotics.problem.rules.reduction.memory import Memory, NeedsStep, linear_part
from asymptotics.problem.rules.reduction.steps import ReducedRule, StepAtRest


def resting(memory: Memory) -> ReducedRule | None:
    """None if the rule stands still, or has no value, wherever the gradient is zero; or if its
    entries depend on one another."""
    w, pull = memory.symbols[memory.w], sp.Dummy(positive=True)
    move = memory.formulas[memory.w] - w
    is_joined = any(x.has(*OWN_FUNCTIONS) for x in memory.formulas.values())
    if memory.whole.points or memory.rule.varying or is_joined:
        return None
    steady = {x: x for x in memory.symbols.values()}
    for group in reversed(list(memory.in_order())):
        symbols, nexts = [memory.symbols[x] for x in group], [memory.formulas[x] for x in group]
        matrix = (
            linear_part(nexts, symbols)
            if move.has(w)
            or any(x.has(w) for x in memory.formulas.values() if x is not memory.formulas[memory.w])
            else None
        )
        if matrix is not None and not matrix.free_symbols and (sp.eye(len(group)) - matrix).det():
            fed = sp.Matrix([each.xreplace(dict.fromkeys(symbols, 0)) for each in nexts])
            values = dict(zip(symbols, (sp.eye(len(group)) - matrix).inv() * fed, strict=True))
            move, steady = move.xreplace(values), {k: x.xreplace(values) for k, x in steady.items()}
    if constant_of(move, w) is not None or is_zero(move.subs(GRAD, 0)):
        return None
    slopes = [_root(move.xreplace({w: side * SIZE, GRAD: -side * pull}), pull) for side in (1, -1)]
    if slopes[0] is None or slopes[1] is None or not is_zero(slopes[0] - slopes[1]):
        return None
    slope = constant_of(slopes[0], *(slopes[0].free_symbols - {SIZE, ETA}))
    if slope is not None and slope.has(ETA):
        raise NeedsStep
    if slope is None or not slope.has(SIZE) or slope.subs(SIZE, 0) != 0:
        return None
    top, bottom = sp.factor(slope.diff(SIZE)).as_numer_denom()
    # AdamW's h has a pole. Beyond it no gradient can balance the move, which is then inward.
    is_inward = sp.expand(move.xreplace({w: SIZE, GRAD: sp.S.Zero})).is_negative
    rises = (top / bottom).is_nonnegative or (is_inward and (top * bottom).is_nonnegative)
    if not (rises or _keeps_pulling(slope)):
        raise NoLaw("it moves w without a gradient, and need not pull it towards 0 far out")
    at_rest = _step_at_rest(memory, steady)
    return ReducedRule(Resting(slope), settles_from=memory.rule.settles_from, at_rest=at_rest)


def _step_at_rest(memory: Memory, steady: dict[sp.Expr, sp.Expr]) -> StepAtRest | None:
    own = [memory.symbols[x] for x in memory.formulas]
    nexts, values = [*memory.formulas.values()], [steady[x] for x in own]
    if sp.Tuple(*values).has(*own[1:]) or sp.Tuple(*nexts).free_symbols - {*own, GRAD, ETA}:
        return None
    symbols = sp.symbols(f"x:{len(own) + 2}", real=True)
    named = dict(zip([*own, GRAD, ETA], symbols, strict=True))
    nexts, values = (
        [x.replace(Sign, sp.sign).xreplace(named) for x in xs] for xs in (nexts, values)
    )
    return StepAtRest(symbols, nexts, values)


def _keeps_pulling(slope: sp.Expr) -> bool:
    """Near 0, and far from it."""
    with suppress(NotImplementedError, sp.PoleError):
        ends = sp.limit(slope / SIZE, SIZE, 0), sp.limit(slope, SIZE, sp.oo)
        return all(x.is_extended_positive for x in ends)
    return False


def _root(move: sp.Expr, pull: sp.Expr) -> sp.Expr | None:
    """The one −∇L at which the move is zero, if its numerator is linear in that."""
    top = sp.together(move).as_numer_denom()[0]
    if not top.is_polynomial(pull) or (line := sp.Poly(top, pull)).degree() != 1:
        return None
    return sp.cancel(-line.coeff_monomial(1) / line.coeff_monomial(pull))
