"""The ways in which a user may write one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from benchmarks.calibration.draw import Draw
from benchmarks.calibration.problem import decimal_text
from benchmarks.consistency.quantities import Quantity
from benchmarks.consistency.statements import BOUNDS, SCALES, Rate, Statement

FREE_FACTORS = {(1, -1): ["C"], (1,): ["sqrt(C)", "C**2"], (-1,): ["-C**2", "-sqrt(C)"]}
MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<"}


def rate_text(rate: Rate, one: str = "") -> str:
    """`one` is a formula whose value is exactly 1. It goes into each exponent, if there is any."""
    factor = f"*{one}" if one else ""
    powers = zip(SCALES, rate.powers, strict=True)
    factors = [f"{scale}**({power}{factor})" for scale, power in powers if power]
    if not factors:
        return decimal_text(rate.constant) + factor
    return "*".join(factors if rate.constant == 1 else [decimal_text(rate.constant), *factors])


@dataclass(frozen=True)
class Speller:
    draw: Draw
    quantity: Quantity
    ones: Sequence[str]
    """Formulas in the problem's named constants whose value is exactly 1."""

    def plain(self, statement: Statement) -> str:
        return self._forms(statement, self.quantity.name, "")[0]

    def with_named_constant(self, statement: Statement) -> str:
        one = self.draw.choice(self.ones) if self.ones else ""
        return self._forms(statement, self.quantity.name, one)[0]

    def reworded(self, statement: Statement) -> str:
        """Through a synonym of the quantity, or with the terms or the sides rearranged."""
        names = self.quantity.synonyms
        by_name = [self._forms(statement, name, "")[0] for name in names]
        forms = self._forms(statement, self.quantity.name, "")
        return self.draw.choice([*by_name, *forms[1:]] or forms)

    def _forms(self, statement: Statement, name: str, one: str) -> list[str]:
        """The first is the most usual."""
        relation, rate, terms = statement.relation, statement.rate, self.quantity.terms
        right, scale = rate_text(rate, one), rate_text(rate.unit(), one)
        ratio = name if rate.is_constant else f"({name})/({scale})"
        if relation in BOUNDS:
            forms = [f"{name} {relation} {right}", f"{right} {MIRRORED[relation]} {name}"]
            forms.append(f"({name}) - ({right}) {relation} 0")
            return [f"{terms[0]} {relation} {terms[1]} + ({right})", *forms] if terms else forms
        if relation == "grows":
            sign, opposite = ("", "-") if rate.constant > 0 else ("-", "")
            return [f"{ratio} -> {sign}oo", f"-({ratio}) -> {opposite}oo"]
        if relation == "free":
            factor = self.draw.choice(FREE_FACTORS[statement.signs])
            return [f"{name} -> {factor}" if rate.is_constant else f"{name} ~ {factor}*{right}"]
        if relation == "~":
            forms = [f"{name} ~ {right}", f"{ratio} -> {decimal_text(rate.constant)}"]
            return forms[::-1] if rate.is_constant else forms
        squared = rate_text(Rate(Fraction(1), tuple(2 * power for power in rate.powers)), one)
        forms = [f"{name} = {relation}({scale})", f"({name})**2 = {relation}({squared})"]
        if terms:
            forms.append(f"{terms[0]} = {terms[1]} + {relation}({scale})")
        if relation == "o":
            forms.insert(0 if rate.is_constant else 1, f"{ratio} -> 0")
        return forms
