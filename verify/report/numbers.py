"""Decimal strings of any size, shortened for reading or turned into plot coordinates."""

import math
from collections.abc import Iterable

import numpy as np
from mpmath import libmp

from asymptotics.numerics.precision import Floats

MISSING = "–"


def short(text: str | None, digits: int = 6) -> str:
    """A stored number, rounded for a reader."""
    if text is None:
        return MISSING
    number = libmp.from_str(str(text), 4 * digits + 32, libmp.round_nearest)
    shown = libmp.to_str(number, digits, min_fixed=-5, max_fixed=max(min(digits, 6), 5))
    return shown.replace(".0e", "e").replace("e+", "e").removesuffix(".0")


def vector(entries: list[str], digits: int = 6, most: int = 8) -> str:
    shown = ", ".join(short(entry, digits) for entry in entries[:most])
    return f"({shown}{', …' if len(entries) > most else ''})"


def log10s(texts: Iterable[str | None]) -> Floats:
    """log10 of each number, even past the range of floats; nan unless it is positive."""
    return np.array([_log10(text) for text in texts], float)


def _log10(text: str | None) -> float:
    mantissa, _, exponent = (text or "0").partition("e")
    return math.log10(float(mantissa)) + float(exponent or 0) if float(mantissa) > 0 else math.nan
