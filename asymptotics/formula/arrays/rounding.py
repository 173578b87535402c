"""A graph rewritten so that its rounding shows.

With `MOVED` = 1 and `LEAST` = 0 it gives the same values as before. With a `MOVED` a few roundings
above 1, a sum that cancels gives other digits. With a tiny `LEAST`, nothing underflows to zero.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.graph import Node, entrywise
from asymptotics.numerics.precision import Array

MOVED = graph.variable("the factor on a sum's first term")
LEAST = graph.variable("the least size of a value that is not zero")

_OF_WHOLE_NUMBERS = ("add", "subtract", "multiply", "negate", "Max", "Min")
_POSITIVE = ("exp", "softplus", "erfc")
_sign = partial(entrywise, "sign")


class Perturbation(NamedTuple):
    """The values of `MOVED`, and perhaps of `LEAST`, for each member of a batch."""

    moved: Array
    least: Array | None = None


def with_moved_sums(outputs: Sequence[Node], whole_inputs: Collection[Node] = ()) -> list[Node]:
    """Each sum has its first term times `MOVED`, unless it is one of whole numbers."""
    whole = set(whole_inputs)
    for each in graph.ordered(outputs):
        is_whole = each.op == "floor" or (each.number is not None and each.number.denominator == 1)
        if is_whole or (each.op in _OF_WHOLE_NUMBERS and whole.issuperset(each.args)):
            whole.add(each)

    def change(old: Node, args: list[Node]) -> Node | None:
        is_rounded = old.op in ("add", "subtract") and old not in whole
        return entrywise(old.op, args[0] * MOVED, args[1]) if is_rounded else None

    return graph.rewritten(outputs, change)


def perturbed(outputs: Sequence[Node], floored: Collection[Node] | None) -> list[Node]:
    """With moved sums. If inputs are `floored`, they and whatever may underflow are also moved away
    from zero by `LEAST`, unless they are exactly zero. The square of `LEAST` must not underflow."""
    moved = with_moved_sums(outputs)
    if floored is None:
        return moved

    def change(old: Node, args: list[Node]) -> Node | None:
        new = graph.with_args(old, args)
        if old.op in _POSITIVE:
            return new + LEAST
        if old.op in ("divide", "quotient", "power"):
            return new + _sign(args[0]) * LEAST
        if old.op in ("multiply", "contract") or old in floored:
            return new + _sign(new) * LEAST
        return None

    return graph.rewritten(moved, change)
