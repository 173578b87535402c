"""A KKT point that has been solved and checked, and what follows from it."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, ctx

from asymptotics.numerics.arithmetic import Balls, floats, length
from asymptotics.numerics.precision import Array, Floats, ball, balls, midpoints
from asymptotics.predict.references.stationary.bounds import ROUNDING, best_norm, upper_bound
from asymptotics.predict.references.stationary.equations import FLAT, SPARE_BITS, Candidate, Tangent
from asymptotics.predict.references.stationary.neurons import BestNeuron, best_neuron
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.pieces import HELD, PieceRows

NEAR = 1e-7
"""A margin this near to γ, in units of its gradient, is not left to float64."""
SAME, LARGEST_DENOMINATOR = 1e-11, 2000
"""An eigenvalue this near to a fraction with no larger a denominator is that fraction. Any other
is kept to twelve decimals."""
SIMPLE = 12
"""The largest denominator of a fraction that is written so, or that an inexact eigenvalue may
be."""
WIDEST_MODE = 1e-3


class PointKind(StrEnum):
    GLOBAL = "global"
    LOCAL = "local"
    STATIONARY = "stationary"
    SADDLE = "saddle"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False)
class Mode:
    """An eigenvalue a of A, with its eigenvectors as rows. A displacement of θ/‖θ‖ along them
    changes like ‖θ‖^(a−1)."""

    eigenvalue: Fraction
    vectors: Floats
    is_open: bool
    """False if the start's symmetry keeps the run off it for ever."""


