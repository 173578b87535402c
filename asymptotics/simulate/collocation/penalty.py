"""The penalty path, θ = −t·∇L(θ), followed from t = 0.

That is one implicit Euler step of the flow, from zero and of length t. So it is the collocation
equation for a single node, and Newton's method solves it in the same way. Each solution, with its
tangent, gives the guess for the next. No error is carried from one to the next.
"""

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import Arithmetic, floats, length
from asymptotics.simulate.collocation.frame import Frame, TimeSpan
from asymptotics.simulate.collocation.newton import VANISHED, Equations, Unknowns
from asymptotics.simulate.collocation.solver import Collocation
from asymptotics.simulate.collocation.stretch import Attempt, Stretch
from asymptotics.simulate.collocation.work_log import WorkLog
from asymptotics.simulate.shadow import enlarged


class OneNode(Frame):
    """θ = size·P, where P = Σₙ exp(log(t/size) − f(uₙ))·xₙ."""

    def __init__(self, span: TimeSpan, size: arb, number: Arithmetic) -> None:
        self.reach = self.size = self.ending = number.array([size])
        self.level = number.array([(span.end / size).log()])
        self.derivative, self.filters = number.array(np.eye(1)), None
        self.offsets = floats([span.interval])


class PathStretch(Stretch):
    def cross(self, stages: int) -> Attempt:
        span, number, theta = self.span, self.number, self.state.theta
        reach = span.growth.reach(span.interval)
        ahead = theta + number.array(self.local.velocity) * number.scalar(reach / span.growth.speed)
        size = length(ahead).max(span.norm).max(reach).mid()
        frame, zero = OneNode(span, size, number), 0 * theta
        equations = Equations(self.system, self.rows, None, frame, self.required)
        f = number.array(self.local.f)
        log_weights = floats(frame.level - f)
        if span.norm > 0:  # a support keeps its share of θ; a resting row keeps its margin
            shares = floats(number.scalar((span.start / span.norm).log()) - f)
            log_weights = np.where(self.local.resting, log_weights, shares)
        log_weights = number.array(np.maximum(log_weights, VANISHED)[None])
        guess = Unknowns(number.exact(ahead / number.scalar(size))[None], log_weights)
        rough = equations.solve(zero, guess, fresh=True)
        fine = None if rough is None else equations.solve(zero, rough)
        if rough is None or fine is None:
            return Attempt(precision_exhausted=equations.precision_exhausted)
        end = equations.end(zero, fine)
        if self._missed_a_row(equations, end):
            return Attempt()
        noise = np.random.default_rng(0).choice([-1.0, 1.0], len(end)) * self.required.resolution
        shadow = enlarged(end, equations.end(zero, rough)) + end * noise
        pace = size * span.clock.level(span.end) * (span.end + span.clock.unit) / span.end
        velocity = number.exact(number.array(equations.tangent(fine)[0]) * number.scalar(pace))
        return Attempt(self._arrive(end, velocity, number.exact(shadow)), 0.0)


class Continuation(Collocation):
    stretch = PathStretch

    def notes(self) -> list[str]:
        log = self._log
        solved = f"The minimiser was found by Newton's method at {log.stretches} values of t."
        rest = WorkLog(floats_until=log.floats_until, holds=log.holds)
        return [solved, *rest.sentences(self._state.number)]
