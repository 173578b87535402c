"""The span of some of a dataset's rows."""

from bisect import bisect_left
from functools import cached_property, lru_cache

import numpy as np
from flint import arb, arb_mat, ctx, fmpq_mat, fmpz_mat

from asymptotics.data.dataset import Indices
from asymptotics.numerics.exact import independent_rows, integer_array
from asymptotics.numerics.precision import Array, balls, midpoints, precision, to_matrix
from asymptotics.predict.references.geometry.exact import IntegerRows
from asymptotics.predict.references.geometry.newton import times, transposed_times

_BITS_STEP = 128


class RowSpan:
    """`basis` holds the indices of independent rows among those given, the earlier preferred."""

    def __init__(self, rows: IntegerRows, indices: Indices) -> None:
        self.rows, self.basis = rows, rows.basis(indices)
        self.rank = len(self.basis)
        self.rough = rows.dataset.matrix.take(np.array(self.basis, int))
        self._integers = rows.dataset.integer_rows(self.basis)

    def coordinates(self, indices: Indices) -> fmpq_mat:
        """C with X = C·B, for rows X that lie in the span of the basis B."""
        inverse, below = to_matrix(self._integers[:, self._pivots], fmpq_mat).inv().numer_denom()
        integers = self.rows.dataset.integer_rows(indices)[:, self._pivots]
        return fmpq_mat(to_matrix(integers, fmpz_mat) * inverse) / below

    def residues(self, indices: Indices) -> Array:
        """Integer images of these rows under a linear map whose kernel is the span."""
        if self.rank == self.rows.dataset.d:
            return np.zeros((len(indices), 1), object)
        numerators, below = self.coordinates(indices).numer_denom()
        inside = numerators * to_matrix(self._integers, fmpz_mat)
        residues = to_matrix(self.rows.dataset.integer_rows(indices), fmpz_mat) * below - inside
        return integer_array(residues)

    def first_outside(self, indices: list[int]) -> int | None:
        """The first of these rows that reaches outside the span."""

        def reaches_out(count: int) -> bool:
            return len(self.rows.basis([*self.basis, *indices[:count]])) > self.rank

        count = 1
        while not reaches_out(count):
            if count >= len(indices):
                return None
            count *= 2
        return indices[bisect_left(range(count), True, count // 2 + 1, key=reaches_out) - 1]

    def with_margins(self, margins: Array) -> Array:
        """The vector of the span that has these margins on the basis, at the current precision."""
        bits, _, inverse = self._frame()
        with precision(bits):
            return transposed_times(inverse, margins)

    def orthogonal_part(self, w: Array) -> Array:
        """At the current precision. A projection does not lengthen the error of w."""
        w = balls(w)
        if self.rank == len(w):
            return balls([0] * len(w))
        bits, basis, inverse = self._frame()
        with precision(bits):
            middle = midpoints(w)
            part = middle - transposed_times(basis, times(inverse, middle))
        error = arb(0, sum((entry.rad() ** 2 for entry in w), arb(0)).upper().sqrt())
        touched = self.rough.used
        return np.where(touched, part + error, w)

    @cached_property
    def _pivots(self) -> list[int]:
        return independent_rows(self._integers.T)

    def _frame(self) -> tuple[int, arb_mat, arb_mat]:
        return _pseudo_inverse(self, (ctx.prec // _BITS_STEP + 1) * _BITS_STEP)


@lru_cache(maxsize=8)
def _pseudo_inverse(span: RowSpan, wanted: int) -> tuple[int, arb_mat, arb_mat]:
    """A working precision, B and (BBᵀ)⁻¹B, good enough for products to the bits wanted."""
    exact = span.rows.dataset.exact(span.basis)
    bits = wanted + _BITS_STEP
    while True:
        with precision(bits):
            basis = arb_mat(exact)
            inverse = (basis * basis.transpose()).solve(basis, nonstop=True)
            size = arb(float(span.rough.norms(1).sum()))
            if sum(entry.rad() for entry in inverse.entries()) * size < arb(2) ** -wanted:
                return bits, basis, inverse
        bits *= 2
