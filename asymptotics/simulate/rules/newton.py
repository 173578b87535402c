"""Newton's method: w ← w − η·H⁻¹∇L, where H is the Hessian of L on the span of the rows.

A step fits every margin's rise to 1/f′ by least squares, with the rows' curvatures as weights. A
row counts, however light it is, if the heavier ones leave a direction free. So H can be as ill
conditioned as the weights are far apart, and the system is solved in balls, at a precision that is
raised until the step has its digits. The weights themselves need only their relative accuracy.

Where H is not positive definite, as below a tail's junction, the step is that of `gd`.
"""

from decimal import Decimal
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from asymptotics.errors import DivergenceError, SolverFailure
from asymptotics.numerics.arithmetic import Balls, floats
from asymptotics.numerics.precision import (
    BITS_PER_DIGIT,
    Array,
    Floats,
    ball,
    ball_length,
    is_positive_definite,
    log2_size,
    midpoints,
    precision,
    to_array,
    to_matrix,
)
from asymptotics.problem.training import Horizon, Problem
from asymptotics.simulate.base import Memory, inverse_smoothness
from asymptotics.simulate.iterate import ActiveRows, Iterate
from asymptotics.simulate.steps.driver import LONGEST_W, StepwiseRule
from asymptotics.simulate.steps.steppers import ArrayStepper

GUARD_BITS = 64
MOST_BITS = 2**16
SPARE = 20
"""In log-weight: rows this far below those that mattered are kept too, in case they rise."""
DIVERGED = 1e8
"""By how much the least margin may fall below its value at the start."""


class NewtonStepper(ArrayStepper):
    def __init__(self, rule: StepwiseRule, problem: Problem) -> None:
        number = Balls(round(problem.training.digits * BITS_PER_DIGIT) + GUARD_BITS)
        super().__init__(rule, problem, number)
        self._problem, self._solve_bits, self._cutoff = problem, 2 * number.bits, np.inf
        self._rows: ActiveRows | None = None
        self._gradient_steps = 0

    def notes(self) -> list[str]:
        count = self._gradient_steps
        used = (
            f"At {count:,} of them the Hessian was not positive definite, and gd's step was used."
        )
        solved = f"Newton's equations were solved with up to {self._solve_bits} bits."
        return [*[used] * bool(count), solved, *super().notes()]

    def following(self) -> Array:
        training = self._problem.training
        step = ball(training.step) * (training.schedule.at(self.t) if training.schedule else 1)
        moves, regular = zip(*map(self._move, self.thetas), strict=True)
        self._gradient_steps += not regular[0]
        return self.thetas + np.array(moves) * step

    def _move(self, w: Array) -> tuple[Array, bool]:
        """From the rows that can matter, and whether the Hessian was positive definite."""
        problem = self._problem
        margins = problem.dataset.matrix.margins(floats(w)[None])[0]
        if not margins.min() > min(problem.start_margins.min(), 0) - DIVERGED:
            raise DivergenceError(
                f"newton diverges by t = {self.t:,}; lower --step, or change --w0"
            )
        with np.errstate(all="ignore"):
            f, slope = problem.objective.exponents(margins)
            f = f - np.log((1 + np.abs(slope)) * self._squares)
        doubt = 1e-12 * np.abs(np.nan_to_num(f, posinf=0))
        for kept in (~(f - doubt > self._cutoff + SPARE), np.ones(len(f), bool)):
            found = self._solved(w, np.flatnonzero(kept), all(kept)) if kept.any() else None
            if found is not None:
                move, log_inverse = found
                self._cutoff = log_inverse + self.number.bits * np.log(2)
                if ((f - doubt)[~kept] > self._cutoff).all():
                    return move, True
        rows = self._chosen(np.arange(len(f)))
        weights = np.exp(-problem.objective.exponents(rows.margins(w[None]))[0])
        return rows.combine(weights)[0] * ball(self._gradient_step), False

    def _solved(self, w: Array, indices: Array, whole: bool) -> tuple[Array, float] | None:
        """The step and log ‖H⁻¹‖, or None if H of these rows is not positive definite."""
        objective, rows = self._problem.objective, self._chosen(indices)
        margins = rows.margins(w[None])[0]
        f, slope = map(midpoints, objective.exponents(margins, indices))
        weights, shares = midpoints(np.exp(-f)), objective.shares(margins, indices)
        convex = whole and all(slope > 0)
        while True:
            with precision(self._solve_bits):
                rows = self._chosen(indices)
                hessian = rows.matrix.gram(weights * slope)
                if shares is not None:
                    hessian -= rows.matrix.coupling(weights, midpoints(shares))
                inverse = self._inverse(to_matrix(hessian), all(slope > 0))
                if inverse is not None:
                    move = inverse @ rows.combine(weights[None])[0]
                    error = max(entry.rad() for entry in move)
                    size = ball_length(midpoints(move)) + ball_length(w)
                    if error <= size * arb(2) ** -self.number.bits:
                        return midpoints(move), float(ball_length(inverse.ravel()).mid().log())
            spread = log2_size(weights.max() / weights.min())
            if inverse is None and not (convex or (whole and self._solve_bits < spread + 256)):
                return None
            if self._solve_bits >= MOST_BITS:
                raise SolverFailure(
                    f"at t = {self.t:,} Newton's equations need over {MOST_BITS:,} bits; "
                    "ask for an earlier horizon, or change --w0"
                )
            self._solve_bits *= 2

    def _inverse(self, hessian: arb_mat, convex: bool) -> Array | None:
        dataset, basis = self._problem.dataset, None
        if len(dataset.basis) < dataset.d:
            basis = arb_mat(dataset.exact(dataset.basis))
            hessian = basis * hessian * basis.transpose()
        if not (convex or is_positive_definite(to_array(hessian))):
            return None
        try:
            inverse = hessian.inv()
        except ZeroDivisionError:
            return None
        return to_array(inverse if basis is None else basis.transpose() * inverse * basis)

    def _chosen(self, indices: Array) -> ActiveRows:
        rows, number = self._rows, Balls(self._solve_bits)
        if rows is None or rows.number != number or not np.array_equal(rows.indices, indices):
            with precision(number.bits):
                rows = self._rows = ActiveRows(self._problem.dataset, number, indices)
        return rows

    @cached_property
    def _squares(self) -> Floats:
        return self._problem.dataset.matrix.lengths**2

    @cached_property
    def _gradient_step(self) -> object:
        return inverse_smoothness(self._problem)


class NewtonsMethod(StepwiseRule):
    name = "newton"
    second_order, needs_tail, any_arithmetic = True, True, False
    horizon, most_steps = Horizon(Decimal(300), max_norm=LONGEST_W), 10**4

    def step(self, at: Iterate, memory: Memory) -> Array:
        raise TypeError("a step needs the Hessian, so only the rule's stepper can take one")

    def stepper(self, problem: Problem) -> NewtonStepper:
        return NewtonStepper(self, problem)


RULE = NewtonsMethod()
