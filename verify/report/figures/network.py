"""A network with kinks on planar data: its boundary at several times, and its neurons' paths."""

import math
from typing import TYPE_CHECKING

import numpy as np

from verify.report.axes import legend, powers_of_ten, short, title
from verify.report.figures.planar import BOUNDARIES, MOST_NAMED, draw_points, name_axes
from verify.report.style import BLUE, GOLD
from verify.schema.runs import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DECADES = 4
"""Of a neuron's size: the most that are shown."""


def draw_boundaries(axes: "Axes", run: RunRecord) -> None:
    assert run.network is not None and run.points is not None
    network, data = run.network, run.data
    side = math.isqrt(len(network.scores[0][0]))
    axis = np.linspace(-1, 1, side) * float(network.reach)
    styles = BOUNDARIES[-len(network.times) :]
    for k, scores, (grey, dashes) in zip(network.times, network.scores, styles, strict=True):
        leads = np.reshape(scores, (-1, side, side))
        if data.outputs > 1:
            second, best = np.sort(leads, axis=0)[-2:]
            leads = leads - np.where(leads == best, second, best)
        is_last = k == network.times[-1]
        colour, width = (BLUE, 1.4) if is_last else (grey, 0.8)
        for lead in (each for each in leads if each.min() < 0 < each.max()):
            axes.contour(
                axis, axis, lead, [0], colors=[colour], linestyles=dashes, linewidths=width
            )
        label = f"log t = {short(run.trajectory.log_t[k], 2)}"
        axes.plot([], [], color=colour, linestyle=dashes, linewidth=width, label=label)
    points, labels = np.array(run.points.x, float), np.array(run.points.y)
    for k, name in enumerate(data.classes or ["+1"]):
        chosen = labels == (k if data.outputs > 1 else 1 - 2 * k)
        draw_points(axes, points[chosen], k, name if k < MOST_NAMED else None)
    axes.set_aspect("equal")
    title(axes, "the boundary")
    name_axes(axes, run)


def draw_neurons(axes: "Axes", run: RunRecord) -> None:
    """Each path ends in a dot, or leaves the picture as its neuron fades."""
    assert run.network is not None
    paths, kinds = zip(run.network.angles, run.network.sizes, strict=True), set[str]()
    for angles, sizes in paths:
        fades = sizes[-1] < sizes[len(sizes) * 3 // 4] - 0.3
        name, colour = ("a neuron that fades", GOLD) if fades else ("a neuron that stays", BLUE)
        x = np.where(np.abs(np.diff(angles, prepend=angles[0])) > 180, np.nan, angles)
        axes.plot(x, sizes, color=colour, linewidth=0.8, label=None if name in kinds else name)
        axes.plot(angles[-1], sizes[-1], "o", color=colour, markersize=3)
        kinds.add(name)
    powers_of_ten(axes.yaxis)
    lowest = max(math.floor(min(-1, *map(min, run.network.sizes))), -DECADES) if kinds else -1
    axes.set(xlim=(-180, 180), xticks=range(-180, 181, 90), ylim=(lowest, 0.1), label="neurons")
    axes.set(xlabel="direction of its weights (degrees)", ylabel="size over ‖θ‖")
    title(axes, "the neurons' paths")
    legend(axes)
