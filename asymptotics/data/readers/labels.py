"""From a column of labels to classes: which are kept, in what order, and which are left out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.readers.cells import DROP_MISSING, is_missing, number
from asymptotics.data.readers.storage import distinct
from asymptotics.data.readers.table import TextTable, counted, items, listed, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

Class: TypeAlias = Decimal | str

MAX_CLASSES = 100
# One wrong letter in five. Only a rare label is tested, since 'group A' is as close to 'group B'.
TYPO_SIMILARITY = 0.8
TYPO_RARITY = 4
NEAR_MISSES_SHOWN = 10
LEFT_OUT = "labels left out by --classes: "


def is_all(classes: Any) -> bool:
    return isinstance(classes, str) and classes.strip() == "all"


def named_classes(classes: Any) -> list[Class]:
    """The classes that `--classes` names, in its order; none for the default and for "all"."""
    if classes is None or is_all(classes):
        return []
    texts = [str(item).strip() for item in items(classes, "--classes")]
    if len(texts) > MAX_CLASSES:
        raise InputError(f"--classes names {len(texts):,} classes; the limit is {MAX_CLASSES}")
    keys = list(map(class_of, texts))
    if len(keys) < 2 or len(set(keys)) < len(keys):
        raise InputError(
            "--classes needs two different classes, as A,B, or more, or the word all; "
            f"got {listed(texts) or 'none'}"
        )
    return keys


def class_of(cell: str) -> Class:
    """Numbers are compared by value, so that 1, +1 and 1.0 are one class."""
    values = [value for mark in ".," if (value := number(cell, mark)) is not None]
    return values[0] if values else unicodedata.normalize("NFC", cell)


def classes_in(cells: Sequence[str]) -> set[Class]:
    """None at all if they are too many for a column of labels."""
    found = distinct(cells)
    return set(map(class_of, found)) if len(found) <= MAX_CLASSES else set()


def class_index(names: Sequence[str], wanted: Any) -> int | None:
    """Which of these classes is meant, matched as `--classes` matches it."""
    key = class_of(str(wanted).strip())
    return next((k for k, name in enumerate(names) if class_of(name) == key), None)


class LabelColumn:
    """The class of each row, which is None where the label is missing.

    A word for a missing value, such as NA, is a class if `--classes` names it.
    """

    def __init__(self, table: TextTable, j: int, named: Sequence[Class]) -> None:
        self.table, self.j = table, j
        self.spellings: dict[Class, list[str]] = {}
        key_of = {}
        for cell in dict.fromkeys(table.columns[j]):
            if (key := class_of(cell)) in named or not is_missing(cell):
                key_of[cell] = key
                self.spellings.setdefault(key, []).append(cell)
        self.keys = [key_of.get(cell) for cell in table.columns[j]]
        self.counts = Counter(self.keys)

    @property
    def classes(self) -> list[Class]:
        """In the order of their first rows."""
        return list(self.spellings)

    def name(self, key: Class) -> str:
        cell = self.spellings.get(key, [str(key)])[0]
        if isinstance(key, str) or cell.isalpha():
            return cell
        return str(int(key)) if key.adjusted() < 20 and key == int(key) else str(key)

    def listed(self) -> str:
        return listed([self.name(key) for key in self.classes[:11]])


def keep_classes(table: TextTable, j: int, named: Sequence[Class], every_class: bool) -> TextTable:
    """Without the rows of other classes, and with a note on them. Missing labels stay."""
    column = LabelColumn(table, j, named)
    for key in _required(column, named, every_class):
        if key not in column.spellings:
            raise InputError(
                f"no class {quoted(str(key))} in {table.column(j)}, "
                f"which has {column.listed() or 'no labels'}{_column_with(table, j, named)}"
            )
    others = [key for key in column.classes if key not in named]
    if not others:
        return table
    shown = [f"{quoted(column.name(k))} ({counted(column.counts[k], 'row')})" for k in others]
    if rest := others[MAX_CLASSES:]:
        rows = counted(sum(column.counts[key] for key in rest), "row")
        shown[MAX_CLASSES:] = [f"and {len(rest):,} more ({rows})"]
    notes = [LEFT_OUT + ", ".join(shown)]
    notes += [f"{text}, but was left out" for text in _near_misses(column, others, named)]
    wanted = {None, *named}
    return table.rows([i for i, key in enumerate(column.keys) if key in wanted]).noted(*notes)


def _required(column: LabelColumn, named: Sequence[Class], every_class: bool) -> Sequence[Class]:
    return named if every_class or column.spellings.keys().isdisjoint(named) else ()


def _column_with(table: TextTable, j: int, named: Sequence[Class]) -> str:
    """Advice, if another column has these classes."""
    for k, cells in enumerate(table.columns if table.label is None else ()):
        if k != j and set(named) <= classes_in(cells):
            return (
                f"; {table.column(k)} has these classes, so use --label {k + 1} if it is the label"
            )
    return ""


def lost_class_notes(before: TextTable, after: TextTable, j: int) -> list[str]:
    """On each class that lost all its rows between the two tables."""
    if len(before.row_numbers) == len(after.row_numbers):
        return []
    column, kept = LabelColumn(before, j, ()), LabelColumn(after, j, ()).spellings
    lost = [column.name(key) for key in column.classes if key not in kept]
    if not lost:
        return []
    return [f"classes that are left out, since none of their rows remains: {listed(lost)}"]


def read_labels(
    table: TextTable, j: int, named: Sequence[Class], take_all: bool, every_class: bool
) -> tuple[Array, tuple[str, ...], list[str]]:
    """Each row's index into the classes, their names, and notes. Of two, the first is +1."""
    column = LabelColumn(table, j, named)
    if None in column.counts:
        raise InputError(
            f"{table.place(column.keys.index(None), j)}: missing label; {DROP_MISSING}"
        )
    for key in _required(column, named, every_class):
        if key not in column.spellings:
            raise InputError(
                f"every row of class {quoted(str(key))} has a missing value or a weight of zero"
            )
    order = named or _default_order(column, take_all)
    index: dict[Class | None, int] = {key: k for k, key in enumerate(order)}
    notes = [
        f"the labels {listed(cells)} were read as one class"
        for key in order
        if len(cells := column.spellings.get(key, [])) > 1
    ]
    if not named:
        notes += [f"{text}, but is a class of its own" for text in _near_misses_among(column)]
    return np.array([index[key] for key in column.keys]), tuple(map(column.name, order)), notes


