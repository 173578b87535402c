"""What an update rule becomes in the long run. A theorem tests this, never a rule's name."""

from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import TypeAlias


@dataclass(frozen=True)
class Unknown:
    """No law is known, so every step is taken."""


@dataclass(frozen=True)
class Averages:
    """Of past gradients. They forget their start."""

    momentum: Fraction = Fraction(0)
    nesterov: bool = False
    second: Fraction | None = None
    """The same share for the squares, if a step is divided by `eps` plus their root mean."""
    eps: Fraction = Fraction(0)

    @property
    def lags(self) -> tuple[float, float]:
        """The number of steps over which each of the two averages forgets."""
        return float(1 / (1 - self.momentum)), float(1 / (1 - (self.second or Fraction(0))))

    @property
    def gain(self) -> Fraction:
        """A step over η times the gradient, once that is small and steady."""
        return 1 / (1 - self.momentum) if self.second is None else 1 / self.eps

    @property
    def stable_below(self) -> float:
        """The largest η·λ_max(H) at which the steps can rest at a minimiser."""
        return float(2 * (1 + self.momentum) / (1 + 2 * self.momentum * self.nesterov))


@dataclass(frozen=True)
class Flow:
    """It keeps to the path of gradient flow, on a clock of its own."""

    averages: Averages | None = None
    """None if it is that flow, or gradient descent with a fixed step, from the very start."""


@dataclass(frozen=True)
class PenaltyPath:
    """w minimises L + ‖w‖²/(2t), and is not reached from a start."""


class Divisor(Enum):
    """What the gradient is divided by."""

    NONE = "nothing"
    LOSS = "the loss"
    GRADIENT = "its own norm"


@dataclass(frozen=True)
class StepForm:
    """The steps that the paper covers: w ← w − η·∇L/divisor."""

    divisor: Divisor = Divisor.NONE
    decaying: bool = False
    """Whether η is divided by √(t+1)."""
    momentum: bool = False
    """Whether past steps are added, with the factor t/(t+1)."""
    steepest: bool = False
    """Whether the rule is stated as steepest descent in a norm, rather than as gradient descent."""


@dataclass(frozen=True)
class SetLength:
    """A step has the length η, and the direction of steepest descent for these averages."""

    averages: Averages


@dataclass(frozen=True)
class NewtonSteps:
    """A step minimises the quadratic model of L."""


LongRun: TypeAlias = Unknown | Flow | PenaltyPath | StepForm | SetLength | NewtonSteps
