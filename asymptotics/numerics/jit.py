"""How the inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.ccallback import CFunc
from numpy.typing import NDArray

from asymptotics.sources import source_digest


class _Index(IndexDataCacheFile):
    def _load_index(self) -> dict[Any, Any]:
        """Numba unpickles an index before it compares the stamp, and an old one may name a class
        that is gone."""
        with suppress(ImportError, AttributeError):
            return super()._load_index()
        return {}


class _PackageCache(FunctionCache):
    """Numba stamps a function's cache with that function's own file. But the functions that it
    calls, the constants that it reads and the options below are compiled in too, from any file."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), source_digest("asymptotics")
        self._cache_file = _Index(self.cache_path, self._impl.filename_base, stamp)


def compiled(fastmath: bool | set[str] = False, allocates: bool = False) -> Callable[[Any], Any]:
    """A step is a few hundred instructions, and passing arrays or counting references to them costs
    as much. So a function that makes no array is inlined, and counts none."""
    options = {"error_model": "numpy", "fastmath": fastmath, "nogil": True}
    options |= {"forceinline": not allocates, "_nrt": allocates}

    def decorate(function: Any) -> Any:
        dispatcher = njit(**options)(function)
        with suppress(RuntimeError):  # Numba found no writable folder for its cache
            dispatcher._cache = _PackageCache(function)  # as `cache=True` sets a `FunctionCache`
        return dispatcher

    return decorate


def c_function(function: Any, signature: Any) -> Any:
    """As `numba.cfunc`: its `address` can be called from other machine code."""
    made = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
    with suppress(RuntimeError):
        made._cache = _PackageCache(function)
    made.compile()
    return made


def aligned(rows: int, columns: int) -> NDArray[np.float64]:
    """Zeros that start on a cache line and share none with another array, or another thread."""
    room = np.zeros(rows * columns + 32)
    first = 8 + (-room.ctypes.data % 64) // 8
    return room[first : first + rows * columns].reshape(rows, columns)
