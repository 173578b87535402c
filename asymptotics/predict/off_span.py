"""ρ⊥, the part of w outside the supports' span, which the sharp laws need and cannot always derive.

For one layer it tends to a constant; at depth L it grows like c·‖w‖^(1−1/L). If no gradient can
move it, the constant follows from the start. Otherwise it depends on the early path, so it is read
from the run, well before the samples that test the law. A degenerate support has no weight in the
limit, so the span here is that of the others. A penalty takes it to zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from flint import arb, ctx

from asymptotics.numerics.exact import fraction, rational
from asymptotics.numerics.precision import (
    Array,
    ball,
    ball_length,
    balls,
    decimal,
    midpoints,
    plus_minus,
    precision,
)
from asymptotics.predict.displacement import EARLY
from asymptotics.predict.references.geometry.symmetry import is_invariant, spans
from asymptotics.predict.sample import Quantity, Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import log_weight, slope_at

BEFORE, LEFT_TO_GO = 1.5, 10
"""It is read again at a log t smaller by the first factor. If it converges like log(t)^(−1/4) or
faster, its error is at most the second factor times the difference."""
FAR = 10**4
"""The log g at which the order of two transients is taken to be final."""


@dataclass(frozen=True)
class OffSpan:
    constant: arb
    """‖ρ⊥‖ for one layer, and c for more."""
    error: arb | None = None
    """How far it may be from its limit, if it was read from the run."""
    note: str = ""

    @property
    def is_proved_zero(self) -> bool:
        return self.constant.is_zero() and self.error is None


def off_span_of(setting: Setting, samples: Sequence[Sample]) -> OffSpan:
    geometry, linear = setting.geometry, setting.model.is_linear
    in_overlap = setting.overlap.span.rank if setting.overlap else 0
    if geometry.dual_span.rank + in_overlap == setting.dataset.d or setting.rule.penalised:
        return OffSpan(arb(0))
    in_span = setting.rule.keeps_span
    if in_span and geometry.spans_data:
        return _from_start(setting) if linear else _from_first_layer(setting, samples)
    if not all(sample.off_span.contains(0) for sample in samples):
        found = _read_early(setting, samples)
        if found.constant > found.error or not samples[-1].off_span.contains(0):
            return found  # otherwise it was lost while it still grew
    basis, objective = geometry.dataset.exact(geometry.dual_span.basis), setting.separable
    by_margin = in_span and not (objective.is_coupled or objective.row_offsets)
    by_margin = by_margin and setting.rule.points_per_step is None
    if linear and by_margin and is_invariant(basis, geometry.dataset, objective.row_weights):
        return _from_start(setting)
    bound = min(sample.off_span.abs_upper() for sample in samples[len(samples) // 2 :])
    return OffSpan(arb(0), bound, f"|rho| is below {decimal(bound, 1)}, and is taken as 0.")


def off_span_vector(setting: Setting, samples: Sequence[Sample]) -> tuple[Array, arb | None]:
    """ρ⊥ itself for one layer, and the length of its error if it was read from the run."""
    found, geometry = off_span_of(setting, samples), setting.geometry
    if found.constant.is_zero():
        return balls([0] * setting.dataset.d), found.error
    if found.error is None:
        return geometry.off_span(balls(setting.problem.start)), None
    read, before = (each.reported for each in early(samples))
    with precision(max(read.bits, ctx.prec)):
        rho, earlier = geometry.off_span(read.w), geometry.off_span(before.w)
        error = LEFT_TO_GO * ball_length(rho - earlier).abs_upper()
        return geometry.off_span(midpoints(rho)), error.max(found.error).upper()


def _from_start(setting: Setting) -> OffSpan:
    span, start = setting.geometry.dual_span, setting.problem.start
    if any(start) and setting.overlap is not None:
        start = np.array(list(map(fraction, setting.overlap.span.exactly_off(start).entries())))
    dataset = setting.geometry.dataset
    if not any(start) or spans(dataset.exact(span.basis), [list(map(rational, start))]):
        return OffSpan(arb(0))
    for doublings in count():
        with precision(128 << doublings):
            if (size := ball_length(span.orthogonal_part(balls(start)))).rel_accuracy_bits() > 60:
                break
    return OffSpan(size, note=f"|rho| = {decimal(size, 7)} is the start's.")


def _from_first_layer(setting: Setting, samples: Sequence[Sample]) -> OffSpan:
    """c = ‖Q·W₁(0)ᵀv‖: Q projects off the data, and v is the unit vector along (W_L⋯W₂)ᵀ."""
    first, *_ = setting.model.parameters(setting.problem.start).values()
    projected = np.array([setting.geometry.off_span(row) for row in first])

    def constant(sample: Sample) -> arb:
        _, *inner, last = setting.model.parameters(sample.theta).values()
        top = balls(last)[0]
        for layer in reversed(inner):
            top = top @ balls(layer)
        return ball_length(top @ projected) / ball_length(top)

    size = constant(samples[-1])
    error = LEFT_TO_GO * abs(size - constant(_before(samples[-1], samples)))
    note = f"c = {decimal(size, 7)} follows from the first layer's start and the last direction"
    return OffSpan(size.mid(), error.abs_upper(), f"{note} of the other layers.")


def early(
    samples: Sequence[Sample], quantity: Quantity = lambda s: s.off_span
) -> tuple[Sample, Sample]:
    """Where the constant is read, and where it is read again."""
    latest = max(float(samples[-1].log_t), 1.0) ** EARLY
    before = [sample for sample in samples if sample.log_t <= latest] or [samples[0]]
    sharp = [sample for sample in before if quantity(sample).rel_accuracy_bits() > 14] or before
    return sharp[-1], _before(sharp[-1], sharp)


def _read_early(setting: Setting, samples: Sequence[Sample]) -> OffSpan:
    read, before = early(samples)
    power = 1 - 1 / ball(setting.model.positive_degree)
    size, previous = (sample.off_span / sample.norm**power for sample in (read, before))
    error = (LEFT_TO_GO * abs(size - previous) if before is not read else size).abs_upper()
    name = "‖ρ⊥‖" if setting.model.is_linear else "The constant in the growth of ‖ρ⊥‖"
    return OffSpan(size.mid(), error, was_read(name, size, error, read))


def was_read(name: str, size: arb, error: arb, sample: Sample) -> str:
    when = f"at log t = {decimal(sample.log_t, 3)}"
    return f"{name}, {plus_minus(size, error)}, was read {when} and is tested after it."


def _before(sample: Sample, samples: Sequence[Sample]) -> Sample:
    return next((s for s in reversed(samples) if s.log_t < sample.log_t / BEFORE), samples[0])


def log_push(setting: Setting, margin: arb) -> arb:
    """The log of dρ⊥/d(log g) when the supports' margin is this: g·exp(f(g) − f(θ′g))."""
    return margin.log() + log_weight(setting, margin, setting.geometry.theta_off_span)


def log_gap_of_other_rows(setting: Setting, margin: arb) -> arb:
    """The log of the gap that the other rows cause inside the span, over the 1/g² of ρ⊥."""
    slope = slope_at(setting, margin)
    return (margin / slope).log() + log_weight(setting, margin, setting.geometry.theta)


def dies_out(setting: Setting, transient: Callable[[Setting, arb], arb]) -> bool:
    """Margins are tried in ascending order, so that a fast tail is never evaluated far out."""
    with precision(128):
        margins = (arb(2 ** (k / 2)).exp().mid() for k in range(2 * FAR.bit_length()))
        return any(transient(setting, margin) < -10 - margin.log() / 100 for margin in margins)
