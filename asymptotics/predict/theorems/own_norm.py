"""Mirror descent, and steps with a fixed preconditioner. Let w = link(z), of degree a in z.

The direction tends to the max margin of the link's norm, and with that norm's γ and dual weights p,

    gap ~ γκ/(g f′(g)) + C·g^(−b).

The first term is as for gradient flow: the supports' weights must be in proportion to p. The second
is what remains of the gap once the least margin is replaced by the supports' mean Σ pₙxₙ·w. It is
of second order in the part of z outside their span, which comes to rest, so b = 2/a. It is less if
the link has lower terms, or if an entry of the limit is zero. It is kept only where it is not
negligible.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import sympy
from flint import arb

from asymptotics.catalogue.long_run import MirrorFlow, OddLink
from asymptotics.formula.evaluate import compile_expr
from asymptotics.numerics.arithmetic import Balls, floats
from asymptotics.numerics.precision import ball, ball_length, balls, midpoints
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import (
    ANGLE,
    GAP,
    LOSS,
    NORM,
    Claim,
    Clause,
    Hypothesis,
    Kind,
    Origin,
    tends_to,
)
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import KAPPA, MARGIN_SCALE, SLOPE, C, G, Law, flow_time
from asymptotics.predict.limits import limit_angle
from asymptotics.predict.off_span import LEFT_TO_GO, early, was_read
from asymptotics.predict.sample import OF_A_MODEL, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import Decay, SmallParameter, f_at
from asymptotics.predict.symbolic.result import GAMMA
from asymptotics.predict.theorem import Theorem
from asymptotics.problem.norms import L2
from asymptotics.problem.rules.reduction.entries import SIZE


def _link(setting: Setting) -> OddLink | None:
    flow = setting.rule.long_run
    return flow.link if isinstance(flow, MirrorFlow) else None


def _degree(setting: Setting) -> Fraction:
    return link.power if (link := _link(setting)) else Fraction(1)


def _gap(setting: Setting) -> Side:
    return GAP if setting.own_norm == setting.training.measured_norm else OF_A_MODEL["limit_gap"]


@h.condition("a preconditioner that has come to rest")
def at_rest(setting: Setting, samples: Samples) -> Outcome | None:
    if not setting.rule.is_preconditioned:
        return None
    return "skipped" in samples[-1].monitors or None, ""


@h.condition("no entry of w at 0, where it takes no step")
def off_zero(setting: Setting, samples: Samples) -> Outcome | None:
    return (False, "") if setting.rule.holds_a_zero(samples[-1].theta) else None


@h.condition("a tail under which the link does not change g")
def same_growth(setting: Setting, _: Samples) -> Outcome | None:
    growth = Law(sympy.log(G) * MARGIN_SCALE, setting).growth() if _degree(setting) != 1 else -1
    return None if growth is None else growth < 0, ""


class OwnNormLaw(Theorem):
    origin, source = Origin.SHARP_LAW, "Limit in the rule's own norm"
    conditions: Sequence[h.Condition] = (
        h.tail_class("super-polynomial"),
        h.separation,
        at_rest,
        off_zero,
    )

    def covers(self, setting: Setting) -> bool:
        return isinstance(setting.rule.long_run, MirrorFlow)

    def small_parameters(self, setting: Setting) -> Sequence[SmallParameter]:
        excess, link, found = setting.own_margin.excess, _link(setting), []
        if excess.any():
            theta = 1 + arb(excess[excess > 0].min())

            def weight(sample: Sample) -> arb:
                g = sample.least_margin
                return (f_at(setting, g) - f_at(setting, g * theta)).exp()

            name = "the weight of a row beyond the margin"
            found.append(SmallParameter(name, weight, Decay.EXPONENTIAL))
        if link and not link.is_power:
            whole = compile_expr(link.formula, SIZE)
            factor, power = ball(link.coefficient), ball(link.power)

            def share(sample: Sample) -> arb:
                return whole(((sample.norm / factor) ** (1 / power)).mid()) / sample.norm - 1

            name = "the share of the link that is not its leading term"
            found.append(SmallParameter(name, share))
        return found

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        if not setting.rule.is_preconditioned:
            return super().claim(setting, samples)
        note = "The preconditioner was read from the run."
        return replace(super().claim(setting, samples), fitted=True, note=note)


class OwnLimit(OwnNormLaw):
    id, rank = "max-margin", 0

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [tends_to(_gap(setting), 0)]


class OwnDirection(OwnNormLaw):
    id, rank = "limit-direction", 1

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        angle = ANGLE if setting.own_norm is L2 else OF_A_MODEL["limit_angle"]
        return [tends_to(angle, 0)]


class OwnAngle(OwnNormLaw):
    id, judged = "limit-angle", False

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [*limit_angle(setting, samples), tends_to(LOSS, 0)]


class OwnGrowth(OwnNormLaw):
    id, rank, source = "growth", 2, "Growth law"
    conditions = (*OwnNormLaw.conditions, same_growth)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        law = Law(C * G, setting, {C: ball_length(setting.own_margin.shortest()).mid()})
        return [law.of(NORM)]


class OwnLoss(OwnGrowth):
    """The rows' total weight is in proportion to the rate of z."""

    id, judged, conditions = "loss-order", False, (*OwnGrowth.conditions, h.fact("sharp-laws"))

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        rate = G ** (1 / _degree(setting) - 1) / (flow_time(setting) * SLOPE**2)
        return [Law(rate, setting).of(LOSS, Kind.THETA)]