def _default_order(column: LabelColumn, take_all: bool) -> list[Class]:
    table, j, classes = column.table, column.j, column.classes
    if len(classes) == 2:
        first, second = classes
        if isinstance(first, Decimal) and isinstance(second, Decimal) and second > first:
            return [second, first]
        return classes
    advice = "" if table.label is not None else _other_columns(table, j)
    if len(classes) == 1:
        if table.rows_left_out:
            advice = "rows with a missing value or a weight of zero were left out"
        raise InputError(
            f"{table.column(j)} has only one class, {column.listed()}" + (advice and f"; {advice}")
        )
    advice = advice and f", or {advice}"
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{table.column(j)} has {len(classes):,} classes, and the limit of --classes all is "
            f"{MAX_CLASSES}; choose some of {column.listed()} with --classes A,B{advice}"
        )
    if take_all:
        return sorted(classes, key=lambda key: (isinstance(key, str), key))
    # The rarest is named, since a typo in the first row is not one of the two classes.
    third = sorted(classes, key=lambda key: -column.counts[key])[2]
    near = "".join(f" ({text})" for text in _near_misses_among(column)[:1])
    raise InputError(
        f"{table.place(column.keys.index(third), j)}: a third class, "
        f"{quoted(column.name(third))}{near}; use --classes all, "
        f"or choose two of {column.listed()} with --classes A,B{advice}"
    )


def _other_columns(table: TextTable, j: int) -> str:
    binary = [k for k, cells in enumerate(table.columns) if k != j and len(distinct(cells)) == 2]
    if len(binary) == 1:
        return f"use --label {binary[0] + 1} if the label is {table.column(binary[0])}"
    return "use --label or --folded if that column is not the label"


def _near_misses_among(column: LabelColumn) -> list[str]:
    """Each class against those that are more common."""
    ranked = sorted(column.classes, key=lambda key: -column.counts[key])
    found = [_near_misses(column, [key], ranked[:k]) for k, key in enumerate(ranked)]
    return [text for texts in found for text in texts][:NEAR_MISSES_SHOWN]


def _near_misses(column: LabelColumn, labels: Iterable[Class], kept: Sequence[Class]) -> list[str]:
    """The labels that may be other spellings of a class that is kept."""
    plain = {key: _plain(key) for key in kept}
    found = []
    for label in labels:
        spelling, count = _plain(label), column.counts[label]
        for key, other in plain.items():
            rare = count * TYPO_RARITY <= column.counts[key]
            if spelling == other or (rare and _is_typo(spelling, other)):
                found.append(f"{quoted(column.name(label))} resembles {quoted(column.name(key))}")
                break
        if len(found) == NEAR_MISSES_SHOWN:
            break
    return found


def _plain(key: Class) -> Class:
    """Without case, accents, spaces, quotation marks, inner hyphens or a final stop."""
    if isinstance(key, Decimal):
        return key
    text = unicodedata.normalize("NFKD", key).casefold()
    return class_of(re.sub(r"[\s_'\"\u0300-\u036f\u200b\ufeff]|\b-\b|\.$", "", text))


def _is_typo(label: Class, other: Class) -> bool:
    if isinstance(label, Decimal) or isinstance(other, Decimal):
        return False
    if re.findall(r"\d+", label) != re.findall(r"\d+", other):
        return False
    matcher = SequenceMatcher(None, label[:100], other[:100])
    return matcher.quick_ratio() >= TYPO_SIMILARITY and matcher.ratio() >= TYPO_SIMILARITY
