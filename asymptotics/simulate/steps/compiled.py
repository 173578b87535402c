"""Runs the kernel twice over: the trajectory, and a shadow that is rounded differently.

The shadow's step, and the rows from which it sums gradients, are off by several roundings, and it
moves its anchor at other times. Its distance from the trajectory is thus a generous sample of the
trajectory's own error, which `SAFETY` enlarges against an unlucky draw.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial

import numpy as np
from flint import arb, arb_mat

from asymptotics.data.rows import RowMatrix
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, floats
from asymptotics.numerics.precision import (
    Array,
    Floats,
    ball,
    balls,
    midpoints,
    precision,
    to_array,
)
from asymptotics.problem.training import Checkpoint, Problem
from asymptotics.simulate.steps import kernel
from asymptotics.simulate.steps.gradient import terms_of
from asymptotics.simulate.steps.monitors import new_monitors, read_monitors
from asymptotics.simulate.steps.steppers import SAFETY
from asymptotics.simulate.steps.table import EPSILON, NO_PANELS, LossTable
from asymptotics.simulate.steps.weights import RADIUS, SplitRows, aligned, workspace

LARGEST_MARGIN = 1e15
"""Of an exponential loss. Past it float64 cannot tell which rows matter."""
LARGEST_NORM = 1e150
SLICE = 5e7
"""Multiplications in one call, after which the caller may stop."""


class _Trajectory:
    def __init__(
        self, constants: kernel.Constants, rows: SplitRows, problem: Problem, log_weights: Floats
    ) -> None:
        n, d = problem.dataset.n, problem.dataset.d
        self.constants, self.rows, self.t = constants, rows, 0
        self.terms, self.monitors = terms_of(problem.objective), new_monitors(n, d)
        self.work = workspace(n, d if constants.radius else 1)
        self.work.log_weights[:] = log_weights
        self.w = kernel.SplitIterate(*aligned(5, d))
        with precision(128):
            self.w.high[:], self.w.low[:] = _split(balls(problem.start))

    def value(self) -> Array:
        return balls(self.w.high) + balls(self.w.low)


class CompiledStepper:
    def __init__(self, form: tuple[bool, bool, bool, bool], problem: Problem):
        self._form = form
        objective, dataset, training = problem.objective, problem.dataset, problem.training
        with precision(128):
            straight = None if objective.is_coupled else problem.tail.exponential_form()
            # exp(−a·u − c)/a on rows x is a constant times exp(−u) on rows a·x.
            rate, offset = straight or (arb(1), arb(0))
            log_factor = float(-offset - rate.log() - ball(dataset.divisor).log())
            if straight:
                high, low = _split(to_array(arb_mat(dataset.exact()) * rate).T)
            else:
                high = low = dataset.points.T.copy(order="C")
        zeros = np.zeros(dataset.n)
        log_weights = np.log(floats(objective.row_weights or 1)) + zeros
        log_weights -= float(rate) * objective.shifted(zeros) * bool(straight)
        tabled = not (straight or objective.is_coupled)
        margins = objective.shifted(problem.start_margins)
        self._table = LossTable(problem.tail, margins) if tabled else None
        self._bits = 96 if straight and objective.is_uniform else 50
        longest = training.norm.longest_row(RowMatrix(high.T, FLOAT64))
        step, norm = float(training.step or 1), kernel.code_of(training.norm)
        monitored = bool(straight and rate == 1 and objective.is_uniform)
        radius = RADIUS if straight else 0.0
        constants = kernel.Constants(step, norm, longest, radius, log_factor, monitored)
        self._main = _Trajectory(constants, SplitRows(high, low, high), problem, log_weights)
        rough = constants._replace(
            step=step * (1 + 8 * EPSILON),
            radius=0.9 * radius,
            monitored=False,
            inertia_factor=1 + EPSILON,
        )
        jittered = SplitRows(high, low, jitter(high))
        self._shadow = _Trajectory(rough, jittered, problem, jitter(log_weights))
        self._slice = max(1, int(SLICE / (dataset.n * (dataset.d + (8 if straight else 60)) + 200)))
        self._limit = LARGEST_MARGIN / longest if not tabled else LARGEST_NORM
        if not np.linalg.norm(self._main.w.high) < self._limit:
            raise InputError(f"--w0 is too long for this optimizer: the limit is {self._limit:.2g}")

    def __copy__(self) -> "CompiledStepper":
        """The kernel fills its workspace afresh in each call, so copies share that."""
        duplicate, paths = object.__new__(CompiledStepper), (self._main, self._shadow)
        shared = {id(x): x for path in paths for x in (path.rows, path.terms, path.work)}
        main, shadow = deepcopy(paths, shared)
        vars(duplicate).update(vars(self), _main=main, _shadow=shadow)
        return duplicate

    @property
    def t(self) -> int:
        return self._shadow.t

    def advance(self, goal: int, max_norm: float) -> bool:
        """The shadow follows one slice behind, so that it can have a thread of its own."""
        main, shadow, lead = self._main, self._shadow, self._main.t
        ahead = partial(self._run, main, min(goal, lead + self._slice), min(max_norm, self._limit))
        behind = partial(self._run, shadow, lead, 100 * self._limit)
        if lead - shadow.t < self._slice:
            statuses = ahead(), behind()
        else:
            with ThreadPoolExecutor(1) as pool:
                later = pool.submit(behind)
                statuses = ahead(), later.result()
        for path, status in zip((main, shadow), statuses, strict=True):
            if self._table is not None and status == kernel.OFF_TABLE:
                self._table.grow(path.work.margins)
        if statuses[1] == kernel.TOO_LONG:  # it has left the trajectory, so no digit is known
            shadow.t, shadow.w.high[:] = main.t, -main.w.high
        norm = math.hypot(*main.w.high)
        if not norm < (LARGEST_NORM if max_norm <= self._limit else self._limit):
            raise InputError(
                f"‖w‖ passes {self._limit:.2g} at step {main.t:,}, too far for float64; "
                "ask for an earlier horizon or a smaller --step"
            )
        return shadow.t < main.t or norm < max_norm * (1 - 1e-12)

    def checkpoint(self, log_t: arb) -> Checkpoint:
        w = self._main.value()
        shadow = w + SAFETY * (self._shadow.value() - w)
        w, shadow = midpoints(w), midpoints(shadow)
        monitors = read_monitors(self._main.monitors) if self._main.constants.monitored else {}
        return Checkpoint(log_t, w, shadow, self._bits, monitors=monitors)

    def notes(self) -> list[str]:
        notes = ["The error estimate is from a second float64 run with other rounding."]
        if table := self._table:
            notes.append(f"The loss was interpolated on {len(table.panels.coefficients)} panels.")
        return notes

    def _run(self, path: _Trajectory, goal: int, max_norm: float) -> int:
        panels = NO_PANELS
        if self._table is not None:
            panels = self._table.panels if path is self._main else self._table.shadow
        state = path.constants, path.rows, path.terms, panels, path.work, path.w, path.monitors
        path.t, status = kernel.take_steps(self._form, *state, path.t, goal, max_norm)
        return status


def jitter(values: Floats) -> Floats:
    """Each entry off by a few roundings."""
    roundings = np.random.default_rng(0).choice([-4, -3, -2, 2, 3, 4], values.shape)
    return values * (1 + EPSILON * roundings)


def _split(values: Array) -> tuple[Floats, Floats]:
    high = values.astype(float, order="C")
    return high, (values - high).astype(float, order="C")
