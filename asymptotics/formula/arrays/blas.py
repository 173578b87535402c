"""Large products of two matrices in machine code, as calls to SciPy's BLAS."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from asymptotics.formula.arrays.graph import Shape

LEAST_WORK = 200_000
"""Multiplications, below which a call costs more than it saves."""


class MatrixProduct(NamedTuple):
    """The arguments of `dgemm`. It reads arrays by columns, so it forms the transposed result."""

    order: tuple[int, int]
    """Of the two factors."""
    turned: str
    sizes: tuple[int, int, int]
    strides: tuple[int, int, int]


def as_product(shapes: Sequence[Shape], labels: Sequence[Sequence[int]]) -> MatrixProduct | None:
    """From the arrays of a contraction, its result last, and the labels of their axes."""
    pairs = [
        [(k, n) for k, n in zip(*each, strict=True) if n > 1]
        for each in zip(labels, shapes, strict=True)
    ]
    sizes = dict(pair for each in pairs for pair in each)
    axes = [[k for k, _ in each] for each in pairs]
    if list(map(len, axes)) != [2, 2, 2] or len(set(map(frozenset, axes))) + len(sizes) != 6:
        return None
    if math.prod(sizes.values()) < LEAST_WORK:
        return None
    (row, column), (summed,) = axes[2], set(sizes) - set(axes[2])
    first, second = (0, 1) if column in axes[0] else (1, 0)
    turned = "NT"[axes[first][0] != summed] + "NT"[axes[second][0] == summed]
    strides = sizes[axes[first][1]], sizes[axes[second][1]], sizes[column]
    return MatrixProduct(
        (first, second), turned, (sizes[column], sizes[row], sizes[summed]), strides
    )


def call_product(code: Any, product: MatrixProduct, left: Any, right: Any, result: Any) -> None:
    """The arrays are given by their addresses."""
    from numba.extending import get_cython_function_address

    def held(value: Any) -> Any:
        code.store(value, place := code.alloca(value.type))
        return place

    letters = [held(ir.IntType(8)(ord(each))) for each in product.turned]
    *sizes, lda, ldb, ldc = (held(ir.IntType(32)(n)) for n in (*product.sizes, *product.strides))
    one, zero = (held(ir.DoubleType()(x)) for x in (1, 0))
    a, b = ((left, right)[k] for k in product.order)
    args = [*letters, *sizes, one, a, lda, b, ldb, zero, result, ldc]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in args])
    address = get_cython_function_address("scipy.linalg.cython_blas", "dgemm")
    code.call(code.inttoptr(ir.IntType(64)(address), kind.as_pointer()), args)
