"""Theorem 10, as restated."""

from collections.abc import Sequence

import sympy

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Kind
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.off_span import log_push, off_span_of
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import SmallParameter
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.predict.theorem import LeftSide, Statement, Theorem
from asymptotics.predict.theorems.theorem_3 import CONDITIONS

OUTSIDE = LeftSide(
    "‖ρ⊥‖",
    r"\Vert\rho_\perp\Vert",
    lambda _: Side("|P_perp w|", r"\lVert P_\perp w \rVert", lambda sample: sample.off_span),
)


@h.condition("a part of w outside the supports' span")
def something_outside(setting: Setting, samples: Samples) -> Outcome:
    return not off_span_of(setting, samples).constant.is_zero(), ""


class Theorem10(Theorem):
    id, rank, conditions = "theorem-10", 10, (*CONDITIONS, h.non_degenerate, something_outside)
    summary = "The part of w that is orthogonal to the span of the supports is bounded."

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(OUTSIDE, Kind.BIG_O, sympy.S.One)]

    def small_parameters(self, setting: Setting) -> Sequence[SmallParameter]:
        name = "g·exp(f(g) − f(θ′g)), the push of other rows out of the supports' span,"
        return [SmallParameter(name, lambda s: log_push(setting, s.least_margin.mid()).exp())]
