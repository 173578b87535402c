"""Orders of the gap and the angle where no sharp law gives a constant.

They get no finding of their own, since their ratios settle too slowly or fall out of sight. They
say what to expect of a user's claim, and give the run's prediction.
"""

from collections.abc import Sequence

import sympy

from asymptotics.numerics.precision import ball
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Clause, Kind, Origin, compare, number
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import MARGIN_SCALE, C, G, Law, T
from asymptotics.predict.off_span import off_span_of
from asymptotics.predict.sample import OBSERVABLES
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.theorem import Theorem
from asymptotics.predict.theorems.theorem_5 import DecayingSteps
from asymptotics.predict.theorems.theorem_6 import Theorem7

ANGLE = OBSERVABLES["angle"]


class KnownOrder(Theorem):
    origin, judged, source = Origin.SHARP_LAW, False, "Order of convergence"


class DegenerateOrder(KnownOrder):
    """A degenerate support is pushed to a lead of log(g f′)/f′, or keeps a constant one."""

    id, conditions = "degenerate-order", (*h.SHARP_LAWS, h.one_layer)

    def covers(self, setting: Setting) -> bool:
        return bool(setting.geometry.degenerate) and super().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        angle = MARGIN_SCALE * sympy.log(1 / MARGIN_SCALE) + 1 / G
        laws = [(ANGLE, angle), (GAP, angle**2)][: 1 + setting.geometry.uniform]
        return [compare(left, Kind.THETA, Law(rate, setting).side()) for left, rate in laws]


class TransientsOnly(KnownOrder):
    """With κ = 0 and ρ⊥ = 0, both exactly, only exp(−λf(g)) and exp(f(g) − f(θg)) are left."""

    id, conditions = "transients-only", (*h.SHARP_LAWS, h.one_layer, h.non_degenerate)

    def covers(self, setting: Setting) -> bool:
        return setting.geometry.uniform and super().covers(setting)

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


class DecayingStepsOrder(KnownOrder):
    id, conditions = "decaying-steps-order", DecayingSteps.conditions

    def covers(self, setting: Setting) -> bool:
        return DecayingSteps().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [compare(GAP, Kind.BIG_O, Law(S / sympy.sqrt(T), setting).side())]


class FixedStepsOrder(KnownOrder):
    id, conditions = "fixed-steps-order", Theorem7.conditions

    def covers(self, setting: Setting) -> bool:
        return Theorem7().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [compare(GAP, Kind.BIG_O, Law(1 / S, setting).side())]


class StepsLimit(KnownOrder):
    """Proved for the exponential loss and small steps only. A run that seems to stall under another
    fast tail, or with a long step, may still be on a plateau."""

    id, rank, conditions = "steps-limit", 2000, (h.tail_class("super-polynomial"),)

    def covers(self, setting: Setting) -> bool:
        return bool(setting.form) and not setting.rule.follows_flow

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [compare(GAP, Kind.LIMIT, number(0))]
