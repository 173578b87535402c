"""What the theory may know of an update rule. A theorem tests these, never a rule's name."""

import math
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction

from flint import arb

from asymptotics.numerics.precision import ball
from asymptotics.problem.norms import L2, Norm
from asymptotics.problem.training import Problem

LATEST_LOG_T = 1e200
MOST_STEPS = 10**10
"""That can really be taken."""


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
    """Those in which it can step. If it has no choice, that of the max margin that is its own."""
    discrete = True
    """Whether t counts steps."""
    follows_flow = False
    """Whether in the long run it keeps to the path of gradient flow, on the clock of `pace`."""
    form: StepForm | None = None
    """None if its steps are of no form that the paper covers."""
    keeps_span = True
    """Whether every step lies in the span of the rows."""
    points_per_step: int | None = None
    """None if every step uses all the points."""
    with_replacement = False
    stable_below = 2.0
    """If it follows the flow: the largest η·λ_max(H) at which it can rest at a minimiser."""
    adaptive_eps: Fraction | None = None
    """ε, if a step is divided by ε plus the root mean square of recent gradients."""
    slow_second_moment = True
    """False if that mean forgets sooner than the mean of the gradients does."""
    nesterov = False
    """Whether its momentum is Nesterov's."""
    penalised = False
    """Whether w minimises L + ‖w‖²/(2t), rather than being reached from a start."""
    scale_free = False
    """Whether a step has the length η and the direction of steepest descent for an average of past
    gradients, or tends to that."""
    second_order = False
    """Whether a step minimises the quadratic model of L."""
    also_measured: tuple[Norm, ...] = ()
    """The norms whose margin gaps its report shows together."""

    def described(self) -> dict[str, str]:
        """The values of its own settings."""
        return {}

    def last_log_t(self, problem: Problem) -> float:
        """The latest horizon that may be asked for."""
        return LATEST_LOG_T

    def reaches_far(self, problem: Problem) -> bool:
        """Whether the simulator can go beyond the steps that could really be taken."""
        return self.last_log_t(problem) > math.log(MOST_STEPS)

    def step_length(self, problem: Problem) -> arb:
        """If it is `scale_free`: in its norm, and before the schedule."""
        return ball(problem.training.step)

    def pace(self, problem: Problem) -> Fraction:
        """The flow time in a unit of t, before the schedule, for the problem's own loss."""
        return problem.training.step or Fraction(1)
