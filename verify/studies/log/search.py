"""The reading and the start under which a log fits best.

Every pair is tried on the first rows, those that fit there on more rows, and those that still fit
on all. So a long log is replayed in full only a few times.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import tee
from typing import NamedTuple

import numpy as np

from verify.schema.logs import Arithmetic
from verify.studies.log.conventions import LogReading
from verify.studies.log.matching import LogMatch, matched, replayed
from verify.studies.log.replay import Replay
from verify.studies.log.rounding import PROBE_ROUNDINGS, SHADOW_FACTOR, roundoff
from verify.studies.log.starts import FITTED_ROWS, Start, logged_starts, own_starts, solved_starts

STAGES = (4, 40, 2000)
"""Numbers of rows."""
MOST_TIES = 6
"""Of the readings that fail alike on the first rows, so many are compared on all."""

Starts = Callable[[LogReading], Iterable[Start]]


class TriedReading(NamedTuple):
    reading: LogReading
    match: LogMatch
    """On the rows up to the stage at which it failed."""

    def in_full(self) -> LogMatch:
        whole = self.match.log.length == self.reading.log.length
        return self.match if whole else match_from(self.reading, self.match.start)


def best_match(readings: Sequence[LogReading]) -> LogMatch:
    return _best_of(_attempts(readings))


def promising_match(readings: Sequence[LogReading], solves: bool) -> LogMatch | None:
    """The best, if it follows at first."""
    attempts = [each for each in _attempts(readings, solves) if each.match.agreeing]
    return _best_of(attempts) if attempts else None


def following_match(readings: Sequence[LogReading]) -> LogMatch | None:
    """One that follows in all the rows compared, from a start that is given or logged."""
    return next((each.match for each in _attempts(readings, False) if each.match.follows), None)


def match_from(reading: LogReading, start: Start, replay: Replay | None = None) -> LogMatch:
    """Where the digits do not show the arithmetic, float64 is tried and then float32."""
    replay, shown = replay or replayed(reading, start), reading.log.arithmetic
    arithmetics: list[Arithmetic] = [shown] if shown else ["float64", "float32"]
    for arithmetic in arithmetics:
        match = matched(reading, start, replay, arithmetic)
        noisy = reading.log.noisy_gradient
        if not (match.follows or replay.failure or (_is_far(match) and not noisy)):
            for probe in _probes(start, replay, arithmetic, noisy):
                if (match := matched(reading, start, replay, arithmetic, probe)).follows:
                    break
        if match.follows:
            break
    return match


def _best_of(attempts: Sequence[TriedReading]) -> LogMatch:
    ranked = sorted(attempts, key=lambda each: each.match.rank)
    best = ranked[0].match
    if best.follows:
        return ranked[0].in_full()
    ties: dict[object, TriedReading] = {}
    for each in ranked:
        if each.match.fitting == best.fitting:
            log, replayer = each.reading
            ties.setdefault((log.counter, log.notes, log.restarts, replayer.restarts), each)
    kept = list(ties.values())[:MOST_TIES]
    return min((each.in_full() for each in kept), key=lambda match: match.rank)


def _attempts(readings: Sequence[LogReading], solves: bool = True) -> list[TriedReading]:
    """They end with the first that follows in full. A start is taken from the log only if the
    weights do not show the recipe's own."""
    found: list[TriedReading] = []
    for starts in (own_starts, logged_starts, *([_shared(solved_starts)] if solves else [])):
        for reading in readings:
            for attempt in _staged(reading, starts(reading)):
                if attempt.match.follows_in_full:
                    return [attempt]
                found.append(attempt)
                if _is_settled(attempt.match):
                    break
        if any(_shows_start(each.match, 1) and not each.match.start.is_logged for each in found):
            break
        departed = not any(_shows_start(each.match, 0) for each in found)
        if starts is logged_starts and departed and all(x.replayer.is_memoryless for x in readings):
            break  # the weights depart from their own first row, whatever came before it
    return found


def _is_settled(match: LogMatch) -> bool:
    """Whether it departs from a solved start that more than the first rows bear out, so that to
    solve again would not help."""
    borne_out = bool(match.start.lead) and match.log.length > STAGES[0] and _shows_start(match, 0)
    return borne_out and not match.follows


def _shows_start(match: LogMatch, but: int) -> bool:
    """Whether the weights fit in all rows but so many."""
    first = match.columns[0]
    return match.log.weights is not None and first.departs.sum() <= but < first.fits.sum() - but


def _shared(starts: Starts) -> Starts:
    """Found once for all the readings with the same first weights and the same recipe."""
    kept: dict[object, Iterator[Start]] = {}

    def shared(reading: LogReading) -> Iterator[Start]:
        key = reading.key(2 * FITTED_ROWS), reading.log.averaged and reading.replayer.is_memoryless
        kept[key], copy = tee(kept[key] if key in kept else starts(reading))
        return copy

    return shared


def _staged(reading: LogReading, starts: Iterable[Start]) -> Iterator[TriedReading]:
    head, *longer = [*(reading.first_rows(n) for n in STAGES if n < reading.log.length), reading]
    replays: dict[object, Replay] = {}
    for start in starts:
        key = None if start.w is None else start.w.tobytes(), start.step
        if key not in replays:
            replays[key] = replayed(head, start)
        match = match_from(head, start, replays[key])
        for more in longer:
            if match.follows:
                match = match_from(more, start)
        yield TriedReading(reading, match)


def _is_far(match: LogMatch) -> bool:
    """Whether it departs at once, and by more than a growing error could explain."""
    early = match.departure - match.start.step <= 1 and not match.start.lead
    return early and not match.within_worst


def _probes(start: Start, replay: Replay, arithmetic: Arithmetic, noisy: bool) -> Iterator[Replay]:
    """The replay with a step and a start that are off by their uncertainty. In float64 the
    simulator's own error estimate is made in this way.

    For a noisy gradient the start is also moved, each way, by the rounding of a score. That shows
    a gradient of 0 that is scaled up to a step, and a margin on a kink.
    """
    replayer, change = replay.replayer, PROBE_ROUNDINGS * roundoff(arithmetic)
    if arithmetic == "float64" and not start.error:
        return
    if step := replayer.problem.training.step:
        replayer = replayer.trained_with(step=step * (1 + Fraction(change)))
    if start.w is not None and start.change is not None:
        replayer = replayer.started_at(np.asarray(start.w + start.change))
    if not noisy:
        yield replayer.run(replay.times)
        return
    size = change * (1 + replay.losses.scores[0]) / (replay.losses.longest[0] or 1)
    move = size * np.random.default_rng(0).normal(size=replay.w.shape[1])
    for each in (move, -move):
        probe = replayer.started_at(replayer.first_weights + each).run(replay.times)
        w = replay.pick(replay.w, probe.times)
        yield replace(probe, w=w + SHADOW_FACTOR * (probe.w - w))
