"""The loss law: L ~ ‖ŵ‖²·exp(−f(g))/f′(g), which for one layer is ‖ŵ‖²/(t f′(g)²).

For a polynomial tail, L ~ A·ℓ(r), where r is the predicted norm and ℓ(r) ~ r·exp(−f(r))/(q−1).
"""

from collections.abc import Sequence

import numpy as np
import sympy
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, Origin, compare
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import SLOPE, G, T
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import GAMMA, Derivation
from asymptotics.predict.theorem import Statement, Theorem, observed
from asymptotics.predict.theorems.growth_law import polynomial_norm

LOSS = observed("loss", "loss", r"\mathcal{L}(w)")


class LossLaw(Theorem):
    id, rank, source = "loss-law", 5, "Sharp loss law"
    origin = Origin.SHARP_LAW

    def all_conditions(self, tail: Derivation) -> Sequence[h.Condition]:
        return h.SHARP_LAWS if tail.q is None else h.HAS_LIMIT

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        pace = tail.depth * (G / GAMMA) ** (2 - sympy.Rational(2, tail.depth))
        return [Statement(LOSS, Kind.EQUIVALENT, 1 / (GAMMA**2 * T * SLOPE**2 * pace))]

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if setting.derivation.q is None:
            return super().clauses(setting, samples)
        q = value_of(setting.derivation.q)

        def loss(sample: Sample) -> arb:
            norm = polynomial_norm(setting, sample)
            f = setting.tail.evaluate(np.array([norm.mid()]))[0][0]
            return setting.polynomial_limit.loss_factor * norm * (-f).exp() / (q - 1)

        law = Side("A l(g(A t))", r"A\,\ell(g(A t))", loss)
        return [compare(OBSERVABLES["loss"], Kind.EQUIVALENT, law)]

    def is_derived(self, tail: Derivation) -> bool:
        return not tail.is_deep and super().is_derived(tail)
