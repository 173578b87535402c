"""Theorems 6 and 7, as restated. For the exponential loss and a fixed η < 1/(L(w₀)·max‖x‖²),

gap = O(1/log t).

Theorem 6 is for gradient descent, and Theorem 7 for steepest descent in any norm. A run that takes
every step ends long before gap·log t settles, so there the proof's own bound is tested. On rows of
dual norm at most 1, the descent inequality gives −log L_t ≥ ℓ(t) = log(1/L₀ + ηγ²t/2), and also
½Σ(ηL_kγ_k)² ≤ ηL₀/(1 − 1/e), as log L falls by at most 1 a step. So, once ℓ(t) > 0,

    gap ≤ γC/(C + ℓ(t)),   C = γ‖w₀‖ + log L₀ + ηL₀/(1 − 1/e).
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict.claims.base import Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.claims.conditions import one_layer
from asymptotics.predict.claims.stepwise_terms import (
    exponential,
    gamma,
    gap_within,
    head_start,
    in_force,
    start_loss,
    step_of,
)
from asymptotics.predict.claims.terms import GAP, OVER_LOG_T, Term, compare, paper
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if setting.training.optimizer == "steepest":
        bound = fixed_bound(setting)
        hypotheses = [*fixed_step_holds(setting), *in_force(bound, samples)]
        yield Claim("theorem-7", Origin.PAPER, paper("Theorem 7"), hypotheses, [bound])
    elif setting.training.optimizer == "gd":
        layer = one_layer(setting)
        hypotheses = [layer, *fixed_step_holds(setting)] if layer.holds else [layer]
        clause = compare(GAP, Kind.BIG_O, OVER_LOG_T)
        tight = not setting.geometry.uniform
        yield Claim("theorem-6", Origin.PAPER, paper("Theorem 6"), hypotheses, [clause], tight)


def fixed_step_holds(setting: Setting) -> list[Hypothesis]:
    loss = start_loss(setting)
    if loss is None:
        return [exponential(setting)]
    if setting.training.optimizer == "gd":
        text, size = "L(w₀)·max‖x‖²", float(np.square(setting.dataset.floats).sum(axis=1).max())
    else:
        text, size = "L(w₀)", 1.0
    product = step_of(setting) * loss * size
    detail = f"η·{text} = {decimal(product, 3)}"
    return [
        exponential(setting),
        Hypothesis(f"a step with η·{text} < 1", bool(product < 1), detail),
    ]


def fixed_bound(setting: Setting) -> Clause:
    bound = Term(
        "gamma C/(C + log(1/L_0 + eta gamma**2 t/2))",
        r"\frac{\gamma C}{C + \log(1/L_0 + \eta\gamma^2 t/2)}",
        partial(_bound, setting),
    )
    return gap_within(setting, bound, OVER_LOG_T)


def _bound(setting: Setting, sample: Sample) -> arb:
    step, margin, loss = step_of(setting), gamma(setting), start_loss(setting) or arb.nan()
    constant = head_start(setting) + step * loss / -arb(-1).expm1()
    level = (1 / loss + step * margin * margin * sample.log_t.exp() / 2).log()
    return margin * constant / (constant + level) if level > 0 else arb.nan()
