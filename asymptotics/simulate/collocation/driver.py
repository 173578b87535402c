"""The choice, move by move, between real steps and a stretch of collocation."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.errors import DivergenceError, InputError, SolverFailure
from asymptotics.numerics.arithmetic import (
    FLOAT64,
    Float64,
    floats,
    length,
    one_thread,
)
from asymptotics.numerics.precision import (
    BITS_PER_DIGIT,
    Array,
    ball,
    balls,
    decimal,
    midpoints,
    precision,
)
from asymptotics.problem.training import Checkpoint, Horizon, Problem
from asymptotics.problem.traits import StepForm
from asymptotics.simulate.base import Memory, UpdateRule
from asymptotics.simulate.collocation.accuracy import Requirements, float64_serves, stages_for
from asymptotics.simulate.collocation.frame import Clock, Schedule, TimeSpan
from asymptotics.simulate.collocation.holding import Held, held
from asymptotics.simulate.collocation.losses import LossLog
from asymptotics.simulate.collocation.state import FLOAT_RANGE, LocalAnalysis, State, System
from asymptotics.simulate.collocation.stretch import Attempt, Stretch
from asymptotics.simulate.collocation.work_log import WorkLog
from asymptotics.simulate.iterate import Evaluator, Iterate
from asymptotics.simulate.steps.steppers import evaluator_of

FURTHEST_START = 1e18
STABLE = 1.9
"""Steps are bridged only while η times the sharpness is below this; GD's own limit is 2."""
DIVERGED = 700
"""The rise in log(−ℓ′), over its largest value at the start, that counts as divergence."""
MOST_STIFFNESS = 10**4
"""In bits. The latest horizon needs under a thousand, so only a step that is far too long does."""
MOST_FAILURES = 500
"""Rejected stretches in a row. Each rejection shortens the next try, so by then none will do."""
MOST_RETURNS = 30
"""Stretches in a row that end at a kink and begin on pieces met before. Where ℓ′ jumps, the flow
can be pushed onto the kink from both sides, and has no classical solution."""
SPACING = 0.58
"""The longest stretch, in σ, up to log t = 1e6: four checkpoints for each tenfold of log t."""
NORMALIZED_SPACING = 0.07
"""The same for normalized steps, whose laws are powers of t."""
RESTING_RISE = 8
"""The most by which log t rises in one stretch while some rows keep their weight."""
CLOSEST = 0.05
"""The least σ between checkpoints."""
CLOSEST_PERIODIC = 0.02
"""The same on a tail that oscillates, and there the most too: they have to show its extremes."""
PERIODIC_MARGIN, PERIODIC_STAGES = 8, 14
"""From this margin on such a tail gets more nodes, so that a stretch covers most of a period."""
TALL_STAGES = 10
"""With very many rows, reading them is the cost of a product, whatever the number of nodes."""
CLOSEST_RESTING = 0.005
"""The same while every row keeps its weight: w may then gain all its digits in a tenfold of t."""


class FlowRule(UpdateRule):
    """Gradient descent with a fixed step, or its flow. It skips ahead from the very start."""

    follows_flow = deep = skips_ahead = True
    form: StepForm | None = StepForm()
    horizon = Horizon(Decimal("1e6"), logarithmic=True, max_norm=1e100)

    def step(self, at: Iterate, memory: Memory) -> Array:
        return at.theta + at.gradient.descent(at.log_step)

    def steps_precisely(self, problem: Problem) -> bool:
        return True

    def begin(self, problem: Problem) -> "Collocation":
        return Collocation(self, System(problem), 0, problem.start, problem.start)


class Leg(NamedTuple):
    """One move of a run. With no `path`, it was made by real steps."""

    start: arb
    end: arb
    path: Callable[[list[arb]], Array] | None


