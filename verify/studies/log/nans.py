"""Whether a nan in a log stands for an empty cell, and whether an empty cell stands for a nan.

Data frames and arrays have no other way to leave a cell empty. So a nan is passed over where the
log itself shows why the cell would be empty, and nowhere else. And pandas writes nan as an empty
cell, so a run that diverged may show only in values that stop.

Empty cells are skipped. `inf` and `nan` depart, except for a `nan` in a first row that has other
values. In a data frame, or a file that leaves no cell empty, `nan` is also skipped in rows that
hold another kind of value, and between values that are logged at regular intervals. If it comes
only at the start or at odd intervals, or at regular intervals in a file that could have left it
out, the log is ambiguous.

pandas writes `nan` as an empty cell. So a log is not confirmed if a row has only part of w, or if a
column's values stop while the steps go on past its own interval. Rows of validation alone, a final
summary, and weights that are logged only at the start do not count. A row is of validation alone
only if its columns never share a row with those values.
"""

from collections.abc import Sequence

import numpy as np

from asymptotics.data.readers.cells import is_missing
from asymptotics.data.readers.table import TextTable, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats
from verify.studies.log.columns import LoggedColumn
from verify.studies.log.names import NONE, is_held_out, option

MOST_GROWTH = 10
"""From one interval between logged values to the next, as in steps 1, 10, 100."""
MAY_BE_NAN = "pandas writes nan as an empty cell, so the run may have diverged"


def filled(cells: Sequence[str]) -> Array:
    return np.array([not is_missing(cell) for cell in cells], bool)


def rows_with_values(
    table: TextTable, quantity: str, group: Sequence[int], others: Sequence[int]
) -> Array:
    """The rows in which the columns `group` have a value. `others` are the rest that are read."""
    numbers = _any_filled(table, group)
    nans = _any_nan(table, group) & ~numbers
    if not nans.any():
        return np.flatnonzero(numbers)
    if numbers.any() and (numbers | nans).all():
        # At the start a ratio is 0/0, and beside the weights no loss has been computed yet.
        if quantity not in ("loss", "weights") or _any_filled(table, others)[0]:
            nans[0] = False
        if _leaves_cells_empty(table):
            unclear = _is_periodic(numbers[numbers | nans])
        else:
            nans &= ~_any_filled(table, _of_another_kind(table, numbers))
            nans &= not _is_periodic(numbers[numbers | nans])
            unclear = _is_irregular(nans, numbers) or (
                numbers.sum() <= 2 and _is_beside(table, nans, others)
            )
    else:
        unclear = not numbers.any() and _is_beside(table, nans, others)
    if nans.any() and unclear:
        raise InputError(
            f"{table.place(int(np.argmax(nans)), group[0])}: {quoted('nan')} may be a value or an "
            f"empty cell; empty such cells (None in Python){_or_leave_out(quantity, others)}"
        )
    return np.flatnonzero(numbers | nans)


def steps_since_empty(table: TextTable, rows: Array, steps: Floats) -> Floats:
    """To each of the rows with a value, from the row before if that has none; otherwise ∞.

    `steps` is for each row of the table. Rows of another kind are passed over.
    """
    has_value = np.isin(np.arange(len(steps)), rows)
    own = np.flatnonzero(~_any_filled(table, _of_another_kind(table, has_value)))
    previous = own[np.maximum(np.searchsorted(own, rows) - 1, 0)]
    distance = steps[rows] - steps[previous]
    return np.where(~has_value[previous] & (distance > 0), distance, np.inf)


