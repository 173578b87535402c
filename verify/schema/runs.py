"""One run: its data, its settings, its trajectory and its findings."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import UNSET, Meta, UnsetType, field

from asymptotics.prove.certificate import Proof
from verify.schema.base import Count, Digits, Real, Record, is_real, require, require_length
from verify.schema.proofs import ProofRecord
from verify.schema.verdicts import SoFar, Verdict

Pair: TypeAlias = Annotated[list[Count], Meta(min_length=2, max_length=2)]
"""With many classes: a row's own class and its rival, as indices into `classes`."""
LimitKind: TypeAlias = Literal["global", "local", "saddle", "undecided"]
OF_A_MODEL = ("theta_norm", "min_margin", "normalized_margin")
"""The numbers that a run has only if its model is not linear."""


class DatasetRecord(Record, frozen=True, kw_only=True):
    """What was read. `n` counts points, and `d` the entries of w."""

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
    """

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


class ClockRecord(Record, frozen=True):
    """In the long run, t steps make the flow time `pace`·t^`power`."""

    pace: Real
    power: Real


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

    @property
    def is_general(self) -> bool:
        return self.model is not None and self.model.is_general


class FinalRecord(Record, frozen=True):
    log_t: Real
    norm: Real | None
    """None, and `w` empty, for a model that has no predictor."""
    margin_gap: Real | None
    angle: Real | None
    log_loss: Real | None
    digits: Digits
    w: list[Real]
    t: Real | None
    below: dict[str, Real]
    """A bound on each quantity that is written as 0 only because it is too small to resolve."""
    excess_loss: Real | None = None
    minimiser_distance: Real | None = None
    loss: Real | None = None
    """L itself, for a loss that has no tail and may be zero or negative."""
    theta_norm: Real | None = None
    min_margin: Real | None = None
    normalized_margin: Real | None = None
    parameters: dict[str, Any] | None = None
    """From names to nested lists."""


class TrajectoryRecord(Record, frozen=True):
    log_t: list[Real] = field(default_factory=list)
    norm: list[Real | None] = field(default_factory=list)
    margin_gap: list[Real | None] = field(default_factory=list)
    angle: list[Real | None] = field(default_factory=list)
    log_loss: list[Real | None] = field(default_factory=list)
    digits: list[Digits] = field(default_factory=list)
    w: list[list[Real]] = field(default_factory=list)
    theta_norm: list[Real | None] | None = None
    min_margin: list[Real | None] | None = None
    normalized_margin: list[Real | None] | None = None
    parameters: dict[str, list[Any]] | None = None
    """From names to their values at each time."""

    def __post_init__(self) -> None:
        columns = {key: getattr(self, key) for key in self.__struct_fields__ if key != "parameters"}
        columns |= {f"parameters.{k}": x for k, x in (self.parameters or {}).items()}
        columns = {key: column for key, column in columns.items() if column is not None}
        lengths = sorted(map(len, columns.values()))
        for key, column in columns.items():
            require_length(column, lengths[len(lengths) // 2], key)


class GapsRecord(Record, frozen=True):
    """The margin gap in one norm, at the times of the trajectory."""

    norm: str
    gamma: Real
    margin_gap: list[Real]


class ValidationRecord(Record, frozen=True):
    """On the points that are held out, at the times of the trajectory."""

    name: str
    points: Count
    val_loss: list[Real | None]
    val_error: list[Real | None]
    """None where the sign of a point's margin is not resolved."""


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


class ConstantRecord(Record, frozen=True):
    value: Real
    error: Real


class FindingRecord(Record, frozen=True):
    id: str
    verdict: Verdict
    kind: (
        Literal[
            "limit",
            "equivalence",
            "Theta",
            "O",
            "o",
            "Omega",
            "inequality",
            "upper bound",
            "lower bound",
        ]
        | None
    )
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
    constants: dict[str, ConstantRecord] = field(default_factory=dict)
    """A free constant, as it was measured."""
    vectors: dict[str, list[Real]] = field(default_factory=dict)
    """Those that the statement names."""
    so_far: SoFar | None = None
    """Up to the last step, if it is left open for want of a law and a far horizon."""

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
    method: Literal["measured", "bracketed", "law", "so-far", "never", "unknown"]
    log_t: Real | None
    log10_t: Real | None
    t: Real | None
    reason: str
    below_from_log_t: Real | None = None
    below_from_t: Real | None = None
    """With `so-far`: the gap is below the target from this time to the end of the run."""


