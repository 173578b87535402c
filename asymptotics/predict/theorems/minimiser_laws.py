"""The laws of the part of w in V, the span of the rows that cannot be separated.

It tends to the minimiser v̄ of their loss, and the whole loss to their least loss L*. Separable rows
have the weights αₙ/(ηt f′) in the gradient, which hold it ‖H⁻¹·P_V·Σ αₙxₙ‖/(ηt f′) away. With no
separable row, each step takes the same share off the distance, once the Hessian H is that at v̄.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy
from flint import arb

from asymptotics.numerics.precision import ball, ball_length, balls, decimal, midpoints
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import (
    LOSS,
    NORM,
    Claim,
    Clause,
    Hypothesis,
    Kind,
    Origin,
    compare,
    latex_number,
    tends_to,
)
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import LEAD, SLOPE, C, G, Law, T, flow_time
from asymptotics.predict.references.overlap import Overlap
from asymptotics.predict.sample import OBSERVABLES, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorem import Theorem

DISTANCE = OBSERVABLES["minimiser_distance"]
NEAR = 2e-3
"""The change in the rows' log-weights below which the Hessian is taken to be that at v̄."""
RATE_SHARE = 0.99
"""Of the linear rate, in its bound. The rest covers what the Hessian still differs by."""
RESOLVED_BITS = 4


class MinimiserLaw(Theorem):
    origin, needs_margin, source = Origin.SHARP_LAW, False, "Data that is not separable"
    conditions: Sequence[h.Condition] = (h.tail_class("super-polynomial", "polynomial"), *h.AT_REST)

    def covers(self, setting: Setting) -> bool:
        return setting.overlap is not None and super().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if (overlap := setting.overlap) is None or overlap.minimiser is None:
            return ()
        return self.of_overlap(setting, overlap, samples)

    def of_overlap(self, setting: Setting, overlap: Overlap, samples: Samples) -> Sequence[Clause]:
        raise NotImplementedError


class MinimiserLimit(MinimiserLaw):
    id, rank = "minimiser", 7

    def of_overlap(self, setting: Setting, overlap: Overlap, samples: Samples) -> Sequence[Clause]:
        limits = [(LOSS, overlap.least_loss), (DISTANCE, arb(0))]
        if not setting.has_margin:
            start = balls(setting.problem.start)
            norm = ball_length(midpoints(overlap.span.off(start)) + overlap.minimiser)
            limits += [(NORM, norm)] if norm * overlap.reach > 1e-30 else []
        return [tends_to(left, x.mid()) for left, x in limits if x.is_finite()]


class DistanceLaw(MinimiserLaw):
    id, rank, needs_margin = "minimiser-law", 8, True
    conditions = (*h.SHARP_LAWS, h.known_offsets)
    note = (
        "Once the distance is below the run's digits, it is found from the measured weights "
        "of the separable rows, which it balances."
    )

    def of_overlap(self, setting: Setting, overlap: Overlap, samples: Samples) -> Sequence[Clause]:
        geometry, alpha = setting.geometry, np.zeros(setting.geometry.dataset.n)
        alpha[list(geometry.supports)] = geometry.alpha().astype(float)
        size = overlap.displacement(alpha) / ball(setting.dataset.divisor)
        rate = C * (G if setting.rule.penalised else 1 / SLOPE) / flow_time(setting)
        known = size > 0 and size.rel_accuracy_bits() > 14
        return [Law(rate, setting, {C: size.mid()}).of(DISTANCE)] if known else []

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        pull = Hypothesis("separable rows that pull on the part in V", bool(claim.clauses))
        return claim.needing(pull)


def linear_rate(setting: Setting, overlap: Overlap) -> float:
    """By which the log of the distance falls in a unit of t, at the least."""
    least, largest = overlap.curvatures
    if (step := setting.training.step) is None:
        return RATE_SHARE * least
    # The slowest direction may be the stiffest, if the step nearly overshoots it.
    closest = min(RATE_SHARE * float(step) * least, 2 - float(step) * largest * (1 + NEAR))
    return -math.log1p(-closest) if closest < 1 else 0.0


class LinearRate(MinimiserLaw):
    id, rank = "linear-rate", 8

    def covers(self, setting: Setting) -> bool:
        return bool(setting.rule.form) and not setting.has_margin and super().covers(setting)

    def of_overlap(self, setting: Setting, overlap: Overlap, samples: Samples) -> Sequence[Clause]:
        near = [s for s in samples if s.minimiser_distance * overlap.reach < NEAR]
        resolved = [s for s in near if s.minimiser_distance.rel_accuracy_bits() > RESOLVED_BITS]
        if len(resolved) < 2 or not (rate := linear_rate(setting, overlap)) > 0:
            return ()
        start, size = near[0].log_t.exp(), near[0].minimiser_distance.upper()
        numbers = decimal(size, 3), decimal(rate, 4), decimal(start, 6)
        bound = Side(
            "{} exp(-{} (t - {}))".format(*numbers),
            r"{} \exp\left(-{}\,(t - {})\right)".format(*map(latex_number, numbers)),
            lambda s: (
                size * (rate * (start - s.log_t.exp())).max(-1e9).exp()
                if s.log_t > near[0].log_t
                else arb.pos_inf()
            ),
        )
        return [compare(DISTANCE, Kind.EVERY_STEP, bound)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        seen = Hypothesis("two checkpoints near v̄ that resolve the distance", bool(claim.clauses))
        note = "The factor is the distance at that t; the rate is 99% of the Hessian's."
        return replace(claim.needing(seen), note=note, fitted=True)


class LinearOrder(MinimiserLaw):
    """What the linear rate implies for other claims."""

    id, rank, judged, shown_by = "linear-order", LinearRate.rank, False, LinearRate.id

    def covers(self, setting: Setting) -> bool:
        return LinearRate().covers(setting)

    def of_overlap(self, setting: Setting, overlap: Overlap, samples: Samples) -> Sequence[Clause]:
        if not 0 < (rate := linear_rate(setting, overlap)) < math.inf:
            return ()
        return [
            Law(sympy.exp(-LEAD * T), setting, {LEAD: arb(x)}).of(left, Kind.BIG_O)
            for left, x in ((DISTANCE, rate), (OBSERVABLES["excess_loss"], 2 * rate))
        ]
