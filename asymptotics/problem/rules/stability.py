"""Whether a rule's steps stay at a point where they are zero.

Rounding can hold a run at such a point although exact steps would leave it. So it is with Adam and
weight decay: at rest the average of the squared gradient dies, the step becomes η/ε, and the run is
thrown off again and again. The steps stay if no eigenvalue of their Jacobian, in w and the memory,
lies outside the unit circle.

The rule acts entry by entry, so that Jacobian is diagonal in each pair of variables, but for the
loss's Hessian. Its parts are differences at high precision, as a step may turn on the scale of ε.
"""

from contextlib import suppress

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import Resting
from asymptotics.formula.program import Program
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Floats, ball, balls, midpoints, precision
from asymptotics.problem.objectives import ALL
from asymptotics.problem.rules.reduction.entries import SIZE
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.training import Problem

BITS, DIFFERENCE, OFFSET = 1024, 1e-100, 1e-200
"""The gradient is moved off its value at rest by `OFFSET`, so that no root is taken at 0."""
LARGEST_STABLE = 1 + 1e-7
MOST_DIRECT = 600
"""The order of the Jacobian past which only an eigenvalue that stands out is sought."""
FINAL = 10**60
"""A step at which a schedule has its last form."""


def is_unstable(rule: Rule, problem: Problem, w: Floats, t: int = FINAL) -> bool:
    """Whether steps with the length of the t-th are shown to leave this w, if it is at rest."""
    if (slopes := _slopes(rule, problem, w, t)) is None:
        return False
    if not np.isfinite(slopes).all():
        return True
    own, by_gradient = slopes[:, :-1], slopes[:, -1]
    hessian = problem.objective.hessian(problem.dataset.matrix, problem.margins_at(w), ALL)

    def times(change: Floats) -> Floats:
        change = change.reshape(len(own), -1)
        return (np.einsum("abj,bj->aj", own, change) + by_gradient * (hessian @ change[0])).ravel()

    if (size := by_gradient.size) <= MOST_DIRECT:
        values = np.linalg.eigvals([times(axis) for axis in np.eye(size)])
        return bool(np.abs(values).max() > LARGEST_STABLE)
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs

    start = np.random.default_rng(0).normal(size=size)
    operator = LinearOperator((size, size), times, dtype=float)
    with suppress(ArpackNoConvergence):
        (value,) = eigs(operator, 1, v0=start, maxiter=300, tol=1e-9, return_eigenvectors=False)
        return bool(abs(value) > LARGEST_STABLE)
    return False


def _slopes(rule: Rule, problem: Problem, w: Floats, t: int) -> Floats | None:
    """Of each variable's next value, in each variable and then the gradient, for each entry."""
    resting, at_rest = rule.long_run, rule.reduction.at_rest
    if not isinstance(resting, Resting) or at_rest is None:
        return None
    schedule, symbols = problem.training.schedule, at_rest.symbols
    with precision(BITS):
        eta = ball(problem.training.step) * (schedule.at(t) if schedule else 1)
        entries, etas = list(balls(w)), [eta.mid()] * len(w)
        (pulls,) = Program([resting.penalty_slope], SIZE).run(list(map(abs, entries)))
        gradient = [(OFFSET - x.sgn() * h).mid() for x, h in zip(entries, pulls, strict=True)]
        steady = Program(at_rest.steady, symbols[0], *symbols[-2:]).run(entries, gradient, etas)
        point, step = midpoints(np.array([*steady, gradient])), Program(at_rest.nexts, *symbols)
        moves = np.eye(len(point) + 1, len(point))[..., None] * arb(DIFFERENCE)
        *moved, base = (np.array(step.run(*map(list, point + x), etas)) for x in moves)
        return floats((np.array(moved) - base) / DIFFERENCE).swapaxes(0, 1)