class KKTPoint:
    """From a refined solution, at its precision. The last four attributes are for whoever has
    looked at the solutions nearby."""

    def __init__(self, solution: Candidate, tangent: Tangent) -> None:
        self.problem, self.solution, self.tangent = solution.problem, solution, tangent
        self.degree, self.bits = self.problem.model.positive_degree, ctx.prec
        self.zero = arb(2) ** (SPARE_BITS - ctx.prec)
        """Below this, a number of order one cannot be told from 0."""
        size = length(solution.theta)
        self.direction = midpoints(solution.theta / size)
        self.gamma = solution.unit / size ** ball(self.degree) * arb(1, self.zero)
        alpha = solution.alpha[: len(solution.supports)]
        self.supports, self.dual = solution.supports, midpoints(alpha / alpha.sum())
        self.excesses = self._excesses()
        """By how much each row's margin exceeds γ, over γ."""
        self.kappa = self._kappa()
        self.is_isolated = not len(self.flat)
        """Whether, apart from its symmetries and any others with the same margin, it is alone."""
        self.drifts = False
        """Whether the run has far to go among those others."""
        self.kappa_error = self.eigenvalue_error = 0.0

    @property
    def wrong_rows(self) -> tuple[Array, Array]:
        """The supports that have no positive weight, and the rows whose margin is below γ."""
        return self.supports[~(self.dual > self.zero)], np.flatnonzero(self.excesses < 0)

    @cached_property
    def degenerate(self) -> Array:
        """The rows that have the margin γ and no weight."""
        return np.setdiff1d(np.flatnonzero(self.excesses == 0), self.supports)

    @cached_property
    def least_excess(self) -> float | None:
        """Of a row that is no support."""
        others = np.delete(self.excesses, self.supports)
        return float(others.min()) if len(others) else None

    @cached_property
    def flat(self) -> Floats:
        """The eigenvectors for a = 1."""
        return self.tangent.modes[np.abs(self.tangent.eigenvalues - 1) <= FLAT]

    def set_errors(self, of_kappa: float, of_eigenvalues: float) -> None:
        self.kappa_error, self.eigenvalue_error = of_kappa, of_eigenvalues
        self.__dict__.pop("modes", None)

    @cached_property
    def modes(self) -> list[Mode]:
        """The others, from the largest eigenvalue. Those within their error of each other are
        one."""
        error = min(self.eigenvalue_error, WIDEST_MODE)
        kept = np.abs(self.tangent.eigenvalues - 1) > FLAT
        values, vectors = self.tangent.eigenvalues[kept], self.tangent.modes[kept]
        ends = (
            np.flatnonzero(-np.diff(values) > error + SAME * np.maximum(np.abs(values[1:]), 1)) + 1
        )
        groups = zip(np.split(values, ends), np.split(vectors, ends), strict=True)
        return [
            Mode(
                as_fraction(float(a.mean()), error),
                v,
                float(np.linalg.norm(self.problem.ties.projected(v))) > 0.5,
            )
            for a, v in groups
            if len(a)
        ]

    @property
    def open_modes(self) -> list[Mode]:
        return [mode for mode in self.modes if mode.is_open]

    @property
    def is_left(self) -> bool:
        """Whether it is a saddle that the run is free to leave."""
        return any(mode.eigenvalue > 1 for mode in self.open_modes)

    def exponent(self, mode: Mode) -> Fraction:
        """The power of 1/g in the gap that a displacement along it leaves."""
        return 2 * (1 - mode.eigenvalue) / self.degree

    @property
    def slowest(self) -> Fraction:
        """The power of 1/g by which the run nears it, unless κ/(g f′) is slower; at most 1."""
        return min(
            [Fraction(1), *(self.exponent(x) / 2 for x in self.open_modes if x.eigenvalue < 1)]
        )

    @cached_property
    def gamma_upper(self) -> float | None:
        if self.problem.model.has_kinks:
            return self.best_neuron and max(self.best_neuron.value, float(self.gamma))
        return upper_bound(*self._in_floats, self.tangent.curvature)

    @cached_property
    def best_neuron(self) -> BestNeuron | None:
        rows, _, p, _ = self._in_floats
        return best_neuron(self.problem.piecewise, rows, p) if rows.model.has_kinks else None

    @cached_property
    def has_unique_weights(self) -> bool:
        """The forces on the kinks need not be unique too."""
        if (count := len(self.supports)) == len(self.solution.alpha):
            return self.tangent.rank == count
        normals = self.solution.rows.gradients(floats(self.solution.theta)[None])[0, count:]
        return self.tangent.rank == count + np.linalg.matrix_rank(
            normals / self.solution.unit, FLAT
        )

    @cached_property
    def kinks(self) -> tuple[int, int]:
        """Of the supports' switches that are zero here: those that a force keeps so, and the rest,
        which a displacement can put on either side."""
        if not isinstance(rows := self.solution.rows, PieceRows):
            return 0, 0
        theta, pulls = floats(self.solution.theta)[None], floats(self.solution.alpha)[None]
        is_pressed = (self.solution.own_slopes == HELD) & (rows.forces(theta, pulls)[0] < -NEAR)
        return int(is_pressed.sum()), int(
            ((np.abs(rows.switches(theta)[0]) < NEAR) & ~is_pressed).sum()
        )

    @cached_property
    def best_norm(self) -> tuple[str, float] | None:
        return best_norm(*self._in_floats)

    @property
    def kind(self) -> PointKind:
        if self.modes and self.modes[0].eigenvalue > 1:
            return PointKind.UNDECIDED if len(self.degenerate) else PointKind.SADDLE
        if self.drifts:
            return PointKind.UNDECIDED
        if self.gamma_upper and self.gamma_upper < float(self.gamma) * (1 + ROUNDING):
            return PointKind.GLOBAL
        if not self.is_isolated:
            return PointKind.UNDECIDED
        if not self.kinks[1]:
            return PointKind.LOCAL
        spare = self.best_neuron.entries if self.best_neuron else []
        is_unique = self.has_unique_weights and not len(self.degenerate)
        can_rise = is_unique and any(np.isin(x, self.vanishing).all() for x in spare)
        return PointKind.SADDLE if can_rise else PointKind.STATIONARY

    @cached_property
    def vanishing(self) -> Array:
        """The entries of θ that are zero here."""
        return np.flatnonzero(np.abs(self.direction) < self.zero.sqrt())

    @property
    def _in_floats(self) -> tuple[ModelRows, Floats, Floats, float]:
        rows = self.problem.rough_rows.take(self.supports)
        return rows, floats(self.direction), floats(self.dual), float(self.gamma)

    def _excesses(self) -> Floats:
        """Exactly 0 if that cannot be told from the truth, and never 0 by underflow."""
        problem, v = self.problem, floats(self.direction)
        excesses = problem.margins_at(v) / float(self.gamma) - 1
        reach = NEAR * (1 + problem.rough_rows.sizes(v) / float(self.gamma))
        near = np.setdiff1d(np.flatnonzero(np.abs(excesses) < reach), self.supports)
        excesses[self.supports] = 0
        if len(near):
            rows = ModelRows(problem.model, problem.dataset, Balls(self.bits), near)
            exact = rows.margins(self.direction[None])[0] / self.gamma.mid() - 1
            signs = (exact > self.zero).astype(int) - (exact < -self.zero)
            excesses[near] = signs * np.maximum(np.abs(floats(exact)), 1e-300)
        return excesses

    def _kappa(self) -> arb:
        """Σ pₙ·log(max r/rₙ), where rₙ is pₙ over the factor on row n's loss. Under a tail with
        a final slope, an offset is such a factor too."""
        objective, slope = self.problem.objective, self.problem.tail.final_slope or 0
        offsets = objective.shifted(balls([0] * len(self.supports)), self.supports)
        logs = np.log(np.abs(self.dual)) + objective.weighted(offsets * slope, self.supports)
        kappa = self.dual @ (max(logs, key=arb.mid) - logs)
        return kappa.mid() if kappa > self.zero.sqrt() else arb(0)


def as_fraction(value: float, error: float = 0) -> Fraction:
    simple = Fraction(value).limit_denominator(SIMPLE if error else LARGEST_DENOMINATOR)
    return (
        simple if abs(simple - value) < SAME + error and simple != 1 else Fraction(f"{value:.12f}")
    )
