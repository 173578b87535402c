"""A rule's steps in `arb`, for short runs that want more digits than float64 has."""

from dataclasses import replace
from typing import Self

import numpy as np
from flint import arb, arb_mat

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import BITS_PER_DIGIT, ball, balls, precision
from asymptotics.problem.exponential import exponential_form
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Checkpoint, Training
from asymptotics.simulate.steps.rule import Rule

FLOAT_DIGITS = 12
"""What the float64 steps can be counted on to give."""
GUARD_BITS = 96
SHADOW_LOSES = 24
"""The shadow has this many bits fewer, so its error is far larger than the trajectory's."""
BUDGET = 3e6
"""Of work for a whole run; one unit is about one row of an exponential loss for one step."""
GENERAL_ROW = 10


class Path:
    """One trajectory. Only midpoints are kept, since radii would grow at every step."""

    def __init__(
        self, rule: Rule, tail: NumericTail, dataset: Dataset, training: Training, bits: int
    ):
        self._rule, self._tail, self._norm, self._bits = rule, tail, training.norm, bits
        with precision(bits):
            self._form, self._step = exponential_form(tail), ball(training.step)
            self._rows = arb_mat(dataset.exact())
            self.w = arb_mat(dataset.d, 1, list(balls(training.start)))
        self._momentum = arb_mat(dataset.d, 1)

    def take_steps(self, times: range) -> None:
        with precision(self._bits):
            for t in map(arb, times):
                v, log_loss = self._gradient()
                slope, direction = _steepest(v, self._norm)
                length = self._rule.length(self._step, t, slope, log_loss)
                move = arb_mat(len(v), 1, direction) * length
                self._momentum = ((self._momentum + move) * self._rule.inertia(t)).mid()
                self.w = (self.w + move + self._momentum).mid()

    def _gradient(self) -> tuple[list[arb], arb]:
        """−∇L/L and log L. `arb` has no underflow."""
        margins = (self._rows * self.w).mid()
        if self._form is None:
            weights = list(np.exp(-self._tail.evaluate(np.array(margins.entries(), object))[0]))
            loss = sum(weights, arb(0))  # any divisor will do, for a rule in which it cancels
        else:
            rate, offset = self._form
            weights = [(u - offset).exp() for u in (margins * -rate).entries()]
            loss = sum(weights, arb(0)) / rate
        v = arb_mat(1, len(weights), weights) * self._rows / loss
        return v.mid().entries(), loss.log()


def _steepest(v: list[arb], norm: str) -> tuple[arb, list[arb]]:
    """‖v‖_*, and a unit vector along which v attains it; the first coordinate wins a tie."""
    sizes = [abs(x) for x in v]
    if norm == "l2":
        slope = sum((x * x for x in v), arb(0)).sqrt()
        return slope, [x / slope for x in v]
    if norm == "linf":
        return sum(sizes), [x.sgn() for x in v]
    best = max(range(len(v)), key=sizes.__getitem__)
    return sizes[best], [x.sgn() if j == best else arb(0) for j, x in enumerate(v)]


class PreciseWalker:
    def __init__(self, paths: list[Path], bits: int, cost: float):
        self._paths, self.bits, self._cost, self.t = paths, bits, cost, 0

    @classmethod
    def if_needed(
        cls, rule: Rule, tail: NumericTail, dataset: Dataset, training: Training
    ) -> Self | None:
        """None if float64 will do, or if the rule needs an ℓ that is known to 12 digits only."""
        if training.digits <= FLOAT_DIGITS:
            return None
        bits = round(training.digits * BITS_PER_DIGIT) + GUARD_BITS
        with precision(bits):
            exponential = exponential_form(tail) is not None
        if rule.divides_by_loss and not exponential:
            return None
        n, d = dataset.n, dataset.d
        cost = n * (1 if exponential else GENERAL_ROW) + n * d / 20 + d + 20
        paths = [Path(rule, tail, dataset, training, b) for b in (bits, bits - SHADOW_LOSES)]
        return cls(paths, bits, cost)

    def affords(self, steps: int) -> bool:
        return steps * self._cost <= BUDGET

    def walk(self, goal: int) -> None:
        times = range(self.t, min(goal, self.t + 1 + int(BUDGET / 50 / self._cost)))
        for path in self._paths:
            path.take_steps(times)
        self.t = times.stop

    def sharpen(self, checkpoint: Checkpoint) -> Checkpoint:
        w, shadow = (np.array(path.w.entries(), object) for path in self._paths)
        return replace(checkpoint, w=w, shadow=shadow, bits=self.bits - SHADOW_LOSES)
