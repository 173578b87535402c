"""Theorem 1, as restated."""

from collections.abc import Sequence

import sympy

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Kind
from asymptotics.predict.symbolic.result import Derivation, S
from asymptotics.predict.theorem import RESIDUAL, Statement, Theorem


class Theorem1(Theorem):
    id, rank = "theorem-1", 1
    summary = "w(t) = ŵ log t + ρ(t), and ρ is bounded."
    conditions = (
        h.one_layer,
        h.DEFINITION_1,
        h.fact("tight-exponential", "−ℓ′ has a tight exponential tail."),
        h.non_degenerate,
        h.small_step,
    )

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(RESIDUAL, Kind.BIG_O, sympy.S.One, g=S)]
