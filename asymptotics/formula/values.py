"""Numbers and words as people type them. Importing this is quick: it needs no SymPy."""

import re
from fractions import Fraction
from numbers import Integral
from typing import Any

from asymptotics.errors import InputError
from asymptotics.formula.tokens import MAX_LENGTH, plain_letters

MAX_DIGITS = 1000  # constants lie between 10**-MAX_DIGITS and 10**MAX_DIGITS
TOO_LARGE = f"a constant is outside the limits, 1e-{MAX_DIGITS} to 1e{MAX_DIGITS}"
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def exact_decimal(text: str) -> Fraction:
    if abs(int(text.lower().partition("e")[2] or 0)) > MAX_DIGITS:
        raise InputError(TOO_LARGE)
    return Fraction(text)


def parse_number(text: str) -> Fraction:
    """A decimal or a ratio of two, exactly: "0.1", "1e-3", "3/2"."""
    plain = plain_letters(text[: MAX_LENGTH + 1]).strip()
    match = re.fullmatch(rf"([-+]?{_DECIMAL})(?:\s*/\s*({_DECIMAL}))?", plain, re.ASCII)
    if match is None or len(text) > MAX_LENGTH:
        raise InputError(f"{quoted(text)} is not a number: write it like 0.5, 1e-3 or 3/2")
    denominator = exact_decimal(match[2] or "1")
    if not denominator:
        raise InputError(f"{quoted(text)} divides by zero")
    return exact_decimal(match[1]) / denominator


def number_of(option: str, value: Any) -> Fraction:
    try:
        return parse_number(str(value))
    except InputError as error:
        raise InputError(f"--{option}: {error}") from None


def positive(option: str, value: Any) -> Fraction:
    number = number_of(option, value)
    if not Fraction(1, 10**300) <= number <= 10**300:
        raise InputError(f"--{option} must be positive, from 1e-300 to 1e300, not {value}")
    return number


def whole(option: str, value: Any, least: int, most: int) -> int:
    is_whole = isinstance(value, Integral) or (
        isinstance(value, str) and re.fullmatch(r"\d{1,30}", value)
    )
    if not is_whole or not least <= int(value) <= most:
        raise InputError(f"--{option} must be a whole number from {least} to {most}, not {value}")
    return int(value)


def choice(option: str, choices: tuple[str, ...], value: Any) -> str:
    if (word := str(value).strip().lower().replace("_", "-").replace("–", "-")) not in choices:
        raise InputError(f"--{option} takes {' or '.join(choices)}, not {quoted(str(value))}")
    return word


def quoted(text: str) -> str:
    """A user's text, short and on one line."""
    line = "".join(c if c.isprintable() else " " for c in text[:61])
    return f'"{line}"' if len(line) <= 60 else f'"{line[:57]}..."'
