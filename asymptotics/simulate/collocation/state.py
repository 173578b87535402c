"""The current state, and the rows that carry its gradient."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from asymptotics.data.rows import RowMatrix
from asymptotics.numerics.arithmetic import FLOAT64, Arithmetic, Float64, floats, length, nonzero
from asymptotics.numerics.precision import BITS_PER_DIGIT, Array, Floats, ball, log2_size
from asymptotics.numerics.spectrum import largest_eigenvalue
from asymptotics.numerics.threads import LARGE
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.training import Problem, Switches
from asymptotics.simulate.collocation.arrivals import LIGHT, SHARP, Arrivals
from asymptotics.simulate.collocation.divisor import Factors, by_weight
from asymptotics.simulate.collocation.frame import Clock, NormGrowth, Schedule

FLOAT_RANGE = 300
"""Quantities within 2**±this are safe in float64, squares included."""
ZERO = arb(0)
SPARE = {False: 20, True: 10}
"""Rows this far below the cutoff are kept too, in case they rise; by whether the data is large."""
CUTOFF_DIGITS = 6
"""On large data, a row is left out if its weight is so many digits below the last one asked for."""
RESTING = 0.25
"""The most that a resting row's f rises in a unit of log t. A support's rises by 1/2 or more."""
MOST_RANK_WORK = 2e8
"""The operations past which it is cheaper to keep a few more bits than to find a rank."""
FASTEST_FADING = 4
"""Of a parameter that keeps its digits, over the rate at which θ grows."""
ROUGH_FACTOR = 1e3
"""A matrix's norm is seldom more than this times the length of its product with a random vector."""
UNRESOLVED_GAP = 1e-7
"""A row whose margin is this near to the least is kept, since float64 cannot tell when it
arrives."""
LARGEST_RANGE = 900
"""log2 of the most by which θ may outgrow a part of it that is still resolved."""


class System:
    """With a `schedule` the steps are normalized: w ← w + schedule(t)·Σ softmax(−f(Xw))ₙ·xₙ.

    That is, the gradient is divided by the rows' total weight, Σ exp(−f(uₙ)), with these `factors`.
    """

    def __init__(
        self, problem: Problem, schedule: Schedule | None = None, factors: Factors = by_weight
    ) -> None:
        self.factors = factors
        self.objective, self.dataset, self.model = problem.objective, problem.dataset, problem.model
        self.problem, self.unit = problem, problem.unit
        self.degree = float(self.model.positive_degree)
        if not self.model.is_linear and 0 < (longest := problem.start_lengths.max()) < np.inf:
            self.unit = float(longest ** (-1 / self.degree))
        self.schedule, self.normalized = schedule, schedule is not None
        self.may_overlap = self.dataset.nonseparable and self.model.is_linear
        self.is_large = self.model.is_linear and self.dataset.n * self.dataset.d >= LARGE
        self._rows: dict[bool, ModelRows] = {}

    def tied(self, thetas: Array) -> Array:
        """With the entries that the start's symmetry keeps equal made so."""
        return thetas if self.model.is_linear else self.problem.ties.applied(thetas)

    def rows(self, number: Arithmetic, indices: Array | None = None) -> ModelRows:
        """The whole and the last part asked for are kept: the rows that matter change seldom."""
        indices = np.arange(self.dataset.n) if indices is None else indices
        whole = len(indices) == self.dataset.n
        last = self._rows.get(whole)
        if last is None or last.number != number or not np.array_equal(last.indices, indices):
            last = self._rows[whole] = ModelRows(self.model, self.dataset, number, indices)
        return last

    def exponents(self, theta: Array, rows: ModelRows) -> tuple[Array, Array]:
        """These rows' f and f′ at θ."""
        margins = rows.margins(theta[None])[0]
        return self.objective.exponents(margins, rows.indices)

    def descent(self, thetas: Array, rows: ModelRows, log_scale: Any) -> Array:
        """−∇L over its divisor, times exp(log_scale), for each row of `thetas`."""
        f = margins = rows.margins(thetas)
        if not self.objective.is_plain_exponential:
            f = self.objective.exponents(f)[0]
        if self.normalized:
            f = f - rows.number.exact(f).min(axis=1, keepdims=True)
            counted = self.factors(rows, margins, weights := np.exp(-f)) * weights
            f = f + np.log(counted.sum(axis=1, keepdims=True))
        return rows.descent(thetas, np.exp(log_scale - f))

    def velocity(self, theta: Array, number: Arithmetic, log_scale: arb) -> Array:
        return number.exact(
            self.descent(theta[None], self.rows(number), number.scalar(log_scale))[0]
        )

    def log_divisor(self, theta: Array, number: Arithmetic) -> arb:
        """The log of what the gradient is divided by."""
        if not self.normalized:
            return arb(0)
        margins = (rows := self.rows(number)).margins(theta[None])
        f = self.objective.exponents(margins[0])[0]
        weights = np.exp((least := number.exact(f).min()) - f)[None]
        return (arb((self.factors(rows, margins, weights) * weights).sum()).log() - least).mid()

    def leaves_unmoved(self, rows: RowMatrix, heavy: Array) -> bool:
        """Whether θ may have a part that the heavy rows do not move, which then stays small."""
        n, d = self.dataset.n, self.dataset.d
        is_costly = len(self.dataset.integers) * d * min(n, d) > MOST_RANK_WORK
        if is_costly or not self.model.is_linear:
            return True
        return spans_less(rows.take(heavy), self._reachable)

    @cached_property
    def _reachable(self) -> int:
        dataset = self.dataset
        rows = dataset.matrix if dataset.pairs is None else dataset.matrix.take(dataset.basis)
        return _rank(np.vstack([rows.written_out(), floats(self.problem.start)]))

    def screen(self, theta: Array, level: arb, number: Arithmetic) -> Floats:
        """An upper bound on level − f(uₙ) for every row, from margins formed in float64."""
        level = level - self.log_divisor(theta, number)
        rough, sizes, scale = self.problem.rough_rows.roughly(theta)
        in_range = abs(log2_size(scale)) < FLOAT_RANGE and log2_size(level) < 40
        rough_number = FLOAT64 if in_range or isinstance(number, Float64) else number
        margins = rough_number.array(rough) * rough_number.scalar(scale)
        error_bound = 1e-15 * sizes
        f, slope = self.objective.exponents(rough_number.exact(margins))
        bound = floats(
            rough_number.scalar(level) - f + abs(slope) * rough_number.scalar(scale) * error_bound
        )
        if (unknown := np.flatnonzero(np.isnan(bound))).size:
            values = floats(f[unknown])
            unknown = unknown[np.isnan(values + floats(slope[unknown])) & (values != np.inf)]
            self.objective.tail.require_values(self.objective.shifted(margins[unknown], unknown))
        return np.nan_to_num(bound, nan=-np.inf, neginf=-np.inf)


