"""`Recipe.step` as a loop in float64, compiled once for all recipes and losses.

w is summed with compensation. Where a step does not shrink with the gradient, each entry of the
averages is held as a number times exp(−scale), with a scale of its own, so that none underflows.
"""

import math
from typing import NamedTuple

from asymptotics.numerics.precision import Array, Floats
from asymptotics.simulate.recipes.recipe import Shape
from asymptotics.simulate.steps import gradient, spectral
from asymptotics.simulate.steps.gradient import Terms
from asymptotics.simulate.steps.jit import compiled
from asymptotics.simulate.steps.table import Panels
from asymptotics.simulate.steps.weights import Workspace, two_sum

PLAIN, SIGN, POLAR, NEWTON_SCHULZ = map(int, Shape)
W, LOST, FIRST, SECOND, SCALE, DESCENT, SHIFT, UPDATE = range(STATE_ROWS := 8)
"""The rows of the state. −∇L is DESCENT·exp(−SHIFT)."""
MARGIN_FLOOR, ROOT, LAST_ABOVE_EPS = range(3)
"""The monitors: the least normalized margin; Adam's largest √v̂; the last t with that above ε."""
FAINT = 1e-200
"""An entry of the gradient below this, over the heaviest row's, is summed at its own scale."""
RESCALING = 100.0
"""In the log: how far the averages may drift from their scale."""


class Coefficients(NamedTuple):
    step: float
    log_factor: float
    """Of the factor on the gradient."""
    momentum: float
    gain: float
    nesterov: bool
    schedule_in_momentum: bool
    second: float
    """Negative if there is no such average."""
    eps: float
    eps_before_correction: bool
    shape: int
    classes: int
    monitored: bool


class AllPoints(NamedTuple):
    """Transposed, with the rows' offsets and log-weights and, for many classes, the labels."""

    columns: Floats
    offsets: Floats
    log_weights: Floats
    labels: Array


class Steps(NamedTuple):
    """A row for each step to take. A matrix that is not needed has no columns."""

    factors: Floats
    """The schedule's."""
    batches: Array
    log_factors: Floats
    """On the loss of each point of the batch."""
    iterates: Floats
    """Room for w after the step."""


@compiled()
def take_steps(
    c: Coefficients,
    points: AllPoints,
    steps: Steps,
    columns: Floats,
    terms: Terms,
    panels: Panels,
    work: Workspace,
    state: Floats,
    monitors: Floats,
    t: int,
) -> int:
    """Takes the steps from step t on; returns how many were taken before leaving the table.

    `columns`, `terms` and `work` are of all the points, or else have room for a batch.
    """
    w, descent = state[W], state[DESCENT]
    for k in range(len(steps.factors)):
        if steps.batches.shape[1]:
            _gather(points, steps, k, columns, terms, work)
        total, shift = gradient.descent(terms, columns, panels, work, w, descent)
        if total == 0:
            return k
        inner, outer = 1.0, steps.factors[k]
        if c.schedule_in_momentum:
            inner, outer = outer, inner
        if c.shape == PLAIN and c.second < 0:
            _plain_update(c, state, inner * math.exp(c.log_factor - shift))
        else:
            if c.monitored:
                _observe_margin(c, terms, work, w, monitors)
            _shift_entries(columns, terms, work, state, shift)
            _average(c, state)
            if c.second < 0:
                _shape(c, state)
            else:
                _divide_by_root(c, state, monitors, t + k + 1)
        step = c.step * outer
        for j in range(len(w)):
            w[j], state[LOST, j] = two_sum(w[j], step * state[UPDATE, j] + state[LOST, j])
        for j in range(steps.iterates.shape[1]):
            steps.iterates[k, j] = w[j]
    return len(steps.factors)


@compiled()
def _gather(
    points: AllPoints, steps: Steps, k: int, columns: Floats, terms: Terms, work: Workspace
) -> None:
    rivals = max(len(terms.scores) - 1, 1)
    for i in range(steps.batches.shape[1]):
        point = steps.batches[k, i]
        log_factor = steps.log_factors[k, i] if steps.log_factors.shape[1] else 0.0
        for j in range(len(columns)):
            columns[j, i] = points.columns[j, point]
        if len(terms.labels):
            terms.labels[i] = points.labels[point]
        for n in range(rivals):
            terms.offsets[i * rivals + n] = points.offsets[point * rivals + n]
            work.log_weights[i * rivals + n] = points.log_weights[point * rivals + n] + log_factor


