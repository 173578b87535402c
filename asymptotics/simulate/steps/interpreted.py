"""Steps in NumPy, in any number type. Row 0 of each array is the trajectory, and row 1 its
shadow."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.arrays.analysis import magnified
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.formula.arrays.rounding import MOVED, Perturbation
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, floats
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Array, ball, balls, precision
from asymptotics.problem.gradient import Evaluation, Evaluator
from asymptotics.problem.rules.own import Caller
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.rules.update import ETA, FUNCTION, GRADIENT, LOSS, STEPS
from asymptotics.problem.training import Problem
from asymptotics.simulate import shadow
from asymptotics.simulate.steps.stepper import SLICE_SECONDS, Stepper

SPARE_BITS, SPARSE = 24, 16
"""In balls there are bits to spare, so the shadow's errors are larger by so many bits, and those of
θ are added only once in so many steps."""
CANCELLED_BITS = 6
"""An entry of the gradient within this many bits of the rounding of its terms is taken to be 0."""


class ArrayStepper(Stepper):
    _changed_in_place = ("_rounding",)

    def __init__(self, problem: Problem, number: Arithmetic) -> None:
        self.problem, self.number = problem, number
        self._rounding = shadow.RoundingErrors(shadow.REPEATED_ERROR)
        self._bits = 52 if number is FLOAT64 else number.bits - SPARE_BITS
        self._every = 1 if number is FLOAT64 else SPARSE
        self._rested_at: float | None = None
        with precision(max(number.bits, 64)):
            self.thetas = number.exact(number.array(balls([problem.start] * 2)))

    @abstractmethod
    def following(self, eta: arb) -> Array | None:
        """The next θ; None if it stays where it is for ever."""

    def advance(self, goal: float, max_norm: float) -> None:
        pause, number, training = Deadline(SLICE_SECONDS), self.number, self.problem.training
        with precision(max(number.bits, 64)), np.errstate(all="ignore"):
            step = ball(training.step)
            while self.t < goal and self._rested_at is None and not pause.passed:
                eta = step * training.schedule.at(int(self.t)) if training.schedule else step
                if (thetas := self.following(eta.mid())) is None:
                    self._rested_at = self.t
                    break
                self.thetas = thetas = np.array(number.exact(thetas))
                if self.t % self._every == 0:
                    thetas[1] = self._rounding.applied(thetas[1], number, self._bits)
                self.t += 1
                if not self.size() < max_norm:
                    return
        if self._rested_at is not None:
            self.t = goal

    def size(self) -> float:
        return math.hypot(*self.thetas[0])

    def state(self) -> tuple[Array, Array, int]:
        theta, other = self.number.exported(self.thetas)
        return theta, other if np.isfinite(floats(other)).all() else -theta, self._bits - 2

    def notes(self) -> list[str]:
        if self._rested_at is None:
            return super().notes()
        if not self._rested_at:
            return ["Every row's gradient is zero at the start; another --w0 may move."]
        return [
            f"Steps really taken: {self._rested_at:,}.",
            "After those every row's gradient is zero, and w stays.",
        ]


class InterpretedStepper(ArrayStepper):
    def __init__(self, problem: Problem, rule: Rule, number: Arithmetic) -> None:
        super().__init__(problem, number)
        assert rule.update is not None
        self._update = update = rule.update
        if update.needs_floats and number is not FLOAT64:
            self._bits, self._every = 52, 1
        state, outputs = (
            [*update.following],
            shadow.with_errors([*update.following.values()], update.w),
        )
        self._step = Interpreter(outputs, [*state, STEPS, ETA, MOVED], number)
        self._batches, self._callers = rule.batches(problem), list[Caller]()
        if update.function is not None:
            self._callers = [Caller(update.function, problem) for _ in self.thetas]
        self._may_rest = update.rests_without_gradient and not problem.objective.has_tail
        self._is_sensitive = bool(magnified(update.following.values(), update.vanishing))
        self._probe = np.random.default_rng(0).normal(size=problem.dataset.n)
        with precision(max(number.bits, 64)):
            self._memory = [number.array(np.zeros((2, *each.shape))) for each in state[1:]]
            ulp = number.array(balls([0, arb(2) ** -self._bits]))
            self._moved, may_underflow = 1 + ulp, self._is_sensitive and number is FLOAT64
            least = np.array([0, shadow.MODEL_FLOOR]) if may_underflow else None
            errors = Perturbation(1 + ulp * shadow.MODEL_ERROR, least)
            self._evaluator = Evaluator(problem, number, errors)
            self._longest_row = number.scalar(arb(float(problem.dataset.matrix.lengths.max())))
            jitter = 1 + ulp[:, None] * shadow.roundings((problem.dataset.n,))
            self._factors = number.exact(jitter * number.scalar(ball(rule.batch_factor(problem))))

    def following(self, eta: arb) -> Array | None:
        number, shape = self.number, self._update.w.shape
        used = self._batches.row_factors(int(self.t)) if self._batches else None
        factors = self._factors if used is None else self._factors * used
        w, found = self.thetas.reshape(2, *shape), dict[int, Evaluation]()

        def at(point: Array) -> Evaluation:
            if id(point) not in found:
                thetas = self.thetas if point is w else number.exact(_for_both(point))
                found[id(point)] = self._evaluated(thetas, factors)
            return found[id(point)]

        if self._may_rest and not any(at(w).unit_weights.flat):
            return None
        outside: dict[str, Any] = {
            GRADIENT: lambda point: self._gradient(at(point)).reshape(w.shape),
            LOSS: lambda point: self._loss(at(point)),
            FUNCTION: self._called,
        }
        scalars = number.array(np.array([[arb(self.t)], [eta]]))
        w, *memory = self._step(w, *self._memory, *scalars, self._moved, outside=outside)
        if number is FLOAT64:
            w, *memory = (np.array([x[0], shadow.floored(x[-1])]) for x in (w, *memory))
        self._memory = list(map(number.exact, memory))
        return _for_both(w)

    def _evaluated(self, thetas: Array, factors: Array) -> Evaluation:
        found = self._evaluator.at(thetas, factors)
        if self.problem.objective.has_tail:
            return found
        margins, weights = floats(found.margins[0]), floats(found.weights[0])
        undefined = (np.isnan(weights) if self.t else ~np.isfinite(weights)) & np.isfinite(margins)
        if undefined.any():
            raise InputError(
                f"the loss has no finite slope at the margin {margins[undefined][0]:.6g}, "
                f"met at t = {self.t:,}; give another --w0{' or --step' if self.t else ''}"
            )
        return found

    def _gradient(self, at: Evaluation) -> Array:
        """Where the rule would magnify what is only rounding, the trajectory is spared that."""
        if not self._is_sensitive:
            return at.gradient
        gradient, ulp = at.gradient.copy(), arb(2) ** (CANCELLED_BITS - self.number.bits)
        ulp, sizes = self.number.scalar(ulp), np.abs(gradient[0])
        bound = np.abs(at.weights[0]).sum() * self._longest_row * ulp
        if any(0 < size < bound for size in sizes):
            terms = self._evaluator.rows.descent(self.thetas[:1], at.weights[:1] * self._probe)[0]
            gradient[0, sizes < np.abs(terms) * ulp] *= 0
        return gradient

    def _loss(self, at: Evaluation) -> Array:
        losses = self.number.exact(at.losses.sum(axis=1))
        if self._update.divides_by_loss and losses[0] <= 0:
            raise InputError(
                "this optimizer divides by the loss, which is no longer positive; "
                "use gd, or an earlier --until"
            )
        return losses

    def _called(self, *args: Array) -> Array:
        w, normalized, *scalars = (np.broadcast_to(floats(x), (2, *x.shape[1:])) for x in args)
        answers = [
            caller(w[k].copy(), normalized[k].copy(), *(float(x[k]) for x in scalars))
            for k, caller in enumerate(self._callers)
        ]
        return self.number.array(floats(answers))


def _for_both(value: Array) -> Array:
    """As two rows. A value that is the same for the trajectory and its shadow comes as one."""
    return (value if len(value) == 2 else np.repeat(value, 2, axis=0)).reshape(2, -1)
