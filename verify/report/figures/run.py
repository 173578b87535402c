"""The pictures of one run. A colour stands for a quantity, such as the margin gap."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from verify.report.axes import (
    legend,
    log10s,
    panels,
    powers_of_ten,
    time_axis,
    title,
    value_axis,
    whole_time_axis,
)
from verify.report.blocks import Picture
from verify.report.figures import models, network, ratios
from verify.report.figures.curves import QUANTITIES, ClauseCurve, clause_curves, formulas
from verify.report.figures.planar import draw_plane
from verify.report.style import GOLD
from verify.schema.runs import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RATES = {
    "margin_gap": "margin gap",
    "angle": "angle",
    "limit_gap": "gap to the limit",
    "limit_angle": "angle to the limit",
}
NORM_NAMES = {"l2": "Euclidean", "linf": "max-norm", "limit": "preconditioner's"}
_TESTS = {
    **dict.fromkeys(("equivalence", "limit"), ratios.draw_limits),
    **dict.fromkeys(("O", "o", "Theta", "Omega"), ratios.draw_orders),
}


def of_run(run: RunRecord, name: str) -> list[Picture]:
    """The most telling comes first. There is none if the run has no checkpoint."""
    shown = "Margin gap and angle" if run.data.supports else "The distance to the last w"
    if run.limit and run.limit.gamma and run.training.is_general:
        shown = "The normalized margin, its gap and the parameters"
    elif run.final and not run.final.w:
        shown = "The margin, the loss and the parameters"
    pictures = [Picture(name, f"{shown} against time on {run.data.name}", partial(_draw, run))]
    if run.network:
        caption = f"The boundary and the neurons on {run.data.name}"
        pictures.insert(0, Picture(f"{name}-plane", caption, partial(_draw_network, run)))
    if run.gaps:
        caption = f"The margin gap in each norm on {run.data.name}"
        pictures.insert(0, Picture(f"{name}-norms", caption, partial(_draw_norms, run)))
    return pictures if run.final else []


def _draw(run: RunRecord, figure: "Figure") -> None:
    curves, model, limit = clause_curves(run), run.training.model, run.limit
    drawers: list[Callable[[Axes, RunRecord], None]]
    measured = {name: getattr(run.trajectory, name) for name in ("margin_gap", "angle")}
    if limit and limit.gamma and not model:
        measured |= {"limit_gap": limit.limit_gap} if run.training.own_norm else {}
        measured |= {"limit_angle": limit.limit_angle} if any(limit.limit_angle) else {}
    drawers = [partial(_rates, measured, curves) if run.data.supports else _convergence]
    if limit and limit.gamma and run.training.is_general:
        measured = {"limit_gap": limit.limit_gap, "limit_angle": limit.limit_angle}
        drawers = [models.draw_margin, partial(_rates, measured, curves)]
        drawers += [models.draw_fading if limit.fading else models.draw_parameters]
    elif model and (model.is_general or not curves):
        own = [models.draw_margin, models.draw_parameters]
        drawers = [*drawers, *own] if model.has_predictor else [*own, models.draw_loss]
    for draw in (ratios.draw_limits, ratios.draw_orders, ratios.draw_bounds):
        chosen = [c for c in curves if _panel_of(c) is draw]
        drawers += [partial(draw, chosen)] if chosen else []
    drawers += [draw_plane] if run.points and not run.network else []
    for drawer, axes in zip(drawers, panels(figure, len(drawers)), strict=True):
        drawer(axes, run)


def _panel_of(curve: ClauseCurve) -> Callable[..., None]:
    kind = str(curve.clause.kind) if curve.has_scale else "Theta"
    return _TESTS.get(kind, ratios.draw_bounds)


def _draw_network(run: RunRecord, figure: "Figure") -> None:
    left, right = panels(figure, 2)
    network.draw_boundaries(left, run)
    network.draw_neurons(right, run)


def _rates(
    measured: Mapping[str, Sequence[str | None]],
    curves: Sequence[ClauseCurve],
    axes: "Axes",
    run: RunRecord,
) -> None:
    """Markers are measured, and lines are the right sides of the claims."""
    trajectory = run.trajectory
    positions = time_axis(axes, trajectory.log_t)
    curves = [each for each in curves if each.clause.observable in measured and each.has_scale]
    predicted = [[point.predicted for point in curve.clause.points] for curve in curves]
    place = value_axis(axes, chain(*measured.values(), *predicted))
    for name, column in measured.items():
        x, y, label = positions(trajectory.log_t), place(column), RATES[name]
        norm = {"margin_gap": run.training.norm, "limit_gap": run.training.own_norm}.get(name)
        if norm and (run.training.own_norm or norm != "l2") and not run.training.is_general:
            label += f", in {'its own norm' if norm == 'limit' else norm}"
        label += " (0 or unresolved)" if np.isnan(y).all() else ""
        style = QUANTITIES[name]
        if f"limit_{name.removeprefix('margin_')}" in measured:  # which has the same marker
            style = style | {"markerfacecolor": "white", "markeredgewidth": 0.5}
        axes.plot(x, y, linestyle="", **style, markersize=2.6, label=label)
    for curve, values in zip(curves, predicted, strict=True):
        style = curve.style | {"marker": ""}
        axes.plot(positions(curve.times), place(values), **style, label=curve.label)
    axes.set(label="rates", ylabel=f"{'margin ' * ('angle' in measured)}gap, angle (radians)")
    title(axes, run.data.name)
    legend(axes, formulas(curves))


def _convergence(axes: "Axes", run: RunRecord) -> None:
    """Where no row is separable."""
    trajectory = run.trajectory
    w = np.array(trajectory.w, float)
    distances = np.linalg.norm(w - w[-1], axis=1)
    floors = np.linalg.norm(w[-1]) * 0.1 ** np.array(trajectory.digits)
    shown = np.flatnonzero(distances > floors)
    times = [trajectory.log_t[k] for k in shown]
    axes.plot(time_axis(axes, times)(times), np.log10(distances[shown]), "o-", color="0.3")
    powers_of_ten(axes.yaxis)
    axes.set(label="distance", ylabel="distance to the last w")
    title(axes, run.data.name)


def _draw_norms(run: RunRecord, figure: "Figure") -> None:
    """The gap in each norm, on an axis that gives room to the first steps and to the far future."""
    (axes,) = panels(figure, 1)
    position = whole_time_axis(axes, run.trajectory.log_t)
    x = position(np.array(run.trajectory.log_t, float))
    for each in run.gaps:
        shares = log10s(each.margin_gap) - log10s([each.gamma])
        label = f"gap to the {NORM_NAMES.get(each.norm, each.norm)} max margin"
        other = {"color": GOLD, "marker": "v", "linestyle": "--"}
        style = QUANTITIES["margin_gap"] if each.norm == run.training.norm else other
        axes.plot(x, shares, **style, markersize=2.6, label=label)
    if run.eps_from:
        label = f"ε takes over, at step {run.eps_from:,}"
        axes.axvline(position(np.log(run.eps_from)), color="0.3", linestyle=":", label=label)
    ends = log10s([each.margin_gap[-1] for each in run.gaps])
    lowest = np.nanmin([-2, *ends]) - 1  # a first step may land on a max margin
    axes.set_ylim(bottom=max(lowest, axes.get_ylim()[0]))
    powers_of_ten(axes.yaxis)
    axes.set_ylabel("gap / that max margin")
    title(axes, f"{run.training.optimizer} on {run.data.name}")
    legend(axes)
