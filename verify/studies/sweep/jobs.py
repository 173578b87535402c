"""A sweep's jobs: the claims of one grid point on one dataset, each done once.

The journal has a line of JSON for each job, appended as the job ends. A job's key is a hash of all
that decides its result, this program's source included, so a stale line is never looked up.
"""

import hashlib
import inspect
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any

import cloudpickle
import msgspec

from asymptotics.errors import InputError
from asymptotics.numerics.precision import decimal
from asymptotics.numerics.worker import OutOfTime, WorkerStopped
from asymptotics.sources import source_digest
from verify.judge import Finding
from verify.run.execute import execute
from verify.run.model_records import limit_record
from verify.run.plan import Plan
from verify.run.pool import WorkerPool
from verify.run.spec import run_spec
from verify.schema.base import one_line
from verify.schema.options import check_writable
from verify.schema.results import provenance
from verify.schema.studies import JobClaim, JobGeometry, JobOutcome, JobStatus
from verify.schema.verdicts import Verdict, worst
from verify.studies.sweep.datasets import Draw
from verify.studies.sweep.table import PointTable

FILE = "journal.jsonl"
_ENTRY = re.compile(rb'\{"key": "[0-9a-f]{64}", "record": ')
_BLANK_ENTRY = b'{"key": "%064d", "record": ' % 0
GRACE = 30
"""Seconds past its time limit after which a job that has not stopped itself is killed."""
STATUSES: dict[Verdict, JobStatus] = {
    Verdict.CONFIRMED: "confirmed",
    Verdict.REFUTED: "refuted",
    Verdict.INCONCLUSIVE: "undecided",
}


@dataclass(frozen=True)
class Job:
    plan: Plan
    data: Draw | PointTable

    @property
    def key(self) -> str:
        """With what was derived of the formula: that may be less if time ran out."""
        tail, derivation = self.plan.tail, self.plan.derivation
        facts = sorted((name, fact.holds) for name, fact in derivation.facts.items())
        options = json.dumps(self.plan.options, sort_keys=True, default=_text)
        start = {k: x.tolist() for k, x in self.plan.training.architecture.start.items()} or ""
        identity = f"{_program()}{tail!r}{derivation.kind}{facts}{options}{self.data}{start}"
        return hashlib.sha256(identity.encode()).hexdigest()


class Journal:
    """Without a folder it remembers only as long as it lives."""

    def __init__(self, folder: str | os.PathLike[str] | None):
        self._path = None if folder is None else Path(folder, FILE).expanduser()
        self.outcomes: dict[str, JobOutcome] = {}
        if self._path is not None:
            check_writable(self._path.parent)
            self._read(self._path)

    def add(self, key: str, outcome: JobOutcome) -> None:
        """A failure may be the machine's fault, so it is left to be tried again."""
        if outcome.status != "failed":
            self.outcomes[key] = outcome
            self._append(json.dumps({"key": key, "record": msgspec.to_builtins(outcome)}) + "\n")

    def _read(self, path: Path) -> None:
        try:
            content = path.read_bytes() if path.exists() else b""
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if not all(map(_is_entry, content.splitlines())):
            raise InputError(
                f"{path} is not the journal of a sweep, and would be written to; "
                "move it, or choose another folder"
            )
        for line in content.splitlines():
            with suppress(ValueError, LookupError, TypeError):  # torn by a kill or a full disk
                entry = json.loads(line)
                self.outcomes[entry["key"]] = msgspec.convert(entry["record"], JobOutcome)
        if content and not content.endswith(b"\n"):
            self._append("\n")

    def _append(self, text: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"cannot write to {self._path}: {error.strerror}") from None


def _is_entry(line: bytes) -> bool:
    """Whether it begins as `Journal.add` writes one. It may be torn anywhere."""
    opening = line[: len(_BLANK_ENTRY)].rstrip(b"\0")
    return bool(_ENTRY.fullmatch(opening + _BLANK_ENTRY[len(opening) :]))


