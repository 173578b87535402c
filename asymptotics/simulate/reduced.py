"""When a rule's steps have come near enough to what they tend to, so that they can be skipped.

The formula says what they tend to, and the steps themselves must bear that out: the flow is
followed over the last half of the real steps, and must end where they did.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb

from asymptotics.catalogue.long_run import MirrorFlow, Resting
from asymptotics.errors import DivergenceError, InputError, SolverFailure
from asymptotics.numerics.arithmetic import FLOAT64, floats
from asymptotics.numerics.precision import Floats
from asymptotics.problem.gradient import Evaluator
from asymptotics.problem.rules.reduction.entries import SIZE
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.rules.stability import FINAL, is_unstable
from asymptotics.problem.training import MOST_STEPS, Checkpoint, Horizon, Problem
from asymptotics.simulate.collocation.reduced import AtRest, ReducedFlow
from asymptotics.simulate.collocation.solver import Collocation
from asymptotics.simulate.handover import AFFORDABLE_WORK, LAGS, LEAST_STEPS, NEAR, ToLongRun
from asymptotics.simulate.limits import affordable_steps, step_cost

LEAST_WORK = 3e8
"""Of the real steps: about a tenth of a second. The error of a skip falls like 1/t."""
MISS, MOST_MISS = 1e-3, 3e-2
"""By which the flow may miss the steps, over their move; and that after a second of them."""
SAFETY = 10
"""The error of all later doublings of t, over the last one's, if it falls at least like
t^(−1/4)."""
SMALL = 0.02
"""The gradient, over the size below which the rule's first terms lead."""
TRIAL_DIGITS = 8
DRIFT, DRIFT_SAFETY, LEAST_DRIFT = 1e-5, 2, 1e-14
"""The error of a preconditioner's limit: as it should be, over its last change, and by rounding."""
STILL, STALLED, BALANCED = 1e-12, 1e-9, 1e-8
"""At rest: the move of w over a doubling of t; the same once rounding keeps it from falling; and
the gradient of its penalised loss. Each is over the size of its terms."""
ROUNDED = 1e-11
"""That gradient, where what is left of it may be rounding."""


