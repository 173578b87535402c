"""A training problem, how long to train, and the checkpoints that training gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.formula.arrays.graph import shown
from asymptotics.numerics.arithmetic import FLOAT64, PRECISE, Arithmetic, floats
from asymptotics.numerics.precision import Array, Floats, ball, midpoints, precision
from asymptotics.problem.architecture import ONE_LAYER, Architecture
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.models import Model, model_of
from asymptotics.problem.norms import L2, SteppingNorm
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.pieces import Piecewise
from asymptotics.problem.schedule import StepSchedule
from asymptotics.problem.ties import Ties, ties_of

MOST_DIGITS = 100
MOST_STEPS = 10**10
"""That can really be taken."""


@dataclass(frozen=True)
class Training:
    """The settings of an update rule. `None` leaves a choice to the rule or the dataset."""

    step: Fraction | None = None
    start: tuple[Fraction, ...] | None = None
    architecture: Architecture = ONE_LAYER
    seed: int = 0
    norm: SteppingNorm = L2
    """The rule's own: that in which it steps, or whose max margin it is expected to reach."""
    digits: int = 15
    schedule: StepSchedule | None = None
    other_norm: SteppingNorm | None = None
    """That in which the margin is measured, if it is not the rule's own."""
    arithmetic: str = "flint"
    """With FLINT, float64 stands in wherever it gives the digits. mpmath does all the work."""
    watches_margin: bool = False
    """Whether to keep the least margin of all the real steps between two checkpoints."""

    @property
    def allows_floats(self) -> bool:
        return self.arithmetic == "flint"

    def number(self, bits: int) -> Arithmetic:
        return PRECISE[self.arithmetic](bits)

    @property
    def measured_norm(self) -> SteppingNorm:
        return self.other_norm or self.norm


