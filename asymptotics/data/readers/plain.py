"""Many plain numbers, read all at once to the values that `cells` would give."""

import io
import re

import numpy as np

from asymptotics.data.columns import ExactColumn, of_decimals
from asymptotics.data.readers.storage import SEPARATOR
from asymptotics.numerics.precision import Array

_LONGEST, _MOST_DIGITS, _MOST_EXPONENT = 40, 18, 80
_DECIMALS = re.compile(r"(?:[+-]?+[0-9]++(?:\.[0-9]*+)?+(?:[eE][+-]?+[0-9]{1,3}+)?+\0)++")
_WHOLE = re.compile(r"[0-9\0]*+")
_SPLIT = bytes.maketrans(b"eE\0", b"   ")


def read_whole_numbers(text: str, delimiter: str, width: int) -> Array | None:
    """A table, if the text is just what printing it would give, so that each cell can be had back.
    Any other spelling of a whole number is longer."""
    data = text.encode().rstrip(b"\n")
    if data.translate(None, b"0123456789-\n" + delimiter.encode()):
        return None
    try:
        table = np.loadtxt(io.BytesIO(data), np.int32, delimiter=delimiter, ndmin=2)
    except (ValueError, OverflowError):
        return None
    sizes = np.abs(table)
    later_digits = (np.count_nonzero(sizes >= 10**k) for k in range(1, len(str(sizes.max()))))
    length = 2 * table.size - 1 + sum(later_digits) + np.count_nonzero(table < 0)
    return np.asfortranarray(table) if (length, width) == (len(data), table.shape[1]) else None


def read_plain(text: str, count: int) -> ExactColumn | None:
    """From the cells, joined. None if any is spelt otherwise, or is near a limit."""
    text += SEPARATOR
    if not (_WHOLE.fullmatch(text) or _DECIMALS.fullmatch(text)):
        return None
    data = text.encode()
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == 0)
    lengths = np.diff(ends, prepend=-1) - 1
    if len(ends) != count or lengths.min() < 1 or lengths.max() > _LONGEST:
        return None
    marks, points = np.flatnonzero(codes > ord("9")), np.flatnonzero(codes == ord("."))
    marked, pointed = np.searchsorted(ends, marks), np.searchsorted(ends, points)
    numbers = np.fromstring(data.translate(_SPLIT, b"."), np.int64, sep=" ")
    of_exponents = marked + np.arange(1, len(marked) + 1)
    digits, exponents = np.delete(numbers, of_exponents), np.zeros(count, int)
    exponents[marked], ends[marked] = numbers[of_exponents], marks
    exponents[pointed] -= ends[pointed] - points - 1
    # An integer that overflows is read as the largest or the least.
    within = digits.min() > -(10**_MOST_DIGITS) and digits.max() < 10**_MOST_DIGITS
    return (
        of_decimals(digits, exponents)
        if within and abs(exponents).max() <= _MOST_EXPONENT
        else None
    )
