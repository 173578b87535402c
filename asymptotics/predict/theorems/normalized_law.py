"""The sharp rates of normalized steps under an exponential tail, in the Euclidean norm.

The iterates end up on the path of gradient flow, where gap ~ κ/‖w‖, and only their pace differs:

    −η∇L/(L·√(t+1))       ‖w‖ ~ 2ηγ√t     gap ~ κ/(2ηγ√t)
    −η∇L/(‖∇L‖·√(t+1))    ‖w‖ ~ 2η√t      gap ~ κ/(2η√t)
    −η∇L/L                ‖w‖ ~ ηγt       gap ~ κ/(ηγt)

Any other power of t in the step adds up in the same way. On that path gap = κ/‖w‖ + γc²/(2‖w‖²),
where c = ‖w‖·angle tends to a constant, and ‖w‖ runs ahead of its law by a constant b. Both give
terms of lower order that fade slowly, so the law has them: they are read early and tested late.

A step that does not decay stays on that path only if η·λ_max(Cov_p x) < 2.
"""

from collections.abc import Sequence
from dataclasses import replace

import sympy
from flint import arb

from asymptotics.catalogue.long_run import Divisor, StepForm
from asymptotics.numerics.precision import ball, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Claim, Clause, Origin, tends_to
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import ETA, KAPPA, LEAD, C, Law, T
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import SmallParameter, step_sharpness
from asymptotics.predict.symbolic.result import GAMMA
from asymptotics.predict.theorem import Theorem
from asymptotics.predict.theorems.momentum_bound import largest_gap
from asymptotics.predict.theorems.theorem_5 import DecayingStepsLimit
from asymptotics.problem.norms import L2

EARLY, LATEST = 4.5, 16
"""In log t: how far before the horizon the constants are read, and the latest time to read them."""


@h.condition("the Euclidean norm")
def euclidean(setting: Setting, _: Samples) -> Outcome:
    return setting.training.norm is L2, ""


@h.condition("a step with η·λ_max(Cov_p x) < 2")
def stable_step(setting: Setting, _: Samples) -> Outcome | None:
    if setting.law_form and setting.law_form.decaying:
        return None
    product = step_sharpness(setting)
    return product < 2, f"it is {product:.3g}"


EUCLIDEAN_STEPS = (h.EXPONENTIAL_TAIL, euclidean)


def predicted_norm(setting: Setting) -> Law:
    """In units of the tail's slope, by which −∇L/L is longer too."""
    form, (coefficient, power) = setting.law_form or StepForm(), setting.step_law
    by_loss, exponent = form.divisor is Divisor.LOSS, sympy.Rational(power)
    step = setting.rule.step_length(setting.problem) * ball(coefficient)
    norm = ETA * (GAMMA if by_loss else 1) * T**exponent / exponent
    return Law(norm, setting, {ETA: step * (setting.tail.final_slope or 1) ** by_loss})


class NormalizedLaw(Theorem):
    id, rank, source = "margin-law", 3, "Sharp margin law"
    origin = Origin.SHARP_LAW
    conditions = (*EUCLIDEAN_STEPS, h.uneven_dual, stable_step, h.known_offsets, h.separation)

    def covers(self, setting: Setting) -> bool:
        form = setting.law_form
        return bool(form and form.divisor is not Divisor.NONE and not form.momentum)

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        norm, kappa = (law := predicted_norm(setting)).formula, setting.geometry.kappa()
        given = {**law.given, KAPPA: kappa / (setting.tail.final_slope or 1)}
        reading = (samples[-1].log_t - EARLY).min(LATEST)
        read = next((s for s in reversed(samples) if s.log_t < reading and s.norm > 0), samples[0])
        lead, c = read.norm - Law(norm, setting, given).at(read), read.norm * read.angle
        given |= {LEAD: lead.mid(), C: c.mid() if c.is_finite() else arb(0)}
        first, second = KAPPA / (norm + LEAD), GAMMA * C**2 / (2 * (norm + LEAD) ** 2)
        share = Law(second / first, setting, given).at
        return replace(
            super().claim(setting, samples),
            clauses=[Law(first + second, setting, given).of(GAP)],
            tight=True,
            note=f"Two lower-order constants were read at log t = {decimal(read.log_t, 3)}.",
            small=[SmallParameter("the angle's part of the gap", share)],
            fitted=True,
        )


class NormalizedLimit(Theorem):
    """Where the paper's explicit bounds do not apply, the gap must be seen to tend to zero."""

    id, rank, source = "max-margin", 0, "Limit of normalized steps"
    origin, conditions = Origin.SHARP_LAW, (*EUCLIDEAN_STEPS, stable_step, h.separation)

    def covers(self, setting: Setting) -> bool:
        bounded = DecayingStepsLimit().covers(setting) or ConstantStepsLimit().covers(setting)
        return NormalizedLaw().covers(setting) and not bounded

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [tends_to(GAP, 0)]


class ConstantStepsLimit(Theorem):
    """No explicit bound is at hand, so the gap itself must be seen to tend to zero."""

    id, rank, source = "max-margin", 0, "Limit under the exponential loss"
    origin, conditions = Origin.SHARP_LAW, (h.exponential, h.step_at_most_one)

    def covers(self, setting: Setting) -> bool:
        form = setting.law_form
        is_constant = form and form.divisor is Divisor.LOSS and not form.decaying
        return bool(is_constant and form and (form.momentum or setting.tail.is_exponential))

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        form, monitored = setting.law_form, setting.problem.objective.is_uniform
        gap = largest_gap(setting) if form and form.momentum and monitored else GAP
        return [tends_to(gap, 0)]
