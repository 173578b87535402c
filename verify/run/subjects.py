"""Tails and losses that share one list of parameter values, as in a comparison or a sweep."""

from collections.abc import Mapping
from dataclasses import dataclass

from sympy import Expr

from asymptotics.formula.parser import U, parse_formula
from asymptotics.formula.tokens import plain_letters
from asymptotics.problem.losses import find_loss
from asymptotics.problem.tail import Tail, read_loss, read_tail
from verify.schema.options import Number


@dataclass(frozen=True)
class Subject:
    """A tail or a loss, as the user gave it."""

    formula: str | Expr
    is_loss: bool

    @classmethod
    def named_or_tail(cls, formula: str | Expr) -> "Subject":
        """A name from the catalogue is that loss; anything else is a tail."""
        return cls(formula, isinstance(formula, str) and find_loss(formula) is not None)

    def own(self, values: Mapping[str, Number]) -> dict[str, Number]:
        """Those of the values that belong to this formula's parameters."""
        if not values:
            return {}
        named = find_loss(self.formula) if isinstance(self.formula, str) else None
        symbols = parse_formula(named.formula).free_symbols if named else self.read({}).parameters
        names = {_spelling(symbol.name) for symbol in symbols if symbol != U}
        return {name: value for name, value in values.items() if _spelling(name) in names}

    def read(self, values: Mapping[str, Number]) -> Tail:
        return (read_loss if self.is_loss else read_tail)(self.formula, values)


def _spelling(name: object) -> str:
    plain = plain_letters(str(name)).strip().removeprefix("\\")
    return "epsilon" if plain == "eps" else plain
