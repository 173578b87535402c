"""Following a `System`, move by move: by a stretch of collocation, or where that would not pay, by
iterating its equation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.errors import DivergenceError, SolverFailure
from asymptotics.numerics.arithmetic import FLOAT64, Float64, floats, length, nonzero
from asymptotics.numerics.copying import Copyable
from asymptotics.numerics.precision import (
    BITS_PER_DIGIT,
    Array,
    ball,
    balls,
    decimal,
    log2_size,
    midpoints,
    precision,
)
from asymptotics.numerics.threads import one_thread
from asymptotics.problem.pieces import HELD
from asymptotics.problem.training import Checkpoint, Horizon
from asymptotics.simulate.collocation.accuracy import Requirements, float64_serves, stages_for
from asymptotics.simulate.collocation.choices import Tries
from asymptotics.simulate.collocation.control import Control
from asymptotics.simulate.collocation.frame import Clock, Schedule, TimeSpan
from asymptotics.simulate.collocation.holding import Held, held
from asymptotics.simulate.collocation.losses import loss_log
from asymptotics.simulate.collocation.nonlinear import MOST_WHOLE
from asymptotics.simulate.collocation.separation import Watch
from asymptotics.simulate.collocation.sliding import SlidingStretch, closing_in
from asymptotics.simulate.collocation.start import steps_in, time_scale
from asymptotics.simulate.collocation.state import FLOAT_RANGE, LocalAnalysis, State, System
from asymptotics.simulate.collocation.stretch import Attempt, Stretch
from asymptotics.simulate.collocation.work_log import WorkLog
from asymptotics.simulate.shadow import SAFETY, RoundingErrors, roundings

STABLE = 1.9
"""Steps are bridged only while η times the sharpness is below this; GD's own limit is 2."""
DIVERGED = 700
"""The rise in log(−ℓ′), over its largest value at the start, that counts as divergence."""
MOST_STIFFNESS = 10**4
"""In bits. The latest horizon needs under a thousand, so only a step that is far too long does."""
ITERATED_COST = 20
"""By how many times a stretch of a large model costs more real steps than one of a small one."""
CHATTER = 1e-5
"""The length of a step over ‖θ‖ from which the steps at a kink of the loss are followed as the
flow."""


class Leg(NamedTuple):
    """One move of a run. With no `path`, it was made by real steps."""

    start: arb
    end: arb
    path: Callable[[list[arb]], Array] | None


def _chatter_of(local: LocalAnalysis, clock: Clock) -> arb:
    """t times the length of a step over ‖θ‖, were no terms to cancel in it."""
    time, speed = local.state.time, local.growth.speed * arb(2) ** local.cancellation
    return (speed / clock.level(time) / nonzero(local.norm)).mid()


