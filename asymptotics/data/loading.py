"""From a built-in name, a path, arrays or a data frame to a `Dataset`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset, Reading
from asymptotics.data.readers.arrays import read_arrays, read_frame, read_npz
from asymptotics.data.readers.cells import decimal_mark, read_column
from asymptotics.data.readers.columns import feature_columns, label_column, read_labels
from asymptotics.data.readers.delimited import read_delimited
from asymptotics.data.readers.libsvm import is_libsvm, read_libsvm
from asymptotics.data.readers.table import MAX_BYTES, TextTable, too_large
from asymptotics.errors import InputError

Label = str | int | None
Classes = str | Sequence[Any] | None

# name: (folded rows, start)
_EXAMPLES: dict[str, tuple[list[list[float]], list[float]]] = {
    "two-point": ([[1, 0], [0, 2]], [1, 1]),
    "one-point": ([[1, 0]], [1, 1]),
    "generic": ([[1, 0.2, 0], [0.1, 1.5, 0], [2, 1.5, 0.7], [1.5, 0.9, -0.3]], [1, 1, 0.5]),
}
DEFAULT_DATASETS = tuple(_EXAMPLES)
BUILT_IN = (*DEFAULT_DATASETS, "iris")
_IRIS = Path(__file__).parent / "files" / "iris.csv"
_NOT_TEXT = "not UTF-8 text; save it as CSV UTF-8, or as .npz with arrays X and y"


def load_dataset(
    source: Any,
    *,
    label: Label = None,
    classes: Classes = None,
    bias: bool = False,
    standardize: bool = False,
    folded: bool = False,
) -> Dataset:
    """Load a built-in name, a path, a pair (X, y), one array, a data frame or a `Dataset`.

    `label` is a column's name, or its number from 1. `classes` is "A,B" or a pair, A as +1.
    """
    if isinstance(source, str) and source in _EXAMPLES:
        rows, start = _EXAMPLES[source]
        example = Dataset.from_rows(rows, source, start)
        source = replace(example, reading=Reading(source, "built-in"))
    if (folded or isinstance(source, Dataset)) and (label is not None or classes is not None):
        subject = source.name if isinstance(source, Dataset) else "--folded data"
        raise InputError(f"{subject} has no label column, so --label and --classes do not apply")
    dataset = source if isinstance(source, Dataset) else _read(source, label, classes, folded)
    if standardize:
        dataset = dataset.standardized()
    return dataset.with_bias() if bias else dataset


def _read(source: Any, label: Label, classes: Classes, folded: bool) -> Dataset:
    on_disk = isinstance(source, str | os.PathLike)
    origin = os.fspath(source) if on_disk else "data"
    try:
        table = _file(source, folded) if on_disk else _in_memory(source)
        dataset = _assemble(table, Path(origin).stem, label, classes, folded)
    except InputError as error:
        shown = origin if origin.isprintable() and origin else repr(origin)
        raise InputError(f"{shown}: {error}") from None
    return replace(dataset, reading=replace(dataset.reading, source=origin if on_disk else None))


def _file(source: str | os.PathLike[str], folded: bool) -> TextTable:
    name = _IRIS if source == "iris" else os.path.expanduser(source)
    if not os.path.exists(name):
        raise InputError(f"no such file (the built-in datasets are {', '.join(BUILT_IN)})")
    path = Path(name)
    try:
        if not path.is_file():
            raise InputError("not a regular file")
        if path.stat().st_size > MAX_BYTES:
            raise too_large(f"{path.stat().st_size / 1e6:,.0f} MB")
        if path.suffix.lower() == ".npz":
            return read_npz(path)
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(_NOT_TEXT) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return read_libsvm(text) if is_libsvm(text) else read_delimited(text, folded)


def _in_memory(source: Any) -> TextTable:
    if hasattr(source, "columns"):
        return read_frame(source)
    # A pair of rows is not (X, y): X is the one whose own entries are rows.
    if isinstance(source, tuple | list) and len(source) == 2:
        first = source[0]
        if len(getattr(first, "shape", ())) == 2 or (
            isinstance(first, tuple | list) and first and np.iterable(first[0])
        ):
            return read_arrays(*source)
    return read_arrays(source, None)


def _assemble(table: TextTable, name: str, label: Label, classes: Classes, folded: bool) -> Dataset:
    if folded and table.label is not None:
        raise InputError("it has labels, so --folded does not apply")
    target = None if folded else label_column(table, label)
    features, dropped, notes = feature_columns(table, target)
    signs, pair = None, None
    if target is not None:
        signs, pair = read_labels(table, target, classes)
        table, signs = table.rows(np.flatnonzero(signs).tolist()), signs[signs != 0]
    mark, mark_notes = decimal_mark(table, features)
    dataset = Dataset.from_columns((read_column(table, j, mark) for j in features), name)
    reading = Reading(
        format=table.format,
        features=tuple(map(table.name, features)),
        label=None if target is None else table.name(target),
        classes=pair,
        dropped_columns=tuple(map(table.name, dropped)),
        notes=(*table.notes, *notes, *mark_notes),
    )
    integers = dataset.integers if signs is None else dataset.integers * signs[:, None]
    return replace(
        dataset, integers=integers, labels=signs, row_numbers=table.row_numbers, reading=reading
    )
