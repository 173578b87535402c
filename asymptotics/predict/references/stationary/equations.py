"""The KKT equations of a homogeneous model, and Newton's method for them.

With the margins q in units of a number near γ, and S the supports, they are

    θ = Σ αₙ∇qₙ(θ),        qₙ(θ) = 1 for n in S.

Then ‖θ‖ is near 1, p is α/Σα, and A is Σ αₙ∇²qₙ(θ). A symmetry of the model makes them singular,
and so do supports whose gradients depend on one another. So each step is the shortest that serves,
and the solution found is the one nearest to the guess.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from flint import arb, ctx

from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Balls, floats, length
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array, Floats, balls, midpoints
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.pieces import PieceRows
from asymptotics.problem.training import Problem

FLAT = 1e-8
"""An eigenvalue this near to 1 is taken to be 1, and a singular value this small to be 0."""
MOST_STEPS, MOST_SETBACKS = 30, 3
SOLVED = 1e-7
"""The step, in float64, after which the rest is left to refinement."""
LEAST_GAIN = 0.1
"""The factor by which each step of refinement must shrink the residual."""
SPARE_BITS = 64
"""Of the working precision, that a solution is not trusted to."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """θ and α are floats, or after refinement exact balls."""

    problem: Problem
    supports: Array
    unit: float
    """Of the margins."""
    theta: Array
    alpha: Array
    """After the supports' come the forces on the kinks that are held."""
    slopes: Floats | None = None
    """If the model has kinks: its piece, with a column for each point."""

    @classmethod
    def at(
        cls, problem: Problem, theta: Floats, weights: Floats, slopes: Floats | None = None
    ) -> "Candidate":
        """From a direction that separates the data, and each row's weight in the gradient."""
        theta, supports = theta / np.linalg.norm(theta), np.flatnonzero(weights > 0)
        alpha = weights[supports] / weights.sum() / float(problem.model.positive_degree)
        found = cls(problem, supports, float(problem.margins_at(theta).min()), theta, alpha, slopes)
        if slopes is None:
            return found
        return replace(found, alpha=with_forces(found.rows, theta, alpha, FLAT))

    @cached_property
    def rows(self) -> ModelRows:
        return self.rows_in(FLOAT64)

    @property
    def own_slopes(self) -> Floats:
        """Of the supports' points."""
        assert self.slopes is not None
        return self.slopes[:, np.unique(self.problem.dataset.owners[self.supports])]

    def rows_in(self, number: Arithmetic) -> ModelRows:
        problem = self.problem
        rows = ModelRows(problem.model, problem.dataset, number, self.supports)
        return rows if self.slopes is None else PieceRows.of(problem.piecewise, rows, self.slopes)

    def residuals(self, rows: ModelRows) -> tuple[Array, Array]:
        """Of the two equations."""
        theta, alpha = self.theta[None], self.alpha[None]
        pull = rows.descent(theta, alpha)[0] / self.unit - self.theta
        wanted = (np.arange(len(self.alpha)) < len(self.supports)).astype(int)
        return rows.number.exact(pull), rows.number.exact(
            wanted - rows.margins(theta)[0] / self.unit
        )


def with_forces(rows: ModelRows, theta: Floats, alpha: Floats, cutoff: float) -> Floats:
    """The supports' α, and then the forces that keep their pull from moving the held switches."""
    own, held = np.split(rows.gradients(theta[None])[0], [len(alpha)])
    return np.append(alpha, -np.linalg.lstsq(held.T, alpha @ own, cutoff)[0])


class Tangent:
    """The equations to first order. `modes` are the eigenvectors of A among the directions that
    keep the supports' margins, one to a row, with the `eigenvalues` in descending order."""

    def __init__(self, guess: Candidate, least_singular_value: float = FLAT) -> None:
        check_time()
        theta, alpha = floats(guess.theta)[None], floats(guess.alpha)[None]
        self.curvature = guess.rows.hessians(theta, alpha / guess.unit)[0]
        left, values, right = np.linalg.svd(guess.rows.gradients(theta)[0] / guess.unit)
        self.rank = rank = int((values > max(least_singular_value, 1e-13 * values[0])).sum())
        self._inverse, self.normals, free = (
            left[:, :rank] / values[:rank],
            right[:rank],
            right[rank:],
        )
        eigenvalues, vectors = np.linalg.eigh(free @ self.curvature @ free.T)
        self.eigenvalues, self.modes = eigenvalues[::-1], vectors.T[::-1] @ free

    def step(self, pull: Floats, shortfall: Floats, damping: float = 0) -> tuple[Floats, Floats]:
        """The changes of θ and α that take these residuals away."""
        move = shortfall @ self._inverse @ self.normals
        stiffness = np.where(np.abs(1 - self.eigenvalues) > FLAT, 1 - self.eigenvalues, 0)
        gains = stiffness / (stiffness**2 + damping**2 + (stiffness == 0))
        move += gains * (self.modes @ (pull - move + self.curvature @ move)) @ self.modes
        return move, self._inverse @ (self.normals @ (move - self.curvature @ move - pull))


def solved(guess: Candidate, reach: float) -> Candidate | None:
    """In float64, if that moves θ by less than `reach`.

    A gradient that is about to vanish in the limit must count as zero already, or α would be moved
    by much to no end. So the rank is judged against the residual.
    """
    first, least, setbacks = guess.theta, np.inf, 0
    rows = guess.rows
    for _ in range(MOST_STEPS):
        pull, shortfall = guess.residuals(rows)
        if not np.isfinite(size := float(np.linalg.norm(pull))):
            return None
        tangent = Tangent(guess, float(np.clip(size**0.5 / 10, FLAT, 1e-2)))
        move, change = tangent.step(pull, shortfall, min(size, 1e-2))
        guess = replace(guess, theta=guess.theta + move, alpha=guess.alpha + change)
        stride = float(np.linalg.norm(move))
        if stride < SOLVED and size < SOLVED:
            return guess if np.abs(shortfall).max() < SOLVED**0.5 else None
        setbacks, least = setbacks + (stride > least), min(least, stride)
        if setbacks > MOST_SETBACKS or not np.linalg.norm(guess.theta - first) < reach:
            return None
    return None


def refined(guess: Candidate, tangent: Tangent) -> Candidate | None:
    """To the current precision, with the residuals in balls and the steps in float64."""
    rows, last = guess.rows_in(Balls(ctx.prec)), arb(1)
    guess = replace(guess, theta=balls(guess.theta), alpha=balls(guess.alpha))
    while True:
        pull, shortfall = guess.residuals(rows)
        size = length(np.concatenate([pull, shortfall]))
        if size < arb(2) ** (SPARE_BITS // 2 - ctx.prec):
            return guess
        if not size < LEAST_GAIN * last:
            return None
        move, change = tangent.step(floats(pull / size), floats(shortfall / size))
        theta, alpha = guess.theta + balls(move) * size, guess.alpha + balls(change) * size
        guess, last = replace(guess, theta=midpoints(theta), alpha=midpoints(alpha)), size
