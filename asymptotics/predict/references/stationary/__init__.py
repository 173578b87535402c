"""The limit of θ/‖θ‖ for a homogeneous model: a unit v at which, for some p in the simplex,

    qₙ(v) = γ on the supports,        Σ pₙ∇qₙ(v) = Lγ·v.

There can be many such KKT points, and the path chooses. So this one is read from the run. Newton's
method is tried from where the run ends, which finds a saddle as well as a maximum. If that leads
far, the normalized margin is first climbed from there. The solution is refined to the run's
precision, and its weights and the other rows' margins are checked at that precision.

    equations    Newton's method
    ascent       the climb
    point        γ, κ, the eigenvalues of A = Σ pₙ∇²qₙ(v)/(Lγ), and the kind of point
    kinks        whether the run keeps its side of each kink on the way there
    bounds       whether any parameters do better
    neurons      the same for one layer of kinks, at any width

The rows' weights exp(−f(qₙ)) must be in proportion to p, which spreads the supports' margins and
costs the first term of the gap. A displacement δ that keeps them equal obeys dδ/d log‖θ‖ = (A −
1)δ, and costs Lγ·δᵀ(1 − A)δ/2. These are formal asymptotics, checked numerically.

- C depends on the path. It is read from δ at an early checkpoint, and tested on the gap later. If
  it is too small to read, the law is stated with O.
- The next eigenvalues add like terms, and the law keeps up to six. Your claim is then measured with
  the lesser ones divided out, but only if the run confirms the law to a fifth of its leading term.
- A term that is left out can be the larger at every horizon, if the run came near its limit late.
  While that may be so, the law is not refuted.
- A law waits until 1/(g f′), g^(−(1−a)/L), the angle to the limit and the error of the supports'
  weights are below 0.25, and the other rows' weight is below 0.001. If a is within about 0.012 of
  1, no run gets there, and the gap's law is `inconclusive`.
- Supports with no weight, or weights that are not unique, leave a in doubt. The law then stands
  only where the run bears it out, and decides none of your claims.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.precision import Array, Floats, ball, precision
from asymptotics.predict.references.stationary.ascent import ascended
from asymptotics.predict.references.stationary.equations import Candidate, Tangent, refined, solved
from asymptotics.predict.references.stationary.kinks import keeps_its_piece
from asymptotics.predict.references.stationary.point import SAME, KKTPoint, PointKind
from asymptotics.problem.training import Problem

LEAST_WEIGHT = 1e-9
"""Of a row in the gradient, over the largest, for it to be tried as a support."""
REACH = 0.05
"""The farthest that Newton's method may move a unit vector and still be taken to stay with it."""
NEAR_ON_PIECE = 0.25
"""The same for a model with kinks, whose solution is checked against the run's piece."""
MOST_EXCHANGES = 4
"""Of supports, after a solution has a negative weight or a row below its margin."""
NUDGES, PROBE_BITS = (0.5, 0.12, 0.03, 1e-3), 1024
"""Along the directions with a = 1, to see whether they are flat. The longest that float64 finds
flat is tested at this precision, which shows a rise of any order up to several hundred."""
LARGEST_DRIFT = 0.01
"""Of `_drift_left`, for a limit to be read from among those whose weights differ."""
SAFETY = 10
"""The error of what is not unique, over its change between two readings."""


class RunPoint(NamedTuple):
    """θ, and each row's weight in the gradient."""

    theta: Array
    weights: Floats
    slopes: Floats | None


def limit_from(
    problem: Problem, readings: Sequence[RunPoint], bits: int, known: KKTPoint | None = None
) -> KKTPoint | None:
    """From the last reading, which separates the data. The first shows how far the point may yet
    move, if it is one of many. A global max margin that is `known` need not be climbed to again."""
    with precision(bits), np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        guess = _guess(problem, readings[-1])
        if not guess.unit > 0:
            return None
        if guess.slopes is not None:
            return _on_piece(guess, readings)
        point = _checked(guess)
        if not point and known and known.kind is PointKind.GLOBAL:
            point = _checked(_rough(known.solution))
        if point := point or _checked(ascended(guess)):
            _look_around(point, readings)
        return point
    return None


