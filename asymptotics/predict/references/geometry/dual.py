"""The dual that the dynamics pick, among all α ≥ 0 on the supports with Σ α_n x_n = ŵ.

Which supports can carry weight is decided exactly. Suppose that the rows P can. So can any support
in their span. Take the others modulo that span: if they are separable there, no dual can use them,
and if not, the rows of the witness join P. The span grows each time.

On those rows the maximum-entropy dual is α_n = exp(-x_n·w̃), where w̃ minimises
Σ exp(-x_n·w̃) + ŵ·w̃ over their span. It is uniform, and κ = 0, exactly when Σ x_n is parallel to ŵ.
If the loss weighs row n by c_n, each x_n in these sums, and each exponential, takes the factor c_n.
A shift s_n stands for the factor exp(-s_n), which is not rational.
"""

import numpy as np
from flint import acb_mat, arb, arb_mat, fmpq, fmpq_mat

from asymptotics.data.subspace import equally_separable
from asymptotics.errors import InputError
from asymptotics.numerics.exact import column, rational
from asymptotics.numerics.precision import Array, Floats, balls, precision
from asymptotics.predict.references.geometry.exact import IntegerRows
from asymptotics.predict.references.geometry.hull import Weights, nearest_point
from asymptotics.predict.references.geometry.newton import Convex, times, weighted_gram
from asymptotics.predict.references.geometry.span import RowSpan

_BITS = 160
_FLOAT_CONDITION = 1e6
MOST_SPREAD = 600
"""Tied supports are weighed in float64 first."""


def max_entropy_dual(
    rows: IntegerRows, supports: list[int], basic: Weights, w: fmpq_mat, c: Array, shifts: Array
) -> tuple[Weights, RowSpan, bool]:
    """The positive α, exact if unique or uniform; the span of their rows; and whether uniform.

    `basic` is any dual on independent rows, and `c` holds the rows' weights in the loss.
    """
    carrying = _carrying(rows, supports, list(basic))
    span = RowSpan(rows, [*basic, *(n for n in carrying if n not in basic)])
    total = c[carrying] @ rows.dataset.integer_rows(carrying) * rows.multipliers
    share = sum(basic.values(), fmpq()) / c[carrying].sum()
    if len(set(shifts[carrying])) == 1 and column(total) * (share / rows.denominator) == w:
        return {n: share * c[n] for n in carrying}, span, True
    if len(carrying) == len(basic):
        return {n: basic[n] for n in carrying}, span, False
    return _most_even(span, carrying, basic, c[carrying], shifts[carrying]), span, False


def transients(alpha: Weights, span: RowSpan) -> Floats:
    """The positive eigenvalues of Σ α_n x_n x_nᵀ, ascending."""
    carrying = list(alpha)
    with precision(_BITS):
        roots = np.sqrt(balls(list(alpha.values()))).astype(float)
    with np.errstate(all="ignore"):
        root = roots[:, None] * span.rows.dataset.matrix.take(np.array(carrying)).written_out()
    if np.isfinite(root).all():
        singular = np.linalg.svd(root, compute_uv=False)[: span.rank][::-1]
        if singular[-1] < _FLOAT_CONDITION * singular[0]:
            return singular**2
    with precision(_BITS + 4 * span.rows.bits):
        weights = weighted_gram(arb_mat(span.coordinates(carrying)), balls([*alpha.values()]))
        basis = arb_mat(span.rows.dataset.exact(span.basis))
        values = acb_mat(weights * (basis * basis.transpose())).eig(algorithm="approx")
    return np.sort([float(value.real) for value in values])


def _carrying(rows: IntegerRows, supports: list[int], carrying: list[int]) -> list[int]:
    if len(rows.basis(supports)) == len(supports):
        return sorted(carrying)
    while rest := sorted(set(supports) - set(carrying)):
        residues = RowSpan(rows, carrying).residues(rest)
        inside = np.count_nonzero(residues, axis=1) == 0
        carrying = carrying + [n for n, zero in zip(rest, inside, strict=True) if zero]
        outside = [n for n, zero in zip(rest, inside, strict=True) if not zero]
        if not outside:
            break
        nearest = nearest_point(
            IntegerRows(equally_separable(residues[~inside], rows.dataset.name))
        )
        if nearest.w is not None:
            break
        carrying += [outside[i] for i in nearest.weights]
    return sorted(carrying)


def _most_even(
    span: RowSpan, carrying: list[int], basic: Weights, c: Array, shifts: Array
) -> Weights:
    """Newton's method, in the values y of x·w̃ on the basis and for weights that sum to 1."""
    total = sum(basic.values(), fmpq())
    # Weights, and κ, can be as small as the data is fine.
    bits, spread = _BITS + span.rows.bits, max(shifts) - min(shifts)
    if spread > MOST_SPREAD:
        raise InputError(
            f"{span.rows.dataset.name}: the offsets of tied supports differ by {float(spread):.3g} "
            f"in the exponent, and the limit is {MOST_SPREAD}"
        )
    bits += max(spread.q.bit_length() - spread.p.bit_length(), 2 * int(spread))
    with precision(2 * bits + 2 * span.rows.bits):
        x = arb_mat(span.coordinates(carrying))
        shares = balls(c) * np.exp(balls(min(shifts) - shifts))
        shares = shares * len(c) / shares.sum()

        def weights_at(u: Array) -> Array:
            return np.exp(-u) * shares.astype(u.dtype)

        problem = Convex(
            x,
            np.array(x.tolist(), float),
            slope=lambda u: -weights_at(u),
            curvature=weights_at,
            linear=balls([basic.get(n, fmpq()) / total for n in span.basis]),
        )
        # A support's coordinates sum to 1, so this start gives weights that sum to 1.
        start = np.full(span.rank, arb(len(carrying)).log().mid(), object)
        weights = weights_at(times(x, problem.minimiser(start, arb(2) ** -bits)))
    return {n: rational(weight) * total for n, weight in zip(carrying, weights, strict=True)}