class Collocation:
    """A `Simulation` that starts from θ and its shadow at a time. The rule may keep no memory."""

    limit = Horizon(Decimal("1e100"), logarithmic=True, max_norm=10**3000)
    legs: list[Leg] | None = None
    """A caller who puts a list here has each move added to it."""

    stretch = Stretch

    def __init__(
        self,
        rule: UpdateRule,
        system: System,
        time: int,
        theta: Array,
        shadow: Array,
        step: Schedule | None = None,
    ) -> None:
        """`step` takes the place of the problem's fixed one."""
        self._rule, self._system, self.training = rule, system, system.problem.training
        self._generator, self._log, self._marked = np.random.default_rng(0), WorkLog(), arb(time)
        self._stages = stages_for(self.training.digits, arb(0))
        self._interval, self._batch, self._failures, self._exhaustions = 0.25, 1, 0, 0
        self._held: tuple[Held, ...] = ()
        self._at_rest, self._closest, self._last_error = False, CLOSEST, np.inf
        self._crossings: tuple[bytes, ...] = ()
        self._bits = int((self.training.digits + 20) * BITS_PER_DIGIT)
        with precision(self._bits), np.errstate(all="ignore"):
            self._eta = eta = ball(self.training.step or 1).mid()
            number = self.training.number(self._bits)
            state = State(number, arb(time), *number.exact(balls([theta, shadow])))
            size = max(float(np.abs(floats(theta)).max()), system.unit)
            in_range = abs(np.log2(size)) * self.training.depth < FLOAT_RANGE
            if in_range and self._floats_serve:
                state = state.held_in(FLOAT64)
            self._least_f, unit = _time_scale(system, state)
            self._step = system.schedule
            if system.normalized:
                unit = arb(1)
            elif self.training.step is not None:
                self._step = step or (lambda _: eta)
                unit = _steps_in(unit, self._step, state.time)
            self._clock, self._state = Clock(unit.mid()), self._rounded(state, 1)
        self._losses = _loss_log(rule, system.problem)

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        end = self._end(horizon)
        done = False
        while not done:
            threads = one_thread((self._stages + 1) * self._system.model.size)
            with precision(self._bits), np.errstate(all="ignore"), threads:
                if self._state.time < end:
                    self._move(end, horizon.max_norm)
                    self._hold()
                w = self._system.model.predictor(self._state.theta)
                done = self._state.time >= end or length(w) >= (horizon.max_norm or np.inf)
                due = done or self._clock.between(self._marked, self._state.time) > self._closest
                checkpoint = self._checkpoint() if due else None
            yield checkpoint

    def __copy__(self) -> "Collocation":
        duplicate = object.__new__(type(self))
        vars(duplicate).update(
            vars(self), _generator=deepcopy(self._generator), _log=replace(self._log)
        )
        return duplicate

    @property
    def unit(self) -> arb:
        """The time in which the start changes appreciably."""
        return self._clock.unit

    @property
    def _floats_serve(self) -> bool:
        return self.training.allows_floats and float64_serves(self.training.digits, 0)

    def notes(self) -> list[str]:
        return self._log.sentences(self._state.number)

    def _end(self, horizon: Horizon) -> arb:
        with precision(self._bits + 4 * max(horizon.value.adjusted(), 0) + 64):
            time = horizon.log_t().exp() if horizon.logarithmic else ball(horizon.value)
            return (time if self._step is None else time.mid().floor()).mid()

    def _move(self, end: arb, max_norm: float | None) -> None:
        state = self._state
        if self._at_rest:
            later = self._whole(self._clock.after(state.time, self._longest_interval()))
            return self._enter(replace(state, time=later.min(end).mid()))
        local = self._local()
        if not (local.norm.is_finite() and local.f.min() > self._least_f - DIVERGED):
            raise DivergenceError(self._divergence())
        if not local.stiffness < MOST_STIFFNESS:
            raise SolverFailure("a step threw w too far to follow; lower --step, or change --w0")
        periodic = (
            self._system.objective.tail.oscillates and float(local.margins.min()) > PERIODIC_MARGIN
        )
        self._stages = stages_for(self.training.digits, state.rate) + PERIODIC_STAGES * periodic
        if self._system.model.is_linear and local.rows.rough.is_tall:
            self._stages = max(self._stages, TALL_STAGES)
        self._closest = CLOSEST_PERIODIC if periodic else CLOSEST
        self._closest = CLOSEST_RESTING if local.resting.all() else self._closest
        span = self._span(local, end, max_norm)
        is_cut = False
        while self._worth_bridging(span, local):
            if not span.interval > 0:  # it has shrunk below the resolution of t
                raise SolverFailure(self._failure())
            required = Requirements(span, local, left=float(self._clock.between(span.end, end)))
            with precision(max(required.number.bits, self._bits)):
                stretch = self.stretch(span, local, required)
                attempt = stretch.cross(self._stages)
            if attempt.kink is None:
                self._refuse_sliding(stretch.pieces if is_cut else None)
                return self._conclude(span, attempt)
            self._log.kinks, is_cut = self._log.kinks + 1, True
            span = replace(span, end=self._whole(self._clock.after(state.time, arb(attempt.kink))))
        return self._take_steps(local, replace(span, end=end))

    def _local(self) -> LocalAnalysis:
        return LocalAnalysis(self._system, self._clock, self._step, self._state)

    def _refuse_sliding(self, pieces: Array | None) -> None:
        """`pieces` are the rows' during a stretch that was cut at a kink."""
        if pieces is None or self._step is not None:
            self._crossings = ()
            return
        self._crossings = met = (*self._crossings[-2 * MOST_RETURNS :], pieces.tobytes())
        changes = [later for earlier, later in pairwise(met) if later != earlier]
        if len(changes) - len(set(changes)) >= MOST_RETURNS:
            raise SolverFailure(
                f"near t = {decimal(self._state.time, 6)} a margin stays on a kink of the loss, "
                "where the flow is not defined; use gd with a small --step"
            )

    def _span(self, local: LocalAnalysis, end: arb, max_norm: float | None) -> TimeSpan:
        state, clock = self._state, self._clock
        interval = min(self._interval, float(self._longest_interval()))
        if local.resting.any():
            interval = min(interval, float((RESTING_RISE / clock.level(state.time)).log1p()))
        interval = min(interval, NORMALIZED_SPACING) if self._system.normalized else interval
        if self._closest == CLOSEST_PERIODIC:
            interval = min(interval, 1.01 * CLOSEST_PERIODIC)
        if max_norm is not None and local.norm > 0:
            norm = length(self._system.model.predictor(state.theta))
            room = max(float((max_norm / norm).log()), 0) + 0.1
            interval = min(interval, local.growth.interval_to_grow(room / self.training.depth))
        left = float(clock.between(state.time, end))
        if left > 1.1 * interval:  # and leave no very short stretch for last
            end = self._whole(clock.after(state.time, arb(min(interval, left / 2))))
        depth = self.training.depth
        return TimeSpan(clock, state.time, end, self._step, local.growth, local.norm, depth)

    def _longest_interval(self) -> arb:
        return arb(max(SPACING, (float(self._clock.reading(self._state.time)) - 12) / 4))

    def _hold(self) -> None:
        state = self._state
        if self._at_rest or self._failures or not self._system.may_overlap:
            return
        if (found := held(self._system, state, self._clock.level(state.time), self._bits)) is None:
            return
        self._held += (found,)
        self._log.holds += ((state.time, found.span.rank),) * bool(found.span.rank)
        self._system, self._at_rest = found.system or self._system, found.system is None
        self._state = found.state.held_in(FLOAT64) if self._floats_serve else found.state

    def _whole(self, time: arb) -> arb:
        return time if self._step is None else time.ceil().mid()

    def _worth_bridging(self, span: TimeSpan, local: LocalAnalysis) -> bool:
        if self._step is None:
            return True
        if span.end - span.start < max(40, 2 * (self._stages + 1) ** 2):
            return False
        return local.sharpness(self._step(span.start)) < STABLE

    def _conclude(self, span: TimeSpan, attempt: Attempt) -> None:
        """Take the new state, if there is one, and choose the next interval."""
        interval, state, error = float(span.interval), attempt.state, attempt.error
        # The order lies between the stages' and the method's: assume whichever is more cautious.
        order = self._stages + 3 if error > 0.2 else 1.6 * self._stages
        factor = float(np.clip(max(error / 0.2, 1e-60) ** (-1 / order), 0.3, 5))
        if state is None:
            self._log.rejected += 1
            # An error that shrinking does not cure is a boundary layer, as after a kink.
            stalled = self._failures and not error < self._last_error / 3
            self._interval = interval * (min(factor, 0.2) if stalled else factor)
            self._last_error = error
            self._failures += 1
            self._exhaustions += attempt.precision_exhausted
            if self._state.number is FLOAT64 and (self._failures >= 16 or self._exhaustions >= 8):
                self._enter(self._state.held_in(self.training.number(self._bits)))
            if self._failures > MOST_FAILURES:
                raise SolverFailure(self._failure())
            return
        if factor < 1 or interval > 0.4 * self._interval:  # else something other than error cut it
            self._interval = interval * (min(factor, 1) if self._failures else factor)
        self._log.crossed(span, state.number.bits)
        self._batch, self._failures = 16, 0
        self._enter(self._rounded(state, 1))
        if self._losses and attempt.path and not self._held:
            self._losses = self._losses.after_stretch(span.start, span.end, attempt.path)
        if self.legs is not None:
            self.legs.append(Leg(span.start, span.end, attempt.path))

    def _take_steps(self, local: LocalAnalysis, span: TimeSpan) -> None:
        """A batch of real steps. Batches double until a stretch succeeds."""
        assert self._step is not None
        count = int(float((span.end - span.start).min(self._batch)))
        short = replace(span, end=span.start + count)
        state = self._state.held_in(Requirements(short, local).number)
        with precision(max(state.number.bits, self._bits)):
            rows = self._system.rows(state.number)
            evaluator = Evaluator(self._system.problem, rows, self._eta)
            thetas = np.array([state.theta, state.shadow])
            path = [state.theta]
            for taken in range(count):
                at = evaluator.at(thetas, span.start + taken)
                thetas = state.number.exact(self._rule.step(at, {}))
                path.append(thetas[0])
            if not length(thetas[0]).is_finite():
                raise DivergenceError(self._divergence())
            if self._losses and not self._held:
                self._losses = self._losses.after_steps(span.start, np.array(path))
            self._enter(self._rounded(State(state.number, short.end, *thetas), count))
        self._log.steps += count
        if self.legs is not None:
            self.legs.append(Leg(span.start, short.end, None))
        cost = rows.rough.values.size * (1 if isinstance(state.number, Float64) else 1000)
        self._batch = int(min(2 * self._batch, 4096, max(2e8 / cost, 1)))
        self._interval = min(1.5 * self._interval, SPACING)

    def _rounded(self, state: State, operations: int) -> State:
        """Give the shadow the rounding errors of so many operations."""
        noise = self._generator.normal(0, operations**0.5, len(state.shadow))
        ulp = state.number.scalar(arb(2) ** -state.number.bits)
        return replace(state, shadow=state.number.exact(state.shadow + state.shadow * noise * ulp))

    def _enter(self, state: State) -> None:
        if self._state.number is FLOAT64 and state.number is not FLOAT64 and self._state.time > 0:
            self._log.floats_until = self._state.time
        self._state, self._bits = state, max(self._bits, state.number.bits)

    def _checkpoint(self) -> Checkpoint:
        state, model = self._state, self._system.model
        self._marked = state.time
        w, shadow = state.number.exported(model.predictor(np.array([state.theta, state.shadow])))
        with precision(self._bits + 128):
            for part in reversed(self._held):  # rounding gives the rest a little of each span
                rest = [part.span.off(v) for v in balls([w, shadow])]
                w, shadow = midpoints(np.array(rest) + part.parts)
        layers = tuple(model.layers(state.number.exported(state.theta)))
        losses = self._losses.history if self._losses else None
        log_t, bits = state.time.log().mid(), state.number.bits - 1
        return Checkpoint(log_t, w, shadow, bits, layers, losses=losses)

    def _failure(self) -> str:
        time = self._state.time
        where = f"log t = {decimal(time.log(), 6)}" if time > 0 else "the start"
        remedy = "a smaller --log-until" if time > 0 else "another --w0 or --seed"
        return f"the solver could not go on past {where}; try {remedy}, or more --digits"

    def _divergence(self) -> str:
        if self.training.step is None:
            return f"the flow blows up near t = {decimal(self._state.time, 6)}"
        return f"gradient descent diverges with step {decimal(self.training.step, 6)}; lower --step"


