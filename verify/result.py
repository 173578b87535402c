"""What every public function returns."""

import json
import os
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mpmath
import numpy as np

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array
from verify.report.blocks import Block, Json, Picture, walk
from verify.report.latex import render_latex
from verify.report.markdown import Markdown
from verify.report.pages import kinds, page_for
from verify.report.pictures import check_plot_format, figure_of
from verify.report.storage import RESULT, report_files, store, trajectory_csv
from verify.schema.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCHEMA = 1


@dataclass(frozen=True, repr=False)
class Result:
    """A view of one JSON document, which `result["runs"]` and the like index directly."""

    _document: Json = field(hash=False)

    def __getitem__(self, key: str) -> Any:
        return deepcopy(self._document[key])

    @property
    def verdict(self) -> Verdict | None:
        """None where nothing was judged, as for a derivation or a plain simulation."""
        verdict = self._document.get("verdict")
        return verdict and Verdict(verdict)

    def claims(self, run: int = 0) -> Mapping[str, Json]:
        """One run's claims, by id."""
        return {claim["id"]: claim for claim in deepcopy(self._run(run).get("claims", []))}

    def trajectory(self, run: int = 0, *, exact: bool = False) -> dict[str, Array]:
        """One run's checkpoints: log_t, norm, margin_gap, angle, log_loss, digits and w.

        The arrays hold floats, or with `exact` mpmath numbers, which keep every digit and
        never overflow.
        """
        columns = self._run(run)["trajectory"]
        read = np.frompyfunc(_mpf, 1, 1) if exact else lambda texts: texts.astype(float)
        return {
            name: np.array(values) if name == "digits" else read(np.array(values, object))
            for name, values in columns.items()
        }

    def figures(self) -> dict[str, "Figure"]:
        """The report's plots, drawn afresh, by name."""
        pictures = (block for block in walk(self._blocks("report")) if isinstance(block, Picture))
        return {picture.name: figure_of(picture) for picture in pictures}

    def latex(self) -> str:
        """The table of claims, or for a derivation its steps, ready for a paper."""
        part = "latex" if hasattr(page_for(self._document["kind"]), "latex") else "summary"
        return render_latex(self._blocks(part))

    def to_json(self) -> Json:
        return deepcopy(self._document)

    def save(self, folder: str | os.PathLike[str], *, plot_format: str = "png") -> Path:
        """Write the report and the result into a folder, and return the path of `report.md`."""
        document, page = self._document, page_for(self._document["kind"])
        files = report_files(self._blocks("report"), check_plot_format(plot_format))
        if document.get("runs"):
            files["trajectory.csv"] = trajectory_csv(document["runs"])
        if hasattr(page, "attachments"):
            files |= page.attachments(document)
        store(Path(folder), document, files)
        return Path(folder, "report.md")

    def __repr__(self) -> str:
        verdict = f": {self.verdict}" if self.verdict else ""
        return f"<Result of {self._document['kind']}{verdict}>"

    def _repr_markdown_(self) -> str:
        return Markdown(notebook=True).render(self._blocks("summary"))

    def _blocks(self, part: str) -> list[Block]:
        return getattr(page_for(self._document["kind"]), part)(self._document)

    def _run(self, index: int) -> Json:
        return self._document.get("runs", [])[index]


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
    if not isinstance(document, dict) or "schema" not in document:
        raise InputError(f"{file} is not a result of verify")
    if document["schema"] != SCHEMA or document.get("kind") not in kinds():
        raise InputError(f"{file} is not in a format that this version knows (schema {SCHEMA})")
    document.pop("files", None)
    result = Result(document)
    try:
        Markdown().render(result._blocks("report"))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{file} is damaged: {type(error).__name__} {error}") from None
    return result
