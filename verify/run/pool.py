"""Many calls at once, each in a worker that can be killed.

joblib hands the calls out: by default to threads, which only wait for their workers, or else to any
of its backends, such as a Dask cluster. A crash or a hang costs one call, and calls never share
FLINT's process-wide precision.
"""

import logging
import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import TimeoutError as NoAnswer
from typing import Any, TypeVar

import cloudpickle
import joblib
from joblib.parallel import get_active_backend

from asymptotics.errors import InputError
from asymptotics.numerics import worker
from asymptotics.numerics.worker import WorkerStopped, run_in_worker

Key = TypeVar("Key")
Answer = TypeVar("Answer")

BACKENDS = ("loky", "threading", "sequential", "dask")
MOST_WORKERS = 512
CONNECT_SECONDS = 10
STARTUP_SECONDS = 60
"""Allowed beyond a call's limit before joblib is taken to have lost it."""


@dataclass(frozen=True)
class WorkerPool:
    size: int
    group: str

    def map(
        self, calls: Mapping[Key, Callable[[], Answer]], seconds: float
    ) -> Iterator[tuple[Key, Answer | Exception]]:
        """Each call's answer or exception as it ends. What joblib loses is tried again."""
        pending, left = dict(enumerate(calls)), None
        while pending and len(pending) != left:
            left = len(pending)
            batch = [(number, calls[key]) for number, key in pending.items()]
            with suppress(BrokenExecutor, NoAnswer):
                for number, answer in self._dispatched(batch, seconds):
                    yield pending.pop(number), answer
        for key in pending.values():
            yield key, WorkerStopped("its worker died or stopped answering")

    def _dispatched(self, batch: list[tuple[int, Any]], seconds: float) -> Iterator[Any]:
        backend = get_active_backend(prefer="threads")[0]
        workers = backend.effective_n_jobs(self.size)
        parallel = joblib.Parallel(
            self.size,
            prefer="threads",
            return_as="generator_unordered" if backend.supports_return_generator else "list",
            batch_size=1,
            timeout=2 * (seconds + STARTUP_SECONDS) if workers > 1 else None,
        )
        # A backend that only returns lists gets short ones, so that answers keep coming.
        length = len(batch) if backend.supports_return_generator else 4 * workers
        for start in range(0, len(batch), length):
            yield from parallel(
                joblib.delayed(_answer)(number, cloudpickle.dumps(call), seconds, self.group)
                for number, call in batch[start : start + length]
            )


def _answer(number: int, call: bytes, seconds: float, group: str) -> tuple[int, Any]:
    try:
        return number, run_in_worker(_call, call, seconds=seconds, wall_clock=True, group=group)
    except Exception as error:
        return number, error


def _call(pickled: bytes) -> Any:
    return pickle.loads(pickled)()


def check_workers(jobs: int | None, backend: str | None, scheduler: str | None) -> None:
    if jobs is not None and (jobs == 0 or jobs not in range(-MOST_WORKERS, MOST_WORKERS + 1)):
        raise InputError(
            f"--jobs must be from 1 to {MOST_WORKERS}, or -1 for all cores, not {jobs}"
        )
    if backend not in (None, *BACKENDS):
        raise InputError(f"--backend is one of {', '.join(BACKENDS)}, not {backend!r}")
    if scheduler is not None and backend not in (None, "dask"):
        raise InputError("--scheduler needs --backend dask")
    if (scheduler is not None or backend == "dask") and find_spec("distributed") is None:
        raise InputError('the dask backend needs Dask: pip install "dask[distributed]"')


@contextmanager
def worker_pool(
    jobs: int | None = None, backend: str | None = None, scheduler: str | None = None
) -> Iterator[WorkerPool]:
    """What is not given is left to an enclosing `joblib.parallel_config`."""
    pool = WorkerPool(jobs or get_active_backend()[1] or -1, uuid.uuid4().hex)
    with ExitStack() as stack:
        if scheduler is not None or backend == "dask":
            client = _dask_client(stack, scheduler, pool.size)
            stack.enter_context(joblib.parallel_config("dask", client=client))
        elif backend is not None:
            stack.enter_context(joblib.parallel_config(backend))
        try:
            yield pool
        finally:
            worker.cancelled.add(pool.group)
            worker.close_workers(keep=1)


def local_cluster(threads: int) -> Any:
    """A Dask cluster inside this process, on loopback alone, with no dashboard.

    Threads are enough, since each call has its own worker, and they need no `__main__` guard.
    """
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=1,
        threads_per_worker=threads,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        # The scheduler serves its health check even without a dashboard.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=logging.ERROR,
    )


def _dask_client(stack: ExitStack, scheduler: str | None, size: int) -> Any:
    """Of this scheduler; or else the user's own; or else of a local cluster."""
    from distributed import Client, get_client

    if scheduler is not None:
        try:
            return stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the Dask scheduler at {scheduler}: {error}") from None
    try:
        return get_client()
    except ValueError:
        threads = size if size > 0 else max(joblib.cpu_count() + 1 + size, 1)
        return stack.enter_context(Client(stack.enter_context(local_cluster(threads))))
