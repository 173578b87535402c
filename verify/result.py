"""What every public function returns."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import mpmath
import numpy as np
from msgspec.structs import replace

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats
from asymptotics.numerics.worker import Worker
from verify.report import pages
from verify.report.blocks import pictures_in
from verify.report.folder import store
from verify.report.latex import render_latex
from verify.report.markdown import Markdown
from verify.report.storage import REPORT, RESULT, check_plot_format, columns_of, report_files
from verify.schema.results import Document, from_json, kind_of, to_json
from verify.schema.runs import RunRecord
from verify.schema.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

WIDTH = 120
"""Of a summary that is not on a terminal."""


class Result:
    """A view of one JSON document, which `result["runs"]` and the like index directly."""

    def __init__(self, document: Document | dict[str, Any], inputs: Sequence[Path] = ()) -> None:
        """`inputs` are the files that it was made from, which `save` never replaces or deletes."""
        self._inputs = inputs
        self._document = from_json(document, "this") if isinstance(document, dict) else document

    def __getitem__(self, key: str) -> Any:
        return deepcopy(self._json[key])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._document == other._document

    def __hash__(self) -> int:
        return hash(kind_of(self._document))

    @property
    def verdict(self) -> Verdict | None:
        """None where nothing was judged, as for a derivation or a plain simulation."""
        return getattr(self._document, "verdict", None)

    def claims(self, run: int = 0) -> Mapping[str, dict[str, Any]]:
        """One run's claims, by id. There are none if nothing was run."""
        found = self._run(run).get("claims", []) if self._json.get("runs") else []
        return {claim["id"]: claim for claim in deepcopy(found)}

    def trajectory(self, run: int = 0, *, exact: bool = False) -> dict[str, Any]:
        """One run's checkpoints: log_t, norm, margin_gap, angle, log_loss, digits and w.

        The arrays hold floats, or with `exact` mpmath numbers, which keep every digit and
        never overflow. A model that is not linear adds theta_norm, min_margin, normalized_margin
        and `parameters`, a dict of such arrays; and if its limit is known, limit_gap and
        limit_angle.
        """
        columns, limit = self._run(run)["trajectory"], self._run(run).get("limit", {})
        columns = columns | {k: limit[k] for k in ("limit_gap", "limit_angle") if limit.get(k)}
        read = np.frompyfunc(_mpf, 1, 1) if exact else lambda texts: texts.astype(float)

        def array(name: str, values: Any) -> Any:
            if name == "parameters":
                return {key: array("", each) for key, each in values.items()}
            return np.array(values) if name == "digits" else read(np.array(values, object))

        return {name: array(name, values) for name, values in columns.items()}

    def frame(self, run: int = 0) -> "DataFrame":
        """One run's checkpoints, with the columns of `trajectory.csv`. It needs pandas."""
        import pandas

        return pandas.DataFrame(columns_of(self._record(run))).apply(pandas.to_numeric)

    @property
    def gamma(self) -> float | None:
        """The max margin from which the first run's gap is measured, if it is known."""
        return _number(self._margin.get("gamma"))

    @property
    def kappa(self) -> float | None:
        """How uneven the dual weights of that max margin are, if they are known."""
        return _number(self._margin.get("kappa"))

    @property
    def w_hat(self) -> Floats | None:
        """The shortest w, in the Euclidean norm, with every margin at least 1."""
        data = self._data
        return np.array(data["w_hat"], float) if data.get("supports") else None

    def figures(self, *, panels: bool = False) -> dict[str, "Figure"]:
        """The report's plots, drawn afresh, by name. With `panels`, each panel alone as well."""
        from verify.report.pictures import figures_of

        return figures_of(pictures_in(pages.report(self._document)), panels)

    def latex(self, *, table: bool = False) -> str:
        """A proposition for a paper. With `table`, the claims or a derivation's steps."""
        return render_latex(pages.latex(self._document, table))

    def to_json(self) -> dict[str, Any]:
        return to_json(self._document)

    def save(
        self, folder: str | os.PathLike[str], *, plot_format: str = "png", panels: bool = False
    ) -> Path:
        """Write the report and the result into a folder, and return the path of `report.md`.

        With `panels`, each panel of a plot is also written alone, at a column's width.
        Nothing is written if an input, or a file that someone else wrote or changed, is in the way.
        """
        return saved(self, Path(folder), plot_format, panels)

    def __repr__(self) -> str:
        return f"<Result of {kind_of(self._document)}{f': {self.verdict}' if self.verdict else ''}>"

    def __str__(self) -> str:
        from verify.report.terminal import render_terminal

        return render_terminal(pages.summary(self._document), WIDTH, plain=True)

    def _repr_markdown_(self) -> str:
        return Markdown(notebook=True).render(pages.summary(self._document))

    @cached_property
    def _json(self) -> dict[str, Any]:
        return self.to_json()

    @property
    def _data(self) -> dict[str, Any]:
        runs = self._json.get("runs")
        return runs[0]["data"] if runs else self._json.get("data") or {}

    @property
    def _margin(self) -> dict[str, Any]:
        """What has γ and κ in the terms of the first run's gap."""
        if not self._json.get("runs"):
            return self._data
        run, training = self._run(0), self._record(0).training
        if training.is_general:
            return run.get("limit") or {}
        if training.norm == "l2":
            return self._data
        own = {} if training.own_norm else run.get("limit") or {}
        return {**own, "gamma": training.gamma_in_norm}

    def _record(self, index: int) -> RunRecord:
        self._run(index)
        return cast(Any, self._document).runs[index]

    def _run(self, index: int) -> dict[str, Any]:
        runs = self._json.get("runs", [])
        if not -len(runs) <= index < len(runs):
            raise IndexError(f"{self!r} has {len(runs)} runs, so there is no run {index}")
        return runs[index]


def document_of(result: Result) -> Document:
    """For the command line; not part of the public API."""
    return result._document


def saved(
    result: Result, folder: Path, plot_format: str, panels: bool, worker: Worker | None = None
) -> Path:
    """For the command line, which may have a worker ready to draw."""
    files = report_files(result._document, check_plot_format(plot_format), panels, worker)
    store(folder, result._document, files, result._inputs)
    return folder / REPORT


def with_command(result: Result, command: str) -> Result:
    """For the command line. A result that is drawn again keeps the command that made it."""
    document = result._document
    return Result(replace(document, command=document.command or command), result._inputs)


def files_among(arguments: Iterable[object]) -> list[Path]:
    """The files that these arguments name, alone or in a list, whatever their options mean."""
    listed = (each if isinstance(each, list | tuple) else [each] for each in arguments)
    names = (name for each in listed for name in each if isinstance(name, str | os.PathLike))
    return [Path(name).resolve() for name in map(os.path.expanduser, names) if os.path.isfile(name)]


def _number(text: str | None) -> float | None:
    return None if text is None else float(text)


def _mpf(text: str | None) -> mpmath.mpf:
    return mpmath.nan if text is None else mpmath.mpf(text, dps=len(text) + 5)


def load_result(path: str | os.PathLike[str]) -> Result:
    """Open a stored `result.json`, or the folder that holds one."""
    file = Path(path, RESULT) if os.path.isdir(path) else Path(path)
    try:
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not JSON: {error}") from None
    return Result(from_json(document, str(file)), files_among([file]))