def _is_separated(system: System, theta: Array) -> bool:
    direction = floats(theta / np.abs(theta).max()) if theta.any() else floats(theta)
    return bool(system.problem.margins_at(direction).min() > 0)


def spans_less(rows: RowMatrix, dimensions: int) -> bool:
    """Whether the rows may span fewer dimensions. They may, if finding out would cost too much."""
    narrow, _ = rows.narrowed()
    n, d = len(narrow.lengths), len(narrow.used)
    if n < dimensions or n * d * min(n, d) > MOST_RANK_WORK:
        return True
    return _rank(narrow.written_out()) < dimensions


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
    settling: int = 0
    """Positive just after a model's supports have changed."""
    sides: Switches | None = None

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

    bounds:     on the log-weight of every row
    cutoff:     the log-weight that no row left out may reach
    stiffness:  log2 of the factor by which a relative error in θ changes the log-weights
    range:      log2 of ‖θ‖ over the finest detail of θ that has to be kept
    cancellation:  log2 of the factor by which the gradient's terms exceed their sum
    unit:       the size below which an entry of θ is held to an absolute error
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
        self.unit = system.unit if model.is_linear else min(float(norm) or np.inf, system.unit)
        self.has_grown = bool(norm > 10 * system.unit)
        self.is_separated = model.is_linear or _is_separated(system, theta)
        self.may_rest = system.may_overlap or not self.is_separated
        speed = (
            length(self.velocity).max((0.01 if self.may_rest else 1e-6) * norm.max(self.unit)).mid()
        )
        self.growth = NormGrowth(speed, state.rate, state.bend)
        level = log_pace - speed.log()
        level += 0 if model.force_degree == 1 else norm.log() * ball(model.force_degree - 1)
        grown = min(max(log2_size(norm / system.unit), 0), LARGEST_RANGE)
        bits = (system.problem.training.digits + CUTOFF_DIGITS) * BITS_PER_DIGIT
        bits = min(bits, number.bits) if system.is_large else number.bits
        self.cutoff = system.degree * np.log(system.unit) - np.log(2) * (bits + grown)
        self.bounds = bounds = system.screen(theta, level, number)
        kept = np.flatnonzero(bounds >= min(self.cutoff - SPARE[system.is_large], bounds.max()))
        self._level = level - system.log_divisor(theta, number)
        self._keep(kept)
        self.stiffness = self._stiffness(self.heavy)
        self.arrivals = None
        if self.stiffness > SHARP and self.is_separated and not model.is_linear:
            self.arrivals = self._arrivals()
            self._keep_also(self.arrivals.arrived)
        unmoved = grown > self.stiffness and system.leaves_unmoved(self.rows.rough, self.heavy)
        self.range = grown if unmoved else self.stiffness
        direction = theta if model.is_linear else theta / number.scalar(nonzero(norm))
        forces = self.log_weights + np.log(self.rows.lengths(direction))
        self.cancellation = max(float(np.logaddexp.reduce(forces) / np.log(2)), 0)
        self.resting = np.zeros(len(self.rows.indices), bool)
        if system.may_overlap:
            rises = self.slope * self.rows.margins(number.array(self.velocity)[None])[0]
            self.resting = floats(rises / number.scalar(clock.level(state.time))) < RESTING

    @property
    def heavy(self) -> Array:
        return np.flatnonzero(~(self.log_weights < self.log_weights.max() - 14))

    def _keep(self, rows: Array) -> None:
        system, number = self.system, self.state.number
        self.rows = system.rows(number, rows)
        self.margins = self.rows.margins(self.state.theta[None])[0]
        self.f, self.slope = system.objective.exponents(self.margins, rows)
        self.log_weights = floats(number.scalar(self._level) - self.f)

    def _keep_also(self, rows: Array) -> None:
        if len(every := np.union1d(self.rows.indices, rows)) > len(self.rows.indices):
            self._keep(every)

    def _arrivals(self) -> Arrivals:
        system, size = self.system, self.state.number.scalar(self.norm)
        rows, top = system.problem.rough_rows, int(self.log_weights.argmax())
        theta, velocity = floats([self.state.theta / size, self.velocity / size])[:, None]
        margins = rows.margins(theta)[0]
        rates = rows.varied(theta, 0 * margins[None], velocity - theta * (theta @ velocity.T))[0][0]
        first = self.rows.indices[top]
        gaps, closing = margins - margins[first], rates[first] - rates
        close = np.flatnonzero(gaps < UNRESOLVED_GAP * abs(margins[first]))
        self._keep_also(close)
        top = int(np.searchsorted(kept := self.rows.indices, first))
        gaps[kept] = floats(self.margins / self.margins[top] - 1) * margins[first]
        steepness = min(float(arb(self.slope[top]) * self.norm**system.degree), 1e300)
        width = (self.log_weights[top] - self.cutoff) / steepness
        times = np.where(closing > 0, (gaps - width) / closing, np.inf)
        times[self.rows.indices[self.log_weights > self.log_weights[top] - LIGHT]] = np.inf
        near = 1e-4 * 10 ** (-system.problem.training.digits / 2)
        return Arrivals(times, closing * steepness, near)

    def sharpness(self, step: arb) -> float:
        """An upper bound on η times the Hessian's largest eigenvalue, sharp when it is near 2."""
        system, theta, rows = self.system, self.state.theta, self.rows
        number, degree, norm = rows.number, system.degree, nonzero(self.norm)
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
        if not (pulls := floats(weights * number.scalar(norm ** (degree - 2)))).any():
            return 0
        rows = rows.in_floats

        def times(change: Floats) -> Floats:
            moved, bent = rows.varied(shape, pulls[None], change.reshape(1, -1))
            return (rows.descent(shape, curvatures * moved) - bent)[0]

        probe = np.random.default_rng(0).normal(size=len(theta))
        bound = ROUGH_FACTOR * float(np.linalg.norm(times(probe)))
        return largest_eigenvalue(times, len(theta)) if 1 < bound < np.inf else bound

    @property
    def fastest_drift(self) -> float:
        """The largest rate, in σ, at which a parameter too small for the error control gains on θ
        or fades. Only those count that have correct digits, and are not on their way through zero.
        One that fades much faster than θ grows is left to lose its digits."""
        state, number = self.state, self.state.number
        if self.system.model.is_linear or state.before is None or state.velocity is None:
            return 0
        interval, before = float(state.before[0]), number.array(state.before[1])
        sizes = number.exact(np.abs(state.theta))
        chosen = (sizes < 1e-2 * self.unit) & (np.abs(state.shadow - state.theta) < 1e-3 * sizes)
        if not (chosen := chosen & (before * state.theta > 0)).any():
            return 0
        rates = floats(state.velocity[chosen] / state.theta[chosen])
        most = 4 * np.abs(floats(np.log(state.theta[chosen] / before[chosen]))) / interval
        whole = float(arb(state.theta @ state.velocity) / self.norm**2)
        drifts = np.clip(rates, -most, most) - whole
        return float(np.abs(np.maximum(drifts, -FASTEST_FADING * max(abs(whole), 0.5))).max())

    def _stiffness(self, heavy: Array) -> float:
        model, theta, number = self.system.model, self.state.theta, self.rows.number
        if self.norm.is_zero():
            return 0.0
        direction = floats(theta / number.scalar(self.norm))
        if model.is_linear:
            spread = self.rows.sizes(direction)[heavy].max()
        else:
            spread = self.rows.take(heavy).sizes(direction).max()
        steepest = arb(number.exact(np.abs(self.slope[heavy])).max())
        return max(log2_size(steepest * self.norm**self.system.degree * float(spread)), 0.0)
