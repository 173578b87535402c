"""One step of an update rule, as a graph in w, the rule's memory, `STEPS` and `ETA`.

The problem enters through `outside` nodes, whose argument is the point at which they are wanted.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from asymptotics.errors import InputError
from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.analysis import vanishing
from asymptotics.formula.arrays.functions import ArrayFunction
from asymptotics.formula.arrays.graph import Node, Shape, ShapeError, shown, variable
from asymptotics.formula.arrays.interpreter import IN_FLOATS_ONLY
from asymptotics.formula.arrays.parser import ArrayFormula
from asymptotics.problem.norms import SteppingNorm

STEPS, ETA = variable("t"), variable("eta")
"""The steps taken so far; and η, times the schedule's factor."""
GRADIENT, LOSS, LEAST_MARGIN, FUNCTION = "gradient", "loss", "least margin", "function"
GIVEN = ("grad", "loss", "t", "eta")
MOST_READINGS = 6
"""Of a formula, until the shapes of its memory no longer change."""


def gradient_at(point: Node) -> Node:
    return graph.outside(GRADIENT, [point], point.shape)


def loss_at(point: Node) -> Node:
    return graph.outside(LOSS, [point], ())


@dataclass(frozen=True, eq=False)
class Update:
    following: Mapping[Node, Node]
    """For w, and then for each part of the memory, its next value. The memory starts at 0."""
    function: Callable[..., Any] | None = None
    """A user's rule that the node `FUNCTION` stands for."""
    untraced_because: str | None = None

    @classmethod
    def of(cls, following: Mapping[Node, Node], **others: Any) -> "Update":
        """Without the memory that w never reads. A division of one vanishing value by another has
        0/0 = 0, so that an entry with no gradient stays where it is."""
        kept, read = list[Node](), [next(iter(following))]
        while len(read) > len(kept):
            kept, used = read, set(graph.ordered(following[each] for each in read))
            read = [each for each in following if each in kept or each in used]
        outputs = [following[each] for each in kept]
        small = cls(dict(zip(kept, outputs, strict=True))).vanishing

        def change(old: Node, args: list[Node]) -> Node | None:
            is_ratio = old.op == "divide" and small.issuperset(old.args)
            return graph.entrywise("quotient", *args) if is_ratio else None

        return cls(dict(zip(kept, graph.rewritten(outputs, change), strict=True)), **others)

    @property
    def w(self) -> Node:
        return next(iter(self.following))

    @cached_property
    def nodes(self) -> list[Node]:
        return graph.ordered(self.following.values())

    def asked(self, *names: str) -> list[Node]:
        return [each for each in self.nodes if each.op == "outside" and each.detail in names]

    @cached_property
    def vanishing(self) -> set[Node]:
        """The parts that may be as small as the gradient and the loss."""
        _, *memory = self.following
        while True:
            small = vanishing(self.following.values(), [*self.asked(GRADIENT, LOSS), *memory])
            if len(still := [x for x in memory if self.following[x] in small]) == len(memory):
                return small
            memory = still

    @property
    def reads_loss(self) -> bool:
        return bool(self.asked(LOSS))

    @cached_property
    def divides_by_loss(self) -> bool:
        from_loss = graph.depending(self.following.values(), self.asked(LOSS))
        divisions = (each for each in self.nodes if each.op in ("divide", "quotient", "log"))
        return any(each.args[-1] in from_loss & self.vanishing for each in divisions)

    @property
    def needs_floats(self) -> bool:
        return bool(self.function) or any(each.op in IN_FLOATS_ONLY for each in self.nodes)

    @property
    def is_autonomous(self) -> bool:
        """Whether the next w depends on w and η alone."""
        return len(self.following) == 1 and STEPS not in self.nodes

    @cached_property
    def rests_without_gradient(self) -> bool:
        """Whether it has no memory, and stands still wherever the gradient is zero."""
        zeros = dict.fromkeys(self.asked(GRADIENT), 0)
        try:
            return graph.substituted([*self.following.values()], zeros) == [self.w]
        except InputError:  # it divides by the gradient
            return False


def read_update(
    formula: ArrayFormula, values: Mapping[str, Node], shape: Shape, norm: SteppingNorm
) -> Update:
    """A part of the memory has the shape of what is assigned to it."""
    memory = [name for name in formula.assigned if name != "w"]
    try:
        return _read(formula, values, {"w": shape, **dict.fromkeys(memory, ())}, norm)
    except ShapeError:  # it may be in a product before it has been assigned
        return _read(formula, values, dict.fromkeys(["w", *memory], shape), norm)


def _read(
    formula: ArrayFormula, values: Mapping[str, Node], shapes: dict[str, Shape], norm: SteppingNorm
) -> Update:
    w = variable("w", shapes["w"])

    def at_a_point(function: Callable[[Node], Node]) -> ArrayFunction:
        return ArrayFunction(range(1, 2), lambda point: function(_like(w, point, "the point")))

    own = {"grad": at_a_point(gradient_at), "loss": at_a_point(loss_at)}
    own["steepest"] = ArrayFunction(range(1, 2), norm.steepest)
    given = dict(zip(GIVEN, (gradient_at(w), loss_at(w), STEPS, ETA), strict=True))
    for _ in range(MOST_READINGS):
        state = {name: variable(f"memory {name}", shape) for name, shape in shapes.items()} | {
            "w": w
        }
        assigned = formula.read({**values, **given, **state}, own=own)[1]
        with formula.explained():
            _like(w, assigned["w"], "the next w")
        if shapes == (found := {name: assigned[name].shape for name in shapes}):
            return Update.of({each: assigned[name] for name, each in state.items()})
        shapes = found
    with formula.explained():
        raise InputError("the shape of its memory changes at every step")


def _like(w: Node, value: Node, role: str) -> Node:
    if value.shape != w.shape:
        raise ShapeError(f"{role} has the shape {shown(value.shape)}, and w has {shown(w.shape)}")
    return value
