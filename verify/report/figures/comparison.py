"""The picture of a comparison. A colour stands for an entry, in both panels."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from verify.report.axes import legend, log10s, panels, powers_of_ten, time_axis
from verify.report.blocks import Picture
from verify.report.style import nth_style, spaced_markers
from verify.schema.runs import JudgedRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def of_comparison(runs: Sequence[JudgedRun]) -> Picture:
    caption = "Margin gap over γ, and angle, against time"
    return Picture("comparison", caption, partial(_draw, runs))


def _draw(runs: Sequence[JudgedRun], figure: "Figure") -> None:
    gaps, angles = panels(figure, 2)
    for axes in (gaps, angles):
        positions = time_axis(axes, [run.trajectory.log_t[-1] for run in runs])
        powers_of_ten(axes.yaxis)
    for k, run in enumerate(runs):
        trajectory, gamma = run.trajectory, run.training.gamma_in_norm or run.data.gamma
        columns = trajectory.margin_gap, trajectory.angle
        if run.training.is_general and (limit := run.limit) and limit.gamma:
            columns, gamma = (limit.limit_gap, limit.limit_angle), limit.gamma
        x, gap = positions(trajectory.log_t), log10s(columns[0]) - log10s([gamma])
        for axes, y in ((gaps, gap), (angles, log10s(columns[1]))):
            axes.plot(x, y, **nth_style(k), markevery=spaced_markers(x, y, k), label=run.label)
    norms = {run.training.norm for run in runs}
    which = "" if norms == {"l2"} else f", in {' or '.join(sorted(norms))}"
    gaps.set(label="gap", ylabel=f"margin gap / γ{which}")
    angles.set(label="angle", ylabel="angle (radians)")
    legend(gaps, _with_laws(runs))
    legend(angles)


def _with_laws(runs: Sequence[JudgedRun]) -> dict[str, str]:
    """A label that mathtext would take for markup stays alone."""
    return {
        run.label: rf"{run.label}: $\mathrm{{gap}} \sim {run.leading_law.latex}$"
        for run in runs
        if run.label and run.leading_law and not re.search(r"[$\\']", run.label)
    }
