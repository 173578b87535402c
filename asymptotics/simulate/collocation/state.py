"""The current state, and the rows that carry its gradient."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Float64, floats, length
from asymptotics.numerics.precision import Array, Floats, log2_size
from asymptotics.problem.training import Problem
from asymptotics.simulate.collocation.frame import Clock, NormGrowth, Schedule
from asymptotics.simulate.collocation.rows import ActiveRows

FLOAT_RANGE = 300
"""Quantities within 2**±this are safe in float64, squares included."""
ZERO = arb(0)
SPARE = 20
"""Rows this far below the cutoff are kept too, in case they rise."""
RESTING = 0.25
"""The most that a resting row's f rises in a unit of log t. A support's rises by 1/2 or more."""
MOST_RANK_WORK = 2e8
"""The operations past which it is cheaper to keep a few more bits than to find a rank."""
LARGEST_RANGE = 900
"""log2 of the most by which θ may outgrow a part of it that is still resolved."""


class System:
    """With a `schedule` the steps are normalized: w ← w + schedule(t)·Σ softmax(−f(Xw))ₙ·xₙ.

    That is, the gradient is divided by the rows' total weight, Σ exp(−f(uₙ)).
    """

    def __init__(self, problem: Problem, schedule: Schedule | None = None) -> None:
        self.objective, self.dataset, self.model = problem.objective, problem.dataset, problem.model
        self.problem, self.unit, self.degree = problem, problem.unit, problem.model.layer_count
        self.schedule, self.normalized = schedule, schedule is not None
        # A deep network is given separable rows only.
        self.may_overlap = self.dataset.nonseparable and self.model.is_linear
        self._rows: dict[bool, ActiveRows] = {}

    def rows(self, number: Arithmetic, indices: Array | None = None) -> ActiveRows:
        """The whole and the last part asked for are kept: the rows that matter change seldom."""
        indices = np.arange(self.dataset.n) if indices is None else indices
        whole = len(indices) == self.dataset.n
        last = self._rows.get(whole)
        if last is None or last.number != number or not np.array_equal(last.indices, indices):
            last = self._rows[whole] = ActiveRows(self.dataset, number, indices)
        return last

    def exponents(self, theta: Array, rows: ActiveRows) -> tuple[Array, Array]:
        """These rows' f and f′ at θ."""
        margins = rows.margins(self.model.predictor(theta[None]))[0]
        return self.objective.exponents(margins, rows.indices)

    def descent(self, thetas: Array, rows: ActiveRows, log_scale: Any) -> Array:
        """−∇L over its divisor, times exp(log_scale), for each row of `thetas`."""
        f = rows.margins(self.model.predictor(thetas))
        if not self.objective.is_plain_exponential:
            f = self.objective.exponents(f)[0]
        if self.normalized:
            f = f - rows.number.exact(f).min(axis=1, keepdims=True)
            f = f + np.log(np.exp(-f).sum(axis=1, keepdims=True))
        return self.model.pull_back(thetas, rows.combine(np.exp(log_scale - f)))

    def velocity(self, theta: Array, number: Arithmetic, log_scale: arb) -> Array:
        return number.exact(
            self.descent(theta[None], self.rows(number), number.scalar(log_scale))[0]
        )

    def log_divisor(self, theta: Array, number: Arithmetic) -> arb:
        """The log of what the gradient is divided by."""
        if not self.normalized:
            return arb(0)
        f, _ = self.exponents(theta, self.rows(number))
        least = number.exact(f).min()
        return (arb(np.exp(least - f).sum()).log() - least).mid()

    def leaves_unmoved(self, rows: RowMatrix, heavy: Array) -> bool:
        """Whether θ may have a part that the heavy rows do not move, which then stays small."""
        n, d = self.dataset.n, self.dataset.d
        is_costly = len(self.dataset.integers) * d * min(n, d) > MOST_RANK_WORK
        if is_costly or not self.model.is_linear or len(heavy) < self._reachable:
            return True
        return _rank(rows.take(heavy).written_out()) < self._reachable

    @cached_property
    def _reachable(self) -> int:
        dataset = self.dataset
        rows = dataset.matrix if dataset.pairs is None else dataset.matrix.take(dataset.basis)
        return _rank(np.vstack([rows.written_out(), floats(self.problem.start)]))

    def screen(self, theta: Array, level: arb, number: Arithmetic) -> Floats:
        """An upper bound on level − f(uₙ) for every row, from margins formed in float64."""
        w, level = self.model.predictor(theta), level - self.log_divisor(theta, number)
        scale = length(w) or arb(1)
        direction, matrix = floats(w / number.scalar(scale)), self.dataset.matrix
        in_range = abs(log2_size(scale)) < FLOAT_RANGE and log2_size(level) < 40
        rough_number = FLOAT64 if in_range or isinstance(number, Float64) else number
        margins = rough_number.array(matrix.margins(direction[None])[0]) * rough_number.scalar(
            scale
        )
        error_bound = 1e-15 * len(direction) * matrix.sizes(direction)
        f, slope = self.objective.exponents(rough_number.exact(margins))
        bound = floats(
            rough_number.scalar(level) - f + abs(slope) * rough_number.scalar(scale) * error_bound
        )
        if (unknown := np.flatnonzero(np.isnan(bound))).size:
            values = floats(f[unknown])
            unknown = unknown[np.isnan(values + floats(slope[unknown])) & (values != np.inf)]
            self.objective.tail.require_values(self.objective.shifted(margins[unknown], unknown))
        return np.nan_to_num(bound, nan=-np.inf, neginf=-np.inf)


