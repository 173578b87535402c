"""Why a log departs. A cause is named only if it has been tested.

- `mean`, `sum`: The log follows a replay with the other one.
- `step`, `momentum`, `eps`: The log follows a replay with that setting fitted, which is given as
  the shortest decimal that fits.
- `zero-start`, `start`: The log follows a replay from zero, or one without `--w0`.
- `updates-lost`: The log follows at first, is off once most of each update is below half the
  spacing of floats near w, and rounding can account for all the difference. It is not named if w
  follows and only the loss is off.
- `loss-lost`: The same, once the mean loss is below its own rounding error. A loss that is exactly
  0, as the hinge can be, is not lost.

Any of the others may come with one of the last two. For gradient descent, the mean is the same as a
step that is smaller by the number of points, and is named first. If several settings could each be
changed to fit, `reason` lists them and `causes` is empty. No setting is fitted together with a
guessed window.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, starmap
from typing import Any

import numpy as np

from asymptotics.numerics.precision import decimal
from verify.schema.logs import CauseRecord
from verify.studies.log.columns import TrainingLog
from verify.studies.log.conventions import Averaging, LogReading, readings_of
from verify.studies.log.fitting import FIT_ROWS, SETTINGS, FittedOption, fitted_values
from verify.studies.log.matching import LogMatch
from verify.studies.log.replay import Replayer
from verify.studies.log.search import following_match, promising_match
from verify.studies.log.starts import Start, logged_starts, own_starts

LEAST_CHANGE = 0.005
"""Where rounding could account for a departure, a smaller change of a setting may only imitate it.
It is in the setting's coordinate."""
MOST_CONVENTIONS = 9
"""A setting is fitted under so many, and what fits is then tested under all."""


@dataclass(frozen=True, eq=False)
class Explanation:
    causes: list[CauseRecord]
    match: LogMatch
    """With the recipe that the log does follow, at least until its arithmetic runs out."""


def explanations(
    logs: Sequence[TrainingLog], match: LogMatch, given: Replayer, other: Replayer
) -> list[Explanation]:
    """Several, if the log does not tell which setting was another. `other` has the mean for the
    sum, or the sum for the mean.

    A guessed window is itself a fitted setting, so it goes with no other, and comes last.
    """
    if exhausted := _exhaustion(match):
        return [Explanation([exhausted], match)]
    if match.has_one_faulty_step:
        return []
    changes = list(_changes(match, given, other))
    for solves in (False, True)[: 1 + (bool(logs[0].weights) and not given.is_memoryless)]:
        search = _CauseSearch(logs, match, given, solves, Averaging.PERIODS)
        if found := search.first_of(changes) or search.fitted():
            return found
        has_loss = any(column.quantity == "loss" for column in logs[0].columns)
        guessing = replace(search, most=Averaging.GUESSED_WINDOWS)
        if has_loss and (found := guessing.first_of(changes)):
            return found
    return []


def rivals(logs: Sequence[TrainingLog], match: LogMatch, given: Replayer) -> list[Explanation]:
    """For a log that follows: the other settings with which a plainer reading does too."""
    for most in (Averaging.ONE_STEP, Averaging.PERIODS) if match.log.averaged else ():
        if following_match(readings_of(logs, given, most)):
            break
        found = _CauseSearch(logs, match, given, False, most).fitted()
        if found := [each for each in found if each.match.follows]:
            return found
    return []


