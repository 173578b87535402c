"""What the laws need to know about a dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Array, Floats, ball, balls, decimal, precision
from asymptotics.predict.references.geometry.exact import rational
from asymptotics.predict.references.geometry.span import RowSpan

_LEAST_BITS = 160
_JSON_DIGITS = 20
_FLOAT_DIGITS = 8


@dataclass(frozen=True, eq=False)
class Geometry:
    """ŵ is the shortest vector with every x_n·ŵ ≥ 1. IntegerRows are given by their index, from 0.

    supports:        the rows with x_n·ŵ = 1
    degenerate:      the supports with α_n = 0 in every dual
    uniform:         whether κ = 0, that is, whether the positive α_n are all equal
    theta:           the least x_n·ŵ off the supports
    theta_off_span:  the least x_n·ŵ among the rows that reach outside span(S)
    excess:          x_n·ŵ - 1 for every row, to nine digits however small it is
    transients:      the positive eigenvalues λ of Σ α_n x_n x_nᵀ, ascending
    w_exact, multipliers:  the certificate; ŵ = Σ multipliers[n]·x_n over supports, all positive
    dual:            the maximum-entropy α on `supports`; exact if unique or uniform
    span, dual_span: the spans of the supports, and of those that are not degenerate
    """

    dataset: Dataset
    supports: tuple[int, ...]
    degenerate: tuple[int, ...]
    data_rank: int
    uniform: bool
    theta: Fraction | None = field(repr=False)
    theta_off_span: Fraction | None = field(repr=False)
    excess: Floats = field(repr=False)
    transients: Floats = field(repr=False)
    w_exact: tuple[Fraction, ...] = field(repr=False)
    multipliers: Mapping[int, Fraction] = field(repr=False)
    dual: tuple[Fraction, ...] = field(repr=False)
    span: RowSpan = field(repr=False)
    dual_span: RowSpan = field(repr=False)

    @property
    def support_rank(self) -> int:
        return self.span.rank

    @property
    def slowest(self) -> float:
        """The least λ. It is 1 if the supports have rank 1."""
        return float(self.transients[0])

    @cached_property
    def offsets(self) -> Floats:
        """x_n·w̃ for every row: off the supports, row n has weight exp(-offset - g f′·excess)."""
        return self.dataset.floats @ self.w_tilde().astype(float)

    def w_hat(self) -> Array:
        return np.array([arb(x.numerator) / x.denominator for x in self.w_exact], object)

    def gamma(self) -> arb:
        return ball(self._norm_squared).rsqrt()

    def alpha(self) -> Array:
        """In the order of `supports`."""
        with precision(max(ctx.prec, _LEAST_BITS)):
            return np.array([arb(x.numerator) / x.denominator for x in self.dual], object)

    def kappa(self) -> arb:
        """H(p) + log max p, summed as Σ p_n log(max p/p_n) so that nothing cancels."""
        with precision(max(ctx.prec, _LEAST_BITS)):
            terms = (arb(weight) * arb(gap).log1p() for weight, gap in self._gaps)
            return sum(terms, arb(0)) / ball(self._norm_squared)

    def w_tilde(self) -> Array:
        """x_n·w̃ = -log α_n on the supports that are not degenerate, with w̃ in their span."""
        alpha = dict(zip(self.supports, self.dual, strict=True))
        with precision(max(ctx.prec, _LEAST_BITS)):
            logs = np.log(balls([alpha[n] for n in self.dual_span.basis]))
            return self.dual_span.with_margins(-logs)

    def off_span(self, w: Array) -> Array:
        """The part of w orthogonal to span(S), at the current precision."""
        return self.span.orthogonal_part(w)

    def to_json(self) -> dict[str, Any]:
        """IntegerRows are numbered as in the file."""
        numbers = self.dataset.row_numbers
        with precision(_LEAST_BITS):
            return {
                "separable": True,
                "supports": len(self.supports),
                "support_rows": [numbers[n] for n in self.supports],
                "degenerate_rows": [numbers[n] for n in self.degenerate],
                "w_hat": [decimal(x, _JSON_DIGITS) for x in self.w_hat()],
                "gamma": decimal(self.gamma(), _JSON_DIGITS),
                "alpha": [decimal(x, _JSON_DIGITS) for x in self.alpha()],
                "kappa": decimal(self.kappa(), _JSON_DIGITS),
                "theta": _above_one(self.theta),
                "theta_off_span": _above_one(self.theta_off_span),
                "support_rank": self.support_rank,
                "data_rank": self.data_rank,
                "slowest_transient": decimal(self.slowest, _FLOAT_DIGITS),
                "certificate": {
                    "conditions": "KKT",
                    "arithmetic": "exact",
                    "rows": [numbers[n] for n in self.multipliers],
                    "multipliers": [str(rational(x)) for x in self.multipliers.values()],
                },
            }

    @cached_property
    def _norm_squared(self) -> fmpq:
        """‖ŵ‖² = Σα."""
        return sum(map(rational, self.multipliers.values()), fmpq())

    @cached_property
    def _gaps(self) -> list[tuple[fmpq, fmpq]]:
        """α_n and max α/α_n - 1."""
        weights = [rational(weight) for weight in self.dual if weight]
        top = max(weights)
        return [(weight, top / weight - 1) for weight in weights]


def _above_one(theta: Fraction | None) -> str | None:
    """With enough digits to show θ - 1."""
    if theta is None:
        return None
    zeros = (theta.denominator.bit_length() - (theta - 1).numerator.bit_length()) // 3
    return decimal(theta, _JSON_DIGITS + max(zeros, 0))
