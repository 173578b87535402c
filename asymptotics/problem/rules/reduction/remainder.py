"""Whether the terms that an expansion in the gradient G leaves out stay smaller than its first.

They do at a fixed w and η. But w grows without bound, and a schedule may take η to 0, so neither
may stand in them otherwise than it does in the first term.
"""

import sympy as sp

from asymptotics.problem.rules.reduction.entries import (
    ETA,
    GRAD,
    LOSS,
    SHIFTED,
    ArrayEntry,
    NoLaw,
    constant_of,
    is_zero,
)
from asymptotics.problem.rules.reduction.memory import Memory

_SCALE = sp.Dummy("scale", positive=True)


def require_free_of_w(memory: Memory, kept: dict[sp.Expr, sp.Expr], gain: sp.Expr) -> None:
    """The positions move in the proportions `kept`. A step is `gain` times G at first order."""
    w, shift = memory.symbols[memory.w], ArrayEntry("shift", real=True)
    moved = {w: w + shift} | {x: x + share * shift for x, share in kept.items()}
    changes = [x - w for x in memory.whole.points]
    for x, formula in {} if _is_homogeneous(memory, gain) else memory.formulas.items():
        if (old := memory.symbols[x]) in kept and gain.has(*kept):
            changes.append((formula - old) / gain)
        elif old in kept or old is not w:
            changes.append(formula - old)
    is_hidden = any(own & {*moved} for own in memory.whole.hidden.values())
    if is_hidden or not all(is_zero(x.xreplace(moved) - x) for x in changes):
        raise NoLaw("its smaller terms depend on w, and may grow with it")


def _is_homogeneous(memory: Memory, gain: sp.Expr) -> bool:
    """Whether the next w over w depends on gain·G/w alone."""
    w = memory.symbols[memory.w]
    if len(memory.formulas) > 1 or gain.has(GRAD, SHIFTED, LOSS):
        return False
    scaled = {w: _SCALE * w, GRAD: GRAD * _SCALE * gain.subs(w, 1) / gain.subs(w, _SCALE)}
    formula = memory.formulas[memory.w]
    return is_zero(_factored(formula.xreplace(scaled)) - _SCALE * _factored(formula))


def _factored(value: sp.Expr) -> sp.Expr:
    """With the common factors of each function's argument taken out."""
    return value.replace(lambda x: x.is_Add, sp.factor_terms)


def require_in_proportion_to_step(memory: Memory, kept: dict[sp.Expr, sp.Expr]) -> None:
    """For an η that varies: it stands as a factor, and without it no gradient moves a position."""
    w = memory.symbols[memory.w]
    formulas = {memory.symbols[x]: formula for x, formula in memory.formulas.items()}
    formulas = {x: formula for x, formula in formulas.items() if x in kept or x is not w}
    idle = {ETA: sp.S.Zero} | {x: sp.S.Zero for x in formulas if x not in kept}
    while fed := [x for x in idle if x is not ETA and not _vanishes(formulas[x].xreplace(idle))]:
        idle = {x: zero for x, zero in idle.items() if x not in fed}
    still = [formulas[x].xreplace(idle) for x in kept]
    if (
        any(ETA in own for own in memory.whole.hidden.values())
        or not all(map(_has_step_as_factor, [*formulas.values(), *memory.whole.points]))
        or any(x.has(sp.nan, sp.zoo) for x in still)
        or any(constant_of(x, *(x.free_symbols - {*kept})) is None for x in still)
    ):
        raise NoLaw("not all of its step is in proportion to η, which varies")


def _vanishes(value: sp.Expr) -> bool:
    return not value.has(sp.nan, sp.zoo) and is_zero(value)


def _has_step_as_factor(formula: sp.Expr) -> bool:
    """Of one of its terms, or of the gradient throughout."""
    once, twice, thrice = (formula.xreplace({ETA: k * ETA}) for k in (1, 2, 3))
    return is_zero(once - 2 * twice + thrice) or is_zero(twice - formula.xreplace({GRAD: 2 * GRAD}))
