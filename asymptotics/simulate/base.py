"""What every update rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from typing import Any, Protocol, TypeAlias

from asymptotics.numerics.precision import Array, decimal
from asymptotics.problem.training import Checkpoint, Horizon, Problem
from asymptotics.problem.traits import RuleTraits
from asymptotics.simulate.iterate import Iterate, Real

Memory: TypeAlias = dict[str, Any]
"""What a rule keeps from step to step. It starts empty."""


class Simulation(Protocol):
    """A run that can be continued."""

    limit: Horizon
    """How far it may be extended while a verdict is inconclusive."""

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        """Go on to exactly the horizon, giving checkpoints on the way; the last is at the horizon.

        `None` is given at least every second or so, so that the caller may stop.
        Raises `InputError` if the step diverges.
        """

    def notes(self) -> list[str]:
        """How the work was done so far, in sentences for the report."""


class UpdateRule(RuleTraits, ABC):
    """Each file of `rules/` holds one, under the name `RULE`."""

    horizon: Horizon
    """Where a run stops if the user does not say."""
    unit_rows = False
    """Whether the data must first be rescaled so that no row's dual norm exceeds 1."""
    deep = False
    """Whether it can train a deep network."""
    skips_ahead = False
    """Whether it skips steps from the start. Then more digits can be had at any horizon, and
    `copy.copy` of a simulation goes on independently of the original."""

    @abstractmethod
    def step(self, at: Iterate, memory: Memory) -> Array:
        """The next θ, in the number type of `at`."""

    @abstractmethod
    def begin(self, problem: Problem) -> Simulation:
        """`problem` has its step, if the rule is discrete."""

    def default_step(self, problem: Problem) -> Fraction:
        return Fraction(1)

    def with_step(self, problem: Problem) -> Problem:
        if problem.training.step or not self.discrete:
            return problem
        return problem.trained_with(step=self.default_step(problem))


def cut(value: Real, digits: int) -> Fraction:
    """Rounded down to so few digits that a report can quote it exactly."""
    return Fraction(Context(digits, ROUND_DOWN).create_decimal(decimal(value, digits + 6)))