class Collocation(Copyable):
    """It starts from θ and its shadow at a time."""

    legs: list[Leg] | None = None
    """A caller who puts a list here has each move added to it."""

    stretch = Stretch
    _most_chatter = CHATTER
    _chatter = arb(0)
    """That of `_chatter_of`, at the last move's start. It does not grow."""
    _as_flow = False
    """Whether the steps are followed as their flow, even where there are no kinks."""

    _changed_in_place = ("_rounding", "_log", "_control", "_watch")

    def __init__(
        self,
        system: System,
        time: int,
        theta: Array,
        shadow: Array,
        step: Schedule | None = None,
        logs_losses: bool = False,
    ) -> None:
        """`step` takes the place of the problem's fixed one."""
        self._system, self.training = system, system.problem.training
        self._rounding, self._log, self._marked = RoundingErrors(), WorkLog(), arb(time)
        self._held: tuple[Held, ...] = ()
        self._at_rest, self._batch, self._cut_on = False, 1, tuple[bytes, ...]()
        is_flow = self._as_flow or (self.training.step is None and self.stretch is Stretch)
        loss_has_kinks = bool(system.objective.tail.kinks)  # found now, in balls
        self._slides = system.model.has_kinks or (is_flow and loss_has_kinks)
        """Whether it follows the flow along kinks."""
        self._bits = int((self.training.digits + 20) * BITS_PER_DIGIT)
        with precision(self._bits), np.errstate(all="ignore"):
            eta = ball(self.training.step or 1).mid()
            number = self.training.number(self._bits)
            state = State(number, arb(time), *number.exact(balls([theta, shadow])))
            size = max(float(np.abs(floats(theta)).max()), system.unit)
            in_range = abs(np.log2(size)) * system.degree < FLOAT_RANGE
            if in_range and self._floats_serve:
                state = state.held_in(FLOAT64)
            self._least_f, unit = time_scale(system, state)
            self._step = system.schedule
            if system.normalized:
                unit = arb(1)
            elif self.training.step is not None:
                self._step = step or (lambda _: eta)
                unit = steps_in(unit, self._step, state.time)
            self._clock, self._state = Clock(unit.mid()), self._rounded(state, 1)
        digits = self.training.digits
        self._control = Control(self._clock, digits, stages_for(digits, arb(0)))
        self._watch = None if system.model.is_linear else Watch(self._clock.unit)
        self._losses = loss_log(system.problem) if logs_losses else None

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        end = self._end(horizon)
        done = False
        while not done:
            threads = one_thread((self._control.stages + 1) * self._system.model.size)
            with precision(self._bits), np.errstate(all="ignore"), threads:
                if self._state.time < end:
                    self._move(end, horizon.max_norm)
                    self._hold()
                extent = self._system.model.extent(self._state.theta)
                done = self._state.time >= end or extent >= (horizon.max_norm or np.inf)
                passed = self._clock.between(self._marked, self._state.time)
                due = done or (passed > self._control.closest and not self._state.settling)
                checkpoint = self._checkpoint() if due else None
            yield checkpoint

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
            # The exponential of log t needs more bits than log t has before its point.
            self._bits = max(self._bits, 64 + 2 * int(log2_size(self._clock.level(state.time))))
            later = self._whole(self._clock.after(state.time, self._control.longest(state.time)))
            return self._enter(replace(state, time=min(later, end)))
        if self._watch and not self._watch.is_in_range(state):
            raise DivergenceError(self._divergence())
        local = self._local()
        if not (local.norm.is_finite() and local.f.min() > self._least_f - DIVERGED):
            raise DivergenceError(self._divergence())
        if not local.stiffness < MOST_STIFFNESS:
            raise SolverFailure("a step threw w too far to follow; lower --step, or change --w0")
        if self._watch:
            self._watch.check(local, self._log.steps)
        self._control.adapt(local)
        if self._slides and self._step is not None:
            self._chatter = _chatter_of(local, self._clock)
        span = self._span(local, end, max_norm)
        is_cut, tries = False, Tries()
        while self._worth_bridging(span, local):
            if not span.interval > 0:  # it has shrunk below the resolution of t
                raise SolverFailure(self._failure())
            required = Requirements(span, local, left=float(self._clock.between(span.end, end)))
            with precision(max(required.number.bits, self._bits)):
                parts = span, local, required
                stretch = SlidingStretch(*parts, tries) if self._slides else self.stretch(*parts)
                attempt = stretch.cross(self._control.stages)
            if attempt.kink is None:
                self._follow_crossings(stretch.pieces if is_cut and not self._slides else None)
                return self._conclude(span, attempt)
            self._log.kinks, is_cut = self._log.kinks + 1, True
            if self._begins_to_slide(local):
                return None
            span = replace(span, end=self._whole(self._clock.after(state.time, arb(attempt.kink))))
        return (
            None
            if self._begins_to_slide(local)
            else self._take_steps(local, replace(span, end=end))
        )

    def _local(self) -> LocalAnalysis:
        return LocalAnalysis(self._system, self._clock, self._step, self._state)

    def _follow_crossings(self, pieces: Array | None) -> None:
        """`pieces` are the rows' during a stretch that was cut at a kink. If two in a row crossed
        nothing, the longer tries that foretold a crossing were too inaccurate."""
        self._cut_on = () if pieces is None else (*self._cut_on[-2:], pieces.tobytes())
        if len(self._cut_on) == 3 and len(set(self._cut_on)) == 1:
            self._control.interval /= 2

    def _begins_to_slide(self, local: LocalAnalysis) -> bool:
        """Steps chatter about a kink of the loss, by 1/t of θ times the ratio of its slopes."""
        kinks, state = self._system.objective.tail.kinks, self._state
        if not (self._is_discrete and kinks):
            return False
        chatter = max(each.left / max(each.right, CHATTER) for each in kinks) / float(
            state.time + 1
        )
        if chatter < self._most_chatter and self._is_stable(local):
            errors = chatter * np.random.default_rng(0).normal(size=len(state.theta))
            self._state = replace(
                state, shadow=state.number.exact(state.shadow + state.theta * errors)
            )
            self._slides = True
        return self._slides

    def _span(self, local: LocalAnalysis, end: arb, max_norm: float | None) -> TimeSpan:
        state, clock, interval = self._state, self._clock, self._control.proposed(local, max_norm)
        left = float(clock.between(state.time, end))
        if left > 1.1 * interval:  # and leave no very short stretch for last
            end = self._whole(clock.after(state.time, arb(min(interval, left / 2))))
        degree = self._system.model.force_degree
        span = TimeSpan(clock, state.time, end, self._step, local.growth, local.norm, degree)
        return span if self._is_discrete else closing_in(span, state.sides)

    def _hold(self) -> None:
        state = self._state
        if self._at_rest or self._control.failures or not self._system.may_overlap:
            return
        if (found := held(self._system, state, self._clock.level(state.time), self._bits)) is None:
            return
        self._held += (found,)
        self._log.holds += ((state.time, found.span.rank),) if found.span.rank else ()
        self._system, self._at_rest = found.system or self._system, found.system is None
        self._state = found.state.held_in(FLOAT64) if self._floats_serve else found.state

    @property
    def _is_discrete(self) -> bool:
        return not (self._step is None or self._slides or self._as_flow)

    def _whole(self, time: arb) -> arb:
        return time.ceil().mid() if self._is_discrete else time

    def _worth_bridging(self, span: TimeSpan, local: LocalAnalysis) -> bool:
        if not self._is_discrete:
            return True
        least, model = max(40, 2 * (self._control.stages + 1) ** 2), self._system.model
        is_costly = (
            not model.is_linear and self._state.number is FLOAT64 and model.size > MOST_WHOLE
        )
        if span.end - span.start < least * (ITERATED_COST if is_costly else 1):
            return False
        return self._is_stable(local)

    def _is_stable(self, local: LocalAnalysis) -> bool:
        return self._step is None or local.sharpness(self._step(self._state.time)) < STABLE

    def _conclude(self, span: TimeSpan, attempt: Attempt) -> None:
        """Take the new state, if there is one."""
        self._control.learn(float(span.interval), attempt)
        if (state := attempt.state) is None:
            self._log.rejected += 1
            if self._state.number is FLOAT64 and self._control.needs_more_bits:
                self._enter(self._state.held_in(self.training.number(self._bits)))
            if self._control.is_stuck:
                raise SolverFailure(self._failure())
            return
        self._log.crossed(span, state.number.bits)
        self._batch = 16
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
            rows, thetas = self._system.rows(state.number), np.array([state.theta, state.shadow])
            path, log_step = [state.theta], state.number.scalar(self._step(span.start).log())
            for taken in range(count):
                if self._system.normalized:
                    log_step = state.number.scalar(self._step(span.start + taken).log())
                moves = self._system.descent(thetas, rows, log_step)
                thetas = state.number.exact(self._system.tied(thetas + moves))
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
        self._batch = int(min(2 * self._batch, 4096, max(5e8 / cost, 1)))
        self._control.lengthen()

    def _rounded(self, state: State, operations: int) -> State:
        """Give the shadow the rounding errors of so many operations."""
        shadow = self._rounding.applied(state.shadow, state.number, state.number.bits, operations)
        theta, shadow = self._system.tied(np.array([state.theta, shadow]))
        return replace(state, theta=theta, shadow=shadow)

    def _enter(self, state: State) -> None:
        if self._state.number is FLOAT64 and state.number is not FLOAT64 and self._state.time > 0:
            self._log.floats_until = self._state.time
        self._state, self._bits = state, max(self._bits, state.number.bits)

    def _checkpoint(self) -> Checkpoint:
        state = self._state
        self._marked = state.time
        w, shadow = state.number.exported(np.array([state.theta, self._chattering_shadow()]))
        with precision(self._bits + 128):
            for part in reversed(self._held):  # rounding gives the rest a little of each span
                rest = [part.span.off(v) for v in balls([w, shadow])]
                w, shadow = midpoints(np.array(rest) + part.parts)
        losses = self._losses.history if self._losses else None
        log_t, bits = state.time.log().mid(), state.number.bits - 1
        sides = state.sides and state.sides.of_model(self._system.problem)
        return Checkpoint(log_t, w, shadow, bits, losses=losses, sides=sides)

    def _chattering_shadow(self) -> Array:
        """The flow keeps to a held kink, and the steps are up to one step away from it. The flow
        would take that error out of its shadow, so it is added to each checkpoint."""
        state = self._state
        if self._chatter.is_zero() or not (state.sides and (state.sides.slopes == HELD).any()):
            return state.shadow
        size = SAFETY * self._chatter * length(state.theta) / (state.time + 1)
        ways = np.where(state.shadow < state.theta, -1, 1) * np.abs(roundings(state.theta.shape))
        moved = state.number.array(ways / 4) * state.number.scalar(size.mid())
        return state.number.exact(state.shadow + moved)

    def _failure(self) -> str:
        time = self._state.time
        where = f"log t = {decimal(time.log(), 6)}" if time > 0 else "the start"
        remedy = "a smaller --log-until" if time > 0 else "another start"
        lead = "the solver"
        if self._watch and not self._watch.is_separated:
            lead = "the model has not separated the data, and the solver"
        return f"{lead} could not go on past {where}; try {remedy}, or more --digits"

    def _divergence(self) -> str:
        if self.training.step is None:
            return f"the flow blows up near t = {decimal(self._state.time, 6)}"
        return f"gradient descent diverges with step {decimal(self.training.step, 6)}; lower --step"
