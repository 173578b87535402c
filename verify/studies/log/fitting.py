"""The value of one setting of the recipe, such as its step, that fits a log."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from asymptotics.catalogue.settings import LARGEST_DECAY
from asymptotics.numerics.precision import decimal
from verify.schema.logs import Fitted
from verify.studies.log.columns import spread
from verify.studies.log.conventions import LogReading
from verify.studies.log.matching import ColumnMatch, candidates, replayed
from verify.studies.log.replay import Replayer
from verify.studies.log.rounding import rounding_of
from verify.studies.log.starts import Start, fits

FIT_ROWS, FIT_ITERATIONS = 12, 24
FIRST_MOVE, LONGEST_MOVE = 0.01, 2.5
"""In a setting's coordinate."""
NEAR = 0.1
"""Within this a fit is linear, so a misfit larger than all that the move mends will stay."""
FARTHEST = 60
"""From the coordinate 0."""


@dataclass(frozen=True)
class FittedOption:
    """It is fitted in a coordinate in which a change is relative: log η, −log(1 − μ) or log ε."""

    kind: Fitted

    def value(self, replayer: Replayer) -> Fraction | None:
        """None if the recipe has no such setting."""
        if self.kind == "step":
            return replayer.problem.training.step
        value = replayer.rule.settings.get(self.kind) if replayer.rule.takes(self.kind) else None
        return value or None if self.kind == "eps" else value

    def changed(self, replayer: Replayer, value: Fraction) -> Replayer:
        if self.kind == "step":
            return replayer.trained_with(step=value)
        rule = replace(replayer.rule, settings={**replayer.rule.settings, self.kind: value})
        return replayer.with_rule(rule, **{self.kind: value})

    def coordinate(self, value: float) -> float:
        return float(-np.log1p(-value) if self.kind == "momentum" else np.log(value))

    def at(self, x: float) -> float:
        x = min(max(x, -FARTHEST), FARTHEST)
        if self.kind == "momentum":
            return min(-math.expm1(-max(x, -math.log(2))), float(LARGEST_DECAY))
        return math.exp(x)

    def shortest(self, x: float, leeway: float) -> str:
        texts = ["0", *(decimal(self.at(x), digits) for digits in range(1, 18))]
        return next((t for t in texts if abs(self.coordinate(float(t)) - x) < leeway), texts[-1])


SETTINGS = FittedOption("step"), FittedOption("momentum"), FittedOption("eps")


def fitted_values(setting: FittedOption, reading: LogReading, start: Start | None) -> Iterator[str]:
    """The shortest decimal that fits the first rows; then the same, and with two more digits, for
    rows from all over the log. With no `start`, that is fitted too, on the first rows alone."""
    log, given = reading
    if (value := setting.value(given)) is None:
        return

    def replayer_at(x: float) -> Replayer:
        return setting.changed(given, Fraction(setting.at(x)))

    x, first = setting.coordinate(float(value)), log.columns[0]
    if start is None:
        if fit := next(fits(reading, (x, replayer_at)), None):
            yield from (setting.shortest(fit.setting, fit.leeway * share) for share in (1, 0.01))
        return
    for rows, shares in (
        (np.arange(min(FIT_ROWS // 2, len(first.steps))), [1]),
        (spread(len(first.steps), FIT_ROWS), [1, 0.01]),
    ):
        sample = reading._replace(log=replace(log, columns=(first.sample(rows),)))
        if (found := _fit(sample, start, replayer_at, x)) is None:
            return
        x, leeway = found
        yield from (setting.shortest(x, leeway * share) for share in shares)


def _fit(
    reading: LogReading, start: Start, replayer_at: Callable[[float], Replayer], x: float
) -> tuple[float, float] | None:
    """The coordinate that fits the log's one column, and the change of it that goes unseen.

    It is found by Gauss–Newton iterations, with secants for the derivative.
    """
    move, before = FIRST_MOVE, None
    for _ in range(FIT_ITERATIONS):
        changed = LogReading(reading.log, replayer_at(x))
        if (replay := replayed(changed, start)).failure:
            x, move, before = x - LONGEST_MOVE, FIRST_MOVE, None
            continue
        rounding = rounding_of(replay, reading.log.arithmetic or "float32", start.error, None)
        now = list(candidates(changed, reading.log.columns[0], start, replay, rounding))
        if before:
            moved = move
            misfit, move, leeway = min(
                _linear_fit(*pair, move) for pair in zip(now, before, strict=True)
            )
            if abs(move) <= leeway:
                return (x + move, leeway) if misfit < 1 and leeway < LONGEST_MOVE else None
            if misfit > 1 + abs(move) / leeway and max(abs(move), abs(moved)) < NEAR:
                return None
        move = float(np.clip(move, -LONGEST_MOVE, LONGEST_MOVE))
        x, before = x + move, now
    return None


def _linear_fit(now: ColumnMatch, before: ColumnMatch, moved: float) -> tuple[float, float, float]:
    """The misfit that is left, in tolerances; the move; and the move that goes unseen.

    A loss falls like a power of η, so it is fitted in logarithms.
    """
    values, tolerance = np.array([now.column.values, now.expected, before.expected]), now.usual
    if now.column.quantity == "loss":
        values, tolerance = np.log(values), tolerance / values[0]
    residual, slope = (
        (values[0] - values[1]) / tolerance,
        (values[1] - values[2]) / tolerance / moved,
    )
    known = np.isfinite(residual + slope)
    residual, slope = residual[known], slope[known]
    if not slope.any():
        return np.inf, 0, 0
    move = float(residual @ slope / (slope @ slope))
    return float(np.sqrt(np.mean((residual - move * slope) ** 2))), move, 1 / np.abs(slope).max()
