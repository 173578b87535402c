"""From a log's file, data frame or dict to columns of text, which keeps the digits as printed."""

import io
import json
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from asymptotics.data.readers.delimited import read_delimited
from asymptotics.data.readers.files import file_content, unpacked_bytes, unpacked_name
from asymptotics.data.readers.npy import stored_array
from asymptotics.data.readers.storage import as_cells
from asymptotics.data.readers.table import (
    File,
    TextTable,
    check_size,
    listed,
    quoted,
    unreadable_as,
)
from asymptotics.errors import InputError
from verify.studies.log.names import is_held_out, is_of_weights

_SCALAR = re.compile(r"np\.float\d+\(([^()]*)\)")
_TENSOR = re.compile(r"(?:Parameter containing:\s*)?(?:tensor|array)\(([^,()]+)[^()]*\)")
_LIST = re.compile(r"(?<![\w\]])\[(?:[\d\s.,;eE+-]|nan|inf|\](?=[\s,]*[\[\]])|\[)*\]")
_JSON = re.compile(r"(?:\s*[#/`].*\n)*\s*(?:(?:\[\s*)?\{|\[\s*\[)")
_WALL_TIME = re.compile(r"\d{10}(\.\d*)?")
_STAND_IN = "\ue000"
"""With a number after it, it takes a list's place while the text is cut into cells."""


def read_table(source: Any) -> TextTable:
    """A vector becomes one cell, with spaces between its entries."""
    if isinstance(source, str | os.PathLike):
        return _read_path(source)
    if hasattr(source, "columns") and hasattr(source, "reset_index"):
        frame = source.reset_index() if source.index.name not in (None, *source.columns) else source
        return _of_columns({name: each.to_numpy() for name, each in frame.items()}, "data frame")
    if isinstance(source, Mapping):
        return _of_object(source, "dict")
    if isinstance(source, list) and all(isinstance(row, Mapping) for row in source):
        return _of_rows(dict(enumerate(source, start=1)), "list of dicts")
    raise InputError("give a path, a data frame, a dict of columns or a list of dicts")


def _read_path(path: File) -> TextTable:
    if unpacked_name(path).suffix.lower() == ".npz":
        return _read_npz(unpacked_bytes(path))
    content = file_content(path)
    if isinstance(content, TextTable):
        return content
    return _read_json(content) if _JSON.match(content) else _read_text(content)


