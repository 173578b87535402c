"""Theorems 6 and 7, as restated. For the exponential loss and a fixed η < 1/(L(w₀)·max‖x‖²),
gap = O(1/log t).

Theorem 6 is for gradient descent, and Theorem 7 for steepest descent in any norm. A run that takes
every step ends long before gap·log t settles, so there the proof's own bound is tested. On rows of
dual norm at most 1, the descent inequality gives −log L_t ≥ ℓ(t) = log(1/L₀ + ηγ²t/2), and also
½Σ(ηL_kγ_k)² ≤ ηL₀/(1 − 1/e), as log L falls by at most 1 a step. So, once ℓ(t) > 0,

    gap ≤ γC/(C + ℓ(t)),   C = γ‖w₀‖ + log L₀ + ηL₀/(1 − 1/e).
"""

from collections.abc import Sequence

from flint import arb

from asymptotics.catalogue.long_run import StepForm
from asymptotics.numerics.precision import ball, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.step_bounds import ExplicitBound, start_excess
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.theorem import MARGIN_GAP, Statement, Theorem


def _step_below(text: str, unit_rows: bool) -> h.Condition:
    def on_run(setting: Setting, _: Samples) -> Outcome | None:
        if not (setting.model.is_linear and setting.tail.is_exponential):
            return None
        size = 1 if unit_rows else float(setting.dataset.matrix.lengths.max()) ** 2
        product = ball(setting.training.step) * setting.start_loss * size
        return bool(product < 1), f"η·{text} = {decimal(product, 3)}"

    return h.Condition(f"a step with η·{text} < 1", on_run, "A fixed step η < 1/(L(w₀)·max‖x‖²).")


class Theorem6(Theorem):
    id, rank = "theorem-6", 6
    summary = "Under gradient descent with a fixed step, the margin gap is O(1/log t)."
    conditions = (h.one_layer, h.exponential, _step_below("L(w₀)·max‖x‖²", unit_rows=False))

    def covers(self, setting: Setting) -> bool:
        return setting.form == StepForm() and setting.rule.discrete

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [Statement(MARGIN_GAP, Kind.BIG_O, 1 / S).clause(setting)]

    def tight(self, setting: Setting) -> bool | None:
        return not setting.geometry.uniform


class Theorem7(ExplicitBound):
    id, rank = "theorem-7", 7
    summary = (
        "Steepest descent in any norm reaches that norm's max margin, and the gap is O(1/log t)."
    )
    conditions = (h.exponential, _step_below("L(w₀)", unit_rows=True))
    order_text = "1/log(t)", r"\frac{1}{\log t}"
    bound_text = (
        "gamma C/(C + log(1/L_0 + eta gamma**2 t/2))",
        r"\frac{\gamma C}{C + \log(1/L_0 + \eta\gamma^2 t/2)}",
    )

    def covers(self, setting: Setting) -> bool:
        return setting.form == StepForm(steepest=True)

    def bound(self, setting: Setting, sample: Sample) -> arb:
        if not setting.tail.is_exponential:
            return arb.nan()
        step, gamma = ball(setting.training.step), setting.max_margin.gamma()
        loss = setting.start_loss
        constant = start_excess(setting) + step * loss / -arb(-1).expm1()
        level = (1 / loss + step * gamma * gamma * sample.log_t.exp() / 2).log()
        return gamma * constant / (constant + level) if level > 0 else arb.nan()


class FixedStepsLimit(Theorem7):
    """The gap falls too slowly for its limit to show, but the bound tends to zero."""

    id, rank, source = "max-margin", 40, "Limit under the exponential loss"
