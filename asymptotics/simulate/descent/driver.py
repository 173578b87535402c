"""The choice, move by move, between real steps and a stretch of collocation."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

import numpy as np
from flint import arb

from asymptotics.problem.dataset import Dataset
from asymptotics.problem.errors import DivergenceError, InputError
from asymptotics.problem.numeric_tail import NumericTail
from asymptotics.problem.precision import (
    BITS_PER_DIGIT,
    Array,
    ball,
    balls,
    decimal,
    precision,
)
from asymptotics.problem.training import Checkpoint, Horizon, Training
from asymptotics.simulate.descent.accuracy import float64_serves, needs_of, stages_for
from asymptotics.simulate.descent.arithmetic import FLOAT64, Balls, Float64, floats, length
from asymptotics.simulate.descent.clock import Clock
from asymptotics.simulate.descent.defaults import default_step, network_of, random_start, with_start
from asymptotics.simulate.descent.frame import Span
from asymptotics.simulate.descent.objective import FLOAT_RANGE, Objective
from asymptotics.simulate.descent.state import Outlook, State, look
from asymptotics.simulate.descent.stretch import Stretch

DEFAULT_HORIZON = Horizon(Decimal("1e6"), logarithmic=True, max_norm=1e100)
FURTHEST_HORIZON = Horizon(Decimal("1e100"), logarithmic=True, max_norm=1e300)

STABLE = 1.9
"""Steps are bridged only while η times the sharpness is below this; GD's own limit is 2."""
DIVERGED = 700
"""The rise in log(−ℓ′), over its largest value at the start, that counts as divergence."""
SPACING = 0.58
"""The longest stretch, in σ, up to log t = 1e6: four checkpoints for each tenfold of log t."""
CLOSEST = 0.05
"""The least σ between checkpoints."""