class PlanarPoints(Record, frozen=True):
    x: Annotated[list[Annotated[list[Real], Meta(min_length=2, max_length=2)]], Meta(min_length=1)]
    y: list[int]
    """±1 for two classes, and for more an index into `classes`."""

    def __post_init__(self) -> None:
        require(len(self.x) == len(self.y), "x", "have as many entries as `y`")
        require(all(abs(float(x)) < 1e200 for row in self.x for x in row), "x", "fit a plot")


class LeadingLaw(Record, frozen=True):
    margin_gap: str
    latex: str


class Prediction(Record, frozen=True):
    statement: str
    latex: str


class DepartureRecord(Record, frozen=True):
    along: list[str]
    """The entries of θ that move most."""
    log_t: Real | None
    """None if the run's displacement is too small to resolve."""


class LimitRecord(Record, frozen=True):
    """The KKT point that a model's θ/‖θ‖ tends to. Its figures are null if none was found."""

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
    is_near: bool = False
    """Whether the run ends near it."""
    leaves: DepartureRecord | None = None
    """If it is a saddle that no symmetry of the start keeps the run at."""
    limit_gap: list[Real | None] = field(default_factory=list)
    limit_angle: list[Real | None] = field(default_factory=list)
    """At the times of the trajectory."""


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
    validation: ValidationRecord | None = None
    at: list[Count] = field(default_factory=list)
    """The checkpoints that the user asked for, as indices into the trajectory."""
    gaps: list[GapsRecord] = field(default_factory=list)
    """If it was followed in more than one norm."""
    last_rise: Count | None = None
    """Under gd with a step of 2/β or more: the last step that raised the loss, or 0."""
    eps_from: Count | None = None
    """Under Adam: the step from which ε is larger than every entry of √v̂."""
    solver_failure: str | None = None
    """Why it stopped short of the horizon, if that was not for want of time."""
    limit: LimitRecord | None = None

    def __post_init__(self) -> None:
        for key in ("limit_gap", "limit_angle") if self.limit and self.limit.gamma else ():
            require_length(getattr(self.limit, key), len(self.trajectory.log_t), f"limit.{key}")
        require(all(k < len(self.trajectory.log_t) for k in self.at), "at", "index the trajectory")
        for key in ("val_loss", "val_error") if self.validation else ():
            require_length(getattr(self.validation, key), len(self.trajectory.log_t), key)
        for each in self.gaps:
            require_length(each.margin_gap, len(self.trajectory.log_t), "gaps[...].margin_gap")
        empty = not self.trajectory.log_t
        require(empty == (self.final is None), "final", "be null exactly if `trajectory` is empty")
        model = self.training.model
        size = self.data.d if model is None or model.has_predictor else 0
        for w in self.trajectory.w:
            require_length(w, size, "trajectory.w[...]")
        require(not size or all(self.trajectory.norm), "trajectory.norm", "be given with `w`")
        if self.final is not None:
            require_length(self.final.w, size, "final.w")
            require(self.final.norm or not size, "final.norm", "be given with `w`")
        self._check_parameters()
        outputs, points = self.data.outputs, self.points
        planar = self.data.d == outputs * (2 + (self.data.bias and outputs > 1))
        require(points is None or planar, "points", "be of planar data")
        labels = range(outputs) if outputs > 1 else (1, -1)
        require(points is None or {*points.y} <= {*labels}, "points.y", "be classes")

    def _check_parameters(self) -> None:
        model, path = self.training.model, self.trajectory
        for key in (*OF_A_MODEL, "parameters"):
            is_given = getattr(path, key) is not None
            require(is_given == bool(model), f"trajectory.{key}", "be given exactly with a `model`")
        places = [("trajectory", path.parameters, [len(path.log_t)])]
        places += [("final", self.final.parameters, [])] if self.final else []
        for key, found, times in places if model else ():
            assert model is not None
            fit = (_has_shape((found or {}).get(k), [*times, *x]) for k, x in model.shapes.items())
            require(all(fit), f"{key}.parameters", "be numbers in the model's `shapes`")


def _has_shape(value: Any, shape: list[int]) -> bool:
    if not shape:
        return is_real(value)
    is_row = isinstance(value, list) and len(value) == shape[0]
    return is_row and all(_has_shape(entry, shape[1:]) for entry in value)


class JudgedRun(RunRecord, frozen=True, kw_only=True):
    verdict: Verdict
    leading_law: LeadingLaw | None
    claims: list[FindingRecord]
    label: str | None = None
    """In a comparison."""
    prediction: Prediction | UnsetType | None = UNSET
    limit_direction: list[Real] | UnsetType | None = UNSET
    certificate: Proof | None = None