def _on_piece(guess: Candidate, readings: Sequence[RunPoint]) -> KKTPoint | None:
    """Nothing is guessed across kinks: the run must have its last piece and supports."""
    rough = solved(guess, NEAR_ON_PIECE)
    if rough is None or (point := _exact(rough)) is None or any(map(len, point.wrong_rows)):
        return None
    if not keeps_its_piece(point, readings[-1].theta):
        return None
    _look_around(point, readings)
    return point


def _guess(problem: Problem, reading: RunPoint) -> Candidate:
    theta, weights, slopes = reading
    kept = np.where(weights > LEAST_WEIGHT * weights.max(), weights, 0)
    return Candidate.at(problem, floats(theta / length(theta)), kept, slopes)


def _rough(solution: Candidate, nudge: Floats | float = 0) -> Candidate:
    return replace(solution, theta=floats(solution.theta) + nudge, alpha=floats(solution.alpha))


def _point(guess: Candidate) -> KKTPoint | None:
    rough = solved(guess, REACH)
    return None if rough is None else _exact(rough)


def _exact(rough: Candidate) -> KKTPoint | None:
    if (solution := refined(rough, Tangent(rough))) is None:
        return None
    return KKTPoint(solution, Tangent(solution))


def _checked(guess: Candidate) -> KKTPoint | None:
    for _ in range(MOST_EXCHANGES):
        if (point := _point(guess)) is None:
            return None
        light, low = point.wrong_rows
        if not (len(light) or len(low)):
            return point
        weights = np.zeros(guess.problem.dataset.n)
        weights[point.supports] = floats(point.dual)
        weights[light], weights[low] = 0, LEAST_WEIGHT
        guess = Candidate.at(guess.problem, guess.theta, weights, guess.slopes)
    return None


def _look_around(point: KKTPoint, readings: Sequence[RunPoint]) -> None:
    is_unique, problem = point.has_unique_weights, point.problem
    if len(point.flat):
        if (other := _along_flat(point)) is None or not other.gamma.overlaps(point.gamma):
            return
        point.is_isolated = True
        if max(_differences(point, other)) >= SAME:
            g = point.gamma * length(readings[-1].theta) ** ball(point.degree)
            is_unique, point.drifts = False, not _drift_left(problem, g) < LARGEST_DRIFT
    if not is_unique:
        earlier = _guess(problem, readings[0])
        other = _checked(earlier) if earlier.unit > 0 else None
        changes = _differences(point, other) if other else (np.inf, np.inf)
        point.set_errors(*(SAFETY * x * (x > SAME) for x in changes))


def _along_flat(point: KKTPoint) -> KKTPoint | None:
    """Another solution, if there is one in a random direction with a = 1."""
    along = np.random.default_rng(0).normal(size=len(point.flat)) @ point.flat
    for nudge in NUDGES:
        rough = solved(_rough(point.solution, nudge * along / np.linalg.norm(along)), nudge / 3)
        if rough is not None:
            with precision(max(point.bits, PROBE_BITS)):
                return _exact(rough)
    return None


def _drift_left(problem: Problem, g: arb) -> arb:
    """A bound on the integral of 1/(g f′) over log g, from here on. A run moves at about that
    speed among limits with one margin, towards those whose weights are the most even."""
    total, reached = arb(0), 0
    while total < 1:
        u = (g * arb(reached).exp()).mid()
        term = max(reached, 1) / (u * problem.tail.evaluate(np.array([u]))[1][0])
        total, reached = total + term, max(2 * reached, 1)
        if term < 1e-3 * LARGEST_DRIFT:
            break
    return total


def _differences(a: KKTPoint, b: KKTPoint) -> tuple[float, float]:
    """Of κ, and of the largest eigenvalue that the run can show."""
    first, second = ([mode.eigenvalue for mode in each.open_modes[:1]] for each in (a, b))
    return float(abs(arb(a.kappa - b.kappa))), float(abs(sum(first) - sum(second)))
