"""The sharp rates of normalized steps on the exponential loss, in the Euclidean norm.

The iterates end up on the path of gradient flow, where gap ~ κ/‖w‖, and only their pace differs:

    −η∇L/(L·√(t+1))       ‖w‖ ~ 2ηγ√t     gap ~ κ/(2ηγ√t)
    −η∇L/(‖∇L‖·√(t+1))    ‖w‖ ~ 2η√t      gap ~ κ/(2η√t)
    −η∇L/L                ‖w‖ ~ ηγt       gap ~ κ/(ηγt)

On that path gap = κ/‖w‖ + γ(1 − cos angle), up to exponentially small terms. The second term is of
lower order but fades slowly, so the prediction includes it, as measured, once it is a small part.
Likewise ‖w‖ runs ahead of its law by a constant, which is read early and tested late.

A step that does not decay stays on that path only if η·λ_max(Cov_p x) < 2.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.precision import ball, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Claim, Clause, Kind, Origin, compare, number
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import KAPPA, Law, T
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorem import Theorem
from asymptotics.predict.theorems.momentum_bound import largest_gap
from asymptotics.problem.norms import L2
from asymptotics.problem.traits import Divisor, StepForm

SMALL_PART = 0.2
EARLY, LATEST = 4.5, 16
"""In log t: how far before the horizon the constant is read, and the latest time to read it."""


@h.condition("the Euclidean norm")
def euclidean(setting: Setting, _: Samples) -> Outcome:
    return setting.training.norm is L2, ""


@h.condition("a step with η·λ_max(Cov_p x) < 2")
def stable_step(setting: Setting, _: Samples) -> Outcome | None:
    if setting.form and setting.form.decaying:
        return None
    rows = setting.dataset.floats[list(setting.geometry.supports)]
    p = setting.geometry.alpha().astype(float)
    p /= p.sum()
    spread = np.sqrt(p)[:, None] * (rows - p @ rows)
    product = float(setting.training.step or 1) * float(np.linalg.norm(spread, 2)) ** 2
    return product < 2, f"it is {product:.3g}"


class NormalizedLaw(Theorem):
    id, rank, source = "margin-law", 3, "Sharp margin law"
    origin, conditions = Origin.SHARP_LAW, (h.exponential, euclidean, h.uneven_dual, stable_step)

    def covers(self, setting: Setting) -> bool:
        form = setting.form
        return bool(form and form.divisor is not Divisor.NONE and not form.momentum)

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        form, geometry = setting.form or StepForm(), setting.geometry
        power = Fraction(1, 2) if form.decaying else Fraction(1)
        slope = geometry.gamma() if form.divisor is Divisor.LOSS else 1
        pace = ball(setting.training.step) * slope / ball(power)

        def reach(sample: Sample) -> arb:
            return pace * (ball(power) * sample.log_t).exp()

        reading = (samples[-1].log_t - EARLY).min(LATEST)
        early = [sample for sample in samples if sample.log_t < reading]
        lead = (early[-1].norm - reach(early[-1])).mid() if early else arb(0)

        def leading(sample: Sample) -> arb:
            return geometry.kappa() / (reach(sample) + lead)

        def second(sample: Sample) -> arb:
            return geometry.gamma() * OBSERVABLES["1-cos"].of(sample)

        def pending(sample: Sample) -> str:
            small = second(sample) < SMALL_PART * leading(sample)
            return "" if small else "the angle still makes up much of the gap"

        text, typeset = Law(KAPPA / T**power, setting, {KAPPA: geometry.kappa() / pace}).printed
        law = Side(
            f"{text} + gamma (1-cos)",
            rf"{typeset} + \gamma(1 - \cos\mathrm{{angle}})",
            lambda sample: leading(sample) + second(sample),
        )
        clauses = [replace(compare(GAP, Kind.EQUIVALENT, law), pending=pending)]
        note = (
            f"The prediction lets ‖w‖ lead its law by {decimal(lead, 3)}, as read early in the run."
        )
        return replace(super().claim(setting, samples), clauses=clauses, tight=True, note=note)


class ConstantStepsLimit(Theorem):
    """No explicit bound is at hand, so the gap itself must be seen to tend to zero."""

    id, rank, source = "max-margin", 0, "Limit under the exponential loss"
    origin, conditions = Origin.SHARP_LAW, (h.exponential, h.step_at_most_one)

    def covers(self, setting: Setting) -> bool:
        form = setting.form
        return bool(form and form.divisor is Divisor.LOSS and not form.decaying)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        gap = largest_gap(setting) if setting.form and setting.form.momentum else GAP
        return [compare(gap, Kind.LIMIT, number(0))]
