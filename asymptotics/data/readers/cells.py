"""From the text of a cell to the exact number that it stands for.

A decimal is read as typed. The one exception is `numpy.savetxt`'s default, %.18e, which spells 5.1
as 5.099999999999999645e+00. A cell that is exactly that spelling of a float stands for the float,
and a float stands for its shortest decimal. Otherwise saving data would break its ties.

Whether the decimal mark is a point or a comma is settled once for a table, by the cells that can be
read in one way only. If there are none, 1,234 is refused.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

import numpy as np

from asymptotics.data.columns import ExactColumn, Ratio, of_ratios, reduced
from asymptotics.data.integers import EXACT_FLOAT, Column
from asymptotics.data.readers.plain import read_plain
from asymptotics.data.readers.storage import SEPARATOR, ArrayColumn, SparseColumn, has_comma, joined
from asymptotics.data.readers.table import TextTable, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array

MAX_EXPONENT = 100
MAX_CHARACTERS = 100

DROP_MISSING = "--drop-missing leaves out such rows"

_LONG_COLUMN = 40
"""From here on a column is quicker read all at once."""
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "?", "."}
_TRUTH = {"true": "1", "false": "0"}
_TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")
_SAVETXT = re.compile(r"-?\d\.\d{18}e[+-]\d\d")
_PLAIN = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,12})?")
_SPELLED = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{mark}]\d+)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d{1,12})?"
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_infinite(cell: str) -> bool:
    return cell.lower().lstrip("+-") in ("inf", "infinity")


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def number(cell: str, mark: str) -> Decimal | None:
    """The cell's value, if it is a number when `mark` is the decimal mark."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return Decimal(_shortest(cell))
    cell = _TRUTH.get(cell.lower()) or cell.translate(_TYPOGRAPHY)
    if not _SPELLED[mark].fullmatch(cell):
        return None
    return number(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(mark, "."), ".")


def _shortest(cell: str) -> str:
    saved = _SAVETXT.fullmatch(cell) and f"{float(cell):.18e}" == cell
    return repr(float(cell)) if saved else cell


def decimal_mark(table: TextTable, columns: Sequence[int]) -> tuple[str, tuple[str, ...]]:
    """The decimal mark of these columns, and a note on it if they hold commas."""
    if not any(has_comma(table.columns[j]) for j in columns):
        return ".", ()
    shown: dict[str, str] = {}  # a mark, or "either": the first cell that shows it
    for j in columns:
        check_time()
        for i, cell in enumerate(table.columns[j]):
            if "," in cell or "." in cell:
                marks = [mark for mark in ".," if number(cell, mark) is not None]
                key = "either" if len(marks) == 2 else "".join(marks)
                if key not in shown and (key != "either" or "," in cell):
                    shown[key] = f"{table.place(i, j)} has {quoted(cell)}"
    if "." in shown and "," in shown:
        raise InputError(f"decimal commas and points are mixed: {shown[',']}, but {shown['.']}")
    if "," in shown:
        return ",", (f"commas were read as decimal marks, since {shown[',']}",)
    if "." in shown:
        return ".", (f"commas were read as thousands separators, since {shown['.']}",)
    if "either" in shown:
        raise InputError(
            f"{shown['either']}, where the comma may mark decimals or thousands; "
            "save the numbers with decimal points and no thousands separators"
        )
    return ".", ()


@lru_cache(maxsize=1024)
def ratio(cell: str, mark: str) -> Ratio | None:
    """The cell's exact value, if it is a number within the limits."""
    value = number(cell, mark) if len(cell) <= MAX_CHARACTERS else None
    if value is None or (value and not -MAX_EXPONENT <= value.adjusted() < MAX_EXPONENT):
        return None
    return value.as_integer_ratio()


def read_column(table: TextTable, j: int, mark: str) -> ExactColumn:
    if (found := _read(cells := table.columns[j], mark)) is not None:
        return found
    i, cell = next((i, cell) for i, cell in enumerate(cells) if ratio(cell, mark) is None)
    advice = f"; {DROP_MISSING}" if is_missing(cell) else ""
    raise InputError(f"{table.place(i, j)}: {fault(cell)}{advice}")


def _read(cells: Sequence[str], mark: str) -> ExactColumn | None:
    """None if some cell has no `ratio`."""
    if isinstance(cells, SparseColumn) and cells.omitted == "0":
        found = _read(cells.given, mark)
        return found and (Column(found[0].values, cells.rows), found[1])
    if isinstance(cells, ArrayColumn) and _is_whole(cells.values):
        return reduced(Column(cells.values.astype(np.int64)), Fraction(1))
    if mark == "." and len(cells) >= _LONG_COLUMN:
        text = joined(cells)
        if _SAVETXT.match(text):
            text = SEPARATOR.join(map(_shortest, cells))
        if (found := read_plain(text, len(cells))) is not None:
            return found
    ratios = [value for cell in cells if (value := ratio(cell, mark)) is not None]
    return of_ratios(ratios) if len(ratios) == len(cells) else None


def _is_whole(values: Array) -> bool:
    """Whether these are whole numbers that their type holds to the last digit."""
    if values.dtype.kind not in "biuf":
        return False
    if values.dtype.kind != "f" and values.itemsize < 8:
        return True
    most = 2.0 ** np.finfo(values.dtype).nmant if values.dtype.kind == "f" else EXACT_FLOAT
    rough = values.astype(float)
    return bool(np.all((abs(rough) < min(most, EXACT_FLOAT)) & (values == np.floor(rough))))


def fault(cell: str) -> str:
    """Why the cell has no `ratio`."""
    if is_missing(cell):
        return f"missing value ({quoted(cell)})" if cell else "missing value"
    if len(cell) > MAX_CHARACTERS:
        return f"{quoted(cell)} is longer than a number may be ({MAX_CHARACTERS} characters)"
    if is_number(cell) or is_infinite(cell):
        return (
            f"{quoted(cell)} is out of range; a number must be 0, "
            f"or from 1e-{MAX_EXPONENT} to below 1e{MAX_EXPONENT} in size"
        )
    return f"{quoted(cell)} is not a number"
