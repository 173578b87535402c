"""How fast the iterate grows: γ‖w‖ ~ g. A polynomial tail has a scale of its own, ‖w‖ ~ g(At)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Claim, Kind, Origin, compare
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import G
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import GAMMA, Derivation
from asymptotics.predict.theorem import Statement, Theorem, observed

NORM = observed("norm", "γ‖w‖", r"\gamma\Vert w\Vert", 1 / GAMMA)


def polynomial_norm(setting: Setting, sample: Sample) -> arb:
    """r, where dr/dt = A·L·r^(2−2/L)·exp(−f(r))."""
    pace = setting.polynomial_limit.loss_factor * setting.model.depth
    return setting.growth.at(sample.log_flow_time + pace.log()).g


class GrowthLaw(Theorem):
    id, rank, source = "growth", 2, "Growth law"
    origin, conditions = Origin.SHARP_LAW, h.HAS_LIMIT

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        return [Statement(NORM, Kind.EQUIVALENT, G)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        if setting.derivation.q is None:
            return claim
        law = Side("g(A t)", "g(A t)", partial(polynomial_norm, setting))
        note = f"A = sum (x_n.v)**(1-q) = {decimal(setting.polynomial_limit.loss_factor, 7)}."
        return replace(
            claim, clauses=[compare(OBSERVABLES["norm"], Kind.EQUIVALENT, law)], note=note
        )
