"""Theorems 5 and 8, as restated. For the exponential loss and steps −η∇L/(L·√(t+1)), η ≤ 1,

gap = O(log t/√t).

Theorem 8 says so of steepest descent in any norm. The gap is not monotone, so what is tested is the
bound that the proof gives. Putting Ση_kγ_k ≥ 2ηγ(√(t+1) − 1) in the gap inequality,

    gap ≤ (γ‖w₀‖ + log L₀ + Q)/(‖w₀‖ + 2ηγ(√(t+1) − 1))   once that is below γ,

where Q = ½Ση_k²γ_k² is measured, and is at most ½η²(1 + log t). Steps of length η/√(t+1)
have the same bound with 2η for 2ηγ.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from flint import arb

from asymptotics.predict.claims.base import Claim, Clause, Origin
from asymptotics.predict.claims.stepwise_terms import (
    DECAYING,
    exponential,
    gamma,
    gap_within,
    head_start,
    in_force,
    monitor,
    start_norm,
    step_at_most_one,
    step_of,
)
from asymptotics.predict.claims.terms import Term, paper
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

ORDER = Term("log(t)/sqrt(t)", r"\frac{\log t}{\sqrt t}", lambda s: s.log_t / (s.log_t / 2).exp())


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    training = setting.training
    if training.optimizer not in DECAYING:
        return
    item = 5 if (training.optimizer, training.norm) == ("ngd", "l2") else 8
    bound = normalized_bound(setting)
    yield Claim(
        f"theorem-{item}",
        Origin.PAPER,
        paper(f"Theorem {item}"),
        [exponential(setting), step_at_most_one(setting), *in_force(bound, samples)],
        [bound],
        tight=False if training.norm == "l2" else None,
    )


def normalized_bound(setting: Setting) -> Clause:
    bound = Term("B(t)", "B(t)", partial(_bound, setting))
    return gap_within(setting, bound, ORDER)


def _bound(setting: Setting, sample: Sample) -> arb:
    step, margin = step_of(setting), gamma(setting)
    squares = monitor(sample, "half_squares").min(step * step * (1 + sample.log_t) / 2)
    least_slope = 1 if setting.training.optimizer == "ngd-unit" else margin
    distance = 2 * step * least_slope * ((sample.log_t.exp() + 1).sqrt() - 1)
    bound = (head_start(setting) + squares) / (start_norm(setting) + distance)
    return bound if bound < margin else arb.nan()
