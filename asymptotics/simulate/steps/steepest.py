"""Rules that step along the steepest direction of a norm. Numba accelerates them.

Let v = −∇L/L. Its dual norm is the `slope` γ_t, and u is the unit vector of the chosen norm with
u·v = γ_t. Counting t from 0, a step is

    m ← inertia(t)·(m + length·u)        w ← w + length·u + m
"""

from decimal import Decimal

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Array, ball
from asymptotics.problem.norms import L2, Norm
from asymptotics.problem.training import Horizon, Problem
from asymptotics.problem.traits import Divisor, StepForm
from asymptotics.simulate.base import Memory
from asymptotics.simulate.collocation.frame import Schedule
from asymptotics.simulate.iterate import Iterate, Real
from asymptotics.simulate.steps.driver import LONGEST_W, StepwiseRule
from asymptotics.simulate.steps.steppers import Stepper


def step_length(
    by_loss: bool,
    by_gradient: bool,
    decaying: bool,
    step: Real,
    t: Real,
    slope: Real,
    log_loss: Real,
) -> Real:
    """Numba compiles this and `inertia` too, so they use only arithmetic and NumPy's ufuncs."""
    if decaying:
        step = step / np.sqrt(t + 1)
    if by_gradient:
        return step
    return slope * (step if by_loss else step * np.exp(log_loss))


def inertia(momentum: bool, t: Real) -> Real:
    return t / (t + 1) if momentum else 0 * t


class SteepestRule(StepwiseRule):
    """Its `form` says all that it does, so the theorems' hypotheses are about the very steps."""

    horizon = Horizon(Decimal(10**6), max_norm=LONGEST_W)
    unit_rows = True

    def __init__(self, name: str, form: StepForm, norms: tuple[Norm, ...] = (L2,)) -> None:
        self.name, self.form, self.norms, self._momentum = name, form, norms, form.momentum
        self.uses_loss = form.divisor is Divisor.LOSS
        self._flags = self.uses_loss, form.divisor is Divisor.GRADIENT, form.decaying
        # With momentum ‖w‖ grows like t², so float64 sets an earlier limit than time does.
        self.most_steps = 10**7 if form.momentum else 10**8

    def step(self, at: Iterate, memory: Memory) -> Array:
        v, log_loss = at.gradient.normalized(self.uses_loss)
        slope, direction = at.problem.training.norm.steepest(v)
        move = direction * step_length(*self._flags, at.step, at.t, slope, log_loss)
        if not self._momentum:
            return at.theta + move
        memory["m"] = at.gradient.number.exact((memory.get("m", 0) + move) * inertia(True, at.t))
        return at.theta + move + memory["m"]

    def scheduled(self) -> "SteepestRule":
        """Its steps are then of no form that the paper covers."""
        limits = {name: getattr(StepwiseRule, name) for name in ("horizon", "most_steps")}
        return self.having(form=None, **limits)

    def stepper(self, problem: Problem) -> Stepper:
        if self.form is None or not problem.objective.is_built_in:
            return super().stepper(problem)
        from asymptotics.simulate.steps.compiled import CompiledStepper

        return CompiledStepper((*self._flags, self._momentum), problem)

    def is_plain_descent(self, problem: Problem) -> bool:
        fixed = not (any(self._flags) or self._momentum or self.form is None)
        return fixed and problem.training.norm is L2 and problem.tail.is_exponential

    def schedule(self, problem: Problem) -> Schedule | None:
        """Only under the exponential loss is −∇L/L a softmax average of the rows."""
        scheduled = (
            self.form and self.uses_loss and not (self._momentum or problem.dataset.nonseparable)
        )
        if not (scheduled and problem.training.norm is L2 and problem.tail.is_exponential):
            return None
        return lambda t: step_length(*self._flags, ball(problem.training.step), t, arb(1), arb(0))
