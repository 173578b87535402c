"""The parts of a comparison, of a sweep and of the paper's catalogue."""

from typing import Annotated, Literal, TypeAlias, get_args

from msgspec import Meta

from verify.schema.base import Count, Real, Record, require, require_index
from verify.schema.images import ImageRecord
from verify.schema.limits import LimitKind
from verify.schema.runs import FinalRecord
from verify.schema.theory import TailEcho
from verify.schema.training import TrainingRecord
from verify.schema.verdicts import Verdict

PairOutcome: TypeAlias = Literal["order", "constant", "tie", "same-order", "undecided"]
"""With "same-order" the constants are undecided."""
UNDECIDED = ("same-order", "undecided")
Ranked: TypeAlias = Literal["margin_gap", "angle"]
JobStatus: TypeAlias = Literal[
    "confirmed", "refuted", "undecided", "not-applicable", "failed", "timed-out"
]
JOB_STATUSES: tuple[JobStatus, ...] = get_args(JobStatus)
CheckStatus: TypeAlias = Literal[
    "proved", "derived", "predicted", "closed form", "reading", "measured"
]
"""Where a statement comes from. A reading is a way to take the paper that is put to the test."""
SourceBasis: TypeAlias = Literal["read", "second hand"]
"""Whether a statement was taken from its paper itself, or from an abstract or another's account."""


class RankRecord(Record, frozen=True):
    """`rank` counts the entries that are known to be faster, and `worst_rank` those that may be."""

    rank: Count
    worst_rank: Count
    tied_with: list[Count]
    kind: Literal["zero", "unknown", "Theta", "O", "limit", "equivalence"]
    """How the quantity stands to `law`."""
    order: str | None
    law: str | None
    latex: str | None
    constant: Real | None
    constant_error: Real | None


class EntryRecord(Record, frozen=True):
    """One entry of a comparison. `run` is an index into `runs`."""

    label: str
    tail: TailEcho
    optimizer: str
    verdict: Verdict
    reason: str | None
    run: Count | None
    margin_gap: RankRecord | None
    angle: RankRecord | None

    def __post_init__(self) -> None:
        for key in ("reason",) if self.run is None else ("margin_gap", "angle"):
            require(getattr(self, key) is not None, key, "be given with this `run`")


class PairRecord(Record, frozen=True):
    observable: Ranked
    entries: Annotated[list[Count], Meta(min_length=2, max_length=2)]
    outcome: PairOutcome
    faster: Count | None
    factor: Real | None
    reason: str


class Tally(Record, frozen=True, kw_only=True):
    total: Annotated[int, Meta(ge=1)]
    counts: dict[JobStatus, Count]
    shares: dict[JobStatus, Real]

    def __post_init__(self) -> None:
        whole = len(self.counts) == len(JOB_STATUSES) and sum(self.counts.values()) == self.total
        require(whole, "counts", "have every status, and add up to `total`")


class CellTally(Tally, frozen=True):
    point: Count
    rows: Count
    columns: Count
    classes: Count = 2


class ClaimTally(Tally, frozen=True):
    id: str
    statement: str | None


class GridPointRecord(Record, frozen=True):
    values: dict[str, str]
    tail: TailEcho
    reason: str | None


class SubjectRecord(Record, frozen=True):
    formula: str
    is_loss: bool


class JobGeometry(Record, frozen=True):
    supports: Count
    gamma: Real
    kappa: Real


class JobClaim(Record, frozen=True):
    id: str
    status: JobStatus
    resolved: bool
    """False if the measured side is zero, or too small to measure, throughout."""


class JobOutcome(Record, frozen=True, kw_only=True):
    status: JobStatus
    reason: str | None
    geometry: JobGeometry | None
    claims: list[JobClaim]
    bad_input: bool = False
    limit: LimitKind | None = None
    """Of a model whose limit is its own. `geometry` is then of that limit."""


class JobRecord(JobOutcome, frozen=True):
    point: Count
    rows: Count
    columns: Count
    index: Count
    family: str
    classes: Count = 2
    start: Count = 0
    """What its run added to the sweep's seed."""


class CounterexampleRecord(Record, frozen=True):
    job: Count
    claim: str
    values: dict[str, str]
    rows: list[list[Real]]
    file: str
    csv: str
    command: str
    labels: list[Count] | None = None
    """Without them, `rows` have theirs folded in."""
    weights: list[Real] | None = None

    def __post_init__(self) -> None:
        for key in ("labels", "weights"):
            values = getattr(self, key)
            require(values is None or len(values) == len(self.rows), key, "match `rows`")


class DataDigest(Record, frozen=True):
    name: str
    n: Count
    d: Count
    supports: Count
    gamma: Real | None
    """None, like `kappa`, if no row is separable."""
    kappa: Real | None
    digest: str


class ItemRun(Record, frozen=True):
    """A run as `verify tail` gives it, without the trajectory and the claims."""

    label: str
    command: str
    verdict: Verdict | None
    data: DataDigest
    training: TrainingRecord
    timed_out: bool
    final: FinalRecord | None


class CheckRecord(Record, frozen=True):
    """The verdict that was `found` on a statement, the one `expected`, and the resulting `verdict`.
    `run` is an index into the item's `runs`. On images, `figures` counts `seeds_lower`,
    `seeds_equal` and `seeds_higher`."""

    label: str
    status: CheckStatus
    statement: str
    found: Verdict
    reason: str
    expected: Verdict
    latex: str
    observable: str
    figures: dict[str, Real | None]
    verdict: Verdict
    run: Count | None


class CurveRecord(Record, frozen=True):
    label: str
    style: Literal["-", "--", ":", "+", "x"]
    """A Matplotlib line style or marker."""
    x: Annotated[list[Real], Meta(min_length=1)]
    y: list[Real]

    def __post_init__(self) -> None:
        require(len(self.x) == len(self.y), "x", "have as many entries as `y`")


class PanelRecord(Record, frozen=True):
    """The curves of a plot, thinned to 36 points."""

    title: str
    axes: Literal["time", "plane", "steps"]
    picture: str
    curves: Annotated[list[CurveRecord], Meta(min_length=1)]


class SourceRecord(Record, frozen=True):
    """Where another paper states a result."""

    key: str
    authors: str
    title: str
    published: str
    result: str
    """Its name there, such as "Theorem 4"."""
    basis: SourceBasis


class ItemRecord(Record, frozen=True):
    """A published result. `notes` has the choices that were made here, and `section` is empty for a
    counterexample and for another source."""

    id: str
    verdict: Verdict
    title: str
    section: str
    status: str
    statement: str
    hypotheses: list[str]
    notes: list[str]
    command: str
    runs: list[ItemRun]
    checks: list[CheckRecord]
    panels: list[PanelRecord]
    source: SourceRecord | None = None
    """None for an item of the paper itself."""
    images: ImageRecord | None = None
    """Of an experiment on images that was run."""

    def __post_init__(self) -> None:
        for check in self.checks:
            require_index(check.run, self, "runs", "checks[...].run")
