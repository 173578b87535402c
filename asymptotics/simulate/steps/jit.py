"""How the inner loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(fastmath: bool | set[str] = False) -> Callable[[Any], Any]:
    """Cached on disk. The loops allocate nothing, so reference counting is switched off.

    A step is a few hundred instructions, so calls are inlined: passing arrays would cost as much.
    """
    return njit(
        cache=True, error_model="numpy", fastmath=fastmath, nogil=True, _nrt=False, forceinline=True
    )
