"""Theorem 11 and Table 1, as restated. With κ = 0 the table's order 1/s is only an upper bound."""

from collections.abc import Iterator, Sequence

import sympy

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import Law
from asymptotics.predict.sample import OBSERVABLES
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import Derivation, S
from asymptotics.predict.theorem import RESIDUAL, Statement, Theorem


def _in_range(setting: Setting, _: Samples) -> Outcome:
    return None if setting.derivation.kind == "undecided" else setting.derivation.in_theorem_11, ""


def _power_tail(tail: Derivation) -> Iterator[tuple[bool, str]]:
    fault = "f is not u^ν up to an exponentially small error" if tail.nu is None else "ν ≤ 1/4"
    yield tail.in_theorem_11, fault


_SENTENCE = "A tight tail f = u^ν with ν > 1/4, and any start. No convergence is assumed."
POWER = h.Condition("a tail u^ν with ν > 1/4", _in_range, _SENTENCE, _power_tail)
CONDITIONS = (h.one_layer, h.DEFINITION_1, POWER, h.non_degenerate, h.small_step)


class Theorem11(Theorem):
    id, rank, conditions = "theorem-11", 11, CONDITIONS
    summary = (
        "w = g ŵ + ρ, where s = log t and g = s^(1/ν) + (1/ν)·log(ν s^(1−1/ν))·s^(1/ν−1). "
        "ρ is O(1) for ν > 1, and otherwise O(g^(1−ν))."
    )

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        if (nu := tail.nu) is None:
            return ()
        fast = tail.holds("slope-to-infinity")
        g = S ** (1 / nu) * (1 + sympy.log(nu * S ** (1 - 1 / nu)) / (nu * S))
        rate = sympy.S.One if fast else S ** (1 / nu - 1)
        remark = f"ν = {nu}, the case ν {'>' if fast else '≤'} 1"
        return [Statement(RESIDUAL, Kind.BIG_O, rate, remark, g=g)]


class Table1(Theorem):
    id, rank, conditions = "table-1", 20, CONDITIONS
    summary = (
        "The distance ‖w/‖w‖ − ŵ/‖ŵ‖‖ and the margin gap are O(log(t)^(−1/ν)) for ν > 1, and "
        "C/(ν log t) for ν ≤ 1. The angle, 1 − cos, has the squares."
    )

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if (nu := setting.derivation.nu) is None:
            return ()
        kind = Kind.BIG_O if nu > 1 or setting.geometry.uniform else Kind.THETA
        rate = S ** (-1 / sympy.Max(nu, 1))
        rates = {"margin_gap": rate, "distance": rate, "1-cos": rate**2}
        return [Law(r, setting).of(OBSERVABLES[n], kind) for n, r in rates.items()]
