"""The sharp laws of the margin gap and of the angle.

    gap    ~ γκ/(g f′(g)) + γ·a²/2
    angle² ~ (γ‖Pw̃‖/(g f′(g)))² + a²

Here a is the angle that the part of w outside the supports' span makes: γ‖ρ⊥‖/g for one layer, and
c·(γ/g)^(1/L) at depth L. With κ = 0 both first terms vanish. If f′ oscillates within bounds, only
the order is left. Offsets that lead put 1/g in the place of 1/(g f′).

Degenerate supports push w out of that span for ever. If f′ tends to a constant, then by Theorem 13
of Soudry et al. (2018) a ~ γ‖ŵ₂‖·(log(g f′) + b)/(g f′), where ŵ₂ and w̃₂ are those of the
geometry's next level and b = ŵ₂·w̃₂/‖ŵ₂‖².
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy
from flint import arb

from asymptotics.numerics.precision import ball, ball_length
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import ANGLE, GAP, Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import KAPPA, LEAD, MARGIN_SCALE, RHO, SLOPE, W_TILDE, C, G, Law
from asymptotics.predict.off_span import (
    OffSpan,
    dies_out,
    log_gap_of_other_rows,
    log_push,
    off_span_of,
)
from asymptotics.predict.offsets import OffsetRole, leading_constants, offset_role, support_spread
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import Decay, SmallParameter, slope_at
from asymptotics.predict.symbolic.result import GAMMA, Conclusion, Derivation, S
from asymptotics.predict.theorem import MARGIN_GAP, Statement, Theorem, observed

ROUNDED_ZERO = 1e-30
"""The next level's shifts are rounded, so a smaller b is none."""
THE_ANGLE = observed("angle", "angle", r"\text{angle}")
ONE_LAYER_ANGLE = GAMMA * RHO / G
SECOND_LEVEL = C * (sympy.log(1 / MARGIN_SCALE) + LEAD)
"""f′ times the part of w that degenerate supports have pushed out of the span."""


def gap_law(outside_angle: sympy.Expr, scale: sympy.Expr = MARGIN_SCALE) -> sympy.Expr:
    return GAMMA * KAPPA * scale + GAMMA * outside_angle**2 / 2


def angle_law(outside_angle: sympy.Expr, scale: sympy.Expr = MARGIN_SCALE) -> sympy.Expr:
    return GAMMA * sympy.sqrt((W_TILDE * scale) ** 2 + (outside_angle / GAMMA) ** 2)


class SharpLaw(Theorem):
    """A law with a term from inside the supports' span, and one from outside."""

    origin, conditions = Origin.SHARP_LAW, (*h.SHARP_LAWS, h.known_offsets)
    left: Side
    formula: Callable[[sympy.Expr, sympy.Expr], sympy.Expr]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        found = h.checked(self.conditions, setting, samples)
        claim = Claim(self.id, self.origin, self.source, found, (), True)
        if claim.is_ruled_out:
            return claim
        claim = replace(claim, small=_offset_parameters(setting))
        if self.rests_on_next_level(setting):
            return self._by_next_level(claim, setting, samples)
        off = off_span_of(setting, samples)
        clause = self._clause(setting, off, samples[-1])
        zero, fitted = off.constant.is_zero(), off.error is not None
        claim = replace(
            claim, clauses=[clause], note=off.note, fitted=fitted, unresolved=fitted and zero
        )
        if offset_role(setting) is OffsetRole.LEADING:
            return claim
        if setting.geometry.uniform:  # then the law rests on ρ⊥, which must be there and converge
            detail = "κ = 0, and w has no part outside the supports' span" if zero else ""
            claim = claim.needing(
                Hypothesis("a term that does not vanish", not zero, detail),
                Hypothesis("a part outside the span that converges", dies_out(setting, log_push)),
            )
        return self.completed(claim, setting, off)

    def completed(self, claim: Claim, setting: Setting, off: OffSpan) -> Claim:
        raise NotImplementedError

    def rests_on_next_level(self, setting: Setting) -> bool:
        exponential = setting.derivation.holds("slope-to-constant") and setting.model.is_linear
        return bool(exponential and setting.geometry.degenerate and not setting.rule.penalised)

    def _clause(self, setting: Setting, off: OffSpan, last: Sample) -> Clause:
        outside = RHO * (GAMMA / G) ** (1 / setting.model.positive_degree)
        scale = 1 / G if offset_role(setting) is OffsetRole.LEADING else MARGIN_SCALE
        errors = {} if off.error is None else {RHO: off.error}
        given = {**_constants(setting), RHO: off.constant}
        law = Law(self.formula(outside, scale), setting, given, errors)
        uncertainty = law.uncertainty(last)
        if errors and last.scatter:  # the law is of the run's own ρ⊥, but that is known no better
            law = replace(law, errors={RHO: errors[RHO] + last.scatter.across}, two_sided=True)
        return replace(law.of(self.left), uncertainty=uncertainty)

    def _by_next_level(self, claim: Claim, setting: Setting, samples: Samples) -> Claim:
        second = setting.geometry.levels[1]
        lead = second.w_hat() @ second.w_tilde() * second.gamma() ** 2
        lead = lead if abs(lead) > ROUNDED_ZERO else arb(0)
        given = {**_constants(setting), C: 1 / second.gamma(), LEAD: lead}
        law = Law(self.formula(GAMMA * SECOND_LEVEL * MARGIN_SCALE, MARGIN_SCALE), setting, given)
        pushed = Law(SECOND_LEVEL / SLOPE, setting, given).at
        early = [s for s in samples if s.log_t > 1 and s.log_t * s.log_t < samples[-1].log_t]
        misses = (abs(s.off_span - pushed(s)).mid() for s in early)
        rest = max((miss for miss in misses if miss.is_finite()), default=arb.pos_inf())
        name = "the rest of w outside the supports' span, over what degenerate supports add,"
        return replace(
            claim,
            clauses=[law.of(self.left)],
            small=[*claim.small, SmallParameter(name, lambda s: rest / pushed(s))],
            note="Degenerate supports add the term in log(g), as in Theorem 13 of Soudry et al.",
        )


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
        no_constant = _oscillates(tail) and tail.facts["sharp-laws"].holds is False
        if no_constant and (order := Theorem.conclusion(MarginOrder(), tail)):
            return replace(order, id=self.id, title=self.title)
        return super().conclusion(tail)

    def rests_on_next_level(self, setting: Setting) -> bool:
        return setting.geometry.uniform and super().rests_on_next_level(setting)

    def completed(self, claim: Claim, setting: Setting, off: OffSpan) -> Claim:
        geometry, more = setting.geometry, []
        if geometry.degenerate:
            more = h.checked([h.uneven_dual], setting, [])
        elif geometry.uniform and geometry.support_rank > 1 and setting.model.is_linear:
            text = "other rows whose weight fades faster than 1/g²"
            more = [Hypothesis(text, dies_out(setting, log_gap_of_other_rows))]
            other_rows = SmallParameter(
                "the gap that rows beyond the margin cause, over that of ρ⊥,",
                lambda s: (
                    log_gap_of_other_rows(setting, s.least_margin.mid()).exp() / off.constant**2
                ),
                Decay.EXPONENTIAL,
            )
            claim = replace(claim, small=[*claim.small, other_rows])
        return replace(claim, hypotheses=[*more, *claim.hypotheses])


