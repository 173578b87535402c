"""A dataset's max-margin geometry, or the proof that it is not separable, in exact arithmetic."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, ball, balls, decimal, precision
from asymptotics.predict.references.geometry.dual import max_entropy_dual, transients
from asymptotics.predict.references.geometry.exact import IntegerRows, fraction, rational
from asymptotics.predict.references.geometry.hull import Weights, nearest_point
from asymptotics.predict.references.geometry.span import RowSpan

_LEAST_BITS = 160
_NEAR = 1e-8  # rows whose float excesses are this close are put in order exactly
_ROWS_SHOWN = 12
_SHORT_DENOMINATOR = 10**8


class Geometry:
    """ŵ is the shortest vector with every x_n·ŵ ≥ 1. Rows are given by their index, from 0.

    supports:        the rows with x_n·ŵ = 1
    degenerate:      the supports with α_n = 0 in every dual
    uniform:         whether κ = 0, that is, whether the positive α_n are all equal
    theta:           the least x_n·ŵ off the supports
    theta_off_span:  the least x_n·ŵ among the rows that reach outside span(S)
    excess:          x_n·ŵ - 1 for every row, to nine digits however small it is
    transients:      the positive eigenvalues λ of Σ α_n x_n x_nᵀ, ascending
    slowest:         the least λ, which is 1 if the supports have rank 1
    w_exact, multipliers:  the certificate; ŵ = Σ multipliers[n]·x_n over supports, all positive
    dual:            the maximum-entropy α on `supports`; exact if unique or uniform
    dual_span:       the span of the supports that are not degenerate

    If the loss weighs row n by c_n, κ and w̃ take α_n/c_n in place of α_n.
    """

    def __init__(self, rows: IntegerRows, w: fmpq_mat, basic: Weights, c: Array) -> None:
        self.dataset = dataset = rows.dataset
        self.w_exact, self.excess = tuple(map(fraction, w.entries())), rows.excess(w)
        self.multipliers = {n: fraction(basic[n]) for n in sorted(basic)}
        self._norm_squared = sum(basic.values(), fmpq())  # ‖ŵ‖² = Σα

        supports = np.flatnonzero(self.excess == 0).tolist()
        alpha, self.dual_span, self.uniform = max_entropy_dual(rows, supports, basic, w, c)
        self.supports = tuple(supports)
        self.degenerate = tuple(n for n in supports if n not in alpha)
        self.dual = tuple(fraction(alpha.get(n, fmpq())) for n in supports)
        self._alpha, self._ratios = alpha, {n: alpha[n] / c[n] for n in alpha}
        self.transients = transients(alpha, self.dual_span)
        self.slowest = float(self.transients[0])

        span = RowSpan(rows, supports) if self.degenerate else self.dual_span
        self.support_rank = rank = span.rank
        self.data_rank = rank if rank == dataset.d else len(rows.basis(range(dataset.n)))
        others = np.argsort(self.excess, kind="stable")[len(supports) :].tolist()
        self.theta = min(self._neighbours(rows, w, others[0]).values()) if others else None
        self.theta_off_span = None
        if rank < self.data_rank and (outside := span.first_outside(others)) is not None:
            margin_of = self._neighbours(rows, w, outside)
            first = span.first_outside(list(margin_of))
            self.theta_off_span = margin_of[outside if first is None else first]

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
            terms = (arb(self._alpha[n]) * arb(gap).log1p() for n, gap in self._gaps.items())
            return sum(terms, arb(0)) / ball(self._norm_squared)

    def w_tilde(self) -> Array:
        """x_n·w̃ = -log α_n on the supports that are not degenerate, with w̃ in their span."""
        with precision(max(ctx.prec, _LEAST_BITS)):
            logs = np.log(balls([self._ratios[n] for n in self.dual_span.basis]))
            return self.dual_span.with_margins(-logs)

    def off_span(self, w: Array) -> Array:
        """The part of w orthogonal to `dual_span`, at the current precision."""
        return self.dual_span.orthogonal_part(w)

    @cached_property
    def _gaps(self) -> Weights:
        """max α/α_n - 1."""
        top = max(self._ratios.values())
        return {n: top / ratio - 1 for n, ratio in self._ratios.items() if ratio}

    def _neighbours(self, rows: IntegerRows, w: fmpq_mat, n: int) -> dict[int, Fraction]:
        """The margins, ascending, of the rows that floats cannot tell from row n."""
        near = np.flatnonzero(np.isclose(self.excess, self.excess[n], rtol=_NEAR, atol=0)).tolist()
        margins, one = rows.margins(w, near)
        return {m: fraction(fmpq(x, one)) for x, m in sorted(zip(margins, near, strict=True))}


class NotSeparableError(InputError):
    """`witness` maps row numbers, as in the file, to convex weights that sum those rows to zero.

    `bias_separates` is None where there is a bias already, or no labels to add one with.
    """

    def __init__(
        self, name: str, witness: Mapping[int, Fraction], bias_separates: bool | None
    ) -> None:
        super().__init__(name, witness, bias_separates)
        self.name, self.witness, self.bias_separates = name, witness, bias_separates

    def __str__(self) -> str:
        advice = {
            True: "; --bias would separate it",
            False: "; --bias would not separate it either",
            None: "",
        }
        return f"{self.name} is not separable: {self._proof()}{advice[self.bias_separates]}"

    def _proof(self) -> str:
        rows = ", ".join(map(str, self.witness))
        if len(self.witness) == 1:
            return f"row {rows} is zero"
        proof = f"with labels folded in, the convex hull of rows {rows} holds the origin"
        weights = self.witness.values()
        if len(weights) > _ROWS_SHOWN:
            return proof
        if all(weight.denominator < _SHORT_DENOMINATOR for weight in weights):
            return f"{proof} (weights {', '.join(map(str, weights))})"
        return f"{proof} (weights about {', '.join(decimal(weight, 4) for weight in weights)})"


def solve_geometry(dataset: Dataset, row_weights: Sequence[Fraction] | None = None) -> Geometry:
    """Raises `NotSeparableError`, with a witness, if no w gives every row a positive margin."""
    rows = IntegerRows(dataset)
    w, basic = nearest_point(rows)
    if w is None:
        bias_separates = None
        if dataset.labels is not None and not dataset.reading.bias:
            bias_separates = nearest_point(IntegerRows(dataset.with_bias())).w is not None
        witness = {dataset.row_numbers[n]: fraction(basic[n]) for n in sorted(basic)}
        raise NotSeparableError(dataset.name, witness, bias_separates)
    c = np.array(list(map(rational, row_weights)) if row_weights else [1] * dataset.n, object)
    return Geometry(rows, w, basic, c)
