"""A model on one dataset: from the parameters θ to the margins, and gradients back again.

θ holds the entries of all the parameters, one after another. Each method takes a batch of them, in
its leading axes, of any number type. If the score is w(θ)·x, then w is the model's *predictor*.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.catalogue.models import LINEAR
from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.formula.arrays import analysis, graph
from asymptotics.formula.arrays.derivative import gradients, on_many
from asymptotics.formula.arrays.functions import inner, matmul, transpose
from asymptotics.formula.arrays.graph import Node, Shape, reshape, shown, take, variable
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.formula.arrays.names import entry_name
from asymptotics.formula.arrays.rounding import LEAST, MOVED, Perturbation, perturbed
from asymptotics.formula.arrays.switches import Switch, switched
from asymptotics.numerics.arithmetic import (
    Arithmetic,
    arithmetic_of,
    length,
)
from asymptotics.numerics.copying import Copyable
from asymptotics.numerics.precision import Array, Floats, ball, balls, dense
from asymptotics.problem.architecture import SHAPE_ADVICE, Architecture

MOST_PARAMETERS = 50_000
"""Of a model that is not linear: a result holds them all, at every checkpoint."""
MOST_COLLOCATED, MOST_GRADIENT_ENTRIES = 3000, 2 * 10**7
"""The parameters, and the parameters times the rows, of a model that skips steps. Its linear
systems are dense in both."""
MOST_SWITCHES = 10**5
"""The same for its switches times the points: each may reach its kink, and end a stretch."""
MOST_HELD = 2 * 10**8
"""The numbers that one pass over the data may keep for the gradient."""


class Scoring(NamedTuple):
    """The scores of some points, a row for each class, times their labels if there are two."""

    columns: Node
    """As `Model.columns` gives them."""
    scores: Node


@dataclass(eq=False)
class Differentiated:
    """A vector that depends on the parameters, and the graphs of its derivatives."""

    value: Node
    parameters: list[Node]
    columns: Node | None

    def __post_init__(self) -> None:
        self.seed = variable("seed", self.value.shape)
        self.changes = [variable(f"change {k}", x.shape) for k, x in enumerate(self.parameters)]

    def given(self, columns: Array | None) -> list[tuple[Node, Array]]:
        return [] if self.columns is None or columns is None else [(self.columns, columns)]

    @cached_property
    def pulled(self) -> list[Node]:
        return gradients(self.value, self.seed, self.parameters)

    @cached_property
    def held(self) -> int:
        return sum(each.size for each in graph.ordered(self.pulled))

    @cached_property
    def varied(self) -> list[Node]:
        """change·pulled is linear in the seed, so its gradient there is the change of the value."""
        first, *others = map(inner, self.pulled, self.changes)
        return gradients(sum(others, first), graph.constant(1), [self.seed, *self.parameters])


class Model(Copyable):
    is_gradient_flow = True
    """Whether a row pushes θ along its margin's gradient."""
    cusp: float | None = None
    """A power below 1, if the model reads each parameter through that."""

    def __init__(self, architecture: Architecture, dataset: Dataset) -> None:
        self.architecture, self._dataset = architecture, dataset
        self.outputs = dataset.pairs.classes if dataset.pairs else 1
        wanted = (self.outputs,) if dataset.pairs else ()
        self._x, self._y = variable("x", (len(dataset.units),)), variable("y", wanted)
        score, parameters = architecture.graph(self._x, self._y, self.outputs)
        self.shapes: dict[str, Shape] = {name: each.shape for name, each in parameters.items()}
        self.inputs = list(parameters.values())
        self.size = sum(each.size for each in self.inputs)
        self._check(score)
        self._score = reshape(score, wanted)
        self.degree = analysis.degree(self._score, self.inputs)
        """L, if multiplying θ by c > 0 multiplies every score by c^L."""
        self.has_kinks = analysis.has_kinks(self._score, self.inputs)
        self._predictor = self._find_predictor()
        self.is_linear = self._predictor is reshape(self.inputs[0], (self.inputs[0].size,))
        """Whether θ is its own predictor."""
        self.is_product = self.is_linear or architecture.source is LINEAR
        """Whether it is a linear network: the product of its layers."""
        is_plain = self.is_product and self.outputs == 1 and not architecture.start
        self.is_general = not (self.is_linear or is_plain)
        """Whether the data alone does not say where training takes it."""
        self.is_polynomial = analysis.is_polynomial(self._score, self.inputs)
        self._interpreters: dict[tuple[object, Arithmetic], Interpreter] = {}
        self._graphs: dict[int | None, Differentiated] = {}
        self._errors: Perturbation | None = None
        if not self.is_linear:
            self._check_size()

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Architecture, Dataset]]:
        return Model, (self.architecture, self._dataset)

    @property
    def has_predictor(self) -> bool:
        return self._predictor is not None

    @property
    def shape(self) -> Shape:
        """That of w in an update rule."""
        return self.inputs[0].shape if len(self.inputs) == 1 else (self.size,)

    @property
    def is_homogeneous(self) -> bool:
        """Whether it has a degree, and that is positive."""
        return self.degree is not None and self.degree > 0

    @property
    def positive_degree(self) -> Fraction:
        """L, of a homogeneous model. For a linear network it is the number of layers."""
        assert self.degree is not None and self.degree > 0
        return self.degree

    @property
    def force_degree(self) -> Fraction:
        """One more than the degree of `force`."""
        return self.positive_degree if self.is_gradient_flow else Fraction(1)

    @cached_property
    def too_large_to_skip(self) -> str:
        """The limit that it passes, if any."""
        switches = sum(each.z.size for each in self.switched[1]) if self.switched else 0
        sizes = (
            ("parameters", self.size, MOST_COLLOCATED),
            ("parameters times rows", self.size * self._dataset.n, MOST_GRADIENT_ENTRIES),
            ("kinks times points", switches * len(self._dataset.integers), MOST_SWITCHES),
        )
        over = (f"{n:,} {name}, and the limit is {most:,}" for name, n, most in sizes if n > most)
        return "" if self.is_linear else next(over, "")

    @cached_property
    def switched(self) -> tuple[Node, list[Switch]] | None:
        """Its score as a smooth formula, if it has kinks and they can be followed."""
        return switched(self._score, self.inputs) if self.has_kinks else None

    @cached_property
    def entry_names(self) -> list[str]:
        """Of θ."""
        return [entry_name(k, index) for k, x in self.shapes.items() for index in np.ndindex(*x)]

    def held(self, columns: Array | None) -> int:
        """The numbers that one pass keeps for `pull_back`."""
        return self._differentiated(columns).held

    @cached_property
    def work(self) -> int:
        """About the multiplications for one point."""
        if self.has_predictor:
            return self._dataset.d
        varying = graph.depending([self._score], [self._x, self._y])
        return sum(max(x.size for x in (each, *each.args)) for each in varying)

    def with_errors(self, errors: Perturbation) -> "Model":
        return self._with(_errors=errors, _interpreters={})

    def parameters(self, theta: Array) -> dict[str, Array]:
        found, first = {}, 0
        for name, shape in self.shapes.items():
            last = first + math.prod(shape)
            found[name], first = theta[..., first:last].reshape((*theta.shape[:-1], *shape)), last
        return found

    def predictor(self, theta: Array) -> Array:
        """It has no entries if the model has none."""
        return self.values(theta) if self.has_predictor else theta[..., :0]

    def extent(self, theta: Array) -> arb:
        """The size that margins are in proportion to: ‖w‖, or if there is no predictor ‖θ‖^L."""
        if self.has_predictor:
            return length(self.predictor(theta))
        return length(theta) ** ball(self.degree if self.is_homogeneous else 1)

    def values(self, theta: Array, columns: Array | None = None) -> Array:
        """The predictor; or, given `columns`, the scores of those points, class by class."""
        if self.is_linear:
            return theta
        graphs = self._differentiated(columns)
        return self._evaluate([graphs.value], theta, *graphs.given(columns))

    def pull_back(self, theta: Array, seed: Array, columns: Array | None = None) -> Array:
        """The gradient in θ of seed·values."""
        if self.is_linear:
            return seed
        graphs = self._differentiated(columns)
        return self._evaluate(graphs.pulled, theta, (graphs.seed, seed), *graphs.given(columns))

    def force(self, theta: Array, seed: Array, columns: Array | None = None) -> Array:
        """The velocity of θ, if seed·values is to rise."""
        return self.pull_back(theta, seed, columns)

    def varied(
        self, theta: Floats, seed: Floats, change: Floats, columns: Floats | None = None
    ) -> list[Floats]:
        """The derivatives of `values` and of `pull_back` along a change of θ."""
        graphs = self._differentiated(columns)
        changes = zip(graphs.changes, self.parameters(change).values(), strict=True)
        others = (graphs.seed, seed), *changes, *graphs.given(columns)
        return np.split(self._evaluate(graphs.varied, theta, *others), [graphs.value.size], axis=-1)

    def norm_weights(self, theta: Floats, seed: Floats, columns: Floats | None) -> Floats | None:
        """If seed·values is linear in θ and in some Euclidean norms of linear maps of θ: the factor
        on each of those norms."""
        graphs = self._differentiated(columns)
        norms = analysis.norms_of_linear_maps(graphs.value, self.inputs)
        if not analysis.is_polynomial(graphs.value, self.inputs, norms):
            return None
        others = (graphs.seed, seed), *graphs.given(columns)
        factors = gradients(graphs.value, graphs.seed, norms)
        return self._evaluate(factors, theta, *others) if norms else theta[:0]

    def columns(self, number: Arithmetic, rows: Array | None = None) -> Array:
        """A column for each point of these rows: x, then y, then the factor on its scores. With a
        predictor, x times that factor is all that is needed."""
        dataset = self._dataset
        rows = np.arange(dataset.n) if rows is None else rows
        points = dense(dataset.matrix_in(number, rows).values)
        if self.has_predictor:
            return points.T
        used = np.unique(dataset.owners[rows])
        signs = np.ones(len(used), int) if dataset.labels is None else dataset.labels[used]
        scales = dataset.reading.class_scale or (1,) * max(self.outputs, 2)
        classes = dataset.class_indices[used]
        factors = number.array(balls(scales))[classes] * signs
        labels = np.eye(self.outputs)[classes].T if dataset.pairs else signs[None]
        return number.exact(np.vstack([points.T / factors, number.array(labels), factors]))

    def scoring(self, count: int) -> Scoring:
        """For so many points at a time."""
        width, extra = self._x.size, 0 if self.has_predictor else self.outputs + 1
        columns = variable("columns", (width + extra, count))
        if self._predictor is not None and count >= self.outputs:
            return Scoring(
                columns, matmul(reshape(self._predictor, (self.outputs, width)), columns)
            )
        many = {self._x: take(columns, range(width))}
        if extra:
            labels = take(columns, range(width, width + self.outputs))
            many[self._y] = reshape(labels, (*self._y.shape, count))
        scores = reshape(on_many(self._score, many), (self.outputs, count))
        factors = take(columns, range(width + self.outputs, width + extra)) if extra else 1
        return Scoring(columns, scores * factors)

    def random_start(self, seed: int, scale: float) -> Floats:
        """Independent Gaussians, so unbalanced layers, of variance scale²/inputs."""
        generator = np.random.default_rng(seed)
        shapes = (shape or (1,) for shape in self.shapes.values())
        return np.concatenate(
            [generator.normal(0, scale / x[-1] ** 0.5, x).ravel() for x in shapes]
        )

    def _check(self, score: Node) -> None:
        used = set(graph.ordered([score]))
        if self._x not in used or not self.inputs:
            missing = "use the point x" if self._x not in used else "have a parameter to train"
            raise InputError(f"the model must {missing}, as w @ x does")
        if unused := [k for k, x in zip(self.shapes, self.inputs, strict=True) if x not in used]:
            raise InputError(f"the model's score does not depend on its parameter {unused[0]}")
        if score.size != self.outputs:
            wanted = (
                f"{self.outputs} scores, one for each class" if self.outputs > 1 else "one score"
            )
            raise InputError(
                f"the model must give a point {wanted}, and gives {shown(score.shape)}; "
                + SHAPE_ADVICE
            )

    def _check_size(self) -> None:
        if self.size > MOST_PARAMETERS:
            raise InputError(
                f"this model has {self.size:,} weights, and the limit is {MOST_PARAMETERS:,}"
            )
        held = self._for_points(len(self._dataset.integers)).held
        if held > MOST_HELD:
            raise InputError(
                f"this model keeps {held:,} numbers for a gradient on {self._dataset.name}, "
                f"and the limit is {MOST_HELD:,}"
            )

    def _find_predictor(self) -> Node | None:
        """The gradient in x, if that is the same at every point and the score is 0 at 0."""
        x, score = self._x, self._score
        if analysis.degree(score, [x]) != 1 or self._y in graph.ordered([score]):
            return None
        if (
            score.op == "contract"
            and score.args[1:] == (x,)
            and score.size * x.size == score.args[0].size
        ):
            found = score.args[0]
        elif score.shape:
            (found,) = gradients(score, seed := variable("seed", score.shape), [x])
            found = transpose(on_many(found, {seed: graph.constant(np.eye(self.outputs))}))
        else:
            (found,) = gradients(score, graph.constant(1), [x])
        return None if x in graph.ordered([found]) else reshape(found, (found.size,))

    def _differentiated(self, columns: Array | None) -> Differentiated:
        return self._for_points(None if columns is None else columns.shape[-1])

    def _for_points(self, count: int | None) -> Differentiated:
        """Of the scores of so many points, or else of the predictor."""
        if count not in self._graphs:
            columns, value = (None, self._predictor) if count is None else self.scoring(count)
            assert value is not None
            self._graphs[count] = Differentiated(
                reshape(value, (value.size,)), self.inputs, columns
            )
        return self._graphs[count]

    def _evaluate(
        self, outputs: Sequence[Node], theta: Array, *others: tuple[Node, Array]
    ) -> Array:
        """The entries of all the outputs, one after another."""
        key = tuple(outputs), arithmetic_of(theta)
        errors = zip((MOVED, LEAST), self._errors or (None, None), strict=True)
        others += tuple((each, x) for each, x in errors if x is not None)
        if key not in self._interpreters:
            inputs = [*self.inputs, *(each for each, _ in others)]
            floored = self.inputs if LEAST in inputs else None
            graphs = perturbed(outputs, floored) if self._errors else outputs
            self._interpreters[key] = Interpreter(graphs, inputs, key[1])
        batch = theta if theta.ndim > 1 else theta[None]
        found = self._interpreters[key](*self.parameters(batch).values(), *(x for _, x in others))
        parts = [
            x.reshape(*x.shape[: x.ndim - len(each.shape)], each.size)
            for x, each in zip(found, outputs, strict=True)
        ]
        leads = (x.shape[: x.ndim - len(each.shape)] for each, x in others)
        lead = np.broadcast_shapes(batch.shape[:-1], *leads, *(x.shape[:-1] for x in parts))
        parts = [
            x if x.shape[:-1] == lead else np.broadcast_to(x, (*lead, x.shape[-1])) for x in parts
        ]
        whole = np.concatenate(parts, axis=-1)
        return whole if theta.ndim > 1 else whole[0]


model_of = lru_cache(maxsize=4)(Model)
