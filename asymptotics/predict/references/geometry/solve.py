"""A dataset's max-margin geometry, or the proof that it is not separable, in exact arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array, Floats, ball, balls, decimal, precision
from asymptotics.predict.references.geometry.dual import max_entropy_dual, transients
from asymptotics.predict.references.geometry.exact import IntegerRows, fraction, rational
from asymptotics.predict.references.geometry.hull import Weights, nearest_point
from asymptotics.predict.references.geometry.span import RowSpan

_LEAST_BITS = 160
_NEAR = 1e-8  # rows whose float excesses are this close are put in order exactly
_ROWS_SHOWN = 12
_SHORT_DENOMINATOR = 10**8


@dataclass(frozen=True, eq=False)
class Geometry:
    """ŵ is the shortest vector with every x_n·ŵ ≥ 1. Rows are given by their index, from 0.

    supports:        the rows with x_n·ŵ = 1
    degenerate:      the supports with α_n = 0 in every dual
    uniform:         whether κ = 0, that is, whether the positive α_n are all equal
    theta:           the least x_n·ŵ off the supports
    theta_off_span:  the least x_n·ŵ among the rows that reach outside span(S)
    excess:          x_n·ŵ - 1 for every row, to nine digits however small it is
    transients:      the positive eigenvalues λ of Σ α_n x_n x_nᵀ, ascending
    w_exact, multipliers:  the certificate; ŵ = Σ multipliers[n]·x_n over supports, all positive
    dual:            the maximum-entropy α on `supports`; exact if unique or uniform
    support_weights: their c_n in the loss; κ and w̃ take α_n/c_n in place of α_n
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
    support_weights: tuple[fmpq | int, ...] = field(repr=False)
    span: RowSpan = field(repr=False)
    dual_span: RowSpan = field(repr=False)

    @property
    def support_rank(self) -> int:
        return self.span.rank

    @property
    def slowest(self) -> float:
        """The least λ. It is 1 if the supports have rank 1."""
        return float(self.transients[0])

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
        with precision(max(ctx.prec, _LEAST_BITS)):
            logs = np.log(balls([self._ratios[n][1] for n in self.dual_span.basis]))
            return self.dual_span.with_margins(-logs)

    def off_span(self, w: Array) -> Array:
        """The part of w orthogonal to `dual_span`, at the current precision."""
        return self.dual_span.orthogonal_part(w)

    @cached_property
    def _norm_squared(self) -> fmpq:
        """‖ŵ‖² = Σα."""
        return sum(map(rational, self.multipliers.values()), fmpq())

    @cached_property
    def _gaps(self) -> list[tuple[fmpq, fmpq]]:
        """α_n and max α/α_n - 1."""
        top = max(ratio for _, ratio in self._ratios.values())
        return [(alpha, top / ratio - 1) for alpha, ratio in self._ratios.values() if alpha]

    @cached_property
    def _ratios(self) -> dict[int, tuple[fmpq, fmpq]]:
        """α_n and α_n/c_n, by row."""
        supports = zip(self.supports, map(rational, self.dual), self.support_weights, strict=True)
        return {n: (alpha, alpha / c) for n, alpha, c in supports}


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
        raise _not_separable(dataset, basic)
    excess = rows.excess(w)
    supports = np.flatnonzero(excess == 0).tolist()
    c = np.array(list(map(rational, row_weights)) if row_weights else [1] * dataset.n, object)
    dual = max_entropy_dual(rows, supports, basic, w, c)
    span = (
        RowSpan(rows, tuple(rows.basis(supports))) if len(supports) > len(dual.alpha) else dual.span
    )
    data_rank = span.rank if span.rank == dataset.d else len(rows.basis(range(dataset.n)))
    others = np.argsort(excess, kind="stable")[len(supports) :].tolist()
    outside = span.first_outside(others) if span.rank < data_rank else None
    theta = theta_off_span = None
    if others:
        theta = fraction(_exact_neighbours(rows, w, excess, others[0])[0][0])
    if outside is not None:
        margin_of = {n: margin for margin, n in _exact_neighbours(rows, w, excess, outside)}
        first = span.first_outside(list(margin_of))
        theta_off_span = fraction(margin_of[outside if first is None else first])
    return Geometry(
        dataset=dataset,
        supports=tuple(supports),
        degenerate=tuple(n for n in supports if n not in dual.alpha),
        data_rank=data_rank,
        uniform=dual.uniform,
        theta=theta,
        theta_off_span=theta_off_span,
        excess=excess,
        transients=transients(dual),
        w_exact=tuple(map(fraction, w.entries())),
        multipliers={n: fraction(basic[n]) for n in sorted(basic)},
        dual=tuple(fraction(dual.alpha[n]) if n in dual.alpha else Fraction(0) for n in supports),
        support_weights=tuple(c[supports]),
        span=span,
        dual_span=dual.span,
    )


def _exact_neighbours(
    rows: IntegerRows, w: fmpq_mat, excess: Floats, n: int
) -> list[tuple[fmpq, int]]:
    """(margin, row) in ascending order, for the rows that floats cannot tell from row n."""
    near = np.flatnonzero(np.isclose(excess, excess[n], rtol=_NEAR, atol=0)).tolist()
    margins, one = rows.margins(w, near)
    return [(fmpq(margin, one), m) for margin, m in sorted(zip(margins, near, strict=True))]


def _not_separable(dataset: Dataset, weights: Weights) -> NotSeparableError:
    bias_separates = None
    if dataset.labels is not None and not dataset.reading.bias:
        bias_separates = nearest_point(IntegerRows(dataset.with_bias())).w is not None
    witness = {dataset.row_numbers[n]: fraction(weights[n]) for n in sorted(weights)}
    return NotSeparableError(dataset.name, witness, bias_separates)
