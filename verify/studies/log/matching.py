"""A log against one replay. Each column is given the meaning and the offset that fit it best."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from asymptotics.numerics.precision import Array, Floats
from verify.schema.logs import Arithmetic
from verify.studies.log.averages import LossAverages, windows
from verify.studies.log.columns import LoggedColumn, TrainingLog
from verify.studies.log.conventions import LogReading
from verify.studies.log.meanings import SUM_ROUNDINGS, Meaning, meanings
from verify.studies.log.replay import Replay
from verify.studies.log.rounding import Rounding, rounding_of, roundoff
from verify.studies.log.starts import Start

COUNTINGS = ((0, 1), (0, -1))
"""Row s shows w after s + k updates. If steps count from 0, k is 0 before the row's own update
and 1 after it; if they count from 1, it is −1 and 0."""
LOST_LOSS = 0.5
"""A loss that is off by this share of itself departs, even if rounding is the reason."""
MOST_AVERAGED = 2e6
"""An average needs the loss at every step. Later rows are left unchecked."""
FAR = 10
"""In the worst errors of rounding and printing."""


@dataclass(frozen=True, eq=False)
class ColumnMatch:
    """Arrays have a row for each step of the column, and nan where the replay has no value."""

    column: LoggedColumn
    meaning: str
    offset: int
    times: Floats
    expected: Floats
    usual: Floats
    worst: Floats
    initial: Floats
    """The value at the start."""

    @cached_property
    def compared(self) -> Array:
        return np.asarray(np.isfinite(self.expected).all(axis=1))

    @cached_property
    def departs(self) -> Array:
        return self.outside(self.usual)

    @property
    def fits(self) -> Array:
        return np.asarray(self.compared & ~self.departs)

    @property
    def unchecked(self) -> Array:
        """A ratio has no value at w = 0, so there it is not missed."""
        return np.asarray(~self.compared & ((self.times != 0) | np.isfinite(self.initial).all()))

    def outside(self, tolerance: Floats) -> Array:
        within = np.abs(self.column.values - self.expected) <= tolerance
        return np.asarray(self.compared & ~within.all(axis=1))

    @cached_property
    def departure(self) -> float:
        """The first step that is not within the usual error; infinite if there is none."""
        return float(self.column.steps[self.departs].min(initial=np.inf))

    @cached_property
    def fitting(self) -> int:
        """The number of values that fit. Unless most do, those past the departure do by chance."""
        most = 2 * self.fits.sum() > self.compared.sum()
        return int(np.sum(self.fits & (most | (self.column.steps < self.departure))))

    @cached_property
    def distance(self) -> float:
        """From 0 to 1, whatever the sizes."""
        a, b = self.column.values[self.compared], self.expected[self.compared]
        shares = np.abs(a - b).sum(axis=1) / (np.abs(a) + np.abs(b)).sum(axis=1)
        return float(np.nan_to_num(shares).mean()) if len(shares) else 1.0

    @cached_property
    def rank(self) -> tuple[float, float]:
        """Lower is better. Of those that fit in every row, none is better than another."""
        if self.departure == np.inf and self.compared.any():
            return -np.inf, float(self.unchecked.sum())
        return -self.fitting, self.distance


@dataclass(frozen=True, eq=False)
class LogMatch:
    reading: LogReading
    start: Start
    replay: Replay
    rounding: Rounding
    columns: list[ColumnMatch]

    @property
    def log(self) -> TrainingLog:
        return self.reading.log

    @property
    def departure(self) -> float:
        return min(each.departure for each in self.columns)

    @property
    def agreeing(self) -> int:
        """The number of values after the start and before the departure."""
        early = (c.times[c.compared & (c.column.steps < self.departure)] for c in self.columns)
        return sum(map(np.count_nonzero, early))

    @cached_property
    def fitting(self) -> int:
        """The number of values that fit, less that which gave the start."""
        return sum(each.fitting for each in self.columns) - self.start.is_logged

    @property
    def follows(self) -> bool:
        """In the rows that were compared."""
        return self.departure == np.inf and self.agreeing > 0 and not self.replay.failure

    @property
    def follows_in_full(self) -> bool:
        return self.follows and not any(each.unchecked.any() for each in self.columns)

    @property
    def within_worst(self) -> bool:
        return not any(each.outside(each.worst).any() for each in self.columns)

    @property
    def has_one_faulty_step(self) -> bool:
        """Whether a single step is far off, and later ones fit. No other run would do that."""
        departing = np.unique(np.concatenate([c.column.steps[c.departs] for c in self.columns]))
        later = max(np.sum(c.fits & (c.column.steps > self.departure)) for c in self.columns)
        far = any(each.outside(FAR * each.worst).any() for each in self.columns)
        return len(departing) == 1 and far and bool(later > 1)

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is better. Of those that follow in full, none is better than another."""
        if self.follows_in_full:
            return (0,)
        distance = sum(each.distance for each in self.columns)
        unusual = self.log.averaged + len(self.reading.replayer.conventions)
        return 1, not self.follows, -self.fitting, unusual, self.start.step > 0, distance