@dataclass(frozen=True)
class _CauseSearch:
    logs: Sequence[TrainingLog]
    match: LogMatch
    given: Replayer
    solves: bool
    """Whether the start is solved for, which is slow."""
    most: Averaging

    def first_of(self, changes: Sequence[tuple[CauseRecord, Replayer]]) -> list[Explanation]:
        return list(islice(filter(None, starmap(self._tested, changes)), 1))

    def fitted(self) -> list[Explanation]:
        """For each setting, the value with the fewest digits, with the loss of one step and with an
        average. Those that fit only at first count if none fits throughout."""
        found = [each for setting in SETTINGS for each in self._refitted(setting)]
        found = [each for each in found if each.match.follows] or found
        shortest: dict[object, Explanation] = {}
        for each in sorted(found, key=_digits):
            shortest.setdefault((each.causes[0].kind, each.match.log.averaged), each)
        return list(shortest.values())

    def _tested(self, cause: CauseRecord, changed: Replayer) -> Explanation | None:
        readings = readings_of(self.logs, changed, self.most)
        if (match := promising_match(readings, self.solves)) is None:
            return None
        if match.follows:
            return Explanation([cause], match)
        exhausted = _exhaustion(match)
        return Explanation([cause, exhausted], match) if exhausted else None

    def _refitted(self, setting: FittedOption) -> Iterator[Explanation]:
        """At most one under each of the optimizer's conventions, with an average and without."""
        if (value := setting.value(self.given)) is None:
            return
        by_rounding = self.match.within_worst and not self.match.follows
        tried, explained, unfitted = {value}, set(), set()
        for reading, start in self._to_fit():
            key = _beginning(reading), start and start.is_logged
            way = reading.replayer.conventions, _fits_average(reading)
            if way in explained or key in unfitted:
                continue
            unfitted.add(key)
            for text in fitted_values(setting, reading, start):
                unfitted.discard(key)
                change = abs(setting.coordinate(float(text)) - setting.coordinate(float(value)))
                imitates = by_rounding and change <= LEAST_CHANGE
                if (fitted := Fraction(text)) in tried or imitates or fitted < 0:
                    continue
                tried.add(fitted)
                changed = setting.changed(self.given, fitted)
                if found := self._tested(CauseRecord(setting.kind, text), changed):
                    explained.add(way)
                    yield found
                    break

    def _to_fit(self) -> Iterator[tuple[LogReading, Start | None]]:
        readings = readings_of(self.logs, self.given, self.most)
        layout = self.match.start.layout.text
        likeliest = list(
            dict.fromkeys(x.replayer.conventions for x in readings if not x.replayer.restarts)
        )
        unlikely = set(likeliest[MOST_CONVENTIONS:])
        distinct: dict[object, LogReading] = {}
        for each in readings:
            if each.replayer.conventions[: -1 if each.replayer.restarts else None] in unlikely:
                continue
            rest = (
                () if self.solves else (each.log.columns[0].steps.tobytes(), each.replayer.restarts)
            )
            distinct.setdefault((_beginning(each), rest), each)
        for reading in distinct.values():
            if self.solves:
                yield reading, None
            else:
                starts = [*own_starts(reading), *logged_starts(reading)]
                yield from ((reading, each) for each in starts if each.layout.text == layout)


def _beginning(reading: LogReading) -> tuple[object, ...]:
    """Equal for readings that agree on the first rows of the first column, which is that fitted."""
    return reading.key(FIT_ROWS // 2), _fits_average(reading)


def _fits_average(reading: LogReading) -> bool:
    return reading.log.averaged and reading.log.columns[0].quantity == "loss"


def _digits(explanation: Explanation) -> int:
    value = explanation.causes[0].value or ""
    return max(len(value.partition("e")[0].replace(".", "").strip("0")), 1)


def _exhaustion(match: LogMatch) -> CauseRecord | None:
    """If the log follows at first, is off after its arithmetic ran out, and rounding can account
    for all the difference. Lost updates are not the cause where w follows, or where the loss alone
    is logged and ran out no later."""
    rounding = match.rounding
    if match.departure == np.inf or not match.agreeing or not match.within_worst:
        return None
    when = max(each.times[each.departs].max(initial=0) for each in match.columns)
    stall = rounding.stalls_from
    kinds: dict[Any, float | None] = {"updates-lost": stall, "loss-lost": rounding.saturates_from}
    if all(each.column.quantity == "loss" for each in match.columns if each.departs.any()):
        shows_w = any(each.column.quantity != "loss" for each in match.columns)
        if shows_w or (rounding.saturates_from or np.inf) <= (stall or 0):
            del kinds["updates-lost"]
    found = ((kind, t) for kind, t in kinds.items() if t is not None and t <= when)
    return next(
        (CauseRecord(kind, decimal(max(t + match.start.step, 1), 1)) for kind, t in found), None
    )


def _changes(
    match: LogMatch, given: Replayer, other: Replayer
) -> Iterator[tuple[CauseRecord, Replayer]]:
    problem, log, first = given.problem, match.log, match.columns[0]
    yield CauseRecord("mean" if other.problem.dataset.reading.mean else "sum"), other
    if problem.model.is_linear and problem.start_predictor.any():
        yield CauseRecord("zero-start"), given.started_at(np.zeros(problem.dataset.d))
    if (
        log.weights
        and problem.training.start is not None
        and not first.fits[first.times == 0].any()
    ):
        yield CauseRecord("start"), given.trained_with(start=None)
