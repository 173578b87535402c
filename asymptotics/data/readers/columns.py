"""The part that each column plays: a feature, the label, or a row number."""

import re
from collections.abc import Sequence

from asymptotics.data.readers.labels import class_index as class_index
from asymptotics.data.readers.table import TextTable, listed, quoted
from asymptotics.errors import InputError

# In fewer rows than this, a column that counts 1, 2, 3, ... may well be a feature.
PLAIN_COUNT = 8

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")
_IDENTIFIER = re.compile(
    r"(?i)#|id|idx|index|level_0|n[or]\.?|obs|row[ _.]?(id|names?|no|num|number)?s?|.+[ _.]id"
)
_INTEGER = re.compile(r"\d{1,18}")


def label_column(table: TextTable, label: str | int | None) -> int:
    """By name, else by number from 1; by default the last column that is not empty."""
    width = len(table.columns)
    if table.label is not None:
        if label is not None and label != table.name(table.label):
            raise InputError("its labels are given apart from its features, so omit --label")
        return table.label
    if label is None:
        return max((j for j in range(width) if any(table.columns[j])), default=width - 1)
    text, names = str(label).strip(), table.names or ()
    found = [j for j, name in enumerate(names) if name == text] or [
        j for j, name in enumerate(names) if name.casefold() == text.casefold()
    ]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {quoted(text)}; give --label a number")
    if found:
        return found[0]
    if re.fullmatch(r"-?\d{1,9}", text) and 0 < abs(int(text)) <= width:
        return int(text) - 1 if int(text) > 0 else width + int(text)
    choices = f"one of {listed(names)}, or " if names else ""
    raise InputError(f"no column {quoted(text)}; --label takes {choices}a number from 1 to {width}")


def feature_columns(table: TextTable, label: int | None) -> tuple[list[int], list[int], list[str]]:
    """The features, the columns dropped, and a note on each column that may number the rows."""
    others = [j for j in range(len(table.columns)) if j != label]
    features, dropped, notes = [], [], []
    for j in others:
        reason = _reason_to_drop(table, j) if len(others) > 1 and table.label is None else None
        if reason:
            dropped.append(j)
            notes.append(f"{table.column(j)} was dropped: {reason}")
            continue
        features.append(j)
        if len(table.row_numbers) > 2 and _counts_rows(table.columns[j]):
            notes.append(f"{table.column(j)} was kept as a feature, though it counts the rows")
    if not features:
        raise InputError("no column of features; a row needs at least one number beside its label")
    return features, dropped, notes


def _reason_to_drop(table: TextTable, j: int) -> str | None:
    cells = table.columns[j]
    if not any(cells):
        return "it is empty"
    if table.names and not any(re.fullmatch(r"[+-]?\d*[.,]\d+(e.*)?", cell) for cell in cells):
        name = table.names[j]
        if _UNNAMED.fullmatch(name) and (name or not any(table.names[:j])):
            return "it is an index, without a name"
        if _IDENTIFIER.fullmatch(name) and len(set(cells)) == len(cells):
            return "it identifies the rows"
    if len(cells) >= PLAIN_COUNT and _counts_rows(cells):
        return "it counts the rows (to keep it, write it as 1.0, 2.0, ...)"
    return None


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether these are the whole numbers from 0 or from 1, in order, or shuffled if many."""
    if not all(map(_INTEGER.fullmatch, cells)):
        return False
    values = list(map(int, cells))
    if len(values) >= 2 * PLAIN_COUNT:
        values.sort()
    return values[0] <= 1 and values == list(range(values[0], values[0] + len(values)))
