"""A factor on the step size, as a formula in the number t of steps taken so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.floats import run_floats
from asymptotics.formula.parser import formula_text
from asymptotics.formula.program import Program
from asymptotics.numerics.precision import Array, Floats, decimal, precision

STEPS = sympy.Symbol("t", real=True)
MOST_ROUNDINGS = 64
"""A value in float64 with a larger error bound is found again in balls."""

LATEST, CELL = 1e99, 1.1
"""A formula is examined up to this time, over spans with this ratio between their ends."""
SATURATED = 200
"""An argument past which exp, tanh and erf no longer turn."""

_compiled = lru_cache(maxsize=64)(compile_expr)


class PowerLaw(NamedTuple):
    """The factor ~ `coefficient`·t^(`power` − 1), so its sum grows like t^`power`."""

    coefficient: Fraction
    power: Fraction


@dataclass(frozen=True)
class StepSchedule:
    formula: sympy.Expr
    law: PowerLaw | None = None
    """None unless in the long run it is a smooth function that is equivalent to a power of t."""
    breaks: tuple[Fraction, ...] = ()
    pieces: tuple[sympy.Expr, ...] = ()
    """If it has breaks, the formulas before, between and after them."""

    @cached_property
    def smooth_from(self) -> float:
        """A time past its breaks, and past any bump or switch that its last formula can hold.

        Those need a sum whose terms nearly cancel, or a function such as exp or tanh whose
        argument is neither small nor large. Both are sought in balls, so none is missed.
        """
        last = (self.pieces or [self.formula])[-1]
        nodes = {x for x in sympy.preorder_traversal(last) if x.has(STEPS)}
        sums = [Program([x, *x.args], STEPS) for x in nodes if x.is_Add]
        inner = [x.args[0] for x in nodes if x.is_Function and not isinstance(x, sympy.log)]
        inner += [x.exp * sympy.log(x.base) for x in nodes if x.is_Pow and x.exp.has(STEPS)]
        arguments, end = Program(inner, STEPS), LATEST
        with precision(64):
            while end > 1 and _is_plain(arb(end / CELL).union(arb(end)), sums, arguments):
                end /= CELL
        return max(end, float(min(max(self.breaks, default=0), LATEST)))

    def __str__(self) -> str:
        return formula_text(self.formula)

    def __mul__(self, other: "StepSchedule") -> "StepSchedule":
        """`other` has a law and no breaks."""
        assert other.law is not None
        factor, power = other.law
        law = self.law and PowerLaw(self.law.coefficient * factor, self.law.power + power - 1)
        pieces = tuple(each * other.formula for each in self.pieces)
        return StepSchedule(self.formula * other.formula, law, self.breaks, pieces)

    def at(self, t: int | arb) -> arb:
        value = _compiled(self.formula, STEPS)(arb(t))
        if not value.is_finite():
            hint = "; t counts from 0, so write t+1" if t == 0 else ""
            raise InputError(f"--schedule has no finite value at t = {decimal(t, 6)}{hint}")
        if value < 0:
            raise InputError(f"--schedule is negative at t = {decimal(t, 6)}: {decimal(value, 3)}")
        return arb(0) if value.contains(0) else value

    def values(self, times: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values, errors = np.zeros((2, len(times)))
            for piece, chosen in self._pieces_at(times):
                ((values[chosen], errors[chosen]),) = run_floats(_program(piece), times[chosen])
            inaccurate = np.flatnonzero(~(errors < MOST_ROUNDINGS * values))
        with precision(96):
            values[inaccurate] = [float(self.at(arb(t))) for t in times[inaccurate]]
        return values

    def _pieces_at(self, times: Floats) -> list[tuple[sympy.Expr, Array]]:
        """A time on a break is in none of them."""
        edges = pairwise([-np.inf, *map(float, self.breaks), np.inf])
        inside = ((low < times) & (times < high) for low, high in edges)
        return list(zip(self.pieces or [self.formula], inside, strict=True))


def _is_plain(times: arb, sums: Sequence[Program], arguments: Program) -> bool:
    totals = (each.at(times) for each in sums)
    whole = all(abs(total) > max(abs(x).upper() for x in terms) / 8 for total, *terms in totals)
    return whole and all(abs(x) < 1 or abs(x) > SATURATED for x in arguments.at(times))


@lru_cache(maxsize=64)
def _program(formula: sympy.Expr) -> Program:
    return Program([formula], STEPS)


CONSTANT = PowerLaw(Fraction(1), Fraction(1))
INVERSE_ROOT = StepSchedule(1 / sympy.sqrt(STEPS + 1), PowerLaw(Fraction(1), Fraction(1, 2)))
