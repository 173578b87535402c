"""Whether a rule is a filter of the gradient that collocation knows, with nothing left out.

Its answer to one gradient must be that of heavy ball or of Nesterov's momentum. The step may also
be divided by ε plus the root mean square of the gradients.
"""

from dataclasses import replace
from fractions import Fraction

import sympy as sp

from asymptotics.catalogue.long_run import Averages
from asymptotics.formula.arrays.graph import Node
from asymptotics.problem.rules.reduction.clock import fraction_of
from asymptotics.problem.rules.reduction.entries import GRAD, constant_of, is_zero
from asymptotics.problem.rules.reduction.memory import Memory, linear_part


def exact_averages(memory: Memory, steady: sp.Expr, leading: sp.Expr) -> Averages | None:
    """In the long run a step is `steady` times the gradient. `leading` is its first term."""
    formulas, w, found = dict(memory.formulas), memory.w, Averages()
    squares = [x for x, own in memory.values.items() if own.order == 2]
    if len(squares) == 1 and memory.positions == [w]:
        mean, decay = formulas.pop(squares[0]), memory.decays[squares[0]]
        if not is_zero(mean - decay * memory.symbols[squares[0]] - (1 - decay) * GRAD**2):
            return None
        eps = sp.sqrt(mean) / (leading / (formulas[w] - memory.symbols[w]) - 1)
        if (eps := constant_of(eps, *eps.free_symbols)) is None or not eps.is_positive:
            return None
        found = Averages(second=fraction_of(decay), eps=fraction_of(eps))
        formulas[w] = memory.symbols[w] + leading
    answer = _answer(memory, formulas, steady)
    if answer is None or memory.resting:
        return None
    beta = answer[2] / answer[1] if answer[1] else Fraction(0)
    heavy = [(1 - beta) * beta**k for k in range(len(answer))]
    nesterov = [heavy[0] * (1 + beta), *(beta * x for x in heavy[1:])]
    if not 0 <= beta < 1 or answer not in (heavy, nesterov):
        return None
    return replace(found, momentum=beta, nesterov=answer != heavy)


def _answer(
    memory: Memory, formulas: dict[Node, sp.Expr], steady: sp.Expr
) -> list[Fraction] | None:
    """The steps after one gradient, over their sum, if the rule is linear."""
    symbols = [*(memory.symbols[x] for x in formulas), GRAD]
    if (matrix := linear_part([*formulas.values()], symbols)) is None:
        return None
    rests = sp.Matrix([*formulas.values()]) - matrix * sp.Matrix(symbols)
    state, before, answer = matrix[:, -1], sp.S.Zero, []
    for _ in range(2 * len(symbols) + 2):
        answer.append(sp.cancel((state[0] - before) / steady))
        state, before = matrix[:, :-1] * state, state[0]
    is_plain = all(x.is_Rational for x in answer) and all(map(is_zero, rests))
    return list(map(fraction_of, answer)) if is_plain else None
