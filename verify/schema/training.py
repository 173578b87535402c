"""How a run was trained."""

from typing import Annotated, Literal

from msgspec import Meta, field

from verify.schema.base import Count, Digits, Real, Record


class ClockRecord(Record, frozen=True):
    """In the long run, t steps make the flow time `pace`·t^`power`."""

    pace: Real
    power: Real


class LongRunRecord(Record, frozen=True):
    """What a rule becomes, as derived from its formula."""

    kind: str
    """flow, mirror, preconditioned, normalized, set-length, resting, path, newton or unknown."""
    becomes: str
    """In words. If it is unknown, the reason."""
    law: str
    is_shifted: bool = False
    """Whether its gradient is taken away from w, which changes its pace."""


class ModelRecord(Record, frozen=True):
    name: str | None
    formula: str | None
    """None for a Python function."""
    shapes: dict[str, list[Count]]
    """Of what is trained."""
    values: dict[str, str]
    """Of the names that are not."""
    degree: Real | None
    """None if it is not homogeneous."""
    has_predictor: bool
    default_start: Literal["gaussian", "ones"]
    init_scale: Real
    given: list[str]
    """The parameters whose start the user gave."""
    has_kinks: bool = False
    is_general: bool = False
    """Whether its laws are of its own limit. If not, they are those of its linear predictor."""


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
    gamma_in_norm: Real | None = None
    """The max margin from which the gap is measured, if the norm is not the Euclidean one."""
    gamma_bounds: Annotated[list[Real], Meta(min_length=2, max_length=2)] | None = None
    """A lower and an upper bound on it, if it is not known exactly."""
    own_norm: str | None = None
    """That of the optimizer's own limit, if the gap is measured in another."""
    schedule: str | None = None
    settings: dict[str, str] = field(default_factory=dict)
    clock: ClockRecord | None = None
    arithmetic: str = "flint"
    formula: str | None = None
    """The update rule's; None for a Python function."""
    model: ModelRecord | None = None
    """None for a linear model."""
    long_run: LongRunRecord | None = None

    @property
    def limit_norm(self) -> str:
        """The norm in which the optimizer's limit has the max margin."""
        return self.own_norm or self.norm

    @property
    def is_general(self) -> bool:
        return self.model is not None and self.model.is_general
