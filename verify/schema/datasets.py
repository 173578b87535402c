"""What was read of a dataset, and its geometry."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, field

from verify.schema.base import Count, Real, Record, require, require_length

Pair: TypeAlias = Annotated[list[Count], Meta(min_length=2, max_length=2)]
"""With many classes: a row's own class and its rival, as indices into `classes`."""


class DatasetRecord(Record, frozen=True, kw_only=True):
    """What was read. `n` counts points, and `d` the entries of w. `notes` and `dropped_columns` say
    what was left out."""

    name: str
    n: Count
    d: Count
    source: str | None
    format: str | None
    rows: Count
    features: list[str]
    label: str | None
    classes: Annotated[list[str], Meta(min_length=2)] | None
    dropped_columns: list[str]
    bias: bool
    standardize: bool
    folded: bool
    notes: list[str]
    digest: str
    weights: str | None = None
    sample_weight: bool = False
    class_weight: list[Real] | None = None
    class_scale: list[Real] | None = None
    class_offset: list[Real] | None = None
    mean: bool = False
    nonseparable: bool = False

    def __post_init__(self) -> None:
        for key in ("class_weight", "class_scale", "class_offset"):
            if (values := getattr(self, key)) is not None:
                require_length(values, len(self.classes or ()), key)
        require(self.d % self.outputs == 0, "d", "be a multiple of the number of `classes`")

    @property
    def outputs(self) -> int:
        """The number of scores that w gives a point."""
        count = len(self.classes or ())
        return count if count > 2 else 1


class CertificateRecord(Record, frozen=True):
    """Rows with positive multipliers. Their sum is ŵ, or in a `witness` zero. `arithmetic` is
    `exact` or `interval`."""

    conditions: str
    arithmetic: str
    rows: list[int]
    multipliers: list[str]
    pairs: list[Pair] | None = None

    def __post_init__(self) -> None:
        require_length(self.multipliers, len(self.rows), "multipliers")


class GeometryRecord(DatasetRecord, frozen=True, kw_only=True):
    """With its geometry, which is null if no row is separable. Rows are numbered as in the file.
    With many classes, a point is listed once for each rival, and a list of pairs goes with it.
    `theta` is the least x·ŵ off the supports, and `theta_off_span` outside their span. The ranks
    are exact, and `data_rank` may be null past 8,000 rows and columns. `slowest_transient` is the
    least positive eigenvalue of Σ α x xᵀ. Of an overlap, `overlap_rank` is the dimension of V,
    `minimiser` is v̄, and `least_loss` is L*."""

    separable: bool | None
    """By a linear predictor. None if the model has none, and the geometry was not solved."""
    supports: Count
    support_rows: list[int]
    degenerate_rows: list[int]
    w_hat: list[Real]
    gamma: Real | None
    alpha: list[Real]
    kappa: Real | None
    theta: Real | None
    theta_off_span: Real | None
    support_rank: Count
    data_rank: Count | None
    slowest_transient: Real | None
    certificate: CertificateRecord | None
    softmax: bool | None = None
    """With many classes, whether the loss is that or a sum over pairs; None if there is no loss."""
    w_tilde: list[Real] | None = None
    support_pairs: list[Pair] | None = None
    later_levels: list[list[Real]] = field(default_factory=list)
    """ŵ₂, ŵ₃, ..., on degenerate data."""
    unweighted_kappa: Real | None = None
    """κ without the weights and the offsets, if there are any."""
    turned_by_scales: Real | None = None
    """The angle between ŵ with and without the classes' scales."""
    separable_rows: list[int] | None = None
    separable_pairs: list[Pair] | None = None
    overlap_rank: Count | None = None
    witness: CertificateRecord | None = None
    minimiser: list[Real] | None = None
    least_loss: Real | None = None
    diverging: list[Literal[1, 0, -1]] | None = None
    """For each entry of w, the sign of its infinite limit under an exponential tail, or 0."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.w_hat) == self.d, "w_hat", "have `d` entries")
        for key in ("support_rows", "alpha"):
            require(len(getattr(self, key)) == self.supports, key, "have `supports` entries")
        for key in ("gamma", "kappa", "slowest_transient", "certificate"):
            given = getattr(self, key) is not None
            require(given == (self.supports > 0), key, "be given exactly if there are `supports`")
        for key in ("w_tilde", "minimiser", "diverging"):
            if (values := getattr(self, key)) is not None:
                require_length(values, self.d, key)
        for kind in ("support", "separable"):
            rows, pairs = getattr(self, f"{kind}_rows"), getattr(self, f"{kind}_pairs") or []
            require_length(pairs, len(rows or ()) * (self.outputs > 1), f"{kind}_pairs")
            known = all(max(pair) < self.outputs for pair in pairs)
            require(known, f"{kind}_pairs", "be indices into `classes`")
