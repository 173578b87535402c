"""Theorem 11 and Table 1, as restated.

For one layer and f = u^ν with ν > 1/4, on non-degenerate data,

    w = g·ŵ + ρ,    g = s^(1/ν) + (1/ν)·log(ν·s^(1−1/ν))·s^(1/ν−1),    s = log t,

with ρ = O(1) for ν > 1 and O(g^(1−ν)) otherwise. The table's rates follow: the distance and
the gap are O(s^(−1/ν)) for ν > 1, and of order 1/s otherwise, and 1 − cos has the squares. With
κ = 0 the order 1/s is only an upper bound.
"""

from collections.abc import Iterator, Sequence

import sympy
from flint import arb

from asymptotics.predict.claims.base import Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.claims.conditions import facts, non_degenerate, one_layer, small_step
from asymptotics.predict.claims.terms import (
    Term,
    compare,
    number,
    observable,
    paper,
    residual,
    value_of,
)
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    derivation = setting.derivation
    nu, undecided = derivation.nu, derivation.kind == "undecided"
    power = Hypothesis("a tail u^ν with ν > 1/4", None if undecided else derivation.in_theorem_11)
    hypotheses = [one_layer(setting), *facts(setting, "definition-1"), power]
    hypotheses += [non_degenerate(setting), small_step(setting)]
    iterate = [] if nu is None else [_iterate(setting, nu)]
    yield Claim("theorem-11", Origin.PAPER, paper("Theorem 11"), hypotheses, iterate)
    rates = [] if nu is None else _rates(setting, nu)
    yield Claim("table-1", Origin.PAPER, paper("Table 1"), hypotheses, rates)


def _iterate(setting: Setting, exponent: sympy.Expr) -> Clause:
    nu = value_of(exponent)

    def g(sample: Sample) -> arb:
        s = sample.log_flow_time
        return s ** (1 / nu) * (1 + (nu * s ** (1 - 1 / nu)).log() / (nu * s))

    power = 1 - exponent
    growing = Term(f"g**({power})", f"g^{{{sympy.latex(power)}}}", lambda s: g(s) ** (1 - nu))
    bound = growing if exponent < 1 else number(1)
    return compare(residual(setting, Term("g", "g", g)), Kind.BIG_O, bound)


def _rates(setting: Setting, nu: sympy.Expr) -> list[Clause]:
    kind = Kind.BIG_O if nu > 1 or setting.geometry.uniform else Kind.THETA
    order = 1 / sympy.Max(nu, 1)
    orders = {"margin_gap": order, "distance": order, "1-cos": 2 * order}
    return [compare(observable(name), kind, _log_power(-power)) for name, power in orders.items()]


def _log_power(power: sympy.Expr) -> Term:
    exponent, latex = value_of(power), rf"(\log t)^{{{sympy.latex(power)}}}"
    return Term(f"log(t)**({power})", latex, lambda sample: sample.log_flow_time**exponent)
