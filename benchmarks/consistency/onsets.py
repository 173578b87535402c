"""A bound that is said to hold from some time must not be seen to fail later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from benchmarks.consistency.logic import Finding
from benchmarks.consistency.statements import BOUNDS, Statement

LEAST_DIGITS, CLEARLY = 3, Decimal("0.01")
"""A checkpoint breaks a bound only if it has this many digits, and misses by this share."""


@dataclass(frozen=True)
class Onset:
    finding: Finding
    log_t: str
    """As it was printed, so with its rounding."""
    is_crossing: bool = False
    """Whether the bound is also said to fail just before."""

    @property
    def ends(self) -> tuple[Decimal, Decimal]:
        log_t = Decimal(self.log_t)
        error = Decimal(1).scaleb(log_t.as_tuple().exponent) + abs(log_t) / 10**4
        return log_t - error, log_t + error


def _bound(statement: Statement) -> tuple:
    """Alike for a strict bound and the other."""
    return statement.quantity, statement.relation[0], statement.rate


def late_failures(
    onsets: Sequence[Onset], trajectories: dict[int, dict[str, Any]]
) -> Iterator[list[Finding]]:
    """`trajectories` are by variant."""
    for onset in onsets:
        statement, latest = onset.finding.meaning, onset.ends[1]
        crossings = (
            other.finding
            for other in onsets
            if other.is_crossing
            and _bound(other.finding.meaning) == _bound(statement)
            and other.ends[0] > latest
        )
        checkpoints = (
            Finding(statement, False, words, variant)
            for variant, trajectory in trajectories.items()
            for words in _breaches(statement, trajectory, latest)
        )
        if witness := next(crossings, None) or next(checkpoints, None):
            yield [onset.finding, witness]


def _breaches(statement: Statement, trajectory: dict[str, Any], since: Decimal) -> Iterator[str]:
    name, rate = statement.quantity, statement.rate
    if not (statement.relation in BOUNDS and rate.is_constant and name in trajectory):
        return
    bound = Decimal(rate.constant.numerator) / rate.constant.denominator
    side = 1 if statement.relation[0] == "<" else -1
    columns = (trajectory[key] for key in ("log_t", name, "digits"))
    for log_t, text, digits in zip(*columns, strict=True):
        value = Decimal(text or 0)  # 0 stands for a value that is not resolved
        is_evidence = value and digits >= LEAST_DIGITS and Decimal(log_t) > since
        if is_evidence and side * (value - bound) > CLEARLY * abs(bound):
            yield f"the checkpoint at log t = {log_t} has {name} = {text}"
