"""The ways to give each row of a log its step.

Any column that may count steps is tried. A counter that goes back is read as it stands, as when a
run is resumed from a checkpoint, and as counting on, as after a second `fit`. Readings that leave
rows out or that a better counter contradicts are kept too: they cannot confirm a log, but if one
fits, the log is not refuted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asymptotics.data.readers.cells import is_missing, is_number, number
from asymptotics.data.readers.table import TextTable, counted, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats
from verify.studies.log.columns import LoggedColumn, TrainingLog
from verify.studies.log.names import Counter, option
from verify.studies.log.rows import MOST_LABELS

LAST_STEP = 1e12
"""A later step cannot be told from its neighbours by its logarithm in float64."""
INTERVALS = (2, 5, 10, 20, 25, 50, 100)
"""The usual numbers of steps between two calls that log."""
SHARED_STEPS = 0.25
"""With this share of its rows at the step of the row before, a counter does not tell rows apart."""


class StepCounter(NamedTuple):
    """What the recipe says of its time."""

    whole_steps: bool = True
    has_batches: bool = False


def numbered(
    log: TrainingLog, table: TextTable, counters: Sequence[Counter], mark: str, clock: StepCounter
) -> list[TrainingLog]:
    """The likeliest first. `log` has a step to each row of `table`."""
    if not counters:
        note = "there is no column of steps, so each row was taken as one"
        by_epoch = _noted(replace(log, counts_epochs=True), f"{note} epoch")
        return [_noted(log, f"{note} step"), *([by_epoch] if clock.has_batches else [])]
    usable: list[tuple[Counter, Floats]] = []
    faults: list[InputError] = []
    for counter in counters:
        try:
            usable.append((counter, _steps(log, table, counter.column, mark, clock.whole_steps)))
        except _Unreadable as error:
            if counter is counters[0] and counter.certain:
                raise
            faults.append(error)
        except InputError as error:
            faults.append(error)
    if not usable:
        raise faults[0]
    if counters[0].certain and not usable[0][0].certain:
        log = replace(log, question=str(faults[0]))
    found: list[TrainingLog] = []
    for counter, steps in usable:
        name, best = table.name(counter.column), usable[0][0]
        others = tuple(each for each in log.ignored if each != name)
        own = replace(log, counter=name, ignored=others)
        own = replace(
            own, counts_epochs=counter.epochs and clock.has_batches, counts_calls=counter.of_calls
        )
        if counter.certain < best.certain:
            objection = (
                f"it fits if {quoted(name)} counts the steps, but not if "
                f"{quoted(table.name(best.column))} does; choose with {option('step', name)}"
            )
            own = replace(own, objection=objection, is_ambiguous=True)
        found += _counted(own, steps, table)
        found += _series(own, steps, table, [each.column for each in counters])
        if clock.has_batches and not (counter.epochs or own.objection):
            objection = (
                f"it fits if {quoted(name)} counts epochs; if so, give {option('epoch', name)}"
            )
            found.append(
                _at(replace(own, counts_epochs=True, objection=objection, is_ambiguous=True), steps)
            )
        if counter.of_calls and len(usable) == 1:
            found += _by_calls(own)
    distinct: dict[object, TrainingLog] = {}
    for each in sorted(found, key=lambda each: each.objection is not None):
        distinct.setdefault(_key(each), each)
    return list(distinct.values())


class _Unreadable(InputError):
    """A cell of a counter is no step."""


def _steps(log: TrainingLog, table: TextTable, j: int, mark: str, whole: bool) -> Floats:
    """For each row that has a value."""
    steps, cells = np.full(len(table.row_numbers), np.nan), list(table.columns[j])
    advice = "name the column of steps with --column step=NAME"
    for i in np.unique(np.concatenate([column.indices for column in log.columns])).tolist():
        if is_missing(cells[i]):
            raise InputError(f"{table.place(i, j)}: the row has a value but no step; {advice}")
        step = number(cells[i], mark)
        if step is None or not 0 <= step <= LAST_STEP or (whole and step % 1):
            kind = "a whole number" if whole else "a number"
            fault = f"{quoted(cells[i])} is not {kind} from 0 to 1e12"
            raise _Unreadable(f"{table.place(i, j)}: {fault}; {advice}")
        steps[i] = float(step)
    for column in log.columns:
        both = np.isfinite(column.units[1:] + column.units[:-1])
        differs = ((column.values[1:] != column.values[:-1]) & both).any(axis=1)
        shared = np.flatnonzero(differs & (np.diff(steps[column.indices]) == 0))
        if len(shared) >= max(SHARED_STEPS * len(column.steps), 2):
            raise InputError(
                _two_series(table, j, column, *column.indices[shared[0] :][:2]) + advice
            )
    return steps


def _two_series(table: TextTable, j: int, column: LoggedColumn, first: int, second: int) -> str:
    text = (
        f"rows {table.row_numbers[first]} and {table.row_numbers[second]} have the same "
        f"{quoted(table.name(j))} and differ in {quoted(column.name)}, as do many others; "
    )
    for k, cells in enumerate(table.columns):
        if cells[first] != cells[second] and len(set(cells)) <= len(column.steps) / 2:
            choice = option("rows", f"{table.name(k)}:{cells[first]}")
            return f"{text}keep one series with {choice}, or "
    return f"{text}keep one series, or "


def _counted(log: TrainingLog, steps: Floats, table: TextTable) -> Iterator[TrainingLog]:
    returns = _returns(log, steps)
    went_back = f"its steps go back {counted(len(returns), 'time')}"
    yield _at(_noted(log, f"{went_back}, and were read as they stand") if returns else log, steps)
    if log.objection:
        return
    if returns:
        for made in _steps_made(steps, returns):
            shifts = np.append(0, made)[np.searchsorted(returns, np.arange(len(steps)), "right")]
            going_on = _noted(log, f"{went_back}, and were read as counting on")
            yield _at(replace(going_on, restarts=tuple(made)), steps + shifts)
    for last in (True, False):
        kept = [_unrepeated(steps[column.indices], column, last) for column in log.columns]
        pairs = list(zip(log.columns, kept, strict=True))
        if dropped := [int(i) for column, each in pairs for i in column.indices[~each]]:
            objection = (
                f"some steps are logged more than once, with different values. The "
                f"{'later' if last else 'earlier'} rows follow the recipe, but not all of the "
                f"others, which begin at row {table.row_numbers[min(dropped)]}; remove those that "
                "are not of this run"
            )
            columns = tuple(column.rows(each) for column, each in pairs)
            yield _at(replace(log, columns=columns, objection=objection), steps)


def _series(
    log: TrainingLog, steps: Floats, table: TextTable, counters: Sequence[int]
) -> Iterator[TrainingLog]:
    """Where steps repeat, the rows of each label of a column such as `seed` may be a run."""
    if log.objection or not any(_repeats(column, steps) for column in log.columns):
        return
    for j, cells in enumerate(table.columns):
        labels = dict.fromkeys(cells)
        if (
            j in counters
            or len(labels) > MOST_LABELS
            or any(is_number(x) and not x.isdigit() for x in labels)
        ):
            continue
        for label in filter(None, labels):
            chosen = np.array(list(cells)) == label
            columns = tuple(column.rows(chosen[column.indices]) for column in log.columns)
            if table.name(j) in log.ignored and all(len(each.steps) > 2 for each in columns):
                objection = (
                    f"only the rows where {quoted(table.name(j))} is {quoted(label)} fit; if they "
                    f"are the run, give {option('rows', f'{table.name(j)}:{label}')}"
                )
                yield _at(
                    replace(log, columns=columns, objection=objection, is_ambiguous=True), steps
                )


def _repeats(column: LoggedColumn, steps: Floats) -> bool:
    own = steps[column.indices][np.isfinite(column.units[:, 0])]
    return len(np.unique(own)) < len(own)


def _returns(log: TrainingLog, steps: Floats) -> list[int]:
    """The rows at which the counter goes back. Rows that are only out of order repeat no step."""
    rows = np.flatnonzero(np.isfinite(steps))
    if not any(_repeats(column, steps) for column in log.columns):
        return []
    return list(rows[1:][np.diff(steps[rows]) < 0])


def _steps_made(steps: Floats, returns: Sequence[int]) -> Iterator[Floats]:
    """Before each return. The last row is a usual interval before the next, or after the last
    update, with steps from 1 or from 0."""
    parts = [part[np.isfinite(part)] for part in np.split(steps, returns)]
    lasts, firsts = np.array([part[-1] for part in parts[:-1]]), [part[0] for part in parts[1:]]
    gaps = np.concatenate([np.diff(np.unique(part)) for part in parts])
    interval = np.ceil(np.median(gaps)) if len(gaps) else 1
    for lengths in (lasts + interval - firsts, lasts, lasts + 1):
        if (lengths > 0).all():
            yield np.cumsum(lengths)


def _unrepeated(steps: Floats, column: LoggedColumn, last: bool) -> Array:
    """The rows that no later row takes back; or the first of neighbours with the same step."""
    if not np.isfinite(column.units).all() or len(np.unique(steps)) == len(steps):
        return np.ones(len(steps), bool)
    if last:
        return np.append(steps[:-1] < np.minimum.accumulate(steps[::-1])[-2::-1], True)
    return np.asarray(np.diff(steps, prepend=-1) != 0)


def _by_calls(log: TrainingLog) -> Iterator[TrainingLog]:
    """Other calls may come between the rows, and steps may pass between the calls."""

    def spaced(interval: int, first: int) -> tuple[LoggedColumn, ...]:
        counts = (np.arange(len(column.steps), dtype=float) for column in log.columns)
        pairs = zip(log.columns, counts, strict=True)
        return tuple(replace(column, steps=first + interval * k) for column, k in pairs)

    calls = f"{quoted(log.counter or '')} counts the calls that log"
    yield _noted(
        replace(log, columns=spaced(1, 0)), f"{calls}, so each value was taken as one step"
    )
    for interval in INTERVALS:
        objection = (
            f"{calls}, and the log follows if they are {interval} steps apart; log the step too"
        )
        for first in (0, interval):
            yield replace(log, columns=spaced(interval, first), objection=objection)


def _at(log: TrainingLog, steps: Floats) -> TrainingLog:
    columns = (replace(column, steps=steps[column.indices]) for column in log.columns)
    ordered = (column.rows(np.argsort(column.steps, kind="stable")) for column in columns)
    return replace(log, columns=tuple(map(_joined, ordered)))


def _joined(column: LoggedColumn) -> LoggedColumn:
    """Entries of w that were logged in rows of their own, in one row."""
    if (present := np.isfinite(column.units)).all():
        return column
    values, units, kept = column.values.copy(), column.units.copy(), [0]
    for i in range(1, len(values)):
        k = kept[-1]
        if column.steps[i] != column.steps[k] or np.isfinite(units[k, present[i]]).any():
            kept.append(i)
        else:
            values[k, present[i]], units[k, present[i]] = (
                values[i, present[i]],
                units[i, present[i]],
            )
    return replace(column, values=values, units=units).rows(np.array(kept))


def _noted(log: TrainingLog, note: str) -> TrainingLog:
    return replace(log, notes=(*log.notes, note))


def _key(log: TrainingLog) -> tuple[object, ...]:
    """Equal for two readings that are the same."""
    arrays = (each for column in log.columns for each in (column.steps, column.values))
    return log.counts_epochs, *(each.tobytes() for each in arrays)
