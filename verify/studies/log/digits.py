"""The numbers in a log's cells, how finely they were printed, and the arithmetic that shows."""

import math
import re
from collections.abc import Sequence

import numpy as np

from asymptotics.data.readers.cells import is_infinite, is_missing, number
from asymptotics.numerics.precision import Array, Floats
from verify.schema.logs import Arithmetic

CHANCE = 1e-6
"""Numbers are taken for float32's if others would be as close to them with a smaller chance."""
FEW = 0.1
"""Of the numbers that would not be float32's if they had been computed in float64."""
LEAST_PLACES = 4
"""Zero is written 0 or 0.0 however many places are kept, so zeros alone count as having these."""
_BARE_POINT = re.compile(r"\.(?=$|[eE])")


Cell = tuple[float, float, float, bool]
"""The value; the places of its first digit that is not 0 and of its last, as powers of ten; and
whether it has an exponent."""


def read_cell(text: str, mark: str) -> Cell | None:
    """None if it is not a number. An empty or infinite cell has the value nan."""
    value = number(text, mark)
    if value is None:
        if is_missing(text) or is_infinite(text):
            return math.nan, 0, 0, False
        if (value := number(_BARE_POINT.sub("", text), mark)) is None:
            return None
    first = value.adjusted() if value else -math.inf
    return float(value), first, int(value.as_tuple().exponent), "e" in text or "E" in text


def read_digits(rows: Sequence[Sequence[Cell]]) -> tuple[Floats, Floats, Arithmetic | None]:
    """The values, the worth of each one's last digit, and the arithmetic that they show."""
    flat = np.fromiter((x for row in rows for cell in row for x in cell), float)
    values, first, last, scientific = np.moveaxis(flat.reshape(len(rows), -1, 4), 2, 0)
    own, units = _units(first, last, scientific > 0, np.isfinite(values))
    return values, np.maximum(units, _rounded_to(values, own)), _arithmetic(values, own)


def _units(first: Floats, last: Floats, scientific: Array, finite: Array) -> tuple[Floats, Floats]:
    """The worth of the last digit of each cell: as it stands, and with its dropped zeros.

    A format keeps a number of places or of digits, and the longest cells show how many. Cells with
    an exponent are taken apart from those without, since a spreadsheet gives them fewer digits.
    """
    restored = last.copy()
    for alike in (scientific & finite, ~scientific & finite):
        if alike.any():
            longest = max((first - last)[alike].max(), 0)
            restored[alike] = np.maximum(last[alike].min(), first[alike] - longest)
    zero = finite & np.isinf(first)
    if scientific.any():  # any number but zero would then have been written with an exponent
        restored[zero] = restored[finite].min(initial=0)
    if zero.sum() == finite.sum():
        restored[zero] = np.minimum(restored[zero], -LEAST_PLACES)
    return 10 ** np.minimum(last, 300), 10 ** np.minimum(restored, 300)


def _rounded_to(values: Floats, units: Floats) -> float:
    """The worth of the place to which the numbers were rounded before they were written with more
    digits, perhaps from float32. Zero unless there are enough of them to show it."""
    usable = np.abs(values) < 1e38
    values, first = np.unique(values[usable], return_index=True)
    slack = (units[usable][first] + np.spacing(np.abs(values).astype(np.float32))) / 2
    for place in 10.0 ** -np.arange(13):
        fits = np.abs(values - np.round(values / place) * place) <= slack
        chances = np.minimum(2 * slack / place, 1)[values != 0]
        if fits.all() and chances.prod() < CHANCE and len(chances) > 2:
            return float(place)
    return 0.0


def _arithmetic(values: Floats, units: Floats) -> Arithmetic | None:
    """Whether the numbers are float32's to their last digit, and have the digits to prove it. A few
    that are not, among many that are, are faults of their own rows."""
    usable = (np.abs(values) > 1e-37) & (np.abs(values) < 1e38)
    values, first = np.unique(values[usable], return_index=True)
    units, single = units[usable][first], values.astype(np.float32)
    others = np.abs(values - single) > units / 2 + 2 * np.spacing(np.abs(values))
    chances = np.minimum(units / np.spacing(np.abs(single)), 1)
    if others.any() and others.sum() > FEW * (1 - chances).sum():
        return "float64"
    return "float32" if chances[~others].prod() < CHANCE else None
