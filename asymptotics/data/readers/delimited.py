"""CSV, TSV and columns set apart by spaces, as Excel, pandas, R and NumPy write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from asymptotics.data.readers.cells import is_number
from asymptotics.data.readers.header import Row, split_header
from asymptotics.data.readers.table import MAX_CELLS, Table, check_size, lines, too_large
from asymptotics.errors import InputError

# In order of preference: a comma or a space may be part of a number.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_ROWS = 60
_SAMPLE_CHARACTERS = 2000


def read_delimited(text: str, folded: bool) -> Table:
    sample = list(islice(filter(re.compile(r"\w").search, lines(text)), _SAMPLE_ROWS))
    delimiter = max(_DELIMITERS, key=lambda mark: _share_of_numbers(sample, mark))
    rows = _rows(text, delimiter)
    top = list(islice(rows, _SAMPLE_ROWS))
    header, first, width = split_header(top, folded)
    check_size(len(top) - first, width)
    body = _body(chain(top[first:], rows), width)
    skipped = [str(row.number) for row in top[:first] if not header or row.number != header.number]
    return Table(
        format=f"text, separated by {_DELIMITERS[delimiter]}",
        columns=list(zip(*(row.cells for row in body), strict=True)),
        row_numbers=[row.number for row in body],
        names=header.cells if header else None,
        notes=(f"skipped above the data: row {', '.join(skipped)}",) if skipped else (),
    )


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
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {number}: {error}; is a quotation mark left open?") from None


def _body(rows: Iterator[Row], width: int) -> list[Row]:
    body = []
    for row in rows:
        if row.is_comment:
            continue
        if len(row.cells) < width and not any(map(is_number, row.cells)):
            raise InputError(f"row {row.number} is text, not data; remove it or start it with '# '")
        if any(row.cells[width:]):
            raise InputError(
                f"row {row.number} has {len(row.cells)} cells, where the table has {width} columns"
            )
        body.append(row.fitted(width))
        if len(body) * width > MAX_CELLS:
            raise too_large(f"{len(body):,} or more rows of {width:,} columns")
    return body
