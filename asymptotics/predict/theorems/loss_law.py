"""The loss law: L ~ ‖ŵ‖²·exp(−f(g))/f′(g), which for one layer is ‖ŵ‖²/(ηt f′(g)²).

For a polynomial tail, L ~ A·ℓ(r), where r is the predicted norm and ℓ(r) ~ r·exp(−f(r))/(q−1).
On the penalty path the first is g f′(g) times as large.
If some rows cannot be separated, these are the laws of L − L*.
"""

from collections.abc import Sequence

import sympy
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import ball, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.asymptote import constant
from asymptotics.predict.claim import Clause, Kind, Origin, compare, latex_number
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import DIGITS, ETA, SLOPE, C, G, Law, T, flow_time
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import f_at
from asymptotics.predict.symbolic.result import GAMMA, Derivation, S
from asymptotics.predict.theorem import Statement, Theorem, observed
from asymptotics.predict.theorems.growth_law import polynomial_norm

THE_LOSS = observed("loss", "loss", r"\mathcal{L}(w)")


class LossLaw(Theorem):
    id, rank, source = "loss-law", 5, "Sharp loss law"
    origin = Origin.SHARP_LAW

    def all_conditions(self, tail: Derivation) -> Sequence[h.Condition]:
        return h.SHARP_LAWS if tail.q is None else h.HAS_LIMIT

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        pace = tail.depth * (G / GAMMA) ** (2 - sympy.Rational(2, tail.depth))
        return [Statement(THE_LOSS, Kind.EQUIVALENT, 1 / (GAMMA**2 * ETA * T * SLOPE**2 * pace))]

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        left = OBSERVABLES["loss" if setting.overlap is None else "excess_loss"]
        divisor = sympy.Rational(setting.dataset.divisor)
        if setting.derivation.q is None:
            rate = self.statements(setting.derivation)[0].rate * ETA * T / flow_time(setting)
            rate *= G * SLOPE if setting.rule.penalised else 1
            # The loss at w is less than at the point where the gradient is taken, ρ behind it.
            slope = setting.tail.final_slope or 0
            behind = ball(setting.rule.shift) * setting.geometry.gamma() * slope
            return [Law(rate / C, setting, {C: value_of(divisor) * behind.exp()}).of(left)]
        q, depth = setting.derivation.q, int(setting.model.positive_degree)
        norm = polynomial_norm(setting)
        factor = setting.polynomial_limit.loss_factor / value_of(divisor)

        def loss(sample: Sample) -> arb:
            r = norm.of(sample)
            return factor * r * (-f_at(setting, r)).exp() / value_of(q - 1)

        # r varies like t^(1/index), so its ODE gives exp(−f(r)) in terms of r/t.
        index, pace = q - 1 + sympy.Rational(2, depth), constant(setting.pace()) * depth
        index, power = 1 if setting.rule.penalised else index, setting.schedule_law.power
        scale = sympy.exp(-S * sympy.Rational(power)) / (index * (q - 1) * pace * divisor)
        rates = [r ** sympy.Rational(2, depth) * scale for r in norm.rates()]
        digits = decimal(factor, DIGITS)
        text, latex = f"{digits} l({norm.text})", rf"{latex_number(digits)}\,\ell({norm.latex})"
        return [compare(left, Kind.EQUIVALENT, Side(text, latex, loss, rates=lambda: rates))]

    def is_derived(self, tail: Derivation) -> bool:
        return not tail.is_deep and super().is_derived(tail)
