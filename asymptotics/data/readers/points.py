"""From a path, arrays or a data frame to points with their labels and weights."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.dataset import Dataset, Reading
from asymptotics.data.readers.advice import identifier_notes, other_label_notes, refuse_text_columns
from asymptotics.data.readers.arrays import read_arrays, read_frame, read_npz
from asymptotics.data.readers.cells import decimal_mark, read_column
from asymptotics.data.readers.columns import Column, Columns, Roles, assign_roles
from asymptotics.data.readers.delimited import read_delimited
from asymptotics.data.readers.labels import is_all, keep_classes, named_classes, read_labels
from asymptotics.data.readers.libsvm import is_libsvm, read_libsvm
from asymptotics.data.readers.missing import drop_missing_rows
from asymptotics.data.readers.table import MAX_BYTES, TextTable, too_large
from asymptotics.data.readers.weights import column_weights, drop_zero_weights, sample_weights
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

Classes: TypeAlias = str | Sequence[Any] | None
File: TypeAlias = str | os.PathLike[str]

_IRIS = Path(__file__).parents[1] / "files" / "iris.csv"
_NOT_TEXT = "not UTF-8 text; save it as CSV UTF-8, or as .npz with arrays X and y"


class NoSuchFile(InputError):
    """The source names no file, so it may be a misspelt built-in name."""


@dataclass(frozen=True, eq=False)
class Points:
    """Entry (n, j) is `integers[n, j] * units[j]`, with no sign from the label.

    `labels` holds indices into `reading.classes`, and is None for folded data. `weights` are
    positive, and None if none were given.
    """

    name: str
    integers: Array = field(repr=False)
    units: tuple[Fraction, ...] = field(repr=False)
    row_numbers: Sequence[int] = field(repr=False)
    labels: Array | None = field(repr=False)
    weights: tuple[Fraction, ...] | None = field(repr=False)
    reading: Reading = field(repr=False)


def read_points(
    source: Any,
    *,
    label: Column = None,
    classes: Classes = None,
    folded: bool = False,
    features: Columns = None,
    drop: Columns = None,
    drop_missing: bool = False,
    weights: Column = None,
    sample_weight: Any = None,
    label_file: File | None = None,
) -> Points:
    """Read "iris", a path, a pair (X, y), one array or a data frame."""
    on_disk = isinstance(source, str | os.PathLike)
    origin = os.fspath(source) if on_disk else "data"
    try:
        if weights is not None and sample_weight is not None:
            raise InputError("give --weights or sample_weight, not both")
        table = _file(source, folded or weights is not None) if on_disk else _in_memory(source)
        if folded and table.label is not None:
            raise InputError("it has labels, so --folded does not apply")
        roles = assign_roles(
            table, labelled=not folded, label=label, features=features, drop=drop, weights=weights
        )
        points = _assemble(table, roles, Path(origin).stem, classes, drop_missing, sample_weight)
    except InputError as error:
        shown = origin if origin.isprintable() and origin else repr(origin)
        raise type(error)(f"{shown}: {error}") from None
    return replace(points, reading=replace(points.reading, source=origin if on_disk else None))


def _file(source: str | os.PathLike[str], folded: bool) -> TextTable:
    name = _IRIS if source == "iris" else os.path.expanduser(source)
    if not os.path.exists(name):
        raise NoSuchFile("no such file")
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


def _assemble(
    table: TextTable,
    roles: Roles,
    name: str,
    classes: Classes,
    drop_missing: bool,
    sample_weight: Any,
) -> Points:
    """Rows are left out first, so the result is that of a file without them."""
    weight_of_row = None if sample_weight is None else sample_weights(sample_weight, table)
    named = named_classes(classes)
    table = table.noted(*roles.notes)
    if roles.label_by_position:
        table = table.noted(*other_label_notes(table, roles, named))
    if roles.label is not None and named:
        table = keep_classes(table, roles.label, named)
    refuse_text_columns(table, roles)
    if drop_missing:
        table = drop_missing_rows(table, roles.numeric, roles.label, named)
    mark, notes = decimal_mark(table, roles.numeric)
    weights = None
    if roles.weights is not None:
        table, weights = drop_zero_weights(table, column_weights(table, roles.weights, mark))
    elif weight_of_row is not None:
        table, weights = drop_zero_weights(table, [weight_of_row[n] for n in table.row_numbers])
    labels, names = None, None
    if roles.label is not None:
        labels, names, label_notes = read_labels(table, roles.label, named, is_all(classes))
        table = table.noted(*label_notes)
    values = Dataset.from_columns((read_column(table, j, mark) for j in roles.features), name)
    if not roles.features_named:
        table = table.noted(*identifier_notes(table, roles.features, values))
    reading = Reading(
        format=table.format,
        features=tuple(map(table.name, roles.features)),
        label=None if roles.label is None else table.name(roles.label),
        classes=names,
        dropped_columns=tuple(map(table.name, roles.dropped)),
        notes=(*table.notes, *notes),
        weights=None if roles.weights is None else table.name(roles.weights),
    )
    return Points(name, values.integers, values.units, table.row_numbers, labels, weights, reading)
