"""When a run changes from real steps to collocation.

Rules with momentum or batches first take real steps in a compiled float64 loop, beside a second run
with other rounding: at least 2,000, and 300 times the memory of their longest average. On costly
data a fifth of the memory of Adam's v serves, once √v is below ε/1000. Collocation takes over once
two tests a third apart in t find the steps stable. If they later stop being so, they are really
taken after all.

- Averages of the gradient are linear filters. On a polynomial a shift by one step is a matrix, so a
  filter only changes the matrix of the collocation equations.
- Batches are replaced by their mean. What that leaves out, noise or the bias of a fixed order, is
  carried along the linearised flow as 16 random samples of four standard deviations. Their size is
  added to the error of each figure that is reported. It dies in the supports' span, and stays
  outside it.
- Any other rule is replaced by what it becomes. Mirror descent is gradient flow in z, with w a
  function of z, and a preconditioner scales the flow. Each time that t has doubled, that flow is
  followed over the last half of the real steps. It takes over once it misses them by less than 1e-3
  of their move, or 3e-2 after a second of steps, and ten times the miss is added to the error.
- The penalty path is one implicit step from zero, which is collocation at a single node. It is
  solved afresh at each t, so no error adds up.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import Divisor, StepForm
from asymptotics.errors import InputError, SolverFailure
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import balls, decimal, midpoints, precision
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.training import MOST_STEPS, Checkpoint, Problem
from asymptotics.simulate.collocation.accuracy import FEW_DIGITS
from asymptotics.simulate.collocation.averaged import AveragedSteps, Sampling
from asymptotics.simulate.collocation.divisor import ByLoss, Factors, by_length, by_weight
from asymptotics.simulate.collocation.penalty import Continuation
from asymptotics.simulate.collocation.solver import Collocation
from asymptotics.simulate.collocation.state import System
from asymptotics.simulate.limits import DEFAULT_WORK, FLOAT_DIGITS, affordable_steps, step_cost

BRIDGED_FROM, BRIDGED_WORK = 10**6, 3e9
"""For the paper's rules, whose inequalities are checked at each real step. A run of few digits
takes only those that this much work pays for."""
MOST_EXCESS = 1e-3
"""The share of the loss that is not its tail's, from which normalized steps are skipped."""
NEAR = 4
"""A horizon within this factor of the real steps is reached by real steps."""
FIRST_CHATTER_TEST, CHATTER, MOST_CHATTER = 25_000, 1e-6, 1e-3
"""The length of a step over ‖θ‖, were no terms to cancel in it: that at which a model with kinks
skips ahead, and the most if more real steps cannot be afforded."""
UNSEPARATED_SHARE = 0.02
"""Of the steps that can be afforded: such a model must separate its data by then."""
UNKNOWN = 1e300
"""For a monitored sum that is no longer kept."""
LAGS, LEAST_STEPS = 300, 2000
"""The real steps are at least this many times the averages' memory, and at least this many."""
GROWTH = 4 / 3
"""Between two tests of stability. Both must pass, so that by the second no oscillation is left."""
ROOT_OVER_EPS = 0.02
"""Adam's √v/ε, below which Newton's method may leave its derivative out."""
SLIGHT_ROOT, SLIGHT_LAG = 1e-3, 0.2
"""Below this √v/ε, v moves a step so little that its memory counts for this share of its length."""
EPOCHS, SAMPLED_WORK, AFFORDABLE_WORK = 100, 1e9, 3e10
"""With batches a skip costs digits. The real steps are at least so many epochs and so much work,
and they go all the way to a horizon that takes no more than the last figure, about ten seconds."""


@dataclass
class HandOver:
    """This one never comes."""

    problem: Problem
    rule: Rule

    def at_start(self) -> Collocation | None:
        return None

    def next_try(self, t: float, log_horizon: arb) -> float | None:
        """The step at which to try, or None if the horizon is to be reached by real steps."""
        return None

    def attempt(self, t: float, real: Checkpoint) -> Collocation | None:
        """From the last real step."""
        return None

    def postpone(self, time: arb) -> None:
        """Collocation has found that the steps are not stable at this time."""

    def monitored(self, skipped: Checkpoint, t: float, real: Checkpoint) -> Checkpoint:
        return skipped

    def vouched(self, t: float, real: Checkpoint) -> Checkpoint:
        """A checkpoint of real steps, with any error that its shadow cannot show."""
        return real

    def notes(self, real: Checkpoint | None) -> list[str]:
        return []


