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

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.precision import ball, decimal
from asymptotics.predict.claims.base import Claim, Hypothesis, Kind, Origin
from asymptotics.predict.claims.conditions import uneven_dual
from asymptotics.predict.claims.stepwise_terms import DECAYING, exponential, step_of
from asymptotics.predict.claims.terms import GAP, Term, compare, latex_number
from asymptotics.predict.quantities import OBSERVABLES
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

SMALL_PART = 0.2
EARLY, LATEST = 4.5, 16
"""In log t: how far before the horizon the constant is read, and the latest time to read it."""


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    name, geometry = setting.training.optimizer, setting.geometry
    if name not in (*DECAYING, "ngd-unit", "ngd-constant"):
        return
    euclidean = Hypothesis("the Euclidean norm", setting.training.norm == "l2")
    hypotheses = [exponential(setting), euclidean, uneven_dual(setting)]
    power, text, latex = Fraction(1, 2), "sqrt(t)", r"\sqrt t"
    if name == "ngd-constant":
        power, text, latex = Fraction(1), "t", "t"
        hypotheses.append(stable_step(setting))
    pace = step_of(setting) * (1 if name == "ngd-unit" else geometry.gamma()) / ball(power)
    digits = decimal(geometry.kappa() / pace, 7)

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

    law = Term(
        f"{digits}/{text} + gamma (1-cos)",
        rf"\frac{{{latex_number(digits)}}}{{{latex}}} + \gamma(1 - \cos\mathrm{{angle}})",
        lambda sample: leading(sample) + second(sample),
    )
    clauses = [replace(compare(GAP, Kind.EQUIVALENT, law), pending=pending)]
    note = f"The prediction lets ‖w‖ lead its law by {decimal(lead, 3)}, as read early in the run."
    yield Claim("margin-law", Origin.SHARP_LAW, "Sharp margin law", hypotheses, clauses, True, note)


def stable_step(setting: Setting) -> Hypothesis:
    rows = setting.dataset.floats[list(setting.geometry.supports)]
    p = setting.geometry.alpha().astype(float)
    p /= p.sum()
    spread = np.sqrt(p)[:, None] * (rows - p @ rows)
    product = float(step_of(setting)) * float(np.linalg.norm(spread, 2)) ** 2
    return Hypothesis("a step with η·λ_max(Cov_p x) < 2", product < 2, f"it is {product:.3g}")
