"""Finished jobs, kept so that no job is done twice.

The file has a line of JSON for each job, appended as the job ends. A job's key is a hash of all
that decides its result, this program's source included, so a stale line is never looked up.
"""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import asymptotics
import verify
from asymptotics.errors import InputError
from verify.provenance import result_of
from verify.report.blocks import Json
from verify.report.storage import check_writable
from verify.studies.sweep.job import Job

FILE = "journal.jsonl"


class Journal:
    """Without a folder it remembers only as long as it lives."""

    def __init__(self, folder: str | os.PathLike[str] | None):
        self._path = None if folder is None else Path(folder, FILE).expanduser()
        self._records: dict[str, Json] = {}
        if self._path is not None:
            check_writable(self._path.parent)
            self._read(self._path)

    def find(self, job: Job) -> Json | None:
        return self._records.get(_key(job))

    def add(self, job: Job, record: Json) -> None:
        """A failure may be the machine's fault, so it is left to be tried again."""
        if record["status"] == "failed":
            return
        key = _key(job)
        self._records[key] = record
        self._append(json.dumps({"key": key, "record": record}) + "\n")

    def _read(self, path: Path) -> None:
        try:
            content = path.read_bytes() if path.exists() else b""
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        for line in content.splitlines():
            with suppress(ValueError, LookupError, TypeError):  # torn by a kill or a full disk
                entry = json.loads(line)
                self._records[entry["key"]] = entry["record"]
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


def _key(job: Job) -> str:
    options = json.dumps(job.options, sort_keys=True, default=str)
    return hashlib.sha256(
        f"{_program()}{job.point.identity}{options}{job.data}".encode()
    ).hexdigest()


@cache
def _program() -> str:
    """Installs from a repository all have one version number, so the source itself is hashed."""
    digest = hashlib.sha256(repr(result_of("sweep", {})["versions"]).encode())
    for package in (asymptotics, verify):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
