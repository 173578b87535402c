"""What is kept of every step, as further memory of the rule. Each is a formula in the iterate
before the step, and in the step's increment.

For the paper's rules, running extremes decide three inequalities without knowing γ. With the
exponential loss, rows of dual norm at most 1, and steps of length η_k γ_k:

1. γ ≤ γ_k ≤ 1. Kept: `least_slope` and `greatest_slope`.
2. log L_{k+1} − log L_k + η_k γ_k²(1 − η_k/2) ≤ 0. Kept: `descent_excess`, the largest left side,
   divided by (1 + length)² so that one rounding allowance fits steps of every length.
3. gap ≤ B whenever B ≤ γ. With A = log L₀ + ½Ση_k²γ_k², S = Ση_kγ_k and μ the normalized margin,
   B = (γ‖w₀‖ + A)/(‖w₀‖ + S). Both B ≤ γ and γ − μ ≤ B are linear in γ, and together they say
   γ ≤ (A + max(μ, 0)(‖w₀‖ + S))/S. Kept: `margin_ceiling`, the least right side.

Rounding. A weight is off by at most about d + 8 roundings, and a sum of n weights or a norm by n or
d more; the logarithm of a sum adds its own size, below 42 + log n. The `rounding` monitor,
(n + 2d + 64)·2⁻⁵², covers these for the slopes and the excess. The sums in 3 add a rounding a step,
and the ceiling is raised by that much before its minimum is taken. No weight enters μ: its error,
`margin_rounding`, is that of one norm and of a margin, which may be anchored to twice the
precision.

The simulator keeps the worst cases of the three inequalities without knowing γ. On n rows and d
columns it allows (n + 2d + 64)·2⁻⁵² for rounding, plus one rounding a step in B_k's sums.
"""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from asymptotics.catalogue.long_run import SetLength, StepForm
from asymptotics.formula.arrays.functions import inner, largest
from asymptotics.formula.arrays.graph import Node, entrywise, variable, where
from asymptotics.formula.arrays.graph import outside as outside_node
from asymptotics.formula.arrays.ranges import plain
from asymptotics.numerics.arithmetic import EPSILON
from asymptotics.numerics.precision import balls, precision
from asymptotics.problem.norms import SteppingNorm
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.rules.update import LEAST_MARGIN, STEPS, gradient_at, loss_at
from asymptotics.problem.training import Problem

FLOOR, MEASURED_FLOOR = WINDOWED = "margin_floor", "measured_floor"
"""The least μ since the last checkpoint: in the rule's norm, and in that which is measured."""
_PRIVATE = "_"

_max, _min, _log = (partial(entrywise, name) for name in ("Max", "Min", "log"))


class Monitors:
    """`increment` is what a step adds to w."""

    def __init__(self, problem: Problem, rule: Rule, increment: Node) -> None:
        assert rule.update is not None
        self._problem, self._w = problem, rule.update.w
        self.following: dict[Node, Node] = {}
        self.starts: dict[Node, float] = {}
        self.constants: dict[str, float] = {}
        n, d, norm = problem.dataset.n, problem.dataset.d, problem.training.norm
        is_plain = problem.objective.is_uniform and problem.tail.is_exponential
        if isinstance(rule.long_run, StepForm) and is_plain:
            self.constants["rounding"] = (n + 2 * d + 64) * EPSILON
            self.constants["margin_rounding"] = (d + 8) * EPSILON / 2
            self._watch_inequalities(increment)
        elif isinstance(rule.long_run, SetLength):
            self.constants["margin_rounding"] = self._rounding_of_margin(norm)
            self._watch_margin()
        has_all_rows = not (rule.settings.get("batch") or rule.update.function)
        if problem.training.watches_margin and problem.model.is_linear and has_all_rows:
            floor, measured = self._kept(MEASURED_FLOOR, math.inf), problem.training.measured_norm
            self.following[floor] = _min(floor, self._margin(measured))
            self.constants["measured_rounding"] = self._rounding_of_margin(measured)
        if eps := rule.adaptive_eps:
            self._watch_root(entrywise("sqrt", rule.update.following[rule.reduction.squares]), eps)

    @property
    def reported(self) -> dict[str, Node]:
        return {x.detail: x for x in self.following if not x.detail.startswith(_PRIVATE)}

    @property
    def reads_margin(self) -> bool:
        return any(name in self.reported for name in WINDOWED)

    def _kept(self, name: str, start: float = 0) -> Node:
        self.starts[old := variable(name)] = start
        return old

    def _watch_root(self, root: Node, eps: Fraction) -> None:
        """Adam's largest √v over ε, and the last step at which that was at least 1."""
        ratio, last = plain(largest(root)) / eps, self._kept("last_above_eps")
        self.following[self._kept("root_over_eps")] = ratio
        self.following[last] = where(ratio < 1, last, STEPS + 1)

    def _rounding_of_margin(self, norm: SteppingNorm) -> float:
        dataset = self._problem.dataset
        return (dataset.d + 8) * EPSILON * norm.longest_row(dataset.matrix)

    def _margin(self, norm: SteppingNorm) -> Node:
        least, size = outside_node(LEAST_MARGIN, [self._w], ()), norm.formula(self._w)
        return where(size > 0, least / size, 0)

    def _watch_margin(self) -> Node:
        margin = self._margin(self._problem.training.norm)
        floor, step = self._kept(FLOOR, math.inf), self._kept("floor_step")
        self.following |= {self._kept("margin"): margin, floor: _min(floor, margin)}
        self.following[step] = where(margin < floor, STEPS, step)
        return margin

    def _watch_inequalities(self, increment: Node) -> None:
        kept, norm, margin = self._kept, self._problem.training.norm, self._watch_margin()
        gradient, loss = gradient_at(self._w), loss_at(self._w)
        size = norm.dual(gradient)
        slope, old_slope, old_loss = plain(size / loss), kept("_slope"), kept("_loss")
        length, distance, half_squares = kept("_length"), kept("_distance"), kept("half_squares")
        with precision(64):
            start_norm = Fraction(float(norm.of(balls(self._problem.start))))
        start_log_loss = Fraction(np.logaddexp.reduce(-self._problem.start_margins))
        least, greatest = kept("least_slope", math.inf), kept("greatest_slope")
        worst, ceiling = kept("descent_excess", -math.inf), kept("margin_ceiling", math.inf)

        excess = _log(loss / old_loss) + length * (old_slope - length / 2)
        walked, squares = distance + length, half_squares + length * length / 2
        reach = walked + start_norm
        rounding = STEPS * Fraction(EPSILON) + Fraction(self.constants["rounding"])
        allowance = rounding * (squares + reach + (abs(start_log_loss) + 1))
        top = squares + start_log_loss + _max(margin, 0) * reach + allowance
        self.following |= {
            least: _min(least, slope),
            greatest: _max(greatest, slope),
            worst: where(length > 0, _max(worst, excess / ((length + 1) * (length + 1))), worst),
            ceiling: where(length > 0, _min(ceiling, top / walked), ceiling),
            half_squares: squares,
            distance: walked,
            length: plain(entrywise("quotient", -inner(increment, gradient), size)),
            old_slope: slope,
            old_loss: loss,
        }
