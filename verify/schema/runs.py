"""One run: its trajectory, and all that was found of it."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field

from asymptotics.prove.certificate import Proof
from verify.schema.base import Count, Digits, Real, Record, is_real, require, require_length
from verify.schema.datasets import GeometryRecord
from verify.schema.findings import FindingRecord, FitRecord, Prediction
from verify.schema.limits import LimitRecord
from verify.schema.training import TrainingRecord
from verify.schema.verdicts import Verdict

MODEL_NUMBERS = ("theta_norm", "min_margin", "normalized_margin")
"""The numbers that a run has only if its model is not linear."""


class FinalRecord(Record, frozen=True):
    """The last checkpoint, to so many `digits`. What does not exist is null."""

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


class TargetRecord(Record, frozen=True):
    gap: Real
    method: Literal["measured", "bracketed", "law", "so-far", "never", "unknown"]
    log_t: Real | None
    log10_t: Real | None
    t: Real | None
    reason: str
    below_from_log_t: Real | None = None
    below_from_t: Real | None = None
    """With `so-far`: the gap is not seen above the target from this time to the run's end."""
    quantity: str = "margin_gap"
    """Or `limit_gap`, for a model that has a limit of its own."""


class PlanarPoints(Record, frozen=True):
    x: Annotated[list[Annotated[list[Real], Meta(min_length=2, max_length=2)]], Meta(min_length=1)]
    y: list[int]
    """±1 for two classes, and for more an index into `classes`."""

    def __post_init__(self) -> None:
        require(len(self.x) == len(self.y), "x", "have as many entries as `y`")
        require(all(abs(float(x)) < 1e200 for row in self.x for x in row), "x", "fit a plot")


class NetworkPlane(Record, frozen=True):
    """Of a model with kinks, on planar data."""

    reach: Real
    """The grid is square, and runs from minus this to this."""
    times: list[Count]
    """Indices into the trajectory."""
    scores: list[list[list[int]]]
    """By time, class and place on the grid, in ten-thousandths of the largest."""
    angles: list[list[float]]
    sizes: list[list[float]]
    """By neuron of the first layer and by checkpoint: the direction of its weights in the plane, in
    degrees, and log10 of their length over ‖θ‖."""


class LeadingLaw(Record, frozen=True, kw_only=True):
    """Of one of the two gaps."""

    margin_gap: str = ""
    limit_gap: str = ""
    latex: str

    def __post_init__(self) -> None:
        require(self.margin_gap or self.limit_gap, "margin_gap", "be given")


class RunRecord(Record, frozen=True, kw_only=True):
    """`simulator` says how the work was done. `target` is from `--target-gap`, and `fits` from
    `--discover`. `points` and `network` are for the plots of the plane."""

    data: GeometryRecord
    training: TrainingRecord
    simulator: list[str]
    timed_out: bool
    final: FinalRecord | None
    trajectory: TrajectoryRecord
    fits: list[FitRecord] = field(default_factory=list)
    target: TargetRecord | None = None
    points: PlanarPoints | None = None
    network: NetworkPlane | None = None
    branched_at: Real | None = None
    """The first log t at which the flow was not unique, and one of its ways was taken."""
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
        require(
            points is None or planar or self.network is not None or self.final is None,
            "points",
            "be of planar data",
        )
        labels = range(outputs) if outputs > 1 else (1, -1)
        require(points is None or {*points.y} <= {*labels}, "points.y", "be classes")

    def _check_parameters(self) -> None:
        model, path = self.training.model, self.trajectory
        for key in (*MODEL_NUMBERS, "parameters"):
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
    """With the worst verdict of its claims. `leading_law` is the confirmed law in t, `prediction`
    the theory's, and `limit_direction` the predicted limit of w/‖w‖."""

    verdict: Verdict
    leading_law: LeadingLaw | None
    claims: list[FindingRecord]
    label: str | None = None
    """In a comparison."""
    prediction: Prediction | UnsetType | None = UNSET
    limit_direction: list[Real] | UnsetType | None = UNSET
    certificate: Proof | None = None
