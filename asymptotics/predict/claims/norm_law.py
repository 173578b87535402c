"""How fast the iterate grows: γ‖w‖ ~ g. A polynomial tail has a scale of its own, ‖w‖ ~ g(At)."""

from collections.abc import Iterator, Sequence
from functools import partial

from asymptotics.numerics.precision import decimal
from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.conditions import laws_hold
from asymptotics.predict.claims.polynomial import polynomial_limit, polynomial_norm
from asymptotics.predict.claims.terms import Term, compare, level, observable
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    law = Term("g/gamma", r"g/\gamma", lambda s: level(setting, s).g / setting.geometry.gamma())
    note = ""
    if setting.derivation.kind == "polynomial":
        law = Term("g(A t)", "g(A t)", partial(polynomial_norm, setting))
        note = f"A = sum (x_n.v)**(1-q) = {decimal(polynomial_limit(setting).pull, 7)}."
    clause = compare(observable("norm"), Kind.EQUIVALENT, law)
    hypotheses = laws_hold(setting, samples)
    yield Claim("growth", Origin.SHARP_LAW, "Growth law", hypotheses, [clause], True, note)
