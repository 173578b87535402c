"""Whether a nan in a log is a value, which no replay has, or stands for an empty cell.

Data frames and arrays have no other way to leave a cell empty. So a nan is passed over where the
log itself shows why the cell would be empty, and nowhere else.
"""

from collections.abc import Sequence

import numpy as np

from asymptotics.data.readers.cells import is_missing
from asymptotics.data.readers.table import TextTable, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array
from verify.studies.log.names import NONE, option

MOST_GROWTH = 10
"""From one interval between logged values to the next, as in steps 1, 10, 100."""


def filled(cells: Sequence[str]) -> Array:
    return np.array([not is_missing(cell) for cell in cells], bool)


def rows_with_values(
    table: TextTable, quantity: str, group: Sequence[int], others: Sequence[int]
) -> Array:
    """The rows in which the columns `group` have a value. `others` are the rest that are read."""
    numbers = np.any([filled(table.columns[j]) for j in group], axis=0)
    words = ([cell.lower().endswith("nan") for cell in table.columns[j]] for j in group)
    nans = np.any(list(words), axis=0) & ~numbers
    if not nans.any():
        return np.flatnonzero(numbers)
    leaves_cells_empty = not (numbers | nans).all()
    if not leaves_cells_empty and numbers.any():
        # At the start a ratio is 0/0, and beside the weights no loss has been computed yet.
        if quantity not in ("loss", "weights") or any(filled(table.columns[j])[0] for j in others):
            nans[0] = False
        nans &= ~_of_another_kind(table, numbers)
        nans &= not _is_periodic(numbers[numbers | nans])
    if nans.any() and _is_unclear(table, nans, numbers, others, leaves_cells_empty):
        key = "w" if quantity == "weights" else quantity
        advice = f", or leave the column out with {option(key, NONE)}" if others else ""
        raise InputError(
            f"{table.place(int(np.argmax(nans)), group[0])}: {quoted('nan')} may be a value or an "
            f"empty cell; empty such cells (None in Python){advice}"
        )
    return np.flatnonzero(numbers | nans)


def _is_unclear(
    table: TextTable, nans: Array, numbers: Array, others: Sequence[int], leaves_cells_empty: bool
) -> bool:
    """A column may be filled hardly ever, or at odd times, or once a moving average is full."""
    beside = any(filled(table.columns[j])[nans].all() for j in others)
    if leaves_cells_empty or not numbers.any():
        return beside and not numbers.any()
    stretches = np.count_nonzero(np.diff(nans.astype(int), prepend=0) > 0)
    leading = not nans[np.argmax(numbers) :].any()
    return bool(leading or stretches > 1 or (beside and numbers.sum() <= 2))


def _of_another_kind(table: TextTable, numbers: Array) -> Array:
    """The rows that hold something, such as a validation loss, that no row with a number does."""
    found = np.zeros(len(numbers), bool)
    for cells in table.columns:
        if not ((other := filled(cells)) & numbers).any():
            found |= other
    return found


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
