"""Single arguments, as users type them: their values, and their limits."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation, localcontext
from fractions import Fraction
from typing import Any

import numpy as np
from sympy import Expr

from asymptotics.errors import InputError
from asymptotics.formula.parser import U, parse_formula
from asymptotics.formula.tokens import plain_letters
from asymptotics.formula.values import number_of
from asymptotics.problem.tail import Tail, find_loss, read_loss, read_tail
from asymptotics.problem.training import MOST_DIGITS, Horizon
from verify.schema.options import Number

MOST_DEPTH = 12
LONGEST_LOG_T = Decimal("1e200")


def as_list(value: str | Sequence[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_words(options: Mapping[str, Any]) -> list[str]:
    """As a command line has them. A switch is one word, and what is off or None is left out."""
    words = []
    for name, value in options.items():
        if value is not None and value is not False:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return words


def start_of(value: str | Sequence[Number]) -> tuple[Fraction, ...]:
    if isinstance(value, str):
        text = value.strip().strip("()[]").strip().removesuffix(",")
        value = text.split(",") if "," in text else text.split()
    entries: Any = value if np.iterable(value) else [value]
    start = tuple(number_of("w0", entry) for entry in entries)
    if any(abs(entry) > 10**100 for entry in start):
        raise InputError("--w0: the limit on an entry's size is 1e100")
    return start


def horizon_of(until: Number | None, log_until: Number | None, steps: bool) -> Horizon | None:
    if until is not None and log_until is not None:
        raise InputError("give --until or --log-until, not both")
    if log_until is not None:
        log_t = _time("log-until", log_until)
        least = 0 if steps else -1000
        if not least <= log_t <= LONGEST_LOG_T:
            raise InputError(f"--log-until must be from {least} to 1e200, not {log_until}")
        return Horizon(log_t, logarithmic=True)
    return None if until is None else time_of("until", until, steps)


def time_of(option: str, value: Number, steps: bool) -> Horizon:
    time = _time(option, value)
    if steps and (time < 1 or time != time.to_integral_value()):
        raise InputError(
            f"--{option} counts steps, so it must be a whole number from 1, not {value}"
        )
    if time <= 0:
        raise InputError(f"--{option} must be positive, not {value}")
    return Horizon(time)


def _time(option: str, value: Number) -> Decimal:
    """Times such as 1e1000000 and 10^(10^6) are too large to hold as fractions."""
    text = str(Decimal(value) if isinstance(value, int) else value).strip()
    if power := re.fullmatch(r"10\s*(?:\^|\*\*)\s*[({]?(.+?)[)}]?", text):
        exponent = _time(option, power[1])
        text = f"1e{exponent:f}" if exponent.adjusted() < 18 else text
    try:
        if (time := Decimal(text)).is_finite():
            return time
    except InvalidOperation:
        pass
    number = number_of(option, text)
    with localcontext(prec=2 * MOST_DIGITS):
        return Decimal(number.numerator) / number.denominator


@dataclass(frozen=True)
class Subject:
    """A tail or a loss, as the user gave it."""

    formula: str | Expr
    is_loss: bool

    def __post_init__(self) -> None:
        """A Python function is replaced by its formula."""
        if callable(self.formula) and not isinstance(self.formula, Expr):
            from asymptotics.formula.arrays.losses import formula_of

            object.__setattr__(self, "formula", formula_of(self.formula))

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

    def read(self, values: Mapping[str, Number], free: Collection[str] = ()) -> Tail:
        formula = self.formula
        return read_loss(formula, values, free) if self.is_loss else read_tail(formula, values)


def _spelling(name: object) -> str:
    plain = plain_letters(str(name)).strip().removeprefix("\\")
    return "epsilon" if plain == "eps" else plain
