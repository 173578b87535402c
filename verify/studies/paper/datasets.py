"""The datasets that are not built in. A report has each beside it as a CSV file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.numerics.precision import Floats
from asymptotics.predict.references.geometry import solve_geometry
from verify.schema.base import csv_text
from verify.schema.studies import CurveRecord
from verify.studies.paper.evidence import Evidence, Panel


@dataclass(frozen=True)
class DataFile:
    """Points as decimal text, so that the file and the run hold the very same numbers."""

    name: str
    points: tuple[tuple[str, ...], ...]
    labels: tuple[int, ...]
    """±1 for two classes."""

    @classmethod
    def of(cls, name: str, points: Floats | Sequence[Sequence[float]], y: Iterable[int]) -> Self:
        """With the points rounded to four decimals."""
        rows = np.round(points, 4) + 0.0
        return cls(name, tuple(tuple(f"{x:.10g}" for x in row) for row in rows), tuple(map(int, y)))

    @classmethod
    def of_rows(cls, name: str, rows: Floats | Sequence[Sequence[float]]) -> Self:
        """From rows that carry their labels. Every second one is negated and labelled −1."""
        signs = np.resize([1, -1], len(rows))
        return cls.of(name, np.array(rows) * signs[:, None], signs)

    @property
    def classes(self) -> str | None:
        """What `--classes` must say."""
        return "all" if len(set(self.labels)) > 2 else None

    @property
    def is_folded(self) -> bool:
        """Whether every label is +1, and so is left out."""
        return set(self.labels) == {1}

    @property
    def file(self) -> str:
        return f"{self.name}.csv"

    @property
    def floats(self) -> Floats:
        return np.array(self.points, float)

    def text(self) -> str:
        header = [f"x{j + 1}" for j in range(len(self.points[0]))]
        if self.is_folded:
            return csv_text(header, self.points)
        return csv_text([*header, "label"], np.column_stack([self.points, self.labels]))

    def dataset(self) -> Dataset:
        source = self.floats if self.is_folded else (self.floats, np.array(self.labels))
        dataset = load_dataset(source, classes=self.classes, folded=self.is_folded)
        return replace(dataset, name=self.name)

    def scatter(self) -> Evidence:
        """The two classes of a planar dataset, and the max-margin boundary."""
        points, labels = np.array(self.points), np.array(self.labels)
        a, b = map(float, solve_geometry(self.dataset()).w_exact)
        ends = np.outer([-1, 1], [b, -a]) * np.abs(self.floats).max() / np.hypot(a, b)
        drawn: list[Any] = [
            ("class +1", points[labels == 1], "+"),
            ("class −1", points[labels == -1], "x"),
            ("max margin", np.char.mod("%.4g", ends), ":"),
        ]
        curves = (CurveRecord(label, style, *xy.T.tolist()) for label, xy, style in drawn)
        return Evidence(curves=[(Panel("the data", "plane"), each) for each in curves])


def iris_points(name: str, flowers: Iterable[int], columns: Iterable[int]) -> DataFile:
    """Some of iris, by indices from 0. Of two species, the first is +1."""
    iris, chosen = load_dataset("iris", classes="all"), list(flowers)
    species = iris.class_indices[chosen]
    labels = species if len(set(species)) > 2 else np.where(species == species.min(), 1, -1)
    return DataFile.of(name, iris.points[np.ix_(chosen, list(columns))], labels)
