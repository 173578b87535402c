"""The direction that a run tends to, and its gap in a norm that is not the rule's own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import Resting
from asymptotics.numerics.arithmetic import Balls, floats
from asymptotics.numerics.precision import Array, ball_length, decimal
from asymptotics.predict.claim import (
    ANGLE,
    GAP,
    Claim,
    Clause,
    Kind,
    Origin,
    compare,
    number,
    tends_to,
)
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.references import Reference
from asymptotics.predict.references.in_norm import MaxMargin
from asymptotics.predict.references.stationary.equations import FLAT
from asymptotics.predict.references.vertex import Vertex, vertex_near
from asymptotics.predict.sample import Quantity, Side, named
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L1, L2, LINF, Norm

OWN_LIMITS = ("max-margin", "steps-limit")
"""The claims that a run reaches its own limit."""
RESOLVED_BITS = 12
_EXACT_SIZES: dict[Norm, Callable[[Sequence[Fraction]], Fraction | int]] = {
    L1: lambda w: sum(map(abs, w)),
    L2: lambda w: sum(x * x for x in w),
    LINF: lambda w: max(map(abs, w)),
}


def limit_of(setting: Setting, samples: Samples) -> Reference | None:
    """That of w. Newton's is read from its last steps, and is None while they show none."""
    if setting.is_general:
        return None
    if isinstance(setting.rule.long_run, Resting):
        return setting.penalised
    if not setting.rule.second_order:
        return setting.limit
    move = floats(samples[-1].w - samples[max(len(samples) - 2, 0)].w)
    return vertex_near(setting.geometry, move)


def predictor_of(setting: Setting) -> Array | None:
    """That of a model's limit, unless the other limits beside it have other predictors."""
    point, model = setting.point, setting.model
    if point is None or point.is_left or not (model.has_predictor and setting.has_margin):
        return None
    v, w = floats(point.direction)[None], model.predictor(point.direction)
    moved = model.varied(v, 0 * floats(w)[None], point.flat)[0] if len(point.flat) else 0
    return w if np.linalg.norm(moved) < FLAT * np.linalg.norm(floats(w)) else None


def gap_in(norm: Norm, limit: Reference, setting: Setting) -> arb | None:
    """That of this limit. It is exact if it is zero, and None if the direction is not unique."""
    is_own = norm == (limit.norm if isinstance(limit, MaxMargin) else L2)
    if is_own and not (gap := limit.gap()).is_nan():
        return gap
    if isinstance(limit, MaxMargin) and not limit.is_unique:
        return None
    best, size = setting.max_margin_in(norm), _EXACT_SIZES.get(norm)
    if size and isinstance(limit, MaxMargin | Vertex) and size(limit.w) == size(best.w):
        return arb(0)
    return gap_of(limit.direction(), norm, setting)


def gap_of(v: Array, norm: Norm, setting: Setting) -> arb:
    """That of a direction, from the rows that float64 leaves in doubt."""
    dataset = setting.geometry.dataset
    rough = dataset.matrix.margins(floats(v)[None])[0]
    near = (rough <= rough.min() + 1e-9 * dataset.matrix.lengths).nonzero()[0]
    margins = dataset.matrix_in(Balls(128), near).written_out() @ v
    return setting.max_margin_in(norm).gamma() - min(margins, key=arb.mid) / norm.of(v)


def angle_to_max_margin(unit: Array, setting: Setting) -> arb:
    return 2 * (ball_length(unit - setting.max_margin_in(L2).direction()) / 2).asin()


def gap_name(setting: Setting) -> str:
    """That of the gap in the rule's own norm."""
    return f"{setting.training.norm.name}_gap" if setting.training.other_norm else GAP.text


def in_own_norm(claim: Claim, setting: Setting) -> Claim:
    """Theorems speak of the gap in the rule's own norm, so it is given a name of its own."""
    norm = setting.training.norm

    def own(quantity: Quantity) -> Quantity:
        return lambda sample: quantity(replace(sample, margin_gap=sample.gaps[norm]))

    def renamed(clause: Clause) -> Clause:
        if (gap := clause.left).text != GAP.text:
            return clause
        text, latex = gap_name(setting), rf"{gap.latex}_{{\mathrm{{{norm.name}}}}}"
        parts = tuple(map(own, gap.parts))
        left = Side(text, latex, own(gap.of), parts, jumps=gap.jumps, formula=named(text))
        return replace(compare(left, clause.kind, clause.right), uncertainty=clause.uncertainty)

    return replace(claim, clauses=list(map(renamed, claim.clauses)))


def gap_in_other_norm(own: Claim, setting: Setting, samples: Samples) -> list[Claim]:
    """What `own`, the claim that the run reaches its limit, implies for the gap as measured."""
    norm, limit = setting.training.measured_norm, limit_of(setting, samples)
    gap = None if limit is None else gap_in(norm, limit, setting)
    if gap is not None and (drift := samples[-1].drift):
        gap += arb(0, drift * setting.max_margin_in(norm).gamma())
    if gap is not None and (gap.is_zero() or gap.rel_accuracy_bits() > RESOLVED_BITS):
        clause = tends_to(GAP, gap)
        note = f"The run {'does not reach' if gap > 0 else 'reaches'} the {norm.name} max margin."
    elif norm is L2 and not samples[-1].drift and (miss := _euclidean_miss(setting)) is not None:
        clause = compare(GAP, Kind.THETA, number(1))
        note = f"The run does not reach the l2 max margin, whose gap in its own norm is {miss}."
    else:
        return []
    head = "other-norm", Origin.SHARP_LAW, "The limit, in another norm", own.hypotheses, [clause]
    same = {name: getattr(own, name) for name in ("small", "fitted", "judged", "shown_by")}
    return [Claim(*head, note=note if own.applies else "", **same)]


def limit_angle(setting: Setting, samples: Samples) -> list[Clause]:
    """What is known of the angle to ŵ, on a run that reaches a max margin or a vertex."""
    if not isinstance(limit := limit_of(setting, samples), MaxMargin | Vertex):
        return []
    if isinstance(limit, MaxMargin) and not limit.is_unique:
        return [compare(ANGLE, Kind.THETA, number(1))] if _euclidean_miss(setting) else []
    size = angle_to_max_margin(limit.direction() / ball_length(limit.direction()), setting)
    size = arb(0) if limit.w == setting.geometry.w_exact else size + arb(0, samples[-1].drift)
    is_known = size.is_zero() or size.rel_accuracy_bits() > RESOLVED_BITS
    return [tends_to(ANGLE, size)] if is_known else []


def _euclidean_miss(setting: Setting) -> str | None:
    """The gap of ŵ in the rule's own norm, if it is positive. Then no limit of the run is ŵ."""
    gap = gap_in(setting.own_norm, setting.max_margin_in(L2), setting)
    return decimal(gap, 3) if gap is not None and gap > 0 else None
