"""Labelled points, the options that say how they enter the loss, and the rows that result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

CLASS_NAMES = "abcde"


@dataclass(frozen=True)
class Rows:
    """The loss is Σ cₙ·ℓ(xₙ·w + ιₙ), except that softmax joins the rows of each point."""

    x: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    owners: np.ndarray
    """The point that each row comes from."""

    def take(self, which: np.ndarray) -> "Rows":
        return Rows(self.x[which], self.weights[which], self.offsets[which], self.owners[which])


@dataclass(frozen=True)
class Points:
    """Classes are numbered from 0, and the fields named `class_` have an entry for each."""

    values: np.ndarray
    labels: Sequence[int]
    sample_weight: Sequence[Fraction] | None = None
    class_weight: Sequence[Fraction] | str | None = None
    class_scale: Sequence[Fraction] | None = None
    class_offset: Sequence[Fraction] | None = None
    mean: bool = False

    @property
    def classes(self) -> int:
        return max(self.labels) + 1

    def with_point(self, value: np.ndarray, label: int) -> "Points":
        """Before any weights are given."""
        return replace(self, values=np.vstack([self.values, value]), labels=[*self.labels, label])

    def weights(self) -> np.ndarray:
        """Of each point. "balanced" gives every class the same total, and keeps the sum."""
        labels = np.array(self.labels)
        own = np.array(self.sample_weight or [1] * len(labels), float)
        if self.class_weight == "balanced":
            own = own * own.sum() / (self.classes * np.bincount(labels, own)[labels])
        elif self.class_weight:
            own = own * np.array(self.class_weight, float)[labels]
        return own / own.sum() if self.mean else own

    def rows(self) -> Rows:
        """Of two classes, the first is +1. More give (e_y − e_k) ⊗ x for each rival class k."""
        unit = np.eye(self.classes) if self.classes > 2 else np.array([[0.5], [-0.5]])
        scales = self.class_scale or [1] * self.classes
        pairs = [(n, y, k) for n, y in enumerate(self.labels) for k in range(len(unit)) if k != y]
        x = [
            np.kron(unit[y] - unit[k], (self.values[n] * scales[y]).astype(float))
            for n, y, k in pairs
        ]
        owners, labels, _ = np.array(pairs).T
        offsets = np.array(self.class_offset or [0] * self.classes, float)
        return Rows(np.array(x), self.weights()[owners], offsets[labels], owners)

    def names(self) -> list[str]:
        return [CLASS_NAMES[label] for label in self.labels]

    def options(self) -> dict[str, Any]:
        """Those of `verify.check_tail`. "all" is used where the classes come in order."""
        in_order = list(dict.fromkeys(self.labels)) == list(range(self.classes))
        named = ",".join(CLASS_NAMES[: self.classes])
        return {
            "classes": "all" if self.classes > 2 and in_order else named,
            "sample_weight": self.sample_weight,
            "class_weight": _by_class(self.class_weight),
            "class_scale": _by_class(self.class_scale),
            "class_offset": _by_class(self.class_offset),
            "mean": self.mean or None,
        }


def _by_class(values: Sequence[Fraction] | str | None) -> str | None:
    if values is None or isinstance(values, str):
        return values
    return ",".join(f"{name}={value}" for name, value in zip(CLASS_NAMES, values, strict=False))
