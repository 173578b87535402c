"""One form for heavy ball, Nesterov, SGD, Adam, sign descent and Muon. With d = −∇L of a batch,

    b ← β·b + gain·d,      u = b, or for Nesterov  u = gain·d + β·b,      w ← w + η·shape(u).

The gain is 1, or 1 − β if b is an average. Adam's shape also uses an average v of d².
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Array, ball
from asymptotics.problem.norms import LINF, SpectralNorm
from asymptotics.problem.training import Problem
from asymptotics.simulate.base import Memory
from asymptotics.simulate.iterate import Iterate, Real
from asymptotics.simulate.recipes.batches import UNIFORM, Batches, Batching


class Shape(IntEnum):
    PLAIN = 0
    SIGN = 1
    POLAR = 2
    NEWTON_SCHULZ = 3


@dataclass(frozen=True)
class Recipe:
    momentum: Fraction = Fraction(0)
    averaged: bool = False
    nesterov: bool = False
    second: Fraction | None = None
    """Adam's β₂."""
    eps: Fraction = Fraction(0)
    shape: Shape = Shape.PLAIN
    batch: int | None = None
    """None for all the points."""
    order: str = "shuffle"
    batching: Batching = UNIFORM
    eps_before_correction: bool = False
    """Whether Adam adds ε to √v, as Keras does, and not to √(v/(1 − β₂ᵗ))."""
    schedule_in_momentum: bool = False
    """Whether a schedule's factor is on the gradient that enters b, as in Keras, and not on b."""

    def batches(self, problem: Problem) -> Batches | None:
        return Batches(problem, self.batch, self.order, self.batching) if self.batch else None

    @property
    def is_linear(self) -> bool:
        """Whether a step is a sum of multiples of the gradients."""
        return self.shape is Shape.PLAIN and self.second is None

    @property
    def gain(self) -> Fraction:
        return 1 - self.momentum if self.averaged else Fraction(1)

    @property
    def lag(self) -> float:
        """The number of steps over which the longest average forgets."""
        return float(1 / (1 - max(self.momentum, self.second or 0)))

    def batch_factor(self, problem: Problem) -> Fraction:
        """On the batch's part of L. A mean is over the batch, and not over all the points."""
        dataset = problem.dataset
        mean = self.batch is not None and dataset.reading.mean
        return Fraction(len(dataset.integers), self.batch) if mean else Fraction(1)

    def step_factor(self, problem: Problem) -> Fraction | arb:
        """On η: Muon's √max(1, K/p)."""
        classes = classes_of(problem)
        tall = self.shape >= Shape.POLAR and classes**2 > problem.dataset.d
        return (arb(classes**2) / problem.dataset.d).sqrt() if tall else Fraction(1)

    def step(self, at: Iterate, memory: Memory) -> Array:
        number, t = at.gradient.number, int(float(at.t))

        def real(x: Fraction | arb) -> Real:
            return number.scalar(ball(x).mid())

        weights = np.exp(-at.gradient.exponents) * real(self.batch_factor(at.problem))
        if self.batch is not None:
            if "batches" not in memory:
                memory["batches"] = self.batches(at.problem)
            weights = weights * memory["batches"].row_factors(t)
        d = number.exact(at.gradient.combine(weights))
        step = at.step * real(self.step_factor(at.problem))
        if self.schedule_in_momentum:
            d, step = d * step, real(Fraction(1))
        beta, gain = real(self.momentum), real(self.gain)
        u = memory["b"] = number.exact(memory.get("b", 0) * beta + d * gain)
        u = u * beta + d * gain if self.nesterov else u
        if self.second is not None:
            v = memory.get("v", 0) * real(self.second) + d * d * real(1 - self.second)
            v = memory["v"] = number.exact(v)
            first, second = (real(1 - ball(x) ** (t + 1)) for x in (self.momentum, self.second))
            eps = real(self.eps) / np.sqrt(second) if self.eps_before_correction else real(self.eps)
            root = np.sqrt(v / second) + eps
            u = u / first / np.where(root == 0, 1, root)
        return at.theta + self._shaped(u, at.problem) * step

    def _shaped(self, u: Array, problem: Problem) -> Array:
        if self.shape is Shape.PLAIN:
            return u
        if self.shape is Shape.SIGN:
            return LINF.steepest(u)[1]
        from asymptotics.simulate.steps.spectral import newton_schulz

        norm, least = SpectralNorm(classes_of(problem)), max(float(self.eps), math.ulp(0))
        if self.shape is Shape.POLAR:
            return norm.steepest(u)[1]
        sizes = np.maximum(np.linalg.norm(u, axis=1, keepdims=True), least)
        return norm.mapped(u / sizes, newton_schulz)


def classes_of(problem: Problem) -> int:
    """The rows of w as a matrix."""
    return problem.dataset.pairs.classes if problem.dataset.pairs else 1