def early_stop(
    table: TextTable,
    column: LoggedColumn,
    group: Sequence[int],
    others: Sequence[int],
    steps: Floats,
) -> str | None:
    """The objection, if its values stop for good while the rows go on. `steps` is for each row.

    A row that holds something else may lack a value that was due, but not two such steps that are
    well past it. Validation may have any number of rows of its own. But a nan is excused only by a
    value that is read, or by one of validation. Validation that ever shares a row with the column
    excuses nothing, since a value that was due would be in its row.
    """
    rows = np.arange(len(steps))
    own = np.unique(steps[column.indices])
    if len(own) == 1 and column.quantity == "weights":
        return None  # the start alone
    foreign = _of_another_kind(table, np.isin(rows, column.indices))
    held_out = [j for j in foreign if is_held_out(table.name(j))]
    nans = _any_nan(table, group)
    excused = _any_filled(table, [*others, *held_out]) | (_any_filled(table, foreign) & ~nans)
    validating = _any_filled(table, held_out) & ~nans
    validating &= ~_any_filled(table, others)
    intervals = (steps - own[-1]) / _next_interval(own)
    again = (rows > column.indices[-1]) & np.isin(steps, own) & (steps < steps[column.indices[-1]])
    late = np.unique(steps[(intervals > 2) & ~validating])
    if len(late) < 2 and not (((intervals >= 1) | again) & ~excused).any():
        return None
    return (
        f"no value departs, but {quoted(column.name)} has none after step "
        f"{steps[column.indices[-1]]:,.0f}, though the rows go on; {MAY_BE_NAN}. If it did not, "
        f"cut the log there{_or_leave_out(column.quantity, others)}"
    )


def _next_interval(steps: Floats) -> float:
    """The longest that may follow, if the last few intervals grow."""
    if not len(gaps := np.diff(steps)):
        return 1
    growth = np.max(gaps[1:] / gaps[:-1], where=np.arange(len(gaps), 1, -1) <= 4, initial=1)
    return float(max(gaps.max(), gaps[-1] * min(growth, MOST_GROWTH)))


def _or_leave_out(quantity: str, others: Sequence[int]) -> str:
    key = "w" if quantity == "weights" else quantity
    return f", or leave the column out with {option(key, NONE)}" if others else ""


def _any_filled(table: TextTable, group: Sequence[int]) -> Array:
    none = np.zeros(len(table.row_numbers), bool)
    return np.asarray(np.any([none, *(filled(table.columns[j]) for j in group)], axis=0))


def _any_nan(table: TextTable, group: Sequence[int]) -> Array:
    words = [[cell.lower().endswith("nan") for cell in table.columns[j]] for j in group]
    return np.asarray(np.any(words, axis=0))


def _leaves_cells_empty(table: TextTable) -> bool:
    """A data frame's columns of numbers cannot, whatever its others hold."""
    return table.format != "data frame" and any(
        any(cells) and not (filled(cells) | _any_nan(table, [j])).all()
        for j, cells in enumerate(table.columns)
    )


def _is_beside(table: TextTable, nans: Array, others: Sequence[int]) -> bool:
    return any(filled(table.columns[j])[nans].all() for j in others)


def _is_irregular(nans: Array, numbers: Array) -> bool:
    """A column may be filled at odd times, or once a moving average is full."""
    stretches = np.count_nonzero(np.diff(nans.astype(int), prepend=0) > 0)
    return bool(stretches > 1 or not nans[np.argmax(numbers) :].any())


def _of_another_kind(table: TextTable, numbers: Array) -> list[int]:
    """The columns, such as a validation loss, that are filled in no row with a number."""
    return [j for j, cells in enumerate(table.columns) if not (filled(cells) & numbers).any()]


def _is_periodic(numbers: Array) -> bool:
    """Whether the numbers come at even or growing intervals, all the way to the end."""
    places = np.flatnonzero(numbers)
    gaps, rest = np.diff(places), len(numbers) - 1 - places[-1]
    if len(gaps) < 2 or 2 * len(places) > len(numbers) + 2:
        return False
    inner = gaps[1:-1] if len(gaps) > 2 else gaps  # the first and last steps are often logged too
    growth = float(np.max(inner[1:] / inner[:-1], initial=1))
    steady = (np.diff(inner) >= -1).all() and growth <= MOST_GROWTH
    longest = inner[-1] * (growth if inner[-1] > inner[0] + 1 else 1) + 1
    return bool(
        steady
        and max(gaps[0], gaps[-1], places[0]) <= longest
        and rest < max(longest, gaps[-1] * growth)
    )
