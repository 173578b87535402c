"""A picture whose panels and curves are stored in the result itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from verify.report.axes import TimeAxis, legend, log10s, panels, powers_of_ten, title
from verify.schema.studies import CurveRecord, PanelRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
