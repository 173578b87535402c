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

from asymptotics.data.dataset import Ratio
from asymptotics.data.readers.table import TextTable, quoted
from asymptotics.errors import InputError

MAX_EXPONENT = 100
MAX_CHARACTERS = 100

DROP_MISSING = "--drop-missing leaves out such rows"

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
        if _SAVETXT.fullmatch(cell) and f"{float(cell):.18e}" == cell:
            return Decimal(repr(float(cell)))
        return Decimal(cell)
    cell = _TRUTH.get(cell.lower()) or cell.translate(_TYPOGRAPHY)
    if not _SPELLED[mark].fullmatch(cell):
        return None
    return number(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(mark, "."), ".")


def decimal_mark(table: TextTable, columns: Sequence[int]) -> tuple[str, tuple[str, ...]]:
    """The decimal mark of these columns, and a note on it if they hold commas."""
    if not any("," in "".join(table.columns[j]) for j in columns):
        return ".", ()
    shown: dict[str, str] = {}  # a mark, or "either": the first cell that shows it
    for j in columns:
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


def ratio(cell: str, mark: str) -> Ratio | None:
    """The cell's exact value, if it is a number within the limits."""
    value = number(cell, mark) if len(cell) <= MAX_CHARACTERS else None
    if value is None or (value and not -MAX_EXPONENT <= value.adjusted() < MAX_EXPONENT):
        return None
    return value.as_integer_ratio()


def read_column(table: TextTable, j: int, mark: str) -> list[Ratio]:
    cells = table.columns[j]
    ratios = {}
    for cell in dict.fromkeys(cells):
        if (value := ratio(cell, mark)) is None:
            advice = f"; {DROP_MISSING}" if is_missing(cell) else ""
            raise InputError(f"{table.place(cells.index(cell), j)}: {fault(cell)}{advice}")
        ratios[cell] = value
    return [ratios[cell] for cell in cells]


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