def _text(option: object) -> str:
    """A function is told by its code and the values that it refers to, as it is sent to a
    worker."""
    is_rule = callable(option) or hasattr(option, "param_groups")
    return (
        hashlib.sha256(cloudpickle.dumps(option)).hexdigest() + _source(option)
        if is_rule
        else str(option)
    )


def _source(function: Any) -> str:
    """One that can be imported is pickled by its name alone."""
    with suppress(OSError, TypeError):
        return inspect.getsource(inspect.getmodule(function) or function)
    return ""


@cache
def _program() -> str:
    """Installs from a repository all have one version number, so the source itself is hashed."""
    return repr((provenance(), source_digest("asymptotics"), source_digest("verify")))


JobRunner = Callable[[Sequence[Job]], Iterator[tuple[int, JobOutcome]]]
"""`run_jobs`, with its pool and its journal."""


def run_jobs(
    pool: WorkerPool, journal: Journal, jobs: Sequence[Job]
) -> Iterator[tuple[int, JobOutcome]]:
    """Each job's index and outcome: first those that the journal has, then the rest as they end.

    Whatever goes wrong is in the outcome.
    """
    known = {k: found for k, job in enumerate(jobs) if (found := journal.outcomes.get(job.key))}
    yield from known.items()
    calls = {k: partial(perform, job) for k, job in enumerate(jobs) if k not in known}
    for k, answer in pool.map(calls, jobs[0].plan.timeout + GRACE if jobs else 0):
        outcome = _failure(answer) if isinstance(answer, Exception) else answer
        journal.add(jobs[k].key, outcome)
        yield k, outcome


def perform(job: Job) -> JobOutcome:
    table = job.data.table() if isinstance(job.data, Draw) else job.data
    outcome = execute(spec := run_spec(job.plan, table.dataset()))
    setting, geometry, limit = outcome.trajectory.setting, None, None
    status = STATUSES.get(worst(f.verdict for f in outcome.findings), "not-applicable")
    causes = [f for f in outcome.findings if STATUSES.get(f.verdict) == status != "confirmed"]
    reason = f"{causes[0].id}: {causes[0].reason}" if causes else None
    if outcome.timed_out and status != "refuted":
        status, reason = "timed-out", "it did not reach its horizon within --timeout"
    elif outcome.stopped and status != "refuted":
        status, reason = "undecided", outcome.stopped
    if setting.is_general and (found := limit_record(setting, outcome.trajectory.samples, 8)):
        limit = found.kind
        if found.supports and found.gamma and found.kappa:
            geometry = JobGeometry(
                found.supports, *(decimal(Decimal(x), 8) for x in (found.gamma, found.kappa))
            )
    elif spec.geometry is not None:
        gamma, kappa = (decimal(x, 8) for x in (spec.geometry.gamma(), spec.geometry.kappa()))
        geometry = JobGeometry(len(spec.geometry.supports), gamma, kappa)
    claims = [_claim(finding) for finding in outcome.findings]
    return JobOutcome(status=status, reason=reason, geometry=geometry, claims=claims, limit=limit)


def not_done(status: JobStatus, reason: str, bad_input: bool = False) -> JobOutcome:
    reason = one_line(reason)
    return JobOutcome(status=status, reason=reason, geometry=None, claims=[], bad_input=bad_input)


def _failure(error: Exception) -> JobOutcome:
    expected = isinstance(error, InputError | WorkerStopped)
    reason = str(error) if expected else f"{type(error).__name__}: {error}"
    status: JobStatus = "timed-out" if isinstance(error, OutOfTime) else "failed"
    return not_done(status, reason, isinstance(error, InputError))


def _claim(finding: Finding) -> JobClaim:
    resolved = any(p.ratio.rel_accuracy_bits() > 3 and p.ratio != 0 for p in finding.points)
    return JobClaim(finding.id, STATUSES.get(finding.verdict, "not-applicable"), resolved)
