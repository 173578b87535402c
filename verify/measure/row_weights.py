"""The loss at one iterate, and the rows' shares of its gradient.

Row n pulls with the weight exp(−f(uₙ)), and its loss is that weight times a factor ℓ/(−ℓ′) that
varies slowly with the margin. So ℓ, which may need a quadrature, is evaluated at a few margins
only, and the factor is interpolated between them.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.predict.quadrature import ACCURACY, Exponent, last_break
from asymptotics.predict.sample import Balance
from asymptotics.predict.setting import Setting
from asymptotics.problem.numeric.tail import NumericTail

SHARP = 1e9
"""Past this f′·|x|·|w| float64 cannot weigh a row, and only the nearest rows weigh anything."""
NEGLIGIBLE = 30
"""A row this far below the heaviest, in log-weight, adds nothing to the loss."""
NODES = 5


@dataclass(frozen=True, eq=False)
class Margins:
    near: tuple[int, ...]
    exact: Array
    """The margins of the near rows."""
    rough: Floats
    """Every row's margin at unit norm."""
    norm: arb
    size: float
    """The largest Σ|xᵢwᵢ| of a near row at unit norm."""
    error: arb


def weigh(setting: Setting, margins: Margins) -> tuple[arb, Balance]:
    """The log of the loss, nan where it is not defined, and the balance of the gradient."""
    f, slopes = setting.tail.evaluate(np.array([u.mid() for u in margins.exact]))
    least, steepness = min(zip(f, slopes, strict=True), key=lambda pair: pair[0].mid())
    base, slope = least.mid(), abs(steepness)
    near = list(margins.near)
    excess = np.full(len(margins.rough), np.inf)
    if len(near) < len(excess) and slope * margins.norm * margins.size < SHARP:
        excess = _rough_excess(setting, margins, base)
    excess[near] = (f - base).astype(float)
    if not np.isfinite(excess.min()):
        return arb.nan(), Balance(np.nan, np.nan)
    unbounded = setting.derivation.facts["vanishes"].holds is False
    log_loss = arb.nan() if unbounded else _log_loss(setting, margins, excess, base)
    return log_loss + arb(0, (slope * margins.error).upper()), _balance(setting, excess)


def _rough_excess(setting: Setting, margins: Margins, base: arb) -> Floats:
    if margins.norm < 1e150 and abs(base) < SHARP:
        return setting.tail.evaluate(margins.rough * float(margins.norm))[0] - float(base)
    return (setting.tail.evaluate(balls(margins.rough) * margins.norm.mid())[0] - base).astype(
        float
    )


def _log_loss(setting: Setting, margins: Margins, excess: Floats, base: arb) -> arb:
    heavy = np.flatnonzero(excess < excess.min() + NEGLIGIBLE)
    heavy = heavy[np.argsort(margins.rough[heavy])]
    rough = margins.rough[heavy]
    places = np.log(rough) if rough[0] > 0 else rough
    nodes = np.arange(len(heavy))
    if len(heavy) > NODES:
        nodes = np.unique(np.searchsorted(places, np.linspace(places[0], places[-1], NODES)))
    u = np.array([_margin(margins, row) for row in heavy[nodes]])
    factors = np.array([_log_l(setting.tail, x) for x in u]) + setting.tail.evaluate(u)[0]
    offsets = (factors - factors[0].mid()).astype(float)

    def total(chosen: Array) -> float:
        log_factor = np.interp(places, places[nodes[chosen]], offsets[chosen])
        return float(np.logaddexp.reduce(log_factor - excess[heavy]))

    every = np.arange(len(nodes))
    value, error = total(every), ACCURACY
    if len(heavy) > len(nodes) > 2:
        error += abs(total(np.union1d(every[::2], every[-1:])) - value)
    return factors[0] - base + arb(value, error)


def _log_l(tail: NumericTail, u: arb) -> arb:
    """log ℓ(u). On the tail's last piece nine digits can be had at a tenth of the usual cost."""
    x = u.log().mid()
    if x > last_break(tail):
        found = Exponent(tail, -1, Fraction(1)).log_integral(x, arb.pos_inf())
        if found.error < 100 * ACCURACY:
            return found.value + arb(0, found.error)
    return tail.log_loss(u)


def _margin(margins: Margins, row: int) -> arb:
    if row in margins.near:
        return margins.exact[margins.near.index(row)].mid()
    return (margins.norm * float(margins.rough[row])).mid()


def _balance(setting: Setting, excess: Floats) -> Balance:
    shares = np.exp(excess.min() - excess)
    shares /= shares.sum()
    held, dual = shares[list(setting.geometry.supports)], _dual_shares(setting)
    return Balance(float(1 - held.sum()), float((held[dual > 0] / dual[dual > 0]).min()))


@lru_cache(maxsize=2)
def _dual_shares(setting: Setting) -> Floats:
    with precision(64):
        alpha = setting.geometry.alpha()
        return (alpha / alpha.sum()).astype(float)
