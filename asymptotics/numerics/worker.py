"""Symbolic work in a process that can be killed.

SymPy cannot be interrupted inside a long integer operation, so work that may not end runs in a
child. The child is a plain fork, which costs milliseconds, imports nothing again and is allowed in
daemonic workers; where there is no fork it is a fresh interpreter. On POSIX the kernel ends the
child at its deadline, and on Linux it also caps its memory and ends it with its parent.
"""

import ctypes
import os
import pickle
import select
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

MEMORY = 600 * 2**20  # bytes that the child may add to what it inherits
_PR_SET_PDEATHSIG = 1
_HEADER = 8


class OutOfTime(Exception):
    """The work was stopped: it passed its limit on time or on memory."""


def run_stoppable(function: Callable[..., Result], *args: Any, seconds: float) -> Result:
    """`function(*args)`, or its exception, or OutOfTime. All of them must be picklable."""
    if seconds <= 0:
        raise OutOfTime("no time was left")
    run = _run_forked if hasattr(os, "fork") else _run_fresh
    returned, outcome = pickle.loads(run(function, args, seconds))
    if not returned:
        raise outcome
    return outcome


def _outcome(function: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps((True, function(*args)))
    except MemoryError:
        return pickle.dumps((False, OutOfTime("it ran out of memory")))
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__, limit=-12))
        error.add_note(f"Raised in a child process:\n{frames}")
        try:
            message = pickle.dumps((False, error))
            pickle.loads(message)
        except Exception:  # not every exception survives pickling
            return pickle.dumps((False, RuntimeError(f"{type(error).__name__}: {error}")))
        return message


def _run_forked(function: Callable[..., Any], args: tuple[Any, ...], seconds: float) -> bytes:
    parent, deadline = os.getpid(), time.monotonic() + seconds
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reader)
            _confine(parent, seconds)
            message = _outcome(function, args)
            with open(writer, "wb") as pipe:
                pipe.write(len(message).to_bytes(_HEADER) + message)
        finally:
            os._exit(0)  # the parent's exit handlers and buffers are not ours to run
    try:
        os.close(writer)
        return _receive(reader, deadline, seconds)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(reader)


def _receive(reader: int, deadline: float, seconds: float) -> bytes:
    """The message has a length, since another thread's fork may hold the pipe open."""
    watch = select.poll()
    watch.register(reader, select.POLLIN)
    data = bytearray()
    while len(data) < _HEADER + int.from_bytes(data[:_HEADER]):
        left = deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime(f"it took more than {seconds:g} seconds")
        if watch.poll(1000 * min(left, 60)):
            chunk = os.read(reader, 1 << 16)
            if not chunk:
                raise OutOfTime("its process died, most likely for want of memory")
            data += chunk
    return bytes(data[_HEADER:])


def _confine(parent: int, seconds: float) -> None:
    """Limits that the kernel enforces, so that they hold inside any C call."""
    import resource

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and kills us
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, min(seconds + 1, 1e8))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        cap = pages * resource.getpagesize() + MEMORY
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or cap < soft:
            resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    if os.getppid() != parent:
        os._exit(0)


def _run_fresh(function: Callable[..., Any], args: tuple[Any, ...], seconds: float) -> bytes:
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__],
            input=pickle.dumps((_outcome, function, args)),
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise OutOfTime(f"it took more than {seconds:g} seconds") from None
    if child.returncode:
        raise OutOfTime("its process died, most likely for want of memory")
    return child.stdout


if __name__ == "__main__":
    # The runner comes pickled so that its OutOfTime is the parent's class, not __main__'s.
    runner, *work = pickle.load(sys.stdin.buffer)
    sys.stdout.buffer.write(runner(*work))
