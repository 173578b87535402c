"""What the claims about normalized and steepest steps share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from flint import arb, ctx

from asymptotics.numerics.precision import Array, ball, balls, precision
from asymptotics.predict.claims.base import Clause, Hypothesis, Kind
from asymptotics.predict.claims.terms import GAP, Term
from asymptotics.predict.quantities import length
from asymptotics.predict.references.in_norm import MaxMargin, max_margin
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.exponential import exponential_loss

DECAYING = ("ngd", "steepest-normalized")
"""The optimizers with steps of length ηγ_t/√(t+1)."""
MEMORYLESS = (*DECAYING, "ngd-unit", "ngd-constant", "steepest")
"""Those whose every step is along the steepest direction."""


@lru_cache(maxsize=2)
def _solution(setting: Setting) -> MaxMargin:
    return max_margin(setting.dataset, setting.training.norm)


def gamma(setting: Setting) -> arb:
    """The max margin in the run's norm."""
    return _solution(setting).gamma()


def norm_of(setting: Setting, w: Array) -> arb:
    sizes = [abs(entry) for entry in w]
    if setting.training.norm == "l2":
        return length(w)
    return sum(sizes) if setting.training.norm == "l1" else max(sizes, key=arb.mid)


def start_norm(setting: Setting) -> arb:
    return norm_of(setting, balls(setting.training.start))


@lru_cache(maxsize=2)
def start_loss(setting: Setting) -> arb | None:
    """L(w₀) if the loss is exponential, and otherwise None."""
    with precision(max(ctx.prec, 128)):
        start = balls(setting.training.start)
        return exponential_loss(setting.tail, setting.dataset.floats, start)


def head_start(setting: Setting) -> arb:
    """γ‖w₀‖ + log L(w₀), which is never negative."""
    loss = start_loss(setting)
    return arb.nan() if loss is None else gamma(setting) * start_norm(setting) + loss.log()


def exponential(setting: Setting) -> Hypothesis:
    return Hypothesis("the exponential loss, exp(−u)", start_loss(setting) is not None)


def step_at_most_one(setting: Setting) -> Hypothesis:
    step = setting.training.step
    return Hypothesis("a step η ≤ 1", step is not None and step <= 1, f"η = {float(step or 0):g}")


def step_of(setting: Setting) -> arb:
    return ball(setting.training.step)


def monitor(sample: Sample, name: str, allowance: str = "rounding") -> arb:
    """As a ball that allows for rounding; nan if the run did not record it."""
    if name not in sample.monitors:
        return arb.nan()
    return arb(sample.monitors[name], sample.monitors[allowance])


def at_most(left: Term, right: Term) -> Clause:
    text, latex = f"{left.text} <= {right.text}", rf"{left.latex} \le {right.latex}"
    return Clause(Kind.EVERY_STEP, left.text, text, latex, left.of, right.of)


def gap_at(setting: Setting, sample: Sample, name: str) -> arb:
    """The gap, in the run's norm, of a monitored margin."""
    return gamma(setting) - monitor(sample, name, "margin_rounding")


def gap_within(setting: Setting, bound: Term, order: Term) -> Clause:
    """A bound with explicit constants, which is of this order. It is nan until it is in force."""
    gap = replace(GAP, of=lambda sample: gap_at(setting, sample, "margin"))
    text = f"{bound.text} = O({order.text})"
    return at_most(gap, Term(text, rf"{bound.latex} = O\left({order.latex}\right)", bound.of))


def in_force(bound: Clause, samples: Sequence[Sample]) -> list[Hypothesis]:
    """Until then the bound says nothing, so it cannot be confirmed."""
    if bound.predicted(samples[-1]).is_finite():
        return []
    return [Hypothesis("a run long enough for the bound to fall below γ", None, "raise --until")]