class AtOnce(HandOver):
    """Gradient descent, its flow and the penalty path are collocation's own equations."""

    def at_start(self) -> Collocation:
        kind, start = Continuation if self.rule.penalised else Collocation, self.problem.start
        return kind(System(self.problem), 0, start, start, logs_losses=self.rule.discrete)


class AfterManySteps(HandOver):
    def __init__(self, problem: Problem, rule: Rule, form: StepForm) -> None:
        super().__init__(problem, rule)
        self.form, self._is_rough = form, problem.training.digits <= FEW_DIGITS
        paid = max(_rounded(BRIDGED_WORK / step_cost(problem, rule)), LEAST_STEPS)
        self._goal: float = min(BRIDGED_FROM, paid) if self._is_rough else BRIDGED_FROM

    def next_try(self, t: float, log_horizon: arb) -> float | None:
        if log_horizon > (latest := self.rule.last_log_t(self.problem)):
            raise InputError(f"the limit for this optimizer is log t = {latest}")
        schedule = self.rule.schedule(self.problem)
        settled = max(self.rule.reduction.settles_from, schedule.smooth_from if schedule else 0)
        goal = max(self._goal, math.ceil(min(2 * settled, MOST_STEPS)), t)
        if log_horizon < math.log(min(NEAR * goal, MOST_STEPS)):
            return None
        if goal > max(affordable_steps(self.problem, self.rule), t):
            raise SolverFailure(f"by step {t:,} the loss is not yet near its exponential tail")
        return goal

    def attempt(self, t: float, real: Checkpoint) -> Collocation | None:
        """Under an exponential tail, L is the rows' total weight over its slope, but for a share
        that falls exponentially. A run of many digits waits for that to be small, and that share
        of a unit of margin is added to its error."""
        problem, schedule, divisor = (
            self.problem,
            self.rule.schedule(self.problem),
            self.form.divisor,
        )
        slope, shadow, self._goal = problem.tail.final_slope or 1, real.shadow, 2 * t
        factors: Factors = by_length if divisor is Divisor.GRADIENT else by_weight
        has_excess = divisor is Divisor.LOSS and problem.tail.exponential_form() is None
        if has_excess and self._is_rough:
            factors = ByLoss(problem.objective)
        elif has_excess:
            with precision(128):
                least = problem.objective.shifted(problem.margins_at(floats(real.theta))).min()
                excess = abs(problem.tail.evaluate(balls([max(least, 1)]))[1][0] / slope - 1)
                excess = float(excess + problem.objective.is_coupled * arb(-least).exp())
                if not (least > 1 and excess < MOST_EXCESS):
                    return None
                shadow = midpoints(shadow + real.theta * (10 * excess / least))

        def step(t: arb) -> arb:
            factor = (schedule.at(t) if schedule else 1) * (slope if divisor is Divisor.LOSS else 1)
            return self.rule.step_length(problem) * factor

        system = System(problem, None if divisor is Divisor.NONE else step, factors)
        return Collocation(system, int(t), real.theta, shadow)

    def monitored(self, skipped: Checkpoint, t: float, real: Checkpoint) -> Checkpoint:
        """The extremes stay those of the real steps; the margin is the present one."""
        if "half_squares" not in real.monitors:
            return skipped
        direction = floats(skipped.theta / np.abs(skipped.theta).max())
        least = self.problem.dataset.matrix.margins(direction[None]).min()
        margin = float(least / np.linalg.norm(direction))
        now = {"margin": margin, "half_squares": UNKNOWN, "steps_checked": t}
        return replace(skipped, monitors={**real.monitors, **now})


class ToLongRun(HandOver):
    """To what the rule becomes. Its checkpoints are marked, since some laws hold only there."""

    def monitored(self, skipped: Checkpoint, t: float, real: Checkpoint) -> Checkpoint:
        return replace(skipped, monitors={**real.monitors, "skipped": 1})


