"""The first terms for a tail alone, in flow time, with a symbol for each constant of the data.

With y₀ = w̃, P the projection off ŵ, and x the support that has the least margin,

    a_j = γ²·ŵ·yⱼ,      kappa_j = a_j − x·yⱼ,      p_jk = Pyⱼ·Pyₖ,      rho_perp = ‖ρ⊥‖.

kappa_0 is κ. The series are worked out at generic values, so they are for data on which none of
these is zero.
"""

import zlib
from collections.abc import Iterator
from functools import cache

import sympy
from flint import arb

from asymptotics.numerics.precision import precision
from asymptotics.predict.symbolic.germ import Germ, Truncation
from asymptotics.predict.symbolic.result import Expansion, S
from asymptotics.predict.terms.iterate import ORDERS, IterateSeries, Transients
from asymptotics.predict.terms.listing import QUANTITIES, first_terms
from asymptotics.predict.terms.printing import group_formula
from asymptotics.predict.terms.vectors import Space
from asymptotics.series import constants
from asymptotics.series.constants import ONE, ZERO, Const, Symbolic
from asymptotics.series.series import Series

SUPPORT = "x"


def expansions(germ: Germ, count: int) -> dict[str, Expansion]:
    rate = _symbol("lambda")

    def attempts() -> Iterator[tuple[IterateSeries, Series]]:
        for tail in map(germ.truncation, ORDERS):
            iterate = _iterate(tail, rate)
            yield iterate, iterate.log_flow_time

    found = {name: first_terms(attempts(), name, count) for name in QUANTITIES}
    return {
        name: Expansion(
            tuple(group_formula(group, x) for group in listing.groups), listing.error.to_sympy(x)
        )
        for name, listing in found.items()
        if listing and (x := sympy.Symbol("g", positive=True) if listing.in_g else S)
    }


def _iterate(tail: Truncation, rate: Const) -> IterateSeries:
    transients = Transients(rate, None, None)
    return IterateSeries(tail, Space(tail.effort, _inner), _symbol("gamma"), [SUPPORT], transients)


@cache
def _symbol(name: str) -> Symbolic:
    with precision(constants.BITS):
        value = arb(2 + zlib.crc32(name.encode()) % 9973).log().sqrt() / 4
    return constants.named(sympy.Symbol(name, positive=True), value)


@cache
def _inner(first: str, second: str) -> Const:
    if "rho" in (first, second):
        return _symbol("rho_perp") * _symbol("rho_perp") if first == second else ZERO
    if first == SUPPORT:
        return _along(second) - (ZERO if second == "w_hat" else _indexed("kappa", second))
    along = _along(first) * _along(second) / (_symbol("gamma") * _symbol("gamma"))
    return along if "w_hat" in (first, second) else along + _indexed("p", first, second)


def _along(name: str) -> Const:
    return ONE if name == "w_hat" else _indexed("a", name)


def _indexed(letter: str, *vectors: str) -> Const:
    numbers = sorted(0 if name == "w_tilde" else int(name[2:]) for name in vectors)
    name = f"{letter}_{('_' if numbers[-1] > 9 else '').join(map(str, numbers))}"
    return _symbol("kappa" if name == "kappa_0" else name)