class OwnMarginLaw(OwnNormLaw):
    id, rank, source = "margin-law", 3, "Sharp margin law"
    conditions = (*OwnLoss.conditions, h.offsets_as_weights)

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim, best = super().claim(setting, samples), setting.own_margin
        dual, power = best.dual(setting.problem.objective), _second_power(setting)
        order = -1 if power is None else Law(G**-power / MARGIN_SCALE, setting).growth()
        more = [Hypothesis("supports that all have a positive dual weight", dual is not None)]
        if dual:
            more.append(Hypothesis("κ > 0", bool(dual[1] > 0)))
        if order is None:
            more.append(Hypothesis("two terms whose orders can be compared", None))
        claim = replace(claim.needing(*more), tight=True)
        if dual is None or claim.is_ruled_out:
            return claim
        law = Law(GAMMA * KAPPA * MARGIN_SCALE, setting, {GAMMA: best.gamma(), KAPPA: dual[1]})

        def rest(sample: Sample) -> arb:
            w = midpoints(sample.w)
            margins = best.dataset.matrix_in(Balls(sample.bits), best.supports).margins(w[None])[0]
            spread = balls(dual[0]) @ (margins - sample.least_margin.mid())
            return sample.gaps[setting.own_norm] - spread / setting.own_norm.of(w)

        if order == -1 or power is None:
            share = SmallParameter(
                "the gap's second-order part, over its law,", lambda s: rest(s) / law.at(s)
            )
            return replace(claim, clauses=[law.of(_gap(setting))], small=[*claim.small, share])
        read, before = early(samples, rest)
        size, earlier = (rest(x) * x.least_margin ** ball(power) for x in (read, before))
        error = (LEFT_TO_GO * abs(size - earlier)).abs_upper()
        size = size.mid() if size > error else arb(0)
        law = Law(law.formula + C * G**-power, setting, {**law.given, C: size}, {C: error})
        clause = replace(law.of(_gap(setting)), uncertainty=law.uncertainty(samples[-1]))
        note = was_read("The constant of the gap's second-order part", size, error, read)
        note = f"{claim.note} {note}".strip()
        return replace(claim, clauses=[clause], fitted=True, unresolved=size.is_zero(), note=note)


def _second_power(setting: Setting) -> Fraction | None:
    """b. None if the supports span the whole space, so that they fix w."""
    best, link, degree = setting.own_margin, _link(setting), _degree(setting)
    if best.rank == setting.dataset.d:
        return None
    powers = [2 / degree, *([2 * link.fading / degree] if link and link.fading else [])]
    has_zero = (floats(best.shortest()) == 0)[setting.dataset.matrix.used].any()
    return min([*powers, 1 + 1 / degree] if has_zero else powers)
