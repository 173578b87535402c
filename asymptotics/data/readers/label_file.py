"""Labels in a file of their own, which are matched to the rows by position."""

import os
from dataclasses import replace
from pathlib import Path

from asymptotics.data.readers.columns import Column, find_column
from asymptotics.data.readers.compression import COMPRESSIONS
from asymptotics.data.readers.delimited import read_text_columns
from asymptotics.data.readers.files import File, file_content, shown, unpacked_name
from asymptotics.data.readers.idx import sibling_labels
from asymptotics.data.readers.table import TextTable, counted, quoted
from asymptotics.errors import InputError


def labels_beside(images: File) -> Path:
    """The labels of an IDX file of images, compressed or not."""
    own = unpacked_name(images)
    name = sibling_labels(own)
    if name == own.name:
        raise InputError("an IDX file has no labels; give the images, and --label-file FILE")
    for ending in ("", *COMPRESSIONS):
        if os.path.isfile(os.path.expanduser(path := Path(images).with_name(name + ending))):
            return path
    raise InputError(f"its labels, {shown(name)}, are not beside it; give them with --label-file")


def with_labels(table: TextTable, path: File, label: Column) -> TextTable:
    """The table with the labels as one more column. `label` is their column in their own file."""
    if table.label is not None:
        raise InputError("it has labels, so --label-file does not apply")
    width = len(table.columns)
    try:
        name, cells = _read_labels(path, label, len(table.row_numbers))
    except InputError as error:
        raise InputError(f"labels in {shown(path)}: {error}") from None
    names = table.names and [*table.names, name or "label"]
    table = replace(table, columns=[*table.columns, cells], names=names, label=width)
    header = f", under the heading {quoted(name)}" if name else ""
    return table.noted(f"the labels were read from {shown(Path(path).name)}{header}")


def _read_labels(path: File, label: Column, n: int) -> tuple[str, list[str]]:
    content = file_content(path)
    table = content if isinstance(content, TextTable) else read_text_columns(content, n)
    if label is not None:
        j = find_column(table, label, "--label")
    elif len(table.columns) == 1:
        j = 0
    elif len(table.row_numbers) == 1 and len(table.columns) == n:
        return "", [column[0] for column in table.columns]
    else:
        raise InputError(f"it has {len(table.columns):,} columns; choose one with --label")
    if (count := len(table.row_numbers)) != n:
        raise InputError(f"it has {counted(count, 'label')}, for {counted(n, 'row')} of data")
    return table.names[j] if table.names else "", list(table.columns[j])
