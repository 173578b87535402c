"""Parts of θ whose share of a stretch's move is too small to be followed.

Newton's corrections are floats, so P keeps an error near 1e-307 that no iteration removes, and that
the two orders have in common. That swamps a part of θ which is smaller still. So if only rows that
are left out, or whose weights are nearly that small, pull on an entry, it is held where it is, and
the most that they could move it counts as error. Any other entry gets the error of P, unless the
heavy rows' margins fix it. In a model that is not linear no entry is held, and each gets both.
"""

import math
from collections.abc import Callable

import numpy as np
from flint import arb

from asymptotics.numerics.arithmetic import Arithmetic, Float64, floats
from asymptotics.numerics.precision import Array, Floats, log2_size
from asymptotics.simulate.collocation.accuracy import LEAST_RESOLUTION
from asymptotics.simulate.collocation.frame import Frame, TimeSpan
from asymptotics.simulate.collocation.state import LARGEST_RANGE, LocalAnalysis, spans_less
from asymptotics.simulate.shadow import FAINTEST, SAFETY

FAR = LARGEST_RANGE - 100
"""log2 of the size of θ up to which the error of P is far below that of a linear model's w."""
NOISE = 10
"""The size of the error of P that the shadow gets, over the least resolution."""
SLIGHT = -LARGEST_RANGE * math.log(2)
"""The log of the least pull that is followed, over that of all the rows. After a long step that
is far below the scale of P."""


class Underflow:
    def __init__(self, span: TimeSpan, local: LocalAnalysis, number: Arithmetic) -> None:
        self._local, self._number, system = local, number, local.system
        self._is_noisy = not system.model.is_linear
        self.idle = np.zeros(len(local.state.theta), bool)
        """The entries that are held."""
        self._followed = kept = local.rows.indices
        if not system.model.is_linear:
            return
        rows = local.rows.rough
        pulls = local.bounds[kept] + np.log(rows.lengths)
        (followed,) = np.nonzero(~(pulls < SLIGHT + min(pulls.max(), 0)))
        self.idle = ~(rows if len(followed) == len(kept) else rows.take(followed)).used
        self._followed = kept[followed]
        if log2_size((span.norm + span.growth.reach(span.interval)) / system.unit) > FAR:
            self._is_noisy = spans_less(rows.take(local.heavy), int(np.count_nonzero(~self.idle)))

    def errors(self, frame: Frame, start: Array, end: Array, at_end: Callable[[], Floats]) -> Array:
        """For the shadow. `at_end` bounds the rows' log-weights after the move."""
        number, system = self._number, self._local.system
        move, stride = number.exact(end - start), number.exact(frame.reach)[-1]
        found, in_floats = 0 * move, isinstance(number, Float64)
        if self._is_noisy and not in_floats:
            noise = np.random.default_rng(0).normal(0, NOISE, len(move)) * (move != 0)
            found = number.array(noise) * stride * LEAST_RESOLUTION
        if len(self._followed) == system.dataset.n:
            return found
        if system.model.is_linear and not (self.idle & system.dataset.matrix.used).any():
            return found
        log_weights = np.maximum(np.maximum(self._local.bounds, at_end()), -1e300)
        log_weights[self._followed] = -np.inf
        weights = np.maximum(np.exp(log_weights - (top := log_weights.max())), FAINTEST)
        weights[self._followed] = 0
        pulls = self._pulls(weights, end)
        omitted = number.array(pulls) * number.scalar((arb(top).exp() * arb(stride)).mid())
        if in_floats:
            omitted = np.maximum(omitted, LEAST_RESOLUTION * (pulls > 0))
        return found + omitted

    def _pulls(self, weights: Floats, end: Array) -> Floats:
        """The size of what rows of these weights add to each entry of P."""
        system = self._local.system
        if system.model.is_linear:
            rows = system.dataset.matrix
            return (self.idle & rows.used) * (weights @ rows.lengths)
        direction = floats(end / np.abs(self._number.exact(end)).max())
        shape = direction / np.linalg.norm(direction)
        return SAFETY * np.abs(system.problem.rough_rows.descent(shape[None], weights[None])[0])
