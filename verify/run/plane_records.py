"""For the pictures of planar data: its points, and what a model with kinks makes of the plane."""

from collections.abc import Sequence

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.precision import Floats, decimal, precision
from asymptotics.predict.sample import Sample
from asymptotics.problem.training import Problem
from verify.schema.runs import NetworkPlane, PlanarPoints

MOST_POINTS_DRAWN, MOST_NEURONS = 1000, 64
GRID, TIMES = 60, 4
"""The grid is even, so that it avoids the origin, where a model with no bias has no sign."""


def planar_points(problem: Problem) -> PlanarPoints | None:
    dataset, model = problem.dataset, problem.model
    may_have_bias = dataset.pairs is not None or not model.has_predictor
    is_planar = len(dataset.units) == 2 + (dataset.reading.bias and may_have_bias)
    if not (is_planar and (model.has_predictor or (model.switched and model.is_homogeneous))):
        return None
    labels = np.ones(len(dataset.integers), int) if dataset.labels is None else dataset.labels
    labels = labels if dataset.pairs is None else dataset.class_indices
    shown = slice(None, None, -(-len(labels) // MOST_POINTS_DRAWN))
    return PlanarPoints(
        np.char.mod("%.6g", _points(dataset)[shown]).tolist(), labels[shown].tolist()
    )


def _points(dataset: Dataset) -> Floats:
    x = dataset.points[:, :2] * (1 if dataset.labels is None else dataset.labels[:, None])
    scales = dataset.reading.class_scale
    return x / np.array(scales, float)[dataset.class_indices, None] if scales else x


def network_plane(problem: Problem, samples: Sequence[Sample]) -> NetworkPlane | None:
    if problem.model.has_predictor or not samples or planar_points(problem) is None:
        return None
    with precision(64):
        thetas = floats(
            [x.model.pair[0] / (length(x.model.pair[0]) or 1) for x in samples if x.model]
        )
    reach, width = 1.25 * np.abs(_points(problem.dataset)).max(), len(problem.dataset.units)
    axis, outputs = np.linspace(-reach, reach, GRID), problem.model.outputs
    grid = np.array([*np.meshgrid(axis, axis), np.ones((GRID, GRID))]).reshape(3, -1)[:width]

    def columns(x: Floats, slopes: int = 0) -> Floats:
        """With no label, and the factor 1."""
        rest = np.repeat([0, 1, 0], [outputs, 1, slopes])
        return np.vstack([x, np.outer(rest, np.ones(x.shape[1]))])[None]

    turned = np.cumsum(np.linalg.norm(np.diff(thetas, axis=0, prepend=thetas[:1]), axis=1))
    marks = np.searchsorted(turned, np.linspace(0, turned[-1], TIMES)[:-1])
    chosen = sorted({*marks.tolist(), len(thetas) - 1})
    scores = problem.model.values(thetas[chosen], columns(grid)).reshape(len(chosen), outputs, -1)
    scores /= np.abs(scores).max(axis=(1, 2), keepdims=True).clip(1e-300)
    model = problem.piecewise
    values = model.values(thetas, columns(np.eye(width), model.kinks))
    normals = values.reshape(len(thetas), -1, width)[:, outputs : outputs + model.first_kinks]
    normals = normals[:, :MOST_NEURONS].swapaxes(0, 1)
    with np.errstate(all="ignore"):
        sizes = np.log10(np.hypot.reduce(normals, axis=2)).clip(-300)
    return NetworkPlane(
        decimal(reach, 6),
        chosen,
        np.rint(1e4 * scores).astype(int).tolist(),
        np.degrees(np.arctan2(normals[..., 1], normals[..., 0])).round(2).tolist(),
        sizes.round(3).tolist(),
    )
