"""Where a formula changes sign or touches zero, from its values in balls on a grid.

The grid has eight points an octave for 2⁻⁸ ≤ |u| ≤ 2¹², and thins out to 2⁴⁰⁹⁶. It is fine again
about each place that the formula names, as u − 500 names 500. Dips between grid points are found
through the derivative. This is a search, not a proof: it misses a formula that turns twice between
two neighbours.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb
from sympy.series.gruntz import sign as sign_at_infinity

from asymptotics.formula.program import Program
from asymptotics.numerics.exact import fraction, rational
from asymptotics.numerics.precision import log2_size, precision
from asymptotics.numerics.roots import Bracket, find_root, to_bits

_BITS = 320
_MOST_DIPS = 24  # an oscillating formula has one in nearly every cell
_MOST_PLACES = 8
_STEPS_FROM_A_PLACE = [side * 2.0 ** (k / 3) for side in (-1, 1) for k in range(-60, 30)]
_POSITIVE = [
    *(arb(2.0 ** (k / 8)) for k in range(-64, 96)),
    *(arb(2.0**k) for k in range(12, 64)),
    *(arb(2 ** (2**k)) for k in range(6, 13)),
]
GRID = [*(x.neg(exact=True) for x in reversed(_POSITIVE)), arb(0), *_POSITIVE]


def sign_of(value: arb) -> int | None:
    return 0 if value.is_zero() else (value > 0) - (value < 0) or None


def signs(expr: sp.Expr, variable: sp.Symbol, *, dips: bool = True) -> list[tuple[arb, int]]:
    """Ascending points with the formula's sign, leaving out those where it is not clear."""
    if dips:  # a factor such as exp(−u) would make it turn twice about a zero
        factors = sp.Mul.make_args(sp.factor_terms(expr))
        expr = sp.Mul(*(x for x in factors if not (isinstance(x, sp.exp) and x.is_positive)))
    program = Program([expr, expr.diff(variable) if dips else 0], variable)
    with precision(128):
        points = _grid_for(expr, variable) if dips else GRID
        rows = zip(points, *program.run(points), strict=True)
        clear = [row for row in rows if sign_of(row[1]) is not None or not row[1].is_finite()]
    grid, values, slopes = zip(*clear, strict=True) if clear else ((), (), ())
    found = [(x, sign_of(value)) for x, value in zip(grid, values, strict=True)]
    cells = [
        k
        for k, (before, after) in enumerate(pairwise(slopes))
        if values[k] * before < 0 and values[k + 1] * after > 0 and values[k] * values[k + 1] > 0
    ]
    with precision(_BITS):
        for k in sorted(cells, key=lambda k: abs(grid[k]))[:_MOST_DIPS]:
            x = _sign_change(lambda x: program.at(x)[1], grid[k], grid[k + 1], 150)
            least = program.at(x)[0]
            touches = abs(least) * 2**100 < abs(values[k]).min(abs(values[k + 1]))
            found.append((x, 0 if touches else sign_of(least)))
    return sorted((x, sign) for x, sign in found if sign is not None)


def _grid_for(expr: sp.Expr, variable: sp.Symbol) -> list[arb]:
    """The places are the real parts of the roots of the polynomials in it."""
    places = set[float]()
    for part in expr.atoms(sp.Add):
        if part.free_symbols == {variable} and _is_written_out(part, variable):
            with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                places.update(np.roots(np.array(part.as_poly(variable).all_coeffs(), float)).real)
    named = sorted((x for x in places if 0 < abs(x) < math.inf), key=abs)[-_MOST_PLACES:]
    near = {x + step for x in named for step in _STEPS_FROM_A_PLACE}
    return sorted({*GRID, *map(arb, near)}) if near else GRID


def _is_written_out(part: sp.Expr, variable: sp.Symbol) -> bool:
    """Whether it is a sum of low powers of the variable, times numbers."""
    powers = (term.as_independent(variable, as_Add=False)[1] for term in part.args)
    return {*powers} <= {variable**k for k in range(5)}


def crossings(expr: sp.Expr, variable: sp.Symbol, most: int) -> list[Fraction] | None:
    """Where the sign changes: exactly at simple fractions, else to 256 bits. None if too often."""
    smooth = not expr.has(sp.Abs, sp.Max, sp.Min, sp.Piecewise)
    points = signs(expr, variable, dips=smooth)
    cells = [(a, b) for a, b in pairwise(points) if a[1] != b[1]]
    if len(cells) > 2 * most:
        return None
    program = Program([expr], variable)
    with precision(_BITS):
        roots = {
            _fraction(_sign_change(lambda x: program.at(x)[0], a[0], b[0], 256)) for a, b in cells
        }
    return sorted(roots)


def turns_past_grid(expr: sp.Expr, variable: sp.Symbol) -> bool:
    """Whether it or its slope is seen to end with another sign than it has where the grid ends."""
    x = sp.Dummy(positive=True)
    for each in (expr, expr.diff(variable)):
        with precision(128), suppress(NotImplementedError, ValueError, TypeError, sp.PoleError):
            if each.has(variable) and not each.has(sp.sin, sp.cos, sp.tan):
                at_end = sign_of(Program([each], variable).at(GRID[-1])[0])
                if at_end and at_end != sign_at_infinity(each.xreplace({variable: x}), x):
                    return True
    return False


def _sign_change(function: Callable[[arb], arb], low: arb, high: arb, bits: int) -> arb:
    """A point at which the sign that holds at `low` ends."""
    start = sign_of(function(low))
    if start != 0 and function(high).is_zero() and sign_of(function(high - 2.0**-100)) == start:
        return high
    return find_root(
        lambda x: sign_of(function(x)) != start,
        Bracket(low, high),
        adjust=to_bits(bits),
        steps=4 * _BITS + 2 * int(abs(log2_size(abs(low) + abs(high)))),
    ).low


def _fraction(x: arb) -> Fraction:
    exact = fraction(rational(x))
    simple = exact.limit_denominator(10**18)
    return simple if abs(simple - exact) * 2**240 <= abs(exact) + 1 else exact