class OnceSettled(ToLongRun):
    """When the averages have forgotten the start, and the steps are stable."""

    def __init__(self, problem: Problem, rule: Rule) -> None:
        super().__init__(problem, rule)
        training, cost, schedule = (
            problem.training,
            step_cost(problem, rule),
            rule.schedule(problem),
        )
        smooth_from = max(schedule.smooth_from if schedule else 0, rule.reduction.settles_from)
        # More digits mean stretches of more nodes, which must span more steps and less of t.
        longer = max(training.digits / FLOAT_DIGITS, 1) ** 3
        lags = rule.averages.lags
        early, late = (
            max(longer * max(LAGS * lag, LEAST_STEPS), 2 * smooth_from)
            for lag in (max(lags[0], SLIGHT_LAG * lags[1]), max(lags))
        )
        least = min(late, max(early, DEFAULT_WORK / cost))
        self._late_from = _rounded(late / GROWTH) if least < late else 0
        """Before this step, Adam's v must be slight."""
        self._sampling, self._affordable = None, 0.0
        if batch := rule.points_per_step:
            epoch = len(problem.dataset.integers) / batch
            self._sampling = Sampling(epoch, rule.settings["order"])
            least = max(least, EPOCHS * epoch, SAMPLED_WORK / cost)
            self._affordable = AFFORDABLE_WORK / cost
        self._next_test, self._was_stable = _rounded(least / GROWTH), False

    def next_try(self, t: float, log_horizon: arb) -> float | None:
        goal = max(self._next_test, _rounded(GROWTH * t))
        near = max(NEAR * self._next_test, self._affordable, goal + 1)
        if log_horizon < math.log(min(near, MOST_STEPS)):
            return None
        if self._next_test > MOST_STEPS:
            raise SolverFailure(
                f"{self.rule.name} cannot be skipped ahead within its limit of {MOST_STEPS:,} "
                "real steps; ask for an earlier horizon"
            )
        return goal

    def attempt(self, t: float, real: Checkpoint) -> Collocation | None:
        bridge, was_stable, is_early = None, self._was_stable, t < self._late_from
        if _root_over_eps(real) < (SLIGHT_ROOT if is_early else ROOT_OVER_EPS):
            parts = self.rule, self.problem, int(t), real, self._sampling
            bridge = AveragedSteps(*parts, SLIGHT_LAG if is_early else 1)
        self._was_stable = bridge is not None and bridge.is_stable()
        self._next_test = _rounded(GROWTH * t)
        return bridge if was_stable and self._was_stable else None

    def postpone(self, time: arb) -> None:
        self._next_test, self._was_stable = _rounded(float((2 * time).min(2 * MOST_STEPS))), False

    def notes(self, real: Checkpoint | None) -> list[str]:
        if real is None or (root := _root_over_eps(real)) < ROOT_OVER_EPS:
            return []
        return [
            f"Steps are skipped once √v/ε is below {ROOT_OVER_EPS}, and it is {root:.2g}. "
            "A larger --step or --eps gets there sooner."
        ]


class OnceSmall(HandOver):
    """For a model with kinks: when a step is too short to matter. The flow has no steps."""

    _obstacle = ""
    """Why it is no longer tried."""

    def at_start(self) -> Collocation | None:
        start = self.problem.start
        return None if self.rule.discrete else Collocation(System(self.problem), 0, start, start)

    def next_try(self, t: float, log_horizon: arb) -> float | None:
        if self._obstacle and log_horizon > math.log(MOST_STEPS):
            raise SolverFailure(self._obstacle)
        goal = max(2 * t, FIRST_CHATTER_TEST)
        return None if self._obstacle or log_horizon < math.log(NEAR * goal) else goal

    def attempt(self, t: float, real: Checkpoint) -> Collocation | None:
        problem, theta = self.problem, floats(real.theta)
        margins, most_steps = problem.margins_at(theta), affordable_steps(problem, self.rule)
        if not margins.min() > 0:
            if 2 * t > UNSEPARATED_SHARE * most_steps:
                self._obstacle = f"the model has not separated the data by step {t:,}"
            return None
        weights = np.abs(problem.objective.weights(margins[None])[0])
        pull = weights @ problem.rough_rows.lengths(theta) / np.linalg.norm(theta)
        chatter, is_last = float(problem.training.step or 0) * pull, 2 * t > most_steps
        if chatter < (MOST_CHATTER if is_last else CHATTER):
            errors = chatter * np.random.default_rng(0).normal(size=len(theta)) * theta
            return Collocation(System(problem), int(t), theta, floats(real.shadow) + errors)
        if is_last:
            self._obstacle = f"at step {t:,} the steps are still too long to skip"
        return None


def _root_over_eps(checkpoint: Checkpoint) -> float:
    return checkpoint.monitors.get("root_over_eps", 0)


def _rounded(steps: float) -> int:
    return round(float(decimal(steps, 2)))
