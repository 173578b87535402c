"""Jobs through joblib: on this machine's cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from asymptotics.errors import InputError
from verify.report.blocks import Json
from verify.run.journal import Journal
from verify.studies.sweep.job import GRACE, Job, blank_record, perform

BACKENDS = ("loky", "threading", "sequential", "dask")
MOST_WORKERS = 512
CONNECT_SECONDS = 10
_LOST = (BrokenExecutor, multiprocessing.TimeoutError)
"""Loky reports a dead worker. A job that Dask gives up on just never comes back."""


@dataclass(frozen=True)
class Crew:
    """Does jobs on joblib's active backend, except those that the journal already has."""

    journal: Journal
    size: int

    def records(self, jobs: Sequence[Job], report: Callable[[list[Json]], None]) -> list[Json]:
        """A record for each job, in order. `report` is given those there are, as they grow."""
        found = {k: record for k, job in enumerate(jobs) if (record := self.journal.find(job))}
        so_far = list(found.values())
        report(so_far)
        pending = {k: job for k, job in enumerate(jobs) if k not in found}
        # A notebook keeps an interrupt's traceback, and with it an open generator's workers.
        with closing(self._results(pending)) as results:
            for k, record in results:
                self.journal.add(jobs[k], record)
                found[k] = record
                so_far.append(record)
                report(so_far)
        return [found[k] for k in range(len(jobs))]

    def record(self, job: Job) -> Json:
        return self.records([job], lambda _: None)[0]

    def _results(self, pending: dict[int, Job]) -> Generator[tuple[int, Json], None, None]:
        """When a worker dies, the jobs that were under way are tried alone, to find the culprit."""
        suspects = 0
        while pending:
            batch = list(pending.items())[: 1 if suspects else None]
            try:
                for k, record in self._dispatched(batch):
                    del pending[k]
                    yield k, record
            except _LOST:
                if not suspects:
                    suspects = 2 * joblib.effective_n_jobs(self.size)
                    continue
                del pending[batch[0][0]]
                yield batch[0][0], blank_record("failed", "its worker died or stopped answering")
            suspects = max(suspects - 1, 0)

    def _dispatched(self, batch: list[tuple[int, Job]]) -> Iterator[tuple[int, Json]]:
        workers = joblib.effective_n_jobs(self.size)
        streams = get_active_backend()[0].supports_return_generator
        parallel = joblib.Parallel(
            self.size,
            return_as="generator_unordered" if streams else "list",
            batch_size=1,
            timeout=2 * (batch[0][1].seconds + GRACE) if workers > 1 else None,
            initializer=_attend,
            initargs=(os.getpid(),),
        )
        # A backend that only returns lists gets short ones, so that the journal keeps up.
        length = len(batch) if streams else 4 * workers
        for start in range(0, len(batch), length):
            calls = (joblib.delayed(_numbered)(*each) for each in batch[start : start + length])
            yield from parallel(calls)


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
def hired(
    journal: Journal, jobs: int | None, backend: str | None, scheduler: str | None
) -> Iterator[Crew]:
    """What is not given is left to an enclosing `joblib.parallel_config`."""
    size = jobs or get_active_backend()[1] or -1
    with ExitStack() as stack:
        if scheduler is not None or backend == "dask":
            client = _dask_client(stack, scheduler, size)
            stack.enter_context(joblib.parallel_config("dask", client=client))
        elif backend is not None:
            stack.enter_context(joblib.parallel_config(backend))
        yield Crew(journal, size)


def local_cluster(threads: int) -> Any:
    """A Dask cluster inside this process, on loopback alone, with no dashboard.

    Threads are enough, since each job forks, and they need no `__main__` guard.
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


def _numbered(number: int, job: Job) -> tuple[int, Json]:
    return number, perform(job)


def _attend(parent: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and end if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
