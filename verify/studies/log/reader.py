"""From a file to each way in which its rows can be given steps."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from asymptotics.data.readers.cells import decimal_mark, is_missing, is_number, number
from asymptotics.data.readers.files import shown
from asymptotics.data.readers.table import TextTable, quoted
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats
from verify.schema.logs import Logged
from verify.studies.log.columns import LoggedColumn, TrainingLog
from verify.studies.log.digits import Cell, read_cell, read_digits
from verify.studies.log.names import Counter, chosen_names, roles_of
from verify.studies.log.nans import early_stop, rows_with_values, steps_since_empty
from verify.studies.log.numbering import StepCounter, numbered
from verify.studies.log.rows import training_rows
from verify.studies.log.tables import read_table


def read_log(source: Any, clock: StepCounter, column: Any = None) -> list[TrainingLog]:
    """The likeliest first. `column` maps quantities to names."""
    name, chosen = (
        shown(source) if isinstance(source, str | os.PathLike) else "the log",
        chosen_names(column),
    )
    try:
        return _logs_of(read_table(source), name, clock, chosen)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _logs_of(
    table: TextTable, name: str, clock: StepCounter, chosen: dict[str, Any]
) -> list[TrainingLog]:
    if not table.names:
        raise InputError("it needs a header that names its columns, such as step,loss")
    count, table = len(table.row_numbers), training_rows(table, chosen.get("rows"))
    roles = roles_of(table, chosen)
    used = [j for _, group in roles.groups for j in group]
    mark, notes = decimal_mark(table, used + [each.column for each in roles.counters[:1]])
    steps = _rough_steps(table, roles.counters, mark)
    columns, stop = [], None
    for quantity, group in roles.groups:
        others = [j for j in used if j not in group]
        if column := _column(table, quantity, group, others, steps, mark):
            columns.append(column)
            stop = stop or early_stop(table, column, group, others, steps)
    if not columns:
        raise InputError("no row has both a step and a value")
    ignored = tuple(table.name(j) for j in range(len(table.columns)) if j not in used)
    log = TrainingLog(name, table.format, count, tuple(columns), ignored, table.notes + notes)
    log = replace(log, question=roles.question, stop=stop)
    return numbered(log, table, roles.counters, mark, clock)


def _rough_steps(table: TextTable, counters: Sequence[Counter], mark: str) -> Floats:
    """Of every row, by the likeliest counter. A row without one has the step of the row before."""
    if not counters:
        return np.arange(len(table.row_numbers), dtype=float)
    steps = [0.0]
    for cell in table.columns[counters[0].column]:
        step = number(cell, mark)
        steps.append(steps[-1] if step is None else float(step))
    return np.array(steps[1:])


def _column(
    table: TextTable,
    quantity: Logged,
    group: list[int],
    others: Sequence[int],
    steps: Floats,
    mark: str,
) -> LoggedColumn | None:
    """With a step to each row. `steps` are the rough ones."""
    rows = rows_with_values(table, quantity, group, others)
    if not len(rows):
        return None
    split = quantity == "weights"
    parts = [_entries(table, j, rows.tolist(), split, mark) for j in group]
    values, units, arithmetic = read_digits(
        [
            [cell for part in row for cell in part]
            for row in zip(*(p[0] for p in parts), strict=True)
        ]
    )
    absent = np.hstack([part[1] for part in parts])
    values[absent], units[absent] = 0, np.inf
    name = " … ".join(dict.fromkeys([table.name(group[0]), table.name(group[-1])]))
    since = steps_since_empty(table, rows, steps)
    return LoggedColumn(quantity, name, rows, rows.astype(float), values, units, arithmetic, since)


def _entries(
    table: TextTable, j: int, rows: Sequence[int], split: bool, mark: str
) -> tuple[list[list[Cell]], Any]:
    """The entries of each cell, and which of them are empty. A nan stands for a whole list."""
    column = list(table.columns[j])
    texts = [(split and column[i].split()) or [column[i]] for i in rows]
    width = next((len(each) for each in texts if len(each) > 1 or is_number(each[0])), 1)
    found, absent = [], np.zeros((len(rows), width), bool)
    for k, (i, entries) in enumerate(zip(rows, texts, strict=True)):
        cells = [read_cell(text, mark) for text in entries]
        if None in cells:
            text = entries[cells.index(None)]
            advice = "; the list was shortened when it was printed" if text == "..." else ""
            raise InputError(f"{table.place(i, j)}: {quoted(text)} is not a number{advice}")
        if len(entries) == 1 and is_missing(entries[0]):
            absent[k], cells = not entries[0].lower().endswith("nan"), cells * width
        if len(cells) != width:
            raise InputError(
                f"row {table.row_numbers[i]} has {len(cells)} weights, and not {width}"
            )
        found.append(list(filter(None, cells)))
    return found, absent