@dataclass(frozen=True, eq=False)
class Problem:
    """What is minimised, over which parameters, and from where."""

    objective: Objective
    training: Training

    @property
    def tail(self) -> NumericTail:
        return self.objective.tail

    @property
    def dataset(self) -> Dataset:
        return self.objective.dataset

    @cached_property
    def model(self) -> Model:
        return model_of(self.training.architecture, self.dataset)

    @cached_property
    def unit(self) -> float:
        """The size of parameters that give margins of order one."""
        return L2.longest_row(self.dataset.matrix) ** (-1 / max(float(self.model.degree or 1), 1))

    @cached_property
    def start(self) -> Array:
        """θ₀: in Fractions, unless it is all drawn at random."""
        architecture, model = self.training.architecture, self.model
        if self.training.start is not None:
            return np.array(self.training.start)
        start = self.default_start
        if architecture.init_scale == 1 and not architecture.start:
            return start
        start = np.array([Fraction(x) * architecture.init_scale for x in start])
        for name, part in model.parameters(start).items():
            if (given := architecture.start.get(name, part)).shape != part.shape:
                raise InputError(
                    f"--start gives {name} the shape {shown(given.shape)}, "
                    f"and the model needs {shown(part.shape)}"
                )
            part[...] = given
        return start

    @property
    def starts_at_random(self) -> bool:
        entry = self.training.architecture.entry
        return not (self.model.is_linear or (entry and entry.starts_at_ones))

    @property
    def uses_default_start(self) -> bool:
        """Other than as zeros."""
        defaults, given = (
            self.model.parameters(self.default_start),
            self.training.architecture.start,
        )
        return any(x.any() for name, x in defaults.items() if name not in given)

    @property
    def has_random_start(self) -> bool:
        return self.starts_at_random and self.uses_default_start

    @cached_property
    def default_start(self) -> Array:
        model = self.model
        if self.starts_at_random:
            return model.random_start(self.training.seed, self.unit)
        own = self.dataset.start if model.is_linear else None
        return np.array(own or [Fraction(not model.is_linear)] * model.size)

    @cached_property
    def ties(self) -> Ties:
        """Under a rule that treats all entries alike."""
        if self.model.has_kinks:  # one θ shows the gradient of one piece only
            return Ties(np.arange(self.model.size), np.ones(self.model.size, int))
        return ties_of(self.rough_rows, self.objective, self.start, self.unit)

    @property
    def start_predictor(self) -> Floats:
        return self.model.predictor(self.start.astype(float))

    @property
    def start_margins(self) -> Floats:
        return self.margins_at(floats(self.start))

    def margins_at(self, theta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.rough_rows.margins(theta[None])[0]

    @cached_property
    def piecewise(self) -> Piecewise:
        return Piecewise(self.model)

    @property
    def model_switches(self) -> int:
        """Of one point."""
        return self.piecewise.kinks if self.model.has_kinks else 0

    @property
    def switch_shape(self) -> tuple[int, int]:
        """By switch and point, with those of the loss's kinks."""
        points, kinks = len(self.dataset.integers), len(self.objective.point_loss.kinks)
        return self.model_switches + kinks * self.dataset.n // points, points

    @cached_property
    def start_lengths(self) -> Floats:
        """Of the margins' gradients, in the direction of the start."""
        start = floats(self.start)
        start = start / (np.abs(start).max() or 1)
        with np.errstate(all="ignore"):
            return self.rough_rows.lengths(start / (np.linalg.norm(start) or 1))

    @cached_property
    def rough_rows(self) -> ModelRows:
        """All the rows, in float64."""
        return ModelRows(self.model, self.dataset, FLOAT64)

    @cached_property
    def has_long_step(self) -> bool:
        """Whether it has one layer, and a step that is not below 2/β."""
        if self.training.step is None or not self.model.is_linear:
            return False
        with precision(64):
            smoothness = self.objective.smoothness(self.start_margins)
            return not smoothness * ball(self.training.step) < 2

    def in_terms_of(self, model: Model, start: Floats) -> "Problem":
        """With other parameters in the place of w."""
        problem = self.trained_with()
        ties = Ties(np.arange(model.size), np.ones(model.size, int))
        vars(problem).update(model=model, start=start, ties=ties)
        return problem

    def trained_with(self, **changes: Any) -> "Problem":
        return Problem(self.objective, replace(self.training, **changes))


@dataclass(frozen=True)
class Horizon:
    """When to stop: at t = `value`, or at log t = `value`, or once ‖w‖ passes `max_norm`."""

    value: Decimal
    logarithmic: bool = False
    max_norm: float | None = None

    def log_t(self) -> arb:
        """log t at the current precision."""
        return ball(self.value) if self.logarithmic else ball(self.value).log()


class LossHistory(NamedTuple):
    """Of gradient descent with a step too long for the loss to fall from the start."""

    steps: Floats
    sums: Floats
    """Two rows, which bound the sum of the losses before each of `steps` from below and above."""
    last_rise: int
    """The last t with L(w_t) > L(w_{t−1}), or 0."""
    least_before_rise: float
    """The least loss from which a step went up."""


class Switches(NamedTuple):
    """Of the kinks, by switch and point."""

    slopes: Floats
    """As in `pieces`; nan where the point has too little weight for it to be followed."""
    rates: Floats
    """Of the switches."""
    ahead: float
    """The σ until the next kink is reached."""
    branched: arb | None
    """The first log t at which the flow was not unique."""

    def of_model(self, problem: Problem) -> "Switches | None":
        count = problem.model_switches
        return (
            self._replace(slopes=self.slopes[:count], rates=self.rates[:count]) if count else None
        )


@dataclass(frozen=True)
class Checkpoint:
    """The parameters at one time, with the simulator's estimate of their error.

    The true iterate is taken to be no farther from `theta` than `shadow` is, in whatever is
    computed from it, give or take a relative 2**-bits in each entry. Both are arrays of float64 or
    of exact `arb`. `log_t` counts steps, or time for a flow.
    """

    log_t: arb
    theta: Array
    shadow: Array
    bits: int
    monitors: Mapping[str, float] = field(default_factory=dict)
    """Extremes over every step so far, for the inequalities that hold at each step."""
    scatter: Floats | None = None
    """If steps were replaced by their average: samples of the error that this leaves in w, a row
    each. Their root mean square bounds it, in any one direction."""
    losses: LossHistory | None = None
    sides: Switches | None = None
    preconditioner: Floats | None = None
    """That of a rule that has one, as it stands."""
    drift: float = 0
    """If it has been held fixed: the relative error that this leaves in w."""

    def exact(self) -> "Checkpoint":
        """Without the radii that arithmetic has left on its balls."""
        theta, shadow = (
            midpoints(x) if x.dtype == object else x for x in (self.theta, self.shadow)
        )
        return replace(self, theta=theta, shadow=shadow)
