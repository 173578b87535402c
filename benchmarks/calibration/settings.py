"""The true laws for labelled points with weights, offsets, many classes or an overlap.

Project the separable rows off V. Their part in V adds xₙ·v̄ to their offsets, and under softmax
their weights are divided by their point's normaliser. The laws of `laws` then hold for the part of
w off V, with κ and w̃ from `supports`, and with L − L* in the place of the loss.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from benchmarks.calibration.datasets import Geometry, mp
from benchmarks.calibration.laws import (
    Law,
    by_name,
    in_log_t,
    in_t,
    limit_direction,
    polynomial_laws,
    power_laws,
)
from benchmarks.calibration.overlap import Overlap, solve_overlap
from benchmarks.calibration.points import Points, Rows
from benchmarks.calibration.solvers import NOT_ZERO, Unclear, length, off, separable
from benchmarks.calibration.supports import Shift, Supports
from benchmarks.calibration.tails import LOGISTIC, PolynomialTail, PowerTail, Tail

LEAST_LIMIT_GAP = 1e-9
"""γ is known to float64, so a polynomial tail's limit gap must be well above its rounding."""


@dataclass(frozen=True)
class Setting:
    rows: Rows
    """The separable ones, not projected, with their weights and offsets at v̄."""
    supports: Supports | None
    overlap: Overlap | None
    start: np.ndarray
    """Its part off V."""

    @classmethod
    def of(cls, tail: Tail, points: Points, start: np.ndarray) -> "Setting":
        every = points.rows()
        free = separable(every.x)
        if free.all():
            return cls(every, Supports.of(every.x), None, start)
        softmax = tail is LOGISTIC and points.classes > 2
        overlap = solve_overlap(tail, every.take(~free), len(points.labels), softmax)
        rows = every.take(free)
        weights = rows.weights * np.exp(-overlap.log_normalisers[rows.owners])
        rows = replace(rows, weights=weights, offsets=rows.offsets + rows.x @ overlap.minimiser)
        supports = Supports.of(off(overlap.basis, rows.x)) if free.any() else None
        return cls(rows, supports, overlap, off(overlap.basis, start))

    def shift(self, tail: PowerTail) -> Shift:
        """If f′ tends to a constant a, an offset is the weight exp(−aι)."""
        slope = tail.a if tail.nu == 1 else 0
        return self.supports.by_weights(np.log(self.rows.weights) - slope * self.rows.offsets)

    def geometry(self, shift: Shift) -> Geometry:
        leftover = self.supports.leftover(self.start, self.rows.weights)
        return Geometry(self.supports.gamma, shift.kappa, shift.residual_across, leftover)

    def displacement(self, pulls: np.ndarray) -> float:
        """‖P_V·w − v̄‖, when the separable rows have these weights in the gradient."""
        shifted = self.overlap.displacement(self.rows, pulls)
        relative = np.linalg.norm(self.overlap.hessian @ shifted) / pulls.sum()
        return float(np.linalg.norm(shifted)) if length(relative) else 0.0


def laws_of_power(tail: PowerTail, setting: Setting, step: float | None) -> dict[str, Law]:
    supports, offsets, shift = setting.supports, setting.rows.offsets, setting.shift(tail)
    laws = power_laws(tail, setting.geometry(shift), step)
    degenerate = supports.degenerate.any()
    uneven = length(np.ptp(offsets[supports.positive | supports.degenerate]))
    if uneven and (tail.nu > 1 or (tail.nu < 1 and not shift.kappa)):
        if tail.nu > 1:
            shift = supports.by_leading_offsets(offsets)
        else:
            shift = supports.by_slight_offsets(offsets, shift.alpha)
        if degenerate or not shift.kappa:
            raise Unclear("the gap is led by a term that is not derived here")
        laws |= _led_by_offsets(tail, setting.geometry(shift))
    elif degenerate and tail.nu <= 1:
        laws |= _led_by_degenerate_rows(tail, supports, shift)
    if setting.overlap is None:
        return laws
    size = step and setting.displacement(shift.alpha)
    if size:  # row n has the weight αₙ/(ηt·f′), and f′ ~ ν·a^(1/ν)·s^(1−1/ν)
        constant = size / (step * tail.nu * tail.a ** float(1 / tail.nu))
        laws |= by_name(Law("minimiser_distance", constant, (-1, 1 / tail.nu - 1, 0)))
    return _with_excess(laws)


def _led_by_offsets(tail: PowerTail, geometry: Geometry) -> dict[str, Law]:
    """w = gŵ + z + ρ⊥, so both laws have the order 1/g."""
    factor, power = geometry.gamma * tail.a ** float(1 / tail.nu), -1 / tail.nu
    across = (
        None if geometry.leftover is None else np.hypot(geometry.residual_across, geometry.leftover)
    )
    return by_name(
        in_log_t("margin_gap", factor * geometry.kappa, power),
        in_log_t("angle", across and factor * across, power),
    )


def _led_by_degenerate_rows(tail: PowerTail, supports: Supports, shift: Shift) -> dict[str, Law]:
    """Off the span, f′·w follows gradient flow on the degenerate rows in the time s = f(g).

    So it is ŵ₂·log(s) to leading order, and g·f′ ~ νs.
    """
    angle = supports.gamma * supports.second_norm() / tail.nu
    gap = Law("margin_gap", supports.gamma * angle**2 / 2, (0, -2, 2))
    return by_name(Law("angle", angle, (0, -1, 1)), None if shift.kappa else gap)


def laws_of_polynomial(
    tail: PolynomialTail, setting: Setting, step: float | None
) -> tuple[float, dict[str, Law]]:
    """The limit of the gap, and the laws. Offsets vanish beside margins that grow like a power."""
    supports, weights, q = setting.supports, setting.rows.weights, float(tail.q)
    x, scaled = mp.matrix(supports.x.tolist()), (weights / weights.max()).tolist()
    v = np.array(list(limit_direction(tail, x, scaled, mp.matrix(supports.w_hat.tolist()))), float)
    margins = supports.x @ v
    if (gap := supports.gamma - margins.min()) < LEAST_LIMIT_GAP:
        raise Unclear("the limit gap is too small to tell from zero")
    laws = polynomial_laws(tail, float(weights @ margins ** (1 - q)), step)
    if setting.overlap is None:
        return gap, laws
    if laws and (size := setting.displacement(weights * margins**-q)):
        constant = step and size * tail.c * laws["norm"].constant ** -q
        laws |= by_name(in_t("minimiser_distance", constant, -tail.q / Fraction(tail.q + 1)))
    return gap, _with_excess(laws)


def _with_excess(laws: dict[str, Law]) -> dict[str, Law]:
    """The rows in V add only the square of the distance to L − L*, which is of lower order."""
    renamed = {"loss": "excess_loss"}
    return by_name(*(replace(law, observable=renamed.get(k, k)) for k, law in laws.items()))


def linear_rate(overlap: Overlap, start: np.ndarray, step: float | None) -> float:
    """With no separable row, ‖P_V·w − v̄‖ = Θ(exp(−rate·t)). `step` is None for the flow."""
    curvatures, modes = np.linalg.eigh(overlap.hessian)
    rates = curvatures if step is None else -np.log(np.abs(1 - step * curvatures))
    slowest = rates.argmin()
    if abs(modes[:, slowest] @ overlap.basis @ (start - overlap.minimiser)) < NOT_ZERO:
        raise Unclear("a symmetry may keep the run out of the slowest mode")
    return float(rates[slowest])
