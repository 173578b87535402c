"""Theorem 10, as restated."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.off_span import log_push, off_span_of
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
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
    return not off_span_of(setting, samples).is_zero, ""


class Theorem10(Theorem):
    id, rank, conditions = "theorem-10", 10, (*CONDITIONS, something_outside)
    summary = "The part of w that is orthogonal to the span of the supports is bounded."

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(OUTSIDE, Kind.BIG_O, sympy.S.One)]

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        def pending(sample: Sample) -> str:
            pushed = log_push(setting, sample.least_margin.mid()) > -3
            return "rows beyond the margin still push w out of the supports' span" if pushed else ""

        return [replace(clause, pending=pending) for clause in super().clauses(setting, samples)]
