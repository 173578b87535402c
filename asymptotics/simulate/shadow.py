"""The shadow: a second trajectory that is given more rounding error than the first one has.

Their distance is a sample of the first one's error, which grows or dies as the dynamics make it.
Rounding enters in four ways, and so does the shadow's:

- the data and the constants are stored inexactly, the same way at every step (`jitter`);
- a sum in the rule may cancel (`with_moved_sums`);
- θ is rounded after each step, unless it is summed with compensation (`RoundingErrors`);
- a value may underflow, and then never grow back, or too soon. The shadow's stays at `FLOOR`.
"""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from flint import arb

from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.graph import Node
from asymptotics.numerics.arithmetic import EPSILON, Arithmetic
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.rules.update import STEPS

SAFETY = 4
"""The shadow's distance is one sample of the error, so it is enlarged by this factor."""
STEP_ERROR = 8
"""In roundings. It stands for those of all the products in a step."""
REPEATED_ERROR = 1.0
"""In roundings of θ, at each real step. It stands for errors that have the same sign every time."""
FLOOR = 1e-280
"""In float64, the least size of an entry of the shadow, unless that is exactly zero."""
MOVED = graph.variable("the factor on a sum's first term")
"""1 in the trajectory, and a rounding more in the shadow."""

_OF_WHOLE_NUMBERS = ("add", "subtract", "multiply", "negate", "Max", "Min")


def enlarged(value: Array, shadow: Array) -> Array:
    return value + SAFETY * (shadow - value)


def roundings(shape: tuple[int, ...]) -> Floats:
    """A few for each entry, and never none. They are the same in every run."""
    return np.random.default_rng(0).choice([-4, -3, -2, 2, 3, 4], shape).astype(float)


def jitter(values: Floats) -> Floats:
    return values * (1 + EPSILON * roundings(values.shape))


def floored(values: Floats) -> Floats:
    return np.where(np.abs(values) < FLOOR, np.sign(values) * FLOOR, values)


def with_moved_sums(outputs: Sequence[Node]) -> list[Node]:
    """Each sum has its first term times `MOVED`, unless it is exact, as t + 1 is."""
    whole = {STEPS}
    for each in graph.ordered(outputs):
        is_whole = each.op == "floor" or (each.number is not None and each.number.denominator == 1)
        if is_whole or (each.op in _OF_WHOLE_NUMBERS and whole.issuperset(each.args)):
            whole.add(each)

    def change(old: Node, args: list[Node]) -> Node | None:
        is_rounded = old.op in ("add", "subtract") and old not in whole
        return graph.entrywise(old.op, args[0] * MOVED, args[1]) if is_rounded else None

    return graph.rewritten(outputs, change)


class RoundingErrors:
    def __init__(self, repeated: float = 0) -> None:
        self._repeated, self._generator = repeated, np.random.default_rng(0)

    def __copy__(self) -> "RoundingErrors":
        return deepcopy(self)

    def applied(self, shadow: Array, number: Arithmetic, bits: int, operations: int = 1) -> Array:
        """With the errors of so many operations that keep so many bits."""
        errors = self._generator.normal(self._repeated * operations, operations**0.5, shadow.shape)
        return number.exact(shadow + shadow * errors * number.scalar(arb(2) ** -bits))
