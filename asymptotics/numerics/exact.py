"""Exact rational numbers, and exact linear algebra on integer rows."""

import copyreg
import math
import numbers
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq, fmpq_mat, fmpz_mat, nmod_mat

from asymptotics.numerics.precision import Array, to_matrix

PLACES = 36
_PRIME = 2**61 - 1

copyreg.pickle(fmpq_mat, lambda m: (fmpq_mat, (m.nrows(), m.ncols(), m.entries())))


def rational(x: Fraction | float | arb) -> fmpq:
    """A Fraction, a float or a ball's midpoint, exactly."""
    if isinstance(x, arb):
        mantissa, exponent = x.mid().man_exp()
        return mantissa * fmpq(2) ** exponent
    return fmpq(*x.as_integer_ratio())


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    numerator: int
    denominator: int


def fraction(x: fmpq) -> Fraction:
    """Given a `Rational`, Python does not look for a common factor, which is slow on long ones."""
    return Fraction(_LowestTerms(int(x.p), int(x.q)))  # type: ignore[call-overload]


def rounded(x: arb) -> Fraction:
    """To `PLACES` decimal places, so that equal numbers stay equal however they were computed."""
    return round(fraction(rational(x)), PLACES) if abs(x.mid()) > 1e-40 else Fraction(0)


def significant_parts(number: Fraction) -> list[int]:
    """The sizes of its numerator and denominator, less the factors 2 and 5; none for zero."""
    parts = (abs(number.numerator), number.denominator) if number else ()
    return [part // math.gcd(part, 10 ** part.bit_length()) for part in parts]


def column(values: Iterable[Any]) -> fmpq_mat:
    entries = list(values)
    return fmpq_mat(len(entries), 1, entries)


def to_float(above: int, below: int) -> float:
    """The nearest float, or an infinity. What is not zero never rounds to zero."""
    sign = (above > 0) - (above < 0)
    try:
        return above / below or sign * math.ulp(0.0)
    except OverflowError:
        return sign * math.inf


def independent_rows(array: Array) -> list[int]:
    """The indices of a basis of these integer rows.

    Rows independent modulo a prime are independent. They are a basis if they are as many as the
    rank, which needs checking only when it is not full.
    """
    array = array[:, array.any(axis=0)]
    if not array.size:
        return []
    width = array.shape[1]
    # The first rows of a tall matrix usually have full rank already.
    if len(array) > 4 * width and len(rows := independent_rows(array[: 2 * width])) == width:
        return rows
    matrix = to_matrix(array, fmpz_mat)
    transposed = matrix.transpose()
    rows = _pivots(*nmod_mat(transposed, _PRIME).rref())
    if len(rows) == min(array.shape):
        return rows
    gram = transposed * matrix if len(array) > array.shape[1] else matrix * transposed
    if len(rows) == gram.rank():
        return rows
    echelon, _, rank = transposed.rref()
    return _pivots(echelon, rank)


def _pivots(echelon: Any, rank: int) -> list[int]:
    pivots, j = [], 0
    for i in range(rank):
        while echelon[i, j] == 0:
            j += 1
        pivots.append(j)
    return pivots


def integer_array(matrix: fmpz_mat) -> Array:
    """As an array of Python's integers."""
    return np.array(list(map(int, matrix.entries())), object).reshape(matrix.nrows(), -1)


def echelon_bases(rows: fmpq_mat) -> tuple[fmpq_mat, fmpq_mat]:
    """Rows that are a basis of the span of these, and rows that are one of its complement."""
    echelon, rank = rows.rref()
    pivots, width = _pivots(echelon, rank), rows.ncols()
    complement = fmpq_mat(width - rank, width)
    for k, free in enumerate(sorted(set(range(width)) - set(pivots))):
        complement[k, free] = 1
        for i, pivot in enumerate(pivots):
            complement[k, pivot] = -echelon[i, free]
    return fmpq_mat(rank, width, echelon.entries()[: rank * width]), complement
