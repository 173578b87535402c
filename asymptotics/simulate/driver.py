"""A run of any rule on any problem: real steps, and then collocation where the rule allows it.

Real steps are taken in float64. If more digits are asked for they are repeated in balls, for as
long as that is affordable; if mpmath was asked for, they always are.

A run of normalized steps that is short (about 1e5 steps on two points, 2e4 on iris) is repeated in
high precision if more than 12 digits are asked for. Other losses are interpolated, with ℓ known to
12 digits, so under them only `ngd-unit` and `steepest`, which do not divide by L, get that repeat.

One algorithm runs on three number types. By default, float64 serves while the digits asked, plus
those that the stiffness f′·|x|·|w| takes, fit in it. After that the run moves to FLINT's
arbitrary-precision numbers, with as many bits as each stretch needs.

With `--arithmetic mpmath`:

- In mpmath: w, the margins, the loss's formula, the gradient, each real step, and the equations of
  each stretch. The context is our own, so `mpmath.mp` is neither read nor changed. A formula that
  can cancel is evaluated at rising precisions until two agree.
- As by default: the clock and the collocation coefficients come from FLINT, and so does the split
  of w when a part is held. Newton's corrections use a float64 Jacobian where that converges. The
  gap and the angle are measured from w in FLINT.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import MirrorFlow, NewtonSteps, Resting
from asymptotics.errors import DivergenceError, SolverFailure
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.numerics.arithmetic import FLOAT64, Balls
from asymptotics.numerics.copying import Copyable
from asymptotics.numerics.precision import BITS_PER_DIGIT, Floats, decimal, precision
from asymptotics.problem.rules.given import OWN
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.training import Checkpoint, Horizon, Problem
from asymptotics.simulate import limits
from asymptotics.simulate.collocation.averaged import StepsNeeded
from asymptotics.simulate.handover import AfterManySteps, AtOnce, HandOver, OnceSettled, OnceSmall
from asymptotics.simulate.reduced import OnceAtRest, OnceReduced
from asymptotics.simulate.shadow import enlarged, with_uncertain_zeros
from asymptotics.simulate.steps.integrator import Integrator
from asymptotics.simulate.steps.interpreted import ArrayStepper, InterpretedStepper
from asymptotics.simulate.steps.newton import NewtonStepper
from asymptotics.simulate.steps.stepper import Stepper

PER_DECADE = 8
GUARD_BITS = 96
BUDGET = 3e6
"""For the repeat in balls, in the units of `cost_in_balls`."""

LEAST_SHARE = 1e-24


class Simulation(Copyable):
    """It can be continued. `problem` has its step, and `rule` is `on` it. Unless the rule is an
    untraced function, a copy goes on independently. Without `skip`, every step is taken."""

    _changed_in_place = ("_handover", "_stepper", "_repeat", "_bridge")

    def __init__(self, problem: Problem, rule: Rule, skip: bool = True) -> None:
        self._problem, self._rule = problem, rule
        self.limit = limits.farthest_horizon(problem, rule)
        self._handover = handover_for(problem, rule) if skip else HandOver(problem, rule)
        self._stepper: Stepper | None = None
        self._repeat: ArrayStepper | None = None
        self._bridge = self._handover.at_start()
        self._real: Checkpoint | None = None
        self._failure: SolverFailure | None = None
        self._t: float = 0
        self._shown = arb.neg_inf()

    @property
    def can_be_copied(self) -> bool:
        return self._rule.update is None or self._rule.update.function is None

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        """Go on to exactly the horizon, giving checkpoints on the way; the last is at the horizon.

        `None` is given at least every second or so, so that the caller may stop. Skipped steps
        that turn out to be unstable are taken after all, from the last real one. So are those of a
        model on which collocation fails, if they are few enough.
        """
        if self._failure and not self._can_step_to(horizon):
            raise self._failure
        while True:
            try:
                for checkpoint in self._move(horizon):
                    checkpoint = checkpoint and with_uncertain_zeros(checkpoint, self._problem)
                    is_new = checkpoint is not None and checkpoint.log_t.mid() > self._shown
                    if checkpoint is not None and is_new:
                        self._shown = checkpoint.log_t.mid()
                    yield checkpoint if is_new else None
                if not is_new:  # the horizon is where it stood already
                    yield checkpoint
                return
            except StepsNeeded as needed:
                self._bridge = None
                self._handover.postpone(needed.time)
            except SolverFailure as failure:
                if self._bridge is None or not self._can_step_to(horizon):
                    raise
                self._bridge, self._failure = None, failure

    def notes(self) -> list[str]:
        """How the work was done so far, in sentences for the report."""
        notes, update = [], self._rule.update
        if update is not None and update.untraced_because:
            notes.append(f"The rule was called at every step, since {update.untraced_because}.")
        elif self._rule.function is not None:
            notes.append("The rule was traced into a formula.")
        if self._stepper is not None:
            notes += self._leader.notes()
        if self._repeat is not None:
            library = "" if self._problem.training.allows_floats else " in mpmath"
            notes.append(
                f"The iterates shown were found{library} with {self._repeat.number.bits} bits."
            )
        notes += self._bridge.notes() if self._bridge else []
        return notes + self._handover.notes(self._real)

    def _can_step_to(self, horizon: Horizon) -> bool:
        with precision(64):
            is_near = horizon.log_t() < math.log(
                limits.affordable_steps(self._problem, self._rule) + 1
            )
        return is_near and not self._problem.model.is_linear

    def _move(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        with precision(64):
            log_t = horizon.log_t()
        goal = self._handover.next_try(self._t, log_t)
        while self._bridge is None:
            if goal is None:
                end = limits.last_time(horizon, self._rule)
                yield from self._take_steps(end, horizon.max_norm or math.inf)
                return
            if goal > self._t:
                yield from self._take_steps(goal, math.inf)
            assert self._real is not None
            self._bridge = self._handover.attempt(self._t, self._real)
            goal = self._handover.next_try(self._t, log_t)
        for skipped in self._bridge.advance(horizon):
            if skipped is not None and self._real is not None:
                skipped = self._handover.monitored(skipped, self._t, self._real)
            yield skipped

    def _take_steps(self, end: float, max_norm: float) -> Iterator[Checkpoint | None]:
        if self._stepper is None:
            self._stepper, self._repeat = _steppers(self._problem, self._rule)
        is_too_long = end * limits.cost_in_balls(self._problem) > BUDGET
        if is_too_long and self._problem.training.allows_floats:
            self._repeat = None
        for goal in _stops(self._t, end):
            leader, going = self._leader, True
            while going and leader.t < goal:
                leader.advance(goal, min(max_norm, limits.LARGEST_THETA))
                going = self._size(leader) < max_norm
                yield None
            while self._repeat is not None and self._repeat.t < leader.t:
                self._repeat.advance(leader.t, limits.LARGEST_THETA)
                self._size(self._repeat)
                yield None
            self._t, self._real = leader.t, self._handover.vouched(leader.t, self._checkpoint())
            yield self._real
            if not going:
                return

    @property
    def _leader(self) -> Stepper:
        """Interpreted steps in float64 would add nothing to a repeat, so they wait for its end."""
        assert self._stepper is not None
        waits = isinstance(self._stepper, ArrayStepper) and self._repeat is not None
        return self._repeat if waits and self._repeat else self._stepper

    def _size(self, stepper: Stepper) -> float:
        if not (size := stepper.size()) < limits.LARGEST_THETA:
            raise divergence(self._problem, self._rule, stepper.t)
        return size

    def _checkpoint(self) -> Checkpoint:
        with precision(self._problem.training.digits * BITS_PER_DIGIT + 192):
            theta, shadow, bits = (self._repeat or self._leader).state()
            found = Checkpoint(arb(self._leader.t).log(), theta, enlarged(theta, shadow), bits)
            found = replace(
                found.exact(), monitors=self._leader.monitors(), sides=self._leader.sides()
            )
        return replace(found, preconditioner=self._preconditioner())

    def _preconditioner(self) -> Floats | None:
        """An entry that has had no gradient may have none, and gets the largest of the others.
        None if one is not positive, or is lost beside the others."""
        if not isinstance(flow := self._rule.long_run, MirrorFlow) or flow.preconditioner is None:
            return None
        memory, size = self._leader.memory(), self._problem.model.size
        with np.errstate(all="ignore"):
            interpreter = Interpreter([flow.preconditioner], [*memory], FLOAT64)
            (found,) = interpreter(*(x[None] for x in memory.values()))
        found = found[0] if flow.is_matrix else np.resize(found, size)
        found = np.where(np.isfinite(found), found, found.max(where=np.isfinite(found), initial=1))
        return found if flow.is_matrix or found.min() > LEAST_SHARE * found.max() else None


def handover_for(problem: Problem, rule: Rule) -> HandOver:
    if rule.is_reduced(problem):
        return OnceReduced(problem, rule)
    if isinstance(rule.long_run, Resting):
        return OnceAtRest(problem, rule)
    if rule.is_the_flow or rule.penalised:
        return (OnceSmall if problem.model.has_kinks else AtOnce)(problem, rule)
    if rule.follows_flow:
        return OnceSettled(problem, rule)
    form = rule.collocated_form(problem)
    return HandOver(problem, rule) if form is None else AfterManySteps(problem, rule, form)


def divergence(problem: Problem, rule: Rule, t: float) -> DivergenceError:
    if not rule.discrete:
        return DivergenceError(f"the flow blows up near t = {t:.6g}")
    step = decimal(problem.training.step, 6)
    if rule.name == OWN or not problem.model.is_product:
        remedy = "check for a root or a division that fails"
        remedy += ", as one by a gradient that underflows" if rule.function else ""
        return DivergenceError(
            f"the weights are nan or past 1e150 after step {t:,}; "
            f"{remedy}, or lower --step from {step}"
        )
    return DivergenceError(f"{rule.name} diverges with step {step}, by t = {t:,}; lower --step")


def _steppers(problem: Problem, rule: Rule) -> tuple[Stepper, ArrayStepper | None]:
    """That which is quickest, and a repeat if more digits are wanted."""
    if isinstance(rule.long_run, NewtonSteps):
        return NewtonStepper(problem), None
    if not rule.discrete:
        return Integrator(problem), None
    training, objective, repeat = problem.training, problem.objective, None
    wanted = training.digits > limits.FLOAT_DIGITS or not training.allows_floats
    if wanted and limits.steps_precisely(problem, rule):
        number = training.number(round(training.digits * BITS_PER_DIGIT) + GUARD_BITS)
        repeat = InterpretedStepper(problem, rule, number)
    if not objective.is_built_in:  # under a tail the gradient may underflow
        quickest = Balls(128) if objective.has_tail else FLOAT64
        return InterpretedStepper(problem, rule, quickest), repeat
    from asymptotics.simulate.steps.compiled import CompiledStepper

    return CompiledStepper(problem, rule), repeat


def _stops(start: float, end: float) -> list[float]:
    """Evenly spaced in log t, with none crowding the last."""
    count = math.ceil(PER_DECADE * math.log10(end))
    grid = {round(10 ** (k / PER_DECADE)) for k in range(count)}
    return [*sorted(t for t in grid if start < t <= 0.85 * end), end]
