"""The time at which work should stop by itself. `worker` stops the work that cannot."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SHORT_WORK = 1
"""Seconds of processor time that `stopped_at` always allows, so that small data is always read."""


class Deadline:
    """`seconds` from now.

    A limit that the user did not set runs on the processor's clock, `time.process_time`, so that
    the machine's load cannot change a result.
    """

    def __init__(self, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._began, self._seconds = clock, clock(), seconds

    @property
    def elapsed(self) -> float:
        return self._clock() - self._began

    @property
    def left(self) -> float:
        return self._seconds - self.elapsed

    @property
    def passed(self) -> bool:
        return self.left < 0


NEVER = Deadline(math.inf)
_in_force: ContextVar[tuple[Deadline, ...]] = ContextVar("deadlines", default=(NEVER,))


class TimeIsUp(BaseException):
    """Like an interrupt, it is not a failure of the work that it stops, which must not catch it."""


@contextmanager
def stopped_at(deadline: Deadline, work: str) -> Iterator[None]:
    """For work that has no partial result: inside, `check_time` raises past the deadline."""
    token = _in_force.set((deadline, Deadline(SHORT_WORK, time.process_time)))
    try:
        yield
    except TimeIsUp:
        raise TimeIsUp(f"time ran out while {work}; a longer --timeout would go further") from None
    finally:
        _in_force.reset(token)


def check_time() -> None:
    if all(deadline.passed for deadline in _in_force.get()):
        raise TimeIsUp


def seconds_left() -> float:
    """Until `check_time` raises."""
    return max(deadline.left for deadline in _in_force.get())
