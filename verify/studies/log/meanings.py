"""What a column of a log may mean, and its value under each meaning along a replay."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.problem.models import Model
from asymptotics.problem.norms import L2
from asymptotics.problem.training import Problem
from verify.schema.logs import Logged
from verify.studies.log.replay import Replay

LOSS_ACCURACY = 1e-12
"""Of the replay's own value of the loss, relative to it."""
SUM_ROUNDINGS = 8
"""For the last sum, root or quotient that gives a logged number."""

_Size: TypeAlias = tuple[str, Floats, Floats | float, float | None]
"""A norm, its values, the most that it changes when w moves by 1, and its max margin if any."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The log's entries are `sign`·w[`order`]."""

    text: str
    order: Array
    sign: int = 1

    def undone(self, logged: Floats) -> Floats:
        return self.sign * logged[np.argsort(self.order)] + 0.0


@dataclass(frozen=True, eq=False)
class Meaning:
    """Each array has an entry, or a row, for each time of the replay."""

    text: str
    values: Floats
    slope: Floats
    """The most by which a value changes when w moves by 1."""
    cancellation: Floats
    """The error of computing a value from w, in roundoffs, beyond its relative error."""
    accuracy: float = 0
    batch_sizes: tuple[Floats, ...] = ()
    """If it is of a batch: the ways to measure that."""


def layouts(problem: Problem) -> list[Layout]:
    dataset, model = problem.dataset, problem.model
    if model.is_general:
        return [Layout(f"the parameters {', '.join(model.shapes)}", np.arange(model.size))]
    index, bias = np.arange(dataset.d), dataset.reading.bias
    if dataset.pairs is None:
        orders = [("w", index), *([("w with the bias first", np.roll(index, 1))] if bias else [])]
        flipped = [Layout(f"−{text} (the other class is +1)", order, -1) for text, order in orders]
        return [Layout(*each) for each in orders] + ([] if dataset.labels is None else flipped)
    matrix = index.reshape(dataset.pairs.classes, -1)
    apart = Layout("w class by class, then the biases", np.append(matrix[:, :-1], matrix[:, -1]))
    transposed = Layout("w feature by feature", matrix.T.ravel())
    return [Layout("w class by class", index), *([apart] if bias else []), transposed]


def meanings(quantity: Logged, replay: Replay, layout: Layout) -> Iterator[Meaning]:
    """The likeliest first."""
    ones, longest = np.ones(len(replay.w)), replay.losses.longest
    if quantity == "weights":
        yield Meaning(layout.text, layout.sign * replay.w[:, layout.order], ones, 0 * ones)
    elif quantity == "loss":
        yield from _losses(replay)
    elif quantity == "norm":
        yield from (Meaning(text, size, k * ones, 0 * ones) for text, size, k, _ in _norms(replay))
    else:
        least, scores = replay.losses.least_margin, replay.losses.scores
        if quantity == "margin":
            yield Meaning("the least margin", least, longest * ones, 2 * scores)
        for text, size, slope, gamma in _norms(replay):
            margin = least / size
            errors = (longest + slope * np.abs(margin)) / size, 2 * scores / size
            if quantity != "margin gap":
                yield Meaning(f"the least margin over {text}", margin, *errors)
            elif gamma is not None:
                yield Meaning(f"γ less the least margin over {text}", gamma - margin, *errors)


def _norms_of_model(replay: Replay, model: Model) -> Iterator[_Size]:
    norms, degree = np.linalg.norm(replay.w, axis=1), float(model.degree or 1)
    if degree != 1:
        yield f"‖θ‖^{degree:g}", norms**degree, abs(degree) * norms ** (degree - 1), None
    yield "‖θ‖", norms, 1, None
    if model.has_predictor:
        sizes = np.linalg.norm(model.predictor(replay.w), axis=1)
        yield "‖w‖", sizes, max(degree, 1) * sizes / norms, None


def _norms(replay: Replay) -> Iterator[_Size]:
    spec, dataset = replay.replayer.spec, replay.dataset
    if spec.problem.model.is_general:
        yield from _norms_of_model(replay, spec.problem.model)
        return
    setting = spec.setting(spec.problem)
    for norm in dict.fromkeys([L2, spec.problem.training.measured_norm]):
        with precision(64):
            separable = setting.has_margin and spec.overlap is None
            gamma = float(setting.max_margin_in(norm).gamma()) if separable else None
            if norm is not L2:
                sizes = np.array([float(norm.of(balls(w))) for w in replay.w])
                yield f"the {norm.name} norm of w", sizes, dataset.d**0.5, gamma
                continue
        yield "‖w‖", np.linalg.norm(replay.w, axis=1), 1, gamma
    if dataset.reading.bias:
        rows = replay.w.reshape(len(replay.w), -1, len(dataset.units))
        yield "‖w‖ without the bias", np.linalg.norm(rows[..., :-1], axis=(1, 2)), 1, None


def _losses(replay: Replay) -> Iterator[Meaning]:
    dataset, weight, losses = replay.dataset, replay.total_weight, replay.losses
    cancellation = weight * (1 + losses.scores) * replay.cancels
    whole = Meaning("", losses.total, losses.slope, cancellation, LOSS_ACCURACY)
    factors = [("the summed loss", 1.0), ("the mean loss", 1 / weight)]
    factors = factors[:: -1 if dataset.reading.mean else 1]
    if dataset.weights:
        factors.append(("the summed loss over the number of points", 1 / len(dataset.integers)))
    yield from (_scaled(whole, *each) for each in factors)
    if size := replay.replayer.rule.points_per_step:
        counts, weights = losses.batch_size, losses.batch_weight
        batch = replace(whole, values=losses.batch, batch_sizes=(counts, weights))
        yield _scaled(batch, "the mean loss of the next batch", 1 / counts)
        yield _scaled(batch, "the summed loss of the next batch", 1.0)
        if dataset.weights:
            yield _scaled(batch, "the weighted mean loss of the next batch", 1 / weights)
            share = weight * size / len(dataset.integers)
            yield _scaled(batch, "the loss of the next batch over its usual weight", 1 / share)


def _scaled(meaning: Meaning, text: str, factor: float | Floats) -> Meaning:
    values, slope, lost = factor * np.array([meaning.values, meaning.slope, meaning.cancellation])
    return replace(meaning, text=text, values=values, slope=slope, cancellation=lost)
