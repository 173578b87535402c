"""The descent lemma and its 1/T bound on the gradient, at every step of a run."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

from flint import arb, arb_mat

from asymptotics.numerics.precision import ball, balls, decimal, midpoints, precision, to_array
from asymptotics.problem.training import Problem
from verify.run.execute import Outcome
from verify.schema.studies import CheckRecord
from verify.schema.verdicts import Verdict
from verify.studies.paper.evidence import Evidence, Panel, check, curve
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run

DECREASE = (
    "L(w_(t+1)) <= L(w_t) - (eta/2) |grad L(w_t)|**2",
    r"L(w_{t+1}) \le L(w_t) - \frac{\eta}{2} \lVert \nabla L(w_t) \rVert^2",
)
GRADIENT = (
    "min over t < T of |grad L(w_t)|**2 <= 2 L(w_0)/(eta T)",
    r"\min_{t \lt T} \lVert \nabla L(w_t) \rVert^2 \le \frac{2 L(w_0)}{\eta T}",
)
BITS = 128
SQUARED = Panel("‖∇L‖², and its bound (dashed)")


def items() -> Iterator[Item]:
    runs = [
        Run("logistic", "generic", judged=False, w0="0,0,0", until="300"),
        Run("u**2", "two-point", judged=False, until="300"),
    ]
    yield Item(
        "descent-lemma",
        "Each step lowers the loss, and the gradient is O(1/T)",
        "K.1",
        "a standard lemma that the proofs use",
        "L(w_(t+1)) ≤ L(w_t) − (η/2)‖∇L(w_t)‖². Hence the least ‖∇L(w_t)‖² over t < T is at most "
        "2(L(w₀) − inf L)/(ηT).",
        ["L is β-smooth.", "ηβ ≤ 1."],
        [every_step(run) for run in runs],
        [
            "The runs have the default step, 1/β. On separable data inf L = 0.",
            "The commands give the iterates; the two sides are evaluated by this item alone.",
        ],
    )


def every_step(run: Run) -> Examination:
    return Examination(run, _examine)


def _examine(run: Run, outcome: Outcome) -> Evidence:
    setting, count = outcome.trajectory.setting, int(run.until or 0)
    with precision(BITS):
        losses, squares = measured(setting.problem, count)
        step, least = ball(setting.training.step), list(accumulate(squares, arb.min))
        decrease = [losses[t] - step * squares[t] / 2 - losses[t + 1] for t in range(count)]
        gradient = [2 * losses[0] / (step * (t + 1)) - least[t] for t in range(count)]
    checks = [_check(run.label, DECREASE, decrease), _check(run.label, GRADIENT, gradient)]
    times = [2**k for k in range(count.bit_length())]
    bounds = [(math.log(t), 2 * losses[0] / (step * t)) for t in times]
    drawn = [(math.log(t), squares[t - 1]) for t in times]
    label = run.label
    return Evidence(checks, [curve(SQUARED, label, drawn), curve(SQUARED, label, bounds, "--")])


def measured(problem: Problem, count: int) -> tuple[list[arb], list[arb]]:
    """L(w_t) and ‖∇L(w_t)‖², as balls, over this many real steps of gradient descent."""
    rows, step = to_array(arb_mat(problem.dataset.exact())), ball(problem.training.step).mid()
    w, losses, squares = midpoints(balls(problem.start)), [], []
    for _ in range(count + 1):
        descent = problem.objective.weights(margins := rows @ w) @ rows
        losses.append(problem.objective.loss(margins))
        squares.append(descent @ descent)
        w = midpoints(w + descent * step)
    return losses, squares


def _check(label: str, stated: tuple[str, str], slacks: Sequence[arb]) -> CheckRecord:
    """A slack is a ball, so a sign that rounding could change decides nothing."""
    found = Verdict.CONFIRMED if all(slack >= 0 for slack in slacks) else Verdict.INCONCLUSIVE
    found = Verdict.REFUTED if any(slack < 0 for slack in slacks) else found
    least = decimal(min(slack.mid() for slack in slacks), 3)
    reason = f"over {len(slacks)} steps, the right side less the left is at least {least}"
    figures: dict[str, str | None] = {"least_slack": least}
    return check(label, "proved", stated[0], found, reason, latex=stated[1], figures=figures)
