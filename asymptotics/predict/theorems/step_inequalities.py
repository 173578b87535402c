"""Three inequalities for the exponential loss, in any norm, on rows of dual norm at most 1.

Let γ_k = ‖∇L‖_*/L, and let step k have length η_k γ_k along the steepest direction.

1. γ ≤ γ_k ≤ 1.
2. log L_{k+1} ≤ log L_k − η_k γ_k²(1 − η_k/2).
3. gap ≤ B whenever B ≤ γ, where B = (γ‖w₀‖ + log L₀ + ½Ση_k²γ_k²)/(‖w₀‖ + Ση_kγ_k).

They follow from duality and from log L being 1-smooth, so they hold whatever the η_k are. The
simulator keeps the worst case of each over all steps. It never sees γ, so it solves the
third for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, compare, number
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.step_bounds import monitor
from asymptotics.predict.theorem import Theorem


def _monitored(name: str, text: str = "", typeset: str = "") -> Side:
    return Side(text, typeset, partial(monitor, name=name))


def _gamma(setting: Setting) -> Side:
    return Side("gamma", r"\gamma", lambda _: setting.max_margin.gamma())


class StepInequality(Theorem):
    source, conditions = "A step in the proofs of Theorems 5 to 8, as restated", (h.exponential,)

    def covers(self, setting: Setting) -> bool:
        return bool(setting.form and not setting.form.momentum and not setting.rule.follows_flow)


class GradientInequality(StepInequality):
    id, rank = "gradient-inequality", 31

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        least, most = (
            _monitored(f"{n}_slope", "gamma_k", r"\gamma_k") for n in ("least", "greatest")
        )
        return [
            compare(_gamma(setting), Kind.EVERY_STEP, least),
            compare(most, Kind.EVERY_STEP, number(1)),
        ]


class DescentInequality(StepInequality):
    id, rank = "descent-inequality", 32

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        excess = _monitored(
            "descent_excess",
            "log(L_(k+1)/L_k) + eta_k gamma_k**2 (1 - eta_k/2)",
            r"\log(L_{k+1}/L_k) + \eta_k \gamma_k^2 (1 - \eta_k/2)",
        )
        return [compare(excess, Kind.EVERY_STEP, number(0))]


class GapInequality(StepInequality):
    id, rank = "gap-inequality", 33

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        clause = compare(_gamma(setting), Kind.EVERY_STEP, _monitored("margin_ceiling"))
        text = "margin_gap <= B_k whenever B_k <= gamma"
        typeset = r"\mathrm{gap} \le B_k \text{ whenever } B_k \le \gamma"
        return [replace(clause, statement=text, latex=typeset)]