class AngleLaw(SharpLaw):
    id, rank, source = "angle-law", 4, "Sharp angle law"
    left, formula = ANGLE, staticmethod(angle_law)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        if tail.is_deep:
            remark = "if the supports do not span the whole space, from a generic start"
            return [Statement(THE_ANGLE, Kind.THETA, G ** sympy.Rational(-1, tail.depth), remark)]
        orders = {"slope-to-zero": -1, "slope-bounded": 0, "slope-to-infinity": 1}
        remark = _ranking(next((n for key, n in orders.items() if tail.holds(key)), None), "w̃")
        return [Statement(THE_ANGLE, Kind.EQUIVALENT, angle_law(ONE_LAYER_ANGLE), remark)]

    def completed(self, claim: Claim, setting: Setting, off: OffSpan) -> Claim:
        more = h.checked([h.non_degenerate], setting, [])
        return replace(claim, hypotheses=[*more, *claim.hypotheses])


class MarginOrder(Theorem):
    id, rank, source = "margin-order", 6, "Oscillating tail"
    origin = Origin.SHARP_LAW
    conditions = (
        *h.HAS_LIMIT,
        h.fact("slope-bounded"),
        h.one_layer,
        h.uneven_dual,
        h.known_offsets,
    )

    def covers(self, setting: Setting) -> bool:
        return _oscillates(setting.derivation) and super().covers(setting)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(MARGIN_GAP, Kind.THETA, 1 / S, "f′ oscillates, so there is no constant")]

    def conclusion(self, tail: Derivation) -> None:
        """`derive` shows it in the margin law's place."""


def _oscillates(tail: Derivation) -> bool:
    return tail.holds("slope-bounded") and not tail.holds("slope-to-constant")


def _constants(setting: Setting) -> dict[sympy.Symbol, arb]:
    geometry, leading = setting.geometry, offset_role(setting) is OffsetRole.LEADING
    kappa, w_tilde = (
        leading_constants(setting) if leading else (geometry.kappa(), geometry.w_tilde())
    )
    gamma, w_hat = geometry.gamma(), geometry.w_hat()
    across = ball_length(w_tilde - w_hat * (w_tilde @ w_hat) * gamma * gamma)
    return {KAPPA: kappa, W_TILDE: arb(0) if kappa.is_zero() else across}


def _offset_parameters(setting: Setting) -> list[SmallParameter]:
    """The part of the supports' margins that the law leaves out, over the part that it keeps."""
    role, kappa = offset_role(setting), _constants(setting)[KAPPA]
    if role is OffsetRole.NONE or kappa.is_zero():
        return []
    spread, final = ball(support_spread(setting)), setting.tail.final_slope or 0

    def share(sample: Sample) -> arb:
        slope = slope_at(setting, sample.least_margin.mid())
        if role is OffsetRole.LEADING:
            return setting.geometry.kappa() / (slope * kappa)
        return (slope - final) * spread / kappa

    which = "dual weights" if role is OffsetRole.LEADING else "offsets"
    return [
        SmallParameter(f"the part of the gap that the law leaves out, from the {which},", share)
    ]


def _ranking(order: int | None, first: str) -> str:
    if order is None:
        return ""
    if order == 0:
        return "the two terms have the same order"
    return f"the term in {first if order < 0 else 'ρ⊥'} leads unless it is zero"
