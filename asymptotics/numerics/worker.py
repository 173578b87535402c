"""Work in a process that can be killed.

SymPy cannot be interrupted inside a long integer operation, nor compiled code anywhere. Such work
is sent to a worker: a fresh interpreter that answers pickled calls, and is kept for the next call
unless it had to be killed. The caller watches its time and its resident memory.

`subprocess` starts it. `multiprocessing` would either fork, which is unsafe beside threads and
BLAS, or import the user's script again; and a daemonic process, such as a pool's worker, may not
use it.

A worker is killed at its limit. It ends with its parent, even after `kill -9`; if it is then inside
one long integer operation, it ends when that does, or at a hundred times its limit.
"""

import atexit
import faulthandler
import gc
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from asymptotics.numerics.deadline import Deadline, TimeIsUp, check_time, seconds_left

Answer = TypeVar("Answer")

MEMORY = 600 * 2**20
"""Bytes by which one call may raise a worker's resident memory."""
POLL_SECONDS = 0.05
ORPHAN_FACTOR = 100
"""A worker ends when its pipe closes. One that is stuck in C code cannot see that, so it also ends
after this many times its limit."""

_ROOT = str(Path(__file__).parents[2])
_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as w; w.serve(sys.argv[1])"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_idle: list["Worker"] = []
_serving = threading.Event()
cancelled: set[str] = set()
"""The groups whose calls are to be stopped."""


class WorkerStopped(Exception):
    """The call passed its limit on memory, or was cancelled, or its process died."""


class OutOfTime(WorkerStopped):
    """The call passed its limit on time."""


def run_in_worker(
    function: Callable[..., Answer],
    *args: Any,
    seconds: float,
    wall_clock: bool = False,
    group: str = "",
    memory: float = MEMORY,
    reuse: bool = True,
    worker: "Worker | None" = None,
) -> Answer:
    """`function(*args)`, or its exception, or `WorkerStopped`. All of them must be picklable.

    `seconds` is processor time unless `wall_clock`. Inside a worker the call is made directly.
    Unless `reuse`, the call has a process of its own, which may be a `worker` started earlier.
    """
    if _serving.is_set():
        return function(*args)
    if group in cancelled:
        raise WorkerStopped("it was cancelled")
    if seconds <= 0:
        raise OutOfTime("no time was left")
    worker = worker or (_take_worker() if reuse else Worker(__name__))
    with ThreadPoolExecutor(1) as reader:
        try:
            limits = seconds, wall_clock, group, memory
            returned, outcome = worker.call(reader, (function, args), *limits)
        except BaseException:
            worker.process.kill()
            reader.shutdown()
            worker.close()
            raise
    if reuse:
        _idle.append(worker)
    else:
        worker.close()
    if not returned:
        raise outcome
    return outcome


def interruptible(function: Callable[..., Answer], *args: Any, is_long: bool) -> Answer:
    """A call that cannot look at the clock. If it is long, it stops where `check_time` would."""
    check_time()
    if not is_long or (seconds := seconds_left()) == math.inf:
        return function(*args)
    try:
        return run_in_worker(function, *args, seconds=seconds, wall_clock=True, memory=math.inf)
    except OutOfTime:
        raise TimeIsUp from None


def start_worker() -> None:
    """Have a worker import the derivation now, while the caller does its own imports."""
    if not _idle and not _serving.is_set():
        _idle.append(Worker("asymptotics.predict.derivation"))


def close_workers(keep: int = 0) -> None:
    """End the idle workers."""
    with suppress(IndexError):
        while True:
            _idle.pop(keep).close()


atexit.register(close_workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _take_worker() -> "Worker":
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.close()
        return worker
    return Worker(__name__)


def _import_path() -> list[str]:
    """The caller's, without the current folder, where a `random.py` would hide the library's."""
    return [*filter(None, map(str, sys.path)), _ROOT]


class Worker:
    """It imports the module at once."""

    def __init__(self, module: str) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, module, *_import_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is the caller's to answer
        )

    def call(
        self,
        reader: ThreadPoolExecutor,
        call: Any,
        seconds: float,
        wall_clock: bool,
        group: str,
        memory: float,
    ) -> tuple[bool, Any]:
        import cloudpickle
        import psutil

        message = _import_path(), seconds, cloudpickle.dumps(call)
        try:
            _send(self.process.stdin, message)
            pickle.load(self.process.stdout)  # the imports are done, and do not count
        except (OSError, EOFError):
            raise RuntimeError(f"a worker process could not start:\n{self._stderr()}") from None
        reply = reader.submit(pickle.load, self.process.stdout)
        with suppress(psutil.Error):  # it has died, which the reply will show
            usage = psutil.Process(self.process.pid)
            clock = time.monotonic if wall_clock else lambda: sum(usage.cpu_times()[:2])
            deadline, most_memory = Deadline(seconds, clock), usage.memory_info().rss + memory
            while not wait([reply], POLL_SECONDS).done:
                if deadline.passed:
                    raise OutOfTime(f"it took more than {seconds:g} seconds")
                if usage.memory_info().rss > most_memory:
                    raise WorkerStopped("it ran out of memory")
                if group in cancelled:
                    raise WorkerStopped("it was cancelled")
        if reply.exception():
            raise WorkerStopped(f"its process died {self._stderr()[-200:]}".strip())
        return pickle.loads(reply.result())

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            self._errors.close()

    def _stderr(self) -> str:
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace")


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve(module: str) -> None:
    """The worker's side: answer calls until the caller closes the pipe or dies."""
    _serving.set()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # importing SymPy makes many objects and no garbage
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    calls: SimpleQueue[tuple[list[str], float, bytes]] = SimpleQueue()

    def listen() -> None:
        with suppress(Exception), os.fdopen(0, "rb") as pipe:
            while True:
                calls.put(pickle.load(pipe))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    import_module(module)
    while True:
        sys.path[:], seconds, call = calls.get()
        function, args = pickle.loads(call)
        _send(replies, None)
        faulthandler.dump_traceback_later(min(ORPHAN_FACTOR * (seconds + 1), 1e6), exit=True)
        _send(replies, _outcome(function, args))
        faulthandler.cancel_dump_traceback_later()


def _outcome(function: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps((True, function(*args)))
    except MemoryError:
        return pickle.dumps((False, WorkerStopped("it ran out of memory")))
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__, limit=-12))
        error.add_note(f"Raised in a worker process:\n{frames}")
        try:
            pickle.loads(message := pickle.dumps((False, error)))
        except Exception:  # not every exception survives pickling
            return pickle.dumps((False, RuntimeError(f"{type(error).__name__}: {error}")))
        return message
