"""A rule's step as machine code, with what float64 needs to take it a billion times.

- Whatever a step adds to, as w or AdaGrad's v, is summed with compensation. It is held as two
  floats.
- If the rule can make a vanishing value large again, all that comes from the gradient is wide.
- Each `outside` node of the problem becomes a part of one *answer*, which the loop fills in.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from asymptotics.formula.arrays import graph, ranges
from asymptotics.formula.arrays.analysis import Magnified, magnified
from asymptotics.formula.arrays.functions import inner
from asymptotics.formula.arrays.graph import Node, reshape, spread, take, variable
from asymptotics.formula.arrays.native import NativeProgram
from asymptotics.formula.arrays.ranges import ZERO, Wide
from asymptotics.formula.arrays.rounding import MOVED
from asymptotics.numerics.error_free import two_sum
from asymptotics.numerics.precision import Array
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.rules.update import ETA, FUNCTION, GRADIENT, LOSS, STEPS
from asymptotics.problem.training import Problem
from asymptotics.simulate.shadow import with_errors
from asymptotics.simulate.steps.monitors import Monitors

FACTOR, SQUARE = variable("the schedule's factor"), variable("the square of the norm")
ANSWER = "answer"
"""For θ of d entries: ∇L, the exponent of each of its entries, L, its exponent, the least
margin."""


class StateParts(NamedTuple):
    """The inputs that hold one part of the state: (high + low)·exp(exponent)."""

    high: Node
    low: Node
    exponent: Node


def increment_of(new: Node, old: Node) -> Node | None:
    """δ, if the new value is written as the old one plus δ."""
    if new is old:
        return spread(ZERO, new.shape)
    if new.op == "reshape":
        inside = increment_of(new.args[0], old)
        return inside and reshape(inside, new.shape)
    if new.op not in ("add", "subtract", "ITE") or new.size != old.size:
        return None
    *condition, a, b = new.args
    first, second = increment_of(a, old), None if new.op == "subtract" else increment_of(b, old)
    if condition:
        return first and second and graph.where(condition[0], first, second)
    if first is not None:
        return graph.entrywise(new.op, first, b)
    return second and a + second


class StepProgram:
    def __init__(self, problem: Problem, rule: Rule, is_far_out: bool) -> None:
        """`is_far_out` says that the loss at the start may be past the range of float64."""
        assert rule.update is not None and problem.training.step is not None
        self._problem, self._rule, self._update = problem, rule, rule.update
        self.w, self._step = rule.update.w, FACTOR * problem.training.step
        outputs, small = self._update.following.values(), self._update.vanishing
        self.magnified = max(magnified([*outputs, self._step], small), Magnified(is_far_out))
        if self._update.function:  # nothing is known of what it does
            self.magnified = Magnified.ENTRIES
        increments = {old: increment_of(new, old) for old, new in self._update.following.items()}
        self._increments = {x: reshape(d, x.shape) for x, d in increments.items() if d is not None}
        self.is_compensated = self.w in self._increments

        following = {**self._update.following, **self._increments}
        following = dict(zip(following, with_errors([*following.values()], self.w), strict=True))
        self.monitors = Monitors(self._problem, self._rule, following[self.w])
        following |= self.monitors.following
        with_step = graph.substituted([*following.values()], {ETA: self._step})
        self._following = dict(zip(following, with_step, strict=True))
        self.held = {each: self._held(each, each in self._wide_memory) for each in following}
        written, found = dict[Node, Node](), self._lowered()
        for old, new in self._following.items():
            parts = zip(self.held[old], self._next(old, found[new]), strict=True)
            written |= {place: spread(x, place.shape) for place, x in parts if place is not ZERO}
        written[SQUARE] = inner(written[self.w], written[self.w])
        inputs = [*written, STEPS, FACTOR, MOVED]
        self.native = NativeProgram([*written.values()], inputs, feedback=True)
        parts_of_memory = (part for x in self._update.following for part in self.held[x])
        self.memory_size = sum(part.size for part in parts_of_memory if part is not ZERO)

    def stages(self, callback: int) -> Array:
        """A row for each stage: its address; then where the point of the answer that it needs is,
        that point's low part, and the answer, or else three times −1."""
        native, rows = self.native, [[self.native.addresses[0], -1, -1, -1]]
        for asked, address in zip(native.outside, native.addresses[1:], strict=True):
            if asked.detail == FUNCTION:
                rows += [[callback, -1, -1, -1], [address, -1, -1, -1]]
            else:
                rows.append([address, *map(native.start, (*asked.args, asked))])
        return np.array(rows, np.int64)

    @cached_property
    def _wide_memory(self) -> set[Node]:
        """That which is made from a wide value."""
        wide: set[Node] = set()
        while self.magnified:
            self.held = {each: self._held(each, each in wide) for each in self._following}
            found = self._lowered()
            more = {old for old, new in self._following.items() if not found[new].is_plain}
            if not (more := more - wide - {self.w}):
                break
            wide |= more
        return wide

    def _held(self, old: Node, is_wide: bool) -> StateParts:
        low = variable(f"low {old.detail}", old.shape) if old in self._increments else ZERO
        return StateParts(
            old, low, variable(f"exponent {old.detail}", old.shape) if is_wide else ZERO
        )

    def _lowered(self) -> dict[Node, Wide]:
        found = {old: Wide(held.high, held.exponent) for old, held in self.held.items()}
        for each in (x for x in graph.ordered(self._following.values()) if x not in found):
            args = [found[arg] for arg in each.args]
            if each.op == "outside" and each.detail != FUNCTION:
                found[each] = self._answered(each.detail, args[0].at(ZERO))
            elif self.magnified:
                found[each] = ranges.widen(each, args)
            else:
                found[each] = Wide(graph.with_args(each, [arg.mantissa for arg in args]))
        return found

    def _answered(self, name: str, point: Node) -> Wide:
        size, shape = self.w.size, self.w.shape
        low = self.held[self.w].low if point is self.w else ZERO
        answer = graph.outside(ANSWER, [point, spread(low, shape)], (2 * size + 3,))
        gradient, exponents = (reshape(take(answer, range(k, k + size)), shape) for k in (0, size))
        loss, exponent, least = (
            reshape(take(answer, range(k, k + 1)), ()) for k in range(2 * size, 2 * size + 3)
        )
        exponent = exponent if self.magnified else ZERO
        if name == GRADIENT:
            found = Wide(gradient, exponents if self.magnified is Magnified.ENTRIES else exponent)
            is_scaled = self._problem.model.is_linear or not self.magnified
            return found if is_scaled else found.normalized()
        return Wide(loss, exponent) if name == LOSS else Wide(least)

    def _next(self, old: Node, new: Wide) -> StateParts:
        """`new` is the increment, if there is a low part."""
        high, low, exponent = self.held[old]
        if low is ZERO:
            new = Wide(new.at(ZERO)) if exponent is ZERO else new.normalized()
            return StateParts(new.mantissa, ZERO, new.exponent)
        common = ZERO if exponent is ZERO else ranges.common_exponent(Wide(high, exponent), new)
        high, low = (Wide(part, exponent).at(common) for part in (high, low))
        total, lost = two_sum.py_func(high, new.at(common))
        high, low = two_sum.py_func(total, lost + low)
        return StateParts(high, low, common)
