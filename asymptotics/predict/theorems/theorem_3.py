"""Theorem 3 and Corollary 1, as restated."""

from collections.abc import Sequence

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import INVERSE
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import Derivation, S
from asymptotics.predict.theorem import MARGIN_GAP, Statement, Theorem

CONDITIONS = (
    *(h.one_layer, h.ASSUMPTION_1, h.ASSUMPTION_2, h.fact("slope-condition")),
    *(h.smooth, h.small_step, h.CONVERGENCE),
)


class Theorem3(Theorem):
    id, rank, conditions = "theorem-3", 3, CONDITIONS
    summary = (
        "If f′ → ∞, the margin gap is O(1/f⁻¹(log t)). If f′ → 0 and f is strictly concave, it "
        "is Ω(1/log t). Where f′ tends to a constant it is O(1/log t), as in Theorem 1."
    )

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        if tail.holds("slope-to-infinity"):
            needs = [h.fact("slope-to-infinity")]
            return [Statement(MARGIN_GAP, Kind.BIG_O, 1 / INVERSE, "case 1, f′ → ∞", needs)]
        if tail.holds("slope-to-zero"):
            needs = [h.fact("slope-to-zero"), h.fact("concave"), h.uneven_dual]
            return [Statement(MARGIN_GAP, Kind.OMEGA, 1 / S, "case 2, f′ → 0, for κ > 0", needs)]
        needs = [h.fact("slope-to-constant")]
        return [Statement(MARGIN_GAP, Kind.BIG_O, 1 / S, "f′ tends to a constant", needs)]

    def tight(self, setting: Setting) -> bool | None:
        """In the first case the gap is always o of the bound."""
        if setting.derivation.holds("slope-to-zero"):
            return None
        return not (setting.derivation.holds("slope-to-infinity") or setting.geometry.uniform)


class Corollary1(Theorem):
    id, rank, conditions = "corollary-1", 21, (*CONDITIONS, h.uneven_dual)
    summary = (
        "With a fixed step the best order of the margin gap is 1/log t, and the exponential tail "
        "attains it."
    )

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [Statement(MARGIN_GAP, Kind.OMEGA, 1 / S).clause(setting)]
