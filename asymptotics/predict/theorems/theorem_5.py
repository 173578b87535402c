"""Theorems 5 and 8, as restated. For the exponential loss and steps −η∇L/(L·√(t+1)), η ≤ 1,
gap = O(log t/√t).

Theorem 8 says so of steepest descent in any norm. Putting Ση_kγ_k ≥ 2ηγ(√(t+1) − 1) in the gap
inequality gives the bound that is tested:

    gap ≤ (γ‖w₀‖ + log L₀ + Q)/(‖w₀‖ + 2ηγ(√(t+1) − 1))   once that is below γ,

where Q = ½Ση_k²γ_k² is measured, and is at most ½η²(1 + log t). Steps of length η/√(t+1)
have the same bound with 2η for 2ηγ. It tends to zero, so it also shows the max margin reached.

By a later step s, Q gains at most ½η²·log(s/t), and the term 2ηγ(√(t+1) − 1) grows at least by the
factor √(s/t). So the bound never again exceeds its present value plus η²/e over that term.
"""

from dataclasses import replace

from flint import arb

from asymptotics.catalogue.long_run import Divisor, StepForm
from asymptotics.numerics.precision import ball
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Claim
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.step_bounds import ExplicitBound, monitor, start_excess, start_norm
from asymptotics.problem.norms import L2


class DecayingSteps(ExplicitBound):
    conditions = (h.exponential, h.step_at_most_one)
    bound_text, order_text = ("B(t)", "B(t)"), ("log(t)/sqrt(t)", r"\frac{\log t}{\sqrt t}")

    def covers(self, setting: Setting) -> bool:
        form = setting.form
        return bool(form and form.decaying and form.divisor is not Divisor.NONE)

    def bound(self, setting: Setting, sample: Sample) -> arb:
        step, gamma = ball(setting.training.step), setting.max_margin.gamma()
        squares = monitor(sample, "half_squares").min(step * step * (1 + sample.log_t) / 2)
        distance = _least_distance(setting, sample)
        bound = (start_excess(setting) + squares) / (start_norm(setting) + distance)
        return bound if bound < gamma else arb.nan()

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim, last = super().claim(setting, samples), samples[-1]
        if setting.training.other_norm is not None:
            return claim
        rise = ball(setting.training.step) ** 2 / (arb.const_e() * _least_distance(setting, last))
        return replace(claim, gap_ceiling=self.bound(setting, last) + rise)


def _least_distance(setting: Setting, sample: Sample) -> arb:
    least_slope = setting.max_margin.gamma() if _divides_by_loss(setting) else 1
    return 2 * ball(setting.training.step) * least_slope * ((sample.log_t.exp() + 1).sqrt() - 1)


def _divides_by_loss(setting: Setting) -> bool:
    return setting.form is not None and setting.form.divisor is Divisor.LOSS


class Theorem5(DecayingSteps):
    id, rank = "theorem-5", 5
    summary = "Under w ← w − ∇L/(L·√(t+1)), the margin gap is O(log t/√t)."

    def covers(self, setting: Setting) -> bool:
        return setting.form == StepForm(Divisor.LOSS, True) and setting.training.norm is L2

    def tight(self, setting: Setting) -> bool | None:
        return False if setting.training.norm is L2 else None


class Theorem8(Theorem5):
    id, rank = "theorem-8", 8
    summary = (
        "Normalized steepest descent in any norm reaches that norm's max margin, and the gap is "
        "O(log t/√t)."
    )

    def covers(self, setting: Setting) -> bool:
        decaying = DecayingSteps.covers(self, setting) and _divides_by_loss(setting)
        return decaying and not super().covers(setting)


class DecayingStepsLimit(DecayingSteps):
    id, rank, source = "max-margin", 40, "Limit under the exponential loss"

    def covers(self, setting: Setting) -> bool:
        return setting.tail.is_exponential and super().covers(setting)
