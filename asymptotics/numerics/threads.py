"""The use of several cores for linear algebra.

NumPy and SciPy each bring a pool of BLAS threads, which spin while they wait. Calls that alternate
between the two are five times slower than on one thread, on two cores. So BLAS is held to one
thread, and large work is shared out here, among as many threads as BLAS was allowed. The parts do
not depend on that number, so neither does the rounding.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Answer = TypeVar("Answer")

WORTH_KEEPING = 100
"""The size from which an LU factorisation is worth keeping, and SciPy worth importing for it."""
LARGE, PART = 500_000, 2_500_000
"""Entries: from which a matrix outgrows a core's own cache, and about the most in one part."""
LEAST_WORK, READING = 1.2e7, 6
"""Multiplications: the fewest that repay waking a thread, and what it costs to read an entry."""

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def one_thread(unknowns: int) -> Iterator[None]:
    """Hold BLAS to one thread while systems of this size are solved."""
    if unknowns < WORTH_KEEPING or _threads.get():
        yield
        return
    with _blas().limit(limits=1) as limiter:
        token = _threads.set(limiter.get_original_num_threads().get("blas") or 1)
        try:
            yield
        finally:
            _threads.reset(token)


def shared(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """For calls that release the GIL, and use no balls: FLINT's precision is process-wide."""
    items = list(items)
    if (count := min(_threads.get() or 1, len(items))) <= 1:
        return list(map(function, items))
    errors = np.geterr()  # each thread has its own

    def answers(first: int) -> list[Answer]:
        with np.errstate(**errors):
            return list(map(function, items[first::count]))

    others = [_pool(os.getpid()).submit(answers, first) for first in range(1, count)]
    found = [answers(0), *(each.result() for each in others)]
    return [found[k % count][k // count] for k in range(len(items))]


def parts(matrix: Any, vectors: int) -> list[slice]:
    """Of its rows, for a product with so many vectors: all in one, or an even number."""
    is_shared = matrix.size * max(vectors, READING) >= LEAST_WORK
    count = 2 * -(-matrix.size // (2 * PART)) if is_shared else 1
    return [slice(*ends) for ends in pairwise(len(matrix) * k // count for k in range(count + 1))]


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (its pool must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
