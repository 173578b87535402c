"""The limit of a homogeneous model's direction."""

from typing import Any, Literal, TypeAlias

from msgspec import field

from verify.schema.base import Count, Real, Record

LimitKind: TypeAlias = Literal["global", "local", "stationary", "saddle", "undecided"]


class DepartureRecord(Record, frozen=True):
    along: list[str]
    """The entries of θ that move most."""
    log_t: Real | None
    """None if the run's displacement is too small to resolve."""


class LimitRecord(Record, frozen=True, omit_defaults=False):
    """The KKT point that a model's θ/‖θ‖ tends to, or a rule's limit other than ŵ. Its figures are
    null if none was found. `is_near` means within the angle 0.25."""

    degree: Real
    kind: LimitKind
    gamma: Real | None = None
    kappa: Real | None = None
    supports: Count | None = None
    support_rows: list[int] = field(default_factory=list)
    dual: list[Real] = field(default_factory=list)
    """p, for each of those rows."""
    eigenvalue: Real | None = None
    """a. None if θ cannot move without changing a support's margin, but by a symmetry."""
    gap_exponent: Real | None = None
    """The power of 1/g in the gap, under an exponential tail."""
    gamma_upper: Real | None = None
    """A normalized margin that no parameters exceed, if one is known."""
    eigenvalues: list[Real] = field(default_factory=list)
    """The largest distinct ones, from a."""
    flat: Count = 0
    """The dimension of the set of limits beside it."""
    direction: dict[str, Any] | None = None
    """From names to nested lists."""
    fading: dict[str, Real] = field(default_factory=dict)
    """For entries that are zero here: the power of 1/g by which each last fell beside ‖θ‖."""
    predictor_norm: str | None = None
    predictor_margin: Real | None = None
    """The max margin of all linear predictors in that norm, if the limit's predictor has it."""
    kinks_held: Count = 0
    better_neuron: dict[str, Real] = field(default_factory=dict)
    """If one would raise the margin: its entries, as those of a neuron of this model."""
    preconditioner: list[Any] | None = None
    """Of a rule that has one: B, or its diagonal."""
    w: list[Real] | None = None
    """If w converges, its limit."""
    is_near: bool = False
    """Whether the run ends near it."""
    leaves: DepartureRecord | None = None
    """If it is a saddle that no symmetry of the start keeps the run at."""
    limit_gap: list[Real | None] = field(default_factory=list)
    limit_angle: list[Real | None] = field(default_factory=list)
    """At the times of the trajectory."""
