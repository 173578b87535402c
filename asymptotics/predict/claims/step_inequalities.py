"""Three inequalities for the exponential loss, in any norm, on rows of dual norm at most 1.

Let γ_k = ‖∇L‖_*/L, and let step k have length η_k γ_k along the steepest direction.

1. γ ≤ γ_k ≤ 1.
2. log L_{k+1} ≤ log L_k − η_k γ_k²(1 − η_k/2).
3. gap ≤ B whenever B ≤ γ, where B = (γ‖w₀‖ + log L₀ + ½Ση_k²γ_k²)/(‖w₀‖ + Ση_kγ_k).

They follow from duality and from log L being 1-smooth, so they hold whatever the η_k are. The
simulator keeps the worst case of each over all steps. It never sees γ, so it solves the
third for it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from asymptotics.predict.claims.base import Claim, Origin
from asymptotics.predict.claims.stepwise_terms import (
    MEMORYLESS,
    at_most,
    exponential,
    gamma,
    monitor,
)
from asymptotics.predict.claims.terms import Term, number
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

SOURCE = "A step in the proofs of Theorems 5 to 8, as restated"


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if setting.training.optimizer not in MEMORYLESS:
        return
    margin = Term("gamma", r"\gamma", lambda _: gamma(setting))
    least = _monitored("least_slope", "gamma_k", r"\gamma_k")
    greatest = _monitored("greatest_slope", "gamma_k", r"\gamma_k")
    excess = _monitored(
        "descent_excess",
        "log(L_(k+1)/L_k) + eta_k gamma_k**2 (1 - eta_k/2)",
        r"\log(L_{k+1}/L_k) + \eta_k \gamma_k^2 (1 - \eta_k/2)",
    )
    ceiling = replace(
        at_most(margin, _monitored("margin_ceiling", "", "")),
        statement="margin_gap <= B_k whenever B_k <= gamma",
        latex=r"\mathrm{gap} \le B_k \text{ whenever } B_k \le \gamma",
    )
    for name, clauses in (
        ("gradient", [at_most(margin, least), at_most(greatest, number(1))]),
        ("descent", [at_most(excess, number(0))]),
        ("gap", [ceiling]),
    ):
        yield Claim(f"{name}-inequality", Origin.PAPER, SOURCE, [exponential(setting)], clauses)


def _monitored(name: str, text: str, latex: str) -> Term:
    return Term(text, latex, partial(monitor, name=name))
