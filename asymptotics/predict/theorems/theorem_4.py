"""Theorem 4, as reconstructed from the remarks around it: its statement was not at hand, so a
refutation says nothing certain about the paper.

If the data does not span the space, an unbalanced start leaves a gap of order g^(−2/L). That can
break the conclusion, and the run then refutes the theorem while the sharp law holds.
"""

from collections.abc import Sequence

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Kind
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import MARGIN_SCALE, G
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.predict.theorem import MARGIN_GAP, Statement, Theorem


@h.condition("supports that span the data", "The supports span the data.")
def supports_span_data(setting: Setting, _: Samples) -> Outcome:
    geometry = setting.geometry
    whole = f" of {geometry.data_rank}" if geometry.data_rank else ""
    return geometry.theta_off_span is None, f"rank {geometry.support_rank}{whole}"


class Theorem4(Theorem):
    id, rank = "theorem-4", 4
    reconstructed, title = True, "Theorem 4 (reconstructed)"
    source = "Nacson et al. 2019, Theorem 4, a reconstruction from the remarks around it"
    summary = (
        "Let dg/dt = exp(−f(g))·g^(2−2/L). The margin gap is O(1/g) if f′ → ∞, and otherwise "
        "Θ(1/(g f′(g))). For f = u, g ~ log t at every depth."
    )
    conditions = (h.ASSUMPTION_1, h.ASSUMPTION_2, supports_span_data)

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        remark = "if the supports span the data"
        if tail.holds("slope-to-infinity"):
            return [Statement(MARGIN_GAP, Kind.BIG_O, 1 / G, remark, [h.fact("slope-to-infinity")])]
        return [Statement(MARGIN_GAP, Kind.THETA, MARGIN_SCALE, remark, [h.uneven_dual])]

    def tight(self, setting: Setting) -> bool | None:
        return None if setting.derivation.holds("slope-to-infinity") else True

    def is_derived(self, tail: Derivation) -> bool:
        return tail.is_deep and super().is_derived(tail)
