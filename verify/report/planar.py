"""Pictures of planar data: the boundary of two classes as it turns, and the regions of more."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asymptotics.numerics.precision import Floats
from verify.report.axes import legend, log10s, short, title
from verify.schema.runs import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = 300
MARKERS = "os^vD<>PX*"


def draw_plane(axes: "Axes", run: RunRecord) -> None:
    assert run.points is not None
    draw = _boundary if run.data.outputs == 1 else _regions
    draw(axes, run, np.array(run.points.x, float), np.array(run.points.y))


def _scaled(w: list[str]) -> Floats:
    """With its largest entry 1 in size. The entries may be past the range of floats."""
    sizes = np.nan_to_num(log10s(entry.lstrip("-") for entry in w), nan=-1e300)
    signs = np.array([-1 if entry[0] == "-" else 1 for entry in w])
    return signs * 10 ** (sizes - sizes.max()) * (sizes > -1e300)


def _boundary(axes: "Axes", run: RunRecord, points: Floats, labels: Floats) -> None:
    from matplotlib import colormaps

    reach = 1.25 * np.abs(points).max() or 1

    def line(w: list[str], **style: Any) -> None:
        x, y = _scaled(w) * 2 * reach
        axes.plot([y, -y], [-x, x], linewidth=1.2, **style)

    trajectory = run.trajectory
    chosen = np.unique(np.linspace(0, len(trajectory.w) - 1, 7).round().astype(int))
    colours = colormaps["viridis_r"](np.linspace(0.1, 0.9, len(chosen)))
    for k, colour in zip(chosen, colours, strict=True):
        line(trajectory.w[k], label=f"log t = {short(trajectory.log_t[k], 2)}", color=colour)
    if run.data.supports:
        line(run.data.w_hat, label="max margin", color="black", linestyle=":")
    for sign, marker, colour in ((1, "+", "C3"), (-1, "_", "C0")):
        axes.scatter(*points[labels == sign].T, marker=marker, color=colour, zorder=3)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    title(axes, "the boundary turning")
    corners = {"lower left": (-1, -1), "upper left": (-1, 1), "lower right": (1, -1)}
    legend(axes, min(corners, key=lambda name: (points * corners[name] > 0).all(axis=1).sum()))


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

    for k, lead in enumerate(leads(_resolved(run))):
        colour, name = f"C{k % 10}", (data.classes or [])[k]
        axes.contourf(x, y, lead, [0, max(lead.max(), 0) + 1], colors=colour, alpha=0.15)
        style: dict[str, Any] = {
            "color": colour,
            "markersize": 4,
            "label": name if k < 10 else None,
        }
        axes.plot(*points[labels == k].T, MARKERS[(k + k // 10) % 10], **style)
    if data.separable:
        for lead in leads(data.w_hat):
            if lead.min() < 0 < lead.max():
                axes.contour(x, y, lead, [0], colors="black", linestyles=":", linewidths=1)
        axes.plot([], [], ":", color="black", linewidth=1, label="max margin")
    title(axes, "the regions of the classes")
    legend(axes)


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
