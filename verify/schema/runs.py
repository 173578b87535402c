"""One run: its data, its settings, its trajectory and its findings."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType, field

from asymptotics.prove.certificate import Proof
from verify.schema.base import Count, Digits, Real, Record, require, require_length
from verify.schema.proofs import ProofRecord
from verify.schema.verdicts import Verdict


class DatasetRecord(Record, frozen=True):
    """What was read."""

    name: str
    n: Count
    d: Count
    source: str | None
    format: str | None
    rows: Count
    features: list[str]
    label: str | None
    classes: Annotated[list[str], Meta(min_length=2, max_length=2)] | None
    dropped_columns: list[str]
    bias: bool
    standardize: bool
    folded: bool
    notes: list[str]
    digest: str


class CertificateRecord(Record, frozen=True):
    conditions: str
    arithmetic: str
    rows: list[int]
    multipliers: list[str]

    def __post_init__(self) -> None:
        require_length(self.multipliers, len(self.rows), "multipliers")


class GeometryRecord(DatasetRecord, frozen=True):
    """With its geometry. Rows are numbered as in the file."""

    separable: bool
    supports: Count
    support_rows: list[int]
    degenerate_rows: list[int]
    w_hat: list[Real]
    gamma: Real
    alpha: list[Real]
    kappa: Real
    theta: Real | None
    theta_off_span: Real | None
    support_rank: Count
    data_rank: Count
    slowest_transient: Real
    certificate: CertificateRecord

    def __post_init__(self) -> None:
        require(len(self.w_hat) == self.d, "w_hat", "have `d` entries")
        for key in ("support_rows", "alpha"):
            require(len(getattr(self, key)) == self.supports, key, "have `supports` entries")


class TrainingRecord(Record, frozen=True):
    optimizer: str
    step: Real | None
    w0: list[Real] | None
    depth: Count
    width: Count | None
    seed: int
    norm: str
    digits: Digits
    junction: Real | None
    rescaled_by: Real | None


class FinalRecord(Record, frozen=True):
    log_t: Real
    norm: Real
    margin_gap: Real
    angle: Real
    log_loss: Real | None
    digits: Digits
    w: list[Real]
    t: Real | None
    below: dict[str, Real]
    """A bound on each quantity that is written as 0 only because it is too small to resolve."""


class TrajectoryRecord(Record, frozen=True):
    log_t: list[Real] = field(default_factory=list)
    norm: list[Real] = field(default_factory=list)
    margin_gap: list[Real] = field(default_factory=list)
    angle: list[Real] = field(default_factory=list)
    log_loss: list[Real | None] = field(default_factory=list)
    digits: list[Digits] = field(default_factory=list)
    w: list[list[Real]] = field(default_factory=list)

    def __post_init__(self) -> None:
        lengths = sorted(len(getattr(self, key)) for key in self.__struct_fields__)
        for key in self.__struct_fields__:
            require_length(getattr(self, key), lengths[len(lengths) // 2], key)


class HypothesisRecord(Record, frozen=True):
    text: str
    holds: bool | None
    detail: str


class PointRecord(Record, frozen=True):
    """A clause's two sides at one sample. `None` stands for a value with no known digit."""

    log_t: Real
    measured: Real | None
    predicted: Real | None
    ratio: Real | None


class FindingRecord(Record, frozen=True):
    id: str
    verdict: Verdict
    kind: Literal["limit", "equivalence", "Theta", "O", "o", "Omega", "inequality"] | None
    observable: str
    origin: Literal["paper", "sharp law", "user"] | None
    source: str
    statement: str
    latex: str
    hypotheses: list[HypothesisRecord]
    tight: bool | None
    note: str
    reason: str
    ratio: Real | None
    limit: Real | None
    limit_error: Real | None
    onset_log_t: Real | None
    onset_10_log_t: Real | None
    needs_log_t: Real | None
    needs_digits: bool
    points: list[PointRecord]
    parts: list["FindingRecord"]
    basis: Literal["predicted", "fitted", "measured"] | None = None
    reconstructed: bool = False
    proof: ProofRecord | None = None

    def __post_init__(self) -> None:
        shown = self.ratio is None or any(point.ratio for point in self.points)
        require(shown, "points", "hold the sample that `ratio` is from")


class Exponents(Record, frozen=True):
    C: Real
    a: Real
    b: Real
    c: Real


class LocalExponent(Record, frozen=True):
    log_t: Real
    of_t: Real
    of_log_t: Real


class FitRecord(Record, frozen=True):
    """C·t^a·log(t)^b·log(log(t))^c, or why there is no fit."""

    observable: Literal["margin_gap", "angle", "norm"]
    formula: str | None
    reason: str | None = None
    C: Real | None = None
    a: Real | None = None
    b: Real | None = None
    c: Real | None = None
    errors: Exponents | None = None
    from_log_t: Real | None = None
    local_exponents: list[LocalExponent] = field(default_factory=list)

    def __post_init__(self) -> None:
        for key in ("errors", "local_exponents") if self.formula else ("reason",):
            require(getattr(self, key), key, "be given with this `formula`")


class TargetRecord(Record, frozen=True):
    gap: Real
    method: Literal["measured", "bracketed", "law", "never", "unknown"]
    log_t: Real | None
    log10_t: Real | None
    t: Real | None
    reason: str


class PlanarPoints(Record, frozen=True):
    x: Annotated[list[Annotated[list[Real], Meta(min_length=2, max_length=2)]], Meta(min_length=1)]
    y: list[Literal[1, -1]]

    def __post_init__(self) -> None:
        require(len(self.x) == len(self.y), "x", "have as many entries as `y`")
        require(all(abs(float(x)) < 1e200 for row in self.x for x in row), "x", "fit a plot")


class LeadingLaw(Record, frozen=True):
    margin_gap: str
    latex: str


class Prediction(Record, frozen=True):
    statement: str
    latex: str


class RunRecord(Record, frozen=True, kw_only=True):
    data: GeometryRecord
    training: TrainingRecord
    simulator: list[str]
    timed_out: bool
    final: FinalRecord | None
    trajectory: TrajectoryRecord
    fits: list[FitRecord] = field(default_factory=list)
    target: TargetRecord | None = None
    points: PlanarPoints | None = None

    def __post_init__(self) -> None:
        empty = not self.trajectory.log_t
        require(empty == (self.final is None), "final", "be null exactly if `trajectory` is empty")
        for w in self.trajectory.w:
            require_length(w, self.data.d, "trajectory.w[...]")
        if self.final is not None:
            require_length(self.final.w, self.data.d, "final.w")
        require(self.points is None or self.data.d == 2, "points", "be of planar data")


class JudgedRun(RunRecord, frozen=True, kw_only=True):
    verdict: Verdict
    leading_law: LeadingLaw | None
    claims: list[FindingRecord]
    label: str | None = None
    """In a comparison."""
    prediction: Prediction | UnsetType | None = UNSET
    limit_direction: list[Real] | UnsetType | None = UNSET
    certificate: Proof | None = None
