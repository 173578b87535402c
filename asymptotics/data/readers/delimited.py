"""CSV, TSV and columns set apart by spaces, as Excel, pandas, R and NumPy write them.

A row that could be data with a fault in it is kept as data, so that the fault is reported.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from asymptotics.data.readers.cells import is_missing, is_number
from asymptotics.data.readers.plain import read_whole_numbers
from asymptotics.data.readers.storage import ArrayColumn, columns_of
from asymptotics.data.readers.table import (
    MAX_CELLS,
    MAX_COLUMNS,
    NEEDS_ENCODING,
    TextTable,
    check_size,
    lines,
    listed,
    too_large,
)
from asymptotics.errors import InputError

# In order of preference: a comma or a space may be part of a number.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_DATA_LINE = re.compile(r"[^#\w]*+\w")
_SAMPLE_ROWS = 60
_SAMPLE_CHARACTERS = 2000
_COLUMNS_EXAMINED = 200


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        """Not every cell that starts with # starts a comment: Excel writes #N/A and #DIV/0!."""
        first = self.cells[0]
        if not first.startswith("#"):
            return False
        return first[1:2] in ("", " ") or not any(map(is_number, self.cells[1:]))

    @property
    def length(self) -> int:
        """Up to the last cell that is not empty."""
        return next((j + 1 for j in reversed(range(len(self.cells))) if self.cells[j]), 0)

    def fitted(self, width: int) -> "Row":
        return Row(self.number, self.cells[:width] + [""] * (width - len(self.cells)))


def split_header(top: list[Row], label_last: bool) -> tuple[Row | None, int, int]:
    """From the first rows of a file: the header, the index of the first data row, the width."""
    data = [row for row in top if not row.is_comment and any(map(is_number, row.cells))]
    if not data:
        advice = f"; {NEEDS_ENCODING}" if len(top) > 1 else ""
        raise InputError(f"no rows of numbers were found{advice}")
    lengths = Counter(row.length for row in data)
    width = max(lengths, key=lambda length: (lengths[length], length))
    typical = [row for row in data if row.length == width]
    numeric = [
        j
        for j in range(min(width, _COLUMNS_EXAMINED))
        if 2 * sum(is_number(row.cells[j]) for row in typical) >= len(typical)
    ]
    first = _first_data_row(top, numeric, width)
    below = [row for row in typical if row.number > top[first].number]
    if _numbers_the_columns(top[first], below, label_last) and not _header(top[:first], width):
        return top[first].fitted(width), first + 1, width
    # A last column may have a name and no values.
    header = _header(top[:first], width) or _header(top[:first], len(typical[0].cells))
    return header, first, len(header.cells) if header else width


def _first_data_row(top: list[Row], numeric: list[int], width: int) -> int:
    """The first row that is not text; a short one may still be a title, if a header follows."""
    first = None
    for i, row in enumerate(top):
        if row.is_comment:
            continue
        cells = row.fitted(width).cells
        numbers = sum(is_number(cells[j]) for j in numeric)
        words = sum(not is_number(cells[j]) and not is_missing(cells[j]) for j in numeric)
        filled = sum(map(bool, cells))
        if words > numbers or (not numbers and filled == 1):
            if filled >= max(width - 1, 2):
                first = None
            continue
        first = i if first is None else first
        if filled == width:
            break
    if first is None:
        raise InputError("no rows of numbers were found")
    return first


def _header(above: list[Row], width: int) -> Row | None:
    """The last row above the data that has a name for each column."""
    if len(above) > 1 and _is_units_row(above[-1], above[-2], width):
        above = above[:-1]
    for row in reversed(above):
        cells = row.cells
        if row.is_comment:
            if cells[0] != "#":
                cells = [cells[0].lstrip("# "), *cells[1:]]
            elif row.length > width:
                cells = cells[1:]
            if Row(row.number, cells).length == width:
                return Row(row.number, cells[:width])
        elif row.length == width:
            return row.fitted(width)
        elif len(cells) == width - 1 and all(cells) and width > 2:
            return Row(row.number, ["", *cells])  # R gives its row names no heading
    return None


def _is_units_row(row: Row, upper: Row, width: int) -> bool:
    """Whether it has gaps, below a row that has none. A gap in the first cell is an index's."""
    complete = upper.length == width and all(upper.cells[:width]) and not upper.is_comment
    return complete and not all(row.fitted(width).cells[1:])


def _numbers_the_columns(row: Row, below: list[Row], label_last: bool) -> bool:
    """Whether this is the header 0, 1, 2, ... that pandas gives to columns without names."""
    indexed = len(list(takewhile(re.compile(r"|Unnamed: .*").fullmatch, row.cells)))
    cells = row.cells[indexed : row.length]
    count = len(list(takewhile(lambda item: item[1] == str(item[0]), enumerate(cells))))
    if not count or not below or any(map(is_number, cells[count:])):
        return False
    last = [other.cells[row.length - 1] for other in below if len(other.cells) >= row.length]
    if len(cells) > count and cells[-1] in last:
        return False  # it ends in one of the classes
    if indexed:
        return not any(re.search(r"\d[.,]\d", other.cells[0]) for other in below)
    if count > 3:
        return True
    if label_last and cells[-1] not in last and 1 < len(set(last)) < len(last):
        return True
    # pandas writes every float with a decimal mark, which these cells lack.
    return count > 1 and all(re.search("[.,]", c) for other in below for c in other.cells[:count])


