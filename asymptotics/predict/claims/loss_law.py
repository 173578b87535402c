"""The loss law: L ~ ‖ŵ‖²/(t f′(g)²) for one layer, which at any depth is ‖ŵ‖²·exp(−f(g))/f′(g).

For a polynomial tail, L ~ A·ℓ(r), where r is the predicted norm and ℓ(r) ~ r·exp(−f(r))/(q−1).
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from flint import arb

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import laws_hold, sharp_laws_hold
from asymptotics.predict.claims.polynomial import polynomial_limit, polynomial_norm
from asymptotics.predict.claims.terms import Term, compare, level, observable, value_of
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    hypotheses, depth = sharp_laws_hold(setting, samples), setting.training.depth
    if setting.derivation.kind == "polynomial":
        hypotheses, q = laws_hold(setting, samples), value_of(setting.derivation.q)
        law = Term("A l(g(A t))", r"A\,\ell(g(A t))", partial(_polynomial_loss, setting, q))
    elif depth == 1:
        latex = r"\frac{1}{\gamma^2\, t\, f'(g)^2}"
        law = Term("1/(gamma**2 t f'(g)**2)", latex, partial(_loss, setting))
    else:
        text = "1/(gamma**2 t f'(g)**2 L (g/gamma)**(2-2/L))"
        latex = r"\frac{1}{\gamma^2\, t\, f'(g)^2\, L\, (g/\gamma)^{2-2/L}}"
        law = Term(text, latex, partial(_loss, setting))
    clause = compare(observable("loss"), Kind.EQUIVALENT, law)
    yield Claim("loss-law", Origin.SHARP_LAW, "Sharp loss law", hypotheses, [clause], True)


def _loss(setting: Setting, sample: Sample) -> arb:
    here, gamma, depth = level(setting, sample), setting.geometry.gamma(), setting.training.depth
    pace = depth * (here.g / gamma) ** (2 - arb(2) / depth)
    return (-sample.log_flow_time).exp() / (gamma * gamma * here.slope * here.slope * pace)


def _polynomial_loss(setting: Setting, q: arb, sample: Sample) -> arb:
    norm = polynomial_norm(setting, sample)
    f = setting.tail.evaluate(np.array([norm.mid()]))[0][0]
    return polynomial_limit(setting).pull * norm * (-f).exp() / (q - 1)
