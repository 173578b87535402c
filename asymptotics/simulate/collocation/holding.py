"""Holding the part of w that has come to rest, on data that is not separable.

Rows that keep their weight make the equations as stiff as t. Let V be the span of the heavy rows.
Once the part of w in V is within the tolerance of the minimiser of their loss, and the other rows
are too light to move it, it is held there, and the other rows go on alone, projected off V. All
this is read from the run: nothing is known in advance of which rows are separable.
"""

from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.data.subspace import Subspace
from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.precision import Array, balls, midpoints, precision
from asymptotics.problem.restriction import Restriction
from asymptotics.problem.training import Problem
from asymptotics.simulate.collocation.state import State, System

MOST_DIGITS = 40
"""Past these, the weights are too far apart for Newton's linear system before w can be held."""


@dataclass(frozen=True)
class Held:
    """The held parts of θ and of its shadow; and the system and state of the rest, if any."""

    parts: Array
    system: System | None
    state: State
    span: Subspace


def held(system: System, state: State, elapsed: arb, bits: int) -> Held | None:
    """`elapsed` is the log of the time in its own unit. None if it is too early."""
    tolerance = 10.0 ** -(min(system.problem.training.digits, MOST_DIGITS) + 2)
    rows = system.rows(state.number)
    f = system.exponents(state.theta, rows)[0]
    excess = floats(f - state.number.exact(f).min())
    weights, lengths = np.exp(-excess), rows.rough.lengths
    # A separable row's weight falls faster than 1/√t under any tail that has a limit.
    heavy = np.argsort(excess)[: np.count_nonzero(excess <= float(elapsed) / 2)]
    force = np.linalg.norm(rows.rough.combine(weights[None]))
    if lengths[heavy].any() and force > max(tolerance**0.8, 1e-12) * (weights @ lengths):
        return None
    restriction = Restriction(system.objective, Subspace(system.dataset, heavy))
    span, outside = restriction.span, restriction.span.outside
    with precision(bits + 128):
        theta, shadow = balls(state.theta), balls(state.shadow)
        rest, shadow_rest = midpoints(np.array([span.off(theta), span.off(shadow)]))
        v = midpoints(theta - rest)
        step, lag = 0 * v, arb(0)
        if span.rank:  # else the heavy rows are zero, and are just left out
            margins = restriction.margins(v)
            if (inverse := restriction.inverse(margins)) is None:
                return None
            step = inverse(restriction.descent(margins))
            pull = np.exp(-balls(f[outside])) @ lengths[outside] if len(outside) else arb(0)
            lag = length(step) + inverse.norm * pull
        if not lag < tolerance * length(v).max(system.unit):
            return None
        shares = system.objective.shares(rows.margins(state.theta[None])[0])
        if shares is not None and floats(shares[outside]).sum() > tolerance:
            return None
        minimiser = midpoints(v + step)
        scatter = np.random.default_rng(0).normal(size=len(v))  # equal sizes could cancel in V
        errors = (scatter + np.sign(scatter)) * (lag + length(shadow - shadow_rest - v))
        error_off_span = span.off(errors) if len(outside) else 0 * errors
        parts = midpoints(np.array([minimiser, minimiser + errors - span.off(errors)]))
        number = system.problem.training.number(bits)
        moving = State(number, state.time, rest, midpoints(shadow_rest + error_off_span)).held_in(
            number
        )
        if not len(outside):
            return Held(parts, None, moving, span)
        problem = Problem(restriction.reduced(minimiser), system.problem.training)
        velocity = None if state.velocity is None else midpoints(span.off(balls(state.velocity)))
        moving = replace(moving, velocity=velocity, rate=state.rate, bend=state.bend)
        return Held(parts, System(problem), moving.held_in(number), span)
