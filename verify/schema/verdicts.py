"""The verdicts, and the exit status that each gives."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, TypeAlias

BAD_INPUT = 2
"""The exit status for an `InputError`."""

SoFar: TypeAlias = Literal["holds", "fails"]


class Verdict(StrEnum):
    """Worst first."""

    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    CONFIRMED = "confirmed"
    OBSERVED = "observed"
    OUTSIDE_THEORY = "outside-theory"
    NOT_APPLICABLE = "not-applicable"
    NOT_RUN = "not-run"

    @property
    def exit_code(self) -> int:
        codes = {Verdict.REFUTED: 1, Verdict.INCONCLUSIVE: 3, Verdict.OUTSIDE_THEORY: 4}
        return codes.get(self, 0)


def worst(verdicts: Iterable[Verdict], at_best: Verdict = Verdict.OUTSIDE_THEORY) -> Verdict:
    """The verdict on a run from those on its claims, or on several runs from theirs.

    If nothing applies and nothing was observed, a run is outside the theory. An item of the paper
    with nothing to judge is not, and gives another `at_best`.
    """
    return min([*verdicts, at_best], key=list(Verdict).index)
