"""Newton's method: w ← w − η·H⁻¹∇L, where H is the Hessian of L on the span of the rows.

A step fits every margin's rise to 1/f′ by least squares, with the rows' curvatures as weights. A
row counts, however light it is, if the heavier ones leave a direction free. So H can be as ill
conditioned as the weights are far apart, and the system is solved in balls, at a precision that is
raised until the step has its digits. The weights themselves need only their relative accuracy.
A run of few digits first tries each step in float64.

Where H is not positive definite, as below a tail's junction, the step is that of `gd`.
"""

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
    balls,
    is_positive_definite,
    log2_size,
    midpoints,
    precision,
    to_array,
    to_matrix,
)
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.rules.default_step import inverse_smoothness
from asymptotics.problem.training import Problem
from asymptotics.simulate.collocation.accuracy import FEW_DIGITS
from asymptotics.simulate.steps.interpreted import CANCELLED_BITS, ArrayStepper
from asymptotics.simulate.steps.least_squares import LeastSquares

GUARD_BITS = 64
MOST_BITS = 2**16
FEW_COLUMNS = 8
"""Up to so many, balls are as quick as float64."""
SPARE = 20
"""In log-weight: rows this far below those that mattered are kept too, in case they rise."""
DIVERGED = 1e8
"""By how much the least margin may fall below its value at the start."""


class NewtonStepper(ArrayStepper):
    def __init__(self, problem: Problem) -> None:
        number = Balls(round(problem.training.digits * BITS_PER_DIGIT) + GUARD_BITS)
        super().__init__(problem, number)
        self._solve_bits, self._cutoff = 2 * number.bits, np.inf
        self._rows: ModelRows | None = None
        self._gradient_steps = self._float_steps = 0
        is_rough = problem.training.digits <= FEW_DIGITS and problem.dataset.d > FEW_COLUMNS
        self._in_floats = LeastSquares(problem) if is_rough else None

    def notes(self) -> list[str]:
        notes = super().notes()
        if count := self._gradient_steps:
            notes += [
                f"At {count:,} the Hessian was not positive definite, and gd's step was used."
            ]
        how = f"with up to {self._solve_bits} bits"
        if count := self._float_steps:
            how = "in float64" + (f" at {count:,} steps, and else {how}" if count < self.t else "")
        return [*notes, f"Newton's equations were solved {how}."]

    def following(self, eta: arb) -> Array:
        margins = self.problem.dataset.matrix.margins(floats(self.thetas))
        if not margins.min() > min(self.problem.start_margins.min(), 0) - DIVERGED:
            raise DivergenceError(
                f"newton diverges by t = {self.t:,}; lower --step, or change --w0"
            )
        if self._in_floats and (rough := self._in_floats.moves(margins)) is not None:
            self._float_steps += 1
            return self.thetas + balls(rough) * eta
        moves, regular = zip(*map(self._move, self.thetas), strict=True)
        self._gradient_steps += not regular[0]
        return self.thetas + np.array(moves) * eta

    def _move(self, w: Array) -> tuple[Array, bool]:
        """From the rows that can matter, and whether the Hessian was positive definite."""
        problem = self.problem
        margins = problem.dataset.matrix.margins(floats(w)[None])[0]
        with np.errstate(all="ignore"):
            f, slope = problem.objective.exponents(margins)
            f = f - np.log((1 + np.abs(slope)) * self._squares)
        error_bound = 1e-12 * np.abs(np.nan_to_num(f, posinf=0))
        for kept in (~(f - error_bound > self._cutoff + SPARE), np.ones(len(f), bool)):
            found = self._solved(w, np.flatnonzero(kept), all(kept)) if kept.any() else None
            if found is not None:
                move, log_inverse = found
                self._cutoff = log_inverse + self.number.bits * np.log(2)
                if ((f - error_bound)[~kept] > self._cutoff).all():
                    return move, True
        rows = self._chosen(np.arange(len(f)))
        weights = np.exp(-problem.objective.exponents(rows.margins(w[None]))[0])
        return rows.matrix.combine(weights)[0] * ball(self._gradient_step), False

    def _solved(self, w: Array, indices: Array, whole: bool) -> tuple[Array, float] | None:
        """The step and log ‖H⁻¹‖, or None if H of these rows is not positive definite."""
        objective, rows = self.problem.objective, self._chosen(indices)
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
                    move = inverse @ rows.matrix.combine(weights[None])[0]
                    error = max(entry.rad() for entry in move)
                    size = ball_length(midpoints(move)) + ball_length(w)
                    if ball_length(move) < self._least_move:  # only rounding, at a minimiser
                        return 0 * midpoints(move), np.inf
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
        dataset, basis = self.problem.dataset, None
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

    def _chosen(self, indices: Array) -> ModelRows:
        rows, number = self._rows, Balls(self._solve_bits)
        if rows is None or rows.number != number or not np.array_equal(rows.indices, indices):
            with precision(number.bits):
                rows = self._rows = ModelRows(
                    self.problem.model, self.problem.dataset, number, indices
                )
        return rows

    @cached_property
    def _least_move(self) -> arb:
        return arb(2) ** (CANCELLED_BITS - self.number.bits) * self.problem.unit

    @cached_property
    def _squares(self) -> Floats:
        return self.problem.dataset.matrix.lengths**2

    @cached_property
    def _gradient_step(self) -> object:
        return inverse_smoothness(self.problem)
