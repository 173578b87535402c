"""Rows that are about to become supports of a model.

A model's supports change at any time, however late. A row's weight then rises from nothing within
a time of about 1/(g f′), and θ's velocity jumps. That time need not be resolved. The stretches
close in on it, by extrapolating the row's margin, and the next one starts with the row among the
heavy ones. If it starts δ too early and lasts h, that costs δ·h in θ, which the error control sees.
It costs δ/h in the rows' weights, but those are forgotten at once, so for a few stretches they are
not controlled and there is no checkpoint. The same holds where a row's weight falls to nothing.
"""

from dataclasses import dataclass

import numpy as np

from asymptotics.numerics.precision import Array, Floats

SHARP = 14
"""log2 of the stiffness from which a change of the supports is treated so."""
SETTLING = 2
"""The stretches after it whose weights are not controlled."""
LIGHT, CHANGED = 8, 4
"""In log-weight: how far below the heaviest a light row is, and the change of a row that comes or
goes."""
SHORT_OF = 1e-4, 0.1
"""The least and the most of the way to an arrival that is left for the next stretch."""


@dataclass(frozen=True)
class Arrivals:
    """For every row: the σ until its weight counts, and the rate at which its log-weight rises."""

    times: Floats
    rises: Floats
    near: float
    """The σ within which a row is taken to have arrived."""

    @property
    def arrived(self) -> Array:
        return np.flatnonzero(self.times < self.near)

    @property
    def longest(self) -> float:
        """The interval that stops just short of the next."""
        first = float(self.times[self.times >= self.near].min(initial=np.inf))
        return first * (1 - float(np.clip(3 * first, *SHORT_OF)))

    def guessed(self, rows: Array, log_weights: Floats, offsets: Floats) -> Floats:
        """The log-weights of these rows at the nodes, from their present ones."""
        most = log_weights.max() - LIGHT / 2
        risen = np.minimum(log_weights + np.outer(offsets, self.rises[rows]), most)
        return np.where((self.times[rows] < self.near) & (log_weights < most), risen, log_weights)


def supports_change(before: Floats, after: Floats) -> bool:
    """From log-weights."""
    is_heavy = (before > before.max() - LIGHT) | (after > after.max() - LIGHT)
    return bool((np.abs(after - after.max() - before + before.max())[is_heavy] > CHANGED).any())
