"""A training log, and how it compares with the replay of its recipe."""

from typing import Literal, TypeAlias

from msgspec import field

from verify.schema.base import Count, Real, Record, require, require_length

Arithmetic: TypeAlias = Literal["float32", "float64"]
Logged: TypeAlias = Literal["weights", "norm", "loss", "normalized margin", "margin", "margin gap"]
Fitted: TypeAlias = Literal["step", "momentum", "eps"]


class LogRecord(Record, frozen=True):
    """What was read."""

    name: str
    format: str
    rows: Count
    step_column: str | None
    ignored_columns: list[str]
    notes: list[str]
    arithmetic: Arithmetic | None
    """That which the digits show."""


class ColumnRecord(Record, frozen=True):
    """One quantity at a sample of about 200 of the steps compared, which holds the first that
    departs. For the weights, the entry that fits worst."""

    name: str
    quantity: Logged
    meaning: str
    offset: int
    """The row of step s shows w after s + `offset` updates."""
    logged_steps: Count
    departs_at: Real | None
    steps: list[Real]
    logged: list[Real | None]
    """Null where it is nan or infinite."""
    replayed: list[Real]
    tolerance: list[Real]
    sizes: list[tuple[Real | None, Real]] | None = None
    """For the weights: ‖w‖ in the log and in the replay."""
    compared_steps: Count | None = None
    """Null if only `steps` were compared."""

    def __post_init__(self) -> None:
        require(self.steps, "steps", "not be empty")
        require(self.departs_at in (None, *self.steps), "departs_at", "be among `steps`")
        for key in ("logged", "replayed", "tolerance", "sizes"):
            require_length(getattr(self, key) or self.steps, len(self.steps), key)


class ReplayRecord(Record, frozen=True):
    """The recipe that was replayed, and how each column compares with it."""

    optimizer: str
    step: Real | None
    mean: bool
    w0: list[Real]
    start_step: Real | None
    """The step whose weights are the start, if that was read from the log."""
    arithmetic: Arithmetic
    """That whose rounding is allowed for."""
    columns: list[ColumnRecord]
    failure: str | None = None
    conventions: list[str] = field(default_factory=list)
    """Where it was replayed as another library would have run the recipe."""
    start_fitted: bool = False
    """Whether the start was solved for from the log's first weights."""


class CauseRecord(Record, frozen=True):
    kind: Literal["mean", "sum", "zero-start", "start", "updates-lost", "loss-lost"] | Fitted
    value: Real | None = None
    """The setting that fits, or the step from which the arithmetic ran out."""


class GapRecord(Record, frozen=True):
    t: Real
    margin_gap: Real
    law: Real | None


class OutlookRecord(Record, frozen=True):
    """From the judged run. The first of `gaps` is at the log's last step."""

    gaps: list[GapRecord]
    law_within_10_from_log_t: Real | None
    law_within_1_from_log_t: Real | None
    float32_stalls_at: Real | None
