"""Where training is heading on data that is not separable.

The rows that cannot be separated span a space V. A convex loss has a minimiser v̄ there, with the
value L* and the Hessian H. The other rows are projected off V and take the offsets xₙ·v̄, and the
part of w off V obeys the usual laws on them. While they have the weights qₙ in the gradient, they
hold the part in V at v̄ + H⁻¹·P_V·Σ qₙxₙ. Under softmax, a row also takes probability from its
point's rows in V, so there xₙ gives way to xₙ − Σ sⱼxⱼ, where sⱼ are their probabilities.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.data.subspace import Subspace
from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.exact import PLACES, fraction, rational, rounded
from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.numerics.threads import one_thread
from asymptotics.numerics.worker import interruptible
from asymptotics.predict.references.geometry import Geometry, solve_geometry
from asymptotics.predict.references.geometry.exact import IntegerRows
from asymptotics.predict.references.geometry.hull import Weights
from asymptotics.predict.references.geometry.witness import overlapping
from asymptotics.problem.objectives import Objective
from asymptotics.problem.restriction import Inverse, Restriction

TOLERANCE = 1e-48
"""Of the margins at v̄."""
LOSS_ERROR = 1e-12
"""Relative, of a loss that is summed in float64."""
INVERSE_ERROR = 1e-6
_LONG_CELLS = 10_000

T = TypeVar("T")


class Overlap:
    """`minimiser` is v̄, or None if the loss is not convex or has more than one minimiser on V."""

    def __init__(self, objective: Objective, span: Subspace, witness: Weights) -> None:
        self.objective, self.span, self.witness = objective, span, witness
        self.restriction = Restriction(objective, span)
        self._bits = 256 + 2 * IntegerRows(objective.dataset).bits
        with precision(self._bits), np.errstate(all="ignore"):
            convex = objective.has_tail and objective.tail.is_convex
            self.minimiser = self.restriction.minimiser(arb(TOLERANCE)) if convex else None

    @cached_property
    def reduced(self) -> Objective:
        """That of the separable rows. It has no offsets from v̄ if that is not known."""
        with precision(self._bits):
            known = self.minimiser is not None
            v = self._v if known else balls([0] * self.objective.dataset.d)
            return self.restriction.reduced(v, rounded)

    @cached_property
    def least_loss(self) -> arb:
        """L*; nan if it is not known, or the loss has no finite limit to be measured from."""
        if self.minimiser is None:
            return arb.nan()
        value = self.objective.rough_loss(floats(self._margins), self.span.inside)
        return arb(value, value * LOSS_ERROR) if np.isfinite(value) else arb.nan()

    @cached_property
    def hessian(self) -> Floats:
        return self.objective.hessian(
            self.restriction.rough, floats(self._margins), self.span.inside
        )

    @cached_property
    def curvatures(self) -> tuple[float, float]:
        """The least and the largest eigenvalue of H."""
        if self._inverse is None:
            return np.inf, 0.0
        return 1 / self._inverse.norm, float(np.linalg.eigvalsh(self.hessian)[-1])

    @cached_property
    def reach(self) -> float:
        """The most by which a unit move of w from v̄ changes the log of a row's weight."""
        with np.errstate(all="ignore"):
            slopes = self.objective.exponents(floats(self._margins), self.span.inside)[1]
        steepest = np.max(slopes, where=np.isfinite(slopes), initial=1)
        return float(2 * steepest * self.objective.dataset.matrix.lengths.max())

    def offset_error(self, move: Array) -> arb:
        """The most by which an offset of `reduced` is off, if the part in V is off by this."""
        longest = 2 * float(self.objective.dataset.matrix.lengths.max())  # with the normaliser
        return (length(move) * longest + 10.0**-PLACES).upper()

    def displacement(self, weights: Floats, error: float = 0) -> arb:
        """‖P_V·w − v̄‖ in balance with the separable rows' weights, of this relative error."""
        if self._inverse is None:
            return arb(0)
        dataset, inside, outside = self.objective.dataset, self.span.inside, self.span.outside
        pull = np.zeros(dataset.n)
        pull[outside] = weights
        if (shares := self.objective.shares(floats(self._margins), inside)) is not None:
            pull[inside] = -shares * np.bincount(dataset.owners, pull)[dataset.owners[inside]]
        with precision(self._bits):
            size = length(self._inverse(balls(dataset.matrix.combine(pull[None])[0])))
        worst = self._inverse.norm * float(np.abs(pull) @ dataset.matrix.lengths)
        return arb(size.mid(), size * INVERSE_ERROR + worst * (error + 1e-14))

    @property
    def _v(self) -> Array:
        assert self.minimiser is not None
        return self.minimiser

    @cached_property
    def _margins(self) -> Array:
        with precision(self._bits):
            return self.restriction.margins(self._v)

    @cached_property
    def _inverse(self) -> Inverse | None:
        with precision(self._bits):
            return self.restriction.inverse(self._margins) if self.span.rank else None


def solve_limit(objective: Objective) -> tuple[Geometry | None, Overlap | None]:
    """The geometry of the separable rows, and the overlap of the others, where there are any."""
    dataset = objective.dataset
    if not (dataset.nonseparable and (found := _stoppable(_overlapping, dataset))):
        return _geometry(objective), None
    overlap = Overlap(objective, *found)
    return _geometry(overlap.reduced) if len(overlap.span.outside) else None, overlap


def _geometry(objective: Objective) -> Geometry:
    """If f′ tends to a, the offset ι is the weight exp(−aι)."""
    offsets, shifts = objective.row_offsets, list[Fraction]()
    if offsets and objective.has_tail and (slope := objective.tail.final_slope) is not None:
        with precision(128):
            factor = fraction(rational(slope + 0))
        shifts = [factor * offset for offset in offsets]
    return _stoppable(_with_levels, objective.dataset, objective.row_weights, shifts)


def _stoppable(solve: Callable[..., T], dataset: Dataset, *others: object) -> T:
    return interruptible(solve, dataset, *others, is_long=dataset.n * dataset.d > _LONG_CELLS)


def _with_levels(
    dataset: Dataset, weights: Sequence[Fraction] | None, shifts: Sequence[Fraction]
) -> Geometry:
    """The later levels too are found now, while the work can be stopped."""
    with one_thread(min(dataset.n, dataset.d)):
        return solve_geometry(dataset, weights, shifts).levels[0]


def _overlapping(dataset: Dataset) -> tuple[Subspace, Weights] | None:
    found = overlapping(dataset)
    return found and (found[0].prepared(), found[1])
