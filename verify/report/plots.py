"""The picture of one run: its rates, measured over predicted, and a planar boundary turning."""

from typing import TYPE_CHECKING

import numpy as np

from verify.report.axes import TimeAxis, legend, log10s, panels, powers_of_ten, short, title
from verify.report.sections.claims import misses_max_margin
from verify.schema.runs import FindingRecord, JudgedRun, RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

QUANTITIES = {"margin_gap": "margin gap", "angle": "angle"}


def draw_run(run: RunRecord, figure: "Figure") -> None:
    laws = _laws(run)
    drawers = [_rates, *[_ratios] * bool(laws), *[_boundary] * bool(run.points)]
    for drawer, axes in zip(drawers, panels(figure, len(drawers)), strict=True):
        drawer(axes, run)


def _laws(run: RunRecord) -> list[FindingRecord]:
    """The claims that have a ratio to draw."""
    claims = run.claims if isinstance(run, JudgedRun) else []
    sharp = [c for c in claims if c.kind in ("equivalence", "limit") or c.origin == "user"]
    return [claim for claim in sharp if claim.ratio is not None]


def _label(claim: FindingRecord) -> str:
    missed = misses_max_margin(claim)
    return f"gap → {short(claim.statement.split()[-1], 4)}" if missed else claim.id


def _column(claim: FindingRecord, name: str) -> list[str]:
    return [getattr(point, name) for point in claim.points]


def _rates(axes: "Axes", run: RunRecord) -> None:
    trajectory = run.trajectory
    time = TimeAxis.reaching(trajectory.log_t)
    for index, (name, label) in enumerate(QUANTITIES.items()):
        where, values = time.positions(trajectory.log_t), log10s(getattr(trajectory, name))
        axes.plot(where, values, "o", markersize=3, color=f"C{index}", label=f"{label}, measured")
        laws = [claim for claim in _laws(run) if claim.observable == name]
        for claim, dashes in zip(laws, ("-", "--", ":", "-."), strict=False):
            where, values = (
                time.positions(_column(claim, "log_t")),
                log10s(_column(claim, "predicted")),
            )
            axes.plot(where, values, dashes, linewidth=1, color=f"C{index}", label=_label(claim))
    time.label(axes)
    powers_of_ten(axes.yaxis)
    title(axes, f"{run.data.name}: gap and angle")
    gaps = log10s(trajectory.margin_gap)
    legend(axes, "center right" if gaps[-1] > gaps[0] - 1 else "lower left")


def _ratios(axes: "Axes", run: RunRecord) -> None:
    time = TimeAxis.reaching(run.trajectory.log_t)
    finals = [1.0]
    for width in (0.1, 0.01):
        axes.axhspan(1 - width, 1 + width, color="0.5", alpha=0.15, linewidth=0)
    for claim in _laws(run):
        ratios = np.clip(
            np.array([ratio or "nan" for ratio in _column(claim, "ratio")], float), -9, 9
        )
        label = f"{_label(claim)}: {claim.verdict}"
        axes.plot(time.positions(_column(claim, "log_t")), ratios, ".-", linewidth=1, label=label)
        finals.append(ratios[~np.isnan(ratios)][-1])
    axes.set_ylim(min(0.5, min(finals) - 0.1), max(1.5, max(finals) + 0.1))
    time.label(axes)
    title(axes, "measured / predicted (bands: 10%, 1%)")
    legend(axes, "lower right")


def _boundary(axes: "Axes", run: RunRecord) -> None:
    from matplotlib import colormaps

    assert run.points is not None
    points, labels = np.array(run.points.x, float), np.array(run.points.y)
    reach = 1.25 * np.abs(points).max()
    trajectory = run.trajectory
    chosen = np.unique(np.linspace(0, len(trajectory.w) - 1, 7).round().astype(int))
    lines = [(trajectory.w[k], f"log t = {short(trajectory.log_t[k], 2)}") for k in chosen]
    styles = [
        {"color": colour} for colour in colormaps["viridis_r"](np.linspace(0.1, 0.9, len(lines)))
    ]
    lines.append((run.data.w_hat, "max margin"))
    styles.append({"color": "black", "linestyle": ":"})
    for (w, label), style in zip(lines, styles, strict=True):
        x, y = _direction(w) * 2 * reach
        axes.plot([y, -y], [-x, x], linewidth=1.2, label=label, **style)
    for sign, marker, colour in ((1, "+", "C3"), (-1, "_", "C0")):
        axes.scatter(*points[labels == sign].T, marker=marker, color=colour, zorder=3)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    title(axes, "the boundary turning")
    corners = {"lower left": (-1, -1), "upper left": (-1, 1), "lower right": (1, -1)}
    legend(axes, min(corners, key=lambda name: (points * corners[name] > 0).all(axis=1).sum()))


def _direction(w: list[str]) -> np.ndarray:
    sizes = np.nan_to_num(log10s(entry.lstrip("-") for entry in w), nan=-1e300)
    return np.array([-1 if entry[0] == "-" else 1 for entry in w]) * 10 ** (sizes - sizes.max())
