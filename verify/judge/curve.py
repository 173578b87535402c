"""The logarithm of a ratio along a run, and the differences taken of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asymptotics.numerics.precision import Floats

LEAST_STEP = 0.4
ROUNDING = 1e-13


@dataclass(frozen=True)
class Curve:
    """y against x, with the error of each y.

    x is the log of the variable in which laws are powers: log log t for fixed steps, and log t for
    normalized ones. It is positive and ascending.
    """

    x: Floats
    y: Floats
    noise: Floats
    log_norm: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | NDArray[np.bool_] | list[int]) -> "Curve":
        return Curve(self.x[chosen], self.y[chosen], self.noise[chosen], self.log_norm[chosen])

    def window(self, count: int, parts: float = 12) -> "Curve | None":
        """`count` points that end with the last, about x/`parts` apart; None if there are fewer."""
        chosen = knots(self.x, count, parts)
        return self[chosen] if len(chosen) == count else None

    def slopes(self, clock: Floats) -> "Curve":
        """dy/d(clock) between neighbours, placed at their geometric middles."""
        steps = np.diff(clock)
        noise = self.noise + ROUNDING * (1 + np.abs(self.y))
        return Curve(
            np.sqrt(self.x[1:] * self.x[:-1]),
            np.diff(self.y) / steps,
            (noise[1:] + noise[:-1]) / np.abs(steps),
            self.log_norm[1:],
        )

    def drift(self) -> "Curve":
        """x·dy/dx. If this dies like 1/x or faster, it bounds the distance that y has yet to go."""
        return self.slopes(np.log(self.x))

    @property
    def most(self) -> Floats:
        """The largest that each |y| can be."""
        return np.abs(self.y) + self.noise

    @property
    def least(self) -> Floats:
        """The smallest that each |y| can be."""
        return np.maximum(np.abs(self.y) - self.noise, 0)


def knots(x: Floats, count: int, parts: float = 12) -> list[int]:
    """The indices of up to `count` points, spaced back from the last."""
    chosen = [len(x) - 1] if len(x) else []
    while 0 < len(chosen) < count:
        step = max(LEAST_STEP, 0.8 * x[-1] / parts)
        before = int(np.searchsorted(x, x[chosen[-1]] - step, side="right")) - 1
        if before < 0:
            break
        chosen.append(before)
    return chosen[::-1]
