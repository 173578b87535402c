"""Which rows of a log are of the training run."""

import re
from dataclasses import replace

from asymptotics.data.readers.cells import is_missing
from asymptotics.data.readers.table import TextTable, check_size, counted, listed, quoted
from asymptotics.errors import InputError
from verify.studies.log.names import HELD_OUT, index_of, plain

MOST_LABELS = 10
"""A column with more different values does not name phases or runs."""
_TAGS = ("tag", "metric", "metric_name", "key", "name", "variable")
_TRUE = ("true", "1")


def training_rows(table: TextTable, chosen: str | None) -> TextTable:
    """`chosen` is COLUMN:VALUE. Rows that repeat the header are left out too."""
    names = table.names or ()
    first, last = table.columns[0], table.columns[-1]
    pairs = enumerate(zip(first, last, strict=True))
    table = table.rows([i for i, cells in pairs if cells != (names[0], names[-1])])
    if chosen is not None:
        table = _chosen_rows(table, str(chosen))
    else:
        for j in range(len(names)):
            if held_out := _held_out(plain(names[j]), set(table.columns[j])):
                table = _without(table, j, held_out)
    return _widened(table)


def _chosen_rows(table: TextTable, chosen: str) -> TextTable:
    name, colon, value = (part.strip() for part in chosen.partition(":"))
    if not colon:
        raise InputError("--column rows takes COLUMN:VALUE, as in rows=phase:train")
    j = index_of(table, name)
    if value not in (values := dict.fromkeys(table.columns[j])):
        raise InputError(f"{table.column(j)} has no {quoted(value)}, only {listed(list(values))}")
    return _without(table, j, set(values) - {value})


def _held_out(name: str, values: set[str]) -> set[str]:
    """The values of this column that mark a row as not of the training set."""
    if len(values) > MOST_LABELS:
        return set()
    if {value.casefold() for value in values} <= {*_TRUE, "false", "0"}:
        true = {value for value in values if value.casefold() in _TRUE}
        if re.fullmatch("(is_)?train(ing)?", name):
            return values - true
        return true if re.fullmatch(f"(is_)?({HELD_OUT})", name) else set()
    held_out = {value for value in values if re.fullmatch(HELD_OUT, plain(value))}
    return held_out if held_out != values else set()


def _without(table: TextTable, j: int, values: set[str]) -> TextTable:
    kept = [i for i, cell in enumerate(table.columns[j]) if cell not in values]
    if not (count := len(table.row_numbers) - len(kept)):
        return table
    where = f"where {quoted(table.name(j))} is {listed(sorted(values))}"
    return table.rows(kept).noted(f"left out: {counted(count, 'row')} {where}")


def _widened(table: TextTable) -> TextTable:
    """A table whose rows each name a metric and give its value gets a column for each metric."""
    words = [plain(name) for name in table.names or ()]
    tag = next((words.index(word) for word in _TAGS if word in words), None)
    if tag is None or "value" not in words:
        return table
    value = words.index("value")
    tags, values = table.columns[tag], table.columns[value]
    metrics = [name for name in dict.fromkeys(tags) if not is_missing(name)]
    check_size(len(tags), len(metrics))
    spread = [
        [x if own == name else "" for own, x in zip(tags, values, strict=True)] for name in metrics
    ]
    others = [j for j in range(len(words)) if j not in (tag, value)]
    columns = [*(table.columns[j] for j in others), *spread]
    return replace(table, columns=columns, names=[*map(table.name, others), *metrics])
