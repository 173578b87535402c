"""The time at which work should stop by itself. `worker` stops the work that cannot."""

import math
import time
from collections.abc import Callable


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
    def passed(self) -> bool:
        return self.elapsed > self._seconds


NEVER = Deadline(math.inf)
