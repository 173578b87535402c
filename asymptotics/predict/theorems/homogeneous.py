"""The sharp laws of a homogeneous model of degree L, whose limit is read from the run.

    growth    γ‖θ‖^L ~ g,  where dg/dt = L²γ^(2/L)·g^(2−2/L)·exp(−f(g))
    loss      ~ 1/(L²γ^(2/L)·t·g^(2−2/L)·f′(g)²)

`model_rates` has those of the gap and the angle. A linear network of one score obeys them all, and
there the findings are on the same laws as they read for its predictor.
"""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from asymptotics.numerics.precision import ball, ball_length
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Claim, Clause, Kind, Origin, compare, number
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import SLOPE, C, G, Law, flow_time
from asymptotics.predict.limits import predictor_of
from asymptotics.predict.references.stationary.point import KKTPoint, PointKind
from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import GAMMA
from asymptotics.predict.theorem import Theorem


class ModelLaw(Theorem):
    origin, of_models, needs_margin = Origin.SHARP_LAW, True, False
    conditions: Sequence[h.Condition] = (h.tail_class("super-polynomial"), h.separation)

    def is_judged(self, setting: Setting) -> bool:
        return self.judged and setting.is_general

    def tight(self, setting: Setting) -> bool | None:
        return True

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim, point = super().claim(setting, samples), setting.point
        if point is None or point.is_left or any(x.holds is False for x in claim.hypotheses):
            return claim
        return self.completed(claim, setting, point, samples)

    def completed(self, claim: Claim, setting: Setting, point: KKTPoint, samples: Samples) -> Claim:
        """With its clauses, once the limit is known."""
        return replace(claim, clauses=self.at_limit(setting, point))

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        raise NotImplementedError


@h.condition("a limit that is no saddle")
def no_saddle(setting: Setting, _: Samples) -> h.Outcome | None:
    if (point := setting.point) is None or point.is_left:
        return None
    details = {PointKind.SADDLE: "the run stays at one", PointKind.STATIONARY: "it may be one"}
    return (False, details[point.kind]) if point.kind in details else None


class ModelLimit(ModelLaw):
    id, rank, source = "max-margin", 0, "Limit of a homogeneous model"
    conditions = (*ModelLaw.conditions, no_saddle)

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        return [compare(OF_A_MODEL["limit_gap"], Kind.LIMIT, number(0))]


class ModelDirection(ModelLaw):
    id, rank, source = "limit-direction", 1, ModelLimit.source

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        return [compare(OF_A_MODEL["limit_angle"], Kind.LIMIT, number(0))]


class ModelGrowth(ModelLaw):
    id, rank, source = "growth", 2, "Growth law"

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        rate = (G / GAMMA) ** sympy.Rational(1 / point.degree)
        return [equivalent(OF_A_MODEL["theta_norm"], Law(rate, setting, {GAMMA: point.gamma}))]


class ModelLoss(ModelLaw):
    id, rank, source = "loss-law", 5, "Sharp loss law"
    conditions = h.SHARP_LAWS

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        power = sympy.Rational(2 - 2 / point.degree)
        gain = ball(point.degree**2) * point.gamma ** ball(2 / point.degree)
        given = {C: gain * ball(setting.dataset.divisor)}
        law = Law(1 / (C * flow_time(setting) * G**power * SLOPE**2), setting, given)
        return [equivalent(OBSERVABLES["loss"], law)]


class ModelConsequences(ModelLaw):
    """What the limit says of the other quantities that a claim may name."""

    id, rank, source, judged = "limit-values", 7, ModelLimit.source, False

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        g = Law(G, setting, {GAMMA: point.gamma})
        found = [
            compare(OF_A_MODEL["normalized_margin"], Kind.LIMIT, number(point.gamma)),
            compare(OF_A_MODEL["limit_gap"], Kind.LIMIT, number(0)),
        ]
        if not setting.is_general:
            return found
        found += [equivalent(OF_A_MODEL["min_margin"], g), equivalent(g.side(), g)]
        if (w := predictor_of(setting)) is None:
            return found
        size, measured = ball_length(w), setting.training.measured_norm
        norm = Law(C * G / GAMMA, setting, {GAMMA: point.gamma, C: size})
        found.append(equivalent(OBSERVABLES["norm"], norm))
        gap = setting.max_margin_in(measured).gamma() - point.gamma / measured.of(w)
        distance = ball_length(w / size - setting.geometry.w_hat() * setting.geometry.gamma())
        for side, value in ((GAP, gap), (OBSERVABLES["angle"], 2 * (distance / 2).asin())):
            if (is_zero := abs(value) < point.zero.sqrt()) or value > 0:
                found.append(compare(side, Kind.LIMIT, number(0 if is_zero else value)))
        return found


def equivalent(left: Side, law: Law) -> Clause:
    return compare(left, Kind.EQUIVALENT, law.side())
