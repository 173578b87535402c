"""Readers in C or C++ that trust their input, so that one damaged byte can end the process."""

from collections.abc import Callable

from asymptotics.data.readers.table import MAX_BYTES
from asymptotics.numerics.deadline import TimeIsUp, seconds_left
from asymptotics.numerics.worker import Answer, OutOfTime, run_in_worker

_MEMORY = 8 * MAX_BYTES
"""The file, what it unpacks to, and their copies on the way between the processes."""


def read_apart(reader: Callable[[bytes], Answer], data: bytes) -> Answer:
    """In a process that does nothing else afterwards, since its memory may be corrupt.

    A crash raises `WorkerStopped`.
    """
    try:
        return run_in_worker(
            reader, data, seconds=seconds_left(), wall_clock=True, memory=_MEMORY, reuse=False
        )
    except OutOfTime:
        raise TimeIsUp from None
