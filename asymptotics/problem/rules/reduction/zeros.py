"""What a rule does where an entry of w or of the gradient is zero.

The expansion takes no entry to be zero, and a step to be small beside w. So it reads
`w != 0`, and `v*w > 0` for the next value v, as true. But an entry may start at zero or have to
pass through it, and a column of the data may be zero. A rule that could tell is therefore run
there for a few steps, under a constant gradient.
"""

from dataclasses import replace

import numpy as np

from asymptotics.catalogue.long_run import LongRun, MirrorFlow
from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.analysis import LINEAR
from asymptotics.formula.arrays.graph import RELATIONS, Node
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.precision import Floats
from asymptotics.problem.rules import update
from asymptotics.problem.rules.reduction.entries import NoLaw
from asymptotics.problem.rules.reduction.memory import Memory

STEPS, STEP, GRADIENT, NEAR_ZERO = 4, 1 / 8, 2.0**-10, 1e-80
ROUNDING = 1e-12
_JUMPS = {*RELATIONS, "sign"}


def is_smooth(memory: Memory) -> bool:
    """Whether its formulas hold at zero too."""
    return not (_has_jumps(memory) or _is_curved(memory, None))


def checked_at_zeros(memory: Memory, long_run: LongRun, link: Node | None) -> LongRun:
    """`link` is w, if that is only made from another position."""
    if _has_jumps(memory) and any(np.any(abs(x) > 0) for x in _run(memory, 0, 0)):
        raise NoLaw("it moves an entry of w whose gradient is zero")
    if not _is_curved(memory, link):
        return long_run
    has_link = isinstance(long_run, MirrorFlow) and long_run.link and link is None

    def passes(start: float, side: int) -> bool:
        near = _run(memory, start, -side * GRADIENT)
        if has_link:
            return all(np.all(side * w > 0) for w in near)
        far = _run(memory, side, -side * GRADIENT)
        return np.allclose(near, np.array(far) - side, rtol=ROUNDING, atol=ROUNDING)

    if not all(passes(-side * NEAR_ZERO, side) for side in (1, -1)):
        raise NoLaw("its steps change where an entry of w passes through 0")
    if all(passes(0, side) for side in (1, -1)):
        return long_run
    if not (has_link and isinstance(long_run, MirrorFlow)):
        raise NoLaw("its steps change where an entry of w is 0")
    return replace(long_run, stays_at_zero=True)


def _has_jumps(memory: Memory) -> bool:
    return any(each.op in _JUMPS for each in graph.ordered(memory.rule.following.values()))


def _is_curved(memory: Memory, link: Node | None) -> bool:
    """Whether a position enters other than linearly, or as the gradient's argument."""
    moved = set(memory.positions)
    for each in graph.ordered(new for x, new in memory.rule.following.items() if x is not link):
        places = [k for k, arg in enumerate(each.args) if arg in moved]
        if not places or each.op == "outside":
            continue
        is_scaled = each.op in ("multiply", "contract") and len(places) == 1
        if not (each.op in LINEAR or is_scaled or (each.op == "divide" and places == [0])):
            return True
        moved.add(each)
    return False


def _run(memory: Memory, start: float, gradient: float) -> list[Floats]:
    """w after each step. The memory starts at 0, and the loss is held too."""
    following, w = memory.rule.following, memory.w
    step = Interpreter(
        [*following.values()], [*following, update.ETA, *memory.rule.varying], FLOAT64
    )
    given = [np.array([x]) for x in (STEP, *[1.0] * len(memory.rule.varying))]
    outside = {
        update.GRADIENT: lambda _: np.full((1, *w.shape), float(gradient)),
        update.LOSS: lambda _: np.array([GRADIENT]),
    }
    state, found = [np.full((1, *x.shape), float(start if x is w else 0)) for x in following], []
    with np.errstate(all="ignore"):
        for _ in range(STEPS):
            state = step(*state, *given, outside=outside)
            found.append(state[0])
    return found
