"""Where a replay may begin: at the recipe's start, at the log's first weights, or at a start that
is solved for.

A rule with memory or a schedule cannot go on from a later w. But its whole run is a function of
w₀, so w₀ is found by shooting: least squares on a few of the first logged weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from asymptotics.numerics.precision import Floats
from verify.studies.log.columns import LoggedColumn
from verify.studies.log.conventions import LogReading
from verify.studies.log.meanings import Layout, layouts
from verify.studies.log.replay import LONGEST_W, Replay, Replayer
from verify.studies.log.rounding import FIXED_ULPS, roundoff

FITTED_ROWS = 3
"""Two determine the start of a rule with momentum, and the third tests it."""
MOST_WORK = 1e9
"""Of one Jacobian, in the units of a rule's `step_cost`."""
MOST_ITERATIONS = 20
LEAST_TOLERANCE = 1e-12
"""Relative to the largest entry: the replay's own error, in a fit."""
DEVIATIONS = 3
"""The uncertainty of what is fitted, over its change when the rows move by their tolerance."""
GROWTH = 30
"""Of rounding errors within the fitted rows. The comparison that follows has the last word."""
LARGEST_SHARE = 0.01
"""Of ‖w‖: the most by which a fitted start is moved to see how its error grows."""
GUESSES = (0, -1, 1, -3, 3, -10, 10)
"""Multiples of the first logged move. A long step can reach one w from several others."""
NEAR_GUESSES = 3
"""Enough for a rule with memory, whose later rows tell those apart."""
SAME_START = 1e-3


@dataclass(frozen=True, eq=False)
class Start:
    """Where a replay begins, and how the log writes w."""

    layout: Layout
    w: Floats | None = None
    """None for the recipe's own."""
    change: Floats | None = None
    """If it is from the log: a move of w as large as its uncertainty."""
    error: float = 0
    """Of the weights that it is from."""
    step: float = 0
    offset: int = 0
    """If it is from the log, the weights of step s are s − `step` + `offset` steps after it."""
    lead: float = 0
    """If it was solved for: the time of the first weights."""

    @property
    def is_logged(self) -> bool:
        return self.change is not None


class Fit(NamedTuple):
    start: Start
    setting: float
    leeway: float
    """The change of `setting` that goes unseen."""


def own_starts(reading: LogReading) -> list[Start]:
    problem = reading.replayer.problem
    ways = layouts(problem)
    if problem.training.start is not None:
        return [Start(way, way.undone(problem.start_predictor)) for way in ways]
    return [Start(way) for way in (ways if reading.log.weights else ways[:1])]


def start_is_open(replayer: Replayer) -> bool:
    problem = replayer.problem
    if problem.model.is_general:
        return problem.uses_default_start
    return (
        problem.model.is_linear and problem.training.start is None and not replayer.rule.penalised
    )


def logged_starts(reading: LogReading) -> list[Start]:
    """At step 0 or 1 for any rule, and later for one that keeps nothing from step to step."""
    if (weights := _whole_rows(reading)) is None:
        return []
    step, first = weights.steps[0], weights.values[0]
    if step > 1 and not reading.replayer.is_memoryless:
        return []
    errors = (
        weights.units[0] / 2 * first.any() * np.random.default_rng(0).choice([-1, 1], len(first))
    )
    error, ways = float(np.linalg.norm(errors)), layouts(reading.replayer.problem)
    return [Start(way, way.undone(first), way.undone(errors), error, step) for way in ways]


def solved_starts(reading: LogReading) -> Iterator[Start]:
    return (fit.start for fit in fits(reading))


def can_solve(reading: LogReading) -> bool:
    weights, replayer = _whole_rows(reading), reading.replayer
    if weights is None or len(weights.steps) < 2 or not replayer.rule.discrete:
        return False
    times = (weights.steps[: 2 * FITTED_ROWS] - _origin(reading) + 1) * reading.stride
    return (
        not replayer.rule.is_random
        and (len(replayer.first_weights) + 1) * replayer.work(times) <= MOST_WORK
    )


def fits(
    reading: LogReading, setting: tuple[float, Callable[[float], Replayer]] | None = None
) -> Iterator[Fit]:
    """Starts from which the replay meets the first weights, or failing that the next ones.

    `setting` is fitted with them: it has a first value, and the replayer for any value.
    """
    weights = _whole_rows(reading)
    if weights is None or not can_solve(reading):
        return
    count = FITTED_ROWS + bool(setting)
    groups = [weights.rows(slice(count))]
    if len(weights.steps) >= 2 * count and not setting:
        groups.append(weights.rows(slice(count, 2 * count)))
    for rows in groups:
        found: list[Start] = []
        for guess in (
            x for form in _forms(reading, weights) for x in _guesses(reading, weights, form)
        ):
            fit = _fit(reading, rows, guess, setting)
            if fit and not any(_is_same(fit.start, other) for other in found):
                found.append(fit.start)
                yield fit
        if found:
            return


def has_closed_form(reading: LogReading) -> bool:
    """Whether the first two rows give the start, if they are after the first two updates."""
    replayer, weights = reading.replayer, _whole_rows(reading)
    steady = replayer.problem.training.schedule is None and replayer.rule.takes("momentum")
    if weights is None or not can_solve(reading):
        return False
    in_turn = weights.steps[0] <= 1 and weights.steps[1] == weights.steps[0] + 1
    return bool(
        in_turn and steady and replayer.sums_gradients and not replayer.rule.points_per_step
    )


