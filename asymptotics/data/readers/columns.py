"""The part that each column plays: a feature, the label, the weights, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from asymptotics.data.readers.table import File, TextTable, items, listed, quoted
from asymptotics.errors import InputError

Column: TypeAlias = str | int | None
Columns: TypeAlias = str | int | Sequence[str | int] | None
Classes: TypeAlias = str | Sequence[Any] | None

# In fewer rows than this, a column that counts 1, 2, 3, ... may well be a feature.
PLAIN_COUNT = 8

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")
_IDENTIFIER = re.compile(
    r"(?i)#|id|idx|index|level_0|n[or]\.?|obs|row[ _.]?(id|names?|no|num|number)?s?|.+[ _.]id"
)
_DECIMAL = re.compile(r"[+-]?\d*[.,]\d+(e.*)?")
_INTEGER = re.compile(r"\d{1,18}")


@dataclass(frozen=True)
class TableOptions:
    """Which columns and rows of a table to read, as `load_dataset` takes them."""

    label: Column = None
    classes: Classes = None
    folded: bool = False
    features: Columns = None
    drop: Columns = None
    drop_missing: bool = False
    weights: Column = None
    sample_weight: Any = None
    label_file: File | None = None
    every_class: bool = True
    """Whether there must be a row of each of the classes that are named."""


@dataclass(frozen=True)
class Roles:
    """Indices of columns, and a note on each that was dropped without being asked for."""

    features: list[int]
    label: int | None
    weights: int | None
    dropped: list[int]
    notes: list[str]
    label_by_position: bool

    @property
    def numeric(self) -> list[int]:
        return self.features if self.weights is None else [*self.features, self.weights]


def assign_roles(table: TextTable, options: TableOptions) -> Roles:
    """Unless the rows are folded, the label is by default the last column with no other part."""
    features, label, weights = options.features, options.label, options.weights
    chosen = _find_columns(table, features, "--features")
    unwanted = set(_find_columns(table, options.drop, "--drop"))
    weight = None if weights is None else find_column(table, weights, "--weights")
    taken = {"--features": set(chosen), "--drop": unwanted}
    if weight is not None:
        _check_free(table, weight, "holds the weights", taken)
        taken["--weights"] = {weight}
    target = None if options.folded else _label_column(table, label, set().union(*taken.values()))
    if target is not None:
        _check_free(table, target, "is the label", taken)
    others = [j for j in range(len(table.columns)) if j not in (target, weight)]
    wanted = [j for j in (others if features is None else chosen) if j not in unwanted]
    reasons = {}
    if features is None and len(wanted) > 1 and not table.features_only:
        reasons = {j: reason for j in wanted if (reason := _reason_to_drop(table, j))}
    kept = [j for j in wanted if j not in reasons]
    if not kept:
        raise InputError("no column of features; a row needs at least one number beside its label")
    notes = [f"{table.column(j)} was dropped: {reason}" for j, reason in reasons.items()]
    return Roles(
        features=kept,
        label=target,
        weights=weight,
        dropped=sorted(set(others) - set(kept)),
        notes=notes,
        label_by_position=not options.folded and label is None and table.label is None,
    )


def find_column(table: TextTable, given: str | int, option: str) -> int:
    """By name, else by number from 1, or from -1 for the last."""
    text, names, width = str(given).strip(), table.names or (), len(table.columns)
    found = table.named(text)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {quoted(text)}; give {option} a number")
    if found:
        return found[0]
    if re.fullmatch(r"-?\d{1,9}", text) and 0 < abs(int(text)) <= width:
        return int(text) - 1 if int(text) > 0 else width + int(text)
    choices = f"one of {listed(names)}, or " if any(names) else ""
    raise InputError(
        f"no column {quoted(text)}; {option} takes {choices}a number from 1 to {width}"
    )


def _find_columns(table: TextTable, given: Columns, option: str) -> list[int]:
    """An entry is a list "A,B" unless a column has that very name."""
    if given is None:
        return []
    found = []
    for entry in [given] if isinstance(given, str) else items(given, option):
        parts = [entry] if table.named(str(entry)) else items(str(entry), option)
        found += [find_column(table, part, option) for part in parts or [""]]
    return list(dict.fromkeys(found))


def _check_free(table: TextTable, j: int, part: str, taken: dict[str, set[int]]) -> None:
    for option, columns in taken.items():
        if j in columns:
            raise InputError(f"{table.column(j)} {part}, so it cannot be given to {option}")


def _label_column(table: TextTable, label: Column, taken: set[int]) -> int:
    if table.label is not None:
        if label is not None and label != table.name(table.label):
            raise InputError("its labels are given apart from its features, so omit --label")
        return table.label
    if label is not None:
        return find_column(table, label, "--label")
    free = [j for j in reversed(range(len(table.columns))) if j not in taken]
    if not free:
        raise InputError("no column is left for the label; use --folded if there is none")
    return next((j for j in free if any(table.columns[j])), free[0])


def _reason_to_drop(table: TextTable, j: int) -> str | None:
    cells = table.columns[j]
    if not any(cells):
        return "it is empty"
    if table.names:
        name = table.names[j]
        unnamed = _UNNAMED.fullmatch(name) and (name or not any(table.names[:j]))
        identifies = _IDENTIFIER.fullmatch(name) and len(set(cells)) == len(cells)
        if (unnamed or identifies) and not any(map(_DECIMAL.fullmatch, cells)):
            return "it is an index, without a name" if unnamed else "it identifies the rows"
    if len(cells) >= PLAIN_COUNT and _counts_rows(cells):
        return "it counts the rows (to keep it, name it in --features)"
    return None


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether these are the whole numbers from 0 or from 1, in order, or shuffled if many."""
    first = list(islice(cells, 4 * PLAIN_COUNT))
    if len(set(first)) < len(first) or not all(map(_INTEGER.fullmatch, cells)):
        return False
    values = list(map(int, cells))
    if len(values) >= 2 * PLAIN_COUNT:
        values.sort()
    return values[0] <= 1 and values == list(range(values[0], values[0] + len(values)))
