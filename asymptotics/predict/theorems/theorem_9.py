"""Theorem 9, as restated."""

from collections.abc import Sequence
from dataclasses import replace

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Kind
from asymptotics.predict.laws import SLOPE, G
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.predict.theorem import RESIDUAL, RESIDUAL_IN_SPAN, Statement, Theorem

IN_SPAN = replace(RESIDUAL_IN_SPAN, prose="w = g ŵ + ρ with ρ = o(g), and ρ inside span(S)")


class Theorem9(Theorem):
    id, rank = "theorem-9", 9
    summary = (
        "w = g ŵ + ρ with ρ = o(g), and the part of ρ inside the supports' span is O(1/f′(g))."
    )
    conditions = (h.ASSUMPTION_1, h.ASSUMPTION_2, h.non_degenerate, h.CONVERGENCE)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(IN_SPAN, Kind.BIG_O, 1 / SLOPE), Statement(RESIDUAL, Kind.LITTLE_O, G)]