def _rank(rows: Floats) -> int:
    sizes = np.abs(rows).max(axis=0)
    return int(np.linalg.matrix_rank(rows / np.where(sizes > 0, sizes, 1)))


@dataclass(frozen=True)
class State:
    number: Arithmetic
    time: arb
    theta: Array
    shadow: Array
    velocity: Array | None = None
    """dθ/dσ, if a stretch ended here. Stiffness makes it more exact than the gradient at θ."""
    before: tuple[arb, Array] | None = None
    """That stretch's interval, and θ at its start."""
    rate: arb = ZERO
    bend: arb = ZERO

    def held_in(self, number: Arithmetic) -> "State":
        return replace(
            self,
            number=number,
            theta=number.array(self.theta),
            shadow=number.array(self.shadow),
            velocity=None if self.velocity is None else number.array(self.velocity),
        )


class LocalAnalysis:
    """The rows that matter at a state, and how stiff the equations are there.

    cutoff:     the log-weight that no row left out may reach
    stiffness:  log2 of the factor by which a relative error in θ changes the log-weights
    range:      log2 of ‖θ‖ over the finest detail of θ that has to be kept
    cancellation:  log2 of the factor by which the gradient's terms exceed their sum
    resting:    the rows whose weight is not falling with time, if the data may not be separable
    """

    def __init__(self, system: System, clock: Clock, step: Schedule | None, state: State) -> None:
        self.system, self.state = system, state
        number, theta, model = state.number, state.theta, system.model
        log_pace = clock.log_pace(state.time, [arb(0)])[0]
        log_pace += 0 if step is None else step(state.time).log()
        self.velocity = (
            system.velocity(theta, number, log_pace) if state.velocity is None else state.velocity
        )
        self.norm = norm = length(theta)
        slowest = 0.01 if system.may_overlap else 1e-6  # where θ may come to rest
        speed = length(self.velocity).max(slowest * norm.max(system.unit)).mid()
        self.growth = NormGrowth(speed, state.rate, state.bend)
        level = (
            log_pace - speed.log() + (0 if model.is_linear else norm.log() * (system.degree - 1))
        )
        grown = min(max(log2_size(norm / system.unit), 0), LARGEST_RANGE)
        self.cutoff = system.degree * np.log(system.unit) - np.log(2) * (number.bits + grown)
        bounds = system.screen(theta, level, number)
        kept = np.flatnonzero(bounds >= min(self.cutoff - SPARE, bounds.max()))
        self.rows, w = system.rows(number, kept), model.predictor(theta)
        self.margins = self.rows.margins(w[None])[0]
        self.f, self.slope = system.objective.exponents(self.margins, kept)
        self.log_weights = floats(number.scalar(level - system.log_divisor(theta, number)) - self.f)
        heavy = np.flatnonzero(~(self.log_weights < self.log_weights.max() - 14))
        self.stiffness = _stiffness(self.rows, heavy, self.slope, w) + np.log2(system.degree)
        unmoved = grown > self.stiffness and system.leaves_unmoved(self.rows.rough, heavy)
        self.range = grown if unmoved else self.stiffness
        forces = self.log_weights + np.log(self.rows.rough.lengths)
        self.cancellation = max(float(np.logaddexp.reduce(forces) / np.log(2)), 0)
        self.resting = np.zeros(len(kept), bool)
        if system.may_overlap:
            rises = self.slope * self.rows.margins(number.array(self.velocity)[None])[0]
            self.resting = floats(rises / number.scalar(clock.level(state.time))) < RESTING

    def sharpness(self, step: arb) -> float:
        """An upper bound on η times the Hessian's largest eigenvalue, sharp when it is near 2."""
        system, theta, rows = self.system, self.state.theta, self.rows
        number, degree, norm = rows.number, system.degree, self.norm or arb(1)
        shape = floats(theta / number.scalar(norm))[None]
        weights = np.exp(number.scalar(step.log() - system.log_divisor(theta, number)) - self.f)
        curvatures = floats(weights * self.slope * number.scalar(norm ** (2 * degree - 2)))
        curvatures = np.maximum(curvatures, 0)
        if system.model.is_linear:
            bound = float(curvatures @ rows.rough.lengths**2)
            if not 1 < bound < np.inf:
                return bound
            shares = system.objective.shares(self.margins, rows.indices)
            return rows.rough.largest_eigenvalue(
                curvatures, None if shares is None else floats(shares)
            )
        written = rows.rough.written_out()
        gradients = RowMatrix(system.model.margin_gradients(shape, written)[0], FLOAT64)
        bound = float(curvatures @ gradients.lengths**2)
        bound = gradients.largest_eigenvalue(curvatures) if 1 < bound < np.inf else bound
        gradient = floats(weights * number.scalar(norm ** (degree - 2))) @ written
        return bound + float(np.linalg.norm(system.model.curvature(shape, gradient[None])))


def _stiffness(rows: ActiveRows, heavy: Array, slopes: Array, w: Array) -> float:
    norm, number = length(w), rows.number
    if norm.is_zero():
        return 0.0
    spread = float(rows.rough.sizes(floats(w / number.scalar(norm)))[heavy].max())
    steepest = arb(number.exact(np.abs(slopes[heavy])).max())
    return max(log2_size(steepest * norm * spread), 0.0)
