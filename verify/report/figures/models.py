"""The panels of a model that is not linear."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from asymptotics.formula.arrays.names import entry_name
from verify.report.axes import (
    legend,
    log10s,
    panels,
    powers_of_ten,
    short,
    time_axis,
    title,
    whole_time_axis,
)
from verify.report.blocks import Block, Picture
from verify.report.sections.limits import slowest_fading
from verify.report.style import BLUE, COLOURS, DASHES, GOLD, MARKERS
from verify.schema.runs import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED, MOST_FADING, MOST_GREY = 8, 4, 150


def of_scales(runs: Sequence[RunRecord]) -> list[Block]:
    """Where runs on one dataset differ in the scale of their start, and have a predictor that ends
    at the ℓ1 max margin: its margin in that norm and in the Euclidean one."""
    first = [x for x in runs if x.data.digest == runs[0].data.digest and x.final and x.final.w]
    chosen = {x.training.model.init_scale: x for x in first if x.training.model}
    limits = (x.limit for x in chosen.values() if x.limit and x.limit.predictor_norm == "l1")
    if len(chosen) < 2 or (limit := next(limits, None)) is None:
        return []
    caption = (
        "The predictor's margin in the Euclidean and the ℓ1 norm, from starts of several sizes"
    )
    best = {2: float(runs[0].data.gamma or 0), 1: float(limit.predictor_margin or 0)}
    return [Picture("scales", caption, partial(_draw_scales, chosen, best))]


def _draw_scales(
    runs: Mapping[str, RunRecord], best: Mapping[int, float], figure: "Figure"
) -> None:
    times = [log_t for run in runs.values() for log_t in run.trajectory.log_t]
    for (order, gamma), axes in zip(best.items(), panels(figure, 2), strict=True):
        position, name = whole_time_axis(axes, times), "Euclidean" if order == 2 else "ℓ1"
        for k, (scale, run) in enumerate(runs.items()):
            path = run.trajectory
            with np.errstate(all="ignore"):
                sizes = np.linalg.norm(np.array(path.w, float), order, axis=1)
                shares = np.array(path.min_margin, float) / sizes / gamma
            x = position(np.array(path.log_t, float))
            axes.plot(x, shares, linestyle=DASHES[k % len(DASHES)], label=f"start × {short(scale)}")
        axes.set(label=f"l{order}", ylabel=f"{name} margin / its maximum", ylim=(0.5, 1.02))
        title(axes, f"the {name} norm")
        legend(axes)


def draw_margin(axes: "Axes", run: RunRecord) -> None:
    """Over all time, so that its plateaus show. A model with no degree has only a least margin."""
    path, name, limit = run.trajectory, "normalized margin", run.limit
    if not any(values := path.normalized_margin or []):
        values, name = path.min_margin or [], "least margin"
    x, y = whole_time_axis(axes, path.log_t)(np.array(path.log_t, float)), np.array(values, float)
    axes.plot(x, y, "o-", color="0.2", markersize=2.2)
    axes.axhline(0, color="0.6", linewidth=0.6)
    if limit and limit.gamma:
        kind = (
            "limit"
            if limit.kind in ("undecided", "stationary")
            else limit.kind.replace("al", "al max margin")
        )
        axes.axhline(float(limit.gamma), color=BLUE, linestyle="--", label=kind)
        if limit.gamma_upper and limit.kind != "global":
            axes.axhline(float(limit.gamma_upper), color=GOLD, linestyle=":", label="upper bound")
    if y[-1] > 0:  # the start may be far below 0
        top = max(np.nanmax(y), float(limit.gamma_upper or limit.gamma or 0) if limit else 0)
        axes.set_ylim(max(axes.get_ylim()[0], -top / 4), 1.08 * top)
    axes.set(label="margin", ylabel=name)
    title(axes, run.data.name)
    legend(axes)


def draw_fading(axes: "Axes", run: RunRecord) -> None:
    """The entries that fade most slowly are named, and some of the others are in grey."""
    path, model = run.trajectory, run.training.model
    assert run.limit is not None and model is not None
    x, norms = time_axis(axes, path.log_t)(path.log_t), log10s(path.theta_norm or [])
    named, others = slowest_fading(run.limit, MOST_FADING), 0
    for name, shape in model.shapes.items():
        values = np.array((path.parameters or {})[name], object).reshape(len(x), *shape)
        for index in np.ndindex(*shape):
            label = entry_name(name, index)
            if label not in named and (others := others + 1) > MOST_GREY:
                continue
            y = log10s(each.lstrip("-") for each in values[:, *index]) - norms
            if label in named:
                k = named.index(label)
                axes.plot(x, y, color=COLOURS[k], linestyle=DASHES[k], label=label)
            else:
                axes.plot(x, y, color="0.75", linewidth=0.5, zorder=1.5)
    powers_of_ten(axes.yaxis)
    axes.set(label="fading", ylabel="size over ‖θ‖")
    title(axes, "the parameters that fade")
    legend(axes)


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
