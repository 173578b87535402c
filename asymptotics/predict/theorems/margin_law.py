"""The sharp laws of the margin gap and of the angle.

    gap    ~ γκ/(g f′(g)) + γ·a²/2
    angle² ~ (γ‖Pw̃‖/(g f′(g)))² + a²

Here a is the angle that the part of w outside the supports' span makes: γ‖ρ⊥‖/g for one layer, and
c·(γ/g)^(1/L) at depth L. With κ = 0 both first terms vanish. If f′ oscillates within bounds, only
the order is left.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy
from flint import arb

from asymptotics.numerics.precision import ball_length
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Claim, Clause, Hypothesis, Kind, Origin, compare
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import KAPPA, MARGIN_SCALE, RHO, W_TILDE, G, Law
from asymptotics.predict.off_span import OffSpan, dies_out, log_push, log_tilt, off_span_of
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import Decay, SmallParameter
from asymptotics.predict.symbolic.result import GAMMA, Conclusion, Derivation, S
from asymptotics.predict.theorem import MARGIN_GAP, Statement, Theorem, observed

THE_ANGLE = observed("angle", "angle", r"\text{angle}")
ONE_LAYER_ANGLE = GAMMA * RHO / G


def gap_law(outside_angle: sympy.Expr) -> sympy.Expr:
    return GAMMA * KAPPA * MARGIN_SCALE + GAMMA * outside_angle**2 / 2


def angle_law(outside_angle: sympy.Expr) -> sympy.Expr:
    return GAMMA * sympy.sqrt((W_TILDE * MARGIN_SCALE) ** 2 + (outside_angle / GAMMA) ** 2)


class SharpLaw(Theorem):
    """A law with a term from inside the supports' span, and one from outside."""

    origin, conditions = Origin.SHARP_LAW, h.SHARP_LAWS
    left: Side
    formula: Callable[[sympy.Expr], sympy.Expr]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        found = [each for c in self.conditions for each in c.hypotheses(setting, samples)]
        claim = Claim(self.id, self.origin, self.source, found, (), True)
        if any(hypothesis.holds is False for hypothesis in found):
            return claim
        off = off_span_of(setting, samples)
        clause = _clause(self.left, self.formula, setting, off, samples[-1])
        zero, fitted = off.constant.is_zero(), off.error is not None
        claim = replace(
            claim, clauses=[clause], note=off.note, fitted=fitted, unresolved=fitted and zero
        )
        if setting.geometry.uniform:  # then the law rests on ρ⊥, which must be there and converge
            detail = "κ = 0, and w has no part outside the supports' span" * zero
            found.append(Hypothesis("a term that does not vanish", not zero, detail))
            text = "a part outside the span that converges"
            found.append(Hypothesis(text, dies_out(setting, log_push)))
        return self.completed(claim, setting, off)

    def completed(self, claim: Claim, setting: Setting, off: OffSpan) -> Claim:
        raise NotImplementedError


class MarginLaw(SharpLaw):
    id, rank, source = "margin-law", 3, "Sharp margin law"
    left, formula = GAP, staticmethod(gap_law)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        if tail.is_deep:
            remark = "if the supports span the whole space; if not, add γ·angle²/2"
            return [Statement(MARGIN_GAP, Kind.EQUIVALENT, gap_law(sympy.S.Zero), remark)]
        remark = _ranking(tail.curvature_order, "κ")
        return [Statement(MARGIN_GAP, Kind.EQUIVALENT, gap_law(ONE_LAYER_ANGLE), remark)]

    def conclusion(self, tail: Derivation) -> Conclusion | None:
        oscillates = tail.holds("slope-bounded") and not tail.holds("slope-to-constant")
        no_constant = oscillates and tail.facts["sharp-laws"].holds is False
        if no_constant and (order := Theorem.conclusion(MarginOrder(), tail)):
            return replace(order, id=self.id, title=self.title)
        return super().conclusion(tail)

    def completed(self, claim: Claim, setting: Setting, off: OffSpan) -> Claim:
        geometry, more = setting.geometry, []
        if geometry.degenerate:
            more = h.uneven_dual.hypotheses(setting, [])
        elif geometry.uniform and geometry.support_rank > 1 and setting.model.is_linear:
            text = "other rows whose weight fades faster than 1/g²"
            more = [Hypothesis(text, dies_out(setting, log_tilt))]
            tilt = SmallParameter(
                "the gap that rows beyond the margin cause, over that of ρ⊥,",
                lambda s: log_tilt(setting, s.least_margin.mid()).exp() / off.constant**2,
                Decay.EXPONENTIAL,
            )
            claim = replace(claim, small=[tilt])
        return replace(claim, hypotheses=[*more, *claim.hypotheses])


class AngleLaw(SharpLaw):
    id, rank, source = "angle-law", 4, "Sharp angle law"
    left, formula = OBSERVABLES["angle"], staticmethod(angle_law)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        if tail.is_deep:
            remark = "if the supports do not span the whole space, from a generic start"
            return [Statement(THE_ANGLE, Kind.THETA, G ** sympy.Rational(-1, tail.depth), remark)]
        orders = {"slope-to-zero": -1, "slope-bounded": 0, "slope-to-infinity": 1}
        remark = _ranking(next((n for key, n in orders.items() if tail.holds(key)), None), "w̃")
        return [Statement(THE_ANGLE, Kind.EQUIVALENT, angle_law(ONE_LAYER_ANGLE), remark)]

    def completed(self, claim: Claim, setting: Setting, off: OffSpan) -> Claim:
        more = h.non_degenerate.hypotheses(setting, [])
        return replace(claim, hypotheses=[*more, *claim.hypotheses])


class MarginOrder(Theorem):
    id, rank, source = "margin-order", 6, "Oscillating tail"
    origin = Origin.SHARP_LAW
    conditions = (*h.HAS_LIMIT, h.fact("slope-bounded"), h.one_layer, h.uneven_dual)

    def covers(self, setting: Setting) -> bool:
        tail = setting.derivation
        oscillates = tail.holds("slope-bounded") and not tail.holds("slope-to-constant")
        return oscillates and super().covers(setting)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(MARGIN_GAP, Kind.THETA, 1 / S, "f′ oscillates, so there is no constant")]

    def conclusion(self, tail: Derivation) -> None:
        """`derive` shows it in the margin law's place."""


def _clause(
    left: Side,
    formula: Callable[[sympy.Expr], sympy.Expr],
    setting: Setting,
    off: OffSpan,
    last: Sample,
) -> Clause:
    geometry, depth = setting.geometry, setting.model.depth
    gamma, w_tilde, w_hat = geometry.gamma(), geometry.w_tilde(), geometry.w_hat()
    across = ball_length(w_tilde - w_hat * (w_tilde @ w_hat) * gamma * gamma)
    given = {KAPPA: geometry.kappa(), W_TILDE: arb(0) if geometry.uniform else across}
    outside = RHO * (GAMMA / G) ** sympy.Rational(1, depth)
    errors = {} if off.error is None else {RHO: off.error}
    law = Law(formula(outside), setting, {**given, RHO: off.constant}, errors)
    error = float(abs(law.moved.at(last) / law.at(last) - 1))
    uncertainty = min(error, 1e6) if math.isfinite(error) else 1e6
    return replace(compare(left, Kind.EQUIVALENT, law.side()), uncertainty=uncertainty)


def _ranking(order: int | None, first: str) -> str:
    if order is None:
        return ""
    if order == 0:
        return "the two terms have the same order"
    return f"the term in {first if order < 0 else 'ρ⊥'} leads unless it is zero"
