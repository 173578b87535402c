"""Points that are held out: read as the training data was, and changed by its own statistics."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.integers import Column
from asymptotics.data.loading import DEFAULT_DATASETS, load_dataset
from asymptotics.data.readers.labels import LEFT_OUT
from asymptotics.data.readers.points import read_points
from asymptotics.errors import InputError

SHARED = ("label", "features", "drop", "drop_missing")
"""The options of the training data that apply here too."""


def load_validation(source: Any, training: Dataset, **options: Any) -> Dataset:
    """A class may be missing from it. Weights, scales and offsets are for training alone."""
    try:
        dataset = _matched(source, training, {k: options[k] for k in SHARED if k in options})
    except InputError as error:
        raise InputError(f"--validation: {error}") from None
    if training.standardizing:
        dataset = dataset.standardized_by(training.standardizing)
    dataset = dataset.with_bias() if training.reading.bias else dataset
    return replace(dataset, divisor=Fraction(len(dataset.integers) if training.reading.mean else 1))


def _matched(source: Any, training: Dataset, options: dict[str, Any]) -> Dataset:
    theirs, count = training.reading, len(training.units) - training.reading.bias
    if isinstance(source, str) and source in DEFAULT_DATASETS and theirs.classes is None:
        dataset = load_dataset(source)
    else:
        options |= {
            "folded": theirs.classes is None,
            "classes": theirs.classes,
            "every_class": False,
        }
        options |= {"label": theirs.label} if theirs.weights and theirs.label else {}
        dataset = read_points(source, **options)
        named = _is_named(theirs.features) and _is_named(dataset.reading.features)
        if dataset.reading.format == theirs.format == "LIBSVM":
            dataset = _with_features(dataset, theirs.features)
        elif named and dataset.reading.features != theirs.features:
            options |= {"features": theirs.features, "drop": None}
            dataset = read_points(source, **options)
    strangers = [note for note in dataset.reading.notes if note.startswith(LEFT_OUT)]
    if strangers and not any(note.startswith(LEFT_OUT) for note in theirs.notes):
        raise InputError(f"{training.name} has no class {strangers[0].removeprefix(LEFT_OUT)}")
    if len(dataset.units) != count:
        raise InputError(
            f"{dataset.name} has {len(dataset.units)} features, and {training.name} has {count}"
        )
    return dataset


def _with_features(points: Dataset, names: tuple[str, ...]) -> Dataset:
    """LIBSVM does not say how many features there are. One that it never gives is zero."""
    given = zip(points.integers.columns(), points.units, strict=True)
    columns, none = dict(zip(points.reading.features, given, strict=True)), np.zeros(0, int)
    chosen = (columns.get(name, (Column(none, none), Fraction(1))) for name in names)
    return points.with_columns(chosen).with_reading(features=names)


def _is_named(features: tuple[str, ...]) -> bool:
    return not all(re.fullmatch(r"column \d+", name) for name in features)
