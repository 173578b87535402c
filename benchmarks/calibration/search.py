"""Let hypothesis look for a wrong verdict, with wider ranges than the seeded problems have."""

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

import hypothesis
from hypothesis import strategies

from benchmarks.calibration.draw import Draw
from benchmarks.calibration.kinds import KINDS
from benchmarks.calibration.trial import Trial, run_trial

MOST_ATTEMPTS = 30
SHRINKING_RUNS = 25
"""Each takes about a second, and hypothesis by itself would make hundreds."""


class SearchedDraw(Draw):
    wide = True

    def __init__(self, data: strategies.DataObject) -> None:
        self._data = data

    def integer(self, low: int, high: int) -> int:
        return self._data.draw(strategies.integers(low, high))

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.integer(0, 100) / 100

    def attempts(self) -> Iterator[int]:
        yield from range(MOST_ATTEMPTS)
        hypothesis.reject()


class FailureFound(Exception):
    """A wrong verdict or a crash."""


def search(
    kind: str, examples: int, seed: int = 0, shrinking_runs: int = SHRINKING_RUNS
) -> tuple[list[Trial], Trial | None]:
    """The trials up to the first failure, and the simplest failure if there is one."""
    # Hypothesis repeats examples. They are run once, which also keeps a timeout from changing them.
    tried: dict[str, Trial] = {}
    before_shrinking: list[Trial] = []
    simplest = None

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategies.data())
    def has_no_failure(data: strategies.DataObject) -> None:
        nonlocal simplest
        problem = KINDS[kind].generate(SearchedDraw(data))
        command = problem.command()
        if command not in tried:
            if simplest and len(tried) >= len(before_shrinking) + shrinking_runs:
                return
            tried[command] = run_trial(problem, kind)
            if simplest is None:
                before_shrinking.append(tried[command])
        if tried[command].failed:
            simplest = tried[command]  # the last example that hypothesis runs is its simplest
            raise FailureFound
        hypothesis.target(risk(tried[command]))

    with suppress(FailureFound):
        has_no_failure()
    return before_shrinking, simplest


def risk(trial: Trial) -> float:
    """Large if many claims are decided while the run is still far from its true laws."""
    ratios = [Decimal(each.ratio) for each in trial.judgements if each.ratio and _is_sharp(each)]
    distance = max((abs(float(ratio.ln())) for ratio in ratios if ratio > 0), default=0)
    decided = sum(each.decided for each in trial.judgements) / max(len(trial.judgements), 1)
    return decided * math.log1p(min(distance, 1e300) / 1e-6)


def _is_sharp(judgement) -> bool:
    return judgement.true and " ~ " in judgement.text
