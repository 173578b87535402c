"""A model as it was asked for, before the data gives it sizes."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import sympy

from asymptotics.catalogue.models import LINEAR, ModelEntry, Shapes
from asymptotics.errors import InputError
from asymptotics.formula.arrays.graph import Node, Shape, ShapeError, variable, within_limits
from asymptotics.formula.arrays.parser import ArrayFormula
from asymptotics.formula.arrays.symbolic import from_sympy
from asymptotics.formula.arrays.tracing import Traced, Untraceable, node_of, tracing
from asymptotics.numerics.precision import Array
from asymptotics.problem.torch_model import TorchModel

OF_THE_POINT = ("x", "y")
SHAPE_ADVICE = (
    "a parameter has d entries unless --shape gives it others, as in --shape W=6,d, or --shape b= "
    "for one number"
)


@dataclass(frozen=True, eq=False)
class Architecture:
    source: ModelEntry | TorchModel | str | Callable[..., Any] = LINEAR
    """An entry of the catalogue, a module, a formula, or a function of x, perhaps y, and the
    parameters."""
    depth: int = 1
    width: int | None = None
    shapes: Shapes = field(default_factory=dict)
    values: Mapping[str, sympy.Expr] = field(default_factory=dict)
    """Of the names that are not trained."""
    start: Mapping[str, Array] = field(default_factory=dict)
    """In Fractions."""
    init_scale: Fraction = Fraction(1)

    @property
    def entry(self) -> ModelEntry | None:
        return self.source if isinstance(self.source, ModelEntry) else None

    @property
    def is_one_layer(self) -> bool:
        return self.source is LINEAR and self.depth == 1

    @property
    def formula(self) -> str | None:
        if self.entry is not None:
            return self.entry.formula(self.depth)
        return self.source if isinstance(self.source, str) else None

    @property
    def names(self) -> set[str]:
        """Those that could be given a value."""
        if isinstance(self.source, ModelEntry | TorchModel):
            return set()
        if callable(self.source):
            return set(inspect.signature(self.source).parameters) - {*OF_THE_POINT}
        formula = ArrayFormula(str(self.source), "the model")
        return formula.names - {*OF_THE_POINT, *formula.assigned}

    def graph(self, x: Node, y: Node, scores: int) -> tuple[Node, dict[str, Node]]:
        """The formula's value, and the parameters in order."""
        own = self.entry.shapes(self.depth, self.width or 1) if self.entry else {}
        known = {"x": x, "y": y} | {k: from_sympy(v, {}) for k, v in self.values.items()}
        parameters: dict[str, Node] = {}

        def parameter(name: str) -> Node:
            shape = self._shape(name, {**own, **self.shapes}, {"d": x.size, "K": scores})
            return parameters.setdefault(name, variable(f"parameter {name}", shape))

        for name in own:
            parameter(name)
        try:
            if isinstance(self.source, TorchModel):
                value = self.source.graph(x, list(map(parameter, self.source.start)))
            elif self.formula is None:
                value = self._traced(known, parameter)
            else:
                value = ArrayFormula(self.formula, "the model").read(known, parameter)[0]
        except ShapeError as error:
            raise InputError(f"{error}; {SHAPE_ADVICE}") from None
        for option, given in (("shape", self.shapes), ("start", self.start)):
            if unknown := sorted(given.keys() - parameters.keys()):
                raise InputError(
                    f"--{option} names {unknown[0]!r}, but the model's parameters are "
                    f"{', '.join(parameters) or 'none'}"
                )
        return value, parameters

    def _shape(self, name: str, shapes: Shapes, sizes: Mapping[str, int]) -> Shape:
        if name not in shapes:
            return self.start[name].shape if name in self.start else (sizes["d"],)
        kept = (size for size in shapes[name] if size != "K?" or sizes["K"] > 1)
        return tuple(size if isinstance(size, int) else sizes[size[0]] for size in kept)

    def _traced(self, known: Mapping[str, Node], parameter: Callable[[str], Node]) -> Node:
        """An argument with a default keeps it, unless it has a shape or a start."""
        assert callable(self.source)
        asked = {*known, *self.shapes, *self.start}
        arguments = {
            name: known.get(name) or parameter(name)
            for name, each in inspect.signature(self.source).parameters.items()
            if name in asked or each.default is each.empty
        }
        try:
            with tracing():
                value = node_of(self.source(**{k: Traced(v, False) for k, v in arguments.items()}))
                within_limits([value])
        except Untraceable as reason:
            raise InputError(
                f"the model needs its gradient, and cannot be traced: {reason}"
            ) from None
        return value


ONE_LAYER = Architecture()
