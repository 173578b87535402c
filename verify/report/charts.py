"""The charts of the studies: the paper's panels, a comparison's curves and a sweep's bars."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from verify.report.axes import TimeAxis, legend, log10s, panels, powers_of_ten, title
from verify.schema.base import one_line
from verify.schema.runs import JudgedRun
from verify.schema.studies import CurveRecord, JobStatus, PanelRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Counts = Mapping[JobStatus, int]
Groups = Sequence[tuple[str, Counts]]

COLOURS: dict[JobStatus, str] = {
    "confirmed": "#0072b2",
    "refuted": "#d55e00",
    "undecided": "#f0e442",
    "not-applicable": "#bbbbbb",
    "failed": "#000000",
    "timed-out": "#cc79a7",
}
MOST_LABELS = 30


def draw_panels(stored: Sequence[PanelRecord], figure: "Figure") -> None:
    for panel, axes in zip(stored, panels(figure, len(stored)), strict=True):
        draw = _plane if panel.axes == "plane" else _against_time
        draw(axes, panel.curves)
        title(axes, panel.title)


def _plane(axes: "Axes", curves: Sequence[CurveRecord]) -> None:
    for curve in curves:
        x, y = np.array([curve.x, curve.y], float)
        axes.plot(x, y, curve.style, markersize=5, label=curve.label)
    axes.set_aspect("equal", adjustable="datalim")
    legend(axes, "upper left")


def _against_time(axes: "Axes", curves: Sequence[CurveRecord]) -> None:
    """Curves with one label share a colour and an entry of the legend."""
    time = TimeAxis.reaching([x for curve in curves for x in curve.x])
    logs = log10s(y for curve in curves for y in curve.y)
    linear = np.ptp(logs) < 1.7 and abs(logs.max()) < 3
    colours: dict[str, str] = {}
    for curve in curves:
        label = None if curve.label in colours else curve.label
        colour = colours.setdefault(curve.label, f"C{len(colours)}")
        x, y = time.positions(curve.x), log10s(curve.y)
        axes.plot(x, 10**y if linear else y, curve.style, color=colour, linewidth=1.3, label=label)
    time.label(axes)
    if not linear:
        powers_of_ten(axes.yaxis)
    legend(axes, "best")


def draw_comparison(runs: Sequence[JudgedRun], figure: "Figure") -> None:
    time = TimeAxis.reaching([run.trajectory.log_t[-1] for run in runs])
    for name, axes in zip(("margin_gap", "angle"), panels(figure, 2), strict=True):
        for k, run in enumerate(runs):
            unit = log10s([run.data.gamma]) if name == "margin_gap" else 0
            where, values = time.positions(run.trajectory.log_t), getattr(run.trajectory, name)
            dashes = ("-", "--", "-.", ":")[(k + k // 10) % 4]  # tied curves coincide
            axes.plot(where, log10s(values) - unit, dashes, linewidth=1.5, label=run.label)
        time.label(axes)
        powers_of_ten(axes.yaxis)
        title(axes, "margin gap / γ" if name == "margin_gap" else "angle")
        legend(axes, "best")


def draw_shares(cells: Groups, supports: Groups, figure: "Figure") -> None:
    height = 1.4 + 0.3 * min(max(len(cells), len(supports), 4), MOST_LABELS)
    figure.set_size_inches(9.6, height)
    indent = 0.03 + 0.0075 * max(len(name[:40]) for name, _ in cells)
    layout = {"left": indent, "right": 0.96, "bottom": 0.75 / height, "top": 1 - 0.4 / height}
    left, right = figure.subplots(1, 2, gridspec_kw=layout)
    _bars(left, cells, "by parameters and size")
    _bars(right, supports, "by number of supports")
    handles, labels = left.get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower center", ncols=len(labels), frameon=False)


def _bars(axes: "Axes", groups: Groups, heading: str) -> None:
    start, places = np.zeros(len(groups)), range(len(groups))
    for status in COLOURS:
        shares = [100 * counts[status] / sum(counts.values()) for _, counts in groups]
        if any(shares):
            axes.barh(places, shares, 0.7, start, color=COLOURS[status], label=status)
        start += shares
    every = 1 + len(groups) // MOST_LABELS
    names = [one_line(name)[:40] for name, _ in groups]
    axes.set_yticks(places[::every], names[::every], fontsize=9, parse_math=False)
    axes.set(xlim=(0, 100), ylim=(len(groups) - 0.4, -0.6), axisbelow=True)
    axes.xaxis.set_major_formatter("{x:.0f}%")
    title(axes, heading)
