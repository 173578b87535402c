"""Rates that are known where no sharp law is tested.

They get no finding of their own, since their ratios settle too slowly or fall out of sight. They
say what to expect of a user's claim, and give the run's prediction.
"""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from asymptotics.numerics.precision import ball, ball_length
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Claim, Clause, Kind, Origin, compare, number
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import MARGIN_SCALE, C, G, Law, T
from asymptotics.predict.limits import limit_angle
from asymptotics.predict.off_span import off_span_of
from asymptotics.predict.offsets import OffsetRole, offset_role
from asymptotics.predict.sample import OBSERVABLES
from asymptotics.predict.setting import Setting
from asymptotics.predict.step_bounds import ExplicitBound
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.theorem import Theorem
from asymptotics.predict.theorems.normalized_law import NormalizedLaw, predicted_norm, stable_step
from asymptotics.predict.theorems.theorem_5 import DecayingStepsLimit
from asymptotics.predict.theorems.theorem_6 import FixedStepsLimit
from asymptotics.problem.norms import L2

ANGLE = OBSERVABLES["angle"]


class KnownOrder(Theorem):
    origin, judged, source = Origin.SHARP_LAW, False, "Order of convergence"


class DegenerateOrder(KnownOrder):
    """A degenerate support is pushed to a lead of log(g f′)/f′, or keeps a constant one."""

    id, conditions = "degenerate-order", (*h.SHARP_LAWS, h.one_layer, h.known_offsets)

    def covers(self, setting: Setting) -> bool:
        degenerate = bool(setting.geometry.degenerate) and not setting.rule.penalised
        return degenerate and super().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        angle = MARGIN_SCALE * sympy.log(1 / MARGIN_SCALE) + 1 / G
        laws = [(ANGLE, angle), (GAP, angle**2)][: 1 + setting.geometry.uniform]
        return [compare(left, Kind.THETA, Law(rate, setting).side()) for left, rate in laws]


class TransientsOnly(KnownOrder):
    """With κ = 0 and ρ⊥ = 0, both exactly, only exp(−λf(g)) and exp(f(g) − f(θg)) are left."""

    id, conditions = "transients-only", (*h.SHARP_LAWS, h.one_layer, h.non_degenerate)

    def covers(self, setting: Setting) -> bool:
        level = offset_role(setting) in (OffsetRole.NONE, OffsetRole.WEIGHTS)
        return (
            setting.geometry.uniform
            and level
            and bool(setting.rule.form)
            and super().covers(setting)
        )

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if not off_span_of(setting, samples).is_proved_zero:
            return ()
        # The exponents are cut by 1%, which covers the factors in front. f(θg) − f(g) ≥ g f′ log θ.
        theta, share = setting.geometry.theta, sympy.Rational(99, 100)
        rate = T ** -(share * sympy.Rational(f"{setting.geometry.slowest:.3g}"))
        given = {C: ball(theta - 1).log1p()} if theta else {}
        rate += sympy.exp(-share * C / MARGIN_SCALE) if theta else 0
        return [
            compare(left, Kind.BIG_O, Law(rate, setting, given).side()) for left in (GAP, ANGLE)
        ]


class OrderOfBound(KnownOrder):
    """That of the explicit bound by which `max-margin` is tested."""

    bound: ExplicitBound
    rate: sympy.Expr

    def covers(self, setting: Setting) -> bool:
        return self.bound.covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [compare(GAP, Kind.BIG_O, Law(self.rate, setting).side())]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        return replace(super().claim(setting, samples), shown_by=self.bound.id)


class DecayingStepsOrder(OrderOfBound):
    id, conditions = "decaying-steps-order", DecayingStepsLimit.conditions
    bound, rate = DecayingStepsLimit(), S / sympy.sqrt(T)


class FixedStepsOrder(OrderOfBound):
    id, conditions = "fixed-steps-order", FixedStepsLimit.conditions
    bound, rate = FixedStepsLimit(), 1 / S


class NormalizedGrowth(KnownOrder):
    """The steps line up with the limit, so their lengths add. In another norm that gives the
    order of the Euclidean ‖w‖ only."""

    id, conditions = "normalized-growth", (h.EXPONENTIAL_TAIL, stable_step, h.separation)

    def covers(self, setting: Setting) -> bool:
        is_known = setting.training.norm is L2 or setting.tail.is_exponential
        return NormalizedLaw().covers(setting) and is_known

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        kind = Kind.EQUIVALENT if setting.training.norm is L2 else Kind.THETA
        return [compare(OBSERVABLES["norm"], kind, predicted_norm(setting).side())]


class PolynomialStall(KnownOrder):
    """Normalizing a Euclidean step changes only the pace along the flow's path."""

    id, conditions = "polynomial-stall", (h.tail_class("polynomial"), *h.AT_REST, h.separation)

    def covers(self, setting: Setting) -> bool:
        form = setting.law_form
        on_path = setting.rule.follows_flow or (form and not form.momentum)
        return bool(on_path and setting.derivation.q and setting.training.norm is L2)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        limit, geometry = setting.polynomial_limit, setting.geometry
        distance = ball_length(limit.direction() - geometry.w_hat() * geometry.gamma())
        angle = limit.gap() if limit.gap().is_zero() else 2 * (distance / 2).asin()
        limits = [(GAP, limit.gap()), (ANGLE, angle)]
        known = ((left, x) for left, x in limits if x.is_zero() or x.rel_accuracy_bits() > 20)
        return [compare(left, Kind.LIMIT, number(x)) for left, x in known]


class StepsLimit(KnownOrder):
    """Proved for the exponential loss and small steps only. A run that seems to stall under another
    fast tail, or with a long step, may still be on a plateau."""

    id, rank, conditions = "steps-limit", 2000, (h.tail_class("super-polynomial"),)

    def covers(self, setting: Setting) -> bool:
        return bool(setting.law_form) and not setting.rule.follows_flow

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [compare(GAP, Kind.LIMIT, number(0)), *limit_angle(setting, samples)]