def _steps_in(flow_time: arb, step: Schedule, now: arb) -> arb:
    """Roughly, and on the small side. A step that grows is taken to be a power of t."""
    count = (flow_time / step(now)).max(1).mid()
    if count > now > 0 and (rise := step(count) / step(now)) > 1:
        span = (count / now).log()
        return now * (span * span / (span + rise.log())).exp()
    return count


def _loss_log(rule: UpdateRule, problem: Problem) -> LossLog | None:
    """For gradient descent on one layer with η ≥ 2/β, where the loss may rise."""
    if not (rule.form == StepForm() and problem.has_long_step):
        return None
    try:
        with precision(64):
            return LossLog(evaluator_of(problem, FLOAT64))
    except InputError:  # the loss is not bounded below
        return None


def _time_scale(system: System, state: State) -> tuple[arb, arb]:
    """The least f, and the flow time in which the state changes appreciably."""
    rows, model = system.rows(state.number), system.model
    f, slope = system.exponents(state.theta, rows)
    least = state.number.exact(f).min()
    if not arb(least).is_finite():
        system.screen(state.theta, arb(0), state.number)  # it names a margin that has no f
        raise InputError("the loss has no gradient to follow at the start; give another --w0")
    if abs(least) > FURTHEST_START:
        raise InputError(
            f"the start is too far out: f is {decimal(least, 3)} there, and the limit is 1e18; "
            "give a smaller --w0"
        )
    pace = arb((np.exp(least - f) * (1 + np.abs(slope)) * rows.rough.lengths**2).sum())
    pace *= length(state.theta).max(system.unit) ** (2 * model.depth - 2)
    return arb(least), arb(least).exp() / pace
