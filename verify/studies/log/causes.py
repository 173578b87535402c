"""Why a log departs. A cause is named only if it has been tested."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from asymptotics.numerics.precision import decimal
from verify.schema.logs import CauseRecord
from verify.studies.log.columns import TrainingLog
from verify.studies.log.conventions import Reading, readings_of
from verify.studies.log.fitting import FIT_ROWS, SETTINGS, Setting, fitted_values
from verify.studies.log.matching import LogMatch
from verify.studies.log.replay import Replayer
from verify.studies.log.search import promising_match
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


def explain(
    logs: Sequence[TrainingLog], match: LogMatch, given: Replayer, other: Replayer
) -> Explanation | None:
    """`other` has the mean for the sum, or the sum for the mean. Where several settings could each
    be changed to fit, the one that needs the fewest digits is named."""
    if exhausted := _exhaustion(match):
        return Explanation([exhausted], match)
    if match.has_one_faulty_step:
        return None
    for solves in (False, True)[: 1 + (bool(logs[0].weights) and not given.is_memoryless)]:
        search = _Search(logs, match, given, solves)
        changes = _changes(logs[0], given, other)
        tested = (search.tested(cause, changed) for cause, changed in changes)
        if found := next((each for each in tested if each), None) or search.simplest():
            return found
    return None


@dataclass(frozen=True)
class _Search:
    logs: Sequence[TrainingLog]
    match: LogMatch
    given: Replayer
    solves: bool
    """Whether the start is solved for, which is slow."""

    def tested(self, cause: CauseRecord, changed: Replayer) -> Explanation | None:
        if (match := promising_match(readings_of(self.logs, changed), self.solves)) is None:
            return None
        if match.follows:
            return Explanation([cause], match)
        exhausted = _exhaustion(match)
        return Explanation([cause, exhausted], match) if exhausted else None

    def simplest(self) -> Explanation | None:
        best = None
        for found in (each for setting in SETTINGS for each in self._refitted(setting)):
            best = min(best or found, found, key=lambda each: (len(each.causes), _digits(each)))
            if _digits(best) == 1:
                break
        return best

    def _refitted(self, setting: Setting) -> Iterator[Explanation]:
        """At most one under each of the optimizer's conventions."""
        if (value := setting.value(self.given)) is None:
            return
        tried, explained, unfitted = {value}, set(), set()
        for reading, start in self._to_fit():
            key = _beginning(reading), start and start.is_logged
            if reading.replayer.conventions in explained or key in unfitted:
                continue
            unfitted.add(key)
            for text in fitted_values(setting, reading, start):
                unfitted.discard(key)
                change = abs(setting.coordinate(float(text)) - setting.coordinate(float(value)))
                imitates = self.match.within_worst and change <= LEAST_CHANGE
                if (fitted := Fraction(text)) in tried or imitates or fitted < 0:
                    continue
                tried.add(fitted)
                changed = setting.changed(self.given, fitted)
                if found := self.tested(CauseRecord(setting.kind, text), changed):
                    explained.add(reading.replayer.conventions)
                    yield found
                    break

    def _to_fit(self) -> Iterator[tuple[Reading, Start | None]]:
        readings, layout = readings_of(self.logs, self.given), self.match.start.layout.text
        likeliest = list(
            dict.fromkeys(x.replayer.conventions for x in readings if not x.replayer.restarts)
        )
        unlikely = set(likeliest[MOST_CONVENTIONS:])
        distinct: dict[object, Reading] = {}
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


def _beginning(reading: Reading) -> tuple[object, ...]:
    """Equal for readings that agree on the first rows of the first column, which is that fitted."""
    return reading.key(FIT_ROWS // 2), reading.log.averaged and reading.log.columns[
        0
    ].quantity == "loss"


def _digits(explanation: Explanation) -> int:
    value = explanation.causes[0].value or ""
    return max(len(value.partition("e")[0].replace(".", "").strip("0")), 1)


def _exhaustion(match: LogMatch) -> CauseRecord | None:
    """If the log follows at first, is off after its arithmetic ran out, and rounding can account
    for all the difference."""
    rounding = match.rounding
    if match.departure == np.inf or not match.agreeing or not match.within_worst:
        return None
    when = max(each.times[each.departs].max(initial=0) for each in match.columns)
    kinds: dict[Any, float | None] = {
        "updates-lost": rounding.stalls_from,
        "loss-lost": rounding.saturates_from,
    }
    found = ((kind, t) for kind, t in kinds.items() if t is not None and t <= when)
    return next((CauseRecord(kind, decimal(t + match.start.step, 1)) for kind, t in found), None)


def _changes(
    log: TrainingLog, given: Replayer, other: Replayer
) -> Iterator[tuple[CauseRecord, Replayer]]:
    problem = given.problem
    yield CauseRecord("mean" if other.problem.dataset.reading.mean else "sum"), other
    if problem.model.is_linear and problem.start_predictor.any():
        yield CauseRecord("zero-start"), given.started_at(np.zeros(problem.dataset.d))
    if log.weights and problem.training.start is not None:
        yield CauseRecord("start"), given.trained_with(start=None)
