"""From a path to a table: unpack the file, and give it to the reader of its format.

Labels in a file of their own are matched to the rows by position.
"""

import io
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from asymptotics.data.readers.arff import is_arff, read_arff
from asymptotics.data.readers.columns import Column, find_column
from asymptotics.data.readers.compression import COMPRESSIONS, check_archive, decompressed
from asymptotics.data.readers.delimited import read_delimited, read_text_columns
from asymptotics.data.readers.idx import is_idx, read_idx
from asymptotics.data.readers.libsvm import is_libsvm, read_libsvm
from asymptotics.data.readers.matlab import read_mat
from asymptotics.data.readers.npy import NPZ_ADVICE, read_npy, read_npz
from asymptotics.data.readers.parquet import read_parquet
from asymptotics.data.readers.table import (
    File,
    TextTable,
    check_bytes,
    counted,
    quoted,
    unreadable_as,
)
from asymptotics.errors import InputError

_BINARY_READERS: dict[str, Callable[[bytes], TextTable]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_WORKBOOK = "a workbook is not read; save its sheet as CSV UTF-8, and give that file"
_NOT_TEXT = (
    "not UTF-8 text; save it as CSV UTF-8, or as .npz with arrays X and y "
    "(.npy, .mat, .parquet, .gz, .bz2 and .xz are also read, by their endings)"
)


class NoSuchFile(InputError):
    """The source names no file, so it may be a misspelt built-in name."""


def shown(path: File) -> str:
    """The path, fit for a one-line message."""
    text = os.fspath(path)
    return text if text.isprintable() and text else repr(text)


def unpacked_name(path: File) -> Path:
    """The file's name, without the ending of its compression."""
    file = Path(path)
    return Path(file.stem if file.suffix.lower() in COMPRESSIONS else file.name)


def read_file(path: File, label_last: bool) -> TextTable:
    """`label_last` says whether the last column may be the label, which helps to find a header."""
    content = file_content(path)
    if isinstance(content, TextTable):
        return content
    if is_arff(content):
        return read_arff(content)
    return read_libsvm(content) if is_libsvm(content) else read_delimited(content, label_last)


def file_content(path: File) -> TextTable | str:
    """The table in a binary file, or the text of any other."""
    data, suffix = unpacked_bytes(path), unpacked_name(path).suffix.lower()
    # Octave, and MATLAB with -ascii, write plain text under the ending .mat.
    if suffix in _BINARY_READERS and (suffix != ".mat" or b"\0" in data):
        return _BINARY_READERS[suffix](data)
    if is_idx(data):
        return read_idx(data)
    if b"\0" in data:
        raise InputError(_WORKBOOK if suffix in _WORKBOOKS else _NOT_TEXT)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(_NOT_TEXT) from None


def unpacked_bytes(path: File) -> bytes:
    name = os.path.expanduser(path)
    if not os.path.exists(name):
        raise NoSuchFile("no such file")
    file = Path(name)
    try:
        if not file.is_file():
            raise InputError("not a regular file")
        check_bytes(file.stat().st_size)
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if (suffix := file.suffix.lower()) in COMPRESSIONS:
        data = decompressed(data, suffix)
    if unpacked_name(file).suffix.lower() == ".npz":
        with unreadable_as(".npz", NPZ_ADVICE):
            check_archive(data)
    return data


def labels_beside(images: File) -> Path:
    """The labels of an IDX file of images, compressed or not, under the name that MNIST has."""
    own = unpacked_name(images)
    name = own.name.replace("images", "labels").replace("idx3", "idx1")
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
