"""A true law and its mutants, as a user would type them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import SCALES, Law

SMALL_ERROR = 1.03
"""A constant that is off by this factor is false: the library's tolerance is 1%."""
EXPONENT_ERROR = Fraction(1, 20)


@dataclass(frozen=True)
class Claim:
    name: str
    text: str
    true: bool | None
    """None if it is not known."""
    required: bool = False
    """Whether the problem counts as decided only if this claim is."""


def fact(name: str, text: str) -> Claim:
    """A true claim that must be decided."""
    return Claim(name, text, True, required=True)


def draw_claims(draw: Draw, laws: Mapping[str, Law]) -> list[Claim]:
    """One of the laws, with its mutants. The gap's is the most likely."""
    names = [*laws, *["margin_gap"] * 2 * ("margin_gap" in laws)]
    return law_and_mutants(laws[draw.choice(names)], draw.choice([1, -1]))


def law_and_mutants(law: Law, sign: int) -> list[Claim]:
    """`sign` says in which direction the constant and the exponent are off."""
    slower = SCALES[law.scale + 1].replace("(", " ").replace(")", "")

    def claim(relation: str, factor: float = 1, shift: Fraction | int = 0, logs: int = 0) -> str:
        powers = list(law.powers)
        powers[law.scale] += shift
        powers[law.scale + 1] += logs
        rate = replace(law, constant=(law.constant or 1) * factor, powers=tuple(powers)).text()
        return law.observable + (f" ~ {rate}" if relation == "~" else f" = {relation}({rate})")

    shift = sign * EXPONENT_ERROR
    constants = [
        fact("true law, ~", claim("~")),
        Claim("constant off by 3%", claim("~", SMALL_ERROR**sign), False),
        Claim("constant off by a factor of 2", claim("~", 2.0**sign), False),
    ]
    bound = claim("O" if sign > 0 else "Omega", shift=-shift)
    orders = [
        fact("true law, Θ", claim("Theta")),
        Claim("exponent off by 0.05, ~", claim("~", shift=shift), False),
        Claim("exponent off by 0.05, O or Ω", bound, False),
        Claim(f"times {slower}, Θ", claim("Theta", logs=1), False),
        Claim(f"over {slower}, Θ", claim("Theta", logs=-1), False),
        Claim("o for Θ", claim("o"), False),
        Claim(f"true o, by {slower}", claim("o", logs=1), True),
    ]
    return orders if law.constant is None else constants + orders


def limit_and_mutants(gap: float, sign: int) -> list[Claim]:
    """For a margin gap that tends to `gap`."""
    if not gap:
        return [
            fact("true limit", "margin_gap -> 0"),
            Claim("a positive limit", "margin_gap -> 1e-6", False),
            Claim("bounded away from 0", "margin_gap = Omega(1)", False),
        ]
    return [
        fact("true limit", f"margin_gap -> {gap:.10g}"),
        Claim("limit off by 3%", f"margin_gap -> {gap * SMALL_ERROR**sign:.10g}", False),
        Claim("reaches the max margin", "margin_gap -> 0", False),
        Claim("the exponential loss's order", "margin_gap = O(1/log(t))", False),
    ]


def value_and_mutants(observable: str, value: float, sign: int) -> list[Claim]:
    """For a quantity that tends to a positive `value`."""
    wrong = value * SMALL_ERROR**sign
    return [
        fact(f"true limit of {observable}", f"{observable} -> {value:.10g}"),
        Claim(f"limit of {observable} off by 3%", f"{observable} -> {wrong:.10g}", False),
        Claim(f"{observable} tends to 0", f"{observable} -> 0", False),
    ]


def linear_rate_and_mutants(observable: str, rate: float) -> list[Claim]:
    """For a quantity of the order exp(−rate·t)."""

    def bound(relation: str, factor: float) -> str:
        return f"{observable} = {relation}(exp(-{factor * rate:.6g}*t))"

    return [
        fact("true limit", f"{observable} -> 0"),
        fact("true bound", bound("O", 0.9)),
        Claim("true lower bound", bound("Omega", 1.1), True),
        Claim("rate too high by 10%, O", bound("O", 1.1), False),
        Claim("rate too low by 10%, Ω", bound("Omega", 0.9), False),
        Claim("the order with a separable row", f"{observable} = Omega(1/t)", False),
    ]
