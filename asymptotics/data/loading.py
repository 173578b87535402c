"""From a built-in name, a path, arrays or a data frame to a `Dataset`."""

from dataclasses import replace
from typing import Any

from asymptotics.data.dataset import Dataset, Reading
from asymptotics.data.readers.points import (
    Classes,
    Column,
    Columns,
    File,
    NoSuchFile,
    Points,
    read_points,
)
from asymptotics.errors import InputError

# name: (folded rows, start)
_EXAMPLES: dict[str, tuple[list[list[float]], list[float]]] = {
    "two-point": ([[1, 0], [0, 2]], [1, 1]),
    "one-point": ([[1, 0]], [1, 1]),
    "generic": ([[1, 0.2, 0], [0.1, 1.5, 0], [2, 1.5, 0.7], [1.5, 0.9, -0.3]], [1, 1, 0.5]),
}
DEFAULT_DATASETS = tuple(_EXAMPLES)
BUILT_IN = (*DEFAULT_DATASETS, "iris")


def load_dataset(
    source: Any,
    *,
    label: Column = None,
    classes: Classes = None,
    bias: bool = False,
    standardize: bool = False,
    folded: bool = False,
    features: Columns = None,
    drop: Columns = None,
    drop_missing: bool = False,
    weights: Column = None,
    sample_weight: Any = None,
    label_file: File | None = None,
) -> Dataset:
    """Load a built-in name, a path, a pair (X, y), one array, a data frame or a `Dataset`.

    A column is given by its name, or its number from 1. `classes` is "A,B" or a pair, A as +1.
    """
    if isinstance(source, str) and source in _EXAMPLES:
        rows, start = _EXAMPLES[source]
        example = Dataset.from_rows(rows, source, start)
        source = replace(example, reading=Reading(source, "built-in"))
    if (folded or isinstance(source, Dataset)) and (label is not None or classes is not None):
        subject = source.name if isinstance(source, Dataset) else "--folded data"
        raise InputError(f"{subject} has no label column, so --label and --classes do not apply")
    columns: dict[str, Any] = {
        "features": features,
        "drop": drop,
        "weights": weights,
        "label_file": label_file,
    }
    if isinstance(source, Dataset):
        if given := [name for name, value in columns.items() if value is not None]:
            option = given[0].replace("_", "-")
            raise InputError(
                f"{source.name} is not read from a table, so --{option} does not apply"
            )
        dataset = source
    else:
        try:
            points = read_points(
                source,
                label=label,
                classes=classes,
                folded=folded,
                drop_missing=drop_missing,
                sample_weight=sample_weight,
                **columns,
            )
        except NoSuchFile as error:
            raise InputError(f"{error} (the built-in datasets are {', '.join(BUILT_IN)})") from None
        dataset = _folded(points)
    if standardize:
        dataset = dataset.standardized()
    return dataset.with_bias() if bias else dataset


def _folded(points: Points) -> Dataset:
    """The first class is +1, and the second -1."""
    if len(points.reading.classes or ()) > 2:
        raise InputError(f"{points.name}: choose two classes with --classes A,B")
    signs = None if points.labels is None else 1 - 2 * points.labels
    integers = points.integers if signs is None else points.integers * signs[:, None]
    reading = replace(points.reading, weights=None)  # a Dataset holds no weights
    return Dataset(points.name, integers, points.units, points.row_numbers, signs, reading=reading)
