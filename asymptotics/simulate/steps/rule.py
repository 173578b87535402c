"""An update rule, as two scalar formulas that serve float64 and `arb` alike.

Let v = −∇L/L. Its dual norm is the `slope` γ_t, and u is the unit vector of the chosen norm with
u·v = γ_t. Counting t from 0, a step is

    m ← inertia(t)·(m + length·u)        w ← w + length·u + m

Numba compiles both formulas, so they may use arithmetic and NumPy's scalar functions only.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Floats
from asymptotics.problem.numeric.tail import NumericTail

Real: TypeAlias = Any
"""A float or an `arb`."""

NORMS = ("l2", "l1", "linf")


def no_inertia(t: Real) -> Real:
    return 0 * t


def unit_step(tail: NumericTail, dataset: Dataset, start: Floats) -> Fraction:
    return Fraction(1)


@dataclass(frozen=True)
class Rule:
    length: Callable[[Real, Real, Real, Real], Real]
    """Of (step, t, slope, log_loss)."""
    inertia: Callable[[Real], Real] = no_inertia
    default_step: Callable[[NumericTail, Dataset, Floats], Fraction] = unit_step
    divides_by_loss: bool = True
    """False if the step does not depend on the value of L, only on its gradient."""
    scheduled: bool = False
    """True if the length is the slope times a function of t, with no inertia: it can be bridged."""
