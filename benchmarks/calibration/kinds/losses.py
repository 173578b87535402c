"""Tails that are not plain powers: polynomial ones, late terms, and fast or oscillating ones."""

import math
from fractions import Fraction

from benchmarks.calibration import tails
from benchmarks.calibration.claims import (
    SMALL_ERROR,
    Claim,
    draw_claims,
    law_and_mutants,
    limit_and_mutants,
)
from benchmarks.calibration.datasets import SHAPES, Data, draw_data, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import (
    Law,
    in_log_t,
    polynomial_laws,
    polynomial_limit,
    power_laws,
)
from benchmarks.calibration.problem import Problem, flow_options, known_step
from benchmarks.calibration.tails import PolynomialTail, PowerTail, Tail

LONGEST_POLYNOMIAL = 2.8
"""A short run of a polynomial tail stops by log t = 10^2.8, about its default horizon."""
LATE_EXPONENTS, WIDE_LATE_EXPONENTS = (11, 30), (4, 11, 30, 60, 120)


def polynomial(draw: Draw) -> Problem:
    """One support and one row beyond it leave a gap near θ^(−2q), which can be tiny."""
    tail = draw.choice(tails.POLYNOMIALS)
    if draw.one_in(3):
        data = draw_data(draw, [Fraction(1)], draw.choice([SHAPES[2], SHAPES[2], SHAPES[1]]))
    else:
        data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES))
    options = _options(draw, data, LONGEST_POLYNOMIAL)
    gap, total = polynomial_limit(tail, data)
    claims = limit_and_mutants(gap, draw.choice([1, -1]))
    if laws := polynomial_laws(tail, total, known_step(options)):
        claims += draw_claims(draw, laws)
    return Problem(tail, data.given_rows(), options, claims)


def _options(draw: Draw, data: Data, longest: float) -> dict:
    """The step is given, because a polynomial tail's constants depend on it."""
    options = {**flow_options(draw, longest), "w0": data.given_start()}
    if options["optimizer"] == "gd":
        options["step"] = Fraction(draw.integer(1, 9), 100)
    return options


def _late_terms(k: int) -> list[tuple[Tail, Tail]]:
    """Pairs of a tail and the tail that it resembles until u is near 10^k."""
    size, two, three = f"10**{k}", Fraction(2), Fraction(3)
    return [
        (PowerTail(f"u+u**2/(2*u+{size})", a=3 / 2), tails.EXPONENTIAL),
        (PowerTail(f"u+u/(1+u/{size})"), PowerTail("2*u", a=2)),
        (PowerTail(f"u+u**2/{size}", a=10.0**-k, nu=two), tails.EXPONENTIAL),
        (PowerTail(f"sqrt(u)+u/sqrt({size})", a=10 ** (-k / 2)), tails.SQUARE_ROOT),
        (PowerTail(f"2*log(u)+u/{size}", a=10.0**-k), tails.INVERSE),
        (PolynomialTail(f"2*log(u)+log(1+u/{size})", q=three, c=10.0**k), tails.INVERSE),
        (PolynomialTail(f"3*log(u)-log(1+u/{size})", q=two, c=10.0**-k), tails.INVERSE_SQUARE),
        (
            PolynomialTail("2*log(u)+log(1+u/10**120)/1000", q=Fraction("2.001"), c=10**0.12),
            tails.INVERSE,
        ),
    ]


def late_term(draw: Draw) -> Problem:
    """The laws of the early tail are false claims, wherever they differ from the true ones."""
    k = draw.choice(WIDE_LATE_EXPONENTS if draw.wide else LATE_EXPONENTS)
    tail, early = draw.choice(_late_terms(k))
    data = draw_data(draw, unequal_weights(draw), draw.choice(SHAPES[:2]))
    options = _options(draw, data, 5.5 if isinstance(early, PowerTail) else LONGEST_POLYNOMIAL)
    laws, early_laws = (_laws(each, data, known_step(options)) for each in (tail, early))
    claims = draw_claims(draw, laws)
    claims += [
        Claim(f"the early law of {name}", f"{name} ~ {law.text()}", False)
        for name, law in early_laws.items()
        if name in laws and _differ(law, laws[name])
    ]
    return Problem(tail, data.given_rows(), options, claims, laws.get("margin_gap"))


def _laws(tail: Tail, data: Data, step: float) -> dict[str, Law]:
    if isinstance(tail, PowerTail):
        return power_laws(tail, data.geometry(), step)
    gap, total = polynomial_limit(tail, data)
    limit = {"margin_gap": in_log_t("margin_gap", gap, 0)} if gap else {}
    return {**polynomial_laws(tail, total, step), **limit}


def _differ(one: Law, other: Law) -> bool:
    error = abs(math.log(one.constant / other.constant))
    return one.powers != other.powers or error > math.log(SMALL_ERROR)


def irregular_tail(draw: Draw) -> Problem:
    """f ~ exp(u) has g f′(g) ~ s·log(s). If f′ oscillates, the gap has an order but no constant."""
    data = draw_data(draw, unequal_weights(draw), "spanning")
    geometry = data.geometry()
    fast = Law("margin_gap", geometry.gamma * geometry.kappa, (0, -1, -1))
    tail, law, longest = draw.choice(
        [
            (Tail("exp(u)"), fast, 5.5),
            (Tail("cloglog", is_loss=True), fast, 5.5),
            (Tail("u+sin(u)/2"), in_log_t("margin_gap", None, -1), 3),
        ]
    )
    options = {**flow_options(draw, longest), "w0": data.given_start()}
    claims = law_and_mutants(law, draw.choice([1, -1]))
    return Problem(tail, data.given_rows(), options, claims, law)
