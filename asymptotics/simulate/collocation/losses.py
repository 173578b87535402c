"""The loss at every step of gradient descent, where the step is too long for it to fall at once.

It can rise only at a real step. Across a stretch it falls, so its values on a grid bound its sum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats, precision
from asymptotics.problem.numeric.table import LossTable
from asymptotics.problem.training import LossHistory, Problem

RISE = 1e-11
"""A smaller change of log L, relative to its size, is within its error in float64."""
GRID = 1.05
"""The ratio between times across a stretch."""
LATEST = 1e15
"""The sums end here, where float64 still counts steps."""
EMPTY = LossHistory(np.zeros(1), np.zeros((2, 1)), 0, math.inf)


@dataclass(frozen=True)
class LossLog:
    """Its methods give None once the loss has left the range of float64."""

    problem: Problem
    table: LossTable | None
    """None if the objective gives the rows' losses by a formula."""
    history: LossHistory = EMPTY

    def after_steps(self, start: arb, thetas: Array) -> "LossLog | None":
        """`thetas` holds the iterate before each step, and the last."""
        if (logs := self._log_losses(thetas)) is None:
            return None
        losses = np.exp(logs)
        history = self._summed(float(start) + np.arange(len(losses)), losses[:-1], losses[:-1])
        if len(rises := np.flatnonzero(np.diff(logs) > RISE * (1 + np.abs(logs[1:])))):
            least = min(history.least_before_rise, float(losses[rises].min()))
            last = int((start + int(rises[-1]) + 1).unique_fmpz())
            history = history._replace(last_rise=last, least_before_rise=least)
        return replace(self, history=history)

    def after_stretch(
        self, start: arb, end: arb, path: Callable[[list[arb]], Array]
    ) -> "LossLog | None":
        if not start < LATEST:
            return self
        first, last = float(start), float(end.min(LATEST))
        count = 2 + int(math.log(last / max(first, 1)) / math.log(GRID))
        times = np.unique([first, *np.geomspace(max(first, 1), last, count).round()])
        if (logs := self._log_losses(path(list(map(arb, times))))) is None:
            return None
        losses = np.exp(logs)
        return replace(self, history=self._summed(times, losses[1:], losses[:-1]))

    def _log_losses(self, thetas: Array) -> Floats | None:
        try:
            logs = np.logaddexp.reduce(self._log_terms(floats(thetas)), axis=1)
        except InputError:
            return None
        return logs if np.isfinite(logs).all() else None

    def _log_terms(self, thetas: Floats) -> Floats:
        objective, margins = self.problem.objective, self.problem.dataset.matrix.margins(thetas)
        if self.table is not None:
            f, log_factors = self.table.values(objective.shifted(margins))
            return log_factors - objective.weighted(f)
        f, slope = objective.exponents(margins)
        own = objective.log_factors(margins)
        return (-np.log(slope) if own is None else own) - f

    def _summed(self, times: Array, lower: Floats, upper: Floats) -> LossHistory:
        history = self.history
        if not times[0] < LATEST:
            return history
        sums = history.sums[:, -1:] + np.cumsum(np.array([lower, upper]) * np.diff(times), axis=1)
        steps = np.append(history.steps, times[1:])
        return history._replace(steps=steps, sums=np.hstack([history.sums, sums]))


def loss_log(problem: Problem) -> LossLog | None:
    """For gradient descent on one layer with η ≥ 2/β, where the loss may rise."""
    if not problem.has_long_step:
        return None
    objective = problem.objective
    try:
        with precision(64):
            if objective.is_coupled or objective.tail.exponential_form():
                return LossLog(problem, None)
            return LossLog(
                problem, LossTable(problem.tail, objective.shifted(problem.start_margins))
            )
    except InputError:  # the loss is not bounded below
        return None
