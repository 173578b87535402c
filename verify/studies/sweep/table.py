"""A sweep's dataset as a table: what a job runs on, what is shrunk, and what is written out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.numerics.precision import decimal
from verify.schema.base import csv_text

ExactRows: TypeAlias = tuple[tuple[Fraction, ...], ...]
Options: TypeAlias = tuple[tuple[str, Any], ...]
"""Keywords of `load_dataset` that say how the points enter the loss."""

WEIGHT = "weight"


@dataclass(frozen=True)
class PointTable:
    """With `labels` the rows are points, of the classes 0, 1, ...; without, they are folded."""

    rows: ExactRows
    labels: tuple[int, ...] | None = None
    weights: tuple[Fraction, ...] | None = None
    options: Options = ()

    def take(self, indices: Sequence[int]) -> "PointTable":
        def part(values: Any) -> Any:
            return values and tuple(values[k] for k in indices)

        return PointTable(part(self.rows), part(self.labels), part(self.weights), self.options)

    def with_rows(self, rows: Iterable[Iterable[Fraction]]) -> "PointTable":
        return replace(self, rows=tuple(map(tuple, rows)))

    def dataset(self) -> Dataset:
        options = dict(self.options)
        if self.labels is None:
            folded = replace(Dataset.from_rows(self.rows), weights=self.weights)
            return load_dataset(folded, **options)
        points = np.array([list(map(written, row)) for row in self.rows]), self.labels
        return load_dataset(points, classes=self._classes, sample_weight=self.weights, **options)

    def csv(self) -> str:
        """Folded rows are given labels that alternate, so that the file has both classes."""
        signs = cycle((1, -1) if self.labels is None else (1,))
        header, lines = [f"x{j + 1}" for j in range(len(self.rows[0]))], []
        for k, (row, sign) in enumerate(zip(self.rows, signs, strict=False)):
            weight = [written(self.weights[k])] if self.weights else []
            label = sign if self.labels is None else self.labels[k]
            lines.append([*(written(sign * x) for x in row), *weight, label])
        return csv_text([*header, *([WEIGHT] if self.weights else []), "label"], lines)

    @property
    def file_options(self) -> dict[str, Any]:
        """Those with which `csv` is read as this dataset."""
        columns = {"classes": self._classes, "weights": self.weights and WEIGHT}
        return {name: value for name, value in columns.items() if value} | dict(self.options)

    @property
    def _classes(self) -> str | None:
        return ",".join(map(str, sorted(set(self.labels)))) if self.labels else None


def written(entry: Fraction) -> str:
    return str(entry) if entry.denominator == 1 else decimal(entry, 20)
