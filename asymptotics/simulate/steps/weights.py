"""The rows' weights in −∇L/L, in the log domain. Compiled.

For the exponential loss, w is split into an anchor, held in two floats, and a small drift. At the
anchor the margins are computed to twice float64's precision, so that their differences keep all
their digits when the margins themselves are 1e12. While no margin has drifted by more than
`RADIUS`, a weight is its value at the anchor times a Taylor polynomial, which vectorises, and rows
whose weights cannot add up to a rounding error are left out.

Other losses come from a table, at every step, with margins in plain float64.
"""

import math
from typing import NamedTuple

import numpy as np

from asymptotics.numerics.precision import Floats
from asymptotics.simulate.steps.jit import compiled
from asymptotics.simulate.steps.table import EPSILON, Panels

RADIUS = 0.125
TAYLOR = tuple((-1) ** k / math.factorial(k) for k in range(11))
"""Of exp(−z); the remainder is below 4e-18 for |z| ≤ RADIUS."""
NEGLIGIBLE = 42.0
"""The rows left out weigh together less than exp(2·RADIUS − this) < 1e-18 of the heaviest."""
LANES = 16
"""Rows are padded to a multiple of this, so that vector loops leave no scalar remainder."""


class SplitRows(NamedTuple):
    """Transposed. `high + low` is the data; gradients are sums of `summed`, near `high`."""

    high: Floats
    low: Floats
    summed: Floats


class Workspace(NamedTuple):
    """The rows that matter now, packed to the left."""

    summed: Floats
    excess: Floats
    """Margins at the anchor, less the shift."""
    drifts: Floats
    base: Floats
    weights: Floats
    margins: Floats
    log_weights: Floats
    """Of all rows in L, not packed. Under the exponential loss they hold the offsets too."""


def aligned(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line and share none with another array, or another thread."""
    room = np.zeros(rows * columns + 32)
    first = 8 + (-room.ctypes.data % 64) // 8
    return room[first : first + rows * columns].reshape(rows, columns)


def workspace(n: int, d: int) -> Workspace:
    padded = -(-n // LANES) * LANES
    excess, drifts, base, weights = aligned(4, padded)
    return Workspace(aligned(d, padded), excess, drifts, base, weights, *aligned(2, n))


@compiled()
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum and its rounding error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@compiled()
def two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product and its rounding error (Dekker)."""
    big_a, big_b = a * (2.0**27 + 1), b * (2.0**27 + 1)
    a1, b1 = big_a - (big_a - a), big_b - (big_b - b)
    a2, b2 = a - a1, b - b1
    return a * b, ((a1 * b1 - a * b) + a1 * b2 + a2 * b1) + a2 * b2


@compiled(fastmath=True)
def fill_margins(columns: Floats, w: Floats, margins: Floats) -> None:
    for n in range(len(margins)):
        margins[n] = 0.0
    for j in range(len(w)):
        entry = w[j]
        for n in range(len(margins)):
            margins[n] += columns[j, n] * entry


@compiled()
def anchor(
    rows: SplitRows, high: Floats, low: Floats, reach: float, work: Workspace
) -> tuple[int, float]:
    """Pack the rows that matter at w = high + low; returns the places filled and the shift.

    `reach` bounds Σ_j |x_j w_j|, and so the rounding in the margins by which rows are chosen.
    """
    fill_margins(rows.high, high, work.margins)
    shift = math.inf
    for n in range(len(work.margins)):
        work.margins[n] -= work.log_weights[n]
        shift = min(shift, work.margins[n])
    cutoff = NEGLIGIBLE + math.log(len(work.margins)) + 2 * len(high) * EPSILON * reach
    count = 0
    for n in range(len(work.margins)):
        if work.margins[n] - shift <= cutoff:
            total, rest = two_sum(-shift, -work.log_weights[n])
            for j in range(len(high)):
                product, lost = two_product(rows.high[j, n], high[j])
                total, dropped = two_sum(total, product)
                rest += lost + dropped + rows.high[j, n] * low[j] + rows.low[j, n] * high[j]
                work.summed[j, count] = rows.summed[j, n]
            work.excess[count], work.base[count] = total + rest, math.exp(-total - rest)
            count += 1
    while count % LANES:
        work.excess[count], work.base[count] = 1e300, 0.0
        count += 1
    return count, shift


@compiled(fastmath=True)
def weigh_near_anchor(work: Workspace, count: int, drift: Floats) -> float:
    """Fill in exp(shift − margin); returns their sum."""
    weights, drifts, c = work.weights, work.drifts, TAYLOR
    entry = drift[0]
    for n in range(count):
        drifts[n] = work.summed[0, n] * entry
    for j in range(1, len(drift)):
        entry = drift[j]
        for n in range(count):
            drifts[n] += work.summed[j, n] * entry
    total = 0.0
    for n in range(count):
        z = drifts[n]
        z2 = z * z
        z4 = z2 * z2
        upper = (c[5] + c[6] * z) + z2 * (c[7] + c[8] * z) + z4 * (c[9] + c[10] * z)
        series = (c[1] + c[2] * z) + z2 * (c[3] + c[4] * z) + z4 * upper
        weights[n] = work.base[n] + work.base[n] * z * series
        total += weights[n]
    return total


@compiled(fastmath=True)
def least_excess(work: Workspace, count: int) -> float:
    """The least margin, less the shift. In the loop above, a minimum would stop vectorisation."""
    least = 1e300
    for n in range(count):
        least = min(least, work.excess[n] + work.drifts[n])
    return least


@compiled()
def weigh_from_table(panels: Panels, margins: Floats, work: Workspace) -> tuple[float, float]:
    """Fill in −ℓ′·exp(shift); returns L·exp(shift), which is 0 off the table, and the shift."""
    edges, k = panels.edges, 0
    for n in range(len(margins)):
        u = margins[n]
        if not edges[0] <= u <= edges[-1]:
            return 0.0, 0.0
        if not edges[k] <= u <= edges[k + 1]:
            k = int(np.searchsorted(edges[1:-1], u, side="right"))
        x = (2 * u - edges[k] - edges[k + 1]) / (edges[k + 1] - edges[k])
        work.excess[n], work.base[n] = _clenshaw(panels.coefficients, k, x)
    return weigh_exponents(work)


@compiled()
def weigh_exponents(work: Workspace) -> tuple[float, float]:
    """As `weigh_from_table`, given each row's f in `excess` and its log(ℓ/−ℓ′) in `base`."""
    shift, total = math.inf, 0.0
    for n in range(len(work.margins)):
        shift = min(shift, work.excess[n] - work.log_weights[n])
    for n in range(len(work.margins)):
        work.weights[n] = math.exp(shift - (work.excess[n] - work.log_weights[n]))
        total += work.weights[n] * math.exp(work.base[n])
    return total, shift


@compiled(fastmath={"contract"})
def _clenshaw(coefficients: Floats, k: int, x: float) -> tuple[float, float]:
    f = f_before = r = r_before = 0.0
    for degree in range(coefficients.shape[1] - 1, 0, -1):
        f, f_before = 2 * x * f + (coefficients[k, degree, 0] - f_before), f
        r, r_before = 2 * x * r + (coefficients[k, degree, 1] - r_before), r
    return x * f - f_before + coefficients[k, 0, 0], x * r - r_before + coefficients[k, 0, 1]


@compiled(fastmath=True)
def sum_rows(columns: Floats, weights: Floats, count: int, out: Floats) -> None:
    for j in range(len(out)):
        total = 0.0
        for n in range(count):
            total += columns[j, n] * weights[n]
        out[j] = total
