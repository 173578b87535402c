"""Rates that are known where no sharp law is tested.

They get no finding of their own, since their ratios settle too slowly or fall out of sight. They
say what to expect of a user's claim, and give the run's prediction.
"""

import math
from collections.abc import Sequence

import numpy as np
import sympy

from asymptotics.catalogue.long_run import Divisor
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import ANGLE, GAP, NORM, Clause, Kind, Origin, tends_to
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import MARGIN_SCALE, SLOPE, G, Law, T
from asymptotics.predict.limits import angle_to_max_margin, limit_angle
from asymptotics.predict.off_span import off_span_of
from asymptotics.predict.offsets import OffsetRole, offset_role
from asymptotics.predict.references.stationary.point import as_fraction
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import centred_supports
from asymptotics.predict.step_bounds import ExplicitBound
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.theorem import Theorem
from asymptotics.predict.theorems.normalized_law import NormalizedLaw, predicted_norm, stable_step
from asymptotics.predict.theorems.theorem_5 import DecayingStepsLimit
from asymptotics.predict.theorems.theorem_6 import FixedStepsLimit
from asymptotics.problem.norms import L2

SEEN_FROM, STEADY = 6, 0.1
"""A transient is seen if its ratio to its law changes by less than the second, between two times
past this log t."""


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
        return [Law(rate, setting).of(left, Kind.THETA) for left, rate in laws]


class TransientsOnly(KnownOrder):
    """With κ = 0 and ρ⊥ = 0, both exactly, only exp(−λf(g)) and exp(f(g) − f(θg)) are left."""

    id, conditions = "transients-only", (*h.SHARP_LAWS, h.one_layer, h.non_degenerate)

    def covers(self, setting: Setting) -> bool:
        level = offset_role(setting) in (OffsetRole.NONE, OffsetRole.WEIGHTS)
        is_plain = level and bool(setting.rule.form)
        return setting.geometry.uniform and is_plain and super().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if not off_span_of(setting, samples).is_proved_zero:
            return ()
        if setting.tail.ends_exponential:
            return _powers_of_t(setting, samples)
        # The exponents are cut by 1%, which covers the factors in front. f(θg) − f(g) ≥ g f′ log θ.
        theta, share = setting.geometry.theta, sympy.Rational(99, 100)
        rate = T ** -(share * sympy.Rational(f"{setting.geometry.slowest:.3g}"))
        if theta:
            rate += sympy.exp(
                -share * sympy.Rational(f"{math.log1p(theta - 1):.3g}") / MARGIN_SCALE
            )
        return [Law(rate, setting).of(left, Kind.BIG_O) for left in (GAP, ANGLE)]


def _powers_of_t(setting: Setting, samples: Samples) -> list[Clause]:
    """Under an exponential tail, w − g·ŵ moves across ŵ like t^(−λ), for the least eigenvalue λ of
    Σ αₙxₙxₙᵀ in those directions, and is pushed like t^(1−θ) by the nearest other row. The slower
    sets the rate, times log t if they tie. It is the true order if the run has some of it."""
    geometry = setting.geometry
    values = np.linalg.svd(centred_supports(setting) / float(geometry.gamma()), compute_uv=False)
    powers = [float(x) ** 2 for x in values[: geometry.dual_span.rank - 1][-1:]]
    powers += [float(geometry.theta - 1)] if geometry.theta else []
    powers += [1.0] if setting.problem.objective.is_coupled else []
    if not (powers := sorted(powers)):
        return []
    is_tied = len(powers) > 1 and powers[1] - powers[0] < 1e-9
    power = sympy.Symbol("b", positive=True)
    rate = T**-power * (1 if is_tied else 1 / G)
    law, clauses = Law(rate, setting, exponents={power: as_fraction(powers[0])}), []
    for left in (GAP, ANGLE):
        seen = [x for x in samples if x.log_t > SEEN_FROM and left.of(x).rel_accuracy_bits() > 10]
        early = [x for x in seen if x.log_t < seen[-1].log_t / 1.5][-1:]
        changes = (left.of(x) / law.at(x) * law.at(seen[-1]) / left.of(seen[-1]) for x in early)
        is_seen = any(abs(change - 1) < STEADY for change in changes)
        clauses.append(law.of(left, Kind.THETA if is_seen else Kind.BIG_O))
    return clauses


class OrderOfBound(KnownOrder):
    """That of the explicit bound by which `max-margin` is tested."""

    bound: ExplicitBound
    rate: sympy.Expr
    shown_by = "max-margin"

    def covers(self, setting: Setting) -> bool:
        return self.bound.covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [Law(self.rate, setting).of(GAP, Kind.BIG_O)]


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
        return [predicted_norm(setting).of(NORM, kind)]


class PolynomialStall(KnownOrder):
    """Normalizing a Euclidean step changes only the pace along the flow's path."""

    id, conditions = "polynomial-stall", (h.tail_class("polynomial"), *h.AT_REST, h.separation)

    def covers(self, setting: Setting) -> bool:
        form = setting.law_form
        on_path = setting.rule.follows_flow or (form and not form.momentum)
        return bool(on_path and setting.derivation.q and setting.training.norm is L2)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        gap, v = setting.polynomial_limit.gap(), setting.polynomial_limit.direction()
        limits = [(GAP, gap), (ANGLE, gap if gap.is_zero() else angle_to_max_margin(v, setting))]
        known = ((left, x) for left, x in limits if x.is_zero() or x.rel_accuracy_bits() > 20)
        return [tends_to(left, x) for left, x in known]


@h.condition("steps that stay small beside w")
def small_beside_w(setting: Setting, _: Samples) -> h.Outcome | None:
    """∇L/L has the size f′(g), and w the size g."""
    if setting.law_form is None or setting.law_form.divisor is not Divisor.LOSS:
        return None
    return setting.derivation.holds("slope-bounded") or Law(SLOPE / G, setting).growth() == -1, ""


class StepsLimit(KnownOrder):
    """Proved for the exponential loss and small steps only. A run that seems to stall under another
    fast tail, or with a long step, may still be on a plateau."""

    id, rank, conditions = "steps-limit", 2000, (h.tail_class("super-polynomial"), small_beside_w)

    def covers(self, setting: Setting) -> bool:
        return bool(setting.law_form) and not setting.rule.follows_flow

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [tends_to(GAP, 0), *limit_angle(setting, samples)]
