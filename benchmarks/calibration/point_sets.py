"""Labelled points of each shape, and the weights, scales and offsets to put on them."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from benchmarks.calibration.datasets import SHAPES, Data, draw_data, mixture, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.points import Points
from benchmarks.calibration.solvers import separable

SCALES = tuple(map(Fraction, ("1", "2", "0.5", "1.25", "4", "0.1")))
"""Their inverses are finite decimals too."""
ZERO = Fraction(0)


def two_classes(draw: Draw, tied: bool = False, equal: bool = False) -> Data:
    """`tied` makes the dual not unique, and `equal` gives κ = 0 before any ties or weights."""
    weights = [Fraction(1)] * draw.integer(2, 3) if equal else unequal_weights(draw)
    data = draw_data(draw, weights, draw.choice(SHAPES))
    for _ in range(draw.integer(1, 2) * tied):
        data = data.with_row(mixture(draw, data) if draw.one_in(2) else data.supports()[0])
    return data


def with_degenerate_rows(draw: Draw) -> Data:
    """Rows on the margin that reach into one or two further columns, all on one side of a plane.

    They may differ in length and direction, so ŵ₂ has its own supports, ties and degenerate rows.
    """
    weights = unequal_weights(draw) if draw.one_in(2) else [Fraction(1)] * draw.integer(1, 3)
    data, columns = draw_data(draw, weights, "spanning"), draw.integer(1, 2)
    inside = [mixture(draw, data) for _ in range(draw.integer(1, 3))]
    data = _widened(data, np.full((len(data.rows), columns), ZERO))
    for row in inside:
        outside = [draw.tenths(1, 3) * 5, *(draw.tenths(-1, 2) * 5 for _ in range(columns - 1))]
        data = data.with_row(np.array([*row, *outside]))
    return data


def with_overlap(draw: Draw, data: Data) -> Data:
    """V is one to three further columns, into which the separable rows reach too.

    Each column has a row on either side. Those rows also reach into the earlier columns, so they
    cancel only with the help of the earlier rows: the overlap is a chain.
    """
    columns, width = draw.integer(1, 3), data.rows.shape[1]
    reach = [[draw.tenths(-8, 8) for _ in range(columns)] for _ in data.rows]
    data = _widened(data, np.array(reach) * (not draw.one_in(8)))
    for k in range(columns):
        for sign in (1, -1, *[draw.choice([1, -1])] * draw.integer(0, 1)):
            inside = [*(draw.tenths(-6, 6) for _ in range(k)), sign * draw.tenths(3, 15)]
            data = data.with_row(np.array([*[ZERO] * width, *inside, *[ZERO] * (columns - k - 1)]))
    return data


def _widened(data: Data, columns: np.ndarray) -> Data:
    return replace(data, rows=np.hstack([data.rows, columns]))


def labelled(draw: Draw, data: Data) -> Points:
    """Two classes whose folded rows are those of `data`."""
    labels = [0, 1, *(draw.integer(0, 1) for _ in data.rows[2:])]
    return Points(np.array(data.given_rows()) * (1 - 2 * np.array(labels))[:, None], labels)


def scattered(draw: Draw, classes: int, count: int) -> Points:
    """Half the time on a coarse grid, where ties and degenerate supports are common."""
    columns, coarse = draw.integer(2, 3), draw.one_in(2)
    values = np.full((count, columns), ZERO)
    for row in values:
        for _ in draw.attempts():
            row[:] = [draw.tenths(-2, 2) * 5 if coarse else draw.tenths(-15, 15) for _ in row]
            if row.any():
                break
    others = (draw.integer(0, classes - 1) for _ in range(count - classes))
    return Points(values, [*range(classes), *others])


def many_classes(draw: Draw) -> Points:
    """Separable. One set in six has a point on each axis, which gives κ = 0."""
    classes = draw.integer(3, 4)
    if draw.one_in(6):
        return Points(np.eye(classes, dtype=int) * draw.tenths(5, 15), list(range(classes)))
    for _ in draw.attempts():
        points = scattered(draw, classes, classes + draw.integer(0, 3))
        if separable(points.rows().x).all():
            break
    return points


def overlapping_classes(draw: Draw) -> Points:
    """Some pairs of classes overlap: by chance, or along a chain of points with two labels."""
    if draw.one_in(3):
        classes = draw.integer(3, 4)
        return scattered(draw, classes, classes + draw.integer(2, 4))
    points = many_classes(draw)
    for label in range(draw.integer(1, points.classes - 1)):
        shared = points.values[draw.choice([label, label, 0])]
        points = points.with_point(shared * draw.choice(SCALES[:3]), label + 1)
    return points


def with_weights(draw: Draw, points: Points) -> Points:
    """By point, by class, balanced, or both ways. One draw in four spans many powers of ten."""
    extreme, way = draw.one_in(4), draw.choice(["point", "class", "balanced", "both"])

    def weights(count: int) -> list[Fraction]:
        if extreme:
            return [draw.magnitude((-4, 3), wide=(-8, 6)) for _ in range(count)]
        return [draw.tenths(1, 50) for _ in range(count)]

    if way in ("point", "both") or (way == "balanced" and draw.one_in(2)):
        points = replace(points, sample_weight=weights(len(points.labels)))
    if way == "point":
        return points
    return replace(points, class_weight=way if way == "balanced" else weights(points.classes))


def weighted_as_the_dual(draw: Draw) -> Points:
    """c ∝ α, which makes κ = 0 on data that has no symmetry."""
    multipliers: Sequence[Fraction] = unequal_weights(draw)
    points = labelled(draw, draw_data(draw, multipliers, draw.choice(SHAPES)))
    return replace(points, sample_weight=[*multipliers, draw.tenths(1, 50)])


def with_scales(draw: Draw, points: Points) -> Points:
    """Half the time the points are divided by their scales, so that the rows keep their ties."""
    scales = [draw.choice(SCALES[k == 0 :]) for k in range(points.classes)]
    if draw.one_in(2):
        points = replace(points, values=points.values / np.array(scales)[points.labels, None])
    return replace(points, class_scale=scales)


def with_offsets(draw: Draw, points: Points) -> Points:
    size = draw.choice([1, 1, 1, Fraction(1, 100), 5])
    offsets = [draw.tenths(-10, 20) * size for _ in range(points.classes)]
    return replace(points, class_offset=offsets)


def within_unit_ball(points: Points) -> Points:
    """Scaled so that a normalized rule has no need to rescale the rows."""
    longest = np.linalg.norm(points.rows().x, axis=1).max()
    return replace(points, values=points.values / 2 ** int(np.log2(longest * 1.001) // 1 + 1))
