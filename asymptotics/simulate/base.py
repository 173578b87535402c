"""What every update rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from typing import Any, Protocol, Self, TypeAlias

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, decimal, precision
from asymptotics.problem.training import Checkpoint, Horizon, Problem
from asymptotics.problem.traits import Divisor, RuleTraits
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
    """Whether it reaches any horizon by skipping steps."""
    can_be_copied = True
    """Whether `copy.copy` of a simulation goes on independently of the original."""
    most_digits: int | None = None
    """If its first steps are in float64: the digits beyond which a rerun gains nothing."""
    takes: tuple[str, ...] = ()
    """The names of its own settings."""
    is_random = False
    """Whether its steps may depend on the seed."""
    needs_tail = False
    """Whether it cannot run on a loss that is somewhere flat or rising."""

    @abstractmethod
    def step(self, at: Iterate, memory: Memory) -> Array:
        """The next θ, in the number type of `at`."""

    @abstractmethod
    def begin(self, problem: Problem) -> Simulation:
        """`problem` has its step, if the rule is discrete."""

    def configured(self, settings: Mapping[str, Any]) -> "UpdateRule":
        """With values for some of those that it `takes`."""
        return self

    def steps_precisely(self, problem: Problem) -> bool:
        """Whether its steps can be taken in any number type, to any number of digits."""
        return False

    def scheduled(self) -> "UpdateRule":
        """The rule whose steps are these, with a schedule's factor on η."""
        return self

    def on(self, problem: Problem, overlapping: bool) -> "UpdateRule":
        """With the traits that it has on this problem, where some rows may not be separable."""
        return self

    def having(self, **traits: Any) -> Self:
        changed = copy(self)
        vars(changed).update(traits)
        return changed

    def default_step(self, problem: Problem) -> Fraction:
        return Fraction(1)

    def step_for(self, inverse: Callable[[], Fraction], problem: Problem) -> Fraction | None:
        """Its default step for a loss with this 1/β, or None if that does not depend on β."""
        return inverse() if self.form and self.form.divisor is Divisor.NONE else None

    def with_step(self, problem: Problem) -> Problem:
        if problem.training.step or not self.discrete:
            return problem
        return problem.trained_with(step=self.default_step(problem))


def inverse_smoothness(problem: Problem) -> Fraction:
    """1/β. A deep network's loss is not β-smooth, so there β takes the model's gain."""
    with precision(64):
        beta = problem.objective.smoothness(problem.start_predictor)
        beta *= problem.model.gain(floats(problem.start))
        if not (beta.is_finite() and beta > 0 and abs(beta.log()) < 2000):
            raise InputError(
                "this loss has no usable smoothness constant at this start; give --step or --w0"
            )
        return cut(1 / beta, 6)


def cut(value: Real, digits: int) -> Fraction:
    """Rounded down to so few digits that a report can quote it exactly."""
    return Fraction(Context(digits, ROUND_DOWN).create_decimal(decimal(value, digits + 6)))
