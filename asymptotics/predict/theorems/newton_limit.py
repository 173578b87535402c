"""Newton's method under an exponential tail ends up repeating one step, towards a vertex v.

So the direction tends to that of v, which is the max margin only if v happens to be ŵ.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import ball, ball_length, balls, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import LOSS, NORM, Claim, Clause, Hypothesis, tends_to
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import C, Law, T
from asymptotics.predict.limits import limit_angle, limit_of
from asymptotics.predict.references.vertex import Vertex
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import Decay, SmallParameter
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.predict.theorems.limit import Limit, LimitDirection, LimitGap

MOST_ROWS_NAMED = 8


@h.condition("a fixed step η < 2")
def damped(setting: Setting, _: Samples) -> Outcome:
    return setting.training.schedule is None and (setting.training.step or 1) < 2, ""


class NewtonLimit(Limit):
    conditions = (h.EXPONENTIAL_TAIL, damped)

    def covers(self, setting: Setting) -> bool:
        return setting.rule.second_order and setting.overlap is None

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = replace(super().claim(setting, samples), source="Limit of Newton's method")
        if not isinstance(vertex := limit_of(setting, samples), Vertex):
            settled = Hypothesis("steps that have settled at a vertex", None)
            return replace(claim.needing(settled), note="")
        dataset = setting.dataset
        rows = dict.fromkeys(dataset.row_numbers[n] for n in dataset.owners[list(vertex.rows)])
        named = (
            ", ".join(map(str, rows)) if len(rows) <= MOST_ROWS_NAMED else f"({len(rows)} of them)"
        )
        note = (
            f"The limit is the v with x·v = 1 on rows {named}, which were read from the last steps "
            f"at log t = {decimal(samples[-1].log_t, 3)}; every x·v ≥ 1 is checked exactly."
        )
        small = [_turning(vertex, samples)]
        return replace(claim, note=f"{claim.note} {note}".strip(), small=small, fitted=True)


def _turning(vertex: Vertex, samples: Samples) -> SmallParameter:
    before = dict(zip(samples[1:], samples, strict=False))

    def size(sample: Sample) -> arb:
        """An error that was made before is in both ends of a move. Only its growth counts."""
        ends = zip(sample.w, before.get(sample, sample).w, strict=True)
        move = np.array([a.mid() - b.mid() + arb(0, abs(a.rad() - b.rad())) for a, b in ends])
        return ball_length(move / ball_length(move) - vertex.direction())

    return SmallParameter("the angle between the steps and their limit", size, Decay.EXPONENTIAL)


class NewtonGap(NewtonLimit, LimitGap):
    id = "max-margin"


class NewtonDirection(NewtonLimit, LimitDirection):
    id = "limit-direction"

    def conclusion(self, tail: Derivation) -> None:
        """`derive` is of gradient descent."""


class NewtonAngle(NewtonLimit):
    id, judged = "limit-angle", False

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return limit_angle(setting, samples)


class NewtonGrowth(NewtonLimit):
    """A step raises the margins of the vertex's rows by η/f′."""

    id, judged = "newton-growth", False

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        vertex, slope = limit_of(setting, samples), setting.derivation.slope
        if not isinstance(vertex, Vertex) or slope is None or not slope.is_number:
            return ()
        size = ball_length(balls(vertex.w)) * ball(setting.training.step) / value_of(slope)
        return [Law(C * T, setting, {C: size}).of(NORM), tends_to(LOSS, 0)]
