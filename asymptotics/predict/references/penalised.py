"""The w at which −∇L = h(w), by Newton's method from where a run ends."""

import numpy as np
import sympy as sp
from flint import arb

from asymptotics.formula.evaluate import compile_expr
from asymptotics.numerics.arithmetic import Balls, floats, length
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array, balls, midpoints, precision
from asymptotics.predict.references import Reference
from asymptotics.problem.gradient import Evaluator
from asymptotics.problem.objectives import ALL
from asymptotics.problem.rules.reduction.entries import SIZE
from asymptotics.problem.training import Problem

BITS, MOST_STEPS = 192, 60
SOLVED = 1e-35
"""The last step, over ‖w‖."""


class PenalisedLimit(Reference):
    is_left = False
    """Whether the rule's steps are not stable there."""

    def __init__(self, w: Array, residual: arb) -> None:
        self.w, self.residual = w, residual
        """‖∇L + h(w)‖ over ‖∇L‖, which is 0 at the optimum."""

    def direction(self) -> Array:
        return self.w / length(self.w)


def penalised_limit(problem: Problem, slope: sp.Expr, start: Array) -> PenalisedLimit | None:
    """None unless it converges, to where the penalised loss curves upwards."""
    pull, bend = compile_expr(slope, SIZE), compile_expr(slope.diff(SIZE), SIZE)
    with precision(BITS), np.errstate(all="ignore"):
        evaluator, w = Evaluator(problem, Balls(BITS)), midpoints(balls(start))
        for _ in range(MOST_STEPS):
            check_time()
            gradient = evaluator.at(w[None]).gradient[0]
            pulls = np.array([pull(abs(x)) for x in w])
            residual = midpoints(gradient + pulls * [-1 if x < 0 else 1 for x in w])
            hessian = problem.objective.hessian(
                problem.dataset.matrix, problem.margins_at(floats(w)), ALL
            )
            hessian = hessian + np.diag(floats([bend(abs(x)) for x in w]))
            try:
                np.linalg.cholesky(np.asarray_chkfinite(hessian))
                step = balls(np.linalg.solve(hessian, floats(residual)))
            except ValueError:  # it is not finite, or not positive definite
                return None
            if length(step) <= SOLVED * length(w):
                if any(each < 0 for each in pulls):  # past a pole of h, where no run rests
                    return None
                return PenalisedLimit(
                    w + arb(0, 1e3 * SOLVED * length(w)), length(residual) / length(gradient)
                )
            w = midpoints(w - step)
    return None
