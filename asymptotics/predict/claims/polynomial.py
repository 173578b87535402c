"""What a run with a polynomial tail tends to."""

from dataclasses import dataclass
from functools import lru_cache

from flint import arb, arb_mat

from asymptotics.numerics.precision import Array, precision
from asymptotics.predict.claims.terms import value_of
from asymptotics.predict.references.polynomial import limit_direction
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

KNOWN_TO = 1e-30
"""The error of each entry of the limit direction."""


@dataclass(frozen=True, eq=False)
class PolynomialLimit:
    direction: Array
    gap: arb
    pull: arb
    """A = Σ (xₙ·v)^(1−q). The loss is about A·ℓ(‖w‖)."""


@lru_cache(maxsize=2)
def polynomial_limit(setting: Setting) -> PolynomialLimit:
    with precision(160):
        q, dataset = value_of(setting.derivation.q), setting.dataset
        direction = limit_direction(dataset, q, setting.geometry.w_hat()) + arb(0, KNOWN_TO)
        margins = (arb_mat(dataset.exact()) * arb_mat(dataset.d, 1, direction.tolist())).entries()
        gap = setting.geometry.gamma() - min(margins, key=arb.mid)
        return PolynomialLimit(direction, gap, sum(margin ** (1 - q) for margin in margins))


def polynomial_norm(setting: Setting, sample: Sample) -> arb:
    """r, where dr/dt = A·L·r^(2−2/L)·exp(−f(r))."""
    pace = polynomial_limit(setting).pull * setting.training.depth
    return setting.growth.at(sample.log_flow_time + pace.log()).g
