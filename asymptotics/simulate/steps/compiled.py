"""Steps in float64, by `loop.py`. The trajectory and its shadow each have rooms of their own, and
long slices of the two run in two threads."""

import ctypes
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Any

import numpy as np

from asymptotics.errors import InputError
from asymptotics.formula.arrays.graph import Node
from asymptotics.formula.arrays.ranges import ZERO
from asymptotics.formula.arrays.rounding import MOVED
from asymptotics.numerics.arithmetic import EPSILON
from asymptotics.numerics.copying import Copyable
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.jit import aligned
from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.problem.numeric.table import NO_PANELS, LossTable
from asymptotics.problem.rules.batches import UNIFORM
from asymptotics.problem.rules.own import Caller
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.rules.update import FUNCTION, STEPS
from asymptotics.problem.training import Problem
from asymptotics.simulate import shadow
from asymptotics.simulate.limits import LARGEST_THETA, step_cost
from asymptotics.simulate.steps import loop
from asymptotics.simulate.steps.monitors import MEASURED_FLOOR, WINDOWED
from asymptotics.simulate.steps.program import FACTOR, SQUARE, StepProgram
from asymptotics.simulate.steps.rooms import LoopData, high_and_low
from asymptotics.simulate.steps.stepper import SLICE_SECONDS, Stepper