class Descent:
    """A `Simulation` of gradient descent if `discrete`, else of gradient flow."""

    def __init__(self, tail: NumericTail, dataset: Dataset, training: Training, discrete: bool):
        training = with_start(dataset, training)
        network = network_of(dataset, training)
        start = np.array(training.start) if training.start else random_start(dataset, training)
        if discrete and training.step is None:
            training = replace(training, step=default_step(tail, dataset, network, floats(start)))
        self.training = training
        self._objective = Objective(tail, dataset, network, floats(start))
        self._stages = stages_for(training.digits, arb(0))
        self._generator = np.random.default_rng(0)
        self._interval, self._batch, self._failures = 0.25, 1, 0
        self._work: Counter[str] = Counter()
        self._milestones: dict[str, arb] = {}
        self._bits = int((training.digits + 20) * BITS_PER_DIGIT)
        with precision(self._bits), np.errstate(all="ignore"):
            self._step = ball(training.step).mid() if discrete else None
            self._state = self._first_state(start)
            self._clock, self._calm = self._time_scale()
        self._marked = self._state.time

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        end = self._end(horizon)
        done = False
        while not done:
            with precision(self._bits), np.errstate(all="ignore"):
                if self._state.time < end:
                    self._move(end, horizon.max_norm)
                w = self._objective.network.predictor(self._state.theta)
                done = self._state.time >= end or length(w) >= (horizon.max_norm or np.inf)
                due = done or self._clock.between(self._marked, self._state.time) > CLOSEST
                checkpoint = self._checkpoint() if due else None
            yield checkpoint

    def __copy__(self) -> "Descent":
        twin = object.__new__(Descent)
        twin.__dict__ = {**vars(self), "_generator": deepcopy(self._generator)}
        twin._work, twin._milestones = self._work.copy(), self._milestones.copy()
        return twin

    def notes(self) -> list[str]:
        work, at = self._work, {key: decimal(t, 12) for key, t in self._milestones.items()}
        notes = []
        if self._step is not None:
            notes.append(f"Steps really taken: {work['steps']:,}.")
        if "bridge" in at:
            notes.append(f"The modified equation took over at step {at['bridge']}.")
        if "flow" in at:
            notes.append(f"From log t = {at['flow']} GD and its flow agree to working precision.")
        if work["stretches"]:
            notes.append(
                f"Radau collocation crossed "
                f"{work['stretches']} stretches of log time; {work['rejected']} more were "
                f"rejected, and {work['kinks']} were cut short at a kink of the loss."
            )
        number = self._state.number
        arithmetic = "float64" if number is FLOAT64 else f"up to {number.bits} bits"
        if "balls" in at:
            arithmetic = f"float64 until log t = {at['balls']}, then {arithmetic}"
        return [*notes, f"Arithmetic: {arithmetic}."]

    def _first_state(self, start: Array) -> State:
        size = max(float(np.abs(floats(start)).max()), self._objective.unit)
        roomy = abs(np.log2(size)) * self.training.depth < FLOAT_RANGE
        plain = roomy and float64_serves(self.training.digits, 0)
        state = State(Balls(self._bits), arb(0), *[Balls(self._bits).exact(balls(start))] * 2)
        return self._rounded(state.held_in(FLOAT64) if plain else state, 1)

    def _time_scale(self) -> tuple[Clock, arb]:
        """The clock, and the least f at the start."""
        objective, state = self._objective, self._state
        rows = objective.rows(state.number)
        f, slope = objective.tail.evaluate(
            rows.margins(objective.network.predictor(state.theta[None]))
        )
        least = state.number.exact(f).min()
        if not arb(least).is_finite():
            raise InputError("the loss cannot be evaluated at the start; give another --w0")
        pace = (np.exp(least - f) * (1 + np.abs(slope)) * rows.lengths**2).sum()
        pace = arb(pace) * length(state.theta).max(objective.unit) ** (2 * self.training.depth - 2)
        unit = arb(least).exp() / pace
        return Clock((unit if self._step is None else (unit / self._step).max(1)).mid()), arb(least)

    def _end(self, horizon: Horizon) -> arb:
        with precision(self._bits + 4 * max(horizon.value.adjusted(), 0) + 64):
            time = horizon.log_t().exp() if horizon.logarithmic else ball(horizon.value)
            return (time if self._step is None else time.mid().floor()).mid()

    def _move(self, end: arb, max_norm: float | None) -> None:
        state = self._state
        outlook = look(self._objective, self._clock, self._step, state)
        if not (outlook.norm.is_finite() and outlook.f.min() > self._calm - DIVERGED):
            raise DivergenceError(self._divergence())
        self._stages = stages_for(self.training.digits, state.rate)
        span = self._span(outlook, end, max_norm)
        while self._worth_bridging(span, outlook):
            needs = needs_of(
                span,
                state,
                outlook,
                self.training.digits,
                float(self._clock.between(span.end, end)),
            )
            with precision(max(needs.number.bits, self._bits)):
                attempt = Stretch(self._objective, state, outlook, span, needs).cross(self._stages)
            if attempt.kink is None:
                return self._conclude(span, attempt.state, attempt.error)
            self._work["kinks"] += 1
            span = replace(span, end=self._whole(self._clock.after(state.time, arb(attempt.kink))))
        return self._take_steps(outlook, replace(span, end=end))

    def _span(self, outlook: Outlook, end: arb, max_norm: float | None) -> Span:
        state, clock = self._state, self._clock
        interval = min(self._interval, max(SPACING, (float(clock.reading(state.time)) - 12) / 4))
        if max_norm is not None and outlook.norm > 0:
            norm = length(self._objective.network.predictor(state.theta))
            room = max(float((max_norm / norm).log()), 0) + 0.1
            interval = min(interval, outlook.growth.interval_to_grow(room / self.training.depth))
        left = float(clock.between(state.time, end))
        if left > 1.1 * interval:  # and leave no sliver for last
            end = self._whole(clock.after(state.time, arb(min(interval, left / 2))))
        depth = self.training.depth
        return Span(clock, state.time, end, self._step, outlook.growth, outlook.norm, depth)

    def _whole(self, time: arb) -> arb:
        return time if self._step is None else time.ceil().mid()

    def _worth_bridging(self, span: Span, outlook: Outlook) -> bool:
        if self._step is None:
            return True
        if span.end - span.start < max(40, 2 * (self._stages + 1) ** 2):
            return False
        theta, (rows, f, slope) = self._state.theta, (outlook.rows, outlook.f, outlook.slope)
        return self._objective.sharpness(theta, rows, f, slope, self._step) < STABLE

    def _conclude(self, span: Span, state: State | None, error: float) -> None:
        """Take the new state, if there is one, and choose the next interval."""
        interval = float(span.interval)
        factor = float(np.clip(0.85 * max(error, 1e-30) ** (-1 / (self._stages + 3)), 0.3, 5))
        if state is None:
            self._work["rejected"] += 1
            # An error that shrinking does not cure is a thin layer, as after a kink: dive for it.
            self._interval = interval * (min(factor, 0.2) if self._failures else factor)
            self._failures += 1
            if self._failures == 16 and self._state.number is FLOAT64:
                self._enter(self._state.held_in(Balls(self._bits)))
            if self._failures > 500:
                raise DivergenceError(self._divergence())
            return
        if factor < 1 or interval > 0.4 * self._interval:  # else something other than error cut it
            self._interval = interval * (min(factor, 1) if self._failures else factor)
        self._work["stretches"] += 1
        self._batch, self._failures = 16, 0
        if self._step is not None and span.feels_steps(state.number.bits):
            self._milestones.setdefault("bridge", span.start)
            self._milestones.pop("flow", None)
        elif self._step is not None:
            self._milestones.setdefault("flow", span.start.log())
        self._enter(self._rounded(state, 1))

    def _take_steps(self, outlook: Outlook, span: Span) -> None:
        """A batch of real steps. Batches double until a stretch succeeds."""
        assert self._step is not None
        count = (
            self._batch
            if span.end - span.start > self._batch
            else int(float(span.end - span.start))
        )
        state = self._state
        short = replace(span, end=span.start + count)
        state = state.held_in(needs_of(short, state, outlook, self.training.digits).number)
        with precision(max(state.number.bits, self._bits)):
            rows, log_step = self._objective.rows(state.number), self._step.log()
            thetas = np.array([state.theta, state.shadow])
            for _ in range(count):
                thetas = state.number.exact(thetas + self._objective.pull(thetas, rows, log_step))
            if not length(thetas[0]).is_finite():
                raise DivergenceError(self._divergence())
            self._enter(self._rounded(State(state.number, short.end, *thetas), count))
        self._work["steps"] += count
        cost = rows.rough.size * (1 if isinstance(state.number, Float64) else 1000)
        self._batch = int(min(2 * self._batch, 4096, max(2e8 / cost, 1)))
        self._interval = max(self._interval, 0.0) * 1.5

    def _rounded(self, state: State, operations: int) -> State:
        """Give the shadow the rounding errors of so many operations."""
        noise = self._generator.normal(0, operations**0.5, len(state.shadow))
        ulp = state.number.scalar(arb(2) ** -state.number.bits)
        return replace(state, shadow=state.number.exact(state.shadow + state.shadow * noise * ulp))

    def _enter(self, state: State) -> None:
        if self._state.number is FLOAT64 and state.number is not FLOAT64 and self._state.time > 0:
            self._milestones["balls"] = self._state.time.log()
        self._state, self._bits = state, max(self._bits, state.number.bits)

    def _checkpoint(self) -> Checkpoint:
        state, network = self._state, self._objective.network
        self._marked = state.time
        w, shadow = state.number.exact(network.predictor(np.array([state.theta, state.shadow])))
        layers = tuple(network.layers(state.theta)) if network.depth > 1 else ()
        return Checkpoint(state.time.log().mid(), w, shadow, state.number.bits - 1, layers)

    def _divergence(self) -> str:
        if self.training.step is None:
            return f"the flow blows up near t = {decimal(self._state.time, 6)}"
        return f"gradient descent diverges with step {decimal(self.training.step, 6)}; lower --step"
