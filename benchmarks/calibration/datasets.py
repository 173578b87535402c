"""Datasets that are built around their supports, so that the max margin needs no solver.

Before a final rotation, support n is (γ, yₙ), where Σ mₙyₙ = 0 for weights mₙ > 0 that are chosen
first. Every other row has a first entry of at least γ. Then ŵ = (1/γ, 0, ...) meets the KKT
conditions, with multipliers proportional to m. A last column may lie outside the supports' span.
All entries are finite decimals, so ties and symmetries are exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import mpmath
import numpy as np

from benchmarks.calibration.draw import Draw

mp = mpmath.mp.clone()
mp.dps = 130
"""κ can be 1e-80 and a polynomial tail's gap 1e-40, and both are differences of numbers near 1."""

ROTATIONS = [(Fraction(c), Fraction(s)) for c, s in (("1", "0"), (".6", ".8"), (".96", "-.28"))]
SHAPES = ("spanning", "leftover start", "pushed off the span")


@dataclass(frozen=True)
class Geometry:
    """The constants of the laws."""

    gamma: float
    kappa: float
    residual_across: float
    """‖Pw̃‖, where xₙ·w̃ = −log αₙ on the supports and P projects off ŵ."""
    leftover: float | None
    """‖ρ⊥‖. None if it is positive but depends on the path."""


@dataclass(frozen=True)
class Data:
    gamma: Fraction
    rows: np.ndarray
    start: np.ndarray
    span: int
    """The supports span this many of the first columns."""
    rotation: tuple[Fraction, Fraction] = ROTATIONS[0]

    def with_row(self, row: np.ndarray) -> "Data":
        return replace(self, rows=np.vstack([self.rows, row]))

    def scaled(self, factors: Sequence[Fraction]) -> "Data":
        """Each column times its factor, with the start changed so as to keep its margins."""
        scale = np.array(factors)
        return replace(
            self, gamma=self.gamma * scale[0], rows=self.rows * scale, start=self.start / scale
        )

    def within_unit_ball(self) -> "Data":
        """Scaled so that a normalized rule has no need to rescale the rows."""
        longest = max(row @ row for row in self.rows)
        divisor = next(k for k in (1, Fraction(5, 4), 2, Fraction(5, 2), 4, 5, 8) if k**2 > longest)
        return self.scaled([1 / Fraction(divisor)] * len(self.start))

    def rotated(self, vector: np.ndarray) -> list[Fraction]:
        (cos, sin), v = self.rotation, list(vector)
        for k in range(len(v) - 1):
            v[k], v[k + 1] = cos * v[k] - sin * v[k + 1], sin * v[k] + cos * v[k + 1]
        return v

    def given_rows(self) -> list[list[Fraction]]:
        return [self.rotated(row) for row in self.rows]

    def given_start(self) -> list[Fraction]:
        return self.rotated(self.start)

    def supports(self) -> np.ndarray:
        """Those with a positive multiplier."""
        return np.array([x for x in self.rows if x[0] == self.gamma and not any(x[self.span :])])

    def geometry(self) -> Geometry:
        kappa, residual_across = _kappa_and_residual(self.supports()[:, 1 : self.span])
        pushed = any(self.rows[:, self.span :].ravel())
        leftover = None if pushed else float(sum(self.start[self.span :]))
        return Geometry(float(self.gamma), kappa, residual_across, leftover)


def unequal_weights(draw: Draw) -> list[Fraction]:
    """For two or three supports, with κ > 0."""
    weights = [draw.integer(1, 8) for _ in range(draw.integer(2, 3))]
    weights[0] += len(set(weights)) == 1
    return [Fraction(m) for m in weights]


def draw_data(draw: Draw, weights: Sequence[Fraction], shape: str) -> Data:
    """A support for each weight, and one row beyond the margin. `shape` is one of SHAPES.

    Outside the supports' span the start is positive and rows push only upwards, so ρ⊥ > 0 there.
    """
    span, spare = len(weights), int(shape != "spanning")
    gamma = draw.tenths(5, 12)
    basis = np.full((span - 1, span - 1), Fraction(0))
    for k in range(span - 1):
        basis[k, : k + 1] = [*(draw.tenths(-5, 5) for _ in range(k)), draw.tenths(6, 12)]
    divisor = next(k for k in (1, 2, 4, 5, 8, 10) if k >= max(weights))
    y = np.vstack([basis * weights[-1], -(np.array(weights[:-1], dtype=object) @ basis)]) / divisor
    rows = np.array([[gamma, *each, *[Fraction(0)] * spare] for each in y])
    start = [draw.tenths(0, 10), *(draw.tenths(-3, 3) for _ in range(span - 1))]
    start += [draw.magnitude((-3, -1), wide=(-30, 1)) for _ in range(spare)]
    data = Data(gamma, rows, np.array(start), span, draw.choice(ROTATIONS))
    beyond = mixture(draw, data) * (1 + draw.tenths(1, 20))
    if shape == "pushed off the span":
        beyond[-1] = draw.tenths(1, 10)
    return data.with_row(beyond)


def mixture(draw: Draw, data: Data) -> np.ndarray:
    """A point between the first support and the last, so its margin is exactly that of both."""
    share, supports = draw.tenths(1, 9), data.supports()
    return share * supports[0] + (1 - share) * supports[-1]


def to_mp(number: Fraction):
    return mp.mpf(number.numerator) / number.denominator


def to_matrix(rows: np.ndarray):
    return mp.matrix([[to_mp(entry) for entry in row] for row in rows])


def minimize(value: Callable, derivatives: Callable, start):
    """Newton's method with step halving, for a strictly convex function, to 100 digits."""
    x = start
    for _ in range(500):
        gradient, hessian = derivatives(x)
        step = mp.lu_solve(hessian, gradient)
        if mp.norm(step) <= 1e-100 * (1 + mp.norm(x)):
            return x - step
        while value(x - step) > value(x) * (1 + mp.mpf("1e-120")):
            step /= 2
        x -= step
    raise ArithmeticError("Newton's method did not converge")


def _kappa_and_residual(y: np.ndarray) -> tuple[float, float]:
    """Pw̃ is the z that minimises Σ exp(−yₙ·z), and pₙ is proportional to that sum's terms.

    At the minimum Σ pₙyₙ = 0. If that has several solutions, this is the one of greatest entropy.
    """
    if not any(y.sum(axis=0)):
        return 0.0, 0.0
    matrix = to_matrix(y)

    def terms(z):
        return (-matrix * z).apply(mp.exp)

    def derivatives(z):
        return -matrix.T * terms(z), matrix.T * mp.diag(terms(z)) * matrix

    z = minimize(lambda z: sum(terms(z)), derivatives, mp.zeros(matrix.cols, 1))
    p = terms(z) / sum(terms(z))
    return float(mp.log(max(p)) - sum(x * mp.log(x) for x in p)), float(mp.norm(z))
