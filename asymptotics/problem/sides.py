"""Some rows of a problem with kinks, on one smooth piece of it.

The model's switches come first, as in `pieces`. Those of the loss follow: a row's margin less the
place of a kink. Slopes are indexed by switch and point, and other arrays by θ before those.
"""

from functools import cached_property
from typing import Any

import numpy as np

from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats, balls
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.pieces import HELD, PieceRows
from asymptotics.problem.training import Problem


class KinkSides:
    def __init__(self, problem: Problem, rows: ModelRows, slopes: Floats) -> None:
        self.problem, self.rows, self.slopes = problem, rows, slopes
        self._count = count = problem.model_switches
        self.smooth = PieceRows.of(problem.piecewise, rows, slopes[:count]) if count else rows
        """The rows, and after them the model's switches that are held."""
        self._kinks, dataset = problem.objective.point_loss.kinks, problem.dataset
        rivals = dataset.n // len(dataset.integers)
        firsts = count + rivals * np.arange(len(self._kinks))[:, None]
        points = np.unique(dataset.owners[rows.indices], return_inverse=True)[1]
        self._places: Any = tuple(np.broadcast_arrays(firsts + rows.indices % rivals, points))
        """Of the loss's switches, by kink and row."""
        self._on, self.held_rows = np.nonzero(slopes[self._places] == HELD)
        """The margins that stay on a kink of the loss."""

    @classmethod
    def at(
        cls, problem: Problem, rows: ModelRows, theta: Array, known: Floats, size: Any = 1
    ) -> "KinkSides":
        """With the slopes that are not nan. A switch's side depends on those before it, so the
        others are found layer by layer. On a kink a loss takes its right, and a model its left."""
        sides, is_new = cls(problem, rows, np.nan_to_num(known)), np.isnan(known)
        while is_new.any():
            z = rows.number.exact(sides.switches(theta[None], size))[0]
            is_above = np.vstack([z[: sides._count] > 0, z[sides._count :] >= 0])
            if ((slopes := np.where(is_new, is_above, known)) == sides.slopes).all():
                break
            sides = sides.with_slopes(slopes)
        return sides

    def with_slopes(self, slopes: Floats) -> "KinkSides":
        return KinkSides(self.problem, self.rows, slopes)

    def switches(self, thetas: Array, size: Any = 1) -> Array:
        """With θ in units of `size`, which only a homogeneous model allows."""
        found = self.rows.number.array(np.ones((len(thetas), *self.slopes.shape)))
        if isinstance(self.smooth, PieceRows):
            found[:, : self._count] = self.smooth.switches(thetas / size)
        if self._kinks:
            margins = self.shifted(self.smooth.margins(thetas))[:, None]
            found[:, *self._places] = (margins - self._at[:, None]) / self._unit(size)
        return found

    def sizes(self, z: Floats, size: Any = 1) -> Floats:
        """Of the terms that make each switch, for all points alike."""
        sizes = np.abs(z).max(axis=1, keepdims=True)
        if self._kinks:
            sizes[self._count :] += np.abs(floats(self._at / self._unit(size))).max()
        return sizes

    def shifted(self, margins: Array) -> Array:
        return self.problem.objective.shifted(
            margins[:, : len(self.rows.indices)], self.rows.indices
        )

    def off_kinks(self, thetas: Array) -> Array:
        """For each of `held_rows`."""
        return self.shifted(self.smooth.margins(thetas))[:, self.held_rows] - self._at[self._on]

    def pieces(self, found: Array) -> Array:
        """The rows' pieces of the loss, from those that their margins lie in. A row that is held
        has the one on its left."""
        for kink, slopes in zip(self._kinks, self.slopes[self._places], strict=True):
            left, right = np.minimum(found, kink.piece), np.maximum(found, kink.piece + 1)
            found = np.where(slopes == 1, right, left)
        return found

    def rises(self, thetas: Floats, pulls: Floats) -> Floats:
        """F: raising a slope adds F·∇z to the velocity. The loss's are in its kinks' own units."""
        found = np.zeros((len(thetas), *self.slopes.shape))
        if isinstance(self.smooth, PieceRows):
            found[:, : self._count] = self.smooth.in_floats.forces(thetas, pulls)
        found[:, *self._places] = np.array([x.right - x.left for x in self._kinks])[:, None]
        return found

    def forces(self, pulls: Floats, levels: Array) -> Floats:
        """On the switches that are held, beyond what the slope ½ gives. `pulls` has the rows'
        weights, which are exp(level) times their true ones, and the forces on the model's."""
        found, is_held = np.zeros((len(pulls), *self.slopes.shape)), self.slopes == HELD
        found[:, : self._count][:, is_held[: self._count]] = pulls[:, len(self.rows.indices) :]
        if len(rows := self.held_rows):
            kinks = [self._kinks[k] for k in self._on]
            f = self.rows.number.array(balls([each.exponent for each in kinks]))
            f = self.problem.objective.weighted(f, self.rows.indices[rows])
            own = pulls[:, rows] * np.exp(floats(f - levels[:, None]))
            means = np.array([(each.left + each.right) / 2 for each in kinks])
            switches, points = (x[self._on, rows] for x in self._places)
            found[:, switches, points] = own - means
        return found[:, is_held]

    @cached_property
    def _at(self) -> Array:
        return self.rows.number.array(balls([each.place for each in self._kinks]))

    def _unit(self, size: Any) -> Any:
        return 1 if size == 1 else size ** float(self.problem.model.positive_degree)
