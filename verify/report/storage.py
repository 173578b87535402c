"""What goes in a report's folder."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from asymptotics.errors import InputError
from asymptotics.formula.arrays.names import entry_name
from asymptotics.numerics.worker import Worker, run_in_worker
from verify.report import pages
from verify.report.blocks import Block, Page, Picture, file_name, pictures_in, walk
from verify.report.markdown import Markdown
from verify.schema.base import csv_text, one_line
from verify.schema.proofs import CERTIFICATE
from verify.schema.results import Document
from verify.schema.runs import MODEL_NUMBERS, RunRecord

RESULT, REPORT, TRAJECTORY = "result.json", "report.md", "trajectory.csv"
_COLUMNS = ("log_t", "norm", "margin_gap", "angle", "log_loss", "digits")
PLOT_FORMATS = ("png", "svg", "pdf")

_RUN = "run-[1-9][0-9]*"
_PLOTS = {
    **dict.fromkeys(("tail", "loss", "simulate"), (f"{_RUN}(-norms|-plane)?", "scales")),
    "log": ("log",),
    "compare": ("comparison",),
    "sweep": ("shares", "counterexample(-norms|-plane)?"),
}
"""By command, patterns for the names of its pictures. A command that has some has runs too."""
_OTHERS = {"compare": (rf"{_RUN}\.md",), "sweep": (r"jobs\.csv", r"counterexample\.csv")}


def check_plot_format(name: str) -> str:
    if name not in PLOT_FORMATS:
        raise InputError(f"--plot-format is one of {', '.join(PLOT_FORMATS)}, not {name!r}")
    return name


def possible_names(
    command: str,
    plot_format: str,
    *,
    panels: bool = False,
    prove: bool = False,
    items: Iterable[str] = (),
    datasets: Iterable[str] = (),
) -> re.Pattern[str]:
    """Of the files that a command may write, for use before its result is known.

    `items` and `datasets` are those of the paper.
    """
    names = [RESULT, REPORT, *map(file_name, datasets)]
    if command in _PLOTS:
        names.append(TRAJECTORY)
    if prove:
        names.append(CERTIFICATE)
    panel = "(-[a-z]+)?" if panels else ""
    return re.compile(
        "|".join(
            [
                *map(re.escape, names),
                *_OTHERS.get(command, ()),
                *(rf"{plot}{panel}\.{plot_format}" for plot in _PLOTS.get(command, ())),
                *(rf"{re.escape(file_name(item))}(\.md|(-.+)?\.{plot_format})" for item in items),
            ]
        )
    )


def report_files(
    document: Document, plot_format: str, panels: bool = False, worker: Worker | None = None
) -> dict[str, bytes]:
    """All but `result.json`, by name. A `worker` draws the pictures, and then ends."""
    blocks = pages.report(document)
    pictures = pictures_in(blocks)
    draw = partial(plot_files, pictures, plot_format, panels)
    limits: dict[str, Any] = {"seconds": math.inf, "memory": math.inf, "reuse": False}
    plots = run_in_worker(draw, worker=worker, **limits) if worker and pictures else draw()
    return page_files(blocks, plot_format) | plots | data_files(document)


def page_files(blocks: Sequence[Block], plot_format: str) -> dict[str, bytes]:
    further = {f"{page.name}.md": page.blocks for page in walk(blocks) if isinstance(page, Page)}
    render = Markdown(plot_format).render
    return {name: render(page).encode() for name, page in {REPORT: blocks, **further}.items()}


def plot_files(pictures: Sequence[Picture], plot_format: str, panels: bool) -> dict[str, bytes]:
    from verify.report.pictures import encoded, figures_of

    figures = figures_of(pictures, panels).items()
    return {f"{name}.{plot_format}": encoded(figure, plot_format) for name, figure in figures}


def data_files(document: Document) -> dict[str, bytes]:
    """Those that programs read. Their bytes follow from the result, in every release."""
    runs = getattr(document, "runs", None)
    return ({TRAJECTORY: trajectory_csv(runs)} if runs else {}) | pages.attachments(document)


def trajectory_csv(runs: Sequence[RunRecord]) -> bytes:
    """Every run's checkpoints in one table; `run` counts from 1."""
    tables = [columns_of(run) for run in runs]
    header, rows = list(dict.fromkeys(key for table in tables for key in table)), []
    for number, (run, table) in enumerate(zip(runs, tables, strict=True), start=1):
        name = one_line(run.data.name)
        name = f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name  # not a formula
        columns = (table.get(key, [None] * len(run.trajectory.log_t)) for key in header)
        rows += [[number, name, *row] for row in zip(*columns, strict=True)]
    return csv_text(["run", "data", *header], rows).encode()


def columns_of(run: RunRecord) -> dict[str, Sequence[object]]:
    path, model = run.trajectory, run.training.model
    columns = {key: getattr(path, key) for key in (*_COLUMNS, *(MODEL_NUMBERS if model else ()))}
    if run.limit and run.limit.gamma:
        columns |= {"limit_gap": run.limit.limit_gap, "limit_angle": run.limit.limit_angle}
    for j in range(run.data.d if model is None or model.has_predictor else 0):
        columns[f"w_{j + 1}"] = [w[j] for w in path.w]
    for name, shape in model.shapes.items() if model else ():
        values = np.array((path.parameters or {})[name], object).reshape(-1, *shape)
        for index in np.ndindex(*shape):
            columns[entry_name(name, index)] = values[:, *index].tolist()
    return columns
