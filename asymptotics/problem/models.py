"""A model on one dataset: from the parameters θ to the margins, and gradients back again.

θ holds the entries of all the parameters, one after another. Each method takes a batch of them, in
its leading axes, of any number type. If the score is w(θ)·x, then w is the model's *predictor*.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from flint import ctx

from asymptotics.catalogue.models import LINEAR
from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.formula.arrays import analysis, graph
from asymptotics.formula.arrays.derivative import gradients, on_many
from asymptotics.formula.arrays.functions import inner, transpose
from asymptotics.formula.arrays.graph import FixedArray, Node, Shape, reshape, shown, take, variable
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.formula.arrays.rounding import LEAST, MOVED, Perturbation, perturbed
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls, Mpmath
from asymptotics.numerics.copying import Copyable
from asymptotics.numerics.local_mpmath import context_of
from asymptotics.numerics.precision import Array, Floats, balls, dense
from asymptotics.problem.architecture import SHAPE_ADVICE, Architecture

MOST_PARAMETERS = 50_000
"""Of a model that is not linear: a result holds them all, at every checkpoint."""
MOST_COLLOCATED = 600
"""In a deep network that skips steps, whose linear systems are dense in the weights."""
MOST_HELD = 2 * 10**8
"""The numbers that one pass over the data may keep for the gradient."""


class Scoring(NamedTuple):
    """The scores of some points, a row for each class, times their labels if there are two."""

    columns: Node
    """As `Model.columns` gives them."""
    scores: Node


class Model(Copyable):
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
        self._interpreters: dict[tuple[object, Arithmetic], Interpreter] = {}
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
    def layer_count(self) -> int:
        """Of a linear network. It is also its degree."""
        assert self.is_product
        return len(self.inputs)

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
        if self.is_linear or self._predictor is None:
            return theta if self.is_linear else theta[..., :0]
        return self._evaluate([self._predictor], theta)

    def pull_back(self, theta: Array, direction: Array) -> Array:
        """The gradient in θ of direction·w."""
        if self.is_linear:
            return direction
        return self._evaluate(self._pulled_back, theta, (self._direction, direction))

    def margin_gradients(self, theta: Array, rows: Array) -> Array:
        """∂(xₙ·w)/∂θ, indexed by θ, row and weight."""
        return self.pull_back(theta[:, None], np.broadcast_to(rows, (len(theta), *rows.shape)))

    def curvature(self, theta: Floats, direction: Floats) -> Floats:
        """The Hessian in θ of direction·w."""
        axes = zip(self._changes, self.parameters(np.eye(self.size)).values(), strict=True)
        others = (self._direction, direction[:, None]), *axes
        return self._evaluate(self._bent, theta[:, None], *others)

    def margins(self, theta: Array, columns: Array) -> Array:
        """Of all the rows."""
        return self._evaluate([self._margins], theta, (self._all.columns, columns[None]))

    def descent(self, theta: Array, columns: Array, weights: Array) -> Array:
        """The gradient in θ of the sum of the margins times these weights."""
        others = (self._all.columns, columns[None]), (self._weights, weights)
        return self._evaluate(self._descent, theta, *others)

    def columns(self, number: Arithmetic) -> Array:
        """A column for each point: x, then y, then the factor on its scores. With a predictor, x
        times that factor is all that is needed."""
        dataset = self._dataset
        if number is FLOAT64:
            points = dataset.points
        else:
            points = dense(dataset.matrix_in(number, np.arange(dataset.n)).values)
        if self.has_predictor:
            return points.T
        signs = np.ones(len(points), int) if dataset.labels is None else dataset.labels
        scales = dataset.reading.class_scale or (1,) * max(self.outputs, 2)
        factors = number.array(balls(scales))[dataset.class_indices] * signs
        labels = np.eye(self.outputs)[dataset.class_indices].T if dataset.pairs else signs[None]
        return number.exact(np.vstack([points.T / factors, number.array(labels), factors]))

    def scoring(self, count: int) -> Scoring:
        """For so many points at a time."""
        width, extra = self._x.size, 0 if self.has_predictor else self.outputs + 1
        columns = variable("columns", (width + extra, count))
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
        held = sum(each.size for each in graph.ordered(self._descent))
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

    @cached_property
    def _direction(self) -> Node:
        return variable("direction", (self._dataset.d,))

    @cached_property
    def _pulled_back(self) -> list[Node]:
        assert self._predictor is not None
        return gradients(self._predictor, self._direction, self.inputs)

    @cached_property
    def _changes(self) -> list[Node]:
        return [variable(f"change {k}", each.shape) for k, each in enumerate(self.inputs)]

    @cached_property
    def _bent(self) -> list[Node]:
        first, *others = map(inner, self._pulled_back, self._changes)
        return gradients(sum(others, first), graph.constant(1), self.inputs)

    @cached_property
    def _all(self) -> Scoring:
        return self.scoring(len(self._dataset.integers))

    @cached_property
    def _margins(self) -> Node:
        scores, pairs = reshape(self._all.scores, (self._all.scores.size,)), self._dataset.pairs
        if pairs is None:
            return scores
        count = len(self._dataset.integers)
        own, rival = (
            take(scores, FixedArray(k * count + pairs.points)) for k in (pairs.own, pairs.rival)
        )
        return own - rival

    @cached_property
    def _weights(self) -> Node:
        return variable("weights", (self._dataset.n,))

    @cached_property
    def _descent(self) -> list[Node]:
        return gradients(self._margins, self._weights, self.inputs)

    def _evaluate(
        self, outputs: Sequence[Node], theta: Array, *others: tuple[Node, Array]
    ) -> Array:
        """The entries of all the outputs, one after another."""
        key = tuple(outputs), _type_of(theta)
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
        lead = np.broadcast_shapes(batch.shape[:-1], *(x.shape[:-1] for x in parts))
        parts = [
            x if x.shape[:-1] == lead else np.broadcast_to(x, (*lead, x.shape[-1])) for x in parts
        ]
        whole = np.concatenate(parts, axis=-1)
        return whole if theta.ndim > 1 else whole[0]


def _type_of(theta: Array) -> Arithmetic:
    if theta.dtype != object:
        return FLOAT64
    return Mpmath(context.prec) if (context := context_of(theta)) else Balls(ctx.prec)


model_of = lru_cache(maxsize=4)(Model)
