"""The coefficients and exponents of a series.

A constant is an exact rational or a `Symbolic`: a ball of about 1,200 digits together with the
recipe that made it. Arithmetic and signs use the ball; the formula is built only when shown. A sum
whose ball holds zero is taken to be zero, the one step that is not a proof (no algorithm is known
to decide whether an exp-log constant vanishes).

A parameter is a `Symbolic` whose ball is a sample value. It notes every sign that was asked of it,
so the caller learns for which other values the same computation, and so the same formula, is valid.

An angle stands for a phase that grows without bound, like u in sin(u). A constant that depends on
angles has a sign only if it has that sign at every angle. It is analytic in them, so if its value
at generic angles is its value at zero, as with sin(u)² + cos(u)², it does not depend on them. One
that keeps its angles therefore takes two different values, each of them for ever.
"""

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

import sympy
from flint import arb, fmpq, fmpz_mat

from asymptotics.numerics.precision import precision, to_mpf
from asymptotics.series.errors import ChangesSign, NotReal, Undecidable

BITS = 4096
ZERO, ONE = fmpq(0), fmpq(1)
_MEASURED_BITS = 320
_CANCELLED = 1e-10
"""A sum of measured constants that holds zero is zero if its radius is this share of a term."""
_VISIBLE = 100
"""A term below so many radii of its sum is lost in it."""
_ANGLE_BOXES = 4096
_LARGEST_EXACT_POWER = 64

Const: TypeAlias = "fmpq | Symbolic"
Decisions: TypeAlias = "dict[str, Symbolic]"


@dataclass(eq=False)
class Angle:
    """An unbounded phase. Everything built on it repeats after `turns` full turns."""

    turns: int = 1


@dataclass(frozen=True, eq=False)
class Symbolic:
    """A real constant that is not known to be rational."""

    value: arb
    build: Callable[..., sympy.Expr]
    compute: Callable[..., arb] | None = None
    operands: tuple[Const, ...] = ()
    decisions: "Decisions | None" = None
    angles: frozenset[Angle] = frozenset()
    measured: bool = False
    """Whether it comes of a number that is known to far fewer digits."""
    hides_detail: bool = False
    """Whether something finer than those digits may be part of it. Then it cancels nothing."""

    @cached_property
    def formula(self) -> sympy.Expr:
        return self.build(*map(_formula, self.operands))

    @cached_property
    def at_zero(self) -> Const:
        """The constant that this is when all its angles are zero."""
        if not self.angles or self.compute is None:
            return ZERO if self.angles else self
        operands = (c.at_zero if isinstance(c, Symbolic) else c for c in self.operands)
        return apply(self.build, self.compute, *operands)

    def at(self, angles: Mapping[Angle, arb], known: dict[int, arb]) -> arb:
        """An enclosure with the angles in these balls."""
        if not self.angles:
            return self.value
        if self.compute is None:
            return angles[next(iter(self.angles))]
        if id(self) not in known:
            values = (
                c.at(angles, known) if isinstance(c, Symbolic) else arb(c) for c in self.operands
            )
            known[id(self)] = self.compute(*values)
        return known[id(self)]

    def __add__(self, other: Const) -> Const:
        return self if is_zero(other) else apply(operator.add, operator.add, self, other)

    def __mul__(self, other: Const) -> Const:
        if isinstance(other, Symbolic) or other not in (0, 1):
            return apply(operator.mul, operator.mul, self, other)
        return self if other else ZERO

    def __neg__(self) -> Const:
        return self * -ONE

    def __sub__(self, other: Const) -> Const:
        if other is self:
            return ZERO
        return self if is_zero(other) else apply(operator.sub, operator.sub, self, other)

    def __rsub__(self, other: Const) -> Const:
        return -self + other

    def __truediv__(self, other: Const) -> Const:
        return self * (ONE / other)

    def __rtruediv__(self, other: Const) -> Const:
        sign(self)
        return apply(operator.truediv, operator.truediv, other, self)

    __radd__ = __add__
    __rmul__ = __mul__


def apply(build: Callable[..., Any], compute: Callable[..., arb], *operands: Const) -> Const:
    """A function of constants, given as its SymPy form and its ball form."""
    symbolic = [c for c in operands if isinstance(c, Symbolic)]
    rough = any(c.measured for c in symbolic)
    with precision(_MEASURED_BITS if rough else BITS):
        value = compute(*map(to_ball, operands))
    if not value.is_finite():
        raise Undecidable("a constant is too large or is not a real number")
    hides = any(c.hides_detail for c in symbolic)
    if rough and build in (operator.add, operator.sub):
        hides = hides or any(0 < abs(to_ball(c)) < value.rad() * _VISIBLE for c in operands)
    if value.contains(0):
        cancelled = rough and any(value.rad() < abs(to_ball(c)) * _CANCELLED for c in operands)
        cancelled = cancelled and not hides
        if value.rad() > 2.0**-1000 and not cancelled:
            raise Undecidable("a constant cannot be told from zero")
        return ZERO
    decisions = next((c.decisions for c in symbolic if c.decisions is not None), None)
    angles = frozenset().union(*(c.angles for c in symbolic))
    result = Symbolic(value, build, compute, operands, decisions, angles, rough, hides)
    # An oscillation can be cancelled only by another one.
    if sum(map(oscillates, operands)) > 1 and is_zero(result - result.at_zero):
        return apply(sympy.trigsimp, operator.pos, result.at_zero)
    return result


def to_ball(c: Const) -> arb:
    return c.value if isinstance(c, Symbolic) else arb(c)