class ByDoubling(ToLongRun):
    """It looks at the steps each time that t has doubled."""

    def __init__(self, problem: Problem, rule: Rule) -> None:
        super().__init__(problem, rule)
        schedule, cost = rule.schedule(problem), step_cost(problem, rule)
        settled = max(rule.reduction.settles_from, schedule.smooth_from if schedule else 0)
        first = max(LAGS * max(rule.averages.lags), LEAST_STEPS, LEAST_WORK / cost, 2 * settled)
        self._goal, self._near = math.ceil(min(first, MOST_STEPS) / 2), AFFORDABLE_WORK / cost
        self._most = max(affordable_steps(problem, rule), min(4 * self._goal, MOST_STEPS // 10))
        self._before: tuple[int, Checkpoint] | None = None
        self._obstacle = "its step changes too late"

    def next_try(self, t: float, log_horizon: arb) -> float | None:
        is_spent = self._goal > self._most
        near = MOST_STEPS if is_spent else min(max(self._near, 2 * NEAR * self._goal), MOST_STEPS)
        if log_horizon < math.log(near):
            return None
        if not is_spent:
            return max(self._goal, t)
        raise SolverFailure(f"steps cannot be skipped, since by step {t:,} {self._obstacle}")

    def attempt(self, t: float, real: Checkpoint) -> Collocation | None:
        before, self._before, self._goal = self._before, (int(t), real), 2 * int(t)
        with np.errstate(all="ignore"):
            return self._compared(*before, int(t), real) if before else None

    def _compared(self, then: int, old: Checkpoint, t: int, new: Checkpoint) -> Collocation | None:
        raise NotImplementedError

    def _gradient(self, real: Checkpoint) -> Floats:
        return Evaluator(self.problem, FLOAT64).at(floats(real.theta)[None]).gradient[0]


class OnceReduced(ByDoubling):
    _limit: Floats | None = None
    """Of the preconditioner, as it was last extrapolated. What it has left to go falls like 1/t."""

    def _compared(self, then: int, old: Checkpoint, t: int, new: Checkpoint) -> Collocation | None:
        is_costly = self._goal > min(self._most, self._near / 5)
        allowed = MOST_MISS if is_costly else MISS
        if isinstance(flow := self.rule.long_run, MirrorFlow) and flow.preconditioner:
            self._obstacle = "its preconditioner has not come to rest, or is not positive"
            if old.preconditioner is None or new.preconditioner is None:
                return None
            before, self._limit = self._limit, 2 * new.preconditioner - old.preconditioner
            drift = DRIFT_SAFETY * _spread(before, self._limit) + LEAST_DRIFT
            if before is None or not drift < (MOST_MISS if is_costly else DRIFT):
                return None
            new = replace(
                new, preconditioner=self._limit, drift=drift * self.rule.is_preconditioned
            )
        problem, theta, below = self.problem, floats(new.theta), self.rule.reduction.log_below
        self._obstacle = "an entry of w is at 0, where it takes no step"
        if self.rule.holds_a_zero(theta):
            return None
        self._obstacle = "the data is not separated"
        if not problem.margins_at(theta).min() > 0:
            return None
        earlier, now = (float(np.log(np.abs(self._gradient(x)).max())) for x in (old, new))
        if (excess := now - below - math.log(SMALL)) > 0:
            self._obstacle = f"the gradient is not yet below {SMALL * math.exp(below):.1g}"
            if 0.6 < earlier - now < 0.9 and excess > math.log(self._most / t) + 2:
                self._goal = 2 * self._most  # it falls like 1/t, so it will not get there
            return None
        self._obstacle = "they have not come near to their flow"
        if not (problem.model.is_linear or (problem.ties.applied(theta[None]) == theta).all()):
            return None
        if (end := self._trial(then, replace(old, preconditioner=new.preconditioner), t)) is None:
            return None
        miss = end - theta
        if not math.hypot(*miss) < allowed * math.dist(theta, floats(old.theta)):
            return None
        spread = np.abs(theta) / np.linalg.norm(theta) * np.linalg.norm(miss)
        fading = self.rule.reduction.fading * self.rule.time_power(problem)
        errors = SAFETY / min(4 * float(fading), 1) * miss + spread * np.random.default_rng(
            0
        ).normal(size=len(miss))
        return ReducedFlow(self.rule, problem, t, replace(new, shadow=floats(new.shadow) + errors))

    def _trial(self, then: int, start: Checkpoint, t: int) -> Floats | None:
        digits = min(self.problem.training.digits, TRIAL_DIGITS)
        with suppress(SolverFailure, DivergenceError, InputError, np.linalg.LinAlgError):
            flow = ReducedFlow(self.rule, self.problem.trained_with(digits=digits), then, start)
            *_, end = filter(None, flow.advance(Horizon(Decimal(t))))
            return floats(end.theta)
        return None


class OnceAtRest(ByDoubling):
    _moved, _was_at_rest, _is_lost = math.inf, False, False

    def vouched(self, t: float, real: Checkpoint) -> Checkpoint:
        """Exact steps leave an unstable point at a time that rounding has hidden. They settle only
        well after a falling schedule has made it stable."""
        is_final = self._was_at_rest and self.problem.training.schedule is None
        self._was_at_rest = self._was_at_rest or self._is_balanced(real, ROUNDED)
        if self._was_at_rest and not is_final:
            self._is_lost = is_unstable(self.rule, self.problem, floats(real.theta), int(t) // 4)
        return replace(real, shadow=-real.theta) if self._is_lost else real

    def notes(self, real: Checkpoint | None) -> list[str]:
        lost = "No digit is known, since w came within rounding of a point that repels its steps."
        return [lost] if self._is_lost else []

    @cached_property
    def _penalty_slope(self) -> Callable[[Floats], Floats]:
        resting = self.rule.long_run
        assert isinstance(resting, Resting)
        return sp.lambdify(SIZE, resting.penalty_slope)

    def _is_balanced(self, real: Checkpoint, share: float) -> bool:
        theta = floats(real.theta)
        with np.errstate(all="ignore"):
            pull = np.sign(theta) * self._penalty_slope(np.abs(theta))
            return bool(np.linalg.norm(self._gradient(real) + pull) <= share * np.linalg.norm(pull))

    def _compared(self, then: int, old: Checkpoint, t: int, new: Checkpoint) -> Collocation | None:
        self._obstacle, theta = "w has not come to rest", floats(new.theta)
        move = theta - floats(old.theta)
        size, apart = np.linalg.norm(theta), np.linalg.norm(floats(new.shadow) - theta)
        before, self._moved = self._moved, max(math.hypot(*move), float(apart) / 100)
        if not self._moved <= (STALLED if self._moved > before / 2 else STILL) * size:
            return None
        if not self._is_balanced(new, BALANCED):
            return None
        times = (t, FINAL) if self.problem.training.schedule else (t,)
        if any(is_unstable(self.rule, self.problem, theta, x) for x in times):
            return None
        return AtRest(self.problem, t, replace(new, shadow=floats(new.shadow) + SAFETY * move))


def _spread(old: Floats | None, new: Floats | None) -> float:
    """Of the ratios of two preconditioners' entries. A factor on all of them changes no limit."""
    if old is None or new is None:
        return 0
    ratios = np.nan_to_num(new / old, nan=1) if new.ndim == 1 else np.ones(1)
    return float(np.ptp(ratios))
