"""What the theory may know of an update rule. A theorem tests these, never a rule's name."""

from dataclasses import dataclass
from enum import Enum
from fractions import Fraction

from flint import arb

from asymptotics.numerics.precision import ball
from asymptotics.problem.norms import L2, Norm
from asymptotics.problem.training import Problem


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


class RuleTraits:
    name: str
    norms: tuple[Norm, ...] = (L2,)
    """Those in which it can step, and whose max margin it is measured against."""
    discrete = True
    """Whether t counts steps."""
    follows_flow = False
    """Whether in the long run it is gradient flow, on the clock `log_flow_time`."""
    form: StepForm | None = None
    """None if its steps are of no form that the paper covers."""

    def last_log_t(self, problem: Problem) -> float:
        """The latest horizon that may be asked for."""
        return 1e200

    def log_pace(self, step: Fraction | None) -> arb:
        """The log of the flow time that passes in a unit of t."""
        return ball(step).log() if self.follows_flow and step else arb(0)