SLICE, WORTH_A_THREAD = 2e8, 1e7
"""The work in one call, after which the caller may stop; and the least that is shared out."""
ANCHORED_SHARE = 8
"""About how many times less an anchored step costs."""
LARGEST_MARGIN = 1e15
"""Of anchored steps. Past it float64 cannot tell which rows matter."""
FAR_OUT = 100
"""In |f| at the start: the squares of gradients may be past the range of float64."""
CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class _Path(Copyable):
    """The trajectory, or its shadow. Copies share all but the rule's room."""

    def __init__(self, program: StepProgram, problem: Problem, data: LoopData, is_shadow: bool):
        native, error = program.native, EPSILON if is_shadow else 0.0
        self.t, self.status, self.failure = 0, loop.DONE, list[BaseException]()
        self.room = native.fill(aligned(1, native.size)[0], -error)
        self.room[native.start(MOVED)] = 1 + error
        for each, start in program.monitors.starts.items():
            self.room[native.start(each)] = start
        with precision(128):
            high, low = high_and_low(balls(problem.start))
        self.room[: len(high)] = high
        if program.is_compensated:
            self.room[len(high) : 2 * len(high)] = low
        self._step_factor, self._is_shadow = 1 + shadow.STEP_ERROR * error, is_shadow
        function = data.function
        self._callback = self._calling(program, problem, function) if function else CALLBACK(0)
        self._stages = program.stages(ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
        self._places = [native.start(each) for each in (STEPS, FACTOR, SQUARE)]
        self._places.append(program.memory_size)
        self.rooms = data.rooms(program, is_shadow)

    def __copy__(self) -> "_Path":
        duplicate = self._with(room=aligned(1, len(self.room))[0])
        duplicate.room[:] = self.room
        return duplicate

    def run(self, table: LossTable | None, steps: loop.Steps, max_norm: float) -> None:
        panels = NO_PANELS if table is None else table.shadow if self._is_shadow else table.panels
        rule = loop.RuleRoom(self._stages, self.room, *self._places)
        steps = steps._replace(factors=steps.factors * self._step_factor)
        taken, self.status = loop.take_steps(rule, *self.rooms, panels, steps, self.t, max_norm)
        self.t += taken
        if self.failure and not (self._is_shadow and isinstance(self.failure[0], Exception)):
            raise self.failure.pop()

    def _calling(self, program: StepProgram, problem: Problem, function: Any) -> Any:
        """An error is kept until the loop, which the nan stops, has returned."""
        (node,) = (each for each in program.native.outside if each.detail == FUNCTION)
        w, normalized, out = (program.native.view(self.room, x) for x in (*node.args[:2], node))
        caller, room, failure = Caller(function, problem), self.room, self.failure
        log_loss, t, eta = map(program.native.start, node.args[2:])

        def call(_: int) -> None:
            try:
                scalars = room.item(log_loss), room.item(t), room.item(eta)
                out[:] = caller(w.copy(), normalized.copy(), *scalars)
            except BaseException as error:
                failure.append(error)
                out[:] = math.nan

        return CALLBACK(call)


class CompiledStepper(Stepper):
    iterates: Floats
    """If they are kept: θ after each step of the latest slice, for the trajectory and for its
    shadow. They are nan from where a run stopped."""

    def __init__(
        self,
        problem: Problem,
        rule: Rule,
        table: LossTable | None = None,
        keeps_iterates: bool = False,
    ) -> None:
        """Runs on one loss may share its `table`."""
        self._problem, self._rule, self._batches = problem, rule, rule.batches(problem)
        objective, margins = problem.objective, problem.start_margins
        if not np.isfinite(margins).all():
            raise InputError("the model's score is not a number at the start; give another --start")
        with np.errstate(all="ignore"):
            is_far_out = not abs(objective.exponents(margins)[0].min()) < FAR_OUT
        self._program = program = StepProgram(problem, rule, is_far_out)
        self._data = data = LoopData(problem, rule, program)
        self._paths = [_Path(program, problem, data, is_shadow) for is_shadow in (False, True)]
        self._table = None
        if not (data.is_anchored or objective.is_coupled):
            self._table = table or LossTable(problem.tail, objective.shifted(margins))
        share = ANCHORED_SHARE if data.is_anchored and not data.function else 1
        self._cost = step_cost(problem, rule) / share
        self._limit = LARGEST_MARGIN / data.longest_row if data.is_anchored else LARGEST_THETA
        self._kept, self._end = problem.model.size if keeps_iterates else 0, 0
        self._is_lost = False
        if not self.size() < self._limit:
            raise InputError(f"--w0 is too long for this optimizer: the limit is {self._limit:.2g}")

    def __copy__(self) -> "CompiledStepper":
        return self._with(_paths=list(map(copy, self._paths)))

    def advance(self, goal: float, max_norm: float) -> None:
        """A slice that is cut short, because the table has far to grow, goes on in the next
        call."""
        (main, other), pause, first = self._paths, Deadline(SLICE_SECONDS), int(self.t)
        if self._end <= first:
            self._end = min(int(goal), first + max(1, int(SLICE / self._cost)))
            self.iterates = np.full((2, self._end - first, self._kept), np.nan)
        steps = self._steps(first, self._end)

        def run(path: _Path, end: int) -> None:
            part = slice(path.t - first, end - first)
            left = (each[part] for each in (*steps, self.iterates[int(path is other)]))
            reach = min(max_norm, self._limit) if path is main else min(100 * self._limit, 1e152)
            if path.t < end and not (path is other and self._is_lost):
                path.run(self._table, loop.Steps(*left), reach)

        while True:
            self._run_both(run)
            self._is_lost = self._is_lost or other.status == loop.TOO_LONG
            behind = [x for x in self._paths if x.status == loop.OFF_TABLE and self._table]
            for path in behind[: 1 if self._is_lost else 2]:
                assert self._table is not None
                self._table.grow(path.rooms.work.margins)
            if main.t == self._end and (other.t == self._end or self._is_lost):
                break
            if pause.passed:
                return
        self.t = self._end
        if self._limit <= self.size() < LARGEST_THETA and self._limit < max_norm:
            raise InputError(
                f"‖w‖ passes {self._limit:.2g} at step {self.t:,}, too far for float64; "
                "ask for an earlier horizon or a smaller --step"
            )

    def _run_both(self, run: Callable[[_Path, int], None]) -> None:
        """The slice ends where the trajectory is too long, and the shadow must not pass that."""
        main, other = self._paths
        is_long = (self._end - max(main.t, other.t)) * self._cost > WORTH_A_THREAD
        before = other.t, other.room.copy()
        if is_long and not self._data.function:
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(run, self._paths, [self._end] * 2))
        else:
            run(main, self._end)
        if main.status == loop.TOO_LONG:
            self._end, main.status = main.t, loop.DONE
        if other.t > main.t:
            (other.t, other.room[:]), other.status = before, loop.DONE
        run(other, main.t)

    def _steps(self, first: int, end: int) -> tuple[Floats, Array, Floats]:
        schedule, times = self._problem.training.schedule, np.arange(first, end, 1.0)
        factors = schedule.values(times) if schedule else np.ones(len(times))
        return factors, *self._batches_of(first, end)

    def _batches_of(self, first: int, end: int) -> tuple[Array, Floats]:
        batches, count = self._batches, end - first
        points = batches.points(first, end) if batches else np.zeros((count, 0), int)
        if batches and self._rule.batching != UNIFORM:
            return points, np.log(batches.factors(first, end))
        return points, np.zeros((count, 0))

    def size(self) -> float:
        room = self._paths[0].room
        is_finite = np.isfinite(room[: self._program.memory_size]).all()
        return math.hypot(*room[: self._problem.model.size]) if is_finite else math.nan

    def state(self) -> tuple[Array, Array, int]:
        native, (high, low, _) = self._program.native, self._program.held[self._program.w]
        theta, other = (
            balls([native.view(path.room, x).ravel() for x in (high, low) if x is not ZERO]).sum(
                axis=0
            )
            for path in self._paths
        )
        is_exact = self._data.is_anchored and self._problem.objective.is_uniform and low is not ZERO
        return theta, -theta if self._is_lost else other, 96 if is_exact else 50

    def memory(self) -> dict[Node, Floats]:
        def value(part: Node) -> Floats | float:
            return 0.0 if part is ZERO else self._program.native.view(self._paths[0].room, part)

        held = self._program.held.items()
        with np.errstate(all="ignore"):
            return {
                x: np.array(value(parts.high) * np.exp(value(parts.exponent))) for x, parts in held
            }

    def monitors(self) -> dict[str, float]:
        """Those of the margin take in the present iterate, by a step that is not kept."""
        monitors, native, path = self._program.monitors, self._program.native, self._paths[0]
        if monitors.reads_margin:
            path, t = copy(path), int(self.t)
            while path.t == t:
                steps = loop.Steps(np.ones(1), *self._batches_of(t, t + 1), np.zeros((1, 0)))
                path.run(self._table, steps, math.inf)
                if path.t == t and self._table is not None:
                    self._table.grow(path.rooms.work.margins)
            for name in monitors.reported.keys() & WINDOWED:
                self._paths[0].room[native.start(monitors.reported[name])] = math.inf
        found = {name: path.room.item(native.start(x)) for name, x in monitors.reported.items()}
        is_plain = self._problem.objective.is_uniform and self._problem.tail.is_exponential
        if self._data.is_anchored and not is_plain:  # its margins are scaled and shifted
            found.pop(MEASURED_FLOOR, None)
        return found | monitors.constants
