"""Newton's method for one stretch's collocation equations.

At log t = 1e100 the weight exp(level − f(u)) of a row is meaningless until u is right to a hundred
digits, so Newton's method on θ alone would need a perfect guess. Here the log-weights z are
unknowns too, tied to θ by z = level − f(u), as in a primal-dual interior-point method. The weights
then stay sane while θ converges, and the last stretch's values are guess enough.
"""

from dataclasses import dataclass

import numpy as np

from asymptotics.problem.precision import Array, Floats
from asymptotics.simulate.descent.accuracy import Needs
from asymptotics.simulate.descent.arithmetic import floats
from asymptotics.simulate.descent.frame import Frame
from asymptotics.simulate.descent.linearised import Linearised
from asymptotics.simulate.descent.objective import Objective, Rows

MOST_ITERATIONS = 14
VANISHED = -1e5
"""A log-weight that is zero at any precision we use."""


@dataclass(frozen=True)
class Unknowns:
    """P and z, a row for each node."""

    velocity: Array
    log_weights: Array


@dataclass(frozen=True)
class Equations:
    objective: Objective
    rows: Rows
    pieces: Array | None
    """The piece of f that each row keeps throughout, or None for wherever its margin is."""
    frame: Frame
    needs: Needs

    def weights_at_nodes(self, start: Array, velocity: Array) -> Array:
        return start + self.frame.reach[:, None] * velocity

    def end(self, start: Array, unknowns: Unknowns) -> Array:
        return self.rows.number.exact(start + self.frame.ending @ unknowns.velocity)

    def solve(self, start: Array, guess: Unknowns) -> Unknowns | None:
        """The solution from θ₀ = `start`, or None if the iteration does not find it."""
        smallest, budget = np.inf, MOST_ITERATIONS
        while budget:
            system, residual, mismatch = self._linearise(start, guess)
            try:
                change, shift = system.solve(residual, mismatch, self.needs.stiff)
            except np.linalg.LinAlgError:
                return None
            old = floats(guess.log_weights)
            taken = _restrained(old, shift, self._threshold(system, old))
            guess = Unknowns(guess.velocity + change, guess.log_weights + taken)
            size = np.abs(floats(change)).max() / max(1, np.abs(floats(guess.velocity)).max())
            if not np.isfinite(size):
                return None
            if self._settled(size, np.maximum(old, old + taken), shift, taken):
                return guess
            budget -= not size < 1e-4 * smallest  # refining a hundred digits takes its time
            smallest = min(smallest, size)
        return None

    def _linearise(self, start: Array, guess: Unknowns) -> tuple[Linearised, Array, Array]:
        network, frame, number = self.objective.network, self.frame, self.rows.number
        shapes = self.weights_at_nodes(start, guess.velocity)
        margins = self.rows.margins(network.predictor(shapes))
        pieces = None if self.pieces is None else np.broadcast_to(self.pieces, margins.shape)
        f, slope = self.objective.tail.evaluate(margins, pieces)
        stride = frame.reach
        if network.depth > 1:
            shapes = shapes / frame.size[:, None]
            stride = stride * frame.size ** (network.depth - 1)
        weights = np.exp(guess.log_weights)
        pull = network.pull_back(shapes, self.rows.combine(weights))
        system = Linearised(
            network,
            self.rows,
            frame.rough_derivative,
            shapes,
            frame.strides,
            floats(weights),
            slope * stride[:, None],
        )
        residual = pull - number.matmul(frame.derivative, guess.velocity)
        return system, residual, frame.level[:, None] - f - guess.log_weights

    def _threshold(self, system: Linearised, log_weights: Floats) -> Floats:
        """The z above which a row holds its own margin, or would outweigh the others."""
        holding = -np.log(np.abs(floats(system.stiffness)) * self.rows.lengths**2)
        return np.minimum(holding, max(log_weights.max(), self.rows.telling) + 2)

    def _settled(self, size: float, log_weights: Floats, shift: Floats, taken: Floats) -> bool:
        """Whether the error left by a correction of this size, quadratic in it, is small enough."""
        if (shift - taken).max() > 0.1:
            return False
        shares = np.exp(log_weights - max(log_weights.max(), self.rows.telling))
        omitted = (shares * np.minimum(shift**2, 1)).max()
        rate = min(10 * (size + np.sqrt(omitted)) + self.needs.solver_noise, 1)
        return omitted <= 0.1 * self.needs.tolerance and size * rate <= self.needs.resolution


def _restrained(old: Floats, shift: Floats, threshold: Floats) -> Floats:
    """The change to make in z when the linearisation asks for `shift`.

    A row below its threshold is too light to hold its own margin, so z simply follows the margin.
    Above it the balance of forces sets the weight, and that is linear in exp(z), not in z. Circuit
    simulators restrain the voltage across a diode in the same way.
    """
    free = np.maximum(threshold - old, 0)
    rising = np.minimum(shift, free) + np.log1p(np.maximum(shift - free, 0))
    falling = np.where(free > 0, shift, np.minimum(np.log1p(np.maximum(shift, -0.9)), shift))
    return np.maximum(np.where(shift > 0, rising, falling), VANISHED - old)
