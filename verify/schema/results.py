"""A whole result, one type for each `kind`, and the way to and from JSON."""

import platform
from importlib.metadata import version
from itertools import combinations
from typing import Annotated, Any, TypeAlias, get_args

import msgspec

from asymptotics.errors import InputError
from verify.schema import logs, studies
from verify.schema.base import Count, Real, Record, require, require_index
from verify.schema.datasets import DatasetRecord, GeometryRecord
from verify.schema.proofs import CheckedProof
from verify.schema.runs import JudgedRun, RunRecord
from verify.schema.theory import CaseRecord, TailEcho, Theory
from verify.schema.training import LongRunRecord
from verify.schema.verdicts import Verdict

SCHEMA = 1
PACKAGES = ("margin-asymptotics", "sympy", "mpmath", "python-flint", "numpy")


class DeriveResult(Theory, frozen=True, kw_only=True, tag_field="kind", tag="derive"):
    verdict: Verdict | None = None
    cases: list[CaseRecord]
    command: str | None
    versions: dict[str, str]
    long_run: LongRunRecord | None = None
    """Of the optimizer, if one was given."""


class CheckResult(Theory, frozen=True, kw_only=True, tag_field="kind", tag="check"):
    """Of `tail` and `loss`, with a run for each dataset, scale and seed."""

    verdict: Verdict
    cases: list[CaseRecord]
    runs: list[JudgedRun]
    command: str | None
    versions: dict[str, str]
    unfinished: str | None = None
    """Why no run began, if time ran out first."""


class _Envelope(Record, frozen=True, kw_only=True, tag_field="kind"):
    command: str | None
    versions: dict[str, str]


class SimulateResult(_Envelope, frozen=True, tag="simulate"):
    tail: TailEcho
    runs: list[RunRecord]
    verdict: Verdict | None = None
    reason: str | None = None
    unfinished: str | None = None


class DataResult(_Envelope, frozen=True, tag="data"):
    data: GeometryRecord
    loss: str | None = None
    """The one that v̄, L* and the effect of offsets are for."""


class ProofResult(_Envelope, frozen=True, tag="proof"):
    verdict: Verdict
    proofs: list[CheckedProof]


class LogResult(_Envelope, frozen=True, tag="log"):
    """`reason` says why the verdict is open, or that no cause or several were found. `no_outlook`
    says why the run was not continued."""

    verdict: Verdict
    """On the log: confirmed if it follows the recipe, and refuted if it departs."""
    reason: str | None
    tail: TailEcho
    data: DatasetRecord
    log: logs.LogRecord
    replay: logs.ReplayRecord | None
    causes: list[logs.CauseRecord]
    runs: list[JudgedRun]
    """The recipe that fits, or else the one given, taken on to its asymptotic regime."""
    fitting_replay: logs.ReplayRecord | None = None
    """With the recipe changed as `causes` say."""
    outlook: logs.OutlookRecord | None = None
    no_outlook: str | None = None

    def __post_init__(self) -> None:
        require(bool(self.outlook) == bool(self.runs), "outlook", "be given exactly with `runs`")


class PaperResult(_Envelope, frozen=True, tag="paper"):
    """`datasets` has the text of each CSV file."""

    verdict: Verdict
    items: list[studies.ItemRecord]
    datasets: dict[str, str]


class CompareResult(_Envelope, frozen=True, tag="compare"):
    """`pairs` has the outcome for every two entries that are ranked."""

    verdict: Verdict
    data: DatasetRecord
    tolerance: Real
    entries: list[studies.EntryRecord]
    pairs: list[studies.PairRecord]
    runs: list[JudgedRun]

    def __post_init__(self) -> None:
        for entry in self.entries:
            require_index(entry.run, self, "runs", "entries[...].run")
        require(all(run.label for run in self.runs), "runs[...].label", "be given")
        require(all(run.final for run in self.runs), "runs[...].final", "be given")
        ranked = [k for k, entry in enumerate(self.entries) if entry.run is not None]
        wanted = [
            (name, *pair) for name in get_args(studies.Ranked) for pair in combinations(ranked, 2)
        ]
        found = [(pair.observable, *pair.entries) for pair in self.pairs]
        require(sorted(found) == sorted(wanted), "pairs", "have each pair of ranked `entries`")


class SweepResult(studies.Tally, frozen=True, kw_only=True, tag_field="kind", tag="sweep"):
    verdict: Verdict
    subject: studies.SubjectRecord
    seed: int
    count: Count
    optimizer: str
    points: Annotated[list[studies.GridPointRecord], msgspec.Meta(min_length=1)]
    cells: Annotated[list[studies.CellTally], msgspec.Meta(min_length=1)]
    claims: list[studies.ClaimTally]
    counterexample: studies.CounterexampleRecord | None
    resumed: Count
    jobs: list[studies.JobRecord]
    runs: list[JudgedRun]
    data_options: dict[str, str | bool] = msgspec.field(default_factory=dict)
    """Those that say how the datasets were drawn and how they enter the loss."""
    model: str | None = None
    """As it was given."""
    command: str | None
    versions: dict[str, str]

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.jobs) == self.total, "jobs", "have `total` entries")
        for key in ("jobs", "cells"):
            for each in getattr(self, key):
                require_index(each.point, self, "points", f"{key}[...].point")
        if (found := self.counterexample) is not None:
            require_index(found.job, self, "jobs", "counterexample.job")
            ids = [claim.id for run in self.runs[:1] for claim in run.claims]
            require(found.claim in ids, "counterexample.claim", "be among the `claims` of `runs`")


Document: TypeAlias = (
    CheckResult
    | DeriveResult
    | SimulateResult
    | DataResult
    | ProofResult
    | LogResult
    | PaperResult
    | CompareResult
    | SweepResult
)


def kind_of(document: Document | type[Document]) -> str:
    return str(document.__struct_config__.tag)


def provenance() -> dict[str, Any]:
    """The fields that say what made a result. The command line adds its command."""
    versions = {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}}
    return {"command": None, "versions": versions}


def to_json(document: Document) -> dict[str, Any]:
    return {"schema": SCHEMA, **msgspec.to_builtins(document)}


def from_json(stored: Any, name: str) -> Document:
    """`name` says where it came from, for the message if it cannot be read."""
    if not isinstance(stored, dict) or "schema" not in stored:
        raise InputError(f"{name} is not a result of verify: it has no `schema`")
    known: dict[str, list[Any]] = {
        "schema": [SCHEMA],
        "kind": list(map(kind_of, get_args(Document))),
    }
    for key, values in known.items():
        if stored.get(key) not in values:
            raise InputError(f"{name} is not in a format that this version knows: see its `{key}`")
    try:
        return msgspec.convert(stored, Document)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}") from None
