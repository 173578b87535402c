"""A log under one way of reading it: what its columns hold, and at which steps."""

from dataclasses import dataclass, replace

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from verify.schema.logs import Arithmetic, Logged


@dataclass(frozen=True, eq=False)
class LoggedColumn:
    """`values` has a row for each of `steps`, and `units` the worth of each one's last digit.

    The steps ascend, and may repeat. An entry that was not logged has an infinite unit.
    """

    quantity: Logged
    name: str
    indices: Array
    """Of its rows in the table."""
    steps: Floats
    values: Floats
    units: Floats
    arithmetic: Arithmetic | None
    """That which its digits show."""
    since_empty: Floats
    """The steps to each value from the row before, if that left its cell empty; otherwise ∞."""
    previous: Floats | None = None
    """For a sample of the rows: `before`, as it is in the whole column."""

    @property
    def before(self) -> Floats:
        """The step after which an average may have begun, or −∞, in a column for each way: that
        of the value before; of the row before; and the last at which a value was due."""
        if self.previous is not None:
            return self.previous
        logged = np.append(-np.inf, self.steps)[np.searchsorted(self.steps, self.steps)]
        row = np.maximum(logged, self.steps - self.since_empty)
        return np.column_stack([logged, row, _last_due(self.steps, logged)])

    def sample(self, kept: Array) -> "LoggedColumn":
        return replace(self.rows(kept), previous=self.before[kept])

    def rows(self, kept: Array | slice) -> "LoggedColumn":
        indices, steps, values = self.indices[kept], self.steps[kept], self.values[kept]
        column = replace(self, indices=indices, steps=steps, values=values)
        return replace(column, units=self.units[kept], since_empty=self.since_empty[kept])


def _last_due(steps: Floats, logged: Floats) -> Floats:
    """Before each step, had the commonest interval been kept since the value that was `logged`."""
    gaps = steps - logged
    intervals, counts = np.unique(gaps[np.isfinite(gaps)], return_counts=True)
    if not len(intervals):
        return logged
    interval = intervals[np.argmax(counts)]
    rest = np.where(np.isfinite(gaps), gaps, interval) % interval
    return np.asarray(steps - np.where(rest > 0, rest, interval))


@dataclass(frozen=True, eq=False)
class TrainingLog:
    name: str
    format: str
    rows: int
    columns: tuple[LoggedColumn, ...]
    """The weights come first."""
    ignored: tuple[str, ...]
    notes: tuple[str, ...]
    question: str | None = None
    """If a column's quantity is a guess: what to ask should it not fit."""
    stop: str | None = None
    """If a column's values stop early: why the rest cannot confirm the log."""
    counter: str | None = None
    """The name of the column of steps."""
    counts_epochs: bool = False
    counts_calls: bool = False
    """Whether the counter may be of the calls that logged something."""
    restarts: tuple[float, ...] = ()
    """The steps that had been made each time the counter began again, if the run went on."""
    averaged: bool = False
    """Whether a loss is taken over several steps."""
    guesses_window: bool = False
    """Whether that may be over any usual number of steps, or with any usual decay."""
    noisy_gradient: bool = False
    """Whether to allow for all that the update can make of the rounding of a gradient."""
    objection: str | None = None
    """Why a fit would not confirm the log, if this reading leaves rows out or is not ordinary."""
    is_ambiguous: bool = False
    """Whether `--column` would settle that objection."""

    @property
    def weights(self) -> LoggedColumn | None:
        return self.columns[0] if self.columns[0].quantity == "weights" else None

    @property
    def length(self) -> int:
        return max(len(column.steps) for column in self.columns)

    @property
    def arithmetic(self) -> Arithmetic | None:
        """A column may be computed in float64 from a float32 run, so float32 counts first. An
        average of losses is usually so computed, and then shows nothing."""
        shown = {column.arithmetic for column in self.columns}
        if "float32" in shown:
            return "float32"
        direct = (c for c in self.columns if not (self.averaged and c.quantity == "loss"))
        return "float64" if any(column.arithmetic == "float64" for column in direct) else None

    def first_rows(self, count: int) -> "TrainingLog":
        return replace(self, columns=tuple(each.rows(slice(count)) for each in self.columns))


def spread(count: int, most: int) -> Array:
    """Indices, of which half are evenly spaced and half crowd the start, where w moves most."""
    if count <= most:
        return np.arange(count)
    places = [np.linspace(1, count, most // 2), np.geomspace(1, count, most // 2)]
    return np.unique(np.rint(places).astype(int)) - 1
