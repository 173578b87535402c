"""How fast the iterate grows: γ‖w‖ ~ g. A polynomial tail has a scale of its own, ‖w‖ ~ g(At)."""

from collections.abc import Sequence
from dataclasses import replace

import sympy
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import NORM, Claim, Kind, Origin, compare, latex_number
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import DIGITS, ETA, G, T, leading_in_t
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import GAMMA, Derivation
from asymptotics.predict.theorem import Statement, Theorem, observed

SCALED_NORM = observed("norm", "γ‖w‖", r"\gamma\Vert w\Vert", 1 / GAMMA)


def polynomial_norm(setting: Setting) -> Side:
    """r, where dr/dt = A·L·r^(2−2/L)·exp(−f(r)) in flow time. The path has r/t for dr/dt."""
    factor, power = setting.polynomial_limit.loss_factor, setting.schedule_law.power
    pace, shift = factor * setting.pace(), (factor * float(setting.model.positive_degree)).log()
    slower = value_of(setting.derivation.q) + 1 if setting.rule.penalised else 1
    rates = leading_in_t(G, setting, {ETA: pace / slower, GAMMA: arb(1)})
    # A network's g has γ in its equation, and r does not.
    in_g = shift.exp() * setting.pace() / setting.log_gain().exp()
    digits, time = decimal(in_g, DIGITS), T**power
    text, latex = f"g({digits} {time})", rf"g({latex_number(digits)}\,{sympy.latex(time)})"
    return Side(
        text, latex, lambda s: setting.growth.at(s.log_flow_time + shift).g, rates=lambda: rates
    )


class GrowthLaw(Theorem):
    id, rank, source = "growth", 2, "Growth law"
    origin, conditions = Origin.SHARP_LAW, h.HAS_LIMIT

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(SCALED_NORM, Kind.EQUIVALENT, G)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        if setting.derivation.q is None:
            return claim
        factor = decimal(setting.polynomial_limit.loss_factor, DIGITS)
        note = f"The factor on t is the step times sum (x_n.v)**(1-q) = {factor}"
        note += "." if setting.model.is_linear else ", times γ^(2−2/L) for L layers."
        clause = compare(NORM, Kind.EQUIVALENT, polynomial_norm(setting))
        return replace(claim, clauses=[clause], note=note)