def replayed(reading: LogReading, start: Start) -> Replay:
    log, replayer = reading
    steps = np.concatenate([column.steps for column in log.columns]) - start.step
    times = np.add.outer(steps, _offsets(reading)).ravel() * reading.stride
    if log.averaged:
        times = np.append(times, np.arange(min(times.max(), MOST_AVERAGED)))
    return (replayer if start.w is None else replayer.started_at(start.w)).run(times)


def matched(
    reading: LogReading,
    start: Start,
    replay: Replay,
    arithmetic: Arithmetic,
    probe: Replay | None = None,
) -> LogMatch:
    rounding = rounding_of(replay, arithmetic, start.error, probe, start.lead)
    best = [_best(candidates(reading, c, start, replay, rounding)) for c in reading.log.columns]
    found = (
        LogMatch(reading, start, replay, rounding, [each[counting] for each in best])
        for counting in COUNTINGS
        if all(counting in each for each in best)
    )
    return min(found, key=lambda match: match.rank)


def _best(ways: Iterator[ColumnMatch]) -> dict[tuple[int, int], ColumnMatch]:
    """Under each counting."""
    best: dict[tuple[int, int], ColumnMatch] = {}
    for way in ways:
        for counting in COUNTINGS:
            if way.offset in counting and (counting not in best or way.rank < best[counting].rank):
                best[counting] = way
        if [each.rank for each in best.values()] == [(-np.inf, 0)] * len(COUNTINGS):
            break
    return best


def candidates(
    reading: LogReading, column: LoggedColumn, start: Start, replay: Replay, rounding: Rounding
) -> Iterator[ColumnMatch]:
    """The column under each meaning and each offset."""
    is_loss, in_batches = column.quantity == "loss", bool(reading.replayer.rule.points_per_step)
    averaged = is_loss and reading.log.averaged
    alone = sum(each.quantity == "loss" for each in reading.log.columns) == 1
    for meaning in meanings(column.quantity, replay, start.layout):
        arrays = _with_tolerances(meaning, rounding, is_loss)
        if not (averaged and alone):  # those are left to the reading that is not averaged
            yield from _at_one_step(reading, column, start, replay, meaning.text, arrays)
        if averaged and bool(meaning.batch_sizes) == in_batches:
            every_step = replay.times == np.arange(len(replay.times))
            series = [each[every_step, 0] for each in arrays]
            sizes = [each[every_step] for each in meaning.batch_sizes if np.ptp(each)]
            averages = LossAverages(series, sizes, roundoff(rounding.arithmetic))
            yield from _over_steps(reading, column, start, meaning.text, averages)


def _at_one_step(
    reading: LogReading,
    column: LoggedColumn,
    start: Start,
    replay: Replay,
    text: str,
    arrays: list[Floats],
) -> Iterator[ColumnMatch]:
    gave_start = column.quantity == "weights" and start.is_logged
    for offset in (start.offset,) if gave_start else _offsets(reading):
        times = (column.steps - start.step + offset) * reading.stride
        if times[0] < 0 and not start.is_logged:
            continue  # only before a start that was read from the log can there be more rows
        expected, *errors = (replay.pick(each, times) for each in arrays)
        usual, worst = (error + column.units / 2 for error in errors)
        yield ColumnMatch(column, text, offset, times, expected, usual, worst, arrays[0][0])


def _over_steps(
    reading: LogReading, column: LoggedColumn, start: Start, text: str, averages: LossAverages
) -> Iterator[ColumnMatch]:
    stride, text = reading.stride, text.replace("the next", "each")
    for offset in _offsets(reading):
        times, before = ((x - start.step + offset) * stride for x in (column.steps, column.before))
        found = [averages.over(x) for x in windows(reading, times, before, -start.step * stride)]
        if reading.log.guesses_window and start.step == 0 and times[0] >= 0:
            found.append(averages.smoothed(times - (stride > 1)))
        for how, expected, *errors in chain(*found):
            usual, worst = (error + column.units / 2 for error in errors)
            arrays = times, expected, usual, worst, averages.initial
            yield ColumnMatch(column, f"{text}, {how}", offset, *arrays)


def _with_tolerances(meaning: Meaning, rounding: Rounding, is_loss: bool) -> list[Floats]:
    values, unit = meaning.values.reshape(len(meaning.slope), -1), roundoff(rounding.arithmetic)
    underflow = float(np.finfo(rounding.arithmetic).tiny)
    slope, cancelled = meaning.slope[:, None], unit * meaning.cancellation[:, None] + underflow
    relative = (SUM_ROUNDINGS * unit + meaning.accuracy) * np.abs(values)
    tolerated = np.minimum(cancelled, LOST_LOSS * np.abs(values)) if is_loss else cancelled
    usual = relative + tolerated + slope * rounding.usual[:, None]
    return [values, usual, relative + cancelled + slope * rounding.worst[:, None]]


def _offsets(reading: LogReading) -> tuple[int, ...]:
    return (0, 1, -1) if reading.replayer.rule.discrete else (0,)