def _guesses(reading: LogReading, weights: LoggedColumn, form: Start) -> Iterator[Start]:
    """With momentum β, w₂ is a fresh step from w₁ plus κ·(w₁ − w₀), where κ is β, or β²/(1 + β)
    for Nesterov's. That gives w₀ however long the step is."""
    replayer, averages = reading.replayer, reading.replayer.rule.averages
    first, second = (form.layout.undone(each) for each in weights.values[:2])
    if form.lead == 1 and averages.momentum and has_closed_form(reading):
        beta, fresh = float(averages.momentum), replayer.started_at(first).run(np.ones(1)).w[-1]
        kappa = beta**2 / (1 + beta) if averages.nesterov else beta
        yield replace(form, w=first - (second - fresh) / kappa)
    for multiple in GUESSES if replayer.is_memoryless else GUESSES[:NEAR_GUESSES]:
        yield replace(form, w=first + multiple * (second - first))


def _forms(reading: LogReading, weights: LoggedColumn) -> Iterator[Start]:
    """The ways in which the first weights may follow a start."""
    origin = _origin(reading)
    for layout, offset in product(_likely_layouts(reading.replayer, weights), (0, 1, -1)):
        if (lead := (weights.steps[0] - origin + offset) * reading.stride) > 0:
            yield Start(layout, step=origin, offset=offset, lead=lead)


def _is_same(start: Start, other: Start) -> bool:
    alike = start.layout is other.layout and start.offset == other.offset
    return alike and bool(np.allclose(_w(start), _w(other), rtol=SAME_START))


def _w(start: Start) -> Floats:
    assert start.w is not None
    return start.w


def _whole_rows(reading: LogReading) -> LoggedColumn | None:
    """The weights that a start may be taken from."""
    weights = reading.log.weights
    if weights is None or not start_is_open(reading.replayer):
        return None
    usable = ((np.abs(weights.values) < LONGEST_W) & np.isfinite(weights.units)).all(axis=1)
    usable &= np.diff(weights.steps, prepend=-1) > 0
    return weights.rows(usable) if usable.any() else None


def _origin(reading: LogReading) -> float:
    """The step from which to replay. Without memory, one step before the first row will do."""
    if not reading.replayer.is_memoryless or reading.log.averaged:
        return 0
    return max(min(float(column.steps[0]) for column in reading.log.columns) - 1, 0)


def _likely_layouts(replayer: Replayer, weights: LoggedColumn) -> list[Layout]:
    """Those under which the loss fell, and that under which it ends lowest."""

    def ends(layout: Layout) -> Floats:
        w = np.array([layout.undone(each) for each in weights.values[[0, -1]]])
        return Replay(replayer, np.zeros(2), w, np.zeros(2), None).losses.total

    ranked = sorted(((way, ends(way)) for way in layouts(replayer.problem)), key=lambda x: x[1][1])
    return [way for k, (way, (first, last)) in enumerate(ranked) if last < first or not k]


def _fit(
    reading: LogReading,
    rows: LoggedColumn,
    guess: Start,
    setting: tuple[float, Callable[[float], Replayer]] | None,
) -> Fit | None:
    from scipy.optimize import least_squares

    layout, d = guess.layout, rows.values.shape[1]
    times = (rows.steps - guess.step + guess.offset) * reading.stride
    size = np.abs(rows.values).max() or 1.0
    unit = roundoff(reading.log.arithmetic or "float32")
    rounding = 2 * unit * (FIXED_ULPS + np.sqrt(times[:, None]))
    tolerance = rows.units / 2 + size * (rounding + LEAST_TOLERANCE)

    def residuals(x: Floats) -> Floats:
        replayer = setting[1](float(x[d])) if setting else reading.replayer
        replay = replayer.started_at(x[:d]).run(times)
        replayed = layout.sign * replay.pick(replay.w, times)[:, layout.order]
        return (np.nan_to_num(replayed - rows.values, nan=1e6 * size) / tolerance).ravel()

    first = np.append(_w(guess), setting[:1] if setting else [])
    scales = np.append(np.full(d, size), np.ones(len(first) - d))
    if len(first) >= rows.values.size:
        return None
    found = least_squares(
        lambda y: residuals(first + y * scales),
        0 * first,
        ftol=1e-2,
        xtol=1e-15,
        gtol=None,
        max_nfev=MOST_ITERATIONS,
    )
    misfit = np.abs(found.fun).reshape(tolerance.shape) * tolerance
    if not (misfit <= DEVIATIONS / 2 * tolerance + GROWTH * size * rounding).all():
        return None
    x = first + found.x * scales
    _, singular, directions = np.linalg.svd(found.jac, full_matrices=False)
    moves = (
        DEVIATIONS / np.maximum(singular, DEVIATIONS / LARGEST_SHARE)[:, None] * directions * scales
    )
    error = float(np.linalg.norm(tolerance[0]))
    start = replace(guess, w=x[:d], change=moves.sum(axis=0)[:d], error=error)
    return Fit(start, float(x[-1]), float(np.linalg.norm(moves[:, -1])))
