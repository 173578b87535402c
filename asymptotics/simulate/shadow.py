"""The shadow: a second trajectory that is given more rounding error than the first one has.

Their distance is a sample of the first one's error, which grows or dies as the dynamics make it.
Rounding enters in four ways, and so does the shadow's:

- the data and the constants are stored inexactly, the same way at every step (`jitter`);
- a sum in the rule or the model may cancel (`with_errors`, `MODEL_ERROR`);
- θ is rounded after each step, unless it is summed with compensation (`RoundingErrors`);
- a value may underflow, and then never grow back, or too soon. The shadow's stays at `FLOOR`.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import count

import numpy as np
from flint import arb

from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.functions import remainder
from asymptotics.formula.arrays.graph import Node
from asymptotics.formula.arrays.rounding import MOVED, with_moved_sums
from asymptotics.numerics.arithmetic import EPSILON, FLOAT64, Arithmetic, floats
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.rules.update import LOSS, STEPS
from asymptotics.problem.training import Checkpoint, Problem

SAFETY = 4
"""The shadow's distance is one sample of the error, so it is enlarged by this factor."""
STEP_ERROR = 8
"""In roundings. It stands for those of all the products in a step."""
REPEATED_ERROR = 1.0
"""In roundings of θ, at each real step. It stands for errors that have the same sign every time."""
FLOOR = 1e-280
"""In float64, the least size of an entry of the shadow, unless that is exactly zero."""
FAINTEST = 1e-200
"""The shadow's least weight. A lighter row may be lost, and this shows whether it mattered."""
MODEL_ERROR, MODEL_FLOOR = 16, 1e-140
"""In a model: the roundings by which a sum is moved; and the least size of any value, if the rule
can make a small gradient large again."""
LOSS_ERROR = 64
"""In roundings, of the loss at another point than w."""


def enlarged(value: Array, shadow: Array) -> Array:
    return value + SAFETY * (shadow - value)


def roundings(shape: tuple[int, ...]) -> Floats:
    """A few for each entry, and never none. They are the same in every run."""
    return np.random.default_rng(0).choice([-4, -3, -2, 2, 3, 4], shape).astype(float)


def jitter(values: Floats) -> Floats:
    return values * (1 + EPSILON * roundings(values.shape))


def floored(values: Floats, floor: Floats | float = FLOOR) -> Floats:
    return np.where(np.abs(values) < floor, np.sign(values) * floor, values)


def with_uncertain_zeros(at: Checkpoint, problem: Problem) -> Checkpoint:
    """In float64, a zero in an entry that some row's gradient has may be an underflow."""
    if at.bits > FLOAT64.bits or not (is_zero := (at.theta == 0) & (at.shadow == 0)).any():
        return at
    is_pulled = problem.dataset.matrix.used
    if not problem.model.is_linear:
        weights = np.random.default_rng(0).uniform(1, 2, (1, problem.dataset.n))
        with np.errstate(all="ignore"):
            is_pulled = problem.rough_rows.descent(floats(at.theta)[None], weights)[0] != 0
    return replace(at, shadow=at.shadow + FLOOR * (is_zero & is_pulled)).exact()


def with_errors(outputs: Sequence[Node], w: Node) -> list[Node]:
    """Of a rule. Its sums are moved. A loss that it may compare with another is moved down and up
    in turn, so that the shadow decides otherwise wherever rounding does."""
    turn, others = remainder(STEPS, graph.constant(2)) * 2 - 1, count(1)

    def change(old: Node, args: list[Node]) -> Node | None:
        if old.op != "outside" or old.detail != LOSS or args[0] is w:
            return None
        return graph.with_args(old, args) * ((MOVED - 1) * turn * (LOSS_ERROR * next(others)) + 1)

    return graph.rewritten(with_moved_sums(outputs, [STEPS]), change)


class RoundingErrors:
    def __init__(self, repeated: float = 0) -> None:
        self._repeated, self._generator = repeated, np.random.default_rng(0)

    def __copy__(self) -> "RoundingErrors":
        return deepcopy(self)

    def applied(self, shadow: Array, number: Arithmetic, bits: int, operations: int = 1) -> Array:
        """With the errors of so many operations that keep so many bits."""
        errors = self._generator.normal(self._repeated * operations, operations**0.5, shadow.shape)
        return number.exact(shadow + shadow * errors * number.scalar(arb(2) ** -bits))
