"""Where a run ends up, if it follows the flow.

A super-polynomial tail reaches the max margin. If u f′ → q > 1, the direction tends instead to the
unit v that minimises Σ (xₙ·v)^(1−q), and the gap to that of v, which on some datasets is zero.
"""

from collections.abc import Sequence
from dataclasses import replace

from flint import arb

from asymptotics.numerics.precision import ball_length, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import ANGLE, GAP, Claim, Clause, Hypothesis, Origin, tends_to
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.limits import limit_of
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.symbolic.result import Conclusion, Derivation
from asymptotics.predict.theorem import Theorem


class Limit(Theorem):
    origin = Origin.SHARP_LAW
    conditions: Sequence[h.Condition] = h.HAS_LIMIT

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        kind = "polynomial" if setting.derivation.q else "super-polynomial"
        return replace(super().claim(setting, samples), source=f"Limit of a {kind} tail")


def _gap(setting: Setting, samples: Samples) -> arb:
    limit = limit_of(setting, samples)
    return arb.nan() if limit is None else limit.gap()


class LimitGap(Limit):
    id, rank = "max-margin", 0

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        gap = _gap(setting, samples)
        return [tends_to(GAP, gap)] if gap.is_zero() or gap > 0 else []

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim, gap = super().claim(setting, samples), _gap(setting, samples)
        if gap.is_nan():
            return claim
        if not claim.clauses:
            detail = f"it is below {decimal(gap.abs_upper(), 1)}"
            unknown = Hypothesis("a limit of the gap that can be told from 0", None, detail)
            return claim.needing(unknown)
        here = " on this dataset, though not on every one" if setting.derivation.q else ""
        note = "does not reach the max margin" if gap > 0 else f"reaches the max margin{here}"
        return replace(claim, note=f"The run {note}.") if claim.applies else claim


class LimitDirection(Limit):
    id, rank = "limit-direction", 1

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if (limit := limit_of(setting, samples)) is None:
            return []

        def distance(sample: Sample) -> arb:
            return ball_length(sample.w / sample.norm - limit.direction())

        to_v = Side("|w/|w| - v|", r"\left\lVert w/\lVert w \rVert - v \right\rVert", distance)
        return [tends_to(ANGLE if limit is setting.max_margin else to_v, 0)]

    def conclusion(self, tail: Derivation) -> Conclusion | None:
        if tail.q is None:
            return None
        power = 1 - tail.q
        text = (
            f"w/‖w‖ tends to the unit v with every x·v > 0 that minimises Σ (x·v)^({power}), "
            "in general not ŵ/‖ŵ‖"
        )
        typeset = (
            r"\frac{w}{\Vert w\Vert} \to \arg\min_{\Vert v\Vert = 1,\, x_n\cdot v > 0} "
            rf"\sum_n (x_n\cdot v)^{{{latex(power)}}}"
        )
        return Conclusion(self.id, self.title, True, text, typeset)