def _read_npz(data: bytes) -> TextTable:
    with (
        unreadable_as(".npz", "write it with numpy.savez"),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
        names = {name.removesuffix(".npy"): name for name in archive.namelist()}
        arrays = {key: stored_array(archive.open(name), key) for key, name in names.items()}
    return _of_columns(arrays, "npz")


def _read_text(text: str) -> TextTable:
    """Lists and tensors may be as Python prints them, with or without quotation marks."""
    lists: dict[str, str] = {}

    def set_aside(match: re.Match[str]) -> str:
        key = f"{_STAND_IN}{len(lists)}"
        lists[key] = _entries(match[0])
        return key

    text = _TENSOR.sub(r"\1", _LIST.sub(set_aside, _SCALAR.sub(r"\1", text)))
    table = read_delimited(text, label_last=False)
    return replace(table, columns=[[lists.get(x, x) for x in cells] for cells in table.columns])


def _read_json(text: str) -> TextTable:
    """An object on each line, a list of objects, or one object that holds columns or rows."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    found, end, line = {}, 0, 1
    gap = re.compile(r"\S")
    while start := gap.search(text, end):
        line += text.count("\n", end, start.start())
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            raise InputError(f"line {line} does not start a whole JSON object") from None
        found[line] = value
        line += text.count("\n", start.start(), end)
    if len(found) == 1 and isinstance(value, list):
        found = dict(enumerate(map(_of_tensorboard, value), start=1))
    elif len(found) == 1 and not _is_row(value):
        return _of_object(value, "JSON")
    if others := [number for number, row in found.items() if not isinstance(row, dict)]:
        raise InputError(f"row {others[0]} is not a JSON object")
    return _of_rows(found, "JSON")


def _is_row(value: dict[str, Any]) -> bool:
    """In a single row only the weights are a list."""
    lists = {key: each for key, each in _flattened(value).items() if isinstance(each, list)}
    of_weights = all(is_of_weights(key) and not _are_rows(each) for key, each in lists.items())
    return len(lists) < 2 and len(value) > 1 and of_weights and not _index(value)


def _of_tensorboard(row: Any) -> Any:
    """Its download has a list for each row."""
    if isinstance(row, list) and len(row) == 3 and _WALL_TIME.fullmatch(str(row[0])):
        return dict(zip(("Wall time", "Step", "Value"), row, strict=True))
    return row


def _index(given: Mapping[Any, Any]) -> list[Any]:
    """The numbers of the rows, if each column maps those to its cells, as pandas writes it."""
    keys = [list(each) if isinstance(each, Mapping) else [] for each in given.values()]
    alike = keys and all(each == keys[0] for each in keys)
    return keys[0] if alike and all(str(key).isdigit() for key in keys[0]) else []


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, Mapping) for x in value)


def _flattened(given: Mapping[Any, Any]) -> dict[str, Any]:
    """An object within an object gives names with a path, as `train/loss`."""
    flat: dict[str, Any] = {}
    for key, value in given.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}/{name}": each for name, each in _flattened(value).items()}
        else:
            flat[str(key)] = value
    return flat


def _of_object(given: Mapping[Any, Any], kind: str) -> TextTable:
    """Its rows may be under a key, as `log_history` in Hugging Face's `trainer_state.json`."""
    if index := _index(given):
        given = {"index": index} | {name: list(each.values()) for name, each in given.items()}
    flat = _flattened(given)
    if not (keys := [key for key, value in flat.items() if _are_rows(value)]):
        return _of_columns(flat, kind)
    keys = [key for key in keys if not is_held_out(key)] or keys
    if len(keys) > 1:
        raise InputError(f"it has rows under each of {listed(keys)}; keep one of them")
    table = _of_rows(dict(enumerate(flat[keys[0]], start=1)), kind)
    return table.noted(f"its rows are those under {quoted(keys[0])}")


def _of_rows(nested: Mapping[int, Mapping[Any, Any]], kind: str) -> TextTable:
    rows = {number: _flattened(row) for number, row in nested.items()}
    names = dict.fromkeys(name for row in rows.values() for name in row)
    check_size(len(rows), len(names))
    columns = [[_cell(row.get(name)) for row in rows.values()] for name in names]
    return TextTable(kind, columns, list(rows), list(names))


def _of_columns(given: Mapping[Any, Any], kind: str) -> TextTable:
    """A single value, such as the step size, is no column."""
    columns = {str(name): list(map(_cell, each)) for name, each in given.items() if _is_many(each)}
    lengths = {len(cells): name for name, cells in columns.items()}
    if len(lengths) > 1:
        sizes = " and ".join(f"{quoted(name)} has {size:,}" for size, name in lengths.items())
        raise InputError(f"the columns differ in length: {sizes} entries")
    rows = range(1, max(lengths, default=0) + 1)
    single = {str(name): [""] * len(rows) for name in given if str(name) not in columns}
    return TextTable(kind, [*columns.values(), *single.values()], rows, [*columns, *single])


def _is_many(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_cell, value))
    if hasattr(value, "detach"):  # a PyTorch tensor
        value = value.detach().cpu().numpy()
    if isinstance(value, np.ndarray):
        return " ".join(as_cells(value.ravel()))
    if isinstance(value, str) and (found := _LIST.search(_SCALAR.sub(r"\1", value))):
        return _entries(found[0])
    return "" if value is None else str(value).strip()


def _entries(bracketed: str) -> str:
    return " ".join(re.findall(r"[^\s,;\[\]]+", bracketed))
