"""Everything that a claim may depend on, short of the run itself."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import StepForm
from asymptotics.data.dataset import Dataset
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.precision import Floats, ball, balls, precision
from asymptotics.predict.growth import Growth, GrowthValue, PathGrowth
from asymptotics.predict.references import Reference
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.in_norm import MaxMargin, max_margin
from asymptotics.predict.references.overlap import Overlap
from asymptotics.predict.references.penalised import PenalisedLimit
from asymptotics.predict.references.polynomial import PolynomialLimit
from asymptotics.predict.references.smooth import SmoothMargin
from asymptotics.predict.references.spectral import spectral_margin
from asymptotics.predict.references.stationary.point import KKTPoint
from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL, Side
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.problem.models import Model
from asymptotics.problem.norms import (
    L2,
    Norm,
    PowerNorm,
    PreconditionedNorm,
    SmoothNorm,
    SpectralNorm,
)
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.schedule import CONSTANT, PowerLaw
from asymptotics.problem.training import Problem, Training


@dataclass(frozen=True, eq=False)
class Setting:
    """A problem with its step filled in, a rule, and what follows from the tail and the data."""

    problem: Problem
    rule: Rule
    derivation: Derivation
    separable_geometry: Geometry | None
    """None if no row is separable."""
    overlap: Overlap | None = None
    terms: int = 1
    """How many terms of w, the gap and the angle are to be stated."""
    validation: Objective | None = None
    """That of the points that are held out."""
    is_judged: bool = True
    """False for a plain simulation."""
    point: KKTPoint | None = None
    """The limit of a model's run, once that has been read."""
    preconditioner: PreconditionedNorm | None = None
    """The norm of a rule's preconditioner, likewise."""
    penalised: PenalisedLimit | None = None
    """The limit of a w that converges, likewise."""

    @property
    def is_general(self) -> bool:
        """Whether the model is one whose limit the data alone does not fix."""
        return self.model.is_general

    @property
    def reads_limit(self) -> bool:
        """Whether θ/‖θ‖ is expected to tend to a KKT point, and that is looked for."""
        is_fast = self.derivation.kind == "super-polynomial"
        return self.is_judged and is_fast and self.rule.follows_flow and not self.model.is_linear

    @property
    def gap(self) -> Side:
        """That of which the margin law speaks."""
        is_own = self.is_general and self.reads_limit
        return OF_A_MODEL["limit_gap"] if is_own else OBSERVABLES["margin_gap"]

    @property
    def has_margin(self) -> bool:
        return self.separable_geometry is not None

    @property
    def geometry(self) -> Geometry:
        assert self.separable_geometry is not None
        return self.separable_geometry

    @property
    def separable(self) -> Objective:
        """The objective of the rows that `geometry` is of."""
        return self.problem.objective if self.overlap is None else self.overlap.reduced

    @property
    def tail(self) -> NumericTail:
        return self.problem.tail

    @property
    def dataset(self) -> Dataset:
        return self.problem.dataset

    @property
    def training(self) -> Training:
        return self.problem.training

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def law_form(self) -> StepForm | None:
        """That of the steps, if they have laws here. With an overlap only the flow has."""
        return self.rule.form if self.overlap is None or self.rule.follows_flow else None

    @cached_property
    def form(self) -> StepForm | None:
        """That of the steps, if the paper covers both them and the objective."""
        objective = self.problem.objective
        covered = objective.is_uniform if self.rule.follows_flow else objective.is_plain_sum
        covered = covered and self.rule.is_as_published(self.problem)
        return self.rule.form if covered and self.overlap is None else None

    @property
    def has_laws(self) -> bool:
        return self.rule.has_flow_time or self.law_form is not None

    @cached_property
    def reaches_far(self) -> bool:
        return self.rule.reaches_far(self.problem)

    @property
    def max_margin(self) -> MaxMargin:
        """In the rule's own norm."""
        return self.max_margin_in(self.own_norm)

    @property
    def own_norm(self) -> Norm:
        return self.preconditioner or self.training.norm

    @property
    def own_margin(self) -> SmoothMargin:
        """`max_margin`, of a rule whose norm is smooth."""
        found = self.max_margin_in(PowerNorm(Fraction(2)) if self.own_norm is L2 else self.own_norm)
        assert isinstance(found, SmoothMargin)
        return found

    def max_margin_in(self, norm: Norm) -> MaxMargin:
        return margin_in(self.geometry, norm)

    @cached_property
    def dual_shares(self) -> Floats:
        """Each row's share of the gradient in the limit: p, in the run's norm."""
        geometry, best = self.geometry, self.max_margin
        if isinstance(best, SmoothMargin) and (found := best.dual(self.separable)):
            return np.bincount(best.supports, found[0], geometry.dataset.n).astype(float)
        dual = dict(zip(geometry.supports, geometry.dual, strict=True))
        weights = dual if self.own_norm is L2 else best.weights
        shares = np.zeros(geometry.dataset.n)
        with precision(128):
            values = balls(list(weights.values()))
            shares[list(weights)] = values / values.sum()
        return shares

    @cached_property
    def polynomial_limit(self) -> PolynomialLimit:
        return PolynomialLimit(self.geometry, self.derivation.q, self.separable.row_weights)

    @property
    def limit(self) -> Reference:
        polynomial = self.rule.follows_flow and self.derivation.kind == "polynomial"
        return self.polynomial_limit if polynomial else self.max_margin

    @cached_property
    def smoothness(self) -> arb:
        return self.problem.objective.smoothness(self.problem.start_margins)

    @cached_property
    def start_loss(self) -> arb:
        """L(w₀), for a linear model."""
        with precision(256):
            rows = self.dataset.matrix_in(Balls(256), np.arange(self.dataset.n))
            return self.problem.objective.loss(rows.margins(balls(self.problem.start)[None])[0])

    @cached_property
    def growth(self) -> Growth:
        kind = PathGrowth if self.rule.penalised else Growth
        return kind(self.tail, self.model.positive_degree)

    @property
    def schedule_law(self) -> PowerLaw:
        """The flow time is `pace`·t^power. A rule that does not follow the flow has t itself."""
        return self.step_law if self.rule.has_flow_time else CONSTANT

    @cached_property
    def step_law(self) -> PowerLaw:
        """That of the factor on η."""
        schedule = self.rule.schedule(self.problem)
        return schedule.law if schedule and schedule.law else CONSTANT

    @property
    def has_rising_step(self) -> bool:
        return self.rule.discrete and self.schedule_law.power > 1

    def pace(self) -> arb:
        if not self.rule.has_flow_time:
            return arb(1)
        law = self.schedule_law
        return ball(
            self.rule.pace(self.problem) * law.coefficient / law.power / self.dataset.divisor
        )

    def log_flow_time(self, log_t: arb) -> arb:
        power = self.schedule_law.power
        return (log_t if power == 1 else log_t * ball(power)) + self.pace().log()

    def log_t_at(self, log_g: arb) -> arb:
        """When g has this size, in the long run."""
        (f,), (slope,) = self.tail.evaluate(np.array([log_g.exp().mid()]))
        gain = self.log_gain() + ball(2 - 2 / self.model.positive_degree) * log_g
        log_flow_time = f + log_g if self.rule.penalised else f - slope.log() - gain
        return (log_flow_time - self.pace().log()) / ball(self.schedule_law.power)

    def g(self, log_flow_time: arb) -> GrowthValue:
        """g and f′(g), where dg/dt is the gain times g^(2−2/L)·exp(−f(g))."""
        return self.growth.at(log_flow_time + (0 if self.model.is_linear else self.log_gain()))

    def log_gain(self) -> arb:
        """That of L²γ^(2/L) for a model, and of L·γ^(2/L−2) for a linear network, whose γ is the
        data's. A constant factor here changes no leading term of g."""
        degree = ball(self.model.positive_degree)
        if not self.is_general:
            return degree.log() + (2 / degree - 2) * self.geometry.gamma().log()
        return 2 * degree.log() + 2 / degree * (self.point.gamma.log() if self.point else 0)


@lru_cache(maxsize=8)
def margin_in(geometry: Geometry, norm: Norm) -> MaxMargin:
    if isinstance(norm, SpectralNorm):
        return spectral_margin(geometry, norm)
    if isinstance(norm, SmoothNorm):
        return SmoothMargin(geometry, norm)
    return max_margin(geometry, norm)
