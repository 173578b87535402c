"""Whether a log follows its recipe, departs from it, or leaves that open.

It is confirmed if under some ordinary reading every row fits, and refuted if it fits under none,
not even one that leaves rows out, and nothing that the log omits could account for that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from asymptotics.errors import InputError
from verify.schema.verdicts import Verdict
from verify.studies.log.causes import Explanation, explanations, rivals
from verify.studies.log.chance import among_seeds, chance_in
from verify.studies.log.columns import TrainingLog
from verify.studies.log.conventions import Averaging, readings_of
from verify.studies.log.matching import LogMatch
from verify.studies.log.objections import (
    fits_without_moving,
    objection_to_departure,
    objection_to_fit,
    unresolved,
)
from verify.studies.log.replay import Replayer, ReplayTimeout
from verify.studies.log.search import best_match, following_match

NO_CAUSE = (
    "no cause was found: not the mean for the sum or the reverse, another step or momentum, "
    "or rounding"
)


@dataclass(frozen=True, eq=False)
class LogDecision:
    verdict: Verdict
    reason: str | None
    """Why it is inconclusive, or why no cause is named."""
    match: LogMatch | None
    explanation: Explanation | None = None


def decide(
    logs: Sequence[TrainingLog], given: Replayer, swapped: Callable[[], Replayer]
) -> LogDecision:
    """`swapped` makes the recipe with the mean for the sum, or the sum for the mean."""
    ordinary = [log for log in logs if log.objection is None]
    match = best_match(readings_of(ordinary, given))
    if match.follows:
        objection = objection_to_fit(match) or _objection_to_average(ordinary, match, given)
        return LogDecision(
            Verdict.INCONCLUSIVE if objection else Verdict.CONFIRMED, objection, match
        )
    if match.log.averaged and match.within_worst:  # the average may only imitate lost updates
        plain = best_match(readings_of(ordinary, given, Averaging.ONE_STEP))
        match = plain if plain.within_worst and plain.departure < np.inf else match
    if match.departure == np.inf and not match.replay.failure:
        return _open("it has no value after the start to compare", match)
    if chance := chance_in(given, match):
        return _open(f"{chance}. {among_seeds(match)}", match)
    other = following_match(readings_of([log for log in logs if log.objection], given))
    if other and other.log.is_ambiguous:
        raise InputError(f"{other.log.name}: {other.log.objection}")
    if other and not (match.log.restarts and match.fitting > other.fitting):
        return _open(other.log.objection, other)
    if match.log.counter is None and not match.has_one_faulty_step:
        reason = "it does not fit with one step to a row; add a column named step"
        return _open(f"{reason}, or name one with --column step=NAME", match)
    try:
        found, searched = explanations(ordinary, match, given, swapped()), NO_CAUSE
    except ReplayTimeout:
        found, searched = [], "time ran out in the search for a cause"
    found = [each for each in found if not (match.within_worst and unresolved(each.match))]
    found = [each for each in found if not _shows_nothing(each.match)]
    if len(found) == 1:
        return LogDecision(Verdict.REFUTED, None, match, found[0])
    if found:
        reason = f"several changes fit, and the log does not tell them apart: {_listed(found)}"
        return LogDecision(Verdict.REFUTED, reason, match)
    if match.replay.failure and match.departure == np.inf:
        raise InputError(match.replay.failure)
    if match.log.question and match.fitting < 2:
        raise InputError(f"{match.log.name}: {match.log.question}")
    if objection := objection_to_departure(ordinary, match, given):
        return _open(objection, match)
    return LogDecision(Verdict.REFUTED, searched, match)


def _objection_to_average(
    logs: Sequence[TrainingLog], match: LogMatch, given: Replayer
) -> str | None:
    """In few rows or digits, what a loss is averaged over can make up for a wrong setting."""
    if not (found := rivals(logs, match, given)):
        return None
    meaning = [each.meaning for each in match.columns if each.column.quantity == "loss"][-1]
    return (
        f"it fits as {meaning}, but also under a plainer reading with {_listed(found)}; log more "
        "rows or more digits"
    )


def _shows_nothing(match: LogMatch) -> bool:
    """Whether a log that moves fits only since the tolerance is as wide as its whole move."""
    moves = any((each.values != each.values[0]).any() for each in match.log.columns)
    return moves and fits_without_moving(match)


def _listed(found: Sequence[Explanation]) -> str:
    return ", or ".join(
        f"--{each.causes[0].kind} {each.causes[0].value}"
        + (" and an averaged loss" if each.match.log.averaged else "")
        for each in found
    )


def _open(reason: str | None, match: LogMatch) -> LogDecision:
    return LogDecision(Verdict.INCONCLUSIVE, reason, match)