@compiled()
def _plain_update(c: Coefficients, state: Floats, factor: float) -> None:
    for j in range(state.shape[1]):
        d = c.gain * factor * state[DESCENT, j]
        b = state[FIRST, j] = c.momentum * state[FIRST, j] + d
        state[UPDATE, j] = c.momentum * b + d if c.nesterov else b


@compiled()
def _observe_margin(
    c: Coefficients, terms: Terms, work: Workspace, w: Floats, monitors: Floats
) -> None:
    least, norm = math.inf, 0.0
    for n in range(len(work.margins)):
        least = min(least, work.margins[n] - terms.offsets[n])
    if c.shape >= POLAR:
        norm = spectral.spectral_norm(w, c.classes)
    else:
        for entry in w:
            norm = max(norm, abs(entry))
    monitors[MARGIN_FLOOR] = min(monitors[MARGIN_FLOOR], least / norm if norm > 0 else 0.0)


@compiled()
def _shift_entries(
    columns: Floats, terms: Terms, work: Workspace, state: Floats, shift: float
) -> None:
    weighed = False
    for j in range(state.shape[1]):
        state[SHIFT, j] = shift
        if abs(state[DESCENT, j]) > FAINT:
            continue
        if not weighed:
            for n in range(len(work.margins)):
                work.margins[n] = work.excess[n] - work.log_weights[n]
            weighed = True
        entry = gradient.scaled_entry(terms, len(terms.labels) > 0, columns, work.margins, j)
        state[DESCENT, j], state[SHIFT, j] = entry


@compiled()
def _average(c: Coefficients, state: Floats) -> None:
    """Take the gradient into the averages, and leave u in UPDATE, at their scale."""
    exponent, ratio = 0.0, 1.0  # the entries mostly share one exponential
    for j in range(state.shape[1]):
        b, v = c.momentum * state[FIRST, j], max(c.second, 0.0) * state[SECOND, j]
        d, shift, scale = state[DESCENT, j], state[SHIFT, j] - c.log_factor, state[SCALE, j]
        if d:
            if b == 0 and v == 0:
                scale = shift
            elif scale - shift > RESCALING:
                fall = math.exp(shift - scale)
                b, v, scale = b * fall, v * fall * fall, shift
            if scale - shift != exponent:
                exponent, ratio = scale - shift, math.exp(scale - shift)
            d *= ratio
        b += c.gain * d
        v += (1 - c.second) * d * d if c.second >= 0 else 0.0
        u = c.momentum * b + c.gain * d if c.nesterov else b
        if 0 < b * b + v < math.exp(-2 * RESCALING):
            rise = math.exp(RESCALING)
            b, u, v, scale = b * rise, u * rise, v * rise * rise, scale + RESCALING
        state[FIRST, j], state[SECOND, j], state[SCALE, j], state[UPDATE, j] = b, v, scale, u


@compiled()
def _shape(c: Coefficients, state: Floats) -> None:
    u, least = state[UPDATE], math.inf
    for j in range(len(u)):
        if c.shape == SIGN:
            u[j] = (u[j] > 0) - (u[j] < 0)
        elif u[j]:
            least = min(least, state[SCALE, j])
    if least < math.inf:
        for j in range(len(u)):
            if u[j] and state[SCALE, j] != least:
                u[j] *= math.exp(least - state[SCALE, j])
        least_norm = c.eps * math.exp(least) if c.eps else 0.0
        spectral.make_polar(u, c.classes, c.shape == POLAR, least_norm)


@compiled()
def _divide_by_root(c: Coefficients, state: Floats, monitors: Floats, t: int) -> None:
    first, second = _correction(c.momentum, t), _correction(c.second, t)
    eps = c.eps / math.sqrt(second) if c.eps_before_correction else c.eps
    scale, unit, monitors[ROOT] = 0.0, 1.0, 0.0
    for j in range(state.shape[1]):
        if state[SCALE, j] != scale:
            scale, unit = state[SCALE, j], math.exp(-state[SCALE, j])
        root = math.sqrt(state[SECOND, j] / second)
        monitors[ROOT] = max(monitors[ROOT], root * unit)
        if state[UPDATE, j]:
            state[UPDATE, j] /= first * (root + (eps / unit if eps else 0.0))
    if monitors[ROOT] >= eps:
        monitors[LAST_ABOVE_EPS] = t


@compiled()
def _correction(beta: float, t: int) -> float:
    """1 − βᵗ."""
    return 1.0 if beta == 0 or t * (1 - beta) > 40 else -math.expm1(t * math.log(beta))