def read_delimited(text: str, label_last: bool) -> TextTable:
    sample = list(islice(filter(re.compile(r"\w").search, lines(text)), _SAMPLE_ROWS))
    delimiter = max(_DELIMITERS, key=lambda mark: _share_of_numbers(sample, mark))
    rows = _rows(text, delimiter)
    top = list(islice(rows, _SAMPLE_ROWS))
    notes = []
    if counts := _scikit_learn_header(top):
        top.remove(counts)
        notes.append(
            f"row {counts.number} was skipped: it is scikit-learn's header, which calls the "
            f"classes from 0 {listed(counts.cells[2 : counts.length])}"
        )
    header, first, width = split_header(top, label_last)
    if (text.count("\n") + 1) * width > MAX_CELLS or width > MAX_COLUMNS:
        check_size(sum(1 for line in lines(text) if _DATA_LINE.match(line)) - first, width)
    numbers: list[int] = []
    body = text.split("\n", top[first].number - 1)[-1]
    if (whole := read_whole_numbers(body, delimiter, width)) is not None:
        numbers += range(top[first].number, top[first].number + len(whole))
        columns: list[Sequence[str]] = list(map(ArrayColumn, whole.T))
    else:
        columns = columns_of(_body(chain(top[first:], rows), width, numbers), width)
    skipped = [str(row.number) for row in top[:first] if not header or row.number != header.number]
    if skipped:
        notes.append(f"skipped above the data: row {', '.join(skipped)}")
    if header and all(map(is_number, header.cells)):
        notes.append(f"row {header.number} was read as a header, since it numbers the columns")
    return TextTable(
        format=f"text, separated by {_DELIMITERS[delimiter]}",
        columns=columns,
        row_numbers=numbers,
        names=header.cells if header else None,
        notes=tuple(notes),
    )


def read_text_columns(text: str, count: int) -> TextTable:
    """A table that need hold no numbers. It has a header if it has `count` rows below one."""
    first = next(filter(str.strip, lines(text)), "")[:_SAMPLE_CHARACTERS]
    delimiter = next((mark for mark in "\t;," if mark in first), "\t")
    rows = list(islice(_rows(text, delimiter), MAX_CELLS + 1))
    if not rows:
        raise InputError("it is empty")
    width = max(row.length for row in rows)
    check_size(len(rows), width)
    rows = [row.fitted(width) for row in rows]
    # A first row that comes again is a label, and then there is one label too many.
    # The exception is 0, the heading that pandas gives to a column without a name.
    has_header = len(rows) == count + 1 and (
        rows[0].cells == ["0"] or all(row.cells != rows[0].cells for row in rows[1:])
    )
    names = rows.pop(0).cells if has_header else None
    columns = list(zip(*(row.cells for row in rows), strict=True))
    return TextTable("text", columns, [row.number for row in rows], names)


def _scikit_learn_header(top: list[Row]) -> Row | None:
    """The row that gives the numbers of rows and of features, then the names of the classes."""
    i = next((i for i, row in enumerate(top) if is_number(row.cells[0])), None)
    if i is None or top[i].length < 4:
        return None
    rows, features, *names = top[i].cells[: top[i].length]
    if not rows.isdecimal() or any(is_number(name) or is_missing(name) for name in names):
        return None
    # It cannot be data if the rows below have numbers where it has the first names.
    below = top[i + 1 :]
    fitting = sum(
        str(row.length - 1) == features and all(map(is_number, row.cells[1 : row.length][:3]))
        for row in below
    )
    return top[i] if 2 * fitting > len(below) else None


def _share_of_numbers(sample: list[str], delimiter: str) -> float:
    """The right delimiter is the one that cuts the text into numbers."""
    found: Counter[bool] = Counter()
    for line in sample:
        start = line[:_SAMPLE_CHARACTERS].strip()
        cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
        if len(cells) > 1:
            found.update(is_number(cell.strip()) for cell in cells if cell)
        else:
            found[False] += 1
    return found[True] / max(found.total(), 1)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not blank, each with the line on which it starts."""
    source = lines(text)
    if delimiter == " ":
        source = (line.replace("\t", " ").strip() for line in source)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            cells = list(map(str.strip, cells))
            if any(cells):
                yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {number}: {error}; is a quotation mark left open?") from None


def _body(rows: Iterator[Row], width: int, numbers: list[int]) -> Iterator[list[str]]:
    """The cells of each row of data. Its number is added to `numbers`."""
    for row in rows:
        if row.is_comment:
            continue
        if len(row.cells) < width and not any(map(is_number, row.cells)):
            raise InputError(f"row {row.number} is text, not data; remove it or start it with '# '")
        if any(row.cells[width:]):
            raise InputError(
                f"row {row.number} has {len(row.cells)} cells, where the table has {width} columns"
            )
        numbers.append(row.number)
        if len(numbers) * width > MAX_CELLS:
            raise too_large(f"{len(numbers):,} or more rows of {width:,} columns")
        yield row.cells if len(row.cells) == width else row.fitted(width).cells
