"""A rule's arrays as SymPy formulas for one of their entries, and a test of whether two are equal.

An array is a symbol of the class `ArrayEntry`, and any other symbol is one number. The few
operations that join entries and that a law can name are functions of such a formula.
"""

import random
from functools import lru_cache
from typing import Any

import sympy as sp

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import precision

POINTS, MOST_BITS = 4, 100_000
"""For a test of equality. A rule whose constants need more gets no law."""


class NoLaw(Exception):
    """Its text completes "no law is known, as ..."."""


class ArrayEntry(sp.Dummy):
    """One entry of an array."""


GRAD, SHIFTED = (
    ArrayEntry("grad", real=True, nonzero=True),
    ArrayEntry("shifted", real=True, nonzero=True),
)
"""∇L at w, and at a point whose distance from w does not vanish."""
LOSS, ETA = sp.Dummy("loss", positive=True), sp.Dummy("eta", positive=True)
SIZE = sp.Symbol("z", positive=True)
"""That of one entry, in a formula that is odd in it."""


def _parted(value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Into a factor that all entries share, and the rest."""
    return sp.factor_terms(value).as_independent(*value.atoms(ArrayEntry), as_Add=False)


class Total(sp.Function):
    """The sum of the entries."""

    is_real = True

    @classmethod
    def eval(cls, value: sp.Expr) -> sp.Expr | None:
        shared, rest = _parted(value)
        return None if shared == 1 else shared * cls(rest, evaluate=False)

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_nonnegative or None


class Polar(sp.Function):
    is_real = True

    @classmethod
    def eval(cls, value: sp.Expr) -> sp.Expr | None:
        shared, rest = _parted(value)
        return None if shared == 1 else sign(shared) * cls(rest, evaluate=False)


class Product(sp.Function):
    """Of a constant matrix and a vector."""

    is_real = True

    @classmethod
    def eval(cls, matrix: sp.Expr, value: sp.Expr) -> sp.Expr | None:
        shared, rest = _parted(value)
        return None if shared == 1 else shared * cls(matrix, rest, evaluate=False)


class Sign(sp.Function):
    is_real = True

    @classmethod
    def eval(cls, value: sp.Expr) -> sp.Expr | None:
        if not (tidied := sp.factor_terms(sp.expand_mul(value))).atoms(sp.Add):
            return tidied / sp.Abs(tidied)
        if value.is_Mul and any(x.is_positive for x in value.args):
            return cls(sp.Mul(*(x for x in value.args if not x.is_positive)))
        return -cls(-value) if value.could_extract_minus_sign() else None


OWN_FUNCTIONS = Total, Polar, Product


def sign(value: sp.Expr) -> sp.Expr:
    """Of a value that is not zero."""
    if value.is_nonnegative or value.is_nonpositive:
        return sp.S.One if value.is_nonnegative else sp.S.NegativeOne
    return Sign(value)


@lru_cache(maxsize=4096)
def is_zero(value: sp.Expr) -> bool:
    """Whether it is shown to be, for every value of its symbols.

    Each part that may change its form somewhere, as |w − 1e9| does, is taken for a symbol of its
    own. What is left is analytic while no symbol changes sign, so it is tried at a few points.
    """
    if value.is_Atom:
        return bool(value == 0)
    if value.is_polynomial() and not value.atoms(sp.Function):
        return bool(sp.expand(value) == 0)
    parts = value.atoms(sp.Function, sp.Max, sp.Min)
    parts = {x for x in parts if x.free_symbols or x.has(Sign, *OWN_FUNCTIONS)}
    own = (x for x in parts if not (isinstance(x, sp.Abs) and not x.args[0].atoms(sp.Add)))
    value = value.xreplace({x: sp.Dummy(positive=x.is_positive, real=True) for x in own})
    symbols, draw = sorted(value.free_symbols, key=sp.default_sort_key), random.Random(0)
    with precision(_bits(value)):
        for negatives in (0, 1, *[0.5] * POINTS):
            found = value_of(value.xreplace({x: _drawn(x, negatives, draw) for x in symbols}))
            if not (found.is_finite() and found.contains(0)):
                return False
    return True


def _bits(value: sp.Expr) -> int:
    """Enough for a product of all its constants to show beside 1."""
    constants = value.atoms(sp.Rational) | {x for x in value.atoms(sp.exp, sp.Pow) if x.is_number}
    with precision(64):
        total = sum(abs(float(abs(value_of(x)).log())) for x in constants if x != 0)
    if not (bits := 300 + 6 * total) < MOST_BITS:
        raise NoLaw("its constants are too far apart to compare its terms")
    return int(bits)


def _drawn(symbol: Any, negatives: float, draw: random.Random) -> sp.Expr:
    size = sp.Rational(draw.randrange(1000, 4000), 2003)
    return -size if draw.random() < negatives and not symbol.is_nonnegative else size


def constant_of(value: sp.Expr, *symbols: Any) -> sp.Expr | None:
    """The formula without these symbols, if it does not depend on them."""
    if not (present := [x for x in symbols if value.has(x)]):
        return value
    joined = {x: sp.Rational(7, 5) for x in value.atoms(*OWN_FUNCTIONS) if x.has(*present)}
    fixed = value.xreplace(joined).xreplace(dict.fromkeys(present, sp.S.One))
    return fixed if fixed.is_finite is not False and is_zero(value - fixed) else None
