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
from asymptotics.predict.claim import ANGLE, GAP, LOSS, NORM, Claim, Clause, Origin, tends_to
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import SLOPE, C, G, Law, flow_time
from asymptotics.predict.limits import angle_to_max_margin, predictor_of
from asymptotics.predict.references.stationary.point import KKTPoint, PointKind
from asymptotics.predict.sample import OF_A_MODEL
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
        if point is None or point.is_left or claim.is_ruled_out:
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
        return [tends_to(OF_A_MODEL["limit_gap"], 0)]


class ModelDirection(ModelLaw):
    id, rank, source = "limit-direction", 1, ModelLimit.source

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        return [tends_to(OF_A_MODEL["limit_angle"], 0)]


class ModelGrowth(ModelLaw):
    id, rank, source = "growth", 2, "Growth law"

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        rate = (G / GAMMA) ** (1 / point.degree)
        return [Law(rate, setting, {GAMMA: point.gamma}).of(OF_A_MODEL["theta_norm"])]


class ModelLoss(ModelLaw):
    id, rank, source = "loss-law", 5, "Sharp loss law"
    conditions = h.SHARP_LAWS

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        power = sympy.Rational(2 - 2 / point.degree)
        gain = ball(point.degree**2) * point.gamma ** ball(2 / point.degree)
        given = {C: gain * ball(setting.dataset.divisor)}
        law = Law(1 / (C * flow_time(setting) * G**power * SLOPE**2), setting, given)
        return [law.of(LOSS)]


class ModelConsequences(ModelLaw):
    """What the limit says of the other quantities that a claim may name."""

    id, rank, source, judged = "limit-values", 7, ModelLimit.source, False

    def at_limit(self, setting: Setting, point: KKTPoint) -> list[Clause]:
        g = Law(G, setting, {GAMMA: point.gamma})
        found = [
            tends_to(OF_A_MODEL["normalized_margin"], point.gamma),
            tends_to(OF_A_MODEL["limit_gap"], 0),
        ]
        if not setting.is_general:
            return found
        found += [g.of(OF_A_MODEL["min_margin"]), g.of(g.side())]
        if (w := predictor_of(setting)) is None:
            return found
        size, measured = ball_length(w), setting.training.measured_norm
        found.append(Law(C * G / GAMMA, setting, {GAMMA: point.gamma, C: size}).of(NORM))
        gap = setting.max_margin_in(measured).gamma() - point.gamma / measured.of(w)
        for side, value in ((GAP, gap), (ANGLE, angle_to_max_margin(w / size, setting))):
            if (is_zero := abs(value) < point.zero.sqrt()) or value > 0:
                found.append(tends_to(side, 0 if is_zero else value))
        return found
