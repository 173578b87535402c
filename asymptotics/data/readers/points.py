"""From a path, arrays or a data frame to points with their labels and weights."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset, Reading
from asymptotics.data.readers.advice import (
    header_notes,
    identifier_notes,
    other_label_notes,
    refuse_text_columns,
)
from asymptotics.data.readers.arrays import read_arrays, read_frame, read_named_arrays
from asymptotics.data.readers.cells import decimal_mark, read_column
from asymptotics.data.readers.columns import Column, Roles, TableOptions, assign_roles
from asymptotics.data.readers.files import (
    labels_beside,
    read_file,
    shown,
    unpacked_name,
    with_labels,
)
from asymptotics.data.readers.labels import (
    is_all,
    keep_classes,
    lost_class_notes,
    named_classes,
    read_labels,
)
from asymptotics.data.readers.rows import (
    column_weights,
    drop_missing_rows,
    drop_zero_weights,
    sample_weights,
)
from asymptotics.data.readers.table import TextTable, check_size
from asymptotics.data.rows import Pairs
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

PACKAGED = {name: Path(__file__).parents[1] / "files" / f"{name}.csv" for name in ("iris", "xor")}


def read_points(source: Any, **given: Any) -> Dataset:
    """Read a packaged file by its name, a path, a pair (X, y), one array or a data frame, with
    these `TableOptions`."""
    options, on_disk = TableOptions(**given), isinstance(source, str | os.PathLike)
    origin = os.fspath(source) if on_disk else "data"
    try:
        if options.weights is not None and options.sample_weight is not None:
            raise InputError("give --weights or sample_weight, not both")
        table, label = _table(source, options)
        roles = assign_roles(table, replace(options, label=label))
        dataset = _assemble(table, roles, unpacked_name(origin).stem, options)
    except InputError as error:
        raise type(error)(f"{shown(origin)}: {error}") from None
    return dataset.with_reading(source=origin if on_disk else None)


def _table(source: Any, options: TableOptions) -> tuple[TextTable, Column]:
    """The table with its labels, if they are apart, and the column still to be found in it."""
    folded, label, label_file = options.folded, options.label, options.label_file
    if folded and label_file is not None:
        raise InputError("--folded data has no labels, so --label-file does not apply")
    if isinstance(source, str | os.PathLike):
        label_last = not folded and options.weights is None and label_file is None
        table = read_file(
            PACKAGED.get(source, source) if isinstance(source, str) else source, label_last
        )
        if table.format == "IDX" and label_file is None and not folded:
            label_file = labels_beside(source)
    else:
        table = _in_memory(source)
    if folded and table.label is not None:
        raise InputError("it has labels, so --folded does not apply")
    return (table, label) if label_file is None else (with_labels(table, label_file, label), None)


def _in_memory(source: Any) -> TextTable:
    if hasattr(source, "columns"):
        return read_frame(source)
    if hasattr(source, "data") and hasattr(source, "target"):
        return read_named_arrays(source)
    # A pair of rows is not (X, y): X is the one whose own entries are rows.
    if isinstance(source, tuple | list) and len(source) == 2:
        first = source[0]
        if len(getattr(first, "shape", ())) == 2 or (
            isinstance(first, tuple | list) and first and np.iterable(first[0])
        ):
            return read_arrays(*source)
    return read_arrays(source, None)


def _assemble(table: TextTable, roles: Roles, name: str, options: TableOptions) -> Dataset:
    """Rows are left out first, so the result is that of a file without them."""
    sample_weight, every_class = options.sample_weight, options.every_class
    weight_of_row = None if sample_weight is None else sample_weights(sample_weight, table)
    named = named_classes(options.classes)
    table = table.noted(*roles.notes)
    if roles.label_by_position:
        table = table.noted(*other_label_notes(table, roles, named))
    if roles.label is not None and named:
        table = keep_classes(table, roles.label, named, every_class)
    elif roles.label is not None:
        table = table.noted(*header_notes(table, roles.label))
    if table.format == "IDX":
        check_size(len(table.row_numbers), len(roles.features), "; --classes A,B keeps fewer rows")
    refuse_text_columns(table, roles)
    whole = table
    if options.drop_missing:
        table = drop_missing_rows(table, roles.numeric, roles.label, named)
    mark, notes = decimal_mark(table, roles.numeric)
    weights = None
    if roles.weights is not None:
        table, weights = drop_zero_weights(table, column_weights(table, roles.weights, mark))
    elif weight_of_row is not None:
        table, weights = drop_zero_weights(table, [weight_of_row[n] for n in table.row_numbers])
    labels, names = None, None
    if roles.label is not None:
        labels, names, label_notes = read_labels(
            table, roles.label, named, is_all(options.classes), every_class
        )
        table = table.noted(*lost_class_notes(whole, table, roles.label), *label_notes)
    columns = (read_column(table, j, mark) for j in roles.features)
    values = Dataset.from_columns(columns, len(table.row_numbers), name)
    if options.features is None:
        table = table.noted(*identifier_notes(table, roles.features, values))
    reading = Reading(
        format=table.format,
        features=tuple(map(table.name, roles.features)),
        label=None if roles.label is None else table.name(roles.label),
        classes=names,
        dropped_columns=tuple(map(table.name, roles.dropped)),
        notes=(*table.notes, *notes),
        weights=None if roles.weights is None else table.name(roles.weights),
        sample_weight=weights is not None,
    )
    points = replace(values, row_numbers=table.row_numbers, weights=weights, reading=reading)
    return points if labels is None else _folded(points, labels)


def _folded(points: Dataset, labels: Array) -> Dataset:
    """`labels` are indices into the classes. Of two, the first is +1 and the second -1."""
    if (count := len(points.reading.classes or ())) > 2:
        return replace(points, pairs=Pairs.of(labels, count))
    signs = 1 - 2 * labels
    return replace(points, integers=points.integers.with_rows_times(signs), labels=signs)
