"""One trajectory of gradient flow in float64, a step of SciPy's at a time.

Kinks are followed as in `collocation.sliding`. A step keeps its slopes, and ends early where
`Choices` finds that they stop being right.
"""

from typing import Any

import numpy as np

from asymptotics.errors import InputError, SolverFailure
from asymptotics.numerics.precision import Floats
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.pieces import HELD
from asymptotics.problem.sides import KinkSides
from asymptotics.problem.training import Problem
from asymptotics.simulate.collocation.choices import Choices, Tries

MOST_LSODA_STEPS = 600
"""Between two restarts. Begun at rest, LSODA misses the stiffness, and Radau takes over."""
NODES = np.array([0.1, 0.35, 0.65, 0.9, 1])
"""The shares of a step at which its switches are read."""
AT_REST = 0.1
"""In tolerances: the share of its terms below which a velocity is their rounding. Under a loss with
kinks nothing would keep that from adding up."""
SLACK = 1e-9
"""By which a held switch's slope may leave [0, 1]."""


class FloatFlow:
    def __init__(self, problem: Problem, rows: ModelRows, tolerance: float, least: Floats) -> None:
        """`least` is the absolute tolerance of each entry."""
        self._problem, self._tolerance, self._least = problem, tolerance, least
        self.t, self.theta = 0.0, problem.start.astype(float)
        self._is_new = np.ones(problem.switch_shape, bool)
        self.sides = KinkSides.at(problem, rows, self.theta, np.full(problem.switch_shape, np.nan))
        self.branched: float | None = None
        """The first t at which the flow was not unique."""
        self._solver: Any = None
        self._steps, self._is_stiff, self._tries = 0, False, Tries()
        self._tries.begin(self.sides.slopes)

    def restart(self, theta: Floats) -> None:
        self.theta, self._solver, self._steps = theta, None, 0

    def step(self, goal: float) -> None:
        from scipy.integrate import LSODA, Radau

        if (steps := self._steps + 1) > MOST_LSODA_STEPS and not self._is_stiff:
            self._is_stiff, self._solver = True, None
        method, self._steps = Radau if self._is_stiff else LSODA, steps
        solver = self._solver or method(
            self._velocity, self.t, self.theta, goal, rtol=self._tolerance, atol=self._least
        )
        solver.step()
        if solver.status == "failed":
            raise self._failure()
        if self.sides.slopes.size:
            return self._follow_kinks(solver)
        self.t, self.theta, self._solver = solver.t, solver.y, solver
        return None

    def _follow_kinks(self, solver: Any) -> None:
        path, interval = solver.dense_output(), solver.t - self.t
        choices = self._read(path(self.t + interval * NODES).T, interval)
        if self._tries.has_branched or choices.is_balanced(self.sides, self.theta, self._is_new):
            self.branched = self.t if self.branched is None else self.branched
        if (first := min(choices.times.min(), interval)) > choices.soon or first == interval:
            self.t = solver.t if first == interval else self.t + first
            self.theta, self._tries, self._is_new = path(self.t), Tries(), False & self._is_new
            self._tries.begin(self.sides.slopes)
        self._solver = solver
        if (due := choices.times <= first + choices.soon).any():
            if not self._tries.correct(choices, due):
                raise self._failure()
            self.sides = self.sides.with_slopes(self._tries.slopes)
            self.restart(self.theta)

    def _read(self, thetas: Floats, interval: float) -> Choices:
        sides, pulls = self.sides, np.array([self._motion(theta)[1] for theta in thetas])
        z, tolerance = sides.switches(np.vstack([self.theta, thetas])), self._tolerance
        return Choices(
            sides.slopes,
            NODES * interval,
            start=z[0],
            changes=z[1:] - z[0],
            noise=sides.sizes(z[0]) * 1e-15,
            rises=sides.rises(thetas, pulls),
            forces=sides.forces(pulls, np.zeros(len(pulls))),
            shares=np.ones(sides.slopes.shape[1]),
            tolerance=SLACK,
            soon=tolerance * (self.t + interval),
        )

    def _velocity(self, time: float, theta: Floats) -> Floats:
        velocity = self._motion(theta)[0]
        if np.isnan(velocity).any() and np.isfinite(theta).all():
            raise InputError(f"the loss has no gradient near t = {time:.6g}; give another start")
        return velocity

    def _motion(self, theta: Floats) -> tuple[Floats, Floats]:
        """The velocity; and the rows' weights, with the forces that keep the held switches
        still."""
        sides, objective = self.sides, self._problem.objective
        rows, count = sides.smooth, len(sides.rows.indices)
        margins = rows.margins(theta[None])[:, :count]
        pieces = sides.pieces(objective.point_loss.locate(objective.shifted(margins)))
        pulls = np.append(objective.weights(margins, pieces), np.zeros(len(rows.indices) - count))
        if len(on := sides.held_rows):  # from the slope ½, in case the forces are not unique
            pieces[:, on] += 1
            pulls[on] = (pulls[on] + objective.weights(margins, pieces)[0, on]) / 2
        velocity = rows.descent(theta[None], pulls[None])[0]
        if (sides.slopes == HELD).any() and np.isfinite(velocity).all():
            held = np.append(np.sort(on), np.arange(count, len(pulls)))
            gradients = rows.take(held).gradients(theta[None])[0]
            inverse = np.linalg.pinv(gradients, 1e-12)
            for _ in range(2):  # the second time takes out the rounding of the first
                forces = -velocity @ inverse
                pulls[held], velocity = pulls[held] + forces, velocity + forces @ gradients
        if objective.point_loss.kinks:
            terms = np.abs(pulls[:count]) @ sides.rows.lengths(theta)
            velocity *= np.linalg.norm(velocity) > AT_REST * self._tolerance * terms
        return velocity, pulls

    def _failure(self) -> SolverFailure:
        return SolverFailure(f"the flow could not be followed past t = {self.t:.6g}")
