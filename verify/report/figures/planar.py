"""Pictures of planar data: the boundary of two classes as it turns, and the regions of more.

They are in greys, since each colour stands for a quantity in the panels beside them.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from asymptotics.numerics.precision import Floats
from verify.report.axes import legend, log10s, short, title
from verify.report.style import MARKERS
from verify.schema.runs import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = 300
BOUNDARIES = (("0.75", "-"), ("0.6", "-."), ("0.45", "--"), ("0.3", "-"))
"""From the first checkpoint to the last."""
MAX_MARGIN: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.6}
FILLS, SHADES = ("black", "white", "0.6"), ("1", "0.85", "0.92")
"""Of the points of a class, and of its region."""
MOST_NAMED = 12


def draw_plane(axes: "Axes", run: RunRecord) -> None:
    assert run.points is not None
    draw = _boundary if run.data.outputs == 1 else _regions
    draw(axes, run, np.array(run.points.x, float), np.array(run.points.y))
    name_axes(axes, run)


def name_axes(axes: "Axes", run: RunRecord) -> None:
    data = run.data
    names = (
        [*data.features, *(["constant, for the bias"] if data.bias else [])]
        if data.features
        else []
    )
    scaled = " (standardized)" if data.standardize else ""
    x, y = [name + scaled if name in data.features else name for name in (*names, "x₁", "x₂")][:2]
    axes.set(label="plane", xlabel=x, ylabel=y)
    axes.grid(False)
    legend(axes)


def draw_points(axes: "Axes", points: Floats, index: int, name: str | None) -> None:
    marker, fill = MARKERS[index % len(MARKERS)], FILLS[index % len(FILLS)]
    size = 4.5 if len(points) < 20 else 3
    if len(points):
        axes.plot(
            *points.T,
            marker,
            color="black",
            mfc=fill,
            mew=0.5,
            ms=size,
            label=name and f"class {name}",
        )


def _scaled(w: list[str]) -> Floats:
    """With its largest entry 1 in size. The entries may be past the range of floats."""
    sizes = np.nan_to_num(log10s(entry.lstrip("-") for entry in w), nan=-1e300)
    signs = np.array([-1 if entry[0] == "-" else 1 for entry in w])
    return signs * 10 ** (sizes - sizes.max()) * (sizes > -1e300)


def _boundary(axes: "Axes", run: RunRecord, points: Floats, labels: Floats) -> None:
    reach = 1.2 * np.abs(points).max() or 1

    def line(w: list[str], **style: Any) -> None:
        x, y = _scaled(w) * 2 * reach
        axes.plot([y, -y], [-x, x], **style)

    data, trajectory = run.data, run.trajectory
    chosen = _turning(trajectory.w)
    for k, (grey, dashes) in zip(chosen, BOUNDARIES[-len(chosen) :], strict=True):
        label = f"log t = {short(trajectory.log_t[k], 2)}"
        line(trajectory.w[k], color=grey, linestyle=dashes, linewidth=0.9, label=label)
    if data.supports:
        line(data.w_hat, label="max margin", **MAX_MARGIN)
    names = data.classes or ["+1", "−1"]
    for index, sign in enumerate((1, -1)):
        draw_points(axes, points[labels == sign], index, names[index])
    axes.set(xlim=(-1.3 * reach, 1.3 * reach), ylim=(-reach, reach), aspect="equal")
    title(axes, "the boundary turning")


def _turning(ws: list[list[str]]) -> list[int]:
    """Checkpoints that share the boundary's whole turn about evenly, and the last."""
    x, y = np.array([_scaled(w) for w in ws]).T
    turned = np.cumsum(np.abs(np.diff(np.unwrap(np.arctan2(y, x)), prepend=np.arctan2(y, x)[0])))
    marks = np.linspace(0, turned[-1], len(BOUNDARIES))[:-1]
    return sorted({len(ws) - 1, *(int(np.abs(turned - m).argmin()) for m in marks)})


def _regions(axes: "Axes", run: RunRecord, points: Floats, labels: Floats) -> None:
    """Shaded by the class with the highest score at the horizon."""
    data = run.data
    shown = points if data.bias else np.vstack([points, [0, 0]])
    low, high = shown.min(axis=0), shown.max(axis=0)
    room = 0.15 * np.where(high > low, high - low, 1)
    x, y = np.meshgrid(*np.linspace(low - room, high + room, GRID).T)
    grid = np.stack([x, y, np.ones_like(x)][: 2 + data.bias], axis=-1)

    def leads(w: list[str]) -> list[Floats]:
        """Of each class's score over the best of the others."""
        scores = np.moveaxis(grid @ _scaled(w).reshape(data.outputs, -1).T, -1, 0)
        second, best = np.sort(scores, axis=0)[-2:]
        return [score - np.where(score == best, second, best) for score in scores]

    def outline(lead: Floats, **style: Any) -> None:
        if lead.min() < 0 < lead.max():
            axes.contour(x, y, lead, [0], zorder=1.5, **style)

    for k, lead in enumerate(leads(_resolved(run))):
        axes.contourf(x, y, lead, [0, max(lead.max(), 0) + 1], colors=[SHADES[k % len(SHADES)]])
        outline(lead, colors="0.45", linewidths=0.7)
        draw_points(
            axes, points[labels == k], k, (data.classes or [])[k] if k < MOST_NAMED else None
        )
    if data.separable:
        for lead in leads(data.w_hat):
            outline(lead, colors="black", linestyles=":", linewidths=1.6)
        axes.plot([], [], **MAX_MARGIN, label="max margin")
    title(axes, "the regions of the classes")


def _resolved(run: RunRecord) -> list[str]:
    """The last w whose digits still hold v̄, which parts the classes that overlap."""
    trajectory, data = run.trajectory, run.data
    if data.separable:
        return trajectory.w[-1]
    sizes = log10s(trajectory.norm) - np.nanmax(
        log10s(x.lstrip("-") for x in ["1e-300", *(data.minimiser or ["1"])])
    )
    clear = np.flatnonzero(sizes < np.array(trajectory.digits) - 3)
    return trajectory.w[clear[-1] if len(clear) else -1]
