"""Theorem 2, as restated."""

from collections.abc import Sequence

import sympy

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Kind
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.predict.theorem import Statement, Theorem, observed

DIRECTION = observed(
    "distance", "w/‖w‖ → ŵ/‖ŵ‖", r"\frac{w}{\Vert w\Vert} \to \frac{\hat w}{\Vert\hat w\Vert}"
)


class Theorem2(Theorem):
    id, rank = "theorem-2", 2
    summary = "The network's linear predictor converges in direction: w/‖w‖ → ŵ/‖ŵ‖."
    conditions = (h.ASSUMPTION_1, h.CONVERGENCE)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(DIRECTION, Kind.LIMIT, sympy.S.Zero)]

    def is_derived(self, tail: Derivation) -> bool:
        return tail.kind in ("super-polynomial", "polynomial")
