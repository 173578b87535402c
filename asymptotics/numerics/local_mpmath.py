"""mpmath's reals, in contexts of our own, made to behave in NumPy arrays as floats do.

A context has one precision for life, and `mpmath.mp` is neither read nor changed. As with floats,
a value that is not real is nan, and no operation raises.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from flint import arb
from mpmath import MPContext
from mpmath.libmp import from_man_exp

from asymptotics.numerics.precision import Array

Mpf: TypeAlias = Any
"""Each context has its own class of reals."""


class LocalContext(MPContext):
    def __init__(self, bits: int) -> None:
        super().__init__()
        self.prec = bits
        for name in ("log", "log1p", "sqrt"):  # NumPy calls the methods of its functions' names
            setattr(self.mpf, name, self.total(getattr(self, name)))
        for name in ("__truediv__", "__rtruediv__"):
            setattr(self.mpf, name, self.total(getattr(self.mpf, name)))
        self.mpf.exp = self._bounded(self.exp, 0)
        self.mpf.expm1 = self._bounded(self.expm1, -1)
        self.mpf.mid = lambda x: x

    def of(self, x: Any) -> Mpf:
        """A number of any type, or the midpoint of a ball."""
        if type(x) is self.mpf:
            return x
        if not isinstance(x, arb):
            return self.mpf(x)
        if not x.mid().is_finite():
            return self.mpf(float(x))
        # FLINT's own conversion cuts an exponent to a machine word.
        return self.make_mpf(from_man_exp(*map(int, x.mid().man_exp()), self.prec, "n"))

    def array(self, values: Any) -> Array:
        array = np.asarray(values)
        entries = map(self.of, array.ravel().tolist())
        return np.fromiter(entries, object, array.size).reshape(array.shape)

    def total(self, function: Callable[..., Any]) -> Callable[..., Mpf]:
        """The function, with nan where it has a pole or is not real."""

        def real(*arguments: Any) -> Mpf:
            try:
                value = function(*arguments)
            except (ZeroDivisionError, ValueError):
                return self.nan
            return self.nan if type(value) is self.mpc else value

        return real

    def npconvert(self, x: Any) -> Mpf:
        """To refuse an array, mpmath would write out all its digits; NumPy takes over anyway."""
        if isinstance(x, np.ndarray):
            raise TypeError
        return super().npconvert(x)

    def product(self, left: Array, right: Array) -> Array:
        rows, columns = self.array(left).tolist(), self.array(right.T).tolist()
        entries = (self.fdot(row, column) for row in rows for column in columns)
        return np.fromiter(entries, object).reshape(len(rows), len(columns))

    def solver(self, matrix: Array) -> Callable[[Array], Array]:
        """By Doolittle's LU factorisation. `lu_solve` would factorise again for every vector, and
        it calls a matrix singular whose rows differ in scale as much as ours do."""
        rows = self.array(matrix).tolist()
        order = list(range(len(rows)))
        for j in range(len(rows)):
            above: list[Mpf] = []
            for i, row in enumerate(rows):
                row[j] -= self.fdot(row[: len(above)], above)
                above += [row[j]] if i < j else []
            best = max(range(j, len(rows)), key=lambda i: abs(rows[i][j]))
            rows[j], rows[best], order[j], order[best] = rows[best], rows[j], order[best], order[j]
            if not abs(rows[j][j]) > 0:
                raise np.linalg.LinAlgError("the matrix is singular")
            for row in rows[j + 1 :]:
                row[j] /= rows[j][j]

        def solve(right: Array) -> Array:
            x = self.array(right)[order].tolist()
            for i, row in enumerate(rows):
                x[i] -= self.fdot(row[:i], x[:i])
            for i, row in reversed(list(enumerate(rows))):
                x[i] = (x[i] - self.fdot(row[i + 1 :], x[i + 1 :])) / row[i]
            return self.array(x)

        return solve

    def _bounded(self, function: Callable[[Mpf], Mpf], least: int) -> Callable[[Mpf], Mpf]:
        """An exponential needs as many bits of log 2 as its argument has before the point."""

        def bounded(x: Mpf) -> Mpf:
            if self.mag(x) > 2 * self.prec + 128:
                return self.inf if x > 0 else self.mpf(least)
            return function(x)

        return bounded


local_context = cache(LocalContext)


def context_of(values: Array) -> LocalContext | None:
    """None for an array of floats or of balls."""
    return getattr(values.flat[0], "context", None) if values.size else None