def named(formula: sympy.Expr, value: arb, **dependence: Any) -> Symbolic:
    """A constant with no recipe: a parameter at its sample value, or an angle."""
    return Symbolic(value, lambda: formula, **dependence)


def measured(value: arb, hides_detail: bool = False) -> Symbolic:
    """A number that is known only as a ball, which does not hold zero."""
    shown = partial(sympy.Float, to_mpf(value), 20)
    return Symbolic(value, shown, measured=True, hides_detail=hides_detail)


def is_zero(c: Const) -> bool:
    return not isinstance(c, Symbolic) and not c


def oscillates(c: Const) -> bool:
    return isinstance(c, Symbolic) and bool(c.angles)


def sign(c: Const) -> int:
    """-1, 0 or 1. A sign that depends on parameters is noted in their `decisions`."""
    if not isinstance(c, Symbolic):
        return (c > 0) - (c < 0)
    if c.decisions is not None:
        c.decisions.setdefault(abs(c.value).str(12, radius=False), c)
    if c.angles:
        return _sign_at_all_angles(c)
    return 1 if c.value > 0 else -1


def _sign_at_all_angles(c: Symbolic) -> int:
    with precision(64):
        for boxes in (1, 64, _ANGLE_BOXES):
            values = [c.at(box, {}) for box in _cover(c.angles, boxes)]
            if all(v > 0 for v in values) or all(v < 0 for v in values):
                return 1 if values[0] > 0 else -1
            if any(v > 0 for v in values) and any(v < 0 for v in values):
                raise ChangesSign(f"{to_sympy(c)} changes sign for ever")
    raise Undecidable(f"{to_sympy(c)} cannot be bounded away from zero")


def _cover(angles: frozenset[Angle], boxes: int) -> Iterator[dict[Angle, arb]]:
    """About this many boxes that together hold every value of the angles."""
    cuts = round(boxes ** (1 / len(angles)))
    arcs = [[arb(2 * k + 1, 1) * arb.pi() * a.turns / cuts for k in range(cuts)] for a in angles]
    return (dict(zip(angles, box, strict=True)) for box in itertools.product(*arcs))


def rational_combination(c: Const, basis: Sequence[Const]) -> list[fmpq] | None:
    """Rationals r with c = Σ r·basis, if there are any: LLL proposes them, and the sum decides."""
    ratios = [ONE, *(b / c for b in basis)]
    with precision(BITS):
        scaled = [(to_ball(x) * 2 ** (BITS // 2)).mid().floor().unique_fmpz() for x in ratios]
    rows = [[int(j == k) for j in range(len(scaled))] + [x] for k, x in enumerate(scaled)]
    own, *others, _ = fmpz_mat(rows).lll().tolist()[0]
    if not own:
        return None
    weights = [fmpq(-m, own) for m in others]
    total = sum(map(operator.mul, ratios[1:], weights), ZERO)
    # A parameter's sample is rational, so there the relation must hold as a formula too.
    has_parameters = isinstance(total, Symbolic) and total.decisions is not None
    holds = to_sympy(total) == 1 if has_parameters else is_zero(total - ONE)
    return weights if holds else None


def exp(c: Const) -> Const:
    return ONE if is_zero(c) else apply(sympy.exp, arb.exp, c)


def log(c: Const) -> Const:
    if sign(c) <= 0:
        raise NotReal("it takes the logarithm of a negative number")
    return apply(sympy.log, arb.log, c)


def power(base: Const, exponent: Const) -> Const:
    """base**exponent for a base that is not zero."""
    whole = not isinstance(exponent, Symbolic) and exponent.q == 1
    if sign(base) < 0 and not whole:
        raise NotReal("it takes a fractional power of a negative number")
    if not isinstance(base, Symbolic):
        if base == 1:
            return ONE
        if whole and abs(exponent) <= _LARGEST_EXACT_POWER:  # type: ignore[arg-type]
            return base ** int(exponent.p)  # type: ignore[union-attr]
    return apply(operator.pow, operator.pow, base, exponent)


def _formula(c: Const) -> sympy.Expr:
    return c.formula if isinstance(c, Symbolic) else sympy.Rational(int(c.p), int(c.q))


def to_sympy(c: Const) -> sympy.Expr:
    """The constant as a formula, in the shortest of a few equal forms."""
    formula = _formula(c)
    if formula.is_Atom:
        return formula
    forms = [formula, sympy.expand(formula, power_exp=False, power_base=False)]
    if isinstance(c, Symbolic) and c.decisions is not None:
        forms = [sympy.factor(formula), *forms, *_denested(c)]
    return min(forms, key=sympy.count_ops)


def _denested(c: Symbolic) -> Iterator[sympy.Expr]:
    """Powers of powers multiplied out, if that is right at the sample, and so on its whole cell."""
    powers = c.formula.atoms(sympy.Pow, sympy.exp)
    if c.angles or all(p.exp.is_Integer for p in powers):
        return
    form = sympy.powdenest(sympy.expand_log(c.formula, force=True), force=True)
    form = sympy.powsimp(sympy.expand_power_base(form, force=True), combine="exp")
    value = (form / c.formula).xreplace(dict(_samples(c, set()))).evalf(30)
    if value.is_real and abs(value - 1) < 1e-20:
        yield form


def _samples(c: Const, seen: set[Symbolic]) -> Iterator[tuple[sympy.Expr, sympy.Float]]:
    if isinstance(c, Symbolic) and c not in seen:
        seen.add(c)
        if c.compute is None:
            yield c.formula, sympy.Float(c.value.str(40, radius=False), 40)
        for operand in c.operands:
            yield from _samples(operand, seen)
