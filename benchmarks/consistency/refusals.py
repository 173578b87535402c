"""Which values of a row the library refuses together. It is asked, and stopped once it starts."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

import verify
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.trial import ask
from benchmarks.consistency.covering import Values
from benchmarks.consistency.options import DEFAULT_ROW, Row, problem_of

STAGES = (1, 2, 8)
"""Numbers of reports of progress: when the options have been read, when the run has begun, and when
a step that is too long has diverged."""


class _Started(BaseException):
    """Not an `Exception`, so that no handler in the library takes it for a failure."""


def refusal_of(problem: Problem, stages: int = STAGES[-1]) -> str | None:
    """The message less its numbers, if it comes before so many reports of progress."""
    reports = count(1)

    def progress(label: str, share: float) -> None:
        if next(reports) >= stages:
            raise _Started

    with suppress(_Started, Exception):  # a crash is no refusal, and the trial reports it
        try:
            ask(replace(problem, options={**problem.options, "progress": progress}))
        except verify.InputError as error:
            return re.sub(r"[\d.,]+", "", str(error))
    return None


def cause_of_refusal(row: Row, seed: int) -> Values | None:
    for stages in STAGES:
        if message := refusal_of(problem_of(row, seed), stages):
            break
    else:
        return None
    return least_cause(row, lambda other: refusal_of(problem_of(other, seed), stages) == message)


def least_cause(row: Row, is_refused: Callable[[Row], bool]) -> Values:
    """Values of the row that are refused when every other factor has its default.

    A lone value is refused for this optimizer, since another may take it.
    """
    kept = dict(row)

    def reset(factors: Sequence[str]) -> None:
        defaults = {factor: DEFAULT_ROW[factor] for factor in factors}
        if is_refused(kept | defaults):
            kept.update(defaults)
        elif half := len(factors) // 2:
            reset(factors[half:])
            reset(factors[:half])

    reset([factor for factor in row if row[factor] != DEFAULT_ROW[factor]])
    cause = {item for item in kept.items() if item not in DEFAULT_ROW.items()}
    return frozenset(cause if len(cause) > 1 else {*cause, ("optimizer", kept["optimizer"])})
