"""Collocation on the average of steps that keep a memory or use batches."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Floats, ball, precision
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.training import Checkpoint, Problem
from asymptotics.simulate.collocation import scatter
from asymptotics.simulate.collocation.frame import TimeSpan, is_indivisible
from asymptotics.simulate.collocation.solver import Collocation
from asymptotics.simulate.collocation.state import LocalAnalysis, System
from asymptotics.simulate.collocation.stretch import Attempt

STABLE_SHARE = 0.9
"""Of the longest stable step."""
STABLE_EPOCH = 0.5
"""With batches: the most that the flow time of an epoch may be, times the sharpness."""
ROOT_SHARE = 0.02
"""Of the lag of Adam's v, the part that shows in a step: √v/ε is below this."""

SHORT_AFTER = 4
"""Rejections in a row, before which the next try is kept long enough for the filters."""


class Sampling(NamedTuple):
    epoch: float
    """In steps."""
    order: str

    def bias(self, pull: scatter.Pull, h: float) -> Floats | float:
        """The relative error in each row's pull over a time h in log t, per epoch over t.

        It is the move of the row's margin within an epoch. In a fixed order all the others may push
        it one way. In a fresh one their pushes vary about a mean, which lacks the row's own.
        """
        if self.order == "cyclic":
            return pull.trace
        varying = pull.trace * math.sqrt(self.epoch * math.exp(-pull.log_t) / h)
        return np.minimum(1 + pull.curvatures * pull.rows.lengths**2 + varying, pull.trace)


class StepsNeeded(Exception):
    """From this time on the steps are not stable, so they do not follow their average."""

    def __init__(self, time: arb) -> None:
        self.time = time


class AveragedSteps(Collocation):
    """It cannot take a real step. Where a stretch is too short for the filters, or ends at a kink
    of the loss, their lag is counted as error."""

    _before_holds: tuple[LocalAnalysis, ...] = ()
    _most_chatter = math.inf

    def __init__(
        self,
        rule: Rule,
        problem: Problem,
        time: int,
        last: Checkpoint,
        sampling: Sampling | None,
        second_share: float = 1,
    ) -> None:
        """`second_share` of the memory of Adam's v counts towards the least length of a stretch."""
        pace, schedule, averages = rule.pace(problem), rule.schedule(problem), rule.averages
        self._longest_lag = max(averages.lags[0], second_share * averages.lags[1])

        def step(t: arb) -> arb:
            return (ball(pace) * (schedule.at(t) if schedule else 1)).mid()

        super().__init__(System(problem), time, last.theta, last.shadow, step)
        self._averages, self._sampling, self._mean_step = averages, sampling, step
        self._lag = averages.lags[0] + ROOT_SHARE * averages.lags[1]
        self._limit = STABLE_SHARE * averages.stable_below
        self._limit = min(self._limit, STABLE_EPOCH / sampling.epoch) if sampling else self._limit
        self._errors, self._kinks = np.zeros((scatter.SAMPLES, problem.dataset.d)), 0
        self._random, self._tried = np.random.default_rng(1), math.inf
        with precision(self._bits), np.errstate(all="ignore"):
            self._pull = self._pull_now()
            if sampling:
                self._errors = self._offsets(sampling)
            # The batches' v is not that of their mean, so all that it does to a step is error.
            root = last.monitors.get("root_over_eps", 0) if sampling else 0
            self._root = self._first_root = root
            self._first_gradient = self._gradient_size()

    def __copy__(self) -> "AveragedSteps":
        return super().__copy__()._with(_random=deepcopy(self._random))

    def is_stable(self) -> bool:
        with precision(self._bits), np.errstate(all="ignore"):
            return self._is_stable(self._local())

    def notes(self) -> list[str]:
        averaged = "From there the batches are replaced by their mean, and their noise is error."
        first, *others = super().notes()
        return [first, averaged, *others] if self._sampling and others else [first, *others]

    def _is_stable(self, local: LocalAnalysis) -> bool:
        return local.sharpness(self._mean_step(self._state.time) / self._limit) < 1

    def _hold(self) -> None:
        """A schedule that rises can make the steps unstable in a part that has come to rest."""
        if not all(map(self._is_stable, self._before_holds)):
            raise StepsNeeded(self._state.time)
        system, state, count = self._system, self._state, len(self._held)
        super()._hold()
        if len(self._held) > count:
            self._before_holds += (LocalAnalysis(system, self._clock, self._step, state),)

    def _worth_bridging(self, span: TimeSpan, local: LocalAnalysis) -> bool:
        if not self._is_stable(local):
            raise StepsNeeded(span.start)
        return True

    def _span(self, local: LocalAnalysis, end: arb, max_norm: float | None) -> TimeSpan:
        shortest = 2 * self._longest_lag * (self._control.stages + 1) ** 2
        time = local.state.time
        if (
            self._control.failures < SHORT_AFTER and not self._slides
        ):  # a rejection cuts by more than it needs
            steps = end - time if is_indivisible(end - time, shortest) else arb(shortest + 1)
            least = float(self._clock.across(time, steps))
            least = min(least, 0.9 * self._tried) if self._control.failures else least
            self._control.interval = max(self._control.interval, least)
        span = super()._span(local, end, max_norm)
        self._tried = float(span.interval)
        return replace(span, averages=self._averages, shortest=max(shortest, span.shortest))

    def _conclude(self, span: TimeSpan, attempt: Attempt) -> None:
        super()._conclude(span, attempt)
        if attempt.state is None:
            return
        before, self._pull, sampling = self._pull, self._pull_now(), self._sampling

        def relative(log_t: float, h: float) -> Floats | float:
            share: Floats | float = self._lag * math.exp(-log_t) * span.is_short
            if sampling:
                epoch = (sampling.epoch + self._lag) * math.exp(-log_t)
                share += epoch * sampling.bias(before._replace(log_t=log_t), h)
                share += math.sqrt(epoch / h) if sampling.order == "random" else 0
            return share

        self._errors = scatter.carried(self._errors, before, self._pull, relative, self._random)
        if self._first_root:
            root, fall = self._root, self._gradient_size() / self._first_gradient
            self._root = self._first_root * float(fall)
            self._errors = self._errors + scatter.sideways(
                before, self._pull, root, self._root, self._random
            )
        if self._log.kinks > self._kinks:
            share = self._lag * math.exp(-self._pull.log_t) * self._pull.trace
            self._errors = self._errors + share * scatter.offsets(
                self._pull, self._lag, self._random
            )
        self._kinks = self._log.kinks

    def _pull_now(self) -> scatter.Pull:
        local, time = self._local(), self._state.time
        number = local.rows.number
        sizes = np.exp(number.scalar((time * self._mean_step(time)).log()) - local.f)
        curvatures = np.maximum(floats(sizes * local.slope), 0)
        return scatter.Pull(float(time.log()), local.rows.rough, floats(sizes), curvatures)

    def _gradient_size(self) -> arb:
        time = self._state.time
        return arb(self._pull.force) / (time * self._mean_step(time))

    def _offsets(self, sampling: Sampling) -> np.ndarray:
        return scatter.offsets(self._pull, sampling.epoch + self._lag, self._random)

    def _checkpoint(self) -> Checkpoint:
        errors = self._errors + (self._offsets(self._sampling) if self._sampling else 0)
        return replace(super()._checkpoint(), scatter=errors if errors.any() else None)
