"""ρ⊥, the part of w outside the supports' span, which the sharp laws need and cannot always derive.

For one layer it tends to a constant; at depth L it grows like c·‖w‖^(1−1/L). If every row lies in
the supports' span, no gradient moves it and the constant follows from the start. Otherwise it
depends on the early path, so it is read from the run, well before the samples that test the law.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.numerics.precision import ball, ball_length, balls, decimal, precision
from asymptotics.predict.sample import Quantity, Sample
from asymptotics.predict.setting import Setting

EARLY = 0.7
"""The constant is read no later than this power of the last log t."""
FAR = 10**4
"""The log g at which the order of two transients is taken to be final."""


@dataclass(frozen=True)
class OffSpan:
    constant: Quantity
    """‖ρ⊥‖ for one layer, and c for more."""
    is_zero: bool
    error: arb
    """How far the constant may be from its limit."""
    note: str


ZERO = OffSpan(lambda _: arb(0), True, arb(0), "")


def off_span_of(setting: Setting, samples: Sequence[Sample]) -> OffSpan:
    geometry = setting.geometry
    if geometry.support_rank == setting.dataset.d:
        return ZERO
    if geometry.support_rank < geometry.data_rank:
        return _read_early(setting, samples)
    if not setting.model.is_linear:
        return _from_first_layer(setting)
    size = ball_length(geometry.off_span(balls(setting.problem.start)))
    if size.contains(0):
        return ZERO
    return OffSpan(lambda _: size, False, arb(0), f"|rho| = {decimal(size, 7)} is the start's.")


def _from_first_layer(setting: Setting) -> OffSpan:
    """c = ‖Q·W₁(0)ᵀv‖: Q projects off the data, and v is the unit vector along (W_L⋯W₂)ᵀ."""
    first, *_ = setting.model.layers(setting.problem.start)
    projected = np.array([setting.geometry.off_span(row) for row in first])

    def constant(sample: Sample) -> arb:
        top = balls(sample.layers[-1])[0]
        for layer in reversed(sample.layers[1:-1]):
            top = top @ balls(layer)
        return ball_length(top @ projected) / ball_length(top)

    return OffSpan(constant, False, arb(0), "c follows from the first layer's start.")


def _read_early(setting: Setting, samples: Sequence[Sample]) -> OffSpan:
    depth = setting.training.depth
    latest = max(float(samples[-1].log_t), 1.0) ** EARLY
    early = [sample for sample in samples if sample.log_t <= latest] or [samples[0]]
    sharp = [sample for sample in early if sample.off_span.rel_accuracy_bits() > 14]
    if not sharp and all(sample.off_span.contains(0) for sample in samples):
        note = "The part of w outside the supports' span is zero to the digits measured."
        return replace(ZERO, note=note)
    read = (sharp or early)[-1]
    before = next((s for s in reversed(sharp) if s.log_t < read.log_t / 1.5), samples[0])
    size, previous = (s.off_span / s.norm ** (1 - arb(1) / depth) for s in (read, before))
    error = (10 * abs(size - previous) if before is not read else size).abs_upper()
    name, when = "|rho|" if setting.model.is_linear else "c", decimal(read.log_t, 3)
    note = f"{name} = {decimal(size, 7)} was read at log t = {when} and is tested after it."
    return OffSpan(lambda _: size.mid(), False, error, note)


def log_push(setting: Setting, margin: arb) -> arb:
    """The log of dρ⊥/d(log g) when the supports' margin is this: g·exp(f(g) − f(θ′g))."""
    return margin.log() - _lead(setting, margin, setting.geometry.theta_off_span)


def log_tilt(setting: Setting, margin: arb) -> arb:
    """The log of the gap that the other rows cause inside the span, over the 1/g² of ρ⊥."""
    slope = setting.tail.evaluate(np.array([margin]))[1][0]
    return (margin / slope).log() - _lead(setting, margin, setting.geometry.theta)


def dies_out(setting: Setting, transient: Callable[[Setting, arb], arb]) -> bool:
    """Margins are tried in ascending order, so that a fast tail is never evaluated far out."""
    with precision(128):
        margins = (arb(2 ** (k / 2)).exp().mid() for k in range(2 * FAR.bit_length()))
        return any(transient(setting, margin) < -10 - margin.log() / 100 for margin in margins)


def _lead(setting: Setting, margin: arb, theta: object) -> arb:
    if theta is None:
        return arb.pos_inf()
    f, _ = setting.tail.evaluate(np.array([margin, (margin * ball(theta)).mid()]))
    return f[1] - f[0]
