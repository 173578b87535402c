"""The panels of a model that is not linear."""

from typing import TYPE_CHECKING, Any

import numpy as np

from verify.report.axes import legend, log10s, powers_of_ten, time_axis, title
from verify.report.style import MARKERS
from verify.schema.runs import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 8


def draw_margin(axes: "Axes", run: RunRecord) -> None:
    """A model with no degree has no normalized margin."""
    path, name = run.trajectory, "normalized margin"
    if not any(values := path.normalized_margin or []):
        values, name = path.min_margin or [], "least margin"
    x = time_axis(axes, path.log_t)(path.log_t)
    axes.plot(x, np.array(values, float), "o-", color="0.2", markersize=2.6)
    axes.axhline(0, color="0.6", linewidth=0.6)
    axes.set(label="margin", ylabel=name)
    title(axes, run.data.name)


def draw_parameters(axes: "Axes", run: RunRecord) -> None:
    path = run.trajectory
    x = time_axis(axes, path.log_t)(path.log_t)
    for k, (name, values) in enumerate((path.parameters or {}).items()):
        sizes = log10s(entry.lstrip("-") for entry in np.ravel(values)).reshape(len(x), -1)
        squares = np.logaddexp.reduce(np.nan_to_num(sizes, nan=-np.inf) * np.log(100), axis=1)
        style: dict[str, Any] = {
            "marker": MARKERS[k % len(MARKERS)],
            "color": str(0.2 * (k % 4)),
            "markersize": 2.6,
        }
        axes.plot(x, squares / np.log(100), **style, label=name if k < MOST_NAMED else None)
    powers_of_ten(axes.yaxis)
    axes.set(label="parameters", ylabel="norm")
    title(axes, "the parameters")
    legend(axes)


def draw_loss(axes: "Axes", run: RunRecord) -> None:
    path = run.trajectory
    x = time_axis(axes, path.log_t)(path.log_t)
    axes.plot(x, np.array(path.log_loss, float) / np.log(10), "o-", color="0.2", markersize=2.6)
    powers_of_ten(axes.yaxis)
    axes.set(label="loss", ylabel="loss")
    title(axes, "the training loss")
