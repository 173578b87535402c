"""Any loss as polynomials that compiled code can evaluate.

Two functions are kept: f, and r = log ℓ + f, which varies slowly. Then ℓ = exp(r − f) and
−ℓ′/ℓ = exp(−r), with no cancellation however large f is. Each panel holds their Chebyshev
interpolants. Panels never straddle a break, are halved until the last coefficients are at rounding
level, and are added one at a time as the margins spread.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import EPSILON
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Floats, ball, balls, precision
from asymptotics.problem.numeric.tail import NumericTail

NODES = 16
F_TOLERANCE = 1e-14
"""Relative to the size of f on the panel."""
R_TOLERANCE = 1e-12
"""Absolute: `log_loss` promises no more."""
MOST_HALVINGS = 30
_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, NODES - 1 - k)) for k in range(NODES)]
)
"""Of each Chebyshev polynomial. A series that falls to rounding level in so few terms loses nothing
as a sum of powers."""


class Panels(NamedTuple):
    edges: Floats
    coefficients: Floats
    """Of the powers of x, which goes from −1 to 1 across a panel. They are indexed by panel, 0 for
    f or 1 for r, and degree."""


NO_PANELS = Panels(np.zeros(1), np.zeros((0, 2, NODES)))


class LossTable:
    """`shadow` differs from `panels` by the estimated error of each panel."""

    def __init__(self, tail: NumericTail, margins: Floats):
        self._tail, self._random = tail, np.random.default_rng(0)
        with precision(64):
            self._breaks = [float(ball(point)) for point in tail.breaks]
        self.panels = self.shadow = NO_PANELS._replace(edges=np.floor(margins.min(keepdims=True)))
        self._add(+1)

    def grow(self, margins: Floats) -> None:
        """Add a panel on the side where the margins are farther out. One long step can need
        more of them than time allows."""
        check_time()
        below, above = self.panels.edges[0] - margins.min(), margins.max() - self.panels.edges[-1]
        if not (below <= 0 and above <= 0):
            self._f(np.array([margins.min(), margins.max()]))  # refuse before a long way there
            self._add(-1 if below > above else +1)

    def values(self, margins: Floats) -> tuple[Floats, Floats]:
        """f and r. The table grows to hold the margins."""
        while margins.min() < self.panels.edges[0] or margins.max() > self.panels.edges[-1]:
            self.grow(margins)
        edges, coefficients = self.panels
        k = np.searchsorted(edges[1:-1], margins, side="right")
        places = (2 * margins - edges[k] - edges[k + 1]) / (edges[k + 1] - edges[k])
        f, r = np.einsum(
            "...j,...cj->c...", polynomial.polyvander(places, NODES - 1), coefficients[k]
        )
        return f, r

    def _add(self, side: int) -> None:
        edges = self.panels.edges[::side]
        near = edges[-1]
        last = abs(near - edges[-2]) if len(edges) > 1 else 0.0
        width = min(max(2 * last, 1.0, abs(near) * 1e-6), max(abs(near), 1.0))
        ahead = [point for point in self._breaks if side * (point - near) > 0]
        far = min([near + side * width, *ahead], key=lambda point: abs(point - near))
        for _ in range(MOST_HALVINGS):
            fitted, error, resolved = self._fit(*sorted((near, far)))
            edge, far = far, (near + far) / 2
            if resolved:
                break
        perturbed = fitted.copy()
        perturbed[:3] += error * self._random.choice([-1.0, 1.0], (3, 2))
        self.panels = _joined(self.panels, side, edge, fitted)
        self.shadow = _joined(self.shadow, side, edge, perturbed)

    def _fit(self, low: float, high: float) -> tuple[Floats, Floats, bool]:
        nodes = (low + high) / 2 + (high - low) / 2 * chebyshev.chebpts1(NODES)
        values, radius = self._values(nodes)
        middle = values.mean(axis=0)
        places = (2 * nodes - low - high) / (high - low)
        fitted = np.linalg.solve(chebyshev.chebvander(places, NODES - 1), values - middle)
        fitted[0] += middle
        size, tail = np.maximum(np.abs(values).max(axis=0), 1), np.abs(fitted[-2:]).sum(axis=0)
        resolved = tail[0] <= F_TOLERANCE * size[0] and tail[1] <= R_TOLERANCE + 4 * radius
        return fitted, tail + EPSILON * size + [0, radius], resolved

    def _f(self, nodes: Floats) -> Floats:
        with precision(96):
            f = self._tail.evaluate(balls(nodes))[0].astype(float)
        if not np.abs(f).max() < 1e300:
            raise InputError(
                f"the run reaches margins near {nodes[np.abs(f).argmax()]:.3g}, where log(−ℓ′) "
                "is past the range of float64; ask for an earlier horizon or a smaller --step"
            )
        return f

    def _values(self, nodes: Floats) -> tuple[Floats, float]:
        """f and r at the nodes, and the largest uncertainty in r."""
        f = self._f(nodes)
        with precision(96 + np.log2(1 + np.abs(f).max())):
            points = balls(nodes)
            r = self._tail.evaluate(points)[0] + self._tail.log_losses(points)
        if not all(x.is_finite() for x in r):
            raise InputError("this optimizer needs a loss that is bounded below; use gd or flow")
        return np.column_stack([f, r.astype(float)]), max(float(x.rad()) for x in r)


def _joined(panels: Panels, side: int, edge: float, fitted: Floats) -> Panels:
    place = len(panels.edges) if side > 0 else 0
    coefficients = np.insert(panels.coefficients, max(place - 1, 0), fitted.T @ _POWERS, axis=0)
    return Panels(np.insert(panels.edges, place, edge), coefficients)
