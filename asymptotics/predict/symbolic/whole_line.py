"""The clauses of Definition 1 that a tail does not settle: ℓ′ < 0 everywhere, and ℓ′ at −∞.

The two ends are decided by series. In between, the sign of ℓ′ is searched for on a grid, piece by
piece, which is evidence and not proof; a loss with parameters is searched at each case's sample.

A loss that is undefined at some margin and falls from there on, as 1/u does, stands for its tail.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import TypeAlias

import sympy
from flint import arb

from asymptotics.formula.parser import U
from asymptotics.formula.pieces import split
from asymptotics.formula.program import Program
from asymptotics.formula.zeros import GRID, crossings, signs
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.symbolic.assumptions import Finding
from asymptotics.predict.symbolic.germ import Germ, Truncation
from asymptotics.predict.symbolic.printing import formula_text
from asymptotics.problem.numeric.junction import defined_from
from asymptotics.problem.tail import Tail
from asymptotics.series.constants import is_zero, to_sympy
from asymptotics.series.errors import ChangesSign, NotReal, Undecidable

Defect: TypeAlias = tuple[str, Fraction | arb]
"""What is wrong with the loss, and where."""

_BITS = 512
_MOST_TURNS = 4  # past this, it is enough to say where the loss rises
_NEAR = [x for x in GRID if abs(x) <= 8]  # farther out, a value may overflow and yet be real
_TURNS = {1: "has a minimum", -1: "has a maximum"}
_DYING_GRADIENT = (
    "the gradient vanishes at −∞, against Definition 1: the laws hold once the data is separated"
)

_CONTINUED = True, "a tail is continued with a gradient that does not shrink"
_AS_ITS_TAIL = (
    "the loss is undefined at some smaller margin, so below a junction −ℓ′ is held constant"
)


def examine_loss(
    tail: Tail, germ_of: Callable[[sympy.Expr], Germ]
) -> tuple[dict[str, Finding], tuple[str, ...]]:
    """The two clauses, and the conditions that the answer is subject to."""
    if (loss := tail.loss) is None:
        return {"decreasing": (True, "ℓ′ = −exp(−f)"), "gradient-at-minus-infinity": _CONTINUED}, ()
    right, left = germ_of(loss), germ_of(loss.xreplace({U: -U}))
    late = _defect_at_end(right, "large u", -1)
    fault = late or _defect_at_end(left, "very negative u", 1)
    with precision(_BITS):
        breaks, pieces = split(right.point.evaluate(loss), U)
        defect = next(_defects(breaks, pieces, -arb.pos_inf()), None)
        start = defined_from(breaks, pieces) if (fault or defect) and not late else None
        if start is not None:
            skipped = sum(ball(x) <= start for x in breaks)
            fault, defect = None, next(_defects(breaks[skipped:], pieces[skipped:], start), None)
    has_parameters = loss.free_symbols != {U}
    if defect is not None and not (fault and has_parameters):
        fault = defect[0] + ("" if has_parameters else f" at u = {decimal(defect[1], 4)}")
    if fault and not late and tail.f is not None:
        fault += f"; to study large margins alone, give its tail, {formula_text(tail.f, tail)}"
    if fault:
        return {"decreasing": (False, f"the loss {fault}")}, ()
    descent = _gradient_at_minus_infinity(left) if start is None else _CONTINUED
    conditions = ([_DYING_GRADIENT] if descent[0] is False else []) + (
        [_AS_ITS_TAIL] if start is not None else []
    )
    conditions += _shift(right)
    if has_parameters:
        conditions.append("ℓ′ < 0 at moderate u was checked for sample values of the parameters")
    return {"decreasing": (True, ""), "gradient-at-minus-infinity": descent}, tuple(conditions)


def _defect_at_end(germ: Germ, where: str, wanted: int) -> str | None:
    try:
        slope = germ.ask(lambda truncation: truncation.derivative().sign())
    except NotReal:
        return f"is not real for {where}"
    except ChangesSign:
        return f"rises and falls for {where}"
    except Undecidable:
        return None  # the grid reaches far out as well
    return None if slope == wanted else f"{'rises' if slope else 'is flat'} for {where}"


def _gradient_at_minus_infinity(mirrored: Germ) -> Finding:
    try:
        dies = mirrored.ask(lambda truncation: truncation.derivative().is_small())
    except Undecidable as error:
        return None, str(error)
    return not dies, "the gradient dies on badly misclassified points" if dies else ""


def _shift(germ: Germ) -> Iterator[str]:
    def limit(truncation: Truncation) -> sympy.Expr | None:
        constant = truncation.f.split()[1] if truncation.f.is_bounded() else None
        return None if constant is None or is_zero(constant) else to_sympy(constant)

    with suppress(Undecidable):
        if (value := germ.ask(limit)) is not None:
            yield f"the loss tends to {value}, which is subtracted: that changes no gradient"


def _defects(
    breaks: Sequence[Fraction], pieces: Sequence[sympy.Expr], start: arb
) -> Iterator[Defect]:
    """What keeps the loss from being smooth and decreasing past `start`, the most basic first."""
    if breaks and not pieces[-1].has(U):
        yield "reaches zero" if pieces[-1] == 0 else "stops falling", breaks[-1]
    programs = [Program([piece, piece.diff(U)], U) for piece in pieces]
    joints = [(x, a.at(x), b.at(x)) for x, (a, b) in zip(breaks, pairwise(programs), strict=True)]
    for x, before, after in joints:
        if before[1] * after[1] < 0:
            yield _TURNS[1 if after[1] > 0 else -1], x
    ends = [start, *map(ball, breaks), arb.pos_inf()]
    for piece, (low, high) in zip(pieces, pairwise(ends), strict=True):
        yield from _piece_defects(piece, low, high)
    for x, before, after in joints:
        for a, b, what in zip(before, after, ("jumps", "is not differentiable"), strict=True):
            if not abs(a - b) <= (abs(a) + 1) * 2.0**-100:
                yield what, x
        if after[1].contains(0):
            yield "is flat", x


def _piece_defects(piece: sympy.Expr, low: arb, high: arb) -> Iterator[Defect]:
    slope = piece.diff(U)
    near = [x for x in _NEAR if low < x < high]
    values, slopes = Program([piece, slope], U).run(near)
    unreal = [x for x, v, d in zip(near, values, slopes, strict=True) if not (v + d).is_finite()]
    if unreal:
        yield "is not a smooth real function", unreal[-1]
    marks = [(x, sign) for x, sign in signs(slope, U) if low < x < high]
    turns = [(a, b) for a, b in pairwise(mark for mark in marks if mark[1]) if a[1] != b[1]]
    if turns:
        (a, _), (b, sign) = min(turns, key=lambda turn: (turn[0][1], abs(turn[0][0])))
        roots = crossings(slope, U, _MOST_TURNS) or ()
        yield from ((_TURNS[sign], x) for x in roots if a <= ball(x) <= b)
    if rising := [mark for mark in marks if mark[1] >= 0]:
        x, sign = min(rising, key=lambda mark: abs(mark[0]))
        yield "rises" if sign else "is flat", x
    for x, (before, after) in zip(near, pairwise(values), strict=False):
        if after > before:
            yield "has a pole", x
