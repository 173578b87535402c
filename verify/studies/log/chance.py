"""A random run cannot be matched step for step. Its log is set among replays with other seeds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verify.studies.log.columns import spread
from verify.studies.log.matching import ColumnMatch, LogMatch, candidates, replayed
from verify.studies.log.replay import Replayer
from verify.studies.log.rounding import rounding_of

SEEDS, DEVIATIONS = 8, 4
"""How many random replays are made by default, and how far from their mean a value may lie."""
MOST_ROWS = 200


def chance_in(given: Replayer, match: LogMatch) -> str | None:
    if given.problem.has_random_start and not match.start.is_logged:
        subject = "the model" if given.problem.model.is_general else "a deep network"
        return f"{subject} starts at random, so the log cannot be matched step for step"
    if given.rule.is_random and given.rule.points_per_step:
        return "the batches come in a random order, so the log cannot be matched step for step"
    return None


def among_seeds(match: LogMatch) -> str:
    (log, replayer), start = match.reading, match.start
    columns = tuple(each.sample(spread(len(each.steps), MOST_ROWS)) for each in log.columns)
    reading = match.reading._replace(log=replace(log, columns=columns))
    count = replayer.spec.plan.seeds if replayer.spec.plan.seeds > 1 else SEEDS
    seeded = (replayer.trained_with(seed=replayer.problem.training.seed + k) for k in range(count))
    replays = [replayed(reading._replace(replayer=each), start) for each in seeded]
    roundings = [rounding_of(x, match.rounding.arithmetic, start.error, None) for x in replays]
    inside, total = 0, sum(len(each.steps) for each in columns)
    for column in columns:
        ways = (
            candidates(reading, column, start, *x) for x in zip(replays, roundings, strict=True)
        )
        inside += max(map(_count_inside, zip(*ways, strict=False)))
    return (
        f"{inside:,} of the {total:,} values compared are within {DEVIATIONS} standard deviations "
        f"of the mean of {count} replays with different seeds"
    )


def _count_inside(alike: Sequence[ColumnMatch]) -> int:
    """`alike` has one meaning of a column, under each seed."""
    values = [each.expected for each in alike]
    reach = DEVIATIONS * np.std(values, axis=0, ddof=1) + alike[0].usual
    return int((np.abs(alike[0].column.values - np.mean(values, axis=0)) <= reach).all(1).sum())
